// Asks: their arrival, update and start.
#include "ledger/lifecycle.hpp"
#include "preemption/maximum.hpp"

namespace yk {

namespace {

// An application is as old as its oldest ask.
void note_creation_time(App& app, Time created) {
    if (created >= app.submitted) return;
    app.submitted = created;
    rank(app);
    for (const Pass pass : kPasses) app.queue->app_order[pass].reorder(app);
    app.queue->line.reorder(app);
}

void resize(Ledger& ledger, Ask& ask, Row size) {
    if (std::ranges::equal(size, ask.size())) return;
    if (ask.state == AskState::kClaiming) abort_claim(ledger, *ask.claim);
    ledger.resize(ask, size);
    if (ask.allocated()) watch_after_forced_charge(ledger.state, *ask.app->queue);
}

void learn_size(State& state, Row size) {
    // With other values, a gang of several sizes that did not fit may be placed otherwise.
    if (state.mix.count(size, state.nodes.by_name.size())) state.wakes.note_gain();
}

Status check_size(Ledger& ledger, const AskRequest& request, const Node* node, const Ask* replaced, DeviceSet& held) {
    const State& state = ledger.state;
    make_columns_for(ledger, request.size);
    const Status status =
        state.resources.check_task(request.size, state.asks.total, replaced ? replaced->size() : Row{});
    return status != Status::kOk || request.devices.empty() ? status
                                                            : read_held_devices(state, request, node, replaced, held);
}

// For a task that is there already.
void occupy_as_reported(Ledger& ledger, Ask& ask, Node& node, const DeviceSet& held) {
    ledger.occupy({&ask, &node, force_devices(*ask.shape, node, held)});
}

}  // namespace

Ask& create_ask(Ledger& ledger, App* app, const AskRequest& request, Row size, uint32_t key_hash) {
    State& state = ledger.state;
    Ask& ask = state.asks.acquire(state.events.oldest_id());
    ask.app = app;
    ask.key.append(request.key);
    ask.arrival = state.arrivals++;
    ledger.placer.shapes.admit(ask, request, size);
    if (ask.created == kLongAgo) ask.created = state.now;
    if (!request.task_group.empty()) join_group(ask, request.task_group);
    state.asks.sizes.include(ask.slot);
    copy(size, state.asks.sizes[ask.slot]);
    add(state.asks.total, size);
    state.asks.keys.insert(ask.key_hash = key_hash, ask.slot);
    if (app) app->asks.push_back(ask);
    return ask;
}

// The ask is in no account.
void destroy(Ledger& ledger, Ask& ask) {
    State& state = ledger.state;
    state.checks.expect(ask.state == AskState::kGone && !ask.node && !ask.reservation,
                        "an ask was dropped while still in use");
    if (ask.group) leave_group(ask);
    subtract(state.asks.total, ask.size());
    ledger.placer.shapes.drop(ask);
    if (ask.app) ask.app->asks.erase(ask);
    state.asks.keys.erase(ask.key_hash, ask.slot);
    clear(state.asks.sizes[ask.slot]);
    state.asks.retire(ask, state.events.next_id());
}

Status put_ask(Ledger& ledger, const AskRequest& request) {
    State& state = ledger.state;
    App* app = state.apps.find(request.app);
    if (!app) return Status::kUnknownApplication;
    const uint32_t key_hash = AskTable::hash_key(app, request.key);
    Node* node = request.node.empty() ? nullptr : state.nodes.find(request.node);
    if (!node && !request.node.empty()) return Status::kUnknownNode;
    if (request.options.placeholder && request.task_group.empty()) return Status::kPlaceholderWithoutGroup;
    if (request.options.placeholder && app->min_members) return Status::kPlaceholderInWholeGang;
    if (is_zero(request.size.values)) return Status::kEmptyAsk;
    Ask* ask = state.asks.find(app, request.key, key_hash);
    // It would end with the confirmation, and the caller would wait for it for ever.
    if (ask && !node && ask->state == AskState::kReleasing) return Status::kStillReleasing;
    DeviceSet held;
    if (const Status status = check_size(ledger, request, node, ask, held); status != Status::kOk) return status;
    const Amount size = to_amount(ledger, request.size);

    if (ask) {
        resize(ledger, *ask, size);
        if (request.options.priority && !ask->allocated()) set_priority(ledger, *ask, request.options.priority);
        if (node && ask->state == AskState::kClaiming) abort_claim(ledger, *ask->claim);
        if (held.any() && ask->allocated() && ask->node == node) move_to_devices(ledger, *ask, held);
        if (!node || ask->state != AskState::kPending) return Status::kOk;
        ledger.dequeue(*ask);
        occupy_as_reported(ledger, *ask, *node, held);
        start(ledger, *ask, Start::kRecovered);
    } else {
        ask = &create_ask(ledger, app, request, size, key_hash);
        if (state.policy.least_waste) learn_size(state, size);
        if (ask->placeholder) record_placeholder(*ask, &PlaceholderRecord::asked);
        note_creation_time(*app, ask->created);
        if (app->state == AppState::kNew || (app->state == AppState::kCompleting && !node))
            signal(ledger, *app, AppEvent::kRun);
        if (!node) {
            ledger.enqueue(*ask);
            if (ask->placeholder && app->places_placeholders_whole() && app->state == AppState::kAccepted &&
                !app->placeholder_timer.running())
                set_placeholder_timer(state, *app);
            state.events.record({Subject::kApp, Change::kAdd, Detail::kAppRequest, &app->name, &ask->key}, size);
            return Status::kOk;
        }
        occupy_as_reported(ledger, *ask, *node, held);
        start(ledger, *ask, Start::kRecovered);
        ask->started = std::min(ask->created, state.now);
        ledger.placer.holds.expect_end(*ask, after(ask->created, ask->estimate));
    }
    state.wakes.note_gain();  // it heeded no hold, so they must plan again
    watch_after_forced_charge(state, *app->queue);
    return Status::kOk;
}

Status put_foreign(Ledger& ledger, const AskRequest& request) {
    State& state = ledger.state;
    Node* node = state.nodes.find(request.node);
    if (!node) return Status::kUnknownNode;
    Ask* ask = state.asks.find(nullptr, request.key);
    DeviceSet held;
    if (const Status status = check_size(ledger, request, node, ask, held); status != Status::kOk) return status;
    const Amount size = to_amount(ledger, request.size);
    if (ask && ask->node == node) {
        resize(ledger, *ask, size);
        if (held.any()) move_to_devices(ledger, *ask, held);
        return Status::kOk;
    }
    if (ask) release(ledger, *ask, false);
    ask = &create_ask(ledger, nullptr, request, size, AskTable::hash_key(nullptr, request.key));
    ledger.move_to(*ask, AskState::kForeign);
    occupy_as_reported(ledger, *ask, *node, held);
    state.events.record({Subject::kNode, Change::kAdd, Detail::kNodeAlloc, &node->name, &ask->key}, size);
    return Status::kOk;
}

void constrain(Ledger& ledger, Ask& ask, const Traits& traits) {
    const std::string_view rules = ask.rules() ? ask.rules()->text : "";
    if (traits.rules == rules && traits.labels == (ask.constraints ? ask.constraints->labels : "")) return;
    ledger.placer.shapes.constrain(ask, ask.selector() ? ask.selector()->text : "", traits);
    ledger.state.touch(ask);
    ++ledger.state.wakes.version;
    ledger.state.wakes.note_gain();
    if (ask.reservation && !suits(*ask.shape, *ask.reservation->node)) ledger.displace(*ask.reservation);
    if (ask.state == AskState::kClaiming) wake(ask.claim->attempt);
    if (ask.state != AskState::kPending) return;
    rank_path(ledger.state, *ask.app);
    wake_changed(ask);
}

// Every test comes before this, so nothing here can fail and nothing needs undoing.
void place(Ledger& ledger, const Placement& placement) {
    Ask& ask = *placement.ask;
    ledger.dequeue(ask);
    ledger.occupy(placement);
    if (!ledger.placer.holds.all().empty()) ledger.placer.holds.book(ask, *ask.node, kCharge);
    start(ledger, ask, Start::kPlaced);
}

void start(Ledger& ledger, Ask& ask, Start how) {
    State& state = ledger.state;
    App& app = *ask.app;
    ask.replaced_placeholder = how == Start::kSwapped;
    ledger.charge(ask);
    state.decisions.allocated(ask, how == Start::kRecovered);
    if (ask.placeholder) {
        if (app.placeholders == 1 && (app.state == AppState::kAccepted || ask.handed_back))
            set_placeholder_timer(state, app);
        if (!ask.group->waiting.empty()) wake(app, kSwapPass);
        if (app.placeholder_allocated == app.placeholder_ask) signal(ledger, app, AppEvent::kRun);
    } else if (app.state != AppState::kRunning &&
               (!ask.replaced_placeholder || app.tasks > 1 || app.state == AppState::kCompleting)) {
        // The first task to replace a placeholder is the driver, and does not make a half-placed gang Running.
        signal(ledger, app, AppEvent::kRun);
    }
}

}  // namespace yk
