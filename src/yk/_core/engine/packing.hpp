// Fits a set of asks onto nodes, first fit and hardest first. Exact for asks of one size; a heuristic for a mix.
#pragma once

#include "engine.hpp"

namespace yk {

inline int64_t times_it_fits(Row size, Row room, int64_t most) {
    for (size_t r = 0; r < size.size(); ++r) {
        if (size[r] > 0) most = std::min(most, std::max<int64_t>(room[r], 0) / size[r]);
    }
    return most;
}

class Packing {
  public:
    Packing(Engine& engine, const Members& members);

    // Then the members fit or not, whatever the order of placing them.
    bool is_uniform() const { return shapes_.size() == 1 && !minds_neighbours_; }

    // Asks that are alike, hardest to place first.
    const std::vector<Members>& shapes() const { return shapes_; }

    // Offers each member the nodes in turn until take(ask, node) accepts one. Returns the members left over.
    template <class Take>
    Members first_fit(const std::vector<Node*>& nodes, Take take) const {
        std::vector<std::span<Ask* const>> waiting(shapes_.begin(), shapes_.end());
        // Among neighbours, one placement can open a node that has been passed over.
        for (bool again = true; std::exchange(again, false);) {
            for (auto& shape : waiting) {
                for (auto node = nodes.begin(); node != nodes.end() && !shape.empty(); ++node) {
                    for (; !shape.empty() && take(*shape.front(), **node); shape = shape.subspan(1))
                        again = minds_neighbours_;
                }
            }
        }
        Members left;
        for (const auto& shape : waiting) left.insert(left.end(), shape.begin(), shape.end());
        return left;
    }

    // Members that keep together go where the first of them does, so a failure may be that of its domain alone.
    // Offers the nodes of each domain that has the room for them, until attempt(nodes) accepts.
    bool try_each_domain(const std::function<Row(const Node&)>& room,
                         const std::function<bool(const std::vector<Node*>&)>& attempt) const;

    // Those that do not fit, were the nodes to have this much room and no reservations.
    Members left_over(const Matrix& room) const;

  private:
    Members left_over_on(const std::vector<Node*>& nodes, const Matrix& room) const;

    Engine& engine_;
    const bool minds_neighbours_;
    std::vector<Members> shapes_;
};

}  // namespace yk
