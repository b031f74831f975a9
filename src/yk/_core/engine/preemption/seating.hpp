// One try at giving each member of a job a node: for each in turn, the one that is cheapest to make room on.
#pragma once

#include "preemption/bounds.hpp"
#include "preemption/slice.hpp"

namespace yk {

// What all the tries of one plan share.
struct Planning {
    Placer& placer;
    const Packing& packing;
    const Rights& rights;
    const Prices& prices;
    Bounds& bounds;
    Effort& effort;
    Slice& slice;
};

class Seating : Planning {
  public:
    // Victims come from inside the queue. It goes on from what `record` has, and adds to that.
    Seating(const Planning& planning, VictimSearch& search, const NodeList& nodes, const Queue& inside,
            UnfinishedEviction::Try& record);
    Seating(const Seating&) = delete;
    ~Seating() { bounds.forget_victims(); }

    void evict(Ask& victim);
    bool seat_all();
    // Once all are seated, for room that has been freed since the first were. False if not all then have a seat.
    bool move_to_free_room();

  private:
    using Waiting = std::span<Ask* const>;

    std::vector<Members> take_up_earlier_seats();
    bool evict_again(const UnfinishedEviction::Seat& earlier, std::span<const UnfinishedEviction::Victim> victims,
                     Clearing::Choice& choice);
    bool seat_groups(const std::vector<Members>& groups);
    Waiting seat_group(Waiting group, Market& market, bool are_offers_own);
    void pause_if_due(Ask& next, const Market& market, bool are_offers_own);
    Market take_up_offers(const Ask& member);
    void raise_bounds(const Offer& offer, ptrdiff_t wanted, Market& market);
    std::optional<Clearing::Choice> clear_if_cheapest(Offer& offer, Market& market);
    std::optional<Clearing::Choice> clear(const Shape& shape, const Node& node, LargeGangs& large);
    void seat(Ask& member, Node& node, const Clearing::Choice& choice);
    void count_offers(size_t offers);
    bool has_ranked_too_many() const { return record_.offers > 1 << 23; }
    bool is_offered(const Node& node) const { return offered_.empty() || offered_.find(&node); }

    VictimSearch& search_;
    const NodeList& nodes_;
    const Queue& inside_;
    UnfinishedEviction::Try& record_;
    PointerMap<Node, bool> offered_;  // empty: all are
    std::vector<Offer> batch_;        // kept for its memory
};

}  // namespace yk
