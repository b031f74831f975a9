// Holds: the room that the first blocked job of a queue's line counts on, which other asks may only borrow.
//
// A hold binds the rest of its own queue. Under YuniKorn's policy it binds, in other queues, the asks that arrived
// after it began. Under the native one the holds are in an order, and each binds the queues of those after it. Either
// way no queue starves behind another's holds, and no two holds can each be waiting for the other.
#pragma once

#include "placement/forecast.hpp"
#include "placement/node_index.hpp"

namespace yk {

bool came_later(const Ask& ask, const Hold& hold);
bool all_came_later(const Wait& wait, const Hold& hold);
bool binds(const Hold& hold, const Ask& ask);
inline bool overdraws_spare_quota(const Hold& hold, const Ask& ask) {
    return std::ranges::any_of(hold.quota_spare, [&](const auto& spare) {
        return !fits(ask.size(), spare.second) && is_charged_to(*ask.app, *spare.first);
    });
}
// A queue that does not backfill holds room only for a job that has been first for a while, which few are.
bool is_in_force(const Hold& hold, Time now);
// Under strict backfill nothing passes the holder.
bool is_held_in_line(App& app);

class Holds {
  public:
    Holds(State& state, NodeIndex& index) : state_(state), index_(index) {}

    const std::vector<Hold*>& all() const { return holds_; }  // oldest first, or in their order
    void begin(App& app, Members members);
    void drop(Queue& leaf);
    // Under the native policy, after any change to the order of the queues.
    void sort();
    // Those that would come before a new hold of this leaf.
    std::vector<Hold*> ahead_of(const Members& job) const;
    void heed_only(Transaction& transaction, std::vector<Hold*> holds) { transaction.set(holds_, std::move(holds)); }

    // On a small cluster a plan is made afresh after each gain, when next needed. On a large one that would cost more
    // than all else, and a gain only makes a plan too cautious. So there it stands until enough gains or time have
    // passed to pay for the next, and only the scheduling loop makes any. Placements in between draw on its spare
    // room, through `book`.
    void plan();
    // Before each step. Returns a hold whose plan is due, which must be renewed before any other work.
    Hold* next_to_renew();
    void renew(Hold& hold);
    void forget_plan(Hold& hold);
    bool do_plans_stand() const { return do_plans_stand_; }
    // Some of the holds whose start a task would outlast, picked out once for a whole search.
    struct Heeded {
        bool can_spare(Row size, const Node& node) const {
            return !(node.hold_bits & bits) ||
                   std::ranges::all_of(holds(), [&](const Hold* hold) { return hold->can_spare(size, &node); });
        }

        bool can_lend(const Ask& ask, const Node& node) const;  // its size, and devices for it
        bool is_told_by_bits() const;                           // none of them shares its bit with another hold
        void lower_to_spare(MutableRow room, const Node& node) const {
            for (const Hold* hold : holds()) {
                if (const Amount* spare = hold->spare_on(&node)) lower_to(room, *spare);
            }
        }

        // Searches are many and short, so the first few need no memory from the heap.
        std::span<const Hold* const> holds() const {
            return many.empty() ? std::span(few.data(), count) : std::span(many);
        }
        void add(const Hold& hold) {
            if (count == few.size()) many.assign(few.begin(), few.end());
            if (count++ < few.size())
                few[count - 1] = &hold;
            else
                many.push_back(&hold);
            bits |= hold.bit;
            layers |= hold.layer;
        }

        size_t count = 0;
        std::array<const Hold*, 8> few;
        std::vector<const Hold*> many;
        uint64_t bits = 0, layers = 0;
    };
    Heeded binding(const Ask& ask) const;
    Heeded binding(const Shortage& gang) const;  // the standing ones, for all but the members within a guarantee
    Heeded of_others_or_binding(const Ask& ask) const;
    Heeded binding_all(const Queue& queue, const Wait& wait) const;  // surely

    void book(const Ask& ask, const Node& node, Sign sign);
    // The first that the ask would delay. Without a node, only the quotas are tested.
    const Hold* against(const Ask& ask, const Node* node) const;

    // The devices on which it would delay a hold.
    DeviceSet devices_kept(const Ask& ask, const Node& node, bool binding_only) const;

    // Allocations by their expected end, kept only while some queue has a line. The native policy lists those alone
    // that have an estimate.
    const Endings* endings() const { return endings_ ? &*endings_ : nullptr; }
    void track_endings(bool wanted);
    void expect_end(Ask& ask, Time ends);
    bool is_listed(const Ask& ask) const { return endings_ && (ask.ends != kNever || !state_.policy.native); }
    void note_end(Ask& ask) {
        if (is_listed(ask)) endings_->erase(ask);
    }

  private:
    Heeded heeded(Time estimate, auto is_heeded) const {
        Heeded found;
        for (const Hold* hold : holds_) {
            if (!hold->keeps_anything()) continue;
            if (after(state_.now, estimate) <= hold->start || !is_heeded(*hold)) continue;
            found.add(*hold);
        }
        return found;
    }
    void note_new_order();
    uint64_t gains_outlasted() const;
    // Of a hold without one. On a large cluster it does one slice.
    void make_plan(Hold& hold, const std::optional<UnfinishedForecast>& earlier = {});

    State& state_;
    NodeIndex& index_;
    uint64_t bits_ = 0;  // that holds have
    size_t shapes_ = 0;  // of all holds
    bool do_plans_stand_ = false;
    std::vector<Hold*> holds_;
    std::optional<Endings> endings_;
};

}  // namespace yk
