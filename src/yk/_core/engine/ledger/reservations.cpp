// The start and end of a reservation. actions/reserve.cpp makes use of it.
#include "ledger/ledger.hpp"
#include "placement/headroom.hpp"
#include "queueing/ranking.hpp"

namespace yk {

// Refuses an ask that is allocated or already reserved. Only asks that require the node may share it.
bool Ledger::reserve(Ask& ask, Node& node) {
    if (ask.state != AskState::kPending || ask.reservation) return false;
    const Reservation* other = node.reservations.front();
    if (other && !(ask.requires_node() && other->ask->requires_node())) return false;

    Reservation& reservation = *(ask.reservation = &reservations.acquire(0));
    reservation.ask = &ask;
    reservation.node = &node;
    reservation.at_home = {{}, &reservation, state.arrivals, false};
    reservation.elsewhere = {{}, &reservation, state.arrivals++, true};
    state.touch(ask);
    state.nodes.touch(node);
    node.reservations.push_back(reservation);
    state.reservations.push_back(reservation);
    if (state.policy.native) {
        reservation.overdue = overdue.at_risk = true;
    } else {
        state.timers.set(reservation.timer, after(state.now, kReservationTimeout + 1), TimerKind::kReservation,
                         &reservation);
    }
    if (!ask.requires_node()) wake(reservation.elsewhere);
    wake(reservation.at_home);
    if (!other) reindex(node, false);
    state.events.record({Subject::kNode, Change::kAdd, Detail::kNodeReservation, &node.name, &ask.key}, ask.size());
    return true;
}

// Does nothing to an ask without a reservation.
void Ledger::unreserve(Ask& ask) {
    Reservation* reservation = std::exchange(ask.reservation, nullptr);
    if (!reservation) return;
    Node& node = *reservation->node;
    book_promise(*reservation, kRefund);
    placer.shapes.recount(ask);
    ask.app->attempts.erase(reservation->at_home);
    ask.app->attempts.erase(reservation->elsewhere);
    state.timers.cancel(reservation->timer);
    node.reservations.erase(*reservation);
    state.reservations.erase(*reservation);
    reservations.retire(*reservation, 0);
    reindex(node, true);
    state.events.record({Subject::kNode, Change::kRemove, Detail::kNodeReservation, &node.name, &ask.key}, ask.size());
}

// Ends a reservation whose ask stays pending.
void Ledger::displace(Reservation& reservation) {
    Ask& ask = *reservation.ask;
    unreserve(ask);
    wake(ask);
}

void Ledger::promise(Reservation& reservation) {
    reservation.promised = true;
    book_promise(reservation, kCharge);
    placer.shapes.recount(*reservation.ask);
}

// An overdue reservation goes once its quota has no room for it, and a quota that fills wakes nobody of itself. Nor
// does a keeper that comes to bind it, as one may at any gain.
void Ledger::wake_overdue_reservations() {
    overdue.at_risk = state.queues.has_new_keeper = false;
    overdue.kept_at.reset();
    overdue.largest.reset();
    for (Reservation& reservation : state.reservations) {
        if (!reservation.overdue) break;
        raise_to(overdue.largest, reservation.ask->size());
        for_each_quota(*reservation.ask->app, [&](const Quota& quota) {
            if (quota.keeper) overdue.kept_at = state.wakes.gains;
        });
        if (quota_obstacle(*reservation.ask)) wake(reservation.at_home);
    }
}

}  // namespace yk
