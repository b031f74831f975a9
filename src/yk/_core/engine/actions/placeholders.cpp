// The pass that gives real tasks their placeholders' places.
#include "actions/actions.hpp"

namespace yk {

// Finds one swap: the first waiting task for which a placeholder of its group is on a node that the task may use. A
// placeholder that is too small for the task is released instead. If there is no such pair, the first task looks for
// room on another node, and its group's oldest placeholder is released for it.
Outcome visit_swaps(Ledger& ledger, App& app, Wait& wait) {
    State& state = ledger.state;
    if (app.paused) return Outcome::kBlocked;
    struct Match {
        Ask *task = nullptr, *placeholder = nullptr;
        bool comes_after(const Ask& other) const { return !task || Ask::before(other, *task); }
    } direct, elsewhere;
    // Pairs tested. Past that many, the first task that has none goes elsewhere.
    constexpr size_t kMostPairs = 1 << 18;
    size_t pairs = 0;

    for (auto& [_, group] : app.task_groups) {
        const Shape* stuck = nullptr;
        for (Ask* task : group.waiting) {
            if (group.replaceable.empty() || pairs > kMostPairs || !direct.comes_after(*task)) break;
            if (task->shape == stuck) continue;
            const auto usable = std::ranges::find_if(group.replaceable, [&](Ask* placeholder) {
                return !fits(task->size(), placeholder->size()) || may_replace(*task, *placeholder);
            });
            if (usable != group.replaceable.end()) {
                direct = {task, *usable};
                break;
            }
            if (elsewhere.comes_after(*task)) elsewhere = {task, *group.replaceable.begin()};
            if (task->minds_neighbours()) state.wakes.wait_on(state.wakes.neighbour_gain, {}, wait);
            stuck = task->shape;
            pairs += group.replaceable.size();
            state.budget.spend(group.replaceable.size() / 32);
        }
    }

    if (const auto [task, placeholder] = direct; task && fits(task->size(), placeholder->size())) {
        begin_swap(ledger, *task, *placeholder, nullptr);
    } else if (task) {
        state.events.record_request(*placeholder, "Released: the placeholder is smaller than its task ", &task->key,
                                    task->size());
        ask_to_release(ledger, *placeholder, Cause::for_ask(Cause::kPlaceholderTooSmall, *task));
    } else if (!elsewhere.task) {
        return Outcome::kBlocked;
    } else if (const Found found = find_node_instead_of(ledger.placer, *elsewhere.task, *elsewhere.placeholder);
               found.node) {
        begin_swap(ledger, *elsewhere.task, *elsewhere.placeholder, found.node);
    } else {
        wait_for_node(ledger.placer, *elsewhere.task, found, wait);
        return Outcome::kNoNode;
    }
    return Outcome::kActed;
}

}  // namespace yk
