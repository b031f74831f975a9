// Gangs: placeholders hold room for a task group, and real tasks take their places.
//
// A swap has two steps. We ask for the placeholder's release and set the task aside; when the caller confirms, the
// placeholder is refunded and the task charged. A task bound for another node holds that node's room in between, but
// the queues are charged for only one of the two at a time.
#include "engine.hpp"

namespace yk {

void Engine::join_group(Ask& ask, std::string_view name) {
    auto& groups = ask.app->task_groups;
    auto entry = groups.find(name);
    if (entry == groups.end()) entry = groups.try_emplace(std::string(name)).first;
    ask.group = &entry->second;
    ask.group->name = &entry->first;
    ++ask.group->members;
    ask.group->placeholders += ask.placeholder;
}

void Engine::record_placeholder(const Ask& placeholder, int64_t PlaceholderRecord::* count) {
    auto& records = placeholder.app->placeholder_records;
    auto entry = records.find(*placeholder.group->name);
    if (entry == records.end()) {
        if (records.size() == kPlaceholderRecordsKept) return;
        entry =
            records.emplace(*placeholder.group->name, PlaceholderRecord{0, 0, 0, Amount(size_of(placeholder))}).first;
    }
    ++(entry->second.*count);
}

void Engine::leave_group(Ask& ask) {
    TaskGroup& group = *std::exchange(ask.group, nullptr);
    if (ask.placeholder && --group.placeholders == 0) {
        for (Ask* task : group.waiting) wake(*task);
    } else if (!group.waiting.empty() && !group.replaceable.empty()) {
        wake(*ask.app, kSwapPass);
    }
    if (--group.members == 0) ask.app->task_groups.erase(ask.app->task_groups.find(*group.name));
}

// Tasks go in their order, each to its group's oldest placeholder that is large enough and on a node that it may use.
// Failing all that, the first task with a large enough placeholder tries the other nodes.
bool Engine::visit_swaps(App& app, Wait& wait) {
    struct Match {
        Ask *task = nullptr, *placeholder = nullptr;
        bool comes_after(const Ask& other) const { return !task || Ask::before(other, *task); }
    } direct, elsewhere;

    for (auto& [_, group] : app.task_groups) {
        const Ask* stuck = nullptr;
        for (Ask* task : group.waiting) {
            if (group.replaceable.empty() || !direct.comes_after(*task)) break;
            if (stuck && alike(*stuck, *task, size_of(*stuck), size_of(*task))) continue;
            const auto usable = std::ranges::find_if(group.replaceable, [&](Ask* placeholder) {
                return !fits(size_of(*task), size_of(*placeholder)) || may_replace(*task, *placeholder);
            });
            if (usable != group.replaceable.end()) {
                direct = {task, *usable};
                break;
            }
            if (elsewhere.comes_after(*task)) elsewhere = {task, *group.replaceable.begin()};
            if (minds_neighbours(*task)) openings_.wait_at(neighbour_gain_, {}, wait);
            stuck = task;
        }
    }

    if (direct.task && fits(size_of(*direct.task), size_of(*direct.placeholder))) {
        begin_swap(*direct.task, *direct.placeholder, *direct.placeholder->node);
    } else if (direct.task) {
        events_.record({Subject::kRequest, Change::kNone, Detail::kNone, &direct.placeholder->key, &app.name,
                        "Released: the placeholder is smaller than its task ", &direct.task->key},
                       size_of(*direct.task));
        ask_to_release(*direct.placeholder, ReleaseReason::kTimeout);
    } else if (Node* node = elsewhere.task ? find_node_instead_of(*elsewhere.task, *elsewhere.placeholder) : nullptr) {
        begin_swap(*elsewhere.task, *elsewhere.placeholder, *node);
    } else {
        if (elsewhere.task) wait_for_node(*elsewhere.task, wait);
        return false;
    }
    return true;
}

Node* Engine::find_node_instead_of(const Ask& task, const Ask& placeholder) {
    if (!minds_neighbours(task)) return find_node_for(task);
    plan_holds();  // or they would plan on the supposition
    Supposition supposition;
    supposition.remove(placeholder);
    return find_node_for(task);
}

void Engine::begin_swap(Ask& task, Ask& placeholder, Node& node) {
    dequeue(task);
    rank_path(*task.app);
    move_to(task, AskState::kSwapping);
    task.partner = &placeholder;
    placeholder.partner = &task;
    if (&node != placeholder.node) occupy(task, node);
    recount(task);
    ask_to_release(placeholder, ReleaseReason::kReplaced);
}

// The node's labels or its neighbours may have changed while the placeholder was going.
bool Engine::may_finish_swap(Ask& placeholder) {
    Ask& task = *placeholder.partner;
    return !task.constraints || suits_without(task, *presence_of(task).node, {&task, &placeholder});
}

void Engine::finish_swap(Ask& placeholder, Detail why) {
    App& app = *placeholder.app;
    Ask& task = *std::exchange(placeholder.partner, nullptr);
    Node& node = *placeholder.node;
    task.partner = nullptr;
    refund(placeholder, why);
    destroy(placeholder);
    if (app.placeholders == 0) timers_.cancel(app.placeholder_timer);
    // The application must not finish in the instant between the two.
    if (app.state != AppState::kCompleting && app.state != AppState::kFailing) after_allocation_ended(app, true);
    move_to(task, AskState::kGone);
    if (!task.node) occupy(task, node);
    start(task, true);
}

// The task is pending again. Its placeholder, whose release we have asked for, still goes.
void Engine::abort_swap(Ask& task) {
    std::exchange(task.partner, nullptr)->partner = nullptr;
    if (task.node) vacate(task);
    move_to(task, AskState::kGone);
    recount(task);
    if (task.app->state == AppState::kCompleting) signal(*task.app, AppEvent::kRun);
    enqueue(task);
}

void Engine::release_placeholders(App& app) {
    for (Ask& ask : app.asks) {
        if (ask.placeholder && ask.state == AskState::kRunning) ask_to_release(ask, ReleaseReason::kTimeout);
    }
}

// A gang that came together only loses its spare placeholders. One that did not loses everything.
void Engine::on_placeholder_timeout(App& app) {
    if (app.state != AppState::kAccepted) return release_placeholders(app);
    signal(app, app.hard_gang ? AppEvent::kFail : AppEvent::kResume);
    for (Ask* ask : app.asks.copy()) {
        if (ask->state == AskState::kRunning) ask_to_release(*ask, ReleaseReason::kTimeout);
        if (ask->allocated()) continue;
        decisions_.released(*ask, ReleaseReason::kTimeout, false);
        withdraw(*ask, Detail::kRequestTimeout);
    }
}

}  // namespace yk
