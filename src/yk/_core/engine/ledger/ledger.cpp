#include "ledger/ledger.hpp"

#include "placement/score.hpp"
#include "queueing/accounts.hpp"
#include "queueing/lead.hpp"
#include "queueing/ranking.hpp"

namespace yk {

namespace {

constexpr unsigned bit(AskState state) { return 1u << static_cast<unsigned>(state); }

// Where an ask may go from each state. Between leaving one set of accounts and joining the next it is kGone.
constexpr unsigned kNextStates[] = {
    /* kGone      */ bit(AskState::kPending) | bit(AskState::kSwapping) | bit(AskState::kRunning) |
        bit(AskState::kForeign) | bit(AskState::kClaiming),
    /* kPending   */ bit(AskState::kGone),
    /* kSwapping  */ bit(AskState::kGone),
    /* kRunning   */ bit(AskState::kGone) | bit(AskState::kReleasing),
    /* kReleasing */ bit(AskState::kGone),
    /* kForeign   */ bit(AskState::kGone),
    /* kClaiming  */ bit(AskState::kGone),
};

void note_room_taken(WakeLog& wakes, const App& app) {
    for (Account* account : app.accounts) wakes.open(account->room_taken);
}

// Queues that are out of budget share one order, in which only one key may change at a time.
void note_served(QueueTree& queues, Queue& leaf) {
    for (Queue* queue = &leaf; queue->parent; queue = queue->parent) {
        if (queue->parent->orders_by_resource() && !queue->is_spent) queue->last_served = ++queues.turns;
    }
}

}  // namespace

void Ledger::move_to(Ask& ask, AskState next) {
    state.checks.expect(kNextStates[static_cast<unsigned>(ask.state)] & bit(next),
                        "an ask made a forbidden change of state");
    ask.state = next;
    state.touch(ask);
}

void Ledger::book_pending(Ask& ask, Sign sign) {
    const Row size = ask.size();
    for (Queue* queue = ask.app->queue; queue; queue = queue->parent) add(queue->pending, size, sign);
    if (ask.placeholder) ask.app->pending_placeholders += sign;
    if (ask.requires_node()) ask.app->pending_on_required_nodes += sign;
}

// YuniKorn scores a node again only when one of its own allocations starts or ends there; so do we.
void Ledger::book_node(Ask& ask, Sign sign, bool rescore) {
    state.touch(ask);
    Node& node = *ask.node;
    add(node.free, ask.size(), -sign);
    if (ask.shape->needs_devices) book_devices(ask, sign);
    if (ask.state == AskState::kReleasing) node.releasing += sign;
    if (!ask.app) {
        add(node.usable, ask.size(), -sign);
        state.wakes.note_node_change();
        state.wakes.note_gain();
    }
    if (rescore) node.score = score(state, node);
    reindex(node, sign == kRefund);
}

void Ledger::book_devices(Ask& ask, Sign sign) {
    state.touch(ask);
    take_shares(ask, ask.node->devices, sign);
    if (!ask.app) take_shares(ask, ask.node->devices, sign, &Device::usable);
}

void Ledger::reindex(Node& node, bool gained) {
    WakeLog& wakes = state.wakes;
    ++wakes.version;
    placer.note_change(node);
    if (gained) wakes.note_gain();
    if (gained && node.open()) wakes.open(node);
    if (gained && !node.schedulable) wakes.open(wakes.drained_gains);
    for (Reservation& reservation : node.reservations) wake(reservation.at_home);
    if (!node.claims) return;
    node.claims_disturbed = wakes.version;
    for (Ask& ask : node.asks) {
        if (ask.state == AskState::kClaiming && ask.claim) wake(ask.claim->attempt);
    }
}

void Ledger::drop_hold(Queue& leaf) {
    App& app = *leaf.hold->app;
    stop_keeping(state, app);
    placer.holds.drop(leaf);
    if (app.is_native) give_up_place_if_idle(state, app);
}

void Ledger::book_usage(Ask& ask, Sign sign) {
    const Row size = ask.size();
    App& app = *ask.app;
    const bool any_overdue = !state.reservations.empty() && state.reservations.front()->overdue;
    for_each_quota(app, [&](Quota& quota) {
        add(quota.used, size, sign);
        if (any_overdue && (quota.promises || quota.keeper || !quota.has_room_for(overdue.largest)))
            overdue.at_risk = true;
        if (sign == kRefund) state.wakes.open(quota.room_freed);
    });
    if (sign == kCharge) note_room_taken(state.wakes, app);
    add(ask.placeholder ? app.placeholder_allocated : app.allocated, size, sign);
    (ask.placeholder ? app.placeholders : app.tasks) += sign;
    if (ask.originator && !ask.placeholder) app.originators += sign;
    if (ask.state == AskState::kReleasing) book_release(ask, sign);
    for (PastUse* use : app.uses) {
        use->accrue(state.now);
        add(use->held, size, sign);
    }

    Queue& leaf = *app.queue;
    leaf.allocations += sign;
    if (sign == kRefund) state.wakes.open(leaf.guarantee_freed);
    if (sign == kCharge) {
        raise_to(app.peak, ask.placeholder ? app.placeholder_allocated : app.allocated);
        raise_to(leaf.largest_allocation, size);
        lower_to_nonzero(leaf.least_parts, size);
        leaf.lowest_running_priority = std::min(leaf.lowest_running_priority, ask.priority);
    } else if (leaf.allocations == 0) {
        leaf.largest_allocation.reset();
        leaf.least_parts.reset();
        leaf.lowest_running_priority = INT32_MAX;
    }
}

void Ledger::book_release(Ask& ask, Sign sign) {
    App& app = *ask.app;
    if (!ask.placeholder) app.releasing += sign;
    if (ask.reason == ReleaseReason::kPreempted) {
        if (ask.placeholder) app.evicted_placeholders += sign;
        for (Queue* queue = app.queue; queue; queue = queue->parent) add(queue->preempting, ask.size(), sign);
    }
    if (!ask.leaves_its_quotas()) return;
    state.wakes.open(app.queue->guarantee_freed);
    for_each_quota(app, [&](Quota& quota) {
        add(quota.leaving, ask.size(), sign);
        if (quota.promises) state.wakes.open(quota.room_freed);
    });
}

// Quotas count it as used, so that nobody takes the room that its victims leave.
void Ledger::book_claim(Ask& ask, Sign sign) {
    ask.node->claims += sign;
    if (sign == kCharge) note_room_taken(state.wakes, *ask.app);
    state.wakes.open(ask.app->queue->guarantee_freed);
    for_each_quota(*ask.app, [&](Quota& quota) {
        add(quota.used, ask.size(), sign);
        add(quota.claimed, ask.size(), sign);
        if (sign == kRefund) state.wakes.open(quota.room_freed);
    });
    overdue.at_risk = true;
}

void Ledger::book_promise(Reservation& reservation, Sign sign) {
    state.touch(*reservation.ask);
    state.nodes.touch(*reservation.node);
    if (!reservation.promised) return;
    Node& node = *reservation.node;
    node.promised = sign == kCharge;
    for (const Reservation& other : node.reservations) node.promised |= other.promised && &other != &reservation;
    App& app = *reservation.ask->app;
    for_each_quota(app, [&](Quota& quota) {
        add(quota.promised, reservation.ask->size(), sign);
        quota.promises += sign;
        if (sign == kRefund) state.wakes.open(quota.room_freed);
    });
    state.wakes.open(app.queue->guarantee_freed);
    overdue.at_risk = true;
    state.wakes.note_gain();
}

void Ledger::book_resource_seconds(Ask& ask) {
    add_resource_seconds(ask, state.now, ask.app->resource_seconds[usage_of(ask)]);
    ask.since = state.now;
}

// An ask's key never changes, so one that comes back takes its original place.
void Ledger::enqueue(Ask& ask) {
    App& app = *ask.app;
    move_to(ask, AskState::kPending);
    ask.since = kLongAgo;
    ask.futile_attempts = 0;
    book_pending(ask, kCharge);
    app.pending.wake(ask);
    rank_path(state, app);
    wake(app, kOrdinaryPass);
    if (ask.group && !ask.placeholder) {
        ask.group->waiting.insert(ask.group->waiting.end(), &ask);
        if (app.placeholders) wake(app, kSwapPass);
    }
}

void Ledger::dequeue(Ask& ask) {
    if (ask.reservation) unreserve(ask);
    if (const auto& hold = ask.app->queue->hold;
        hold && hold->app == ask.app && std::ranges::count(hold->members, &ask))
        drop_hold(*ask.app->queue);
    if (ask.app->lead.ask == &ask) end_lead(state, *ask.app);
    if (state.unfinished_eviction.app == ask.app) state.unfinished_eviction.forget();
    move_to(ask, AskState::kGone);
    state.timers.cancel(ask.timer);
    book_pending(ask, kRefund);
    ask.app->pending.erase(ask);
    if (ask.group && !ask.placeholder) erase_likely_first(ask.group->waiting, ask);
}

void Ledger::occupy(const Placement& placement) {
    Ask& ask = *placement.ask;
    ask.node = placement.node;
    if (ask.shape->needs_devices) ask.devices = placement.devices;
    ask.node->asks.push_back(ask);
    book_node(ask, kCharge, ask.app);
    placer.shapes.recount(ask);
    if (ask.app && ask.app->topology) [[unlikely]]
        book_domain(*ask.app, *ask.node, kCharge);
}

void Ledger::vacate(Ask& ask) {
    book_node(ask, kRefund, ask.app);
    if (ask.shape->needs_devices) ask.devices.reset();
    Node& node = *std::exchange(ask.node, nullptr);
    node.asks.erase(ask);
    placer.shapes.recount(ask);
    if (ask.app && ask.app->topology) [[unlikely]]
        book_domain(*ask.app, node, kRefund);
}

void Ledger::charge(Ask& ask) {
    App& app = *ask.app;
    move_to(ask, AskState::kRunning);
    placer.shapes.recount(ask);
    ask.since = ask.started = ask.node->latest_start = state.now;
    state.nodes.touch(*ask.node);
    ++app.queue->started_total;
    if (state.queues.by_resource) note_served(state.queues, *app.queue);
    for_each_budget_of(ask, [](DisruptionBudget& budget) { budget.left += budget.left < budget.allowed; });
    placer.holds.expect_end(ask, after(state.now, ask.estimate));
    book_usage(ask, kCharge);
    rank_path(state, app);
    if (!app.counted_by_limits) count_in_limits(state, app, true);
    if (ask.placeholder) ask.group->replaceable.insert(ask.group->replaceable.end(), &ask);
    state.events.record_allocation(ask, Change::kAdd, Detail::kAppAlloc);
}

void Ledger::refund(Ask& ask, Detail why) {
    state.events.record_allocation(ask, Change::kRemove, why);
    if (ask.placeholder) {
        ask.group->replaceable.erase(&ask);
        record_placeholder(
            ask, why == Detail::kAllocReplaced ? &PlaceholderRecord::replaced : &PlaceholderRecord::timed_out);
    }
    ++ask.app->queue->ended_total;
    placer.holds.note_end(ask);
    state.timers.cancel(ask.timer);
    if (Claim* claim = std::exchange(ask.claim, nullptr)) {
        claim->victims.erase(&ask);
        if (claim->victims.empty()) wake(claim->attempt);
    }
    book_resource_seconds(ask);
    book_usage(ask, kRefund);
    rank_path(state, *ask.app);
    vacate(ask);
    ask.reason = ReleaseReason::kNone;
    ask.is_stuck = false;
    move_to(ask, AskState::kGone);
}

void Ledger::resize(Ask& ask, Row size) {
    state.touch(ask);
    const auto book = [&](Sign sign) {
        add(state.asks.total, ask.size(), sign);
        if (ask.state == AskState::kPending) book_pending(ask, sign);
        if (ask.reservation) book_promise(*ask.reservation, sign);
        if (ask.allocated()) book_usage(ask, sign);
        if (ask.node) book_node(ask, sign, false);
    };
    if (ask.allocated()) book_resource_seconds(ask);
    book(kRefund);
    placer.shapes.reshape(ask, [&](ShapeKey& key) { key.size.assign(size); });
    std::ranges::copy(size, state.asks.sizes[ask.slot].begin());
    if (ask.node) ask.devices = force_devices(*ask.shape, *ask.node, ask.devices);
    book(kCharge);
    ++state.wakes.version;
    if (!ask.app) return;
    rank_path(state, *ask.app);
    if (ask.app->lead.ask) stop_keeping(state, *ask.app);
    if (Hold* hold = ask.app->queue->hold.get(); hold && hold->app == ask.app) {
        hold->total = total_size(hold->members);
        placer.holds.forget_plan(*hold);
        state.wakes.note_gain();
    }
    wake_changed(ask);
    overdue.at_risk |= ask.reservation && ask.reservation->overdue;
}

}  // namespace yk
