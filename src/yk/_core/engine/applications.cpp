// Applications and their life cycle.
//
// New becomes Accepted at the first ask, and Running at the first allocation or once the whole gang is placed.
// An application with nothing left is Completing, and after 30 s Completed, unless a new ask revives it. A gang that
// times out is Resuming (soft) or Failing (hard) until its placeholders are gone.
#include "engine.hpp"

namespace yk {

namespace {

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

bool exceeds(const NamedAmounts& gang, const NamedAmounts& maximum) {
    for (size_t i = 0; i < gang.names.size(); ++i) {
        const auto name = std::ranges::find(maximum.names, gang.names[i]);
        if (name != maximum.names.end() && gang.values[i] > maximum.values[name - maximum.names.begin()]) return true;
    }
    return false;
}

}  // namespace

// Judges the gang by the queue as it will be once the request has created it or set its quota.
Status Engine::check_gang(const AppRequest& request, const Queue& nearest, bool exists) {
    const NamedAmounts& gang = request.placeholder_ask;
    if (is_zero(gang.values)) return Status::kOk;
    if ((exists ? nearest.policy : request.create->policy).fair_applications) return Status::kGangInFairQueue;

    const QuotaSpec* quota = exists ? nullptr : &request.create->quota;
    const auto& tags = request.tag_quota;
    if (tags && !(tags->guaranteed.names.empty() && tags->maximum.names.empty())) quota = &*tags;
    if (quota && exceeds(gang, quota->maximum)) return Status::kGangExceedsQueue;
    for (const Queue* queue = exists && quota ? nearest.parent : &nearest; queue->parent; queue = queue->parent) {
        for (size_t i = 0; i < gang.names.size(); ++i) {
            const int r = column_of(gang, i);
            if (r != ResourceNames::kUnknown && gang.values[i] > queue->quota.maximum[r])
                return Status::kGangExceedsQueue;
        }
    }
    return Status::kOk;
}

// The leaf that the request names, or the parent under which it may create one.
Queue* Engine::nearest_queue(const AppRequest& request) const {
    for (std::string_view path = request.queue;; path = path.substr(0, path.rfind('.'))) {
        if (const auto found = queues_by_path_.find(path); found != queues_by_path_.end()) {
            const bool exists = path == request.queue;
            return found->second->is_leaf == exists && (exists || request.create) ? found->second : nullptr;
        }
        if (path.find('.') == path.npos) return nullptr;
    }
}

Status Engine::add_application(const AppRequest& request) {
    if (closed_) return Status::kPartitionRemoved;
    if (find_app(request.name)) return Status::kDuplicateApplication;
    Queue* nearest = nearest_queue(request);
    if (!nearest) return Status::kUnknownQueue;
    const bool exists = nearest->path == request.queue;

    std::vector<const NamedAmounts*> amounts;
    if (!request.placeholder_ask.names.empty()) amounts.push_back(&request.placeholder_ask);
    for (const QuotaSpec* quota :
         {exists ? nullptr : &request.create->quota, request.tag_quota ? &*request.tag_quota : nullptr}) {
        if (!quota) continue;
        amounts.push_back(&quota->guaranteed);
        amounts.push_back(&quota->maximum);
    }
    if (resources_.count() + count_new_resources(amounts) > kMaxResources) return Status::kTooManyResources;
    if (const Status status = check_gang(request, *nearest, exists); status != Status::kOk) return status;

    const Amount gang = to_amount(request.placeholder_ask);
    Queue& queue = exists ? *nearest : create_queue(request.queue, true, true);
    if (!exists) apply_settings(queue, *request.create);
    if (request.tag_quota) apply_tag_quota(queue, *request.tag_quota);

    App& app = create_app(request.name, queue.path, request.user);
    app.queue = &queue;
    for (const std::string_view group : split(request.groups, kEndOfItem)) app.groups.emplace_back(group);
    if (request.created != kLongAgo) app.submitted = request.created;
    app.allocated = app.placeholder_allocated = app.held = app.peak = Amount(width());
    app.min_members = request.min_members;
    app.placeholder_ask = gang;
    app.placeholder_ask.widen(width());
    app.hard_gang = request.hard_gang;
    // A recovered gang has already used some of its time.
    app.placeholder_timeout = std::max<Time>(request.placeholder_timeout - std::max<Time>(now_ - app.submitted, 0), 1);
    queue.apps.push_back(app);
    app_names_.insert(hash_name(app.name), app.slot);
    events_.record({Subject::kQueue, Change::kAdd, Detail::kQueueApp, &app.queue_path, &app.name});
    open_accounts(app);
    return Status::kOk;
}

App& Engine::create_app(std::string_view name, std::string_view queue, std::string_view user) {
    App& app = apps_.acquire(events_.oldest_id());
    app.name = name;
    app.queue_path = queue;
    app.user = user;
    app.submitted = now_;
    app.arrival = arrivals_++;
    events_.record({Subject::kApp, Change::kAdd, Detail::kAppNew, &app.name});
    return app;
}

void Engine::record_rejection(std::string_view name, std::string_view queue, std::string_view user,
                              std::string_view groups, std::string_view reason) {
    App& app = create_app(name, queue, user);
    app.state = AppState::kRejected;
    app.history.emplace_back(app.state, now_);
    for (const std::string_view group : split(groups, kEndOfItem)) app.groups.emplace_back(group);
    app.rejection = reason;
    events_.record({Subject::kApp, Change::kSet, Detail::kAppReject, &app.name, nullptr, "", &app.rejection});
    retain_finished(app);
}

Status Engine::remove_application(std::string_view name) {
    App* app = find_app(name);
    if (!app) return Status::kUnknownApplication;
    clear_asks(*app);
    detach(*app);
    apps_.retire(*app, events_.next_id());
    return Status::kOk;
}

void Engine::signal(App& app, AppEvent event) {
    const auto* transition = std::ranges::find_if(
        kTransitions, [&](const Transition& t) { return t.from == app.state && t.event == event; });
    if (transition == std::end(kTransitions)) return;
    app.state = transition->to;
    if (app.history.size() == kHistoryKept) app.history.erase(app.history.begin() + 2);  // the start stays
    app.history.reserve(4);
    app.history.emplace_back(app.state, now_);
    timers_.cancel(app.state_timer);
    decisions_.entered_state(app);
    const bool timed_out = app.state == AppState::kFailing || app.state == AppState::kResuming;
    events_.record({Subject::kApp, Change::kSet, kStateDetails[static_cast<size_t>(app.state)], &app.name, nullptr,
                    timed_out ? "ResourceReservationTimeout" : ""});
    if (app.held_by_queue || app.held_by_limits) wake_app(app);

    if (app.state == AppState::kRunning) {
        count_in_queues(app, true);
    } else if (app.state == AppState::kCompleting) {
        app.finished = 0;
        count_in_queues(app, false);
        timers_.set(app.state_timer, after(now_, kCompletingTimeout), TimerKind::kAppState, &app);
    } else if (app.state == AppState::kCompleted || app.state == AppState::kFailed) {
        clear_asks(app);
        detach(app);
        retain_finished(app);
    }
}

// An application is as old as its oldest ask.
void Engine::note_creation_time(App& app, Time created) {
    if (created >= app.submitted) return;
    app.submitted = created;
    rank(app);
    for (const Pass pass : kPasses) app.queue->app_order[pass].reorder(app);
    app.queue->line.reorder(app);
}

// May finish the application.
void Engine::after_allocation_ended(App& app, bool placeholder) {
    if (placeholder && app.placeholders > 0) return;
    if (placeholder) timers_.cancel(app.placeholder_timer);
    if (app.state == AppState::kFailing) {
        if (app.releasing + app.placeholders == 0) signal(app, AppEvent::kFail);
    } else if (app.state == AppState::kResuming) {
        if (placeholder) signal(app, AppEvent::kRun);
    } else if (app.tasks == 0 && app.pending.size() == 0 && app.holding.empty()) {
        // As in YuniKorn, only the end of an allocation frees the user's place at once. An application whose last
        // ask is withdrawn keeps it until it is Completed.
        count_in_limits(app, false);
        signal(app, AppEvent::kComplete);
    }
}

void Engine::complete_if_idle(App& app) {
    if (app.asks.empty() && app.state != AppState::kCompleting) signal(app, AppEvent::kComplete);
}

void Engine::on_state_timer(App& app) {
    if (!app.queue) return expire(app);
    if (app.placeholders > 0) return release_placeholders(app);
    signal(app, AppEvent::kComplete);
}

// The application holds no asks. Its name is free from here on.
void Engine::detach(App& app) {
    Queue& queue = *app.queue;
    for (Timer* timer : {&app.state_timer, &app.backoff_timer, &app.placeholder_timer}) timers_.cancel(*timer);
    for (const Pass pass : kPasses) queue.app_order[pass].erase(app);
    count_in_queues(app, false);
    count_in_limits(app, false);
    close_accounts(app);
    queue.apps.erase(app);
    app.queue = nullptr;
    app_names_.erase(hash_name(app.name), app.slot);
    if (queue.apps.empty() && (queue.dynamic || queue.draining)) plan_sweep();
    if (app.group) events_.record({Subject::kUserGroup, Change::kRemove, Detail::kAppLink, app.group, &app.name});
    events_.record({Subject::kQueue, Change::kRemove, Detail::kQueueApp, &app.queue_path, &app.name});
    events_.record({Subject::kApp, Change::kRemove, Detail::kNone, &app.name});
}

void Engine::retain_finished(App& app) {
    finished_.push_back(app);
    timers_.set(app.state_timer, after(now_, kFinishedRetention), TimerKind::kAppState, &app);
    if (++finished_count_ > kFinishedRetained) expire(*finished_.front());
}

void Engine::expire(App& app) {
    timers_.cancel(app.state_timer);
    finished_.erase(app);
    --finished_count_;
    events_.record({Subject::kApp, Change::kSet, Detail::kAppExpired, &app.name});
    apps_.retire(app, events_.next_id());
}

}  // namespace yk
