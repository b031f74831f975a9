// The ordinary pass over an application's pending asks: place, else reserve, else preempt, else park.
#include "engine.hpp"

namespace yk {

bool Engine::visit_pending(App& app, Wait& wait) {
    const bool held_in_line = app.queue->hold && is_held_in_line(app);
    // The line will come to those that stand in it; one that has stood aside must look again for itself.
    if (held_in_line && !app.turn(kLinePass).awake()) openings_.wait_at(any_gain_, {}, wait);
    if (held_in_line || !app.holding.empty() || !may_run(app, wait) || app.backoff_timer.running()) {
        // Openings will pass unseen while the application is held, so its asks must not rely on them.
        app.pending.wake_all();
        return false;
    }
    if (app.starts_whole()) return visit_gang(app, wait);
    const uint64_t backoff_asks = app.queue->policy.backoff_asks;
    const bool counts = backoff_asks > 0 && !app.queue->backfills() && app.pending.size() > backoff_asks;
    if (!std::exchange(app.counts_failures, counts) && counts) app.pending.wake_all();
    if (counts) return visit_counting_failures(app, wait);

    while (Ask* ask = app.pending.next(openings_.now(), helps(*app.queue))) {
        Wait own(width());
        if (visit(*ask, own) == Visit::kActed) return true;
        app.pending.sleep(*ask, own, openings_.now());
        if (--budget_ <= 0 && !options_.exhaustive) return true;
    }
    app.pending.merge_into(wait);
    return false;
}

// The back-off counts the asks that find no node in one visit, so those stay awake, to be counted in the next.
bool Engine::visit_counting_failures(App& app, Wait& wait) {
    const QueuePolicy& policy = app.queue->policy;
    std::vector<Ask*> failed;
    const auto put_back = [&] {
        for (Ask* ask : failed) app.pending.wake(*ask);
    };
    while (Ask* ask = app.pending.next(openings_.now(), helps(*app.queue))) {
        Wait own(width());
        const Visit outcome = visit(*ask, own);
        if (outcome == Visit::kActed) {
            put_back();
            rank_path(app);  // its priority was judged without them
            wake_app(app);
            return true;
        }
        if (outcome == Visit::kBlocked) {
            app.pending.sleep(*ask, own, openings_.now());
            continue;
        }
        app.pending.erase(*ask);
        failed.push_back(ask);
        wait.merge(own);
        if (failed.size() < policy.backoff_asks) continue;
        if (!app.pending.first_awake() && !app.pending.has_sleeper_after(*ask)) break;
        put_back();
        app.pending.wake_all();
        timers_.set(app.backoff_timer, after(now_, policy.backoff_delay), TimerKind::kBackoff, &app);
        wait = Wait(width());
        return false;
    }
    put_back();
    app.pending.merge_into(wait);
    return false;
}

Engine::Visit Engine::visit(Ask& ask, Wait& wait) {
    if (!checks_.hold(ask.state == AskState::kPending, "an ask that is not pending was in its application's order")) {
        ask.app->pending.erase(ask);
        rank_path(*ask.app);
        return Visit::kActed;
    }
    const Obstacle stopped = obstacle(ask);
    if (stopped || ask.over_queue_quota || ask.over_user_quota) report_obstacle(ask, stopped);
    if (stopped.quota) openings_.wait_at(stopped.quota->room_gate, size_of(ask), wait);
    if (stopped && stopped.kind != Obstacle::kQueueMaximum) return Visit::kBlocked;

    App& app = *ask.app;
    const auto acted = [&] {
        if (app.state == AppState::kAccepted) count_in_queues(app, true);
        return Visit::kActed;
    };
    Time revisit = kNever;
    if (!stopped && ask.requires_node()) return visit_required(ask, wait) == Visit::kActed ? acted() : Visit::kBlocked;
    // A reserved ask has just been tried on every node by the reserved pass.
    if (!stopped && !ask.reservation) {
        if (Node* node = find_node_for(ask)) {
            look_ahead(ask);
            place(ask, *node);
            return acted();
        }
        wait_for_node(ask, wait);
        if ((wait.may_reserve = may_reserve(ask))) {
            if (Node* node = find_node_to_reserve(ask); node && reserve(ask, *node)) return acted();
            wait_for_neighbours(ask, wait);
        } else if (!app.queue->backfills()) {
            if (now_ - ask.created > kReservationDelay) {
                openings_.wait_at(hold_ends_, size_of(ask), wait);
            } else {
                revisit = after(ask.created, kReservationDelay + 1);
            }
        }
    }
    if (next_preemption(ask) <= now_) {
        if (put_off()) return Visit::kActed;
        ask.since = now_;
        ask.refusals = is_beyond_guarantee(ask) ? std::min(ask.refusals + 1, kRefusalsBeforeRest) : 0;
        if (!ask.refusals && preempt_for(ask)) return acted();
    }
    if (ask.refusals == kRefusalsBeforeRest && app.queue->guaranteed.names_any() && is_beyond_guarantee(ask)) {
        openings_.wait_at(app.queue->guarantee_gate, size_of(ask), wait);
    }
    timers_.set(ask.timer, std::min(revisit, next_preemption(ask)), TimerKind::kWakeAsk, &ask);
    return stopped ? Visit::kBlocked : Visit::kNoNode;
}

// Fair sharing hops between applications and nodes, which leaves the processor no pattern to fetch ahead by.
void Engine::look_ahead(const Ask& ask) const {
    if (const Ask* next = ask.place.place == Turn<Ask>::kLine ? ask.place.next : nullptr) {
        prefetch<sizeof(Ask)>(next);
        if (next == &ask + 1) {
            prefetch<sizeof(Ask)>(next + 1);
            prefetch(size_of(ask).data() + 2 * width());
        }
    }
    if (binpacking_) return;
    if (const Node* node = index_.coming(2)) prefetch<2 * kCacheLine>(node);
    if (const Node* node = index_.coming(1)) {
        prefetch(free_[node->slot].data());
        prefetch(capacity_[node->slot].data());
        if (node->asks.back()) prefetch(&node->asks.back()->on_node);
    }
}

// The node may be drained: what must run on a node runs there regardless.
Node* Engine::usable_required_node(const Ask& ask) const {
    Node* node = find_node(ask.constraints->required_node);
    return node && suits(ask, *node) && fits(size_of(ask), capacity_[node->slot]) ? node : nullptr;
}

Engine::Visit Engine::visit_required(Ask& ask, Wait& wait) {
    if (ask.reservation) return Visit::kBlocked;
    Node* node = usable_required_node(ask);
    if (!node) {
        openings_.wait_at(node_changes_, size_of(ask), wait);
        wait_for_neighbours(ask, wait);
        return Visit::kBlocked;
    }
    if (Reservation* other = node->reservations.front(); other && !other->ask->requires_node()) displace(*other);
    if (node->reservations.empty() && fits(size_of(ask), free_[node->slot])) {
        note_gain();  // it heeds no hold, so they must plan again
        place(ask, *node);
    } else {
        reserve(ask, *node);
    }
    return Visit::kActed;
}

Obstacle Engine::quota_obstacle(const App& app, Row size) {
    for (Account* account : app.accounts) {
        if (!account->has_room_for(size)) return {Obstacle::kUserLimit, account};
    }
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        const bool has_room = queue->promises ? fits_under(size, queue->quota.maximum, spoken_for(*queue, *app.queue))
                                              : queue->quota.has_room_for(size);
        if (!has_room) return {Obstacle::kQueueMaximum, &queue->quota};
    }
    return {};
}

// The queue's usage as `leaf` must see it. Room that victims have left, one by one, is kept for those that evicted
// them.
Amount Engine::spoken_for(const Queue& queue, const Queue& leaf) {
    Amount used = queue.quota.used;
    for (size_t r = 0; queue.parent && r < used.size(); ++r) {
        used[r] += std::max<int64_t>(queue.promised[r] - leaf.promised[r] - queue.preempting[r], 0);
    }
    return used;
}

Obstacle Engine::obstacle(const Ask& ask) const {
    if (ask.awaits_placeholder()) return {Obstacle::kPlaceholders};
    return quota_obstacle(ask);
}

// An event for each change, not for each visit.
void Engine::report_obstacle(Ask& ask, Obstacle obstacle) {
    if (obstacle.kind == Obstacle::kPlaceholders) return;
    const auto report = [&](const char* message) {
        const std::string& queue = obstacle.quota ? obstacle.quota->queue->path : ask.app->queue_path;
        events_.record({Subject::kRequest, Change::kNone, Detail::kNone, &ask.key, &ask.app->name, message, &queue},
                       size_of(ask));
    };
    const bool over_user = obstacle.kind == Obstacle::kUserLimit, over_queue = obstacle.kind == Obstacle::kQueueMaximum;
    if (ask.over_user_quota != over_user)
        report(over_user ? "Exceeds a user or group limit in " : "Fits the user and group limits in ");
    ask.over_user_quota = over_user;
    if (over_user) return;
    if (ask.over_queue_quota != over_queue) report(over_queue ? "Exceeds the headroom of " : "Fits the headroom of ");
    ask.over_queue_quota = over_queue;
}

// A reservation closes a whole node, so it is not for asks that have a hold to respect.
bool Engine::may_reserve(const Ask& ask) const {
    return !ask.reservation && now_ - ask.created > kReservationDelay && !ask.app->queue->backfills() &&
           std::ranges::none_of(holds_, [&](const Hold* hold) { return came_later(ask, *hold); });
}

// Call straight after the search that failed.
void Engine::wait_for_node(const Ask& ask, Wait& wait) {
    wait_for_neighbours(ask, wait);
    if (uses_drained(ask)) openings_.wait_at(refused_by_hold_ ? any_gain_ : drained_gains_, size_of(ask), wait);
    if (refused_by_hold_) {
        // Every opening of a node is a gain too.
        wait.shortest = std::min(wait.shortest, ask.estimate);
        return openings_.wait_at(ask.reservation || may_reserve(ask) ? any_gain_ : holds_change_, size_of(ask), wait);
    }
    lower_to(wait.floor, size_of(ask));
    wait.nodes |= selector_bit(ask);
}

void Engine::wait_for_neighbours(const Ask& ask, Wait& wait) {
    if (!minds_neighbours(ask)) return;
    // A census opens for those that it does not count itself.
    if (is_counted(ask)) openings_.wait_at(neighbour_gain_, {}, wait);
    neighbours_.wait(ask, size_of(ask), wait);
}

// True only where that is plain without a look at other queues' allocations.
bool Engine::is_beyond_guarantee(const Ask& ask) const {
    for (const Queue* queue = ask.app->queue; queue; queue = queue->parent) {
        if (queue->guaranteed.names_any()) return queue == ask.app->queue && !queue->guarantees(size_of(ask));
    }
    return true;
}

Time Engine::next_preemption(const Ask& ask) const {
    if (!preemption_ || !ask.may_preempt || ask.has_preempted || ask.requires_node()) return kNever;
    if (ask.refusals == kRefusalsBeforeRest && is_beyond_guarantee(ask)) return kNever;
    const Time first = after(ask.created, ask.app->queue->policy.preemption_delay);
    return ask.since == kLongAgo ? first : std::max(first, after(ask.since, kPreemptionInterval));
}

Node* Engine::find_room(const Ask& ask, const NodeFilter* filter) {
    Node* node = options_.exhaustive ? scan_for_room(ask, filter)
                 : filter            ? index_.find(ask, size_of(ask), *filter)
                                     : index_.find(ask, size_of(ask));
    return node || !uses_drained(ask) ? node : scan_drained(ask, filter);
}

Node* Engine::find_node_for(const Ask& ask) {
    refused_by_hold_ = false;
    Node* node = find_room(ask);
    return node && !holds_.empty() ? heed_holds(ask, *node) : node;
}

Node* Engine::find_node_to_reserve(const Ask& ask) {
    return options_.exhaustive ? scan_to_reserve(ask) : index_.find_to_reserve(ask, size_of(ask));
}

}  // namespace yk
