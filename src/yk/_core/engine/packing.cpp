#include "packing.hpp"

namespace yk {

Packing::Packing(Engine& engine, const Members& members)
    : engine_(engine), minds_neighbours_(any_minds_neighbours(members)) {
    // Members that name nodes are each a shape of their own.
    using Key = std::tuple<std::vector<int64_t>, const Selector*, const Ask*, bool, std::vector<uint64_t>>;
    std::map<Key, size_t> positions;
    size_t position = 0;
    for (Ask* member : members) {
        const Row size = engine.size_of(*member);
        const Ask* last = shapes_.empty() ? nullptr : shapes_[position].back();
        if (!last || !alike(*last, *member, engine.size_of(*last), size)) {
            std::vector<uint64_t> neighbours;
            if (minds_neighbours(*member)) describe_neighbours(*member, neighbours);
            Key key{{size.begin(), size.end()},
                    member->selector(),
                    member->names_nodes() ? member : nullptr,
                    uses_drained(*member),
                    std::move(neighbours)};
            position = positions.try_emplace(std::move(key), shapes_.size()).first->second;
            if (position == shapes_.size()) shapes_.emplace_back();
        }
        shapes_[position].push_back(member);
    }
    if (shapes_.size() == 1) return;
    // Hardest: fewest nodes that could ever take it, then largest. With many shapes the count would cost too much.
    constexpr size_t kShapesCounted = 64;
    std::unordered_map<const Ask*, std::tuple<bool, ptrdiff_t, bool, double>> hardness;
    for (const Members& shape : shapes_) {
        const Ask& ask = *shape.front();
        const auto is_host = [&](const Node* node) { return engine.could_hold(*node, ask); };
        const ptrdiff_t hosts =
            shapes_.size() <= kShapesCounted ? std::ranges::count_if(engine.all_nodes(), is_host) : 0;
        hardness[&ask] = {ask.requires_node(), -hosts, ask.names_nodes() || ask.selector(),
                          dominant_share(engine.size_of(ask), engine.total_capacity_)};
    }
    std::ranges::stable_sort(shapes_, std::greater{}, [&](const Members& shape) { return hardness[shape.front()]; });
}

bool Packing::try_each_domain(const std::function<Row(const Node&)>& room,
                              const std::function<bool(const std::vector<Node*>&)>& attempt) const {
    const auto leader =
        std::ranges::find_if(shapes_, [](const Members& shape) { return together_rule(*shape.front()); });
    if (leader == shapes_.end()) return false;
    const Rule& rule = *together_rule(*leader->front());
    if (rule.censuses[0]->counts.size()) return false;  // their company runs already, and has chosen for them
    Amount needed(engine_.width());
    bool all_follow = true;
    for (const Members& shape : shapes_) {
        const Rule* own = together_rule(*shape.front());
        if (own && own->censuses == rule.censuses) {
            add(needed, engine_.total_size(shape));
        } else {
            all_follow = false;
        }
    }
    std::map<std::vector<std::string_view>, std::pair<std::vector<Node*>, Amount>> domains;
    std::vector<Node*> hosts;
    for (Node* node : engine_.all_nodes()) {
        const Row left = room(*node);
        const auto takes = [&](const Members& shape) {
            return fits(engine_.size_of(*shape[0]), left) && may_run_on(*shape[0], *node);
        };
        if (std::ranges::none_of(shapes_, takes)) continue;
        hosts.push_back(node);
        std::vector<std::string_view> values;
        for (const Census* census : rule.censuses) {
            if (const auto value = domain_of(*node, census->across)) values.push_back(*value);
        }
        if (values.size() < rule.censuses.size()) continue;
        auto& [nodes, total] =
            domains.try_emplace(std::move(values), std::vector<Node*>{}, engine_.width()).first->second;
        nodes.push_back(node);
        for (size_t r = 0; r < left.size(); ++r) total[r] += std::max<int64_t>(left[r], 0);
    }
    for (auto& [_, domain] : domains) {
        auto& [nodes, total] = domain;
        if (!fits(needed, total)) continue;
        if (attempt(nodes)) return true;
        if (all_follow) continue;
        std::vector<Node*> with_the_rest = nodes;
        with_the_rest.insert(with_the_rest.end(), hosts.begin(), hosts.end());
        if (attempt(with_the_rest)) return true;
    }
    return false;
}

Members Packing::left_over(const Matrix& room) const {
    const Members left = left_over_on(engine_.all_nodes(), room);
    const auto fit_on = [&](const std::vector<Node*>& nodes) { return left_over_on(nodes, room).empty(); };
    const auto room_of = [&](const Node& node) { return room[node.slot]; };
    return !left.empty() && try_each_domain(room_of, fit_on) ? Members{} : left;
}

Members Packing::left_over_on(const std::vector<Node*>& nodes, const Matrix& room) const {
    std::unordered_map<const Node*, Amount> rest;
    Supposition supposition;
    return first_fit(nodes, [&](const Ask& ask, const Node& node) {
        const Row size = engine_.size_of(ask);
        if (!fits(size, room[node.slot]) || !may_run_on(ask, node)) return false;
        Amount& left = rest.try_emplace(&node, room[node.slot]).first->second;
        if (!fits(size, left) || !suits(ask, node)) return false;
        subtract(left, size);
        supposition.put(ask, node);
        return true;
    });
}

}  // namespace yk
