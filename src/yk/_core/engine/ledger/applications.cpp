// Applications and their life cycle.
//
// New becomes Accepted at the first ask, and Running at the first allocation or once the whole gang is placed.
// An application with nothing left is Completing, and after 30 s Completed, unless a new ask revives it. A gang that
// times out is Resuming (soft) or Failing (hard) until its placeholders are gone.
#include "ledger/lifecycle.hpp"
#include "queueing/lead.hpp"
#include "queueing/shares.hpp"

namespace yk {

namespace {

constexpr Time kCompletingTimeout = 30 * kSecond, kFinishedRetention = 3 * 24 * 3600 * kSecond;
constexpr size_t kFinishedRetained = 10'000, kHistoryKept = 32;

struct Transition {
    AppState from;
    AppEvent event;
    AppState to;
};

// An event with no entry for the present state does nothing.
constexpr Transition kTransitions[] = {
    {AppState::kNew, AppEvent::kRun, AppState::kAccepted},
    {AppState::kAccepted, AppEvent::kRun, AppState::kRunning},
    {AppState::kAccepted, AppEvent::kComplete, AppState::kCompleting},
    {AppState::kAccepted, AppEvent::kFail, AppState::kFailing},
    {AppState::kAccepted, AppEvent::kResume, AppState::kResuming},
    {AppState::kRunning, AppEvent::kComplete, AppState::kCompleting},
    {AppState::kCompleting, AppEvent::kRun, AppState::kRunning},
    {AppState::kCompleting, AppEvent::kComplete, AppState::kCompleted},
    {AppState::kResuming, AppEvent::kRun, AppState::kAccepted},
    {AppState::kFailing, AppEvent::kFail, AppState::kFailed},
};

// By AppState.
constexpr Detail kStateDetails[] = {Detail::kAppNew,        Detail::kAppAccepted,  Detail::kAppRunning,
                                    Detail::kAppCompleting, Detail::kAppCompleted, Detail::kAppFailing,
                                    Detail::kAppFailed,     Detail::kAppResuming,  Detail::kAppReject};

bool exceeds(const ResourceNames& resources, const NamedAmounts& gang, const NamedAmounts& maximum) {
    for (size_t i = 0; i < gang.names.size(); ++i) {
        const int r = resources.column_of(gang, i);
        const auto name =
            std::ranges::find(maximum.names, resources.is_device(r) ? resources.names()[r] : gang.names[i]);
        if (name != maximum.names.end() &&
            resources.value_of(gang, i) > resources.value_of(maximum, name - maximum.names.begin()))
            return true;
    }
    return false;
}

// Judges the gang by the queue as it will be once the request has created it or set its quota.
Status check_gang(const State& state, const AppRequest& request, const Queue& nearest, bool exists) {
    const NamedAmounts& gang = request.placeholder_ask;
    if (is_zero(gang.values)) return Status::kOk;
    if (state.resources.has_stray_shares(gang)) return Status::kNotMadeOfDevices;
    if ((exists ? nearest.policy : request.create->policy).fair_applications) return Status::kGangInFairQueue;

    const QuotaSpec* quota = exists ? nullptr : &request.create->quota;
    if (request.tag_quota && request.tag_quota->has_amounts()) quota = &*request.tag_quota;
    if (quota && exceeds(state.resources, gang, quota->maximum)) return Status::kGangExceedsQueue;
    for (const Queue* queue = exists && quota ? nearest.parent : &nearest; queue->parent; queue = queue->parent) {
        for (size_t i = 0; i < gang.names.size(); ++i) {
            const int r = state.resources.column_of(gang, i);
            if (r != ResourceNames::kUnknown && state.resources.value_of(gang, i) > queue->quota.maximum[r])
                return Status::kGangExceedsQueue;
        }
    }
    return Status::kOk;
}

// The application holds no asks. Its name is free from here on.
void detach(State& state, App& app) {
    Queue& queue = *app.queue;
    for (Timer* timer : {&app.state_timer, &app.backoff_timer, &app.placeholder_timer}) state.timers.cancel(*timer);
    for (const Pass pass : kPasses) queue.app_order[pass].erase(app);
    count_in_queues(state, app, false);
    count_in_limits(state, app, false);
    close_accounts(state, app);
    untrack_use(state, app);
    queue.apps.erase(app);
    app.queue = nullptr;
    state.apps.unlist(app);
    if (queue.apps.empty() && (queue.dynamic || queue.draining)) plan_sweep(state);
    if (app.group) state.events.record({Subject::kUserGroup, Change::kRemove, Detail::kAppLink, app.group, &app.name});
    state.events.record({Subject::kQueue, Change::kRemove, Detail::kQueueApp, &app.queue_path, &app.name});
    state.events.record({Subject::kApp, Change::kRemove, Detail::kNone, &app.name});
}

void expire(State& state, App& app) {
    state.timers.cancel(app.state_timer);
    state.apps.finished.erase(app);
    --state.apps.finished_count;
    state.events.record({Subject::kApp, Change::kSet, Detail::kAppExpired, &app.name});
    state.apps.retire(app, state.events.next_id());
}

void retain_finished(State& state, App& app) {
    state.apps.finished.push_back(app);
    state.timers.set(app.state_timer, after(state.now, kFinishedRetention), TimerKind::kAppState, &app);
    if (++state.apps.finished_count > kFinishedRetained) expire(state, *state.apps.finished.front());
}

}  // namespace

Status add_application(Ledger& ledger, const AppRequest& request) {
    State& state = ledger.state;
    if (state.closed) return Status::kPartitionRemoved;
    if (state.apps.find(request.name)) return Status::kDuplicateApplication;
    Queue* nearest = state.queues.nearest(request);
    if (!nearest) return Status::kUnknownQueue;
    const bool exists = nearest->path == request.queue;
    if (const Status status = state.nodes.topology.check(request); status != Status::kOk) return status;

    std::vector<const NamedAmounts*> amounts;
    if (!request.placeholder_ask.names.empty()) amounts.push_back(&request.placeholder_ask);
    for (const QuotaSpec* quota :
         {exists ? nullptr : &request.create->quota, request.tag_quota ? &*request.tag_quota : nullptr}) {
        if (quota) amounts.insert(amounts.end(), {&quota->guaranteed, &quota->maximum});
    }
    if (!state.resources.has_columns_for(amounts)) free_unused_resources(ledger);
    if (!state.resources.has_columns_for(amounts)) return Status::kTooManyResources;
    if (const Status status = check_gang(state, request, *nearest, exists); status != Status::kOk) return status;

    add_resources(ledger, request.placeholder_ask, false);
    Queue& queue = exists ? *nearest : create_queue(state, request.queue, true, true);
    if (!exists) apply_settings(ledger, queue, *request.create);
    if (request.tag_quota) apply_tag_quota(ledger, queue, *request.tag_quota);

    App& app = create_app(state, request);
    app.queue = &queue;
    if (request.created != kLongAgo) app.submitted = request.created;
    app.min_members = request.min_members;
    app.mind_topology(request.required_topology, request.preferred_topology, state.nodes.topology);
    app.placeholder_ask = state.resources.known_part<Amount>(request.placeholder_ask);
    app.hard_gang = request.hard_gang;
    // A recovered gang has already used some of its time.
    app.placeholder_timeout =
        std::max<Time>(request.placeholder_timeout - std::max<Time>(state.now - app.submitted, 0), 1);
    queue.apps.push_back(app);
    state.apps.list(app);
    state.events.record({Subject::kQueue, Change::kAdd, Detail::kQueueApp, &app.queue_path, &app.name});
    open_accounts(state, app);
    track_use(state, app);
    return Status::kOk;
}

App& create_app(State& state, const AppRequest& request) {
    App& app = state.apps.acquire(state.events.oldest_id());
    app.fill_in(request, state.width(), state.now, state.arrivals++);
    state.events.record({Subject::kApp, Change::kAdd, Detail::kAppNew, &app.name});
    return app;
}

void record_rejection(State& state, const AppRequest& request, std::string_view reason) {
    App& app = create_app(state, request);
    app.state = AppState::kRejected;
    app.history.emplace_back(app.state, state.now);
    app.rejection = reason;
    state.events.record({Subject::kApp, Change::kSet, Detail::kAppReject, &app.name, nullptr, "", &app.rejection});
    retain_finished(state, app);
}

void remove_application(Ledger& ledger, App& app) {
    prefetch<sizeof(App)>(&app);
    prefetch<sizeof(Ask)>(app.asks.front());
    clear_asks(ledger, app, {Cause::kApplicationEnded});
    detach(ledger.state, app);
    ledger.state.apps.retire(app, ledger.state.events.next_id());
}

void signal(Ledger& ledger, App& app, AppEvent event) {
    State& state = ledger.state;
    const auto* transition = std::ranges::find_if(
        kTransitions, [&](const Transition& t) { return t.from == app.state && t.event == event; });
    if (transition == std::end(kTransitions)) return;
    app.state = transition->to;
    state.touch(app);
    if (app.history.size() == kHistoryKept) app.history.erase(app.history.begin() + 2);  // the start stays
    app.history.reserve(4);
    app.history.emplace_back(app.state, state.now);
    state.timers.cancel(app.state_timer);
    state.decisions.entered_state(app);
    const bool timed_out = app.state == AppState::kFailing || app.state == AppState::kResuming;
    state.events.record({Subject::kApp, Change::kSet, kStateDetails[static_cast<size_t>(app.state)], &app.name, nullptr,
                         timed_out ? "ResourceReservationTimeout" : ""});
    if (app.capped_by_queue || app.capped_by_limits) wake(app);

    if (app.state == AppState::kRunning) {
        count_in_queues(state, app, true);
    } else if (app.state == AppState::kCompleting) {
        app.finished = 0;
        count_in_queues(state, app, false);
        state.timers.set(app.state_timer, after(state.now, kCompletingTimeout), TimerKind::kAppState, &app);
    } else if (app.state == AppState::kCompleted || app.state == AppState::kFailed) {
        clear_asks(ledger, app, {Cause::kApplicationEnded});
        detach(state, app);
        retain_finished(state, app);
    }
}

void after_allocation_ended(Ledger& ledger, App& app, bool placeholder) {
    if (placeholder && app.placeholders > 0) return;
    if (placeholder) ledger.state.timers.cancel(app.placeholder_timer);
    if (app.state == AppState::kFailing) {
        if (app.releasing + app.placeholders == 0) signal(ledger, app, AppEvent::kFail);
    } else if (app.state == AppState::kResuming) {
        if (placeholder) signal(ledger, app, AppEvent::kRun);
    } else if (app.tasks == 0 && app.pending.size() == 0 && app.claims == 0) {
        // As in YuniKorn, only the end of an allocation frees the user's place at once. An application whose last
        // ask is withdrawn keeps it until it is Completed.
        count_in_limits(ledger.state, app, false);
        signal(ledger, app, AppEvent::kComplete);
    }
}

void complete_if_idle(Ledger& ledger, App& app) {
    if (app.asks.empty() && app.state != AppState::kCompleting) signal(ledger, app, AppEvent::kComplete);
}

void on_state_timer(Ledger& ledger, App& app) {
    if (!app.queue) return expire(ledger.state, app);
    app.placeholders > 0 ? release_placeholders(ledger, app) : signal(ledger, app, AppEvent::kComplete);
}

}  // namespace yk
