// All-or-nothing gangs. Until it starts, a gang takes and reserves nothing, so two can never each hold half a cluster.
#include "actions/actions.hpp"
#include "queueing/accounts.hpp"
#include "queueing/shortage.hpp"

namespace yk {

namespace {

void wait_for_nodes(Placer& placer, const Members& members, Wait& wait) {
    WakeLog& wakes = placer.state.wakes;
    const Shape& shape = *members[0]->shape;
    if (any_minds_neighbours(members)) {
        wakes.wait_on(wakes.neighbour_gain, {}, wait);
    } else if (shape.requires_node() || shape.uses_drained || members[0]->app->passes_holds() ||
               std::ranges::count(members, &shape, &Ask::shape) < std::ssize(members)) {
        wakes.wait_on(wakes.any_gain, {}, wait);
    } else if (!placer.holds.all().empty()) {
        for (const Ask* member : members) note_refused_by_hold(*member, wait);
        wakes.wait_on(wakes.holds_change, shape.size, wait);
    } else {
        wait_for_node(placer, *members[0], {}, wait);
    }
}

}  // namespace

Outcome visit_gang(Ledger& ledger, App& app, Wait& wait) {
    constexpr size_t kLargeGang = 128;
    State& state = ledger.state;
    if (is_still_short(ledger.placer, app)) {
        wait_out(state.wakes, *app.shortage, wait);
        return Outcome::kNoNode;
    }
    if (app.pending.size() > kLargeGang && state.budget.brief) return Outcome::kPutOff;
    app.pending.wake_all();
    const std::vector<Members> candidates = lineups(state, app);
    if (candidates.empty()) return Outcome::kBlocked;
    state.touch(*candidates[0][0]);
    // Search again only after room has been freed. Another job's placement might by luck steer the packing heuristic to
    // a fit, but trying after each would be slow, and would make decisions depend on when the gang is woken.
    const uint64_t gains =
        std::max(gains_for(state.wakes, candidates.front()), gains_for(state.wakes, candidates.back()));
    const bool worth_a_try = std::exchange(app.tried_at, gains) != gains;
    Obstacle first_obstacle;
    for (const Members& members : candidates) {
        const Amount total = total_size(members);
        const Obstacle stopped = quota_obstacle(*members[0], total);
        if (&members == &candidates[0]) report_obstacle(state.events, *members[0], first_obstacle = stopped);
        if (stopped) {
            wait_for_quota(state.wakes, stopped.quota->room_freed, *members[0], total, wait);
            if (candidates.size() == 1) note_lack_of_quota(state, members, *stopped.quota);
        } else if (candidates.size() == 1 && note_lack_of_places(ledger.placer, members)) {
            wait_out(state.wakes, *app.shortage, wait);
        } else if (const auto placements = worth_a_try ? fit_together(ledger.placer, members) : std::nullopt) {
            if (std::ranges::any_of(members, &Ask::requires_node)) state.wakes.note_gain();
            for (const Placement& placement : *placements) place(ledger, placement);
            keep_place(state, app);
            return Outcome::kActed;
        } else {
            wait_for_nodes(ledger.placer, members, wait);
        }
    }
    const Members& members = candidates[0];
    // With more asks than it needs, which of them are smallest depends on the cluster's capacity. So a change of nodes
    // may give it a lineup that fits its quotas.
    if (app.pending.size() > members.size()) state.wakes.wait_on(state.wakes.node_changes, {}, wait);

    if (rules_out_preemption(first_obstacle, app, total_size(members))) return Outcome::kBlocked;
    if (next_preemption(state, members) <= state.now) {
        auto shortage = std::move(app.shortage);
        if (state.budget.brief) return Outcome::kPutOff;
        if (preempt_for(ledger, members)) return Outcome::kActed;
        if (state.count_move()) return Outcome::kPutOff;
        app.shortage = std::move(shortage);
    }
    const Time preemption = next_preemption(state, members);
    if (app.shortage) app.shortage->until = preemption;
    state.timers.set(members[0]->timer, preemption, TimerKind::kWakeAsk, members[0]);
    return Outcome::kNoNode;
}

// A gang that has lost a member gets the first look at any room, whichever queue's turn it is.
Outcome mend_a_gang(Ledger& ledger) {
    State& state = ledger.state;
    const uint64_t gains = state.wakes.gains + state.wakes.neighbour_gains;
    for (App* app : state.apps.mending) {
        if (app->mending_tried_at == gains) continue;
        Wait unused(state.width());
        wake(*app, kOrdinaryPass);  // its asks may be parked afresh, and the ordinary pass must learn on what
        if (const Outcome outcome = visit_pending(ledger, *app, unused); ends_step(outcome)) return outcome;
        if (hold_for_mending(ledger, *app)) return Outcome::kActed;
        app->mending_tried_at = gains;
    }
    return Outcome::kBlocked;
}

}  // namespace yk
