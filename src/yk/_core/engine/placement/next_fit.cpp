#include "placement/next_fit.hpp"

#include "base/sort.hpp"
#include "placement/preferences.hpp"

namespace yk {

namespace {

// That of its first spread, else of its heaviest wish to spread or to be apart.
const DomainCounts* counter_to_spread_by(const Ask& member) {
    if (const Rule* rule = spread_rule(*member.shape)) return rule->counters[0];
    if (!has_preferences(member)) return nullptr;
    for (const Preference& preference : member.rules()->preferences) {
        if (preference.counter && preference.kind != Preference::kTogether) return preference.counter;
    }
    return nullptr;
}

}  // namespace

NextFit::NextFit(const NodeTable& table, const NodeList& nodes, size_t members, Take take)
    : table_(table), nodes_(nodes), take_(std::move(take)) {
    constexpr size_t kLaps = 64;
    looks_left_ = static_cast<ptrdiff_t>(kLaps * (nodes.size() + members));
}

bool NextFit::place(Ask& member) {
    const Shape& shape = *member.shape;
    if (shape.requires_node()) {
        const NodeList required = offered_among(*few_hosts(table_, shape));
        return !required.empty() && take_(member, *required[0]);
    }
    if (looks_left_ < 0) return false;
    auto& [in_turn, spent] = lanes_for(member);
    const Rule* spread = spread_rule(shape);
    const size_t spent_before = spent.size();
    const auto try_first = [&](std::list<Lane>& lanes) {
        Lane& lane = lanes.front();
        --looks_left_;
        const bool is_open = !spread || shape.owner || (lane.domain && keeps_skew(*spread, shape, *lane.domain));
        const bool is_placed = is_open && place_in(lane, member);
        std::list<Lane>& to = is_placed ? in_turn : is_open ? spent : lanes;
        to.splice(to.end(), lanes, lanes.begin());
        return is_placed;
    };
    for (size_t left = in_turn.size(); left > 0; --left) {
        if (try_first(in_turn)) return true;
    }
    for (size_t left = spent_before; left > 0; --left) {
        if (try_first(spent)) return true;
    }
    return false;
}

bool NextFit::place_in(Lane& lane, Ask& member) {
    for (size_t left = lane.nodes.size(); left > 0 && --looks_left_ >= 0; --left) {
        if (take_(member, *lane.nodes[lane.next])) return true;
        if (++lane.next == lane.nodes.size()) lane.next = 0;
    }
    return false;
}

NextFit::Lanes& NextFit::lanes_for(const Ask& member) {
    const Selector* selector = member.shape->selector;
    const DomainCounts* counter = counter_to_spread_by(member);
    const auto [entry, is_new] =
        lanes_.try_emplace({selector, counter, has_preferences(member) ? member.rules() : nullptr});
    Lanes& lanes = entry->second;
    if (!is_new) return lanes;

    const std::optional<NodeList> few = few_hosts(table_, *member.shape);
    NodeList nodes = few ? offered_among(*few) : nodes_;
    looks_left_ -= std::ssize(nodes) / 16;
    if (selector) std::erase_if(nodes, [&](const Node* node) { return !selector->includes(*node); });
    if (has_preferences(member)) sort_by_key(nodes, [&](const Node* node) { return penalty(member, *node); });
    if (has_preferences(member) || counter) looks_left_ -= std::ssize(nodes);
    std::unordered_map<std::optional<std::string_view>, Lane*> by_domain;
    Lane* lane = nullptr;
    for (Node* node : nodes) {
        const auto domain = counter ? domain_of(*node, counter->across) : std::nullopt;
        if (!lane || lane->domain != domain) {
            Lane*& known = by_domain[domain];
            if (!known) known = &lanes.in_turn.emplace_back(domain);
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
