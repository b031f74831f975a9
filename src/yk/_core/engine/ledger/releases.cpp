// The ways in which an ask ends. Each acts on its present state, so a request that comes late or twice does no harm.
#include "ledger/lifecycle.hpp"

namespace yk {

namespace {

void end_allocation(Ledger& ledger, Ask& ask, Detail why) {
    App& app = *ask.app;
    ledger.refund(ask, why);
    if (why == Detail::kAllocCancel)
        ledger.state.events.record({Subject::kApp, Change::kRemove, Detail::kRequestCancel, &app.name, &ask.key},
                                   ask.size());
    destroy(ledger, ask);
    after_allocation_ended(ledger, app, ask.placeholder);
}

}  // namespace

// A task that failed no longer counts towards its gang's minimum.
void release(Ledger& ledger, Ask& ask, bool failed) {
    App* app = ask.app;
    if (!app) {
        ledger.state.events.record({Subject::kNode, Change::kRemove, Detail::kNodeAlloc, &ask.node->name, &ask.key},
                                   ask.size());
        ledger.vacate(ask);
        ledger.move_to(ask, AskState::kGone);
        destroy(ledger, ask);
    } else if (ask.allocated()) {
        if (!failed && ask.state == AskState::kRunning && app->finished < app->min_members) ++app->finished;
        stop(ledger, ask, {Cause::kCaller});
    } else {
        withdraw(ledger, ask, Detail::kRequestCancel);
        complete_if_idle(ledger, *app);
    }
}

void release_all(Ledger& ledger, App& app) {
    const bool had_asks = !app.asks.empty();
    clear_asks(ledger, app, {Cause::kCaller});
    app.finished = 0;
    ledger.state.touch(app);
    count_in_limits(ledger.state, app, false);
    if (had_asks) after_allocation_ended(ledger, app, true);
    if (app.queue) complete_if_idle(ledger, app);
}

Status confirm(Ledger& ledger, Ask& ask) {
    if (ask.state != AskState::kReleasing) return Status::kNotReleasing;
    if (ask.partner && !may_finish_swap(ledger.placer, ask)) abort_swap(ledger, *ask.partner);
    if (ask.partner) {
        finish_swap(ledger, ask, Detail::kAllocReplaced);
    } else if (ask.reason == ReleaseReason::kPreempted) {
        end_allocation(ledger, ask, Detail::kAllocPreempt);
    } else {
        end_allocation(ledger, ask,
                       ask.reason == ReleaseReason::kTimeout ? Detail::kAllocTimeout : Detail::kAllocReplaced);
    }
    return Status::kOk;
}

Status hand_back(Ledger& ledger, Ask& ask, bool bar_node) {
    if (!ask.allocated()) return Status::kNotAllocated;
    // We had asked for it to go, and it never arrived: that is as good as a confirmation, but a victim has yet to run.
    if (ask.state == AskState::kReleasing && ask.reason != ReleaseReason::kPreempted) return confirm(ledger, ask);

    if (bar_node && !std::ranges::count(ask.shape->barred_nodes, ask.node->name))
        ledger.placer.shapes.reshape(ask, [&](ShapeKey& key) { key.barred_nodes.push_back(ask.node->name); });
    ledger.state.decisions.released(ask, {Cause::kHandedBack}, false);
    ledger.refund(ask, Detail::kAllocCancel);
    ask.has_preempted = false;
    ask.handed_back = true;
    if (ask.app->state == AppState::kCompleting) signal(ledger, *ask.app, AppEvent::kRun);
    ledger.enqueue(ask);
    after_allocation_ended(ledger, *ask.app, ask.placeholder);
    return Status::kOk;
}

// Drops an ask that is not allocated.
void withdraw(Ledger& ledger, Ask& ask, Detail why) {
    if (ask.state == AskState::kSwapping) abort_swap(ledger, ask);
    if (ask.state == AskState::kClaiming) abort_claim(ledger, *ask.claim);
    ledger.dequeue(ask);
    rank_path(ledger.state, *ask.app);
    ledger.state.events.record({Subject::kApp, Change::kRemove, why, &ask.app->name, &ask.key}, ask.size());
    destroy(ledger, ask);
}

// Ends an allocation on the caller's word, and says so.
void stop(Ledger& ledger, Ask& ask, const Cause& cause) {
    ledger.state.decisions.released(ask, cause, false);
    if (ask.partner) abort_swap(ledger, *ask.partner);
    end_allocation(ledger, ask, cause.kind == Cause::kNodeRemoved ? Detail::kAllocNodeRemoved : Detail::kAllocCancel);
}

// The allocation keeps its room until the caller confirms.
void ask_to_release(Ledger& ledger, Ask& ask, const Cause& cause, uint8_t timeout_doublings) {
    State& state = ledger.state;
    ledger.move_to(ask, AskState::kReleasing);
    ledger.placer.shapes.recount(ask);
    ask.reason = cause.reason();
    ++ask.node->releasing;
    ledger.book_release(ask, kCharge);
    Time timeout = ask.app->queue->effective.stop_timeout;
    for (; timeout_doublings > 0; --timeout_doublings) timeout = after(timeout, timeout);
    state.timers.set(ask.timer, after(state.now, timeout), TimerKind::kStuck, &ask);
    ledger.placer.holds.expect_end(ask, std::min(ask.ends, state.now));
    state.wakes.note_gain();
    if (ask.app->min_members || ask.app->is_losing_placeholders()) rank_path(state, *ask.app);
    if (ask.reason == ReleaseReason::kPreempted)
        for_each_budget_of(ask, [](DisruptionBudget& budget) { --budget.left; });
    if (ask.placeholder) {
        erase_likely_first(ask.group->replaceable, ask);
        // Another placeholder may now be the one that a task falls back on.
        if (!ask.group->waiting.empty()) wake(*ask.app, kSwapPass);
    }
    state.decisions.released(ask, cause, true);
    ++state.wakes.version;
}

// It keeps its room, and whoever evicted it is free to look for other victims.
void give_up_on(Ledger& ledger, Ask& victim) {
    ledger.book_release(victim, kRefund);
    victim.is_stuck = true;
    ledger.state.touch(victim);
    ledger.book_release(victim, kCharge);
    ledger.placer.holds.expect_end(victim, kNever);
    if (victim.claim) abort_claim(ledger, *victim.claim);
    for (Reservation* reservation : victim.node->reservations.copy()) {
        reservation->ask->has_preempted = false;
        ledger.state.touch(*reservation->ask);
        wake(*reservation->ask);
        if (reservation->promised) ledger.displace(*reservation);
    }
    ledger.reindex(*victim.node, true);
}

// Ends everything that the application holds, and leaves its state to the caller.
void clear_asks(Ledger& ledger, App& app, const Cause& cause) {
    for (Ask *ask = app.asks.front(), *next; ask; ask = next) {
        next = ask->in_app.next;
        if (!ask->allocated()) withdraw(ledger, *ask, Detail::kRequestCancel);
    }
    while (Ask* ask = app.asks.front()) {
        ledger.state.decisions.released(*ask, cause, false);
        ledger.refund(*ask, Detail::kAllocCancel);
        destroy(ledger, *ask);
    }
}

}  // namespace yk
