// One step's share of a job's plan of evictions. See state/unfinished.hpp.
#pragma once

#include "state/state.hpp"

namespace yk {

class Slice {
  public:
    // Thrown to end the slice, so that every transaction undoes itself on the way out.
    struct Over {};

    // Without `may_pause` it is the whole plan.
    Slice(State& state, const Members& job, bool is_in_own_queue, bool may_pause);

    bool is_first() const { return is_first_; }
    bool has_seen_gains() const { return !is_first_ && so_far_.begun_at != state_.wakes.gains; }
    SearchEffort& effort() { return so_far_.effort; }
    UnfinishedEviction::Try& try_with(const NodeList& nodes, const Queue& inside);

    // Counts light work that the loop's budget of steps does not. A question's does, at half the rate.
    void spend(size_t steps) {
        start_ += static_cast<ptrdiff_t>(steps);
        half_steps_ += steps;
        state_.budget.spend_if_strict(std::exchange(half_steps_, half_steps_ % 2) / 2);
    }
    // Call only after work that the next slice need not repeat. If true, the caller must throw `Over`.
    bool is_over();
    void note_failure(UnfinishedEviction::Try& failed);  // may throw `Over`
    void note_setback() { has_setback_ = true; }
    // Leaves what has been settled for the next slice.
    void keep();

  private:
    State& state_;
    const bool may_pause_;
    bool is_first_ = true, has_setback_ = false;
    size_t half_steps_ = 0;
    UnfinishedEviction so_far_;
    ptrdiff_t start_;  // the budget then
    std::optional<ptrdiff_t> most_steps_;
};

}  // namespace yk
