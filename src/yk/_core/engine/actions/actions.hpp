// The scheduling loop and what it can do. Each group is defined in the file that its heading names.
#pragma once

#include "ledger/lifecycle.hpp"
#include "preemption/plans.hpp"
#include "queueing/parking.hpp"

namespace yk {

// Of a visit. The last two end the step; after the first two, `wait` says what could change things.
enum class Outcome : uint8_t {
    kBlocked,
    kNoNode,  // nothing but the lack of a node is in the way
    kActed,
    kPutOff,  // the budget does not allow for it, so it is left for the next call
};
inline bool ends_step(Outcome outcome) { return outcome >= Outcome::kActed; }

// Call after parking something, so that the next call gets further. The exhaustive twin would visit it again.
inline bool must_pause(State& state) {
    constexpr size_t kParkedInAStep = 16;
    state.budget.spend(++state.budget.parked % kParkedInAStep == 0);
    return state.budget.steps <= 0 && (!state.options.exhaustive || state.has_made_last_move());
}

// Nobody is evicted for a user's or group's limit, but room that is merely kept in one is open to a claim.
inline bool rules_out_preemption(Obstacle obstacle, const App& app, Row size) {
    return obstacle.kind == Obstacle::kPlaceholders ||
           (obstacle.kind == Obstacle::kUserLimit && !(app.is_native && obstacle.quota->has_room_for(size)));
}

// schedule.cpp
// Time never goes back; timers fire in order, each at its own time.
void advance(Ledger& ledger, Time now);
// True when nothing is left to do.
bool schedule(Ledger& ledger, Budget budget);

// allocate.cpp
Outcome visit_pending(Ledger& ledger, App& app, Wait& wait);
Outcome visit(Ledger& ledger, Ask& ask, Wait& wait);
void report_obstacle(Events& events, Ask& ask, Obstacle obstacle);

// reserve.cpp
Outcome visit_reservations(Ledger& ledger, App& app, Wait& wait);

// placeholders.cpp
Outcome visit_swaps(Ledger& ledger, App& app, Wait& wait);

// gang.cpp
Outcome visit_gang(Ledger& ledger, App& app, Wait& wait);
Outcome mend_a_gang(Ledger& ledger);

// claim.cpp
Outcome visit_claim(Ledger& ledger, Claim& claim, Wait& wait);

// line.cpp
Outcome visit_line(Ledger& ledger, Queue& leaf);
bool hold_for_mending(Ledger& ledger, App& gang);  // true if it has kept more room
void wait_for_line(WakeLog& wakes, Queue& leaf, Wait& wait);

// preempt.cpp
// These two are true as well after a slice of a long plan.
bool preempt_for(Ledger& ledger, Ask& ask);
bool preempt_for(Ledger& ledger, const Members& gang);
bool preempt_on_required_node(Ledger& ledger, Ask& ask, Node& node);
void preempt_over_maximums(Ledger& ledger);

}  // namespace yk
