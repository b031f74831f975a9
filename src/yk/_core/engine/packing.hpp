// Fits a set of asks onto nodes, first fit and hardest first. Exact for asks of one size; a heuristic for a mix.
#pragma once

#include "engine.hpp"

namespace yk {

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

    // Those that do not fit, were the nodes to have this much room and no reservations.
    Members left_over(const Matrix& room) const;

  private:
    Engine& engine_;
    const bool minds_neighbours_;
    std::vector<Members> shapes_;
};

}  // namespace yk
