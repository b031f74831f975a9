#include "preemption/sparing.hpp"

#include "base/sort.hpp"
#include "placement/evaluate.hpp"
#include "placement/headroom.hpp"
#include "preemption/victim_search.hpp"

namespace yk {

bool spare_needless_victims(Plan& plan, const Prices& prices, Row total, Budget& budget) {
    const App& app = *plan.placements.front().ask->app;
    std::unordered_set<const DomainCounts*> heeded;
    for (const Placement& placement : plan.placements)
        for_each_counter_over(*placement.ask->shape, [&](const DomainCounts& counter) { heeded.insert(&counter); });
    VictimSearch search(!heeded.empty());
    std::unordered_multimap<const Node*, const Placement*> by_node;
    for (const Placement& placement : plan.placements) {
        search.place(placement);
        search.charge(*placement.ask, kRefund);
        by_node.emplace(placement.node, &placement);
    }
    const auto is_heeded = [&](const Ask* task) { return is_counted_by_any(*task, heeded); };
    const auto is_in_the_way = [&](const Ask* spared) {
        const auto [first, last] = by_node.equal_range(spared->node);
        return std::any_of(first, last, [&](const auto& entry) {
            const Placement& placement = *entry.second;
            if (is_overdrawn(*placement.ask, *placement.node)) return true;
            if (!is_heeded(spared)) return false;
            Transaction without_member;
            without_member.uncount(*placement.ask);
            return is_kept_apart(*placement.ask->shape, *placement.node);
        });
    };
    // A test of all the rules takes as long as the job is large, so it comes last, and only for tasks that they count.
    // After very many, such tasks stay victims.
    constexpr size_t kMostTested = 1 << 18;
    size_t tested = 0;
    const auto rules_hold = [&] {
        if (heeded.empty()) return true;
        tested += plan.placements.size();
        budget.spend(plan.placements.size() / 4);
        return fit_in_turn(plan.placements, kNeighbours);
    };
    sort_by_key(plan.victims, [&](const Ask* victim) { return prices.of(*victim); });
    const auto suffices = [&](const Members& spared) {
        return std::ranges::none_of(spared, is_in_the_way) && fits_settled_quotas(app, total) &&
               (std::ranges::none_of(spared, is_heeded) || (tested < kMostTested && rules_hold()));
    };
    search.evict_needed(plan.victims, suffices, [&](const Ask& task) { return by_node.contains(task.node); });
    plan.victims = search.victims();
    return fits_settled_quotas(app, total) && rules_hold();
}

}  // namespace yk
