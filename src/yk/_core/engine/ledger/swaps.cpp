// Placeholders hold room for a task group, and real tasks take their places. actions/placeholders.cpp pairs them.
//
// A swap has two steps. We ask for the placeholder's release and set the task aside; when the caller confirms, the
// placeholder is refunded and the task charged. A task bound for another node holds that node's room in between, but
// the queues are charged for only one of the two at a time.
#include "ledger/lifecycle.hpp"
#include "placement/gang_search.hpp"

namespace yk {

void join_group(Ask& ask, std::string_view name) {
    auto& groups = ask.app->task_groups;
    auto entry = groups.find(name);
    if (entry == groups.end()) entry = groups.try_emplace(std::string(name)).first;
    ask.group = &entry->second;
    ask.group->name = &entry->first;
    ++ask.group->members;
    ask.group->placeholders += ask.placeholder;
}

void leave_group(Ask& ask) {
    TaskGroup& group = *std::exchange(ask.group, nullptr);
    if (ask.placeholder && --group.placeholders == 0) {
        for (Ask* task : group.waiting) wake(*task);
    } else if (!group.waiting.empty() && !group.replaceable.empty()) {
        wake(*ask.app, kSwapPass);
    }
    if (--group.members == 0) ask.app->task_groups.erase(ask.app->task_groups.find(*group.name));
}

void begin_swap(Ledger& ledger, Ask& task, Ask& placeholder, Node* node) {
    // On the placeholder's own node it needs room of its own only if it is to have other devices.
    if (node == placeholder.node && suits_devices_of(task, placeholder)) node = nullptr;
    const Placement own = node ? ledger.placer.on(task, *node) : Placement{};
    ledger.dequeue(task);
    rank_path(ledger.state, *task.app);
    ledger.move_to(task, AskState::kSwapping);
    task.partner = &placeholder;
    placeholder.partner = &task;
    if (node) ledger.occupy(own);
    ledger.placer.shapes.recount(task);
    ask_to_release(ledger, placeholder, Cause::for_ask(Cause::kReplaced, task));
}

// The node's labels, devices or neighbours may have changed while the placeholder was going.
bool may_finish_swap(Placer& placer, Ask& placeholder) {
    placer.shapes.refresh_guards();
    Ask& task = *placeholder.partner;
    if (task.app->paused) return false;
    if (!(task.node ? has_devices(*task.shape, *task.node, nullptr, ~task.devices)
                    : suits_devices_of(task, placeholder)))
        return false;
    return bool(evaluate_without(*task.shape, *presence_of(task).node, std::array{&task, &placeholder}));
}

void finish_swap(Ledger& ledger, Ask& placeholder, Detail why) {
    App& app = *placeholder.app;
    Ask& task = *std::exchange(placeholder.partner, nullptr);
    Node& node = *placeholder.node;
    const DeviceWishes inherited{.barred = ~placeholder.devices, .room = nullptr};
    task.partner = nullptr;
    ledger.refund(placeholder, why);
    destroy(ledger, placeholder);
    if (app.placeholders == 0) ledger.state.timers.cancel(app.placeholder_timer);
    // The application must not finish in the instant between the two.
    if (app.state != AppState::kCompleting && app.state != AppState::kFailing)
        after_allocation_ended(ledger, app, true);
    ledger.move_to(task, AskState::kGone);
    if (!task.node) ledger.occupy({&task, &node, *choose_devices(*task.shape, node, inherited)});
    start(ledger, task, Start::kSwapped);
}

// The task is pending again. Its placeholder, whose release we have asked for, still goes.
void abort_swap(Ledger& ledger, Ask& task) {
    std::exchange(task.partner, nullptr)->partner = nullptr;
    if (task.node) ledger.vacate(task);
    ledger.move_to(task, AskState::kGone);
    ledger.placer.shapes.recount(task);
    if (task.app->state == AppState::kCompleting) signal(ledger, *task.app, AppEvent::kRun);
    ledger.enqueue(task);
}

void release_placeholders(Ledger& ledger, App& app) {
    for (Ask& ask : app.asks) {
        if (ask.placeholder && ask.state == AskState::kRunning)
            ask_to_release(ledger, ask, {Cause::kPlaceholderTimeout});
    }
}

void set_placeholder_timer(State& state, App& app) {
    state.timers.set(app.placeholder_timer, after(state.now, app.placeholder_timeout), TimerKind::kPlaceholders, &app);
}

// A gang that holds nothing until all of it fits may wait for as long as its turn takes.
static bool only_waits_its_turn(Placer& placer, App& app) {
    if (!app.places_placeholders_whole() || app.placeholders) return false;
    if (!app.pending_placeholders || app.paused) return true;
    placer.shapes.refresh_guards();
    const std::vector<Members> gang = lineups(placer.state, app);
    return !gang.empty() && could_ever_fit(placer.state, gang[0]);
}

// A gang that came together only loses its spare placeholders. One that did not loses everything.
void on_placeholder_timeout(Ledger& ledger, App& app) {
    if (app.state != AppState::kAccepted) return release_placeholders(ledger, app);
    if (only_waits_its_turn(ledger.placer, app)) {
        app.placeholder_timeout = std::max(app.placeholder_timeout, kSecond);
        if (app.pending_placeholders || app.claims) set_placeholder_timer(ledger.state, app);
        return;
    }
    signal(ledger, app, app.hard_gang ? AppEvent::kFail : AppEvent::kResume);
    for (Ask* ask : app.asks.copy()) {
        if (ask->state == AskState::kRunning) ask_to_release(ledger, *ask, {Cause::kPlaceholderTimeout});
        if (ask->allocated()) continue;
        ledger.state.decisions.released(*ask, {Cause::kPlaceholderTimeout}, false);
        withdraw(ledger, *ask, Detail::kRequestTimeout);
    }
    if (app.placeholders == 0) after_allocation_ended(ledger, app, true);
}

}  // namespace yk
