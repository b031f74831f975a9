// Asks, from their arrival to their release, and the table of them.
#pragma once

#include <memory>
#include <set>

#include "base/list.hpp"
#include "base/matrix.hpp"
#include "base/name_index.hpp"
#include "base/order.hpp"
#include "base/timers.hpp"
#include "state/requests.hpp"
#include "state/shape.hpp"

namespace yk {

struct App;
struct Claim;
struct Node;
struct Reservation;
struct TaskSet;

enum class AskState : uint8_t {
    kGone,       // a retired or unused slot
    kPending,    // in its application's order, and counted as pending by its queues
    kSwapping,   // a real task waiting for its placeholder to go; holds room only if bound for another node
    kRunning,    // on a node and charged
    kReleasing,  // as running, until the caller confirms the release that we asked for
    kForeign,    // on a node, with no application
    kClaiming,   // it has its room, and starts with the rest of its job once their victims are gone
};

// The numbers are those of YuniKorn's TerminationType.
enum class ReleaseReason : uint8_t { kNone, kStopped, kTimeout, kPreempted, kReplaced, kSchedulingFailed };

struct OldestFirst {
    bool operator()(const Ask* a, const Ask* b) const;
};
struct InAskOrder {
    bool operator()(const Ask* a, const Ask* b) const;
};

template <class Before>
void erase_likely_first(std::set<Ask*, Before>& asks, Ask& ask) {
    !asks.empty() && *asks.begin() == &ask ? void(asks.erase(asks.begin())) : void(asks.erase(&ask));
}

struct TaskGroup {
    const std::string* name = nullptr;
    uint32_t members = 0;       // asks that point here
    uint32_t placeholders = 0;  // pending or on a node; while there are any, real tasks wait to replace one
    std::set<Ask*, OldestFirst> replaceable;
    std::set<Ask*, InAskOrder> waiting;  // pending real tasks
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
    Selector* selector = nullptr;
    std::string labels;  // packed
    Rules* rules = nullptr;
    std::vector<TaskSet*> sets;  // that it is a member of; sorted
    Presence presence;
};

struct Ask : AskOptions {
    Turn<Ask>& turn(Pass) { return place; }
    static bool before(const Ask& a, const Ask& b, Pass = kOrdinaryPass) {
        return std::tie(b.priority, a.created, a.arrival) < std::tie(a.priority, b.created, b.arrival);
    }

    Row size() const { return shape->size; }
    bool allocated() const { return state == AskState::kRunning || state == AskState::kReleasing; }
    // Its room is about to be free: we have asked for it, and no task of its own group is to have it.
    bool is_leaving() const { return reason != ReleaseReason::kNone && !is_stuck && (!partner || partner->node); }
    bool leaves_its_quotas() const {
        return !is_stuck && (reason == ReleaseReason::kPreempted || reason == ReleaseReason::kTimeout);
    }
    bool requires_node() const { return shape->requires_node(); }
    bool minds_neighbours() const { return shape->minds_neighbours; }
    bool awaits_placeholder() const { return group && !placeholder && group->placeholders > 0; }
    Selector* selector() const { return constraints ? constraints->selector : nullptr; }
    Rules* rules() const { return constraints ? constraints->rules : nullptr; }

    Turn<Ask> place;
    const Shape* shape = nullptr;
    App* app = nullptr;
    Node* node = nullptr;
    uint32_t slot = 0;
    AskState state = AskState::kGone;
    ReleaseReason reason = ReleaseReason::kNone;  // while releasing
    uint8_t futile_attempts = 0;                  // attempts to preempt, in a row, that its guarantee ruled out
    bool has_preempted = false;                   // an ask evicts once
    Timer timer;
    bool handed_back = false, replaced_placeholder = false;
    bool over_queue_quota = false, over_user_quota = false, found_no_victims = false;  // as last told in an event
    bool is_stuck = false;  // a victim that has not gone in time, and on whose room nobody counts any more
    uint8_t evictions = 0;  // how often others have been evicted for it
    uint32_t key_hash = 0;
    Reservation* reservation = nullptr;
    std::string key;
    std::unique_ptr<Constraints> constraints;
    TaskGroup* group = nullptr;
    Link<Ask> on_node;
    Time since = kLongAgo;  // pending: the last attempt to preempt; allocated: when it began to be charged
    uint64_t arrival = 0;
    Link<Ask> in_app;
    Claim* claim = nullptr;  // that it is a member or a victim of
    Ask* partner = nullptr;  // the other half of a swap
    Time started = 0;
    Time ends = kNever;  // while allocated: when it is expected to
    uint32_t ending_position = 0;
    DeviceSet devices;  // on its node, or on the one where it is supposed
};

using Members = std::vector<Ask*>;

inline Amount total_size(const Members& members) {
    Amount total;
    for (const Ask* member : members) {
        total.widen(member->size().size());
        add(total, member->size());
    }
    return total;
}

// No member is smaller in any resource.
inline Amount least_size(const Members& members) {
    Amount least(members.front()->size());
    for (const Ask* member : members) lower_to(least, member->size());
    return least;
}

inline bool OldestFirst::operator()(const Ask* a, const Ask* b) const {
    return std::tie(a->created, a->arrival) < std::tie(b->created, b->arrival);
}
inline bool InAskOrder::operator()(const Ask* a, const Ask* b) const { return Ask::before(*a, *b); }

struct AskTable : Pool<Ask> {
    static uint32_t hash_key(const App* app, std::string_view key);
    Ask* find(const App* app, std::string_view key) const { return find(app, key, hash_key(app, key)); }
    Ask* find(const App* app, std::string_view key, uint32_t hash) const {
        return keys.find(*this, hash, [&](const Ask& ask) { return ask.app == app && ask.key == key; });
    }
    template <class Keep>
    Members where(Keep keep) const {
        Members asks;
        for (uint32_t slot = 0; slot < slots(); ++slot) {
            if (Ask& ask = (*this)[slot]; ask.state != AskState::kGone && keep(ask)) asks.push_back(&ask);
        }
        return asks;
    }

    NameIndex keys;
    Matrix sizes;          // by slot, for numpy to see
    Amount total{kLanes};  // no sum of sizes exceeds it, so checking it rules out overflow
};

}  // namespace yk
