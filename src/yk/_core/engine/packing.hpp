// Fits a set of asks onto nodes, first fit and hardest first. Exact for asks of one size; a heuristic for a mix.
#pragma once

#include "engine.hpp"

namespace yk {

class Packing {
  public:
    Packing(Engine& engine, const Members& members);

    bool is_uniform() const { return shapes_.size() == 1; }

    // Asks that are alike, hardest to place first.
    const std::vector<Members>& shapes() const { return shapes_; }

    // Offers each member the nodes in turn until take(ask, node) accepts one. Returns the members left over.
    template <class Take>
    Members first_fit(const std::vector<Node*>& nodes, Take take) const {
        Members left;
        for (const Members& shape : shapes_) {
            auto member = shape.begin();
            for (auto node = nodes.begin(); node != nodes.end() && member != shape.end(); ++node) {
                while (member != shape.end() && take(**member, **node)) ++member;
            }
            left.insert(left.end(), member, shape.end());
        }
        return left;
    }

    // Those that do not fit, were the nodes to have this much room and no reservations.
    Members left_over(const Matrix& room) const;

  private:
    Engine& engine_;
    std::vector<Members> shapes_;
};

}  // namespace yk
