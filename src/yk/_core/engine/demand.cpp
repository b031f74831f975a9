// What more nodes would help. Each ask counted uses up quota, so an autoscaler never buys room that a quota forbids.
#include <unordered_map>

#include "packing.hpp"
#include "report.hpp"

namespace yk {

struct Reporter::Demand {
    Amount& used(const Quota& quota) { return trial_usage.try_emplace(&quota, quota.used).first->second; }

    bool whole_gangs = false;
    std::unordered_map<const Quota*, Amount> trial_usage;
    std::unordered_map<const Quota*, int64_t> newly_running;
    std::vector<const Ask*> asks;
};

namespace {

template <class T>
void sort_for_visit(std::vector<const T*>& members) {
    std::ranges::sort(members, [](const T* a, const T* b) { return T::before(*a, *b, kOrdinaryPass); });
}

}  // namespace

Table Reporter::demand(bool whole_gangs) {
    engine_.refresh_index();
    engine_.refresh_shares();
    Demand demand;
    demand.whole_gangs = whole_gangs;
    collect_demand(*engine_.root_, demand);
    return describe(demand.asks);
}

void Reporter::collect_demand(const Queue& queue, Demand& demand) {
    std::vector<const Queue*> children;
    for (const auto& [_, child] : queue.children) children.push_back(child);
    sort_for_visit(children);
    for (const Queue* child : children) collect_demand(*child, demand);

    std::vector<const App*> apps;
    for (const App& app : queue.apps) {
        if (app.pending.size() > 0) apps.push_back(&app);
    }
    sort_for_visit(apps);
    for (const App* app : apps) collect_demand(engine_.apps_[app->slot], demand);
}

void Reporter::collect_demand(App& app, Demand& demand) {
    std::set<const Ask*> homeless;
    if (app.starts_whole()) {
        const std::vector<Members> lineups = engine_.lineups(app);
        if (lineups.empty()) return;
        for (const Ask* member : Packing(engine_, lineups[0]).left_over(engine_.free_)) homeless.insert(member);
        if (demand.whole_gangs && !homeless.empty()) homeless.insert(lineups[0].begin(), lineups[0].end());
    }
    std::vector<const Quota*> quotas(app.accounts.begin(), app.accounts.end()), joins;
    const bool starting = app.state == AppState::kAccepted;
    if (starting && !app.counted_by_limits) joins = quotas;
    for (const Queue* queue = app.queue; queue; queue = queue->parent) {
        // The root's maximum is the cluster, which is what would grow.
        if (queue->parent) quotas.push_back(&queue->quota);
        if (starting && !app.counted_by_queue) joins.push_back(&queue->quota);
    }
    const auto is_full = [&](const Quota* quota) {
        return quota->max_applications && quota->applications + demand.newly_running[quota] >= quota->max_applications;
    };
    if (std::ranges::any_of(joins, is_full)) return;

    std::vector<const Ask*> pending;
    for (const Ask& ask : app.asks) {
        if (ask.state == AskState::kPending && !ask.awaits_placeholder()) pending.push_back(&ask);
    }
    sort_for_visit(pending);
    for (const Ask* ask : pending) {
        const Row size = engine_.size_of(*ask);
        const auto has_room = [&](const Quota* quota) { return fits_under(size, quota->maximum, demand.used(*quota)); };
        if (!std::ranges::all_of(quotas, has_room)) continue;
        for (const Quota* quota : quotas) add(demand.used(*quota), size);
        for (const Quota* quota : std::exchange(joins, {})) ++demand.newly_running[quota];
        const bool fits_at_home = ask->reservation && fits(size, engine_.free_[ask->reservation->node->slot]) &&
                                  suits(*ask, *ask->reservation->node);
        if (!ask->requires_node() && !fits_at_home && (app.starts_whole() || might_suit_a_new_node(*ask)) &&
            (homeless.contains(ask) || !engine_.find_room(*ask)))
            demand.asks.push_back(ask);
    }
}

}  // namespace yk
