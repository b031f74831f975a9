// Fits a set of asks onto nodes, hardest first. Exact for asks of one shape; a heuristic for a mix.
#pragma once

#include "placement/next_fit.hpp"
#include "state/budget.hpp"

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
    if (most == 1 || (shape.minds_neighbours && fits_once_a_node(shape))) return 1;
    return tests & kFree ? times_it_fits(shape, node, most) : times_it_fits(shape.size, node.usable, most);
}

std::vector<Members> group_by_shape(const Members& members);  // in the order of their first members
// How many of these asks of one shape would find no place on the nodes, even alone.
int64_t count_homeless(const NodeList& nodes, const Members& group, Tests room);
// Counts by shape only rule packings out, so of many shapes the first few will do.
inline std::span<const Members> counted(const std::vector<Members>& groups) {
    constexpr size_t kShapesCounted = 8;
    return {groups.data(), std::min(groups.size(), kShapesCounted)};
}
// False if the nodes have less room than the `total` of the groups, or one of those would not fit even alone.
bool might_hold(const NodeList& nodes, const std::vector<Members>& groups, Row total, Tests room);

// How often these asks of one shape must go round the domains of their spreads.
size_t spread_rounds(const Members& group);
// False if the free room on the nodes is too uneven for the spreads of these asks of one shape.
bool might_spread_over(const NodeList& nodes, const Members& group);

class Packing {
  public:
    Packing(const NodeTable& nodes, const Members& members, bool is_large = false);

    // Then the members fit or not, whatever the order of placing them.
    bool is_uniform() const { return groups_.size() == 1 && !minds_neighbours_; }

    size_t steps() const { return steps_; }  // to make it, and to set up one try

    bool is_lone() const { return members_ == 1; }

    // The members by shape, hardest to place first.
    const std::vector<Members>& groups() const { return groups_; }

    const Amount& floor() const { return floor_; }  // no member is smaller in any resource
    bool might_fit(const NodeList& nodes, Tests room) const { return might_hold(nodes, groups_, total_, room); }

    // First fit would pass over the nodes too often, so the members go by next fit.
    bool is_large() const { return is_large_; }
    ptrdiff_t& extra_looks() const { return extra_looks_; }  // see NextFit
    // Even a node that takes no member bears on the order of next fit, so it gets just those that the index lists.
    bool is_worth_offering(const Node& node, const ResourceNames& resources) const {
        return is_large_ ? has_room_for_one_task(node, floor_, resources) : fits(floor_, node.free);
    }

    // Offers each member the nodes in turn until take(ask, node) accepts one. Returns the members left over.
    template <class Take>
    Members place(const NodeList& nodes, Take take) const {
        Members left;
        for (const Waiting group : offer(nodes, take, false)) left.insert(left.end(), group.begin(), group.end());
        return left;
    }
    // The same, but it stops once some member is sure to be left over.
    template <class Take>
    bool place_all(const NodeList& nodes, Take take) const {
        return std::ranges::all_of(offer(nodes, take, true), &Waiting::empty);
    }

    // Members that keep together go where the first of them does, so a failure may be that of its domain alone.
    // Offers the nodes of each domain that has the `room` for them, kFree or kUsable, until attempt(nodes) accepts.
    using Attempt = std::function<bool(const NodeList&)>;
    bool try_each_domain(const NodeList& among, Tests room, const Attempt& attempt) const;
    size_t steps_to_sort_into_domains(const NodeList& among) const;  // that this takes, besides the attempts
    // The level of the topology in which the members have yet to choose their one domain, else 0.
    uint32_t level_to_choose() const { return level_to_choose_; }
    // Offers all nodes, or those of each domain of that level, and then as `try_each_domain` does.
    bool try_anywhere(Tests room, const Attempt& attempt) const;

    // Those that do not fit in that room, were there no reservations; if they must share a domain, in the best one.
    Members left_over(Tests room) const;
    bool leaves_none_over(Tests room, Budget& budget) const;

  private:
    using Waiting = std::span<Ask* const>;

    template <class Take>
    std::vector<Waiting> offer(const NodeList& nodes, Take take, bool needs_all) const {
        std::vector<Waiting> waiting(groups_.begin(), groups_.end());
        std::optional<NextFit> next_fit;
        if (is_large_) next_fit.emplace(nodes_, nodes, members_, take, extra_looks_);
        // Among neighbours, one placement can open a node that has been passed over.
        for (bool again = true; std::exchange(again, false);) {
            for (Waiting& group : waiting) {
                const size_t before = group.size();
                if (next_fit) {
                    while (!group.empty() && next_fit->place(*group.front())) group = group.subspan(1);
                } else {
                    for (auto node = nodes.begin(); node != nodes.end() && !group.empty(); ++node) {
                        while (!group.empty() && take(*group.front(), **node)) group = group.subspan(1);
                    }
                }
                again |= minds_neighbours_ && group.size() < before;
                if (needs_all && !group.empty() && !is_eased_by_placements(*group[0]->shape)) return waiting;
            }
        }
        return waiting;
    }
    void sort_hardest_first();

    const NodeTable& nodes_;
    const bool minds_neighbours_;
    const size_t members_;
    std::vector<Members> groups_;
    Amount floor_, total_;
    bool is_large_ = false;
    size_t steps_ = members_ / 16;
    mutable ptrdiff_t extra_looks_ = 0;
    uint32_t level_to_choose_ = 0;
};

}  // namespace yk
