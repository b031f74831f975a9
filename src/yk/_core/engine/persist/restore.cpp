// Reads a checkpoint, in the order in which checkpoint.cpp writes it.
#include "inspect/audit.hpp"
#include "ledger/lifecycle.hpp"
#include "persist/checkpoint.hpp"
#include "preemption/maximum.hpp"
#include "preemption/plans.hpp"
#include "queueing/shares.hpp"

namespace yk {

namespace {

using enum AskState;
constexpr auto require = Reader::require;
constexpr uint32_t kMostPeriods = 22;  // more would outlast the clock

template <class T>
T& numbered(const std::vector<T*>& items, size_t number) {
    require(number < items.size());
    return *items[number];
}

struct Restorer {
    void restore_queue() {
        const std::string path = in.name();
        const auto is_leaf = in.next<bool>();
        Queue* known = state.queues.find(path);
        require(known || state.queues.find(path.substr(0, path.rfind('.'))));
        Queue& queue = known ? *known : create_queue(state, path, is_leaf, true);
        set_deadline(state.queues, queue, in.next<Time>());
        queue_fields(in, queue);
        require(queue.parent || !(queue.dynamic || queue.draining));
        queue.settled = true;
        const QueuePolicy& policy = queue.policy;
        require(policy.weight > 0 && policy.budget_period >= 0 &&
                policy.budget.names.size() == policy.budget.values.size() &&
                std::apply([](auto... value) { return ((value >= Inherited::kUnset) && ...); },
                           queue.policy.inherited.fields()));
        take_up_settings(ledger, queue);
    }

    void restore_node() {
        const std::string name = in.name(), labels = pack_labels(in.next<Labels>());
        const bool drained = !in.next<bool>();
        columns.values = cells(in.amount(state.width()));
        columns.values.resize(columns.names.size());
        require(add_node(ledger, {name, labels, columns, drained}) == Status::kOk);
    }

    void restore_application() {
        std::string name, path, user, group;
        bool live, by_queue, by_limits;
        in(name, path, user, live);
        App& app = *apps.emplace_back(&create_app(state, {name, path, user, {}}));
        app_fields(in, app);
        if (in.version >= 3) {
            const std::string required = in.next<std::string>(), preferred = in.next<std::string>();
            app.mind_topology(required, preferred, state.nodes.topology);
        }
        in(group, by_queue, by_limits, app.placeholder_ask, app.peak);
        for (size_t left = in.count(); left > 0; --left) {
            PlaceholderRecord& record = app.placeholder_records[in.next<std::string>()];
            record.size.widen(state.width());
            in(record.asked, record.replaced, record.timed_out, record.size);
        }
        require(app.state <= AppState::kRejected && app.submitted >= 0 && !name.empty() &&
                std::ranges::all_of(app.history, [](const auto& entry) { return entry.first <= AppState::kRejected; }));
        const auto own_group = std::ranges::find(app.groups, group);
        app.group = group.empty() ? nullptr : own_group == app.groups.end() ? &kWildcard : &*own_group;
        if (!live) {
            ++state.apps.finished_count;
            return state.apps.finished.push_back(app);
        }
        require((app.queue = state.queues.find(path)) && !state.apps.find(name));
        app.queue->apps.push_back(app);
        state.apps.list(app);
        const bool settled = std::exchange(app.group_settled, true);
        open_accounts(state, app);
        track_use(state, app);
        count_in_queues(state, app, by_queue);
        count_in_limits(state, app, by_limits);
        app.group_settled = settled;
    }

    // Nodes take their asks later, in their own order.
    void restore_ask() {
        const auto app_number = in.next<size_t>();
        App* app = app_number ? &numbered(apps, app_number - 1) : nullptr;
        const std::string key = in.name();
        const Amount size = in.amount(state.width());
        require((!app || app->queue) && !state.asks.find(app, key) &&
                fits_under(size, Limit(state.width()), state.asks.total) && !state.resources.has_bad_share(size));
        const std::string required_node = in.next<std::string>(), task_group = in.next<std::string>(),
                          selector = in.packed();
        Ask& ask = *asks.emplace_back(&create_ask(ledger, app, {{}, key, {}, required_node, {}, selector, columns},
                                                  size, AskTable::hash_key(app, key)));
        const auto barred_nodes = in.next<Names>();
        ask_fields(in, ask);
        ledger.placer.shapes.reshape(ask, [&](ShapeKey& shape) { shape.barred_nodes = barred_nodes; });
        if (in.version < 3 && ask.allocated()) ask.started = ask.since;
        require(ask.state > kGone && ask.state <= kClaiming && (ask.state == kForeign) == !app &&
                ask.futile_attempts <= kAttemptsBeforeRest && ask.started >= 0 && ask.started <= state.now &&
                (ask.state == kReleasing || ask.reason == ReleaseReason::kNone) &&
                ask.reason <= ReleaseReason::kReplaced && ask.created >= 0 && ask.estimate >= 0 &&
                ask.since >= kLongAgo && (task_group.empty() ? !ask.placeholder : bool(app)));
        if (!task_group.empty()) join_group(ask, task_group);
        if (ask.state == kPending) {
            const auto attempts = std::pair(ask.since, ask.futile_attempts);
            ask.state = kGone;
            ledger.enqueue(ask);
            std::tie(ask.since, ask.futile_attempts) = attempts;
        }
        if (!ask.allocated()) return;
        ledger.book_usage(ask, kCharge);
        holds.expect_end(ask, ask.ends);
        if (ask.placeholder && ask.state == kRunning) ask.group->replaceable.insert(&ask);
    }

    Ask& next_ask(std::initializer_list<AskState> states) {
        Ask& ask = numbered(asks, in.next<size_t>());
        require(std::ranges::count(states, ask.state));
        return ask;
    }

    // Of one application.
    Members next_job(AskState of_each) {
        Members members(in.count());
        for (Ask*& member : members) {
            member = &next_ask({of_each});
            require(member->app == members[0]->app);
        }
        require(!members.empty());
        return members;
    }

    Node& next_node() {
        Node* node = state.nodes.find(in.name());
        require(node);
        return *node;
    }

    bool has_devices() const { return !state.resources.device_columns().empty(); }
    size_t next_device_count() {
        const size_t count = in.count();
        require(count <= kMaxDevices);
        return count;
    }

    void restore_devices(Node& node, Placements& residents) {
        node.devices.assign(next_device_count(), {});
        node.device_labels.clear();
        std::set<std::pair<uint8_t, uint8_t>> seen;
        for (Device& device : node.devices) {
            device_fields(in, device);
            require(device.column < state.resources.count() && state.resources.is_device(device.column));
            require(seen.emplace(device.column, device.id).second);
            node.device_labels.push_back(unpack_labels(pack_labels(in.next<Labels>())));
        }
        for (Placement& resident : residents) {
            for (size_t left = in.count(); left > 0; --left) {
                const auto i = in.next<size_t>();
                require(i < node.devices.size());
                resident.devices[i] = true;
            }
        }
    }

    void restore_device_spare(Hold& hold) {
        for (size_t left = in.count(); left > 0; --left) {
            std::vector<Device>& spare = hold.device_spare.add(&next_node());
            spare.resize(next_device_count());
            for (Device& device : spare) {
                in(device.column, device.free);
                require(device.column < state.resources.count());
            }
        }
    }

    void restore_residents(Node& node) {
        Placements residents(in.count());
        for (Placement& resident : residents)
            resident = {&next_ask({kSwapping, kRunning, kReleasing, kForeign, kClaiming}), &node};
        if (has_devices()) restore_devices(node, residents);
        for (const Placement& resident : residents) {
            const Ask& ask = *resident.ask;
            require(!ask.node);
            ledger.occupy(resident);
            node.latest_start = std::max(node.latest_start, ask.started);
        }
        in(node.score);
        if (in.version >= 4) node.latest_start = std::clamp(in.next<Time>(), node.latest_start, state.now);
    }

    void restore_swap(Ask& task) {
        task.partner = &next_ask({kReleasing});
        require(task.partner->app == task.app && task.partner->placeholder);
        task.partner->partner = &task;
        ledger.placer.shapes.recount(task);
    }

    void restore_claim() {
        const Members members = next_job(kClaiming);
        Members victims(in.count());
        for (Ask*& victim : victims) victim = &next_ask({kReleasing});
        require(std::ranges::all_of(members, &Ask::node) && std::ranges::none_of(members, &Ask::claim) &&
                std::ranges::none_of(victims, &Ask::claim));
        create_claim(ledger, members, victims);
    }

    void restore_reservation() {
        Ask& ask = next_ask({kPending});
        require(ledger.reserve(ask, next_node()));
        in(ask.reservation->overdue);
        if (in.next<bool>()) ledger.promise(*ask.reservation);
        state.timers.cancel(ask.reservation->timer);
    }

    void restore_hold() {
        const Members members = next_job(kPending);
        App& app = *members[0]->app;
        require(app.queue->has_line() && !app.queue->hold);
        holds.begin(app, members);
        in(app.queue->hold->since);
    }

    void restore_timer() {
        TimerKind kind;
        Time due;
        size_t number;
        in(kind, due, number);
        const auto set = [&](Timer& timer, void* owner) { state.timers.set(timer, due, kind, owner); };
        if (kind == TimerKind::kSweep) return set(state.queues.sweep_timer, nullptr);
        if (kind == TimerKind::kWakeAsk || kind == TimerKind::kStuck) {
            Ask& ask = numbered(asks, number);
            require(ask.state == (kind == TimerKind::kStuck ? kReleasing : kPending));
            return set(ask.timer, &ask);
        }
        if (kind == TimerKind::kReservation) {
            Reservation* reservation = numbered(asks, number).reservation;
            require(reservation);
            return set(reservation->timer, reservation);
        }
        App& app = numbered(apps, number);
        require(app.queue || kind == TimerKind::kAppState);
        if (kind == TimerKind::kPatience) return set(app.lead.timer, &app);
        require(kind < TimerKind::kReservation);
        set(kind == TimerKind::kBackoff    ? app.backoff_timer
            : kind == TimerKind::kAppState ? app.state_timer
                                           : app.placeholder_timer,
            &app);
    }

    void restore_traits() {
        std::vector<std::string> rules;
        for (Ask* ask : asks) {
            const std::string labels = in.packed();
            const auto number = in.next<size_t>();
            if (number == rules.size()) rules.push_back(in.packed());
            require(number < rules.size());
            if (const Traits traits{labels, rules[number]}; !traits.empty())
                ledger.placer.shapes.constrain(*ask, ask->selector() ? ask->selector()->text : "", traits);
        }
    }

    void restore_lead(App& app) {
        Ask* first = in.next<bool>() ? &next_ask({kPending}) : nullptr;
        require(first ? first->app == &app : !app.lead.timer.running());
        if (!(app.lead.ask = first)) return;
        lead_fields(in, app.lead);
        require(app.lead.since >= 0 && app.lead.since <= state.now && app.lead.periods <= kMostPeriods);
        for_each_quota(app, [&](Quota& quota) {
            if (!in.next<bool>()) return;
            require(app.lead.keeper_turn);
            quota.keeper = first;
            in(quota.kept);
        });
    }

    void restore_past_use() {
        PastUseTable& table = state.past_use;
        const auto is_row = [&](const ResourceSeconds& row) {
            return row.size() <= state.width() && std::ranges::all_of(row, [](double cell) { return cell >= 0; });
        };
        in(state.nodes.peak_capacity, state.queues.turns, table.tick, table.ticked_at);
        require(table.tick > 0);
        for (size_t left = in.count(); left > 0; --left) {
            PastUse& use = table.by_owner[in.next<std::pair<std::string, std::string>>()];
            use.held.widen(state.width());
            const auto slices = in.next<std::vector<std::pair<int64_t, ResourceSeconds>>>();
            use.slices = {slices.begin(), slices.end()};
            past_use_fields(in, use);
            require(use.half_life >= 0 && use.period >= 0 && use.accrued_at >= 0 && use.accrued_at <= state.now &&
                    is_row(use.seconds) && is_row(use.average) && use.standing >= 0);
            for (const auto& [number, slice] : slices)
                require(number >= -2 * kBudgetSlices && number <= state.now / use.slice_length() && is_row(slice));
        }
        for (const auto& [_, queue] : state.queues.by_path) {
            if (queue->parent) queue->place_in(kOrdinaryPass).erase(*queue);
            in(queue->is_spent);
            require(queue->parent || !queue->is_spent);
        }
    }

    void restore_disruption_budget() {
        const std::string name = in.name(), tasks = in.packed();
        set_disruption_budget(ledger, name, tasks, in.next<int64_t>());
        ledger.placer.shapes.neighbours().budgets()[name].left = in.next<int32_t>();
    }

    void restore_mix() {
        uint64_t counted = 0, round_end = 0;
        in(counted, round_end);
        std::vector<SizeMix::Entry> entries(in.count(), {Amount(state.width())});
        for (SizeMix::Entry& entry : entries) {
            in(entry.size, entry.weight, entry.fresh);
            const bool is_weighed = entry.weight >= SizeMix::kLeastWeight && entry.weight <= double(counted);
            require((is_weighed || entry.weight == 0) && entry.fresh <= counted);
        }
        state.mix.assign(std::move(entries), counted, round_end);
    }

    void restore_plans() {
        const auto next_spare = [&] {
            const auto spare = in.next<std::vector<int64_t>>();
            require(spare.size() == state.width());
            return Amount(spare);
        };
        in(state.wakes.gains, state.wakes.neighbour_gains);
        for (App* app : apps) in(app->tried_at, app->mending_tried_at);
        for (Hold* hold : holds.all()) {
            in(hold->tried_at, hold->start, hold->fair_position, hold->stands_since, hold->planned_at);
            for (size_t left = in.count(); left > 0; --left) {
                const Node& node = next_node();
                hold->node_spare.add(&node) = next_spare();
                node.hold_bits |= hold->bit;
            }
            const std::vector<const Quota*> quotas = bounded_quotas(*hold->app);
            for (size_t i = 0, count = in.count(); i < count; ++i)
                hold->quota_spare.emplace_back(&numbered(quotas, i), next_spare());
            if (has_devices()) restore_device_spare(*hold);
        }
    }

    void restore_bounds() {
        for (const auto& [_, queue] : state.queues.by_path) {
            raise_to(queue->largest_allocation, in.amount(state.width()));
            lower_to_nonzero(queue->least_parts, in.amount(state.width()));
            queue->lowest_running_priority = std::min(queue->lowest_running_priority, in.next<int32_t>());
        }
    }

    void restore_try(UnfinishedEviction& eviction) {
        UnfinishedEviction::Try& each = eviction.tries[in.next<UnfinishedEviction::Scope>()];
        in(each.has_failed, each.offers);
        for (size_t left = in.count(); left > 0; --left) {
            const auto& seat = each.seats.emplace_back(UnfinishedEviction::Seat{
                &next_ask({kPending}), &next_node(), in.count(), in.next<uint32_t>(), in.next<int32_t>()});
            require(seat.member->app == eviction.app);
            for (size_t i = 0; i < seat.victims; ++i) {
                Ask& victim = next_ask({kRunning});
                each.victims.push_back({&victim, victim.arrival});
            }
        }
        if (!in.next<bool>()) return;
        require((each.next = &next_ask({kPending}))->app == eviction.app);
        in(each.are_offers_its_own);
        each.open_offers.resize(in.count());
        for (UnfinishedEviction::Offer& offer : each.open_offers) {
            offer.node = &next_node();
            offer_fields(in, offer);
        }
    }

    void restore_unfinished_plans() {
        for (Hold* hold : holds.all()) {
            if (!in.next<bool>()) continue;
            forecast_fields(in, hold->unfinished.emplace());
            require(hold->stands() && hold->unfinished->looks >= 0 && hold->unfinished->looks <= INT32_MAX);
        }
        UnfinishedEviction& eviction = state.unfinished_eviction;
        in(eviction.app_arrival, eviction.setbacks);
        require(eviction.setbacks <= UnfinishedEviction::kMostSetbacks);
        if (!in.next<bool>()) return;
        eviction_fields(in, eviction);
        eviction.app = (eviction.first = &next_ask({kPending}))->app;
        for (size_t left = in.count(); left > 0; --left) restore_try(eviction);
    }

    void each(void (Restorer::*restore_one)()) {
        for (size_t left = in.count(); left > 0; --left) (this->*restore_one)();
    }

    void restore(const PartitionSpec& spec) {
        in(state.now, columns.names);
        require(state.now >= 0 && state.now < kNever && columns.names.size() <= kMaxResources &&
                !std::ranges::count(columns.names, ""));
        columns.values.resize(columns.names.size());
        add_resources(ledger, columns, true);
        require(can_configure(state, spec));
        configure(ledger, spec);
        require(state.resources.count() == columns.names.size());
        columns = {*state.resources.shared_names(), {}};
        for (auto records : {&Restorer::restore_queue, &Restorer::restore_node, &Restorer::restore_application,
                             &Restorer::restore_ask})
            each(records);
        for (Node* node : state.nodes.all()) restore_residents(*node);
        for (Ask* ask : asks) {
            if (ask->state == kSwapping) restore_swap(*ask);
        }
        for (auto links : {&Restorer::restore_claim, &Restorer::restore_reservation, &Restorer::restore_hold,
                           &Restorer::restore_timer})
            each(links);
        in(state.arrivals, state.arrivals_examined, state.decisions.sequence);
        if (in.version >= 2) restore_traits();
        if (in.version >= 3) {
            for (App* app : apps) restore_lead(*app);
            restore_past_use();
            each(&Restorer::restore_disruption_budget);
            restore_mix();
        }
        ledger.overdue.at_risk = true;
        rebuild(ledger);
        if (in.version >= 3) restore_plans();
        if (in.version >= 4) {
            restore_bounds();
            restore_unfinished_plans();
        }
        Audit audit;
        audit.finish(ledger.placer);
        require(in.finished() && audit.take().empty());
    }

    Ledger& ledger;
    Reader in;
    State& state = ledger.state;
    Holds& holds = ledger.placer.holds;
    NamedAmounts columns = {};
    std::vector<App*> apps = {};
    Members asks = {};
};

}  // namespace

void restore_checkpoint(Ledger& ledger, const PartitionSpec& spec, const Streams& streams, int version) {
    PartitionSpec as_saved = spec;
    if (version < 3) as_saved.devices.clear();  // the property meant nothing then
    ledger.state.events.quietly([&] {
        Restorer{ledger, Reader(streams, version)}.restore(as_saved);
        if (as_saved.devices != spec.devices && can_configure(ledger.state, spec)) configure(ledger, spec);
    });
}

}  // namespace yk
