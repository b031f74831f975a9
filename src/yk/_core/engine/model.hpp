// The engine's records. Each fact is stored once; ledger.cpp is the only code that moves amounts between them.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "order.hpp"
#include "requests.hpp"
#include "support/list.hpp"
#include "timers.hpp"

namespace yk {

struct App;
struct Ask;
struct Crowd;
struct Hold;
struct Node;
struct NodeBlock;
struct Queue;
struct Quota;
struct Reservation;
struct Rules;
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
    kHolding,    // a member of a whole gang that has its room, and starts with the rest once their victims are gone
};

// The numbers are those of YuniKorn's TerminationType.
enum class ReleaseReason : uint8_t { kNone, kStopped, kTimeout, kPreempted, kReplaced, kSchedulingFailed };

struct OldestFirst {
    bool operator()(const Ask* a, const Ask* b) const;
};
struct InAskOrder {
    bool operator()(const Ask* a, const Ask* b) const;
};

struct EndsFirst {
    bool operator()(const Ask* a, const Ask* b) const;
};

struct TaskGroup {
    const std::string* name = nullptr;
    uint32_t members = 0;       // asks that point here
    uint32_t placeholders = 0;  // pending or on a node; while there are any, real tasks wait to replace one
    std::set<Ask*, OldestFirst> replaceable;
    std::set<Ask*, InAskOrder> waiting;  // pending real tasks
};

// What became of a task group's placeholders. It outlives them, and decides nothing.
struct PlaceholderRecord {
    int64_t asked = 0, replaced = 0, timed_out = 0;
    Amount size;  // of the first
};

enum class Stage : uint8_t {
    kPresent,
    kArriving,   // it has its room, and has yet to start
    kNominated,  // it is pending, and has evicted for the node
    kLeaving,
};

// Where a task is counted by its neighbours' rules.
struct Presence {
    const Node* node = nullptr;
    Stage stage = Stage::kPresent;
    bool operator==(const Presence&) const = default;
};

// What not all asks have.
struct Constraints {
    std::string required_node;
    Selector* selector = nullptr;
    std::vector<std::string> barred_nodes;
    std::string labels;  // packed
    Rules* rules = nullptr;
    std::vector<Crowd*> crowds;  // sorted
    Presence presence;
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
    Rules* rules() const { return constraints ? constraints->rules : nullptr; }

    Turn<Ask> place;
    App* app = nullptr;
    Node* node = nullptr;
    int32_t priority = 0;
    uint32_t slot = 0;
    AskState state = AskState::kGone;
    ReleaseReason reason = ReleaseReason::kNone;  // while releasing
    bool placeholder : 1 = false, originator : 1 = false, preemptible : 1 = true, may_preempt : 1 = false;
    bool handed_back : 1 = false, replaced_placeholder : 1 = false;
    uint8_t refusals : 2 = 0;        // attempts to preempt, in a row, that its guarantee ruled out
    bool has_preempted : 1 = false;  // an ask evicts once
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
    Time estimate = kNever;  // of its run time
    Time ends = kNever;      // while allocated: when it is expected to
};

using Members = std::vector<Ask*>;
using Endings = std::set<Ask*, EndsFirst>;

struct Placement {
    Ask* ask;
    Node* node;
};

inline bool EndsFirst::operator()(const Ask* a, const Ask* b) const {
    return std::tie(a->ends, a->arrival) < std::tie(b->ends, b->arrival);
}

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
    uint32_t holders = 0;  // asks here that are kHolding
    Labels labels;
};

// Something that blocked work waits behind, and that a refund may open.
struct Gate {
    enum Kind : uint8_t { kRoom, kApplications, kGuarantee, kHolds, kNeighbours, kAnything };

    const Quota* quota = nullptr;
    Kind kind = kAnything;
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
    Gate room_gate{this, Gate::kRoom}, application_gate{this, Gate::kApplications};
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
        if (pass == kOrdinaryPass && a.length != b.length) return a.length < b.length;
        if (pass != kReservedPass) {
            if (a.rank != b.rank) return a.rank < b.rank;
            if (a.shares != b.shares) return a.shares < b.shares;
            if (a.priority != b.priority) return a.priority > b.priority;
            return a.age < b.age;
        }
        return std::tie(a.submitted, a.arrival) < std::tie(b.submitted, b.arrival);
    }

    // How many more tasks it needs to reach its minimum; below zero, how many it can spare.
    int64_t missing() const { return int64_t{min_members} - (tasks - releasing) - finished; }
    bool starts_whole() const { return min_members && missing() > 1; }

    Rank rank = 0;
    std::pair<Time, uint64_t> age;  // its own or, under backfill, that of its first pending ask; with the arrival
    Time length = 0;                // under the backfill policy `shortest`: the estimate of its first pending ask
    Queue* queue = nullptr;         // null once finished
    int32_t priority = kNoPriority;
    AppState state = AppState::kNew;
    bool counted_by_queue = false;  // against `maxapplications`: running, or accepted and already served
    bool counted_by_limits = false;
    bool group_settled = false;                          // a reload leaves `group` alone
    bool counts_failures = false;                        // has enough asks to reach the back-off
    bool held_by_queue = false, held_by_limits = false;  // as last told in an event
    bool hard_gang = false;
    uint32_t slot = 0;
    uint32_t tasks = 0, placeholders = 0;  // allocated
    uint32_t releasing = 0;                // of `tasks`
    uint32_t min_members = 0;
    uint32_t finished = 0;  // tasks that the caller ended, which still count towards the minimum
    Timer backoff_timer, state_timer, placeholder_timer;
    Order<Ask> pending{kOrdinaryPass};
    std::array<Turn<App>, 4> turns;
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
    std::vector<std::pair<AppState, Time>> history;  // the latest changes of state
    std::map<std::string, PlaceholderRecord, std::less<>> placeholder_records;
    Amount peak;            // of `allocated`, or of `placeholder_allocated`
    uint64_t tried_at = 0;  // the gain after which its gang last failed to fit
    Time preemption_tried = kLongAgo;
    Members holding;
    Amount held;           // by those
    uint32_t awaited = 0;  // victims that they wait for
    std::string queue_path, rejection;
    Link<App> in_queue;  // or in the list of finished ones
};

// The priorities and sizes that found no victims; an equal ask finds none either while nothing has changed.
struct FailedPreemptions {
    uint64_t version = 0;
    // Each with its selector, its rules about neighbours, and its user and group if those are limited.
    std::set<std::tuple<int32_t, std::vector<int64_t>, uint64_t, uint64_t, std::string>> asks;
};

// The room that the first blocked job of a backfilling queue counts on, and from when.
struct Hold {
    App* app = nullptr;
    Members members;
    uint64_t since = 0;                     // asks that arrive from here on, in other queues too, must not delay it
    uint64_t tried_at = 0, planned_at = 0;  // numbers of gains
    Time start = kLongAgo;                  // kLongAgo: unknown, so it might be any moment
    // What will be left over at the start, on the nodes and in the quotas that it needs.
    std::unordered_map<const Node*, Amount> node_spare;
    std::vector<std::pair<const Quota*, Amount>> quota_spare;
};

struct Queue {
    Turn<Queue>& turn(Pass pass) { return turns[pass]; }
    static bool before(const Queue& a, const Queue& b, Pass) {
        return a.rank != b.rank ? a.rank < b.rank : wins_tie(a, b);
    }
    static bool wins_tie(const Queue& a, const Queue& b);

    // Victims that have yet to go no longer count.
    bool guarantees(Row size) const {
        for (size_t r = 0; r < size.size(); ++r) {
            if (size[r] > 0 && size[r] > guaranteed[r] - (quota.used[r] - preempting[r])) return false;
        }
        return true;
    }
    bool backfills() const { return policy.backfill != Backfill::kOff; }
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
    int64_t started_total = 0, ended_total = 0;  // allocations of its own applications

    Order<App> line{kLinePass};  // awake: those that could be the first blocked job
    std::unique_ptr<Hold> hold;

    Limit guaranteed;
    Gate guarantee_gate{&quota, Gate::kGuarantee};
    Amount preempting;  // victims that have yet to go
    uint32_t promises = 0;
    Amount promised;  // asks that those victims make way for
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

// The accounts and queues that an application is charged to.
template <class Visit>
void for_each_quota(const App& app, Visit visit) {
    for (Account* account : app.accounts) visit(static_cast<Quota&>(*account));
    for (Queue* queue = app.queue; queue; queue = queue->parent) visit(queue->quota);
}

inline bool is_charged_to(const App& app, const Quota& quota) {
    if (&quota == &quota.queue->quota) return app.queue->is_within(*quota.queue);
    return std::ranges::count(app.accounts, &quota);
}

}  // namespace yk
