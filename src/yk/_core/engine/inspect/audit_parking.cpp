// The proof that parking hides nothing: whatever could move, the next step will reach.
#include "inspect/audit.hpp"
#include "preemption/plans.hpp"
#include "queueing/parking.hpp"

namespace yk {

namespace {

template <class T>
bool will_be_reached(Placer& placer, T& member, Pass pass, const Queue& container) {
    const Turn<T>& turn = member.turn(pass);
    if (!turn.is_parked()) return turn.awake();
    for (const Parked* above = turn.parked; above; above = above->parent) {
        if (!could_end(placer, above->all, above->all_checked, container)) return false;
    }
    return could_end(placer, turn.parked->own, turn.parked->checked, container);
}

bool will_be_reached(Placer& placer, Queue& queue, Pass pass) {
    if (queue.is_spent && pass == kOrdinaryPass) return will_be_reached(placer, queue, pass, *placer.state.queues.root);
    return !queue.parent ||
           (will_be_reached(placer, queue, pass, *queue.parent) && will_be_reached(placer, *queue.parent, pass));
}

bool has_node(Placer& placer, const Ask& ask) {
    placer.holds.plan();
    const NodeFilter unheld = [&](const Node& node) { return !placer.holds.against(ask, &node); };
    return scan_for_room(placer.state, *ask.shape, &unheld);
}

// Members of one size fit or not whatever the order of placing them, so no later placement can have let them in.
bool could_start_whole(Placer& placer, App& app) {
    const std::vector<Members> candidates = lineups(placer.state, app);
    if (candidates.empty() || !placer.holds.all().empty() || quota_obstacle(candidates[0])) return false;
    const Packing packing(placer.state.nodes, candidates[0]);
    return packing.is_uniform() && packing.leaves_none_over(kFree, placer.state.budget) &&
           fit_together(placer, candidates[0]);
}

bool could_move(Placer& placer, const Ask& ask) {
    const State& state = placer.state;
    const Obstacle stopped = obstacle(ask);
    if (stopped && stopped.kind != Obstacle::kQueueMaximum) return false;
    if (next_preemption(state, ask) <= state.now) return true;
    if (stopped || ask.reservation) return false;
    if (ask.requires_node()) return usable_required_node(state, *ask.shape);
    return has_node(placer, ask) || (may_reserve(placer, ask) && scan_to_reserve(state, *ask.shape));
}

bool could_move(Placer& placer, const Attempt& attempt) {
    const Ask& ask = *attempt.reservation->ask;
    if (quota_obstacle(ask)) return false;
    return attempt.elsewhere ? !ask.requires_node() && has_node(placer, ask)
                             : bool(evaluate(*ask.shape, *attempt.reservation->node, kOnOwnNode));
}

bool could_swap(const Ask& task) {
    return task.group && !task.placeholder && std::ranges::any_of(task.group->replaceable, [&](Ask* placeholder) {
               return may_replace(task, *placeholder);
           });
}

}  // namespace

void audit_parking(Placer& placer, App& app, const Members& asks, Faults& faults) {
    Queue& leaf = *app.queue;
    const auto app_is_reached = [&](Pass pass) {
        return will_be_reached(placer, leaf, pass) && will_be_reached(placer, app, pass, leaf);
    };
    const bool may_run = !is_capped(app) && app.may_start_tasks();
    const bool first_in_line = leaf.line.first_awake() == &app, is_holder = leaf.hold && leaf.hold->app == &app;
    faults.expect(!first_in_line || is_holder || will_be_reached(placer, leaf, kOrdinaryPass), app.name,
                  "is first in line but parked without a hold");
    // The line reaches those that stand in it as the ones ahead start, and any change to it wakes its queue.
    const bool in_line = app.turn(kLinePass).awake() && leaf.policy.backfill == Backfill::kStrict;
    const bool served =
        first_in_line || is_holder ? will_be_reached(placer, leaf, kOrdinaryPass) : in_line || is_held_in_line(app);
    const bool ordinary = app_is_reached(kOrdinaryPass), reserved = app_is_reached(kReservedPass),
               swap = app_is_reached(kSwapPass);
    const bool may_start = may_run && !app.backoff_timer.running() && !served;
    if (app.starts_whole())
        return faults.expect(!may_start || ordinary || !could_start_whole(placer, app), app.name,
                             "is parked but its gang could start");
    for (Ask* pending : asks) {
        Ask& ask = *pending;
        faults.expect(swap || app.paused || !could_swap(ask), ask.key, "is parked but could replace a placeholder");
        if (may_start && !(in_line && &ask != (is_holder ? leaf.hold->members[0] : app.pending.first())) &&
            !(ordinary && will_be_reached(placer, ask, kOrdinaryPass, leaf)))
            faults.expect(!could_move(placer, ask), ask.key, "is parked but could be placed, reserve or preempt");
        if (!may_run || !ask.reservation) continue;
        for (Attempt* attempt : {&ask.reservation->at_home, &ask.reservation->elsewhere}) {
            if (reserved && will_be_reached(placer, *attempt, kReservedPass, leaf)) continue;
            faults.expect(!could_move(placer, *attempt), ask.key, "is parked on its reservation but could be placed");
        }
    }
}

}  // namespace yk
