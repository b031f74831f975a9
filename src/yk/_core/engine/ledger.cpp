// The only code that moves amounts. Each book_ function serves both directions, so a refund mirrors its charge.
#include "engine.hpp"

namespace yk {

namespace {

constexpr unsigned bit(AskState state) { return 1u << static_cast<unsigned>(state); }

// Where an ask may go from each state. Between leaving one set of accounts and joining the next it is kGone.
constexpr unsigned kNextStates[] = {
    /* kGone      */ bit(AskState::kPending) | bit(AskState::kSwapping) | bit(AskState::kRunning) |
        bit(AskState::kForeign) | bit(AskState::kHolding),
    /* kPending   */ bit(AskState::kGone),
    /* kSwapping  */ bit(AskState::kGone),
    /* kRunning   */ bit(AskState::kGone) | bit(AskState::kReleasing),
    /* kReleasing */ bit(AskState::kGone),
    /* kForeign   */ bit(AskState::kGone),
    /* kHolding   */ bit(AskState::kGone),
};

}  // namespace

void Engine::move_to(Ask& ask, AskState state) {
    checks_.hold(kNextStates[static_cast<unsigned>(ask.state)] & bit(state), "an ask made a forbidden change of state");
    ask.state = state;
}

void Engine::book_pending(Ask& ask, Sign sign) {
    const Row size = size_of(ask);
    for (Queue* queue = ask.app->queue; queue; queue = queue->parent) add(queue->pending, size, sign);
}

// YuniKorn scores a node again only when one of its own allocations starts or ends there; so do we.
void Engine::book_node(Ask& ask, Sign sign, bool rescore) {
    Node& node = *ask.node;
    add(free_[node.slot], size_of(ask), -sign);
    if (!ask.app) {
        add(usable_[node.slot], size_of(ask), -sign);
        openings_.open(node_changes_);
        note_gain();
    }
    if (rescore) node.score = score(node);
    reindex(node, sign == kRefund);
}

void Engine::book_usage(Ask& ask, Sign sign) {
    const Row size = size_of(ask);
    App& app = *ask.app;
    const bool any_overdue = !reservations_.empty() && reservations_.front()->overdue;
    const auto book = [&](Quota& quota) {
        add(quota.used, size, sign);
        if (any_overdue && (quota.queue->promises || !quota.has_room_for(largest_overdue_))) overdue_at_risk_ = true;
        if (sign == kRefund) openings_.open(quota.room_gate);
    };
    add(ask.placeholder ? app.placeholder_allocated : app.allocated, size, sign);
    (ask.placeholder ? app.placeholders : app.tasks) += sign;
    for (Queue* queue = app.queue; queue; queue = queue->parent) book(queue->quota);
    for (Account* account : app.accounts) book(*account);
    if (ask.state == AskState::kReleasing && !ask.placeholder) app.releasing += sign;
    if (ask.reason == ReleaseReason::kPreempted) book_preempting(ask, sign);

    Queue& leaf = *app.queue;
    leaf.allocations += sign;
    if (sign == kRefund) openings_.open(leaf.guarantee_gate);
    if (sign == kCharge) {
        raise_to(app.peak, ask.placeholder ? app.placeholder_allocated : app.allocated);
        raise_to(leaf.largest_allocation, size);
        leaf.lowest_running_priority = std::min(leaf.lowest_running_priority, ask.priority);
    } else if (leaf.allocations == 0) {
        leaf.largest_allocation.reset();
        leaf.lowest_running_priority = INT32_MAX;
    }
}

void Engine::book_preempting(Ask& ask, Sign sign) {
    openings_.open(ask.app->queue->guarantee_gate);
    for (Queue* queue = ask.app->queue; queue; queue = queue->parent) {
        add(queue->preempting, size_of(ask), sign);
        if (queue->promises) openings_.open(queue->quota.room_gate);
    }
}

// Quotas count it as used, so that nobody takes the room that its victims leave.
void Engine::book_held(Ask& ask, Sign sign) {
    add(ask.app->held, size_of(ask), sign);
    ask.node->holders += sign;
    openings_.open(ask.app->queue->guarantee_gate);
    for_each_quota(*ask.app, [&](Quota& quota) {
        add(quota.used, size_of(ask), sign);
        if (sign == kRefund) openings_.open(quota.room_gate);
    });
    overdue_at_risk_ = true;
}

void Engine::book_promise(Reservation& reservation, Sign sign) {
    if (!reservation.promised) return;
    const Ask& ask = *reservation.ask;
    promised_nodes_[reservation.node->slot] = sign == kCharge;
    for (Queue* queue = ask.app->queue; queue; queue = queue->parent) {
        add(queue->promised, size_of(ask), sign);
        queue->promises += sign;
        if (sign == kRefund) openings_.open(queue->quota.room_gate);
    }
    overdue_at_risk_ = true;
    note_gain();
}

void Engine::add_resource_seconds(const Ask& ask, std::vector<double>& total) const {
    const double seconds = static_cast<double>(now_ - ask.since) / kSecond;
    total.resize(width());
    for (size_t r = 0; r < total.size(); ++r) total[r] += seconds * static_cast<double>(size_of(ask)[r]);
}

void Engine::book_resource_seconds(Ask& ask) {
    add_resource_seconds(ask, ask.app->resource_seconds[usage_of(ask)]);
    ask.since = now_;
}

// An ask's key never changes, so one that comes back takes its original place.
void Engine::enqueue(Ask& ask) {
    App& app = *ask.app;
    move_to(ask, AskState::kPending);
    ask.since = kLongAgo;
    ask.refusals = 0;
    book_pending(ask, kCharge);
    app.pending.wake(ask);
    rank_path(app);
    wake(app, kOrdinaryPass);
    if (ask.group && !ask.placeholder) {
        ask.group->waiting.insert(ask.group->waiting.end(), &ask);
        if (app.placeholders) wake(app, kSwapPass);
    }
}

// The caller ranks the application's path afterwards, once it has made its other changes.
void Engine::dequeue(Ask& ask) {
    if (ask.reservation) unreserve(ask);
    if (const auto& hold = ask.app->queue->hold;
        hold && hold->app == ask.app && std::ranges::count(hold->members, &ask)) {
        drop_hold(*ask.app->queue);
    }
    move_to(ask, AskState::kGone);
    timers_.cancel(ask.timer);
    book_pending(ask, kRefund);
    ask.app->pending.erase(ask);
    if (ask.group && !ask.placeholder) ask.group->waiting.erase(&ask);
}

void Engine::occupy(Ask& ask, Node& node) {
    ask.node = &node;
    node.asks.push_back(ask);
    book_node(ask, kCharge, ask.app);
    recount(ask);
}

void Engine::vacate(Ask& ask) {
    book_node(ask, kRefund, ask.app);
    std::exchange(ask.node, nullptr)->asks.erase(ask);
    recount(ask);
}

// The ask already occupies its node.
void Engine::charge(Ask& ask) {
    App& app = *ask.app;
    move_to(ask, AskState::kRunning);
    recount(ask);
    ask.since = now_;
    ++app.queue->started_total;
    ask.ends = after(now_, ask.estimate);
    if (tracks_endings_) endings_.insert(&ask);
    book_usage(ask, kCharge);
    rank_path(app);
    if (!app.counted_by_limits) count_in_limits(app, true);
    if (ask.placeholder) ask.group->replaceable.insert(ask.group->replaceable.end(), &ask);
    events_.record_allocation(ask, Change::kAdd, Detail::kAppAlloc, size_of(ask));
}

// Frees the node too.
void Engine::refund(Ask& ask, Detail why) {
    events_.record_allocation(ask, Change::kRemove, why, size_of(ask));
    if (ask.placeholder) ask.group->replaceable.erase(&ask);
    ++ask.app->queue->ended_total;
    if (ask.placeholder)
        record_placeholder(
            ask, why == Detail::kAllocReplaced ? &PlaceholderRecord::replaced : &PlaceholderRecord::timed_out);
    if (tracks_endings_) endings_.erase(&ask);
    if (!awaited_by_.empty()) note_victim_gone(ask);
    book_resource_seconds(ask);
    book_usage(ask, kRefund);
    rank_path(*ask.app);
    vacate(ask);
    ask.reason = ReleaseReason::kNone;
    move_to(ask, AskState::kGone);
}

void Engine::resize(Ask& ask, Row size) {
    if (std::ranges::equal(size, size_of(ask))) return;
    if (ask.state == AskState::kHolding) abort_holding(*ask.app);
    const auto book = [&](Sign sign) {
        add(total_asked_, size_of(ask), sign);
        if (ask.state == AskState::kPending) book_pending(ask, sign);
        if (ask.reservation) book_promise(*ask.reservation, sign);
        if (ask.allocated()) book_usage(ask, sign);
        if (ask.node) book_node(ask, sign, false);
    };
    if (ask.allocated()) book_resource_seconds(ask);
    book(kRefund);
    std::ranges::copy(size, sizes_[ask.slot].begin());
    book(kCharge);
    ++version_;
    if (!ask.app) return;

    rank_path(*ask.app);
    if (ask.state == AskState::kPending) wake(ask);
    if (ask.reservation) {
        overdue_at_risk_ |= ask.reservation->overdue;
        wake(ask.reservation->at_home);
        if (!ask.requires_node()) wake(ask.reservation->elsewhere);
    }
    if (ask.group) wake(*ask.app, kSwapPass);
    if (ask.allocated()) watch_quota_after_forced_charge(*ask.app->queue);
}

}  // namespace yk
