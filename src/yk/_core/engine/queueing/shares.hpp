// How much a queue or a user has had, which is what orders them among their siblings.
//
// YuniKorn measures a queue by its largest share of any resource. By resource, it is measured in the one that it wants
// now, so a sibling with all the cores does not cost it its GPUs; and its past use is added to what it holds.
#pragma once

#include "state/state.hpp"

namespace yk {

struct Standing {
    bool is_above_guarantee;
    double share;
};

int dominant_resource(const State& state, Row amount);  // -1: none
Standing standing_of(const State& state, const Queue& queue, int measure);
double share_in(const State& state, const Queue& queue, size_t r);
double standing_of_user(const State& state, const PastUse& user);

// Keep `Queue::wanted`, `measure` and `waiting` in step with what is pending.
void note_wants(State& state, Queue& queue);
void note_waiting(App& app);

// Past use is kept for the queues and users whose settings call for it.
void track_use(State& state, Queue& queue);
void untrack_use(State& state, Queue& queue);
void track_use(State& state, App& app);
void untrack_use(State& state, App& app);
// Null if the settings there keep none. The queue need not exist yet.
PastUse* find_or_add_use(State& state, const PastUseRequest& request);
// In one pass, since users are many and each is a cache miss.
void take_averages(State& state, void (*after_user)(State&, PastUse&));
bool has_spent_its_budget(const State& state, const Queue& queue);

// A queue that is out of budget gets some back as time passes.
Time next_budget_review(const State& state);

// Of the resource that the other wants, for their weights.
bool has_used_less(const Queue& queue, const Queue& other);

}  // namespace yk
