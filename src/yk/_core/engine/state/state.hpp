// All that a partition knows. It is data: the ledger changes it, and the stages before that only read or suppose.
#pragma once

#include "base/checks.hpp"
#include "state/budget.hpp"
#include "state/decisions.hpp"
#include "state/events.hpp"
#include "state/resource_names.hpp"
#include "state/size_mix.hpp"
#include "state/wake_log.hpp"

namespace yk {

struct State {
    explicit State(const Options& given) : options(given), checks(given.strict), events(given.event_capacity, now) {}
    State(const State&) = delete;

    size_t width() const { return resources.width(); }

    // Call on changing anything of it that a snapshot, a checkpoint or the audit reads. See inspect/rolling_copy.hpp.
    void touch(const App& app) { apps.touch(app); }
    void touch(const Ask& ask) {
        asks.touch(ask);
        if (ask.app) apps.touch(*ask.app);
    }

    // True if it is the call's last.
    bool count_move() {
        progress.note_move();
        if (has_made_last_move()) budget.steps = 0;
        return has_made_last_move();
    }
    bool has_made_last_move() const { return progress.point() >= budget.end; }

    Options options;
    Checks checks;
    Time now = 0;
    uint64_t arrivals = 0;
    uint64_t arrivals_examined = 0;  // as of the last call of the scheduling loop
    bool closed = false;
    Budget budget;
    PartitionPolicy policy;
    std::vector<std::pair<uint32_t, double>> weights;  // of a node's score: by column, in name order

    ResourceNames resources;
    std::set<std::string> configured_resources;
    AskTable asks;
    NodeTable nodes;
    AppTable apps;
    QueueTree queues;
    List<Reservation, &Reservation::in_partition> reservations;  // oldest first
    List<Claim, &Claim::in_partition> claims;
    UnfinishedEviction unfinished_eviction;
    PastUseTable past_use;
    SizeMix mix;  // empty unless the policy is least waste
    WakeLog wakes;
    Timers timers;
    Events events;
    Decisions decisions{resources};
    Progress progress{decisions.sequence};
};

}  // namespace yk
