// The engine's records. Each fact is stored once; ledger.cpp is the only code that moves amounts between them.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>

#include "order.hpp"
#include "requests.hpp"
#include "support/list.hpp"
#include "timers.hpp"

namespace yk {

struct App;
struct Ask;
struct Node;
struct NodeBlock;
struct Queue;
struct Quota;
struct Reservation;
struct Selector;

inline constexpr int32_t kNoPriority = INT32_MIN;  // of an application or queue with nothing pending

// Two numbers compared as one; smaller goes first.
using Rank = unsigned __int128;
inline Rank make_rank(uint64_t major, uint64_t minor) { return Rank{major} << 64 | minor; }

enum class AskState : uint8_t {
    kGone,       // a retired or unused slot
    kPending,    // in its application's order, and counted as pending by its queues
    kSwapping,   // a real task waiting for its placeholder to go; holds room only if bound for another node
    kRunning,    // on a node and charged
    kReleasing,  // as running, until the caller confirms the release that we asked for
    kForeign,    // on a node, with no application
};

// The numbers are those of YuniKorn's TerminationType.
enum class ReleaseReason : uint8_t { kNone, kStopped, kTimeout, kPreempted, kReplaced, kSchedulingFailed };

struct OldestFirst {
    bool operator()(const Ask* a, const Ask* b) const;
};
struct InAskOrder {
    bool operator()(const Ask* a, const Ask* b) const;
};

struct TaskGroup {
    const std::string* name = nullptr;
    uint32_t members = 0;       // asks that point here
    uint32_t placeholders = 0;  // pending or on a node; while there are any, real tasks wait to replace one
    std::set<Ask*, OldestFirst> replaceable;
    std::set<Ask*, InAskOrder> waiting;  // pending real tasks
};

// What few asks have.
struct Constraints {
    std::string required_node;
    Selector* selector = nullptr;
    std::vector<std::string> barred_nodes;
};

struct Ask {
    Turn<Ask>& turn(Pass) { return place; }
    static bool before(const Ask& a, const Ask& b, Pass = kOrdinaryPass) {
        return std::tie(b.priority, a.created, a.arrival) < std::tie(a.priority, b.created, b.arrival);
    }

    bool allocated() const { return state == AskState::kRunning || state == AskState::kReleasing; }
    bool requires_node() const { return constraints && !constraints->required_node.empty(); }
    bool names_nodes() const { return requires_node() || (constraints && !constraints->barred_nodes.empty()); }
    bool awaits_placeholder() const { return group && !placeholder && group->placeholders > 0; }
    Selector* selector() const { return constraints ? constraints->selector : nullptr; }

    Turn<Ask> place;
    App* app = nullptr;
    Node* node = nullptr;
    int32_t priority = 0;
    uint32_t slot = 0;
    AskState state = AskState::kGone;
    ReleaseReason reason = ReleaseReason::kNone;  // while releasing
    bool placeholder : 1 = false, originator : 1 = false, preemptible : 1 = true, may_preempt : 1 = false;
    bool has_preempted : 1 = false;                                  // an ask evicts once
    bool over_queue_quota : 1 = false, over_user_quota : 1 = false;  // as last told in an event
    bool found_no_victims : 1 = false;                               // likewise
    Timer timer;
    Reservation* reservation = nullptr;
    std::string key;
    std::unique_ptr<Constraints> constraints;
    TaskGroup* group = nullptr;
    Link<Ask> on_node;
    Time since = kLongAgo;  // pending: the last attempt to preempt; allocated: when it began to be charged
    Time created = 0;
    uint64_t arrival = 0;
    Link<Ask> in_app;
    Ask* partner = nullptr;  // the other half of a swap
};

inline bool OldestFirst::operator()(const Ask* a, const Ask* b) const {
    return std::tie(a->created, a->arrival) < std::tie(b->created, b->arrival);
}
inline bool InAskOrder::operator()(const Ask* a, const Ask* b) const { return Ask::before(*a, *b); }

// An application tries all its reservations on their own nodes, then all of them on other nodes.
struct Attempt {
    Turn<Attempt>& turn(Pass) { return place; }
    static bool before(const Attempt& a, const Attempt& b, Pass) {
        return std::tie(a.elsewhere, a.arrival) < std::tie(b.elsewhere, b.arrival);
    }

    Turn<Attempt> place;
    Reservation* reservation = nullptr;
    uint64_t arrival = 0;
    bool elsewhere = false;
};

struct Reservation {
    Ask* ask = nullptr;
    Node* node = nullptr;
    Attempt at_home, elsewhere;
    Link<Reservation> on_node, in_partition;
    Timer timer;
    bool overdue = false;
    bool promised = false;  // victims were evicted for it, so its queues count on its size
    uint32_t slot = 0;
};

using Labels = std::vector<std::pair<std::string, std::string>>;  // sorted

struct Node {
    // Takes asks that have not reserved it.
    bool open() const { return schedulable && reservations.empty(); }

    Rank rank = 0;               // score, then name; set by the index
    NodeBlock* block = nullptr;  // null unless in the index
    uint32_t slot = 0;
    bool schedulable = false;
    double score = 0;
    uint64_t name_rank = 0;  // ordered like the names
    List<Ask, &Ask::on_node> asks;
    List<Reservation, &Reservation::on_node> reservations;
    std::string name;
    uint64_t selector_bits = 0;
    Labels labels;
};

// Something that blocked work waits behind, and that a refund may open.
struct Gate {
    const Quota* quota = nullptr;  // null: any change of a node opens it
    bool counts_applications = false;
    bool listed = false;
    uint64_t bit = 0;  // zero until something has waited here
    uint64_t opened = 0;
};

// The account of a queue, or of one user or group in a queue.
struct Quota {
    Quota() = default;
    Quota(const Quota&) = delete;

    bool has_room_for(Row size) const { return !bounded || fits_under(size, maximum, used); }
    bool has_room_for_application() const { return max_applications == 0 || applications < max_applications; }

    bool bounded = false;
    Amount used;
    Limit maximum;
    int64_t applications = 0, max_applications = 0;
    Gate room_gate{this}, application_gate{this, true};
    const Queue* queue = nullptr;
};

struct LimitRule {
    Limit maximum;
    int64_t max_applications = 0;
    size_t position = 0;  // in the file: the first group listed wins
};

struct Account : Quota {
    std::string name;
    bool is_group = false;
    uint32_t holders = 0;
};

// A queue's limits on users, or on groups.
struct Limits {
    std::map<std::string, LimitRule, std::less<>> rules;
    std::map<std::string, Account, std::less<>> accounts;
};

enum class AppState : uint8_t {
    kNew,
    kAccepted,
    kRunning,
    kCompleting,
    kCompleted,
    kFailing,
    kFailed,
    kResuming,
    kRejected,
};

enum Usage : uint8_t { kUsed, kPreemptedUsage, kPlaceholderUsage };

inline Usage usage_of(const Ask& ask) {
    return ask.reason == ReleaseReason::kPreempted ? kPreemptedUsage : ask.placeholder ? kPlaceholderUsage : kUsed;
}

struct App {
    Turn<App>& turn(Pass pass) { return turns[pass]; }
    static bool before(const App& a, const App& b, Pass pass) {
        if (pass != kReservedPass) {
            if (a.rank != b.rank) return a.rank < b.rank;
            if (a.shares != b.shares) return a.shares < b.shares;
            if (a.priority != b.priority) return a.priority > b.priority;
        }
        return std::tie(a.submitted, a.arrival) < std::tie(b.submitted, b.arrival);
    }

    Rank rank = 0;
    Queue* queue = nullptr;  // null once finished
    int32_t priority = kNoPriority;
    AppState state = AppState::kNew;
    bool counted_by_queue = false;  // against `maxapplications`: running, or accepted and already served
    bool counted_by_limits = false;
    bool group_settled = false;  // a reload leaves `group` alone
    bool counts_failures = false;                        // has enough asks to reach the back-off
    bool held_by_queue = false, held_by_limits = false;  // as last told in an event
    bool hard_gang = false;
    uint32_t slot = 0;
    uint32_t tasks = 0, placeholders = 0;  // allocated
    Timer backoff_timer, state_timer, placeholder_timer;
    Order<Ask> pending{kOrdinaryPass};
    std::array<Turn<App>, 3> turns;
    std::vector<Account*> accounts;  // those that a limit bounds, from the leaf up
    std::string name;
    const std::string* group = nullptr;  // the one whose limits apply; in `groups`, or the wildcard
    std::string user;
    Amount allocated, placeholder_allocated;
    std::vector<double> shares;  // in a fair queue; largest first
    Time submitted = 0;
    uint64_t arrival = 0;

    Order<Attempt> attempts{kReservedPass};
    List<Ask, &Ask::in_app> asks;
    std::map<std::string, TaskGroup, std::less<>> task_groups;
    Amount placeholder_ask;
    Time placeholder_timeout = 0;
    std::array<std::vector<double>, 3> resource_seconds;  // by Usage, of allocations that have ended
    std::vector<std::string> groups;
    std::string queue_path, rejection;
    Link<App> in_queue;  // or in the list of finished ones
};

// A failed attempt to preempt; an equal ask fails too while nothing has changed.
struct FailedPreemption {
    uint64_t version = 0;
    Amount size;
    int32_t priority = 0;
};

struct Queue {
    Turn<Queue>& turn(Pass pass) { return turns[pass]; }
    static bool before(const Queue& a, const Queue& b, Pass) {
        return a.rank != b.rank ? a.rank < b.rank : wins_tie(a, b);
    }
    static bool wins_tie(const Queue& a, const Queue& b);

    const LimitRule* limit_for(bool is_group, std::string_view name) const;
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
    QueuePolicy policy;
    Quota quota;
    Amount pending;
    Amount ranked_pending;  // as of the last ranking, in the order of the resources' names
    Limit share_base;       // the guarantee, else the nearest maximum
    std::array<Order<Queue>, 3> child_order{{kReservedPass, kSwapPass, kOrdinaryPass}};
    std::array<Order<App>, 3> app_order{{kReservedPass, kSwapPass, kOrdinaryPass}};
    std::map<int32_t, uint32_t> priorities;  // of members with something pending, counted

    // Bounds on what runs here, to cut the search for victims short. They tighten when the queue empties.
    Amount largest_allocation;
    int32_t lowest_running_priority = INT32_MAX;
    uint32_t allocations = 0;

    Limit guaranteed;
    Amount preempting;  // victims that have yet to go
    Amount promised;    // asks that those victims make way for
    Time quota_deadline = kNever;
    FailedPreemption failed_preemption;
    Limits users, groups;
    List<App, &App::in_queue> apps;
    std::map<std::string_view, Queue*> children;  // by path
    std::string path;
    uint32_t slot = 0, depth = 0;
    bool is_leaf = true, dynamic = false, draining = false;
};

}  // namespace yk
