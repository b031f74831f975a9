#include "placement/next_fit.hpp"

#include "base/sort.hpp"
#include "placement/preferences.hpp"

namespace yk {

namespace {

// That of its first spread, else of its heaviest preference about other tasks.
const DomainCounts* counter_to_heed(const Ask& member) {
    if (const Rule* rule = spread_rule(*member.shape)) return rule->counters[0];
    if (!has_preferences(member)) return nullptr;
    const std::vector<Preference>& preferences = member.rules()->preferences;
    const auto first = std::ranges::find_if(preferences, &Preference::counter);
    return first == preferences.end() ? nullptr : first->counter;
}

// Members that need other resources are likely to need other nodes.
uint64_t resources_needed(Row size) {
    uint64_t bits = 0;
    for (size_t r = 0; r < size.size(); ++r) bits |= uint64_t{size[r] > 0} << r % 64;
    return bits;
}

}  // namespace

NextFit::NextFit(const NodeTable& table, const NodeList& nodes, size_t members, Take take, ptrdiff_t& extra_looks)
    : table_(table), nodes_(nodes), take_(std::move(take)), extra_looks_(extra_looks) {
    constexpr size_t kLaps = 8;
    own_looks_ = static_cast<ptrdiff_t>(kLaps * (nodes.size() + members));
}

bool NextFit::place(Ask& member) {
    const Shape& shape = *member.shape;
    if (!look()) return false;
    if (shape.requires_node()) {
        const NodeList required = offered_among(*few_hosts(table_, shape));
        return !required.empty() && take_(member, *required[0]);
    }
    const DomainCounts* counter = counter_to_heed(member);
    const bool keeps_together = counter && counter->kind == DomainCounts::kTogether;
    auto& [in_turn, spent, full_by] = lanes_for(member, counter);
    const Rule* spread = shape.owner ? nullptr : spread_rule(shape);
    const std::tuple rule{spread, spread && counts_itself(*spread, shape), spread ? counter->easings : 0};
    if (std::exchange(full_by, rule) != rule) {
        for (Turns* turns : {&in_turn, &spent}) turns->open.splice(turns->open.end(), turns->full);
    }
    const auto try_first = [&](Turns& turns) {
        Lane& lane = turns.open.front();
        const bool is_open = !spread || (lane.domain && keeps_skew(*spread, shape, lane.domain));
        const bool is_placed = is_open && place_in(lane, member);
        std::list<Lane>& to = is_placed ? in_turn.open : is_open ? spent.open : turns.full;
        to.splice(is_placed && keeps_together ? to.begin() : to.end(), turns.open, turns.open.begin());
        return is_placed;
    };
    for (auto [turns, left] : {std::pair(&in_turn, in_turn.open.size()), std::pair(&spent, spent.open.size())}) {
        for (; left > 0 && look(); --left) {
            if (try_first(*turns)) return true;
        }
    }
    return false;
}

bool NextFit::place_in(Lane& lane, Ask& member) {
    constexpr ptrdiff_t kLookByRules = 4;
    for (size_t left = lane.nodes.size(); left > 0 && look(1, member.minds_neighbours() ? kLookByRules : 1); --left) {
        if (take_(member, *lane.nodes[lane.next])) return true;
        if (++lane.next == lane.nodes.size()) lane.next = 0;
    }
    return false;
}

NextFit::Lanes& NextFit::lanes_for(const Ask& member, const DomainCounts* counter) {
    constexpr size_t kMostSorts = 8;
    const Selector* selector = member.shape->selector;
    if (has_preferences(member) && preferring_.size() < kMostSorts) preferring_.insert(member.rules());
    const Rules* preferring = preferring_.contains(member.rules()) ? member.rules() : nullptr;
    DomainNumbers* label = counter ? counter->numbers : nullptr;
    const auto [entry, is_new] = lanes_.try_emplace({selector, resources_needed(member.size()), label, preferring});
    Lanes& lanes = entry->second;
    if (!is_new) return lanes;

    const std::optional<NodeList> few = few_hosts(table_, *member.shape);
    NodeList nodes = few ? offered_among(*few) : nodes_;
    look(std::ssize(nodes) / 16);
    if (selector) std::erase_if(nodes, [&](const Node* node) { return !selector->includes(*node); });
    if (preferring) sort_by_key(nodes, [&](const Node* node) { return penalty(member, *node); });
    if (preferring || label) look(std::ssize(nodes));
    std::unordered_map<uint32_t, Lane*> by_domain;
    Lane* lane = nullptr;
    for (Node* node : fetched_ahead(nodes)) {
        const uint32_t domain = label ? label->of(*node) : DomainNumbers::kNone;
        if (!lane || lane->domain != domain) {
            Lane*& known = by_domain[domain];
            if (!known) known = &lanes.in_turn.open.emplace_back(domain);
            lane = known;
        }
        lane->nodes.push_back(node);
    }
    return lanes;
}

NodeList NextFit::offered_among(NodeList nodes) {
    if (is_offered_.empty()) {
        is_offered_.resize(table_.slots());
        for (const Node* node : nodes_) is_offered_[node->slot] = true;
    }
    std::erase_if(nodes, [&](const Node* node) { return !is_offered_[node->slot]; });
    return nodes;
}

}  // namespace yk
