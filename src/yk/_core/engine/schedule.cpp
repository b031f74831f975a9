// The scheduling loop. Each step finds the first ask, in YuniKorn's order, for which there is something to do.
#include "engine.hpp"

namespace yk {

bool Engine::schedule(size_t steps, bool lightly) {
    if ((lightly_ = lightly) && index_stale_) return false;
    arrivals_examined_ = arrivals_;
    refresh_index();
    refresh_shares();
    // As in YuniKorn, a partition without capacity is left alone: nothing in it ages into a back-off.
    if (!root_->quota.bounded) return true;
    for (budget_ = static_cast<ptrdiff_t>(steps); budget_ > 0; --budget_) {
        if (step()) continue;
        openings_.clear();
        return true;
    }
    return false;
}

// True if the step is to be left for a call that may take long. The caller then changes nothing, and says it acted.
bool Engine::put_off() {
    if (lightly_) budget_ = 0;
    return lightly_;
}

bool Engine::step() {
    if (options_.exhaustive) rebuild_orders();
    if (!holding_apps_.empty() && start_a_held_gang()) return true;
    if (overdue_at_risk_) wake_overdue_reservations();
    for (const Pass pass : kPasses) {
        if (root_->child_order[pass].size() + root_->app_order[pass].size() + root_->line.size() > 0 &&
            visit(*root_, pass))
            return true;
    }
    return false;
}

// A queue has both children and applications only after a reload has changed its kind.
bool Engine::visit(Queue& queue, Pass pass) {
    while (Queue* child = queue.child_order[pass].next(openings_.now(), helps(queue))) {
        if (visit(*child, pass)) return true;
        Wait wait(width());
        child->child_order[pass].merge_into(wait);
        child->app_order[pass].merge_into(wait);
        if (pass == kOrdinaryPass && child->backfills()) wait_for_line(*child, wait);
        rest(queue.child_order[pass], *child, wait);
    }
    if (pass == kOrdinaryPass && queue.backfills() && visit_line(queue)) return true;
    while (App* app = queue.app_order[pass].next(openings_.now(), helps(queue))) {
        Wait wait(width());
        const bool acted = pass == kOrdinaryPass   ? visit_pending(*app, wait)
                           : pass == kReservedPass ? visit_reservations(*app, wait)
                                                   : visit_swaps(*app, wait);
        if (acted) return true;
        rest(queue.app_order[pass], *app, wait);
    }
    return false;
}

}  // namespace yk
