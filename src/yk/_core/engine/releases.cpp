// The ways in which an ask ends. Each finds the ask by its key and acts on its present state, so a request that
// comes late or twice finds nothing to do.
#include "engine.hpp"

namespace yk {

Status Engine::release(std::string_view app_name, std::string_view key) {
    App* app = app_name.empty() ? nullptr : find_app(app_name);
    if (!app && !app_name.empty()) return Status::kUnknownApplication;
    Ask* ask = find_ask(app, key);
    if (!ask) return Status::kUnknownAsk;
    if (!app) {
        events_.record({Subject::kNode, Change::kRemove, Detail::kNodeAlloc, &ask->node->name, &ask->key},
                       size_of(*ask));
        vacate(*ask);
        move_to(*ask, AskState::kGone);
        destroy(*ask);
    } else if (ask->allocated()) {
        if (ask->state == AskState::kRunning && app->finished < app->min_members) ++app->finished;
        stop(*ask, Detail::kAllocCancel);
    } else {
        withdraw(*ask, Detail::kRequestCancel);
        complete_if_idle(*app);
    }
    return Status::kOk;
}

Status Engine::release_all(std::string_view name) {
    App* app = find_app(name);
    if (!app) return Status::kUnknownApplication;
    const bool held_nothing = app->asks.empty();
    clear_asks(*app);
    app->finished = 0;
    count_in_limits(*app, false);
    if (!held_nothing) after_allocation_ended(*app, true);
    if (app->queue) complete_if_idle(*app);
    return Status::kOk;
}

Status Engine::confirm(std::string_view app_name, std::string_view key) {
    const App* app = find_app(app_name);
    if (!app) return Status::kUnknownApplication;
    Ask* ask = find_ask(app, key);
    if (!ask) return Status::kUnknownAsk;
    if (ask->state != AskState::kReleasing) return Status::kNotReleasing;
    if (ask->partner && !may_finish_swap(*ask)) abort_swap(*ask->partner);
    if (ask->partner) {
        finish_swap(*ask, Detail::kAllocReplaced);
    } else if (ask->reason == ReleaseReason::kPreempted) {
        end_allocation(*ask, Detail::kAllocPreempt);
    } else {
        end_allocation(*ask, ask->reason == ReleaseReason::kTimeout ? Detail::kAllocTimeout : Detail::kAllocReplaced);
    }
    return Status::kOk;
}

Status Engine::hand_back(std::string_view app_name, std::string_view key, bool bar_node) {
    App* app = find_app(app_name);
    if (!app) return Status::kUnknownApplication;
    Ask* ask = find_ask(app, key);
    if (!ask) return Status::kUnknownAsk;
    if (!ask->allocated()) return Status::kNotAllocated;
    // We had asked for it to go, and it never arrived: that is as good as a confirmation.
    if (ask->state == AskState::kReleasing) return confirm(app_name, key);

    if (bar_node) {
        if (!ask->constraints) ask->constraints = std::make_unique<Constraints>();
        auto& barred = ask->constraints->barred_nodes;
        if (!std::ranges::count(barred, ask->node->name)) barred.push_back(ask->node->name);
    }
    decisions_.released(*ask, ReleaseReason::kSchedulingFailed, false);
    refund(*ask, Detail::kAllocCancel);
    ask->has_preempted = false;
    ask->handed_back = true;
    if (app->state == AppState::kCompleting) signal(*app, AppEvent::kRun);
    enqueue(*ask);
    after_allocation_ended(*app, ask->placeholder);
    return Status::kOk;
}

// Drops an ask that is not allocated.
void Engine::withdraw(Ask& ask, Detail why) {
    if (ask.state == AskState::kSwapping) abort_swap(ask);
    if (ask.state == AskState::kHolding) abort_holding(*ask.app);
    dequeue(ask);
    rank_path(*ask.app);
    events_.record({Subject::kApp, Change::kRemove, why, &ask.app->name, &ask.key}, size_of(ask));
    destroy(ask);
}

// Ends an allocation on the caller's word, and says so.
void Engine::stop(Ask& ask, Detail why) {
    decisions_.released(ask, ReleaseReason::kStopped, false);
    if (ask.partner) abort_swap(*ask.partner);
    end_allocation(ask, why);
}

void Engine::end_allocation(Ask& ask, Detail why) {
    App& app = *ask.app;
    const bool placeholder = ask.placeholder;
    refund(ask, why);
    if (why == Detail::kAllocCancel)
        events_.record({Subject::kApp, Change::kRemove, Detail::kRequestCancel, &app.name, &ask.key}, size_of(ask));
    destroy(ask);
    after_allocation_ended(app, placeholder);
}

// The allocation keeps its room until the caller confirms.
void Engine::ask_to_release(Ask& ask, ReleaseReason reason) {
    move_to(ask, AskState::kReleasing);
    recount(ask);
    ask.reason = reason;
    ask.app->releasing += !ask.placeholder;
    expect_end(ask, std::min(ask.ends, now_));
    note_gain();
    if (ask.app->min_members) note_change(*ask.app);
    if (reason == ReleaseReason::kPreempted) book_preempting(ask, kCharge);
    if (ask.placeholder) {
        ask.group->replaceable.erase(&ask);
        // Another placeholder may now be the one that a task falls back on.
        if (!ask.group->waiting.empty()) wake(*ask.app, kSwapPass);
    }
    decisions_.released(ask, reason, true);
    ++version_;
}

// Ends everything that the application holds, and leaves its state to the caller.
void Engine::clear_asks(App& app) {
    for (Ask* ask : app.asks.copy()) {
        if (!ask->allocated()) withdraw(*ask, Detail::kRequestCancel);
    }
    while (Ask* ask = app.asks.front()) {
        decisions_.released(*ask, ReleaseReason::kStopped, false);
        refund(*ask, Detail::kAllocCancel);
        destroy(*ask);
    }
}

}  // namespace yk
