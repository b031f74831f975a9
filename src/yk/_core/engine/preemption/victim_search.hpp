// The one search for victims. Each reason to evict describes its goal, with:
//
//   may_go(task)         whether it may be a victim at all
//   cost(task)           the cheapest is tried first
//   is_met()             whether enough have gone
//   helps(task)          whether its going would bring that nearer
//   take(task, unit)     the last word on the task and all that goes with it
//
// Victims are evicted in a transaction, so a goal judges the state as it would then be.
#pragma once

#include "placement/transaction.hpp"

namespace yk {

// A gang loses what it can spare, or else everything. Under the native policy placeholders are a gang with no spare.
inline bool takes_gang_along(const Ask& victim) {
    const App& app = *victim.app;
    return app.min_members ? app.missing() >= 0 : app.is_native && victim.placeholder;
}

// How many tasks go if this one does.
inline size_t unit_size(const Ask& task) {
    const App& app = *task.app;
    return !takes_gang_along(task) ? 1 : task.placeholder ? app.placeholders : app.tasks - app.releasing;
}

inline Time safe_until(const Ask& task) {
    return task.placeholder ? 0 : after(task.started, task.app->queue->effective.min_run_time);
}

// The time for which a plan is made, and the first after it at which an answer that it gave would differ.
struct Moment {
    bool has_reached(Time time) {
        if (time > at) changes_at = std::min(changes_at, time);
        return time <= at;
    }

    Time at;
    Time changes_at = kNever;
};

// SIZE_MAX if no number of tasks that are at most `largest` makes up for the lack.
size_t fewest_victims(Row lack, Row largest);

// Costs are worked out when candidates are added, so that later evictions do not reorder them.
template <class Goal, class Price>
struct Candidates {
    template <class Tasks>
    void add(const Tasks& tasks) {
        for (Ask& task : tasks) {
            if (task.state == AskState::kRunning && goal.may_go(task)) heap.emplace_back(goal.cost(task), &task);
        }
    }

    const Goal& goal;
    std::vector<std::pair<Price, Ask*>> heap = {};
};
template <class Goal>
auto candidates_for(const Goal& goal) {
    return Candidates<Goal, decltype(goal.cost(std::declval<Ask&>()))>{goal};
}

class VictimSearch : public Transaction {
  public:
    using Transaction::Transaction;

    Members victims() const { return plan().victims; }

    // Evicts the cheapest candidates that help, until the goal is met or `most` have gone. Says whether it is met.
    template <class Ranked, class Goal>
    bool run(Ranked& candidates, Goal& goal, size_t most = SIZE_MAX) {
        // A heap, since the first few nearly always suffice.
        auto& heap = candidates.heap;
        std::ranges::make_heap(heap, std::greater{});
        for (; !goal.is_met(); heap.pop_back()) {
            if (heap.empty() || most == 0) return false;
            std::ranges::pop_heap(heap, std::greater{});
            for (Ask* task : unit_to_evict(*heap.back().second, goal, most)) {
                evict(*task);
                --most;
            }
        }
        return true;
    }

    // The victim and all that goes with it; nothing if it may not go, or would not help.
    template <class Goal>
    const Members& unit_to_evict(Ask& victim, Goal& goal, size_t most = SIZE_MAX) {
        const App& app = *victim.app;
        const bool whole = takes_gang_along(victim);
        unit_.clear();
        if (victim.state != AskState::kRunning ||
            (whole && (app.tasks - app.releasing > most || refused_gangs_.contains(&app))) || !goal.helps(victim))
            return unit_;
        list_unit(victim, whole);
        const bool may_go = std::ranges::all_of(unit_, [&](const Ask* task) { return goal.may_go(*task); });
        if (may_go && goal.take(victim, unit_)) return unit_;
        if (whole) refused_gangs_.insert(&app);
        unit_.clear();
        return unit_;
    }

    // Spares each of these victims, or each whole gang, that suffices(spared) says the rest can do without. The last
    // get the first chance. A large gang is first tried by its tasks for which `matters` is true.
    using Suffices = std::function<bool(const Members& spared)>;
    using Matters = std::function<bool(const Ask&)>;
    void spare_needless(const Members& victims, const Suffices& suffices, const Matters& matters);
    void evict_needed(const Members& victims, const Suffices& suffices, const Matters& matters = nullptr) {
        for (Ask* victim : victims) evict(*victim);
        spare_needless(victims, suffices, matters);
    }

  private:
    void list_unit(Ask& victim, bool whole);

    Members unit_;
    std::set<const App*> refused_gangs_;
};

}  // namespace yk
