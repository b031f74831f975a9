#include "preemption/plans.hpp"

#include "preemption/cost.hpp"
#include "preemption/held_room.hpp"
#include "preemption/rights.hpp"

namespace yk {

namespace {

constexpr Time kPreemptionInterval = 15 * kSecond;

// True if no guarantee could entitle the ask to evict. Under YuniKorn's policy a leaf with a guarantee of its own
// cannot draw on an ancestor's.
bool is_beyond_guarantees(const Ask& ask) {
    const Queue& leaf = *ask.app->queue;
    if (leaf.is_out_of_budget()) return true;
    if (leaf.guaranteed.names_any() && leaf.guarantees(ask.size())) return false;
    if (leaf.guaranteed.names_any() && !leaf.is_native) return true;
    for (const Queue* queue = leaf.parent; queue; queue = queue->parent) {
        if (queue->guaranteed.names_any()) return false;
    }
    return true;
}

// A plan without victims only lets the job pass a hold, a keeper or a reservation, and for that it needs a guarantee.
bool is_of_use(const Plan& plan, const Rights& rights, bool is_native) {
    const auto is_reserved = [](const Placement& placement) { return !placement.node->reservations.empty(); };
    return !plan.victims.empty() ||
           (rights.has_guarantee() && (is_native || std::ranges::any_of(plan.placements, is_reserved)));
}

}  // namespace

bool has_no_right_to_evict(const Ask& ask) {
    const Queue& leaf = *ask.app->queue;
    return !leaf.effective.by_priority && !(leaf.surpluses && ask.app->has_yet_to_start()) && is_beyond_guarantees(ask);
}

Time next_preemption(const State& state, const Ask& ask) {
    if (!state.policy.preemption || !ask.may_preempt || ask.has_preempted || ask.requires_node()) return kNever;
    if (ask.futile_attempts == kAttemptsBeforeRest && has_no_right_to_evict(ask)) return kNever;
    const Time first = after(ask.created, ask.app->queue->policy.preemption_delay);
    return ask.since == kLongAgo ? first : std::max(first, after(ask.since, kPreemptionInterval));
}

Time next_preemption(const State& state, const Members& job) {
    const App& app = *job.front()->app;
    if (job.size() == 1 && !app.starts_whole()) return next_preemption(state, *job.front());
    Time due = app.preemption_tried == kLongAgo ? 0 : after(app.preemption_tried, kPreemptionInterval);
    for (const Ask* member : job) {
        if (!state.policy.preemption || !member->may_preempt || (member->has_preempted && member->rules()))
            return kNever;
        due = std::max(due, after(member->created, app.queue->policy.preemption_delay));
    }
    return due;
}

// Asked at every step, so it spares a look at all the members where it can.
bool is_preemption_due(const State& state, const Members& job) {
    const App& app = *job.front()->app;
    if (job.size() > 1 &&
        (state.now < after(job.front()->created, app.queue->policy.preemption_delay) ||
         (app.preemption_tried != kLongAgo && state.now < after(app.preemption_tried, kPreemptionInterval))))
        return false;
    return next_preemption(state, job) <= state.now;
}

// Borrowers go before any of the job's own queue.
Eviction plan_eviction(Placer& placer, const Members& job, Time at, bool may_pause) {
    const App& app = *job.front()->app;
    Moment moment{at};
    Rights rights(placer.state, job, moment);
    bool is_unfinished = false;
    const auto cheapest = [&] {
        Eviction found = plan_cheapest(placer, job, rights, may_pause);
        is_unfinished = found.is_unfinished;
        return found.plan && is_of_use(*found.plan, rights, app.is_native) ? std::move(found.plan) : std::nullopt;
    };
    Eviction eviction;
    if (app.is_native || job.size() > 1 || app.topology) {
        const UnfinishedEviction& earlier = placer.state.unfinished_eviction;
        const bool is_past_borrowers = may_pause && earlier.is_for(job) && earlier.is_in_own_queue;
        if ((eviction.is_entitled = rights.add_borrowers()) && !is_past_borrowers) eviction.plan = cheapest();
    } else if ((eviction = plan_reclaim(placer, *job.front(), moment)).plan) {
        // YuniKorn knows no disruption budgets, so its choice stands only if no other breaks fewer.
        const auto broken = [&](const Plan& plan) { return Prices(placer.state, at).of(plan.victims).broken_budgets; };
        if (broken(*eviction.plan) && rights.add_borrowers()) {
            if (const auto other = cheapest(); other && broken(*other) < broken(*eviction.plan))
                eviction = {other, true};
        }
    }
    if (const size_t leaves = rights.leaves().size(); !eviction.plan && !is_unfinished && rights.add_own_queue()) {
        eviction = {rights.leaves().size() > leaves ? cheapest() : std::nullopt, true};
        if (app.is_native && eviction.plan && !eviction.plan->victims.empty()) {
            if (auto harmless = plan_in_held_room(placer, job, *eviction.plan)) eviction.plan = std::move(harmless);
        }
    }
    eviction.changes_at = moment.changes_at;
    eviction.is_unfinished = is_unfinished;
    return eviction;
}

Eviction plan_on_required_node(Placer& placer, Ask& ask, Node& node, Time at) {
    Moment moment{at};
    if (!ask.app->is_native) return {plan_for_required_node(ask, node, moment), true, false, moment.changes_at};
    const Members job{&ask};
    Rights rights(placer.state, job, moment);
    rights.add_all_of_no_higher_priority();
    return {plan_cheapest(placer, job, rights).plan, true, true, moment.changes_at};
}

}  // namespace yk
