// The proof that parking hides nothing: whatever could move, the next step will reach.
#include "audit.hpp"
#include "packing.hpp"

namespace yk {

template <class T>
bool Auditor::will_be_reached(T& member, Pass pass, const Queue& container) const {
    const Turn<T>& turn = member.turn(pass);
    if (!turn.asleep()) return turn.awake();
    const auto helps = engine_.helps(container);
    for (const Sleeper* above = turn.sleeper; above; above = above->parent) {
        if (!helps(above->all, above->all_checked)) return false;
    }
    return helps(turn.sleeper->own, turn.sleeper->checked);
}

bool Auditor::will_be_reached(Queue& leaf, Pass pass) const {
    for (Queue* queue = &leaf; queue->parent; queue = queue->parent) {
        if (!will_be_reached(*queue, pass, *queue->parent)) return false;
    }
    return true;
}

bool Auditor::will_be_reached(App& app, Pass pass) const {
    return will_be_reached(*app.queue, pass) && will_be_reached(app, pass, *app.queue);
}

bool Auditor::has_node(const Ask& ask) const {
    engine_.plan_holds();
    const NodeFilter unheld = [&](const Node& node) { return !engine_.hold_against(ask, &node); };
    return engine_.scan_for_room(ask, &unheld) || (uses_drained(ask) && engine_.scan_drained(ask, &unheld));
}

// Members of one size fit or not whatever the order of placing them, so no later placement can have let them in.
bool Auditor::could_start_whole(App& app) const {
    const std::vector<Members> lineups = engine_.lineups(app);
    return !lineups.empty() && Packing(engine_, lineups[0]).is_uniform() && engine_.holds_.empty() &&
           !Engine::quota_obstacle(app, engine_.total_size(lineups[0])) &&
           Packing(engine_, lineups[0]).left_over(engine_.free_).empty() && engine_.fit_together(lineups[0]);
}

bool Auditor::could_move(const Ask& ask) const {
    const Obstacle stopped = engine_.obstacle(ask);
    if (stopped && stopped.kind != Obstacle::kQueueMaximum) return false;
    if (engine_.next_preemption(ask) <= engine_.now_) return true;
    if (stopped || ask.reservation) return false;
    if (ask.requires_node()) return engine_.usable_required_node(ask);
    return has_node(ask) || (engine_.may_reserve(ask) && engine_.scan_to_reserve(ask));
}

bool Auditor::could_move(const Attempt& attempt) const {
    const Ask& ask = *attempt.reservation->ask;
    if (engine_.quota_obstacle(ask)) return false;
    if (attempt.elsewhere) return !ask.requires_node() && has_node(ask);
    const Node& home = *attempt.reservation->node;
    return fits(engine_.size_of(ask), engine_.free_[home.slot]) && suits(ask, home);
}

bool Auditor::could_swap(const Ask& task) const {
    return task.group && !task.placeholder && std::ranges::any_of(task.group->replaceable, [&](Ask* placeholder) {
               return Engine::may_replace(task, *placeholder);
           });
}

void Auditor::check_parking(App& app) {
    const bool may_run = !Engine::full_queue_for(app) && !Engine::full_account_for(app) && app.holding.empty();
    Queue& leaf = *app.queue;
    const bool first_in_line = leaf.line.first_awake() == &app;
    expect(!first_in_line || (leaf.hold && leaf.hold->app == &app) || will_be_reached(leaf, kOrdinaryPass), app.name,
           "is first in line but parked without a hold");
    // The line reaches those that stand in it as the ones ahead start, and any change to it wakes its queue.
    const bool in_line = app.turn(kLinePass).awake() && leaf.policy.backfill == Backfill::kStrict;
    const bool leads = first_in_line || (leaf.hold && leaf.hold->app == &app);
    const bool served = leads ? will_be_reached(leaf, kOrdinaryPass) : in_line || Engine::is_held_in_line(app);
    const bool ordinary = will_be_reached(app, kOrdinaryPass), reserved = will_be_reached(app, kReservedPass);
    const bool swap = will_be_reached(app, kSwapPass);
    const bool may_start = may_run && !app.backoff_timer.running() && !served;
    if (app.starts_whole()) {
        expect(!may_start || ordinary || !could_start_whole(app), app.name, "is parked but its gang could start");
        return;
    }
    for (Ask& ask : app.asks) {
        if (ask.state != AskState::kPending) continue;
        expect(swap || !could_swap(ask), ask.key, "is parked but could replace a placeholder");
        if (!may_run) continue;
        if (may_start && !(in_line && &ask != app.pending.first()) &&
            !(ordinary && will_be_reached(ask, kOrdinaryPass, *app.queue))) {
            expect(!could_move(ask), ask.key, "is parked but could be placed, reserve or preempt");
        }
        if (!ask.reservation) continue;
        for (Attempt* attempt : {&ask.reservation->at_home, &ask.reservation->elsewhere}) {
            if (reserved && will_be_reached(*attempt, kReservedPass, *app.queue)) continue;
            expect(!could_move(*attempt), ask.key, "is parked on its reservation but could be placed");
        }
    }
}

}  // namespace yk
