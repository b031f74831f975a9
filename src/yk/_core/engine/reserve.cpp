// Reservations. One record serves the ask, its application, the node and the partition, and ends in one place.
#include "engine.hpp"

namespace yk {

// Refuses an ask that is allocated or already reserved. Only asks that require the node may share it.
bool Engine::reserve(Ask& ask, Node& node) {
    if (ask.state != AskState::kPending || ask.reservation) return false;
    const Reservation* holder = node.reservations.front();
    if (holder && !(ask.requires_node() && holder->ask->requires_node())) return false;

    Reservation& reservation = reservation_slots_.acquire(0);
    ask.reservation = &reservation;
    reservation.ask = &ask;
    reservation.node = &node;
    reservation.at_home = {{}, &reservation, arrivals_, false};
    reservation.elsewhere = {{}, &reservation, arrivals_++, true};
    node.reservations.push_back(reservation);
    reservations_.push_back(reservation);
    timers_.set(reservation.timer, after(now_, kReservationTimeout + 1), TimerKind::kReservation, &reservation);
    if (!ask.requires_node()) wake(reservation.elsewhere);
    wake(reservation.at_home);
    if (!holder) reindex(node, false);
    events_.record({Subject::kNode, Change::kAdd, Detail::kNodeReservation, &node.name, &ask.key}, size_of(ask));
    return true;
}

// Does nothing to an ask without a reservation.
void Engine::unreserve(Ask& ask) {
    Reservation* reservation = std::exchange(ask.reservation, nullptr);
    if (!reservation) return;
    Node& node = *reservation->node;
    book_promise(*reservation, kRefund);
    recount(ask);
    ask.app->attempts.erase(reservation->at_home);
    ask.app->attempts.erase(reservation->elsewhere);
    timers_.cancel(reservation->timer);
    node.reservations.erase(*reservation);
    reservations_.erase(*reservation);
    reservation_slots_.retire(*reservation, 0);
    reindex(node, true);
    events_.record({Subject::kNode, Change::kRemove, Detail::kNodeReservation, &node.name, &ask.key}, size_of(ask));
}

// Ends a reservation whose ask stays pending.
void Engine::displace(Reservation& reservation) {
    Ask& ask = *reservation.ask;
    unreserve(ask);
    wake(ask);
}

void Engine::wake(Attempt& attempt) {
    App& app = *attempt.reservation->ask->app;
    app.attempts.wake(attempt);
    wake(app, kReservedPass);
}

bool Engine::visit_reservations(App& app, Wait& wait) {
    if (app.attempts.size() > 0 && !may_run(app, wait)) {
        app.attempts.wake_all();
        return false;
    }
    while (Attempt* attempt = app.attempts.next(openings_.now(), helps(*app.queue))) {
        Wait own(width());
        if (visit(*attempt, own)) return true;
        app.attempts.sleep(*attempt, own, openings_.now());
    }
    app.attempts.merge_into(wait);
    return false;
}

// An attempt at home need not wait for its node: any change to that wakes it.
bool Engine::visit(Attempt& attempt, Wait& wait) {
    Reservation& reservation = *attempt.reservation;
    Ask& ask = *reservation.ask;
    // Its gang has lost members since, and must now start whole.
    if (ask.app->starts_whole() || !ask.app->holding.empty()) {
        displace(reservation);
        return true;
    }
    if (const Obstacle stopped = quota_obstacle(ask)) {
        if (reservation.overdue) {
            displace(reservation);
            return true;
        }
        openings_.wait_at(stopped.quota->room_gate, size_of(ask), wait);
        return false;
    }
    Node* node = reservation.node;
    if (attempt.elsewhere) {
        if (!(node = find_node_for(ask))) wait_for_node(ask, wait);
    } else if (!fits(size_of(ask), free_[node->slot])) {
        if (!ask.requires_node() || ask.has_preempted) return false;
        // Which members of a gang may go depends on its tasks on other nodes too.
        openings_.wait_at(gang_changes_, {}, wait);
        if (minds_neighbours(ask)) openings_.wait_at(neighbour_gain_, {}, wait);
        return put_off() || preempt_on_required_node(ask, *node);
    } else if (!suits(ask, *node)) {
        // Its neighbours have changed since it reserved, unless they are its victims and have yet to go.
        if (!ask.has_preempted || !suits_without(ask, *node, neighbours_.leaving())) {
            displace(reservation);
            return true;
        }
        openings_.wait_at(neighbour_gain_, {}, wait);
        return false;
    }
    if (node) place(ask, *node);
    return node;
}

// An overdue reservation goes once its quota has no room for it, and a quota that fills wakes nobody of itself.
void Engine::wake_overdue_reservations() {
    overdue_at_risk_ = false;
    largest_overdue_.reset();
    for (Reservation& reservation : reservations_) {
        if (!reservation.overdue) break;
        raise_to(largest_overdue_, size_of(*reservation.ask));
        if (quota_obstacle(*reservation.ask)) wake(reservation.at_home);
    }
}

}  // namespace yk
