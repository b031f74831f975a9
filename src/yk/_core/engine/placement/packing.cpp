#include "placement/packing.hpp"

#include "base/sort.hpp"

namespace yk {

std::vector<Members> group_by_shape(const Members& members) {
    if (members.empty()) return {};
    if (std::ranges::count(members, members[0]->shape, &Ask::shape) == std::ssize(members)) return {members};
    std::vector<Members> groups;
    std::unordered_map<const Shape*, size_t> positions;
    for (Ask* member : members) {
        const auto [position, is_new] = positions.try_emplace(member->shape, groups.size());
        (is_new ? groups.emplace_back() : groups[position->second]).push_back(member);
    }
    return groups;
}

int64_t count_homeless(const NodeList& nodes, const Members& group, Tests room) {
    int64_t left = std::ssize(group);
    for (auto node = nodes.begin(); node != nodes.end() && left > 0; ++node)
        left -= places_on(*group[0]->shape, **node, kDrain | room, left);
    return left;
}

bool might_hold(const NodeList& nodes, const std::vector<Members>& groups, Row total, Tests room) {
    if (groups.size() > 1) {
        Amount lack(total);
        for (auto node = nodes.begin(); node != nodes.end() && !is_zero(lack); ++node) {
            const Row own = room == kFree ? (*node)->free : (*node)->usable;
            for (size_t r = 0; r < lack.size(); ++r) lack[r] -= std::clamp<int64_t>(own[r], 0, lack[r]);
        }
        if (!is_zero(lack)) return false;
    }
    return std::ranges::none_of(counted(groups),
                                [&](const Members& group) { return count_homeless(nodes, group, room); });
}

bool might_spread_over(const NodeList& nodes, const Members& group) {
    const Shape& shape = *group[0]->shape;
    return std::ranges::all_of(rules_of(shape.rules), [&](const Rule& rule) {
        const int64_t least = least_in_each_domain(rule, shape, std::ssize(group));
        if (!least) return true;
        const Domains& domains = *rule.counters[0]->domains;
        std::unordered_map<uint32_t, int64_t> places;
        size_t served = 0;
        for (auto node = nodes.begin(); node != nodes.end() && served < domains.sizes.size(); ++node) {
            const uint32_t domain = domains.numbers->of(**node);
            if (!domain) continue;
            if (!domains.nodes->includes(**node)) return true;  // it would take tasks that are not counted
            if (int64_t& own = places[domain]; own < least)
                served += (own += places_on(shape, **node, kFree, least)) >= least;
        }
        return served == domains.sizes.size();
    });
}

size_t spread_rounds(const Members& group) {
    size_t rounds = 0;
    for (const Rule& rule : rules_of(group[0]->shape->rules)) {
        if (rule.values)
            rounds = std::max(rounds, group.size() / std::max<size_t>(rule.counters[0]->domains->sizes.size(), 1));
    }
    return rounds;
}

Packing::Packing(const NodeTable& nodes, const Members& members, bool is_large)
    : nodes_(nodes),
      minds_neighbours_(any_minds_neighbours(members)),
      members_(members.size()),
      groups_(group_by_shape(members)) {
    if (members.empty()) return;
    if (members.size() > 1 && !members[0]->shape->confinement.domain)
        level_to_choose_ = members[0]->shape->confinement.depth;
    floor_ = members[0]->shape->size;
    total_ = Amount(floor_.size());
    size_t passes = 0;  // of first fit, over the nodes
    for (const Members& group : groups_) {
        lower_to(floor_, group[0]->size());
        add(total_, group[0]->size(), static_cast<int>(group.size()));
        passes += 1 + spread_rounds(group);
    }
    constexpr size_t kFewPasses = 16, kMostLooks = 1 << 18;
    is_large_ = is_large || (passes > kFewPasses && passes * nodes.by_name.size() > kMostLooks);
    if (groups_.size() > 1) sort_hardest_first();
}

// At uneven steps, since kinds of node may take turns.
static NodeList sample_of(const NodeList& nodes, size_t count) {
    if (nodes.size() <= count) return nodes;
    NodeList sample;
    for (size_t i = 0; i < count; ++i)
        sample.push_back(nodes[(i * nodes.size() + i * i * 40'503 % nodes.size()) / count]);
    return sample;
}

// Hardest: fewest nodes that could ever take it, then largest. With many shapes, its selector stands in for that count.
void Packing::sort_hardest_first() {
    constexpr size_t kFewShapes = 64, kMostLooks = 1 << 15;
    const bool counts_hosts = groups_.size() <= kFewShapes && !is_large_;
    const NodeList hosts_counted = counts_hosts ? sample_of(nodes_.all(), kMostLooks / groups_.size()) : NodeList();
    steps_ += groups_.size() + hosts_counted.size() * groups_.size() / 32;
    const auto hardness = [&](const Members& group) {
        const Shape& shape = *group[0]->shape;
        const auto is_host = [&](const Node* node) { return bool(evaluate(shape, *node, kOnceEmpty)); };
        const ptrdiff_t hosts =
            counts_hosts ? std::ranges::count_if(hosts_counted, is_host)
                         : static_cast<ptrdiff_t>(shape.selector ? shape.selector->size : nodes_.by_name.size());
        const bool is_choosy =
            shape.requires_node() || !shape.barred_nodes.empty() || shape.selector || !shape.device_rules.empty();
        steps_ += 2 * is_choosy + (shape.device_rules.empty() ? 0 : hosts_counted.size() / 8);
        return std::tuple(shape.requires_node(), -hosts, is_choosy, dominant_share(shape.size, nodes_.total_capacity));
    };
    sort_by_key(groups_, hardness, std::greater{});
}

bool Packing::try_anywhere(Tests room, const Attempt& attempt) const {
    const auto try_among = [&](const NodeList& nodes) {
        return attempt(nodes) || try_each_domain(nodes, room, attempt);
    };
    if (!level_to_choose_) return try_among(nodes_.all());
    return std::ranges::any_of(nodes_.domains().tier(level_to_choose_), [&](const Domain* domain) {
        return might_fit(domain->nodes, room) && try_among(domain->nodes);
    });
}

static const Rule* rule_of(const Members& group) { return together_rule(*group[0]->shape); }

size_t Packing::steps_to_sort_into_domains(const NodeList& among) const {
    return minds_neighbours_ && std::ranges::any_of(groups_, rule_of) ? among.size() / 4 : 0;
}

bool Packing::try_each_domain(const NodeList& among, Tests room, const Attempt& attempt) const {
    const auto leader = std::ranges::find_if(groups_, rule_of);
    if (leader == groups_.end()) return false;
    const Rule& rule = *rule_of(*leader);
    if (rule.counters[0]->counts.size()) return false;  // their company runs already, and has chosen for them
    const size_t width = nodes_.total_capacity.size();
    Amount needed(width);
    bool all_follow = true;
    for (const Members& group : groups_) {
        const bool follows = rule_of(group) && rule_of(group)->counters == rule.counters;
        if (follows) add(needed, total_size(group));
        all_follow &= follows;
    }
    std::map<std::vector<std::string_view>, std::pair<NodeList, Amount>> domains;
    NodeList hosts;
    std::vector<std::string_view> values;
    auto last = domains.end();  // nodes mostly come domain by domain
    for (Node* node : fetched_ahead(among)) {
        const auto takes = [&](const Members& group) { return bool(evaluate(*group[0]->shape, *node, kDrain | room)); };
        if (!is_large_ && std::ranges::none_of(groups_, takes)) continue;
        if (!fits(floor_, room == kFree ? node->free : node->usable)) continue;
        hosts.push_back(node);
        values.clear();
        for (const DomainCounts* counter : rule.counters) {
            if (const uint32_t domain = counter->domain_of(*node)) values.push_back(counter->numbers->name(domain));
        }
        if (values.size() < rule.counters.size()) continue;
        if (last == domains.end() || last->first != values) last = domains.try_emplace(values, NodeList{}, width).first;
        auto& [nodes, total] = last->second;
        nodes.push_back(node);
        for (size_t r = 0; r < width; ++r)
            total[r] += std::max<int64_t>((room == kFree ? node->free : node->usable)[r], 0);
    }
    for (auto& [_, domain] : domains) {
        auto& [nodes, total] = domain;
        if (!fits(needed, total)) continue;
        if (attempt(nodes)) return true;
        if (all_follow) continue;
        nodes.insert(nodes.end(), hosts.begin(), hosts.end());
        if (attempt(nodes)) return true;
    }
    return false;
}

static auto taker(Transaction& transaction, Tests room) {
    return [&transaction, room](Ask& ask, Node& node) {
        if (!evaluate(*ask.shape, node, kDrain | kNeighbours | room)) return false;
        transaction.place(ask, node, room == kFree ? &Node::free : &Node::usable);
        return true;
    };
}

bool Packing::leaves_none_over(Tests room, Budget& budget) const {
    size_t tries = 0;
    return try_anywhere(room, [&](const NodeList& nodes) {
        budget.spend_if_strict(members_ / 2 + (is_large_ ? nodes.size() / 16 : 0));
        Transaction transaction(minds_neighbours_);
        return place_all(nodes, [&, take = taker(transaction, room)](Ask& ask, Node& node) {
            budget.spend_if_strict(++tries % 32 == 0);
            return take(ask, node);
        });
    });
}

Members Packing::left_over(Tests room) const {
    const auto left_on = [&](const NodeList& nodes) {
        Transaction transaction(minds_neighbours_);
        return place(nodes, taker(transaction, room));
    };
    Members fewest = left_on({});
    const auto fit_on = [&](const NodeList& nodes) {
        if (Members left = left_on(nodes); left.size() < fewest.size()) fewest = std::move(left);
        return fewest.empty();
    };
    if (try_anywhere(room, fit_on) || !level_to_choose_) return fewest;
    for (const Domain* domain : nodes_.domains().tier(level_to_choose_)) fit_on(domain->nodes);
    return fewest;
}

}  // namespace yk
