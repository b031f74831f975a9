// Fits a set of asks onto nodes, first fit and hardest first. Exact for asks of one shape; a heuristic for a mix.
#pragma once

#include "placement/evaluate.hpp"

namespace yk {

inline int64_t times_it_fits(Row size, Row room, int64_t most) {
    for (size_t r = 0; r < size.size(); ++r) {
        if (size[r] > 0) most = std::min(most, std::max<int64_t>(room[r], 0) / size[r]);
    }
    return most;
}

inline int64_t times_it_fits(const Shape& shape, const Node& node, int64_t most) {
    most = times_it_fits(shape.size, node.free, most);
    return shape.needs_devices ? times_devices_fit(shape, node, most) : most;
}

// How many asks of the shape the node takes, were they alone. `tests` names the room: kFree, or kUsable, for which
// devices may take fewer.
inline int64_t places_on(const Shape& shape, const Node& node, unsigned tests, int64_t most) {
    if ((tests & kFree && !fits(shape.size, node.free)) || !evaluate(shape, node, tests)) return 0;
    if (most == 1) return 1;
    return tests & kFree ? times_it_fits(shape, node, most) : times_it_fits(shape.size, node.usable, most);
}

std::vector<Members> group_by_shape(const Members& members);  // in the order of their first members
// False if some group would not fit the nodes even alone.
bool might_hold(const NodeList& nodes, const std::vector<Members>& groups, Tests room);

// False if the free room on the nodes is too uneven for the spreads of these asks of one shape.
bool might_spread_over(const NodeList& nodes, const Members& group);

class Packing {
  public:
    Packing(const NodeTable& nodes, const Members& members);

    // Then the members fit or not, whatever the order of placing them.
    bool is_uniform() const { return groups_.size() == 1 && !minds_neighbours_; }

    // The members by shape, hardest to place first.
    const std::vector<Members>& groups() const { return groups_; }

    // No member is smaller in any resource.
    Amount floor() const {
        Amount least = groups_[0][0]->shape->size;
        for (const Members& group : groups_) lower_to(least, group[0]->size());
        return least;
    }

    // Offers each member the nodes in turn until take(ask, node) accepts one. Returns the members left over.
    template <class Take>
    Members first_fit(const NodeList& nodes, Take take) const {
        std::vector<std::span<Ask* const>> waiting(groups_.begin(), groups_.end());
        // Among neighbours, one placement can open a node that has been passed over.
        for (bool again = true; std::exchange(again, false);) {
            for (auto& group : waiting) {
                for (auto node = nodes.begin(); node != nodes.end() && !group.empty(); ++node) {
                    for (; !group.empty() && take(*group.front(), **node); group = group.subspan(1))
                        again = minds_neighbours_;
                }
            }
        }
        Members left;
        for (const auto& group : waiting) left.insert(left.end(), group.begin(), group.end());
        return left;
    }

    // Members that keep together go where the first of them does, so a failure may be that of its domain alone.
    // Offers the nodes of each domain that has the `room` for them, kFree or kUsable, until attempt(nodes) accepts.
    using Attempt = std::function<bool(const NodeList&)>;
    bool try_each_domain(const NodeList& among, Tests room, const Attempt& attempt) const;
    // The level of the topology in which the members have yet to choose their one domain, else 0.
    uint32_t level_to_choose() const { return level_to_choose_; }
    // Offers all nodes, or those of each domain of that level, and then as `try_each_domain` does.
    bool try_anywhere(Tests room, const Attempt& attempt) const;

    // Those that do not fit in that room, were there no reservations; if they must share a domain, in the best one.
    Members left_over(Tests room) const;

  private:
    const NodeTable& nodes_;
    const bool minds_neighbours_;
    std::vector<Members> groups_;
    uint32_t level_to_choose_ = 0;
};

}  // namespace yk
