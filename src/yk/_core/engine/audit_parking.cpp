// The proof that parking hides nothing: whatever could move, the next step will reach.
#include "audit.hpp"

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

bool Auditor::will_be_reached(App& app, Pass pass) const {
    for (Queue* queue = app.queue; queue->parent; queue = queue->parent) {
        if (!will_be_reached(*queue, pass, *queue->parent)) return false;
    }
    return will_be_reached(app, pass, *app.queue);
}

bool Auditor::could_move(const Ask& ask) const {
    const Obstacle stopped = engine_.obstacle(ask);
    if (stopped && stopped.kind != Obstacle::kQueueMaximum) return false;
    if (engine_.next_preemption(ask) <= engine_.now_) return true;
    if (stopped || ask.reservation) return false;
    if (ask.requires_node()) return engine_.usable_required_node(ask);
    return engine_.scan_for_room(ask) || (engine_.may_reserve(ask) && engine_.scan_to_reserve(ask));
}

bool Auditor::could_move(const Attempt& attempt) const {
    const Ask& ask = *attempt.reservation->ask;
    if (engine_.quota_obstacle(ask)) return false;
    if (attempt.elsewhere) return !ask.requires_node() && engine_.scan_for_room(ask);
    return fits(engine_.size_of(ask), engine_.free_[attempt.reservation->node->slot]);
}

bool Auditor::could_swap(const Ask& task) const {
    return task.group && !task.placeholder && std::ranges::any_of(task.group->replaceable, [&](const Ask* placeholder) {
               return allows(task, *placeholder->node);
           });
}

void Auditor::check_parking(App& app) {
    const bool may_run = !Engine::full_queue_for(app) && !Engine::full_account_for(app);
    const bool ordinary = will_be_reached(app, kOrdinaryPass), reserved = will_be_reached(app, kReservedPass);
    const bool swap = will_be_reached(app, kSwapPass);
    for (Ask& ask : app.asks) {
        if (ask.state != AskState::kPending) continue;
        expect(swap || !could_swap(ask), ask.key, "is parked but could replace a placeholder");
        if (!may_run) continue;
        if (!app.backoff_timer.running() && !(ordinary && will_be_reached(ask, kOrdinaryPass, *app.queue))) {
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
