// The scheduling loop. Each step finds the first ask, in YuniKorn's order, for which there is something to do.
#include "actions/actions.hpp"
#include "queueing/lead.hpp"
#include "queueing/measures.hpp"

namespace yk {

namespace {

Outcome visit(Ledger& ledger, Queue& queue, Pass pass);

Outcome visit_queues(Ledger& ledger, Order<Queue>& order, const Queue& parent, Pass pass) {
    State& state = ledger.state;
    while (Queue* child = next_to_visit(ledger.placer, order, parent)) {
        if (const Outcome outcome = visit(ledger, *child, pass); ends_step(outcome)) return outcome;
        Wait wait(state.width());
        child->child_order[pass].merge_into(wait);
        child->app_order[pass].merge_into(wait);
        if (pass == kOrdinaryPass && child->has_line()) wait_for_line(state.wakes, *child, wait);
        rest(state.wakes, order, *child, wait);
    }
    return Outcome::kBlocked;
}

// A queue has both children and applications only after a reload has changed its kind.
Outcome visit(Ledger& ledger, Queue& queue, Pass pass) {
    State& state = ledger.state;
    if (queue.child_order[pass].size()) {
        if (const Outcome outcome = visit_queues(ledger, queue.child_order[pass], queue, pass); ends_step(outcome))
            return outcome;
    }
    if (pass == kOrdinaryPass && queue.has_line()) {
        if (const Outcome outcome = visit_line(ledger, queue); ends_step(outcome)) return outcome;
    }
    while (App* app = next_to_visit(ledger.placer, queue.app_order[pass], queue)) {
        Wait wait(state.width());
        const Outcome outcome = pass == kOrdinaryPass   ? visit_pending(ledger, *app, wait)
                                : pass == kReservedPass ? visit_reservations(ledger, *app, wait)
                                                        : visit_swaps(ledger, *app, wait);
        if (ends_step(outcome)) return outcome;
        rest(state.wakes, queue.app_order[pass], *app, wait);
        if (must_pause(state)) return Outcome::kPutOff;
    }
    return Outcome::kBlocked;
}

// Brings the orders of queues and holds up to date, for as long as it lives.
class Ranks {
  public:
    explicit Ranks(Placer& placer) : measures_(refreshed(placer)) {
        if (placer.state.policy.native && placer.holds.all().size() > 0) placer.holds.sort();
    }

  private:
    static Placer& refreshed(Placer& placer) {
        if (placer.state.options.exhaustive) rebuild_orders(placer.state);
        placer.shapes.refresh_guards();
        return placer;
    }

    const Measures measures_;
};

// So that it makes no difference whether a call ended between two steps or within one.
void begin_a_step(Placer& placer) { const Ranks ranks(placer); }

Outcome step(Ledger& ledger) {
    State& state = ledger.state;
    Queue& root = *state.queues.root;
    const Ranks ranks(ledger.placer);
    if (Hold* hold = ledger.placer.holds.next_to_renew()) {
        if (state.budget.brief) return Outcome::kPutOff;
        ledger.placer.holds.renew(*hold);
        return Outcome::kActed;
    }
    if (ledger.are_overdue_at_risk()) ledger.wake_overdue_reservations();
    for (const Pass pass : kPasses) {
        if (pass == kOrdinaryPass && !state.apps.mending.empty()) {
            if (const Outcome outcome = mend_a_gang(ledger); ends_step(outcome)) return outcome;
        }
        if (root.child_order[pass].size() + root.app_order[pass].size() + root.line.size() == 0) continue;
        if (const Outcome outcome = visit(ledger, root, pass); ends_step(outcome)) return outcome;
    }
    return visit_queues(ledger, state.queues.spent, root, kOrdinaryPass);
}

// In a line too, which is where an application that has stood aside gets its first try to preempt.
void wake_on_time(Ask& ask) {
    wake_changed(ask);
    if (ask.state == AskState::kPending && ask.app->queue->has_line()) wake(*ask.app);
}

void fire(Ledger& ledger, const Timers::Entry& timer) {
    switch (timer.kind) {
        case TimerKind::kWakeAsk:
            return wake_on_time(*static_cast<Ask*>(timer.owner));
        case TimerKind::kStuck:
            return give_up_on(ledger, *static_cast<Ask*>(timer.owner));
        case TimerKind::kPatience:
            return on_patience_over(ledger.state, *static_cast<App*>(timer.owner));
        case TimerKind::kBackoff:
            ledger.state.touch(*static_cast<App*>(timer.owner));
            return wake(*static_cast<App*>(timer.owner), kOrdinaryPass);
        case TimerKind::kAppState:
            return on_state_timer(ledger, *static_cast<App*>(timer.owner));
        case TimerKind::kPlaceholders:
            return on_placeholder_timeout(ledger, *static_cast<App*>(timer.owner));
        case TimerKind::kReservation:
            static_cast<Reservation*>(timer.owner)->overdue = ledger.overdue.at_risk = true;
            return wake(static_cast<Reservation*>(timer.owner)->at_home);
        case TimerKind::kSweep:
            return sweep(ledger.state, *ledger.state.queues.root);
    }
}

}  // namespace

void advance(Ledger& ledger, Time now) {
    State& state = ledger.state;
    now = std::min(now, kNever - 1);
    while (state.timers.next_due() <= now) {
        const Timers::Entry timer = state.timers.pop();
        state.now = std::max(state.now, timer.due);
        fire(ledger, timer);
    }
    state.now = std::max(state.now, now);
    ledger.placer.shapes.sweep();
}

bool schedule(Ledger& ledger, Budget budget) {
    State& state = ledger.state;
    free_made_up_resources(ledger);  // in a brief call too, or a restart could change when a name is forgotten
    if (budget.brief && ledger.placer.index.is_stale()) return false;
    state.arrivals_examined = state.arrivals;
    ledger.placer.refresh();
    refresh_past_use(state);
    refresh_shares(state);
    // As in YuniKorn, a partition without capacity is left alone: nothing in it ages into a back-off.
    if (!state.nodes.total_capacity.names_any()) return true;
    state.progress.note_input();
    for (state.budget = budget; state.budget.steps > 0 && !state.has_made_last_move(); state.budget.spend(1)) {
        const Outcome outcome = step(ledger);
        if (outcome == Outcome::kPutOff) break;
        if (outcome != Outcome::kActed) {
            state.wakes.clear();
            state.unfinished_eviction.end();
            return true;
        }
        state.count_move();
    }
    if (!budget.brief) begin_a_step(ledger.placer);
    return false;
}

}  // namespace yk
