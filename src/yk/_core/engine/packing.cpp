#include "packing.hpp"

namespace yk {

Packing::Packing(Engine& engine, const Members& members)
    : engine_(engine), minds_neighbours_(any_minds_neighbours(members)) {
    // Members that name nodes are each a shape of their own.
    using Key = std::tuple<std::vector<int64_t>, const Selector*, const Ask*, bool, const Rules*, std::vector<Crowd*>>;
    std::map<Key, size_t> positions;
    size_t position = 0;
    for (Ask* member : members) {
        const Row size = engine.size_of(*member);
        const Ask* last = shapes_.empty() ? nullptr : shapes_[position].back();
        if (!last || !alike(*last, *member, engine.size_of(*last), size)) {
            const bool minds = minds_neighbours(*member);
            Key key{{size.begin(), size.end()},
                    member->selector(),
                    member->names_nodes() ? member : nullptr,
                    uses_drained(*member),
                    minds ? member->rules() : nullptr,
                    minds ? member->constraints->crowds : std::vector<Crowd*>{}};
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

Members Packing::left_over(const Matrix& room) const {
    std::unordered_map<const Node*, Amount> rest;
    Supposition supposition;
    return first_fit(engine_.all_nodes(), [&](const Ask& ask, const Node& node) {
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
