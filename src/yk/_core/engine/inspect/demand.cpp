// What more nodes would help. Each ask counted uses up quota, so an autoscaler never buys room that a quota forbids.
#include "inspect/report.hpp"
#include "placement/gang_search.hpp"
#include "placement/headroom.hpp"
#include "queueing/measures.hpp"
#include "queueing/ranking.hpp"

namespace yk {

namespace {

template <class T>
void sort_for_visit(std::vector<T*>& members) {
    std::ranges::sort(members, [](const T* a, const T* b) { return T::before(*a, *b, kOrdinaryPass); });
}

// What an ask needs that the cluster lacks altogether: nodes that pass its selector, or kinds of resource.
struct Lack {
    auto operator<=>(const Lack&) const = default;
    explicit operator bool() const { return selector || !resources.empty(); }

    const Selector* selector = nullptr;
    std::vector<size_t> resources;
};

struct Demand {
    void collect(const Queue& queue) {
        std::vector<Queue*> children;
        for (const auto& [_, child] : queue.children) children.push_back(child);
        sort_for_visit(children);
        for (const Queue* child : children) collect(*child);
        std::vector<App*> apps = queue.apps.copy();
        std::erase_if(apps, [](const App* app) { return app->pending.size() == 0 || app->paused; });
        sort_for_visit(apps);
        for (App* app : apps) collect(*app);
    }

    void collect(App& app) {
        if (is_capped(app)) return;
        Members asks = app.pending_in_order();
        std::erase_if(asks, [](const Ask* ask) { return ask->awaits_placeholder(); });
        const auto is_set_aside = [&](const Ask* ask) { return bool(lack_of(*ask)); };
        if (!app.starts_whole()) {
            for (Ask* ask : asks) {
                if (is_set_aside(ask)) set_aside(lack_of(*ask)).push_back({ask});
            }
            std::erase_if(asks, is_set_aside);
        } else if (const auto unsuited = std::ranges::find_if(asks, is_set_aside); unsuited != asks.end()) {
            return set_aside(lack_of(**unsuited)).push_back(asks);
        }
        count(asks);
    }

    // Its pool may be one that has shrunk to nothing, or a typing error. So it gets only the quota that is left, and
    // uses up none for those that ask for another pool.
    void count_set_aside() {
        for (const Lack& lack : unknown_pools) {
            const size_t savepoint = transaction.savepoint();
            const auto counted_before = counted_apps;
            for (const Members& asks : by_pool[lack]) count(asks);
            transaction.roll_back(savepoint);
            counted_apps = counted_before;
        }
    }

    std::vector<Members>& set_aside(const Lack& lack) {
        if (!by_pool.contains(lack)) unknown_pools.push_back(lack);
        return by_pool[lack];
    }

    Lack lack_of(const Ask& ask) {
        Lack lack;
        if (ask.selector() && ask.selector()->size == 0) lack.selector = ask.selector();
        const Amount& offered = placer.state.nodes.total_capacity;
        if (!offered.names_any()) return lack;  // without nodes, no resource is more suspect than another
        const Row size = ask.size();
        for (size_t r = 0; r < size.size(); ++r) {
            if (size[r] > 0 && offered[r] == 0) lack.resources.push_back(r);
        }
        return lack;
    }

    // Of one application.
    void count(const Members& asks) {
        if (asks.empty()) return;
        App& app = *asks.front()->app;
        if (!counted_apps.contains(&app) && is_capped(app)) return;
        std::set<const Ask*> homeless;
        if (app.starts_whole()) {
            const std::vector<Members> candidates = lineups(placer.state, app);
            const auto gang = std::ranges::find_if(
                candidates, [&](const Members& members) { return fits_quotas(app, total_size(members)); });
            if (gang == candidates.end()) return;
            for (const Ask* member : Packing(placer.state.nodes, *gang).left_over(kFree)) homeless.insert(member);
            if (whole_gangs && !homeless.empty()) homeless.insert(gang->begin(), gang->end());
        }
        for (Ask* ask : asks) {
            const Shape& shape = *ask->shape;
            if (!fits_quotas(app, ask->size()) || (ask->requires_node() && !usable_required_node(placer.state, shape)))
                continue;
            const bool fits_at_home = ask->reservation && evaluate(shape, *ask->reservation->node, kOnOwnNode);
            const bool lacks_node =
                !ask->requires_node() && !fits_at_home && (homeless.contains(ask) || !has_room(placer, shape));
            if (lacks_node && !app.starts_whole() && !might_suit_a_new_node(shape)) continue;
            transaction.charge(*ask, kCharge);
            if (app.state == AppState::kAccepted && counted_apps.insert(&app).second) count_as_running(app);
            if (lacks_node) wanting.push_back(ask);
        }
    }

    // The root's maximum is the cluster, which is what would grow.
    bool fits_quotas(const App& app, Row size) const {
        bool fit = true;
        for_each_quota(app, [&](const Quota& quota) {
            fit &= quota.has_room_for(size) || &quota == &placer.state.queues.root->quota;
        });
        return fit;
    }

    void count_as_running(const App& app) {
        for_each_quota(app, [&](Quota& quota) {
            if (quota.max_applications && !(quota.is_queue() ? app.counted_by_queue : app.counted_by_limits))
                transaction.set(quota.applications, quota.applications + 1);
        });
    }

    Placer& placer;
    bool whole_gangs;
    Transaction transaction = Transaction();
    std::vector<const Ask*> wanting = {};
    std::set<const App*> counted_apps = {};

    std::vector<Lack> unknown_pools = {};  // in the order met
    std::map<Lack, std::vector<Members>> by_pool = {};
};

}  // namespace

Table report_demand(Placer& placer, bool whole_gangs) {
    placer.refresh();
    refresh_shares(placer.state);
    const Measures measures(placer);
    Demand demand{placer, whole_gangs};
    demand.collect(*placer.state.queues.root);
    demand.count_set_aside();
    return report_asks(placer.state, demand.wanting);
}

}  // namespace yk
