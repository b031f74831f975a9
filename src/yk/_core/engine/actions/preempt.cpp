// Carries out the plans of preemption/: asks for the victims' release, and keeps their room for whom they go.
#include "actions/actions.hpp"
#include "preemption/maximum.hpp"
#include "preemption/victim_search.hpp"

namespace yk {

namespace {

void evict(Ledger& ledger, Ask& victim, const Cause& cause, uint8_t timeout_doublings = 0) {
    Events& events = ledger.state.events;
    ask_to_release(ledger, victim, cause, timeout_doublings);
    std::string message = !cause.app ? "from " + victim.app->queue_path + " to meet a lowered maximum"
                                     : "by " + (cause.ask ? cause.ask->key : "the gang") + " of application " +
                                           cause.app->name + " in " + cause.queue->path;
    events.record_request(victim, "Preempted ", events.keep(std::move(message)), victim.size());
}

Cause::Kind ground_against(const Ask& victim, const Members& job) {
    const Queue& leaf = *job.front()->app->queue;
    if (job.size() == 1 && job.front()->requires_node()) return Cause::kRequiredNode;
    if (victim.app->queue != &leaf) return Cause::kGuarantee;
    const int32_t priority = std::ranges::min(job, {}, &Ask::priority)->priority;
    return leaf.effective.by_priority && victim.priority < priority ? Cause::kPriority : Cause::kElastic;
}

// As in YuniKorn, the ask reserves its node, and stays pending.
void reserve_for(Ledger& ledger, Ask& ask, Node& node) {
    ask.has_preempted = true;
    count_in_limits(ledger.state, *ask.app, true);  // or another of the user's could take the place that it evicted for
    if (!ask.reservation || ask.reservation->node != &node) {
        ledger.unreserve(ask);
        if (Reservation* ancient = node.reservations.front()) ledger.displace(*ancient);
        if (!ledger.state.checks.expect(ledger.reserve(ask, node),
                                        "the node that victims were chosen for could not be reserved"))
            return;
    }
    if (!ask.reservation->promised) ledger.promise(*ask.reservation);
}

bool carry_out(Ledger& ledger, const Members& job, const Eviction& eviction) {
    if (!eviction.plan) return false;
    const Plan& plan = *eviction.plan;
    const App& app = *job.front()->app;
    // Each time a job evicts again, its victims get twice as long to stop. Otherwise, if victims always took longer
    // than the timeout, it would go on evicting for ever.
    const uint8_t earlier = std::ranges::max(job, {}, &Ask::evictions)->evictions;
    for (Ask* victim : plan.victims)
        evict(ledger, *victim, {ground_against(*victim, job), app.queue, &app, job.size() == 1 ? job.front() : nullptr},
              earlier);
    for (Ask* member : job) {
        member->evictions = earlier + (!plan.victims.empty() && earlier < UINT8_MAX);
        ledger.state.touch(*member);
    }
    eviction.is_claimed ? begin_claim(ledger, plan) : reserve_for(ledger, *job.front(), *plan.placements[0].node);
    return true;
}

// An attempt counts as made, at `tried`, only once its plan is finished.
bool conclude(Ledger& ledger, const Members& job, const Eviction& eviction, Time& tried) {
    if (eviction.is_unfinished) return true;
    State& state = ledger.state;
    UnfinishedEviction& unfinished = state.unfinished_eviction;
    if (unfinished.app_arrival == job[0]->app->arrival && (!unfinished.app || unfinished.is_for(job))) unfinished.end();
    tried = state.now;
    return carry_out(ledger, job, eviction);
}

// Part of the key under which a failed search for victims is cached: all that affects whom the ask may evict, besides
// its queue, priority and shape. Nothing if its result cannot be shared with other asks.
std::optional<std::string> likeness_of(const Placer& placer, const Ask& ask) {
    const App& app = *ask.app;
    const Queue& leaf = *app.queue;
    if (ask.shape->owner || ask.reservation || app.lead.ask == &ask) return std::nullopt;
    std::string likeness = app.accounts.empty() ? "" : app.user + kEndOfItem + (app.group ? *app.group : "");
    if (!leaf.effective.by_priority && !leaf.surpluses && !app.is_native) return likeness;
    if (!app.is_native && !placer.holds.all().empty()) return std::nullopt;
    const bool is_special = app.min_members || app.placeholders || app.lead.ask || app.passes_holds();
    return likeness + kEndOfItem + (is_special ? app.name : "") + kEndOfItem + std::to_string(app.has_yet_to_start()) +
           std::to_string(leaf.effective.by_priority || leaf.surpluses ? ask.estimate : 0);
}

Eviction plan_unless_known_to_fail(Placer& placer, Ask& ask) {
    const State& state = placer.state;
    const std::optional<std::string> likeness = likeness_of(placer, ask);
    if (!likeness) return plan_eviction(placer, {&ask}, state.now, true);
    FailedPreemptions& failed = ask.app->queue->failed_preemptions;
    const uint64_t version = state.wakes.version + state.wakes.gains;
    if (failed.version != version || failed.until <= state.now) failed = {version, kNever, {}};
    std::tuple kind{ask.priority, ask.shape->serial, *likeness};
    const bool goes_on = state.unfinished_eviction.is_for({&ask});
    if (failed.asks.contains(kind) && !goes_on) return {};
    // Its earlier slices have not seen what has been gained since.
    const bool is_stale = goes_on && state.unfinished_eviction.begun_at != state.wakes.gains;
    Eviction eviction = plan_eviction(placer, {&ask}, state.now, true);
    if (!eviction.plan && !eviction.is_unfinished && !is_stale) failed.asks.insert(std::move(kind));
    failed.until = std::min(failed.until, eviction.changes_at);
    return eviction;
}

// Jobs that have yet to start lose their room before any that runs.
void abort_claims_over_maximum(Ledger& ledger, const Queue& queue) {
    const std::vector<Claim*> claims = ledger.state.claims.copy();
    for (auto claim = claims.rbegin(); claim != claims.rend(); ++claim) {
        Amount staying = queue.quota.used;
        subtract(staying, queue.quota.leaving);
        if (!fits(staying, queue.quota.maximum) && (*claim)->app().queue->is_within(queue))
            abort_claim(ledger, **claim);
    }
}

}  // namespace

bool preempt_for(Ledger& ledger, Ask& ask) {
    return conclude(ledger, {&ask}, plan_unless_known_to_fail(ledger.placer, ask), ask.since);
}

bool preempt_for(Ledger& ledger, const Members& gang) {
    return conclude(ledger, gang, plan_eviction(ledger.placer, gang, ledger.state.now, true),
                    gang.front()->app->preemption_tried);
}

bool preempt_on_required_node(Ledger& ledger, Ask& ask, Node& node) {
    State& state = ledger.state;
    const Eviction eviction = plan_on_required_node(ledger.placer, ask, node, state.now);
    if (eviction.plan) return !eviction.plan->victims.empty() && carry_out(ledger, {&ask}, eviction);
    state.timers.set(ask.timer, eviction.changes_at, TimerKind::kWakeAsk, &ask);
    state.touch(ask);
    if (!std::exchange(ask.found_no_victims, true))
        state.events.record_request(ask, "No victims would make room on the required node ", &node.name, ask.size());
    return false;
}

// Evicts from each queue that is still over a lowered maximum at its deadline. If an ancestor evicts in this call, the
// queue waits for the next, since those victims may bring it under its own maximum too.
void preempt_over_maximums(Ledger& ledger) {
    State& state = ledger.state;
    ledger.placer.refresh();
    std::set<std::string_view> due;
    for (const auto& [deadline, path] : state.queues.deadlines) {
        if (deadline <= state.now || !is_over_maximum(*state.queues.find(path))) due.insert(path);
    }
    std::vector<const Queue*> started;
    for (const std::string_view path : due) {
        Queue& queue = *state.queues.find(path);
        if (std::ranges::any_of(started, [&](const Queue* above) { return queue.is_within(*above); })) continue;
        set_deadline(state.queues, queue, kNever);
        if (!is_over_maximum(queue)) continue;
        started.push_back(&queue);
        abort_claims_over_maximum(ledger, queue);
        Moment moment{state.now};
        const Members victims = victims_over_maximum(state, queue, moment);
        set_deadline(state.queues, queue, moment.changes_at);
        if (victims.empty()) continue;
        for (Ask* victim : victims) evict(ledger, *victim, {Cause::kMaximum, &queue});
        state.events.record(
            {Subject::kQueue, Change::kSet, Detail::kQueuePreemption, &queue.path, nullptr,
             "Allocations preempted to meet the maximum: ", state.events.keep(std::to_string(victims.size()))},
            total_size(victims));
    }
}

}  // namespace yk
