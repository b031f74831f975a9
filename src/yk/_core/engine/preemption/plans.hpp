// When a waiting job may evict, and whom. Planning changes nothing; actions/preempt.cpp commits a plan whole.
#pragma once

#include "placement/gang_search.hpp"
#include "placement/headroom.hpp"

namespace yk {

class Rights;
struct Moment;

// An ask that keeps finding no right to evict stops trying at intervals, and waits until it might have one.
inline constexpr int kAttemptsBeforeRest = 3;

// True only where that is plain without a look at other queues' allocations.
bool has_no_right_to_evict(const Ask& ask);
Time next_preemption(const State& state, const Ask& ask);
Time next_preemption(const State& state, const Members& job);
bool is_preemption_due(const State& state, const Members& job);

struct Eviction {
    // With these victims gone the job fits its nodes and quotas, and with any one of them spared it does not.
    std::optional<Plan> plan;
    bool is_entitled = false;
    bool is_claimed = true;      // else the ask reserves its node, as in YuniKorn
    Time changes_at = kNever;    // when the passing of time alone could change the answer
    bool is_unfinished = false;  // a later step must go on with it
};

// Both judge who is old enough to go as of `at`. With `may_pause`, only one slice of a long plan is made.
Eviction plan_eviction(Placer& placer, const Members& job, Time at, bool may_pause = false);
Eviction plan_on_required_node(Placer& placer, Ask& ask, Node& node, Time at);

// The planners behind those: cheapest.cpp, and YuniKorn's in reclaim.cpp and required_node.cpp.
Eviction plan_cheapest(Placer& placer, const Members& job, const Rights& rights, bool may_pause = false);
Eviction plan_reclaim(Placer& placer, Ask& ask, Moment& moment);
std::optional<Plan> plan_for_required_node(Ask& ask, Node& node, Moment& moment);

}  // namespace yk
