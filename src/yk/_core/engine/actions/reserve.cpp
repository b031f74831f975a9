// The pass over an application's reservations: each ask is tried on its own node, and then on the others.
#include "actions/actions.hpp"

namespace yk {

namespace {

bool has_headroom_but_for_claims(const Ask& ask) {
    bool fit = true;
    for_each_quota(*ask.app, [&](const Quota& quota) {
        Amount used = spoken_for(quota, ask);
        subtract(used, quota.claimed);
        fit &= !quota.bounded || fits_under(ask.size(), quota.maximum, used);
    });
    return fit;
}

// A reservation has two attempts: one on the reserved node, its *home*, and one on all others. The first needs no
// `wait` for its node, since any change to that node wakes it.
Outcome visit(Ledger& ledger, Attempt& attempt, Wait& wait) {
    WakeLog& wakes = ledger.state.wakes;
    Reservation& reservation = *attempt.reservation;
    Ask& ask = *reservation.ask;
    Node& home = *reservation.node;
    const auto give_up = [&] {
        ledger.displace(reservation);
        return Outcome::kActed;
    };
    const auto start_on = [&](Node& node) {
        place(ledger, ask, node);
        return Outcome::kActed;
    };
    const auto wait_on = [&](WakeCondition& condition, Row size) {
        wakes.wait_on(condition, size, wait);
        return Outcome::kBlocked;
    };

    // Its gang has lost members since, and must now start whole.
    if (ask.app->starts_whole() || !ask.app->may_start_tasks()) return give_up();
    if (const Obstacle stopped = quota_obstacle(ask)) {
        // A claim counts in its quotas while its victims still do, which may overfill them for a while. That must not
        // stop an ask that has evicted for its own room from starting on its reserved node.
        const bool heeds_claims = !reservation.promised || attempt.elsewhere || ledger.state.claims.empty();
        if (heeds_claims || !has_headroom_but_for_claims(ask))
            return reservation.overdue ? give_up()
                                       : wait_on(heeds_claims ? stopped.quota->room_freed : wakes.any_gain, ask.size());
    }
    if (attempt.elsewhere) {
        const Found found = find_node(ledger.placer, ask);
        if (found.node) return start_on(*found.node);
        wait_for_node(ledger.placer, ask, found, wait);
        return Outcome::kNoNode;
    }
    const Fit fit = evaluate(*ask.shape, home, kOnOwnNode);
    if (fit) {
        if (ask.app->is_native) wakes.note_gain();  // it heeds no hold
        return start_on(home);
    }
    if (ask.app->is_native && !usable_required_node(ledger.state, *ask.shape)) return give_up();
    if (!fit.lacks_room()) {
        // A rule about other tasks refuses the node. Keep the reservation only if the ask's victims are the cause,
        // since they are about to go.
        const bool will_suit =
            ask.has_preempted && evaluate_without(*ask.shape, home, ledger.placer.shapes.neighbours().leaving());
        return will_suit ? wait_on(wakes.neighbour_gain, {}) : give_up();
    }
    if (!ask.requires_node() || ask.has_preempted) return Outcome::kNoNode;
    if (ledger.state.budget.brief) return Outcome::kPutOff;
    if (preempt_on_required_node(ledger, ask, home)) return Outcome::kActed;
    if (ask.minds_neighbours()) wait_on(wakes.neighbour_gain, {});
    // Which members of a gang may go depends on its tasks on other nodes too.
    return wait_on(wakes.gang_changes, {});
}

}  // namespace

Outcome visit_reservations(Ledger& ledger, App& app, Wait& wait) {
    if (app.attempts.size() > 0 && !may_run(ledger.state, app, wait)) {
        app.attempts.wake_all();
        return Outcome::kBlocked;
    }
    while (Attempt* attempt = next_to_visit(ledger.placer, app.attempts, *app.queue)) {
        Wait own(ledger.state.width());
        if (const Outcome outcome =
                attempt->claim ? visit_claim(ledger, *attempt->claim, own) : visit(ledger, *attempt, own);
            ends_step(outcome))
            return outcome;
        app.attempts.park(*attempt, own, ledger.state.wakes.now());
        if (must_pause(ledger.state)) return Outcome::kPutOff;
    }
    app.attempts.merge_into(wait);
    return Outcome::kBlocked;
}

}  // namespace yk
