#include "placement/packing.hpp"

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

bool might_hold(const NodeList& nodes, const std::vector<Members>& groups, Tests room) {
    return std::ranges::all_of(groups, [&](const Members& group) {
        int64_t left = std::ssize(group);
        const bool is_once = fits_once_a_node(*group[0]->shape);
        for (auto node = nodes.begin(); node != nodes.end() && left > 0; ++node)
            left -= places_on(*group[0]->shape, **node, kDrain | room, is_once ? 1 : left);
        return left == 0;
    });
}

bool might_spread_over(const NodeList& nodes, const Members& group) {
    const Shape& shape = *group[0]->shape;
    return std::ranges::all_of(rules_of(shape.rules), [&](const Rule& rule) {
        const int64_t least = least_in_each_domain(rule, shape, std::ssize(group));
        if (!least) return true;
        const Domains& domains = *rule.counters[0]->domains;
        std::unordered_map<std::string_view, int64_t> places;
        size_t served = 0;
        for (auto node = nodes.begin(); node != nodes.end() && served < domains.sizes.size(); ++node) {
            const auto domain = domain_of(**node, domains.across);
            if (!domain) continue;
            if (!domains.nodes->includes(**node)) return true;  // it would take tasks that are not counted
            if (int64_t& own = places[*domain]; own < least)
                served += (own += places_on(shape, **node, kFree, least)) >= least;
        }
        return served == domains.sizes.size();
    });
}

Packing::Packing(const NodeTable& nodes, const Members& members)
    : nodes_(nodes), minds_neighbours_(any_minds_neighbours(members)), groups_(group_by_shape(members)) {
    if (members.size() > 1 && !members[0]->shape->confinement.domain)
        level_to_choose_ = members[0]->shape->confinement.depth;
    if (groups_.size() == 1) return;
    // Hardest: fewest nodes that could ever take it, then largest. With many shapes the count would cost too much.
    constexpr size_t kShapesCounted = 64;
    std::unordered_map<const Shape*, std::tuple<bool, ptrdiff_t, bool, double>> hardness;
    for (const Members& group : groups_) {
        const Shape& shape = *group[0]->shape;
        const auto is_host = [&](const Node* node) { return bool(evaluate(shape, *node, kOnceEmpty)); };
        hardness[&shape] = {
            shape.requires_node(), groups_.size() <= kShapesCounted ? -std::ranges::count_if(nodes.all(), is_host) : 0,
            shape.requires_node() || !shape.barred_nodes.empty() || shape.selector || !shape.device_rules.empty(),
            dominant_share(shape.size, nodes.total_capacity)};
    }
    std::ranges::stable_sort(groups_, std::greater{}, [&](const Members& group) { return hardness[group[0]->shape]; });
}

bool Packing::try_anywhere(Tests room, const Attempt& attempt) const {
    const auto try_among = [&](const NodeList& nodes) {
        return attempt(nodes) || try_each_domain(nodes, room, attempt);
    };
    if (!level_to_choose_) return try_among(nodes_.all());
    return std::ranges::any_of(nodes_.domains().tier(level_to_choose_), [&](const Domain* domain) {
        return might_hold(domain->nodes, groups_, room) && try_among(domain->nodes);
    });
}

bool Packing::try_each_domain(const NodeList& among, Tests room, const Attempt& attempt) const {
    const auto rule_of = [](const Members& group) { return together_rule(*group[0]->shape); };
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
    for (Node* node : among) {
        const auto takes = [&](const Members& group) { return bool(evaluate(*group[0]->shape, *node, kDrain | room)); };
        if (std::ranges::none_of(groups_, takes)) continue;
        hosts.push_back(node);
        std::vector<std::string_view> values;
        for (const DomainCounts* counter : rule.counters) {
            if (const auto value = domain_of(*node, counter->across)) values.push_back(*value);
        }
        if (values.size() < rule.counters.size()) continue;
        auto& [nodes, total] = domains.try_emplace(std::move(values), NodeList{}, width).first->second;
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

Members Packing::left_over(Tests room) const {
    const auto left_on = [&](const NodeList& nodes) {
        Transaction transaction(minds_neighbours_);
        return first_fit(nodes, [&](Ask& ask, Node& node) {
            if (!evaluate(*ask.shape, node, kDrain | kNeighbours | room)) return false;
            transaction.place(ask, node, room == kFree ? &Node::free : &Node::usable);
            return true;
        });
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
