// Applications, and the table of them.
#pragma once

#include <array>

#include "base/text.hpp"
#include "state/node.hpp"
#include "state/quota.hpp"

namespace yk {

inline constexpr int32_t kNoPriority = INT32_MIN;  // of an application or queue with nothing pending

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

// What became of a task group's placeholders. It outlives them, and decides nothing.
struct PlaceholderRecord {
    int64_t asked = 0, replaced = 0, timed_out = 0;
    Amount size;  // of the first
};

struct PastUse;
struct Quota;

struct FirstCome {
    bool operator()(const App* a, const App* b) const;
};

// How long an application's next job has been first and blocked, under the native policy, and what is kept for it.
struct Lead {
    Ask* ask = nullptr;  // the job's first
    Time since = 0;
    uint32_t periods = 0;  // of patience that have run out; each is as long as all before it
    bool is_overdue = false;
    Timer timer;
    uint64_t keeper_turn = 0;  // if it is a keeper: in the limits on users and groups, earlier ones pass later ones
};

struct DomainCounts;

// Why a gang could not start, in a form that shows at a glance whether that still holds.
struct Shortage {
    const Ask* first;
    Amount total;
    Quota* quota;                // that has no room for it; else it lacks places on nodes
    uint64_t noted_at, checked;  // numbers of openings
    Time until = kNever;         // its next attempt to preempt
    int64_t members = 0;
    int64_t places = 0;  // at least this many, for tasks of size `floor`
    Amount floor = {};
    const Ask* briefest = nullptr;  // if the room that holds keep from this member was left out
    const Ask* eldest = nullptr;    // if that of other queues' holds was too, under YuniKorn's policy
    bool is_uniform = false;
    bool is_kept_from_quota = false;  // it is a standing plan that cannot spare the places, in a quota
    // If it is one domain of a spread that lacks places. `members` are then those that must go there.
    const DomainCounts* spread = nullptr;
    uint32_t domain = 0;
    std::vector<const Node*> roomy = {};  // no other node has a place for it
};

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
    bool places_placeholders_whole() const { return is_native || topology; }
    bool starts_whole() const {
        return min_members ? missing() > 1 : pending_placeholders && places_placeholders_whole();
    }
    bool requires_a_domain() const { return topology && topology->confinement.depth; }
    bool has_yet_to_choose_a_domain() const { return requires_a_domain() && !topology->confinement.domain; }
    std::string_view required_topology() const { return topology ? std::string_view(topology->required) : ""; }
    std::string_view preferred_topology() const { return topology ? std::string_view(topology->preferred) : ""; }
    void mind_topology(std::string_view required, std::string_view preferred, const Topology& tree) {
        if (required.empty() && preferred.empty()) return;
        topology.reset(new GangTopology{std::string(required), std::string(preferred)});
        topology->resolve(tree);
    }
    bool has_lost_a_member() const {
        return is_native && (min_members ? missing() > 0 && tasks > releasing
                                         : placeholders > evicted_placeholders && pending_placeholders);
    }
    bool is_losing_placeholders() const { return is_native && evicted_placeholders; }
    // Room that is kept for others is still open to a gang that is being mended, and to a driver that has no other
    // task: until they get it, what they hold will never be free.
    bool passes_holds() const { return has_lost_a_member() || (is_native && originators && tasks == 1); }
    bool has_yet_to_start() const { return min_members ? missing() > claims : tasks + claims == 0; }
    // Near enough to tell what a walk of `asks` costs.
    size_t count_asks() const {
        return tasks + placeholders + pending.size() + (gang_claim ? gang_claim->members.size() : claims);
    }
    bool may_start_tasks() const { return !paused && !gang_claim; }
    Members pending_in_order() const {
        Members waiting;
        for (Ask& ask : asks) {
            if (ask.state == AskState::kPending) waiting.push_back(&ask);
        }
        if (!std::ranges::is_sorted(waiting, InAskOrder{})) std::ranges::sort(waiting, InAskOrder{});
        return waiting;
    }
    void fill_in(const AppRequest& request, size_t width, Time now, uint64_t number) {
        name = request.name;
        queue_path = request.queue;
        user = request.user;
        for (std::string_view rest = request.groups; !rest.empty();) groups.emplace_back(take_until(rest, kEndOfItem));
        submitted = now;
        arrival = number;
        each_row([&](auto& row) { row.widen(width); });
    }
    template <class Visit>
    void each_row(Visit visit) {
        for (Amount* amount : {&allocated, &placeholder_allocated, &placeholder_ask, &peak}) visit(*amount);
        for (auto& [_, record] : placeholder_records) visit(record.size);
    }

    Rank rank = 0;
    std::pair<Time, uint64_t> age;  // its own or, in a line, that of its first pending ask; with the arrival
    Time length = 0;                // under the backfill policy `shortest`: the estimate of its first pending ask
    Queue* queue = nullptr;         // null once finished
    int32_t priority = kNoPriority;
    AppState state = AppState::kNew;
    bool counted_by_queue = false;  // against `maxapplications`: running, or accepted and already served
    bool counted_by_limits = false;
    bool group_settled = false;                              // a reload leaves `group` alone
    bool counts_failures = false;                            // has enough asks to reach the back-off
    bool capped_by_queue = false, capped_by_limits = false;  // as last told in an event
    bool hard_gang = false;
    bool is_native = false;  // the partition's policy
    bool paused = false, has_surplus = false;
    uint32_t slot = 0;
    uint32_t tasks = 0, placeholders = 0;  // allocated
    uint32_t releasing = 0;                // of `tasks`
    uint32_t evicted_placeholders = 0;     // of `placeholders`: victims that have yet to stop
    uint32_t min_members = 0;
    uint32_t pending_on_required_nodes = 0;
    uint32_t constrained = 0;  // asks with a selector, labels or rules
    uint32_t pending_placeholders = 0, originators = 0, claims = 0;
    std::unique_ptr<GangTopology> topology;  // null unless it minds that
    Claim* gang_claim = nullptr;             // while it has one, the rest of its asks wait
    uint32_t finished = 0;                   // tasks that the caller ended, which still count towards the minimum
    Timer backoff_timer, state_timer, placeholder_timer;
    Order<Ask> pending{kOrdinaryPass};
    std::array<Turn<App>, 4> turns;
    std::vector<Account*> accounts;  // those that a limit bounds, from the leaf up
    std::vector<PastUse*> uses;      // that it adds to
    PastUse* user_use = nullptr;     // of those, its user's, if its leaf orders users
    std::string name;
    const std::string* group = nullptr;  // the one whose limits apply; in `groups`, or the wildcard
    std::string user;
    Amount allocated, placeholder_allocated;
    uint64_t could_fit_at = 0;   // as a hold's, for all its pending asks together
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
    uint64_t mending_tried_at = 0;
    Lead lead;
    std::unique_ptr<Shortage> shortage;
    std::tuple<uint64_t, Time, uint64_t, uint32_t>
        refused_by_hold;  // a shape and estimate, at this gain and count of tasks

    std::string queue_path, rejection;
    Link<App> in_queue;  // or in the list of finished ones
};

inline bool FirstCome::operator()(const App* a, const App* b) const { return a->arrival < b->arrival; }

inline void add_resource_seconds(const Ask& ask, Time now, std::vector<double>& total) {
    const double seconds = static_cast<double>(now - ask.since) / kSecond;
    total.resize(ask.size().size());
    for (size_t r = 0; r < total.size(); ++r) total[r] += seconds * static_cast<double>(ask.size()[r]);
}

inline void record_placeholder(const Ask& placeholder, int64_t PlaceholderRecord::* count) {
    constexpr size_t kRecordsKept = 1024;
    auto& records = placeholder.app->placeholder_records;
    auto entry = records.find(*placeholder.group->name);
    if (entry == records.end() && records.size() < kRecordsKept)
        entry = records.emplace(*placeholder.group->name, PlaceholderRecord{0, 0, 0, placeholder.shape->size}).first;
    if (entry != records.end()) ++(entry->second.*count);
}

struct AppTable : NamedPool<App> {
    List<App, &App::in_queue> finished;
    size_t finished_count = 0;
    std::set<App*, FirstCome> mending;
};

inline uint32_t AskTable::hash_key(const App* app, std::string_view key) {
    return hash_name(key, app ? app->slot + 1 : 0);
}

}  // namespace yk
