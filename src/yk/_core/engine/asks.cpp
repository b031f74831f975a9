// Asks: their arrival, update and start.
#include "engine.hpp"

namespace yk {

Ask& Engine::create_ask(App* app, std::string_view key, Row size) {
    Ask& ask = asks_.acquire(events_.oldest_id());
    ask.app = app;
    ask.key = key;
    ask.created = now_;
    ask.arrival = arrivals_++;
    sizes_.include(ask.slot);
    std::ranges::copy(size, sizes_[ask.slot].begin());
    add(total_asked_, size);
    ask_names_.insert(hash_key(app, key), ask.slot);
    if (app) app->asks.push_back(ask);
    return ask;
}

void Engine::describe(Ask& ask, const AskRequest& request) {
    if (request.created != kLongAgo) ask.created = request.created;
    ask.priority = request.priority;
    ask.estimate = request.estimate;
    ask.placeholder = request.placeholder;
    ask.originator = request.originator;
    ask.preemptible = request.preemptible;
    ask.may_preempt = request.may_preempt;
    if (!request.task_group.empty()) join_group(ask, request.task_group);
    if (request.required_node.empty() && request.selector.empty() && request.traits.empty()) return;
    set_traits(ask, request.selector, request.traits);
    ask.constraints->required_node = request.required_node;
}

// The ask is in no account.
void Engine::destroy(Ask& ask) {
    checks_.hold(ask.state == AskState::kGone && !ask.node && !ask.reservation,
                 "an ask was dropped while still in use");
    if (ask.group) leave_group(ask);
    drop_constraints(ask);
    if (ask.app) ask.app->asks.erase(ask);
    ask_names_.erase(hash_key(ask.app, ask.key), ask.slot);
    subtract(total_asked_, size_of(ask));
    std::ranges::fill(sizes_[ask.slot], 0);
    asks_.retire(ask, events_.next_id());
}

Status Engine::put_ask(const AskRequest& request) {
    App* app = find_app(request.app);
    if (!app) return Status::kUnknownApplication;
    Node* node = request.node.empty() ? nullptr : find_node(request.node);
    if (!node && !request.node.empty()) return Status::kUnknownNode;
    if (request.placeholder && request.task_group.empty()) return Status::kPlaceholderWithoutGroup;
    if (request.placeholder && app->min_members) return Status::kPlaceholderInWholeGang;
    if (is_zero(request.size.values)) return Status::kEmptyAsk;
    Ask* ask = find_ask(app, request.key);
    if (const Status status = check_amounts(request.size, total_asked_, ask ? size_of(*ask) : Row{});
        status != Status::kOk)
        return status;
    const Amount size = to_amount(request.size);

    if (ask) {
        resize(*ask, size);
        if (node && ask->state == AskState::kHolding) abort_holding(*app);
        if (!node || ask->state != AskState::kPending) return Status::kOk;
        place(*ask, *node);
    } else {
        ask = &create_ask(app, request.key, size);
        describe(*ask, request);
        if (ask->placeholder) record_placeholder(*ask, &PlaceholderRecord::asked);
        note_creation_time(*app, ask->created);
        if (app->state == AppState::kNew || (app->state == AppState::kCompleting && !node))
            signal(*app, AppEvent::kRun);
        if (!node) {
            enqueue(*ask);
            events_.record({Subject::kApp, Change::kAdd, Detail::kAppRequest, &app->name, &ask->key}, size);
            return Status::kOk;
        }
        occupy(*ask, *node);
        start(*ask, false);
        expect_end(*ask, after(ask->created, ask->estimate));
    }
    note_gain();  // it heeded no hold, so they must plan again
    watch_quota_after_forced_charge(*app->queue);
    return Status::kOk;
}

Status Engine::put_foreign(std::string_view key, std::string_view node_name, const NamedAmounts& amounts,
                           const Traits& traits) {
    Node* node = find_node(node_name);
    if (!node) return Status::kUnknownNode;
    Ask* ask = find_ask(nullptr, key);
    if (const Status status = check_amounts(amounts, total_asked_, ask ? size_of(*ask) : Row{}); status != Status::kOk)
        return status;
    const Amount size = to_amount(amounts);
    if (ask && ask->node == node) {
        resize(*ask, size);
        return Status::kOk;
    }
    if (ask) release({}, key);
    ask = &create_ask(nullptr, key, size);
    if (!traits.empty()) set_traits(*ask, {}, traits);
    move_to(*ask, AskState::kForeign);
    occupy(*ask, *node);
    events_.record({Subject::kNode, Change::kAdd, Detail::kNodeAlloc, &node->name, &ask->key}, size);
    return Status::kOk;
}

// Every test comes before this, so nothing here can fail and nothing needs undoing.
void Engine::place(Ask& ask, Node& node) {
    dequeue(ask);
    if (!holds_.empty()) book_holds(ask, node, kCharge);
    occupy(ask, node);
    start(ask, false);
}

void Engine::start(Ask& ask, bool replaces_placeholder) {
    App& app = *ask.app;
    ask.replaced_placeholder = replaces_placeholder;
    charge(ask);
    decisions_.allocated(ask, size_of(ask));
    if (ask.placeholder) {
        if (app.placeholders == 1 && (app.state == AppState::kAccepted || ask.handed_back)) {
            timers_.set(app.placeholder_timer, after(now_, app.placeholder_timeout), TimerKind::kPlaceholders, &app);
        }
        if (!ask.group->waiting.empty()) wake(app, kSwapPass);
        if (app.placeholder_allocated == app.placeholder_ask) signal(app, AppEvent::kRun);
    } else if (app.state != AppState::kRunning &&
               (!replaces_placeholder || app.tasks > 1 || app.state == AppState::kCompleting)) {
        // The first task to replace a placeholder is the driver, and does not make a half-placed gang Running.
        signal(app, AppEvent::kRun);
    }
}

}  // namespace yk
