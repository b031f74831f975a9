// Queues, and the tree of them.
#pragma once

#include <unordered_map>

#include "base/pointer_map.hpp"
#include "state/node.hpp"
#include "state/past_use.hpp"
#include "state/unfinished.hpp"

namespace yk {

inline const std::string kWildcard = "*";

// The asks that found no victims; an equal ask finds none either while nothing has changed.
struct FailedPreemptions {
    uint64_t version = 0;
    Time until = kNever;  // when the passing of time alone could change one of the answers
    std::set<std::tuple<int32_t, uint64_t, std::string>>
        asks;  // priority, shape, and whatever else bears on its rights
};

// The room that the first blocked job in a line counts on, and from when.
struct Hold {
    bool stands() const { return stands_since != kNever; }
    bool keeps_anything() const { return !node_spare.empty() || !quota_spare.empty(); }
    // Null if it does not count on the node.
    const Amount* spare_on(const Node* node) const {
        return node && node->hold_bits & bit ? node_spare.find(node) : nullptr;
    }
    bool can_spare(Row size, const Node* node) const {
        const Amount* spare = spare_on(node);
        return !spare || fits(size, *spare);
    }

    App* app = nullptr;
    Members members;
    Amount total;
    size_t position = 0, fair_position = 0;  // under the native policy: among all holds, and were none overdue
    uint64_t since = 0;                      // asks that arrive from here on, in other queues too, must not delay it
    uint64_t tried_at = 0, planned_at = 0;   // numbers of gains
    bool is_passed = false;  // supposed to bind nobody, by a question about a job that would come before it
    uint64_t bit = 0;
    // Under the native policy: the bits of the holds that are before it, by position and by fair position.
    uint64_t ahead = UINT64_MAX, fairly_ahead = UINT64_MAX;
    mutable bool has_refused_quota = false;  // then the end of its plan may help work on any node
    uint64_t layer = 0;                      // a bit, if it has one in the node index
    size_t shapes = 0;                       // among the members
    // The opening as of which it would fit an empty cluster, unless that rests on its company.
    uint64_t could_fit_at = 0;
    Time stands_since = kNever;                    // a standing plan outlasts gains: see placement/holds.hpp
    Time start = kLongAgo;                         // kLongAgo: unknown, so it might be any moment
    std::optional<UnfinishedForecast> unfinished;  // meanwhile it stands, and keeps nothing
    // What will be left over at the start, on the nodes and in the quotas that it needs.
    PointerMap<Node, Amount> node_spare;
    PointerMap<Node, std::vector<Device>> device_spare;
    std::vector<std::pair<const Quota*, Amount>> quota_spare;
};

struct Queue {
    Turn<Queue>& turn(Pass pass) { return turns[pass]; }
    static bool before(const Queue& a, const Queue& b, Pass) {
        return a.rank != b.rank ? a.rank < b.rank : wins_tie(a, b);
    }
    static bool wins_tie(const Queue& a, const Queue& b);

    // Victims that have yet to go no longer count, and those that they go for already do.
    bool guarantees(Row size) const {
        for (size_t r = 0; r < size.size(); ++r) {
            if (size[r] > 0 && size[r] > guaranteed[r] - quota.settled(r)) return false;
        }
        return true;
    }
    bool backfills() const { return policy.backfill != Backfill::kOff; }
    bool has_line() const { return is_native || backfills(); }
    bool orders_by_resource() const { return is_native || effective.half_life > 0; }  // its children
    // It, or a queue above it, has used up its budget.
    bool is_out_of_budget() const { return is_spent || (parent && parent->is_out_of_budget()); }
    const LimitRule* limit_for(bool is_group, std::string_view name) const;
    // The root's is the size of the cluster, which the native policy leaves to the nodes.
    void set_maximum(const Limit& maximum) {
        quota.bounded = (quota.maximum = maximum).names_any() && (parent || !is_native);
    }
    void attach(std::string_view own_path, Queue* above, size_t width);
    void inherit();
    template <class Visit>
    void each_row(Visit visit) {
        quota.each_row(visit);
        for (Amount* amount :
             {&pending, &ranked_pending, &largest_allocation, &least_parts, &preempting, &leaves_wanting})
            visit(*amount);
        for (Limit* limit : {&guaranteed, &share_base}) visit(*limit);
        for (Limits* limits : {&users, &groups}) {
            for (auto& [_, rule] : limits->rules) visit(rule.maximum);
            for (auto& [_, account] : limits->accounts) account.each_row(visit);
        }
    }
    Order<Queue>& place_in(Pass pass) const {
        return is_spent && pass == kOrdinaryPass ? *spent_order : parent->child_order[pass];
    }
    bool is_within(const Queue& ancestor) const {
        const Queue* queue = this;
        while (queue->depth > ancestor.depth) queue = queue->parent;
        return queue == &ancestor;
    }

    Rank rank = 0;
    std::array<Turn<Queue>, 3> turns;
    Queue* parent = nullptr;
    int32_t priority = kNoPriority;  // as the parent sees it
    int32_t highest_priority = kNoPriority;
    bool is_native = false, is_spent = false;
    uint64_t last_served = 0;  // the number of its latest allocation, where ties go by that
    QueuePolicy policy;
    Inherited effective;
    Quota quota;
    Amount pending;
    Amount ranked_pending;  // as of the last ranking, in the order of the resources' names
    Limit share_base;       // the guarantee, else the nearest maximum
    std::array<Order<Queue>, 3> child_order{{kReservedPass, kSwapPass, kOrdinaryPass}};
    std::array<Order<App, 2>, 3> app_order{{kReservedPass, kSwapPass, kOrdinaryPass}};
    std::map<int32_t, uint32_t> priorities;  // of members with something pending, counted

    // Bounds on what runs here, to cut the search for victims short. They tighten when the queue empties.
    Amount largest_allocation;
    Amount least_parts;  // no allocation that has some of a resource has less
    int32_t lowest_running_priority = INT32_MAX;
    uint32_t allocations = 0;
    int64_t started_total = 0, ended_total = 0;  // allocations of its own applications

    Order<App> line{kLinePass};  // awake: those that could be the first blocked job
    std::unique_ptr<Hold> hold;
    uint64_t unbound_at = 0;  // the opening at which a standing plan last stopped binding asks here or below

    Limit guaranteed;
    WakeCondition guarantee_freed{&quota, WakeCondition::kGuarantee};
    WakeCondition surplus_arose;
    Amount preempting;       // victims that have yet to go, stuck ones too
    uint32_t surpluses = 0;  // its applications with tasks above their minimum

    // Where shares are by resource. A leaf wants the resource that most of its pending amount is made of.
    int wanted = -1;
    int measure = -1;       // the resource that its share is measured in
    Amount leaves_wanting;  // below it, by resource
    std::set<App*, FirstCome> waiting;
    PastUse* use = nullptr;

    Order<Queue>* spent_order = nullptr;  // the tree's
    Time quota_deadline = kNever;
    FailedPreemptions failed_preemptions;
    Limits users, groups;
    List<App, &App::in_queue> apps;
    std::map<std::string_view, Queue*> children;  // by path
    std::string path;
    uint32_t slot = 0, depth = 0;
    bool is_leaf = true, dynamic = false, draining = false;
    bool settled = false;  // has had its first settings, so that the next are a change
};

struct DeepestFirst {
    bool operator()(const Queue* a, const Queue* b) const {
        return std::tie(b->depth, a->slot) < std::tie(a->depth, b->slot);
    }
};

struct QueueTree : Pool<Queue> {
    Queue* find(std::string_view path) const {
        const auto found = by_path.find(path);
        return found == by_path.end() ? nullptr : found->second;
    }
    // The leaf that the request names, or the parent under which it may create one.
    Queue* nearest(const AppRequest& request) const;

    Queue* root = nullptr;
    std::map<std::string_view, Queue*> by_path;             // so parents come before their children
    std::set<std::pair<Time, std::string_view>> deadlines;  // for getting under a lowered maximum
    Order<Queue> spent{kOrdinaryPass};     // out of budget: these come after all others, not among their siblings
    std::set<Queue*, DeepestFirst> mixed;  // parents whose leaves want different resources
    bool by_resource = false;              // some queue orders its children so
    uint64_t turns = 0;                    // numbers allocations and keepers
    bool has_new_keeper = false;           // that overdue reservations have yet to be checked against
    Timer sweep_timer;
    bool shares_stale = false, in_batch = false;
    Queue* unranked = nullptr;  // see RankingBatch
};

inline bool Quota::is_queue() const { return this == &queue->quota; }

// The accounts and queues that an application is charged to.
template <class Visit>
void for_each_quota(const App& app, Visit visit) {
    for (Account* account : app.accounts) visit(static_cast<Quota&>(*account));
    for (Queue* queue = app.queue; queue; queue = queue->parent) visit(queue->quota);
}

inline std::vector<const Quota*> bounded_quotas(const App& app) {
    std::vector<const Quota*> quotas;
    for_each_quota(app, [&](const Quota& quota) {
        if (quota.bounded) quotas.push_back(&quota);
    });
    return quotas;
}

inline bool is_charged_to(const App& app, const Quota& quota) {
    if (quota.is_queue()) return app.queue->is_within(*quota.queue);
    return std::ranges::count(app.accounts, &quota);
}

}  // namespace yk
