// The ordinary pass over an application's pending asks: place, else reserve, else preempt, else park.
#include "actions/actions.hpp"

namespace yk {

namespace {

// For a queue with a back-off, which begins once enough asks have found no node in one visit. Those asks are not
// parked, since the next visit must count them again.
Outcome visit_counting_failures(Ledger& ledger, App& app, Wait& wait) {
    State& state = ledger.state;
    const QueuePolicy& policy = app.queue->policy;
    Members failed;
    const auto put_back = [&] {
        for (Ask* ask : failed) app.pending.wake(*ask);
    };
    while (Ask* ask = next_to_visit(ledger.placer, app.pending, *app.queue)) {
        Wait own(state.width());
        const Outcome outcome = visit(ledger, *ask, own);
        if (ends_step(outcome)) {
            put_back();
            rank_path(state, app);  // its priority was judged without them
            wake(app);
            return outcome;
        }
        if (outcome == Outcome::kBlocked) {
            app.pending.park(*ask, own, state.wakes.now());
            continue;
        }
        app.pending.erase(*ask);
        failed.push_back(ask);
        wait.merge(own);
        if (failed.size() < policy.backoff_asks) continue;
        if (!app.pending.first_awake() && !app.pending.has_parked_after(*ask)) break;
        put_back();
        app.pending.wake_all();
        state.timers.set(app.backoff_timer, after(state.now, policy.backoff_delay), TimerKind::kBackoff, &app);
        state.count_move();
        wait = Wait(state.width());
        return Outcome::kBlocked;
    }
    put_back();
    app.pending.merge_into(wait);
    return Outcome::kBlocked;
}

// Fair sharing hops between applications and nodes, which leaves the processor no pattern to fetch ahead by.
void look_ahead(const Placer& placer, const Ask& ask) {
    if (const Ask* next = ask.place.place == Turn<Ask>::kLine ? ask.place.next : nullptr) {
        prefetch<sizeof(Ask)>(next);
        if (next == &ask + 1) prefetch<sizeof(Ask)>(next + 1);
    }
    if (placer.state.policy.binpacking) return;
    if (const Node* node = placer.index.coming(2)) prefetch<3 * kCacheLine>(node);
    if (const Node* node = placer.index.coming(1)) {
        prefetch(node->free.data());
        prefetch(node->capacity.data());
        if (node->asks.back()) prefetch(&node->asks.back()->on_node);
    }
}

bool place_or_reserve_required(Ledger& ledger, Ask& ask, Wait& wait) {
    WakeLog& wakes = ledger.state.wakes;
    Node* node = usable_required_node(ledger.state, *ask.shape);
    if (!node) {
        wakes.wait_on(wakes.node_changes, ask.size(), wait);
        wait_for_neighbours(wakes, ask, wait);
        return false;
    }
    if (Reservation* other = node->reservations.front(); other && !other->ask->requires_node()) ledger.displace(*other);
    if (!evaluate(*ask.shape, *node, kReservation | kFree)) {
        ledger.reserve(ask, *node);
        return true;
    }
    wakes.note_gain();  // it heeds no hold, so they must plan again
    place(ledger, ask, *node);
    return true;
}

// A search that must skip held nodes is slow. Under the native policy it has the same result for all asks of an
// application with one shape and estimate, so the last refusal is remembered.
Found find_node_unless_known_to_fail(Placer& placer, Ask& ask) {
    App& app = *ask.app;
    if (!app.is_native || placer.holds.all().empty() || app.lead.ask == &ask || ask.minds_neighbours() ||
        placer.state.options.exhaustive)
        return find_node(placer, ask);
    const std::tuple search{ask.shape->serial, ask.estimate, placer.state.wakes.gains, app.tasks};
    if (app.refused_by_hold == search) return {nullptr, true};
    const Found found = find_node(placer, ask);
    if (found.is_kept_out()) app.refused_by_hold = search;
    return found;
}

// Returns false if the ask can neither start nor reserve. If it is only too new to reserve, `revisit` is set to when it
// may.
bool place_or_reserve(Ledger& ledger, Ask& ask, Wait& wait, Time& revisit) {
    Placer& placer = ledger.placer;
    WakeLog& wakes = ledger.state.wakes;
    const Found found = find_node_unless_known_to_fail(placer, ask);
    if (found.node) {
        look_ahead(placer, ask);
        place(ledger, ask, *found.node);
        return true;
    }
    wait_for_node(placer, ask, found, wait);
    if ((wait.may_reserve = may_reserve(placer, ask))) {
        if (Node* node = find_node_to_reserve(placer, *ask.shape); node && ledger.reserve(ask, *node)) return true;
        wait_for_neighbours(wakes, ask, wait);
    } else if (!ask.app->queue->has_line()) {
        const Time old_enough = after(ask.created, kReservationDelay + 1);
        if (ledger.state.now < old_enough) {
            revisit = old_enough;
        } else {
            wait_to_reserve(wakes, ask, wait);
        }
    }
    return false;
}

}  // namespace

Outcome visit_pending(Ledger& ledger, App& app, Wait& wait) {
    State& state = ledger.state;
    const bool held_in_line = app.queue->hold && is_held_in_line(app);
    // The line will come to those that stand in it; one that has stood aside must look again for itself.
    if (held_in_line && !app.turn(kLinePass).awake()) state.wakes.wait_on(state.wakes.any_gain, {}, wait);
    if (held_in_line || !app.may_start_tasks() || !may_run(state, app, wait) || app.backoff_timer.running()) {
        // Its asks will miss what opens meanwhile, so none of them may stay parked.
        app.shortage.reset();
        app.pending.wake_all();
        return Outcome::kBlocked;
    }
    if (app.starts_whole()) return visit_gang(ledger, app, wait);
    const uint64_t backoff_asks = app.queue->policy.backoff_asks;
    const bool counts = backoff_asks > 0 && !app.queue->has_line() && app.pending.size() > backoff_asks;
    if (!std::exchange(app.counts_failures, counts) && counts) app.pending.wake_all();
    if (counts) return visit_counting_failures(ledger, app, wait);

    while (Ask* ask = next_to_visit(ledger.placer, app.pending, *app.queue)) {
        Wait own(state.width());
        if (const Outcome outcome = visit(ledger, *ask, own); ends_step(outcome)) return outcome;
        app.pending.park(*ask, own, state.wakes.now());
        state.budget.spend(1);
        if (must_pause(state)) return Outcome::kPutOff;
    }
    app.pending.merge_into(wait);
    return Outcome::kBlocked;
}

Outcome visit(Ledger& ledger, Ask& ask, Wait& wait) {
    State& state = ledger.state;
    App& app = *ask.app;
    if (!state.checks.expect(ask.state == AskState::kPending,
                             "an ask that is not pending was in its application's order")) {
        app.pending.erase(ask);
        rank_path(state, app);
        return Outcome::kActed;
    }
    state.touch(ask);
    const Obstacle stopped = obstacle(ask);
    if (stopped || ask.over_queue_quota || ask.over_user_quota) report_obstacle(state.events, ask, stopped);
    if (stopped.quota) wait_for_quota(state.wakes, stopped.quota->room_freed, ask, ask.size(), wait);
    if (rules_out_preemption(stopped, app, ask.size())) return Outcome::kBlocked;

    const auto acted = [&] {
        if (app.state == AppState::kAccepted) count_in_queues(state, app, true);
        return Outcome::kActed;
    };
    // A reserved ask has just been tried on every node by the reserved pass.
    if (!stopped && ask.requires_node())
        return !ask.reservation && place_or_reserve_required(ledger, ask, wait) ? acted() : Outcome::kBlocked;
    Time revisit = kNever;
    if (!stopped && !ask.reservation && place_or_reserve(ledger, ask, wait, revisit)) return acted();
    if (next_preemption(state, ask) <= state.now) {
        if (state.budget.brief) return Outcome::kPutOff;
        ask.futile_attempts = has_no_right_to_evict(ask) ? std::min(ask.futile_attempts + 1, kAttemptsBeforeRest) : 0;
        if (!ask.futile_attempts && preempt_for(ledger, ask))
            return state.unfinished_eviction.is_for({&ask}) ? Outcome::kActed : acted();
        ask.since = state.now;
        if (state.count_move()) return Outcome::kPutOff;
    }
    if (ask.futile_attempts == kAttemptsBeforeRest && has_no_right_to_evict(ask)) {
        if (app.queue->guaranteed.names_any()) state.wakes.wait_on(app.queue->guarantee_freed, ask.size(), wait);
        if (app.is_native) state.wakes.wait_on(app.queue->surplus_arose, {}, wait);
    }
    state.timers.set(ask.timer, std::min(revisit, next_preemption(state, ask)), TimerKind::kWakeAsk, &ask);
    return stopped ? Outcome::kBlocked : Outcome::kNoNode;
}

// An event for each change, not for each visit.
void report_obstacle(Events& events, Ask& ask, Obstacle obstacle) {
    if (obstacle.kind == Obstacle::kPlaceholders) return;
    const auto report = [&](const char* message) {
        events.record_request(ask, message, obstacle.quota ? &obstacle.quota->queue->path : &ask.app->queue_path,
                              ask.size());
    };
    const bool over_user = obstacle.kind == Obstacle::kUserLimit, over_queue = obstacle.kind == Obstacle::kQueueMaximum;
    if (ask.over_user_quota != over_user)
        report(over_user ? "Exceeds a user or group limit in " : "Fits the user and group limits in ");
    ask.over_user_quota = over_user;
    if (over_user) return;
    if (ask.over_queue_quota != over_queue) report(over_queue ? "Exceeds the headroom of " : "Fits the headroom of ");
    ask.over_queue_quota = over_queue;
}

}  // namespace yk
