// Reads a checkpoint, in the order in which checkpoint.cpp writes it.
#include "audit.hpp"
#include "checkpoint.hpp"

namespace yk {

namespace {

constexpr auto require = Reader::require;

template <class T>
T& numbered(const std::vector<T*>& items, size_t number) {
    require(number < items.size());
    return *items[number];
}

}  // namespace

void Checkpoint::restore(Engine& engine, const PartitionSpec& spec, const Streams& streams, int version) {
    Checkpoint checkpoint(engine);
    Reader in(streams);
    NamedAmounts resources;
    in(engine.now_, resources.names);
    require(engine.now_ >= 0 && engine.now_ < kNever && resources.names.size() <= kMaxResources &&
            !std::ranges::count(resources.names, ""));
    resources.values.resize(resources.names.size());
    engine.events_.quietly([&] {
        engine.add_resources(resources, true);
        require(engine.can_configure(spec));
        engine.configure(spec);
        require(engine.resources_.count() == resources.names.size());
        checkpoint.restore_queues(in);
        checkpoint.restore_nodes(in);
        for (size_t left = in.count(); left > 0; --left) checkpoint.restore_application(in);
        for (size_t left = in.count(); left > 0; --left) checkpoint.restore_ask(in);
        checkpoint.restore_links(in);
    });
    in(engine.arrivals_, engine.arrivals_examined_);
    engine.decisions_.continue_from(in.next<int64_t>());
    if (version >= 2) checkpoint.restore_traits(in);
    engine.index_stale_ = engine.overdue_at_risk_ = true;
    engine.note_gain();
    engine.rebuild_orders();
    require(in.finished() && Auditor(engine).run(false).empty());
}

void Checkpoint::restore_queues(Reader& in) {
    for (size_t left = in.count(); left > 0; --left) {
        const std::string path = in.name();
        const auto is_leaf = in.next<bool>();
        const auto known = engine_.queues_by_path_.find(path);
        require(known != engine_.queues_by_path_.end() || engine_.find_queue(path.substr(0, path.rfind('.'))));
        Queue& queue =
            known != engine_.queues_by_path_.end() ? *known->second : engine_.create_queue(path, is_leaf, true);
        engine_.set_quota_deadline(queue, in.next<Time>());
        queue_fields(in, queue);
        require(queue.parent || !(queue.dynamic || queue.draining));
        queue.settled = true;
        queue.quota.bounded = queue.quota.maximum.names_any();
        if (queue.backfills()) engine_.track_endings(true);
    }
}

void Checkpoint::restore_nodes(Reader& in) {
    NamedAmounts capacity{engine_.resources_.names(), {}, {}};
    for (size_t left = in.count(); left > 0; --left) {
        const std::string name = in.name();
        std::string labels;
        for (const auto& [label, value] : in.next<Labels>()) labels += label + kEndOfItem + value + kEndOfItem;
        const bool drained = !in.next<bool>();
        const Amount amount = in.amount(engine_.width());
        capacity.values.assign(Row(amount).begin(), Row(amount).begin() + capacity.names.size());
        require(engine_.add_node({name, labels, capacity, drained}) == Status::kOk);
    }
}

void Checkpoint::restore_application(Reader& in) {
    std::string name, path, user, group;
    bool live, by_queue, by_limits;
    in(name, path, user, live);
    App& app = *apps_.emplace_back(&engine_.create_app(name, path, user));
    app.allocated = app.placeholder_allocated = app.held = app.placeholder_ask = app.peak = Amount(engine_.width());
    app_fields(in, app);
    in(group, by_queue, by_limits, app.placeholder_ask, app.peak);
    for (size_t left = in.count(); left > 0; --left) {
        PlaceholderRecord& record = app.placeholder_records[in.next<std::string>()];
        record.size = Amount(engine_.width());
        in(record.asked, record.replaced, record.timed_out, record.size);
    }
    require(app.state <= AppState::kRejected && app.submitted >= 0 && !name.empty() &&
            std::ranges::all_of(app.history, [](const auto& entry) { return entry.first <= AppState::kRejected; }));
    app.group = Engine::own_group(app, group);
    if (!live) {
        engine_.finished_.push_back(app);
        ++engine_.finished_count_;
        return;
    }
    require(engine_.find_queue(path) && !engine_.find_app(name));
    app.queue = engine_.queues_by_path_[path];
    app.queue->apps.push_back(app);
    engine_.app_names_.insert(hash_name(app.name), app.slot);
    const bool settled = std::exchange(app.group_settled, true);
    engine_.open_accounts(app);
    engine_.count_in_queues(app, by_queue);
    engine_.count_in_limits(app, by_limits);
    app.group_settled = settled;
}

// Nodes take their asks later, in their own order.
void Checkpoint::restore_ask(Reader& in) {
    const auto app_number = in.next<size_t>();
    App* app = app_number ? &numbered(apps_, app_number - 1) : nullptr;
    const std::string key = in.name();
    const Amount size = in.amount(engine_.width());
    require((!app || app->queue) && !engine_.find_ask(app, key) &&
            fits_under(size, Limit(engine_.width()), engine_.total_asked_));
    Ask& ask = *asks_.emplace_back(&engine_.create_ask(app, key, size));

    std::string required_node, task_group, selector;
    std::vector<std::string> barred;
    const NamedAmounts unused;
    AskRequest request{{}, {}, {}, {}, {}, {}, unused, 0, false, false, false, false, 0, 0};
    Time since;
    AskState state;
    in(required_node, task_group);
    selector = in.packed();
    in(barred, request.priority, request.created, request.estimate, ask.arrival, since, ask.ends, state, ask.reason,
       request.placeholder, request.originator, request.preemptible, request.may_preempt);
    request.required_node = required_node;
    request.task_group = task_group;
    request.selector = selector;
    require(state > AskState::kGone && state <= AskState::kHolding && (state == AskState::kForeign) == !app &&
            ask.reason <= ReleaseReason::kReplaced && request.created >= 0 && request.estimate >= 0 &&
            since >= kLongAgo && (task_group.empty() ? !request.placeholder : bool(app)));
    engine_.describe(ask, request);
    const auto has_values = [](const Selector::Term& term) { return !term.values.empty(); };
    require(!ask.selector() || std::ranges::all_of(ask.selector()->terms, has_values));
    if (!barred.empty() && !ask.constraints) ask.constraints = std::make_unique<Constraints>();
    if (!barred.empty()) ask.constraints->barred_nodes = std::move(barred);
    ask.handed_back = in.next<bool>();
    ask.has_preempted = in.next<bool>();
    ask.over_queue_quota = in.next<bool>();
    ask.over_user_quota = in.next<bool>();
    ask.found_no_victims = in.next<bool>();
    ask.replaced_placeholder = in.next<bool>();

    if (state == AskState::kPending) engine_.enqueue(ask);
    ask.refusals = in.next<uint8_t>() & 3;
    ask.state = state;
    ask.since = since;
    if (!ask.allocated()) return;
    engine_.book_usage(ask, kCharge);
    engine_.expect_end(ask, ask.ends);
    if (ask.placeholder && state == AskState::kRunning) ask.group->replaceable.insert(&ask);
}

Ask& Checkpoint::next_ask(Reader& in, std::initializer_list<AskState> states) {
    Ask& ask = numbered(asks_, in.next<size_t>());
    require(std::ranges::count(states, ask.state));
    return ask;
}

void Checkpoint::restore_links(Reader& in) {
    using enum AskState;
    for (const auto& [_, node] : engine_.nodes_by_name_) {
        for (size_t left = in.count(); left > 0; --left) {
            Ask& ask = next_ask(in, {kSwapping, kRunning, kReleasing, kForeign, kHolding});
            require(!ask.node);
            engine_.occupy(ask, *node);
        }
        in(node->score);
        engine_.index_stale_ = true;
    }
    for (Ask* ask : asks_) {
        if (ask->state != kSwapping) continue;
        ask->partner = &next_ask(in, {kReleasing});
        require(ask->partner->app == ask->app && ask->partner->placeholder);
        ask->partner->partner = ask;
        engine_.recount(*ask);
    }
    for (size_t gangs = in.count(); gangs > 0; --gangs) {
        Members members(in.count());
        for (Ask*& member : members) member = &next_ask(in, {kHolding});
        require(!members.empty() && members[0]->app->holding.empty() &&
                std::ranges::all_of(members, [&](const Ask* ask) { return ask->node && ask->app == members[0]->app; }));
        App& app = *engine_.holding_apps_.emplace_back(members[0]->app);
        for (Ask* member : app.holding = members) engine_.book_held(*member, kCharge);
        for (size_t left = in.count(); left > 0; --left)
            app.awaited += engine_.awaited_by_.emplace(&next_ask(in, {kReleasing}), &app).second;
    }
    for (size_t left = in.count(); left > 0; --left) {
        Ask& ask = next_ask(in, {kPending});
        Node* node = engine_.find_node(in.next<std::string>());
        require(node && engine_.reserve(ask, *node));
        in(ask.reservation->overdue, ask.reservation->promised);
        engine_.book_promise(*ask.reservation, kCharge);
        engine_.recount(ask);
        engine_.timers_.cancel(ask.reservation->timer);
    }
    for (size_t left = in.count(); left > 0; --left) {
        Members members(in.count());
        for (Ask*& member : members) member = &next_ask(in, {kPending});
        require(!members.empty() && members[0]->app->queue->backfills() && !members[0]->app->queue->hold &&
                std::ranges::all_of(members, [&](const Ask* ask) { return ask->app == members[0]->app; }));
        engine_.begin_hold(*members[0]->app, members);
        in(engine_.holds_.back()->since);
    }
    restore_timers(in);
}

void Checkpoint::restore_traits(Reader& in) {
    std::vector<std::string> rules;
    for (Ask* ask : asks_) {
        const std::string labels = in.packed();
        const auto number = in.next<size_t>();
        if (number == rules.size()) rules.push_back(in.packed());
        require(number < rules.size());
        if (const Traits traits{labels, rules[number]}; !traits.empty())
            engine_.set_traits(*ask, std::string(ask->selector() ? ask->selector()->text : ""), traits);
    }
}

void Checkpoint::restore_timers(Reader& in) {
    for (size_t left = in.count(); left > 0; --left) {
        TimerKind kind;
        Time due;
        size_t number;
        in(kind, due, number);
        const auto set = [&](Timer& timer, void* owner) { engine_.timers_.set(timer, due, kind, owner); };
        if (kind == TimerKind::kSweep) {
            set(engine_.sweep_timer_, nullptr);
        } else if (kind == TimerKind::kWakeAsk) {
            Ask& ask = numbered(asks_, number);
            set(ask.timer, &ask);
        } else if (kind == TimerKind::kReservation) {
            Reservation* reservation = numbered(asks_, number).reservation;
            require(reservation);
            set(reservation->timer, reservation);
        } else {
            App& app = numbered(apps_, number);
            require(kind < TimerKind::kReservation && (app.queue || kind == TimerKind::kAppState));
            set(kind == TimerKind::kBackoff    ? app.backoff_timer
                : kind == TimerKind::kAppState ? app.state_timer
                                               : app.placeholder_timer,
                &app);
        }
    }
}

}  // namespace yk
