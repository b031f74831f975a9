#include "inspect/audit.hpp"

namespace yk {

struct QuotaTotals {
    explicit QuotaTotals(size_t width)
        : used(width), pending(width), preempting(width), promised(width), leaving(width), claimed(width) {}
    bool agrees_with(const Quota& quota) const {
        return used == quota.used && promised == quota.promised && leaving == quota.leaving &&
               claimed == quota.claimed && applications == quota.applications;
    }
    void include(const QuotaTotals& part, Sign sign = kCharge) {
        for (const auto amount : {&QuotaTotals::used, &QuotaTotals::pending, &QuotaTotals::preempting,
                                  &QuotaTotals::promised, &QuotaTotals::leaving, &QuotaTotals::claimed})
            add(this->*amount, part.*amount, sign);
        applications += sign * part.applications;
        users += sign * part.users;
    }
    Amount used, pending, preempting, promised, leaving, claimed;
    int64_t applications = 0;
    uint32_t users = 0;
};

// Checks some records, and sums what can be checked only against the sums of all.
struct Auditor : Faults {
    QuotaTotals& totals(const Quota* quota) { return by_quota.try_emplace(quota, state.width()).first->second; }
    Amount& held_by(const PastUse* use) { return held_by_use.try_emplace(use, state.width()).first->second; }

    void include(const Auditor& part, Sign sign);
    void check_sums();
    void check_ask(const Ask& ask);
    void check_node(const Node& node);
    void check_devices(const Node& node);
    void check_application(const App& app);
    void check_task_groups(const App& app);
    void check_queue(const Queue& queue);

    const State& state;
    Placer& placer;
    std::unordered_map<const Quota*, QuotaTotals> by_quota = {};
    std::unordered_map<const PastUse*, Amount> held_by_use = {};
    std::map<std::pair<const Queue*, int32_t>, int64_t> priorities = {};  // how many of its own applications have each
    Amount asked{state.width()}, capacity{state.width()};
    // The last three are counted up from the asks, and down from the lists of nodes and applications.
    int64_t asks = 0, reservations = 0, unlisted_on_nodes = 0, unlisted_in_apps = 0, unlisted_reservations = 0;
};

void Auditor::include(const Auditor& part, Sign sign) {
    for (const auto& [quota, own] : part.by_quota) totals(quota).include(own, sign);
    for (const auto& [use, held] : part.held_by_use) add(held_by(use), held, sign);
    for (const auto& [priority, apps] : part.priorities) {
        if ((priorities[priority] += sign * apps) == 0) priorities.erase(priority);
    }
    add(asked, part.asked, sign);
    add(capacity, part.capacity, sign);
    for (const auto count : {&Auditor::asks, &Auditor::reservations, &Auditor::unlisted_on_nodes,
                             &Auditor::unlisted_in_apps, &Auditor::unlisted_reservations})
        this->*count += sign * part.*count;
}

void Auditor::check_sums() {
    for (const auto& [_, queue] : state.queues.by_path) check_queue(*queue);
    for (const auto& [owner, use] : state.past_use.by_owner)
        expect(use.held == held_by(&use), owner.first, "its past use grows by something other than its allocations");
    expect(asked == state.asks.total && capacity == state.nodes.total_capacity, "partition",
           "totals differ from their parts");
    expect(std::cmp_equal(asks, state.asks.keys.size()), "partition", "the index of keys differs from the asks");
    expect(!unlisted_on_nodes && !unlisted_in_apps, "partition", "an ask is listed twice or not at all");
    expect(!unlisted_reservations && reservations == std::ssize(state.reservations.copy()), "partition",
           "asks, nodes and the partition disagree on the number of reservations");
}

void Auditor::check_ask(const Ask& ask) {
    add(asked, state.asks.sizes[ask.slot]);
    ++asks;
    reservations += bool(ask.reservation);
    unlisted_reservations += bool(ask.reservation);
    unlisted_on_nodes += bool(ask.node);
    unlisted_in_apps += bool(ask.app);
    const bool pending = ask.state == AskState::kPending, swapping = ask.state == AskState::kSwapping;
    expect(state.asks.find(ask.app, ask.key) == &ask, ask.key, "cannot be found by its key");
    expect(pending == (ask.place.place != Turn<Ask>::kOut), ask.key, "only pending asks belong in the ordered list");
    expect(swapping || pending == !ask.node, ask.key, "its node does not suit its state");
    expect(pending || !(ask.reservation || (ask.timer.running() && ask.state != AskState::kReleasing)), ask.key,
           "has a reservation or timer but is not pending");
    expect(ask.devices.none() || (ask.node && ask.shape->needs_devices), ask.key, "has devices for no reason");
    expect(!ask.reservation || ask.reservation->ask == &ask, ask.key, "has another ask's reservation");
    expect((ask.state == AskState::kReleasing) == (ask.reason != ReleaseReason::kNone), ask.key,
           "its release does not suit its state");
    expect((ask.state == AskState::kClaiming) == (ask.claim && ask.state != AskState::kReleasing), ask.key,
           "claims room without a claim");
    expect(!placer.holds.endings() || (ask.allocated() && placer.holds.is_listed(ask)) ==
                                          placer.holds.endings()->contains(state.asks[ask.slot]),
           ask.key, "is misplaced among the expected endings");
    expect(
        ask.partner ? ask.partner->partner == &ask && (swapping || ask.reason == ReleaseReason::kReplaced) : !swapping,
        ask.key, "is in half a swap");
}

void Auditor::check_node(const Node& node) {
    add(capacity, node.capacity);
    expect(state.nodes.topology.is_labelled_for(*node.domain, node.labels), node.name, "is in the wrong domain");
    Amount free(node.capacity), usable = free;
    uint32_t claims = 0, releasing = 0;
    for (const Ask& ask : node.asks) {
        expect(ask.node == &node, ask.key, "is listed on a node that it is not on");
        subtract(free, ask.size());
        if (!ask.app) subtract(usable, ask.size());
        claims += ask.state == AskState::kClaiming;
        releasing += ask.state == AskState::kReleasing;
        --unlisted_on_nodes;
    }
    expect(usable == Amount(node.usable) && claims == node.claims && releasing == node.releasing, node.name,
           "miscounts foreign or claimed room");
    expect(free == Amount(node.free), node.name, "free room differs from capacity less allocations");
    expect(node.open() ? node.block && placer.index.contains(node) : !node.block, node.name,
           "is misplaced in the node index");
    expect(!state.policy.least_waste || placer.waste_index.is_in_place(node), node.name,
           "is not among the nodes in its state");
    for (const Reservation& reservation : node.reservations) {
        expect(reservation.node == &node && reservation.ask->reservation == &reservation &&
                   is_selected(*reservation.ask->shape, node),
               node.name, "lists a stale reservation");
        expect(reservation.ask->requires_node() || node.reservations.front() == node.reservations.back(), node.name,
               "an ordinary reservation shares it");
        --unlisted_reservations;
    }
}

// A task may have too few devices only if it has all that the node has.
void Auditor::check_devices(const Node& node) {
    std::vector<Device> devices = node.devices;
    Amount present(state.width());
    for (Device& device : devices) {
        device.free = device.usable = kWholeDevice;
        expect(!device.present || device.id * kWholeDevice == present[device.column], node.name,
               "misnumbers its devices");
        present[device.column] += device.present * kWholeDevice;
    }
    for (const Ask& task : node.asks) {
        Amount held(state.width()), absent(state.width());
        node.for_each_device(task.devices, [&](size_t, const Device& device) {
            held[device.column] += share_of(*task.shape, device);
            absent[device.column] += !device.present * kWholeDevice;
        });
        for (const uint32_t r : state.resources.device_columns())
            expect(held[r] == std::min(task.size()[r], present[r] + absent[r]), task.key,
                   "its devices differ from its size");
        take_shares(task, devices, kCharge);
        if (!task.app) take_shares(task, devices, kCharge, &Device::usable);
    }
    for (const uint32_t r : state.resources.device_columns())
        expect(present[r] == node.capacity[r], node.name, "its devices differ from its capacity");
    expect(devices == node.devices, node.name, "the free part of a device differs from what its tasks leave");
}

void Auditor::check_application(const App& app) {
    QuotaTotals own(state.width());
    Amount placeholders(state.width());
    std::set<const Claim*> claims;
    size_t pending_placeholders = 0, evicted_placeholders = 0, originators = 0;
    size_t pending = 0, attempts = 0, tasks = 0, placeholder_count = 0, releasing = 0;
    int32_t priority = kNoPriority;
    bool has_groups = !app.task_groups.empty();
    for (const Ask& ask : app.asks) {
        const Row size = ask.size();
        --unlisted_in_apps;
        if (ask.state == AskState::kPending) {
            add(own.pending, size);
            ++pending;
            pending_placeholders += ask.placeholder;
            if (!app.paused) priority = std::max(priority, ask.priority);
        }
        if (ask.allocated()) {
            add(ask.placeholder ? placeholders : own.used, size);
            ++(ask.placeholder ? placeholder_count : tasks);
        }
        if (ask.state == AskState::kClaiming) {
            add(own.claimed, size);
            claims.insert(ask.claim);
        }
        if (ask.leaves_its_quotas()) add(own.leaving, size);
        has_groups |= bool(ask.group);
        originators += ask.allocated() && ask.originator && !ask.placeholder;
        releasing += ask.state == AskState::kReleasing && !ask.placeholder;
        evicted_placeholders += ask.reason == ReleaseReason::kPreempted && ask.placeholder;
        if (ask.reason == ReleaseReason::kPreempted) add(own.preempting, size);
        if (ask.reservation && ask.reservation->promised) add(own.promised, size);
        if (ask.reservation) attempts += ask.requires_node() ? 1 : 2;
    }
    expect(own.used == app.allocated && tasks == app.tasks, app.name, "its allocations differ from its account");
    expect(placeholders == app.placeholder_allocated && placeholder_count == app.placeholders, app.name,
           "its placeholders differ from its account");
    expect(pending == app.pending.size() && app.pending.is_ordered(), app.name,
           "its ordered list differs from its pending asks");
    expect(attempts + claims.size() == app.attempts.size() && app.attempts.is_ordered(), app.name,
           "its reservations differ from its asks'");
    expect(priority == app.priority, app.name, "its priority is not that of its first pending ask");
    expect(app.state != AppState::kRunning || app.counted_by_queue, app.name, "runs without being counted");
    expect(app.state != AppState::kCompleting || (tasks + pending == 0 && !app.counted_by_queue), app.name,
           "is Completing with work left");
    expect(claims.size() == app.claims && releasing == app.releasing, app.name,
           "miscounts its claiming or departing tasks");
    expect(pending_placeholders == app.pending_placeholders && evicted_placeholders == app.evicted_placeholders &&
               originators == app.originators,
           app.name, "miscounts its placeholders or originators");
    expect(!app.lead.ask || app.lead.ask->state == AskState::kPending, app.name,
           "leads with an ask that is not pending");
    for (const PastUse* use : app.uses) {
        add(held_by(use), own.used);
        add(held_by(use), placeholders);
    }
    if (has_groups) check_task_groups(app);

    add(own.used, placeholders);
    add(own.used, own.claimed);
    own.users = 1;
    for_each_quota(app, [&](const Quota& quota) {
        own.applications = quota.is_queue() ? app.counted_by_queue : app.counted_by_limits;
        totals(&quota).include(own);
    });
    if (app.priority != kNoPriority) ++priorities[{app.queue, app.priority}];
    if (app.topology) audit_topology(state, app, *this);
}

void Auditor::check_task_groups(const App& app) {
    std::map<const TaskGroup*, TaskGroup> found;
    for (Ask& ask : app.asks) {
        if (!ask.group) continue;
        TaskGroup& group = found[ask.group];
        ++group.members;
        group.placeholders += ask.placeholder;
        if (ask.placeholder && ask.state == AskState::kRunning) group.replaceable.insert(&ask);
        if (!ask.placeholder && ask.state == AskState::kPending) group.waiting.insert(&ask);
    }
    const auto facts = [](const TaskGroup& group) {
        return std::tie(group.members, group.placeholders, group.replaceable, group.waiting);
    };
    for (const auto& [_, group] : app.task_groups) {
        expect(group.members > 0 && facts(group) == facts(found[&group]), app.name,
               "a task group differs from its asks");
    }
}

void Auditor::check_queue(const Queue& queue) {
    const QuotaTotals& total = totals(&queue.quota);
    expect(total.used == queue.quota.used, queue.path, "its usage differs from its allocations");
    expect(total.pending == queue.pending, queue.path, "its pending amount differs from its asks");
    expect(total.preempting == queue.preempting && total.promised == queue.quota.promised &&
               total.leaving == queue.quota.leaving && total.claimed == queue.quota.claimed,
           queue.path, "its preemptions differ from its asks");
    expect(total.applications == queue.quota.applications, queue.path, "miscounts its running applications");

    auto own = priorities.upper_bound({&queue, INT32_MAX});
    int32_t highest = own != priorities.begin() && (--own)->first.first == &queue ? own->first.second : kNoPriority;
    for (const auto& [_, child] : queue.children) highest = std::max(highest, child->priority);
    expect(highest == queue.highest_priority, queue.path, "its priority is not the highest below it");
    for (const Pass pass : kPasses) {
        expect(queue.child_order[pass].is_ordered() && queue.app_order[pass].is_ordered(), queue.path,
               "its members are out of order");
    }
    expect(!queue.quota.keeper || queue.quota.keeper->app->queue->hold, queue.path,
           "keeps room for a job without a hold");
    expect(queue.line.is_ordered(), queue.path, "its line is out of order");
    expect(!queue.hold || std::ranges::all_of(queue.hold->members,
                                              [](const Ask* ask) { return ask->state == AskState::kPending; }),
           queue.path, "holds room for an ask that is not pending");
    for (const Limits* limits : {&queue.users, &queue.groups}) {
        for (const auto& [name, account] : limits->accounts) {
            const QuotaTotals& own = totals(&account);
            expect(own.agrees_with(account) && own.users == account.users, name,
                   "a user's or group's account differs from its applications");
        }
    }
}

Audit::Audit(bool slot_by_slot) : RollingCopy(slot_by_slot) {}
Audit::~Audit() = default;

// A new resource has every part read again, in wider rows.
Auditor& Audit::whole(Placer& placer) {
    if (!whole_ || whole_->asked.size() != placer.state.width()) {
        whole_.reset(new Auditor{{}, placer.state, placer});
        for (Parts* parts : {&asks_, &nodes_, &apps_}) parts->clear();
    }
    return *whole_;
}

void Audit::check_part(Placer& placer, Parts& parts, size_t part, const std::function<void(Auditor&)>& check) {
    placer.refresh();
    Auditor& sums = whole(placer);
    if (part < parts.size() && parts[part]) sums.include(*parts[part], kRefund);
    Auditor& own = *(replace(parts, part) = std::unique_ptr<Auditor>(new Auditor{{}, placer.state, placer}));
    check(own);
    sums.include(own, kCharge);
}

void Audit::read(Placer& placer, size_t part, const std::vector<const Ask*>& asks) {
    check_part(placer, asks_, part, [&](Auditor& auditor) {
        for (const Ask* ask : asks) auditor.check_ask(*ask);
    });
}

void Audit::read(Placer& placer, size_t part, const std::vector<const App*>& apps) {
    check_part(placer, apps_, part, [&](Auditor& auditor) {
        for (const App* app : apps) {
            if (app->queue) auditor.check_application(*app);
        }
    });
}

void Audit::read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) {
    check_part(placer, nodes_, part, [&](Auditor& auditor) {
        for (const Node* node : nodes) {
            auditor.check_node(*node);
            auditor.check_devices(*node);
        }
    });
}

void Audit::read_the_rest(Placer& placer) {
    Auditor& all = whole(placer);
    all.list = placer.state.checks.faults();
    for (const Parts* parts : {&asks_, &nodes_, &apps_}) {
        for (const auto& part : *parts) {
            for (const std::string& fault : part->list) all.note(fault);
        }
    }
    all.check_sums();
}

std::vector<std::string> Audit::take() {
    for (auto* parts : {&asks_, &nodes_, &apps_}) parts->clear();
    return std::move(std::exchange(whole_, nullptr)->list);
}

bool ThoroughAudit::check_sets(const Placer& placer) {
    constexpr size_t kTasksInSlice = 20'000;
    const ByText<TaskSet>& sets = placer.shapes.neighbours().sets();
    if (!sets_left_) {
        sets_left_.emplace();
        for (const auto& [filter, _] : sets) sets_left_->push_back(filter);
    }
    for (size_t work = 0; !sets_left_->empty(); sets_left_->pop_back()) {
        if (work > kTasksInSlice) return false;
        const auto entry = sets.find(sets_left_->back());
        if (entry == sets.end()) continue;
        audit_counts(entry->second, faults);
        for (const auto& counter : entry->second.counters) {
            work += 1 + entry->second.members.size();
            if (!counter->domains || !checked_domains_.insert(counter->domains).second) continue;
            audit_domains(placer.state, *counter->domains, faults);
            work += placer.state.nodes.by_name.size();
        }
    }
    return true;
}

bool ThoroughAudit::go_on(Placer& placer) {
    constexpr uint32_t kAsksInSlice = 20'000;
    constexpr size_t kNodesInSlice = 200'000;
    State& state = placer.state;
    placer.refresh();
    if (const uint32_t first = next_labelled_; first < state.asks.slots()) {
        audit_labelled(placer, first, next_labelled_ = std::min(first + kAsksInSlice, state.asks.slots()), faults);
        return false;
    }
    next_labelled_ = UINT32_MAX;
    if (!check_sets(placer)) return false;

    std::map<App*, Members> pending;
    for (size_t work = 0; next_pending_ < state.asks.slots() && work < kNodesInSlice; ++next_pending_) {
        Ask& ask = state.asks[next_pending_];
        // A gang is checked whole, at its first ask.
        const bool is_checked =
            ask.state == AskState::kPending && (!ask.app->starts_whole() || ask.app->pending.first() == &ask);
        if (is_checked) pending[ask.app].push_back(&ask);
        work += 4 + is_checked * state.nodes.by_name.size();
    }
    for (const auto& [app, asks] : pending) audit_parking(placer, *app, asks, faults);
    return next_pending_ >= state.asks.slots();
}

}  // namespace yk
