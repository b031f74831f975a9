// Writes out what decides an engine's future, and reads it into a new one. Totals, orders and what is parked are left
// out: the ledger books each ask again, and everything starts awake.
//
// Journals hold checkpoints, so the order of the fields is a stored format: see yk/_codec/checkpoint.py before changing
// it.
#pragma once

#include "inspect/rolling_copy.hpp"
#include "ledger/ledger.hpp"
#include "persist/archive.hpp"

namespace yk {

class Checkpoint final : public RollingCopy {
  public:
    using RollingCopy::RollingCopy;

    // Fields among which are the slots of asks.
    struct Linked {
        Streams streams;
        std::vector<size_t> asks_at;
    };

    Streams take();  // call once, after `finish`; it needs no lock

  private:
    struct SavedAsk {
        uint64_t arrival;
        uint32_t slot;
        std::optional<uint32_t> app, partner;
        Streams fields;
        std::string labels;
        std::shared_ptr<const std::string> rules;
    };
    struct SavedTimer {
        uint64_t arrival;
        Time due;
        uint32_t owner;  // the slot of an ask or application
        TimerKind kind;
    };
    struct SavedNode {
        Streams fields, usage;
        std::vector<uint32_t> asks;
    };

    void read(Placer& placer, size_t part, const std::vector<const Ask*>& asks) override;
    void read(Placer& placer, size_t part, const std::vector<const App*>& apps) override;
    void read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) override;
    void read_the_rest(Placer& placer) override;

    std::deque<std::vector<SavedAsk>> asks_;
    std::deque<std::array<Streams, kAppsInPart>> apps_;
    std::deque<std::array<SavedNode, kNodesInPart>> nodes_;
    std::vector<uint32_t> app_order_, node_order_;
    Linked head_, links_, counters_, tail_;
    std::vector<SavedTimer> timers_;
    Writer scratch_;
};
// The engine must be new. If this throws, it must be thrown away.
void restore_checkpoint(Ledger& ledger, const PartitionSpec& spec, const Streams& streams, int version);

// One function lists a record's plain fields, for both directions. A new one goes last, under a test of the version.
void queue_fields(auto& archive, Queue& queue) {
    auto& policy = queue.policy;
    archive(queue.dynamic, queue.draining, queue.guaranteed, queue.quota.maximum, queue.quota.max_applications,
            queue.started_total, queue.ended_total, policy.fair_applications, policy.sort_by_priority,
            policy.priority_fence, policy.priority_offset, policy.preemption, policy.preemption_delay,
            policy.quota_preemption_delay, policy.backoff_asks, policy.backoff_delay, policy.backfill);
    if (archive.version < 3) return;
    std::apply(archive, policy.inherited.fields());
    archive(policy.weight, policy.budget.names, policy.budget.values, policy.budget_period, queue.last_served);
}

void app_fields(auto& archive, auto& app) {
    archive(app.groups, app.state, app.submitted, app.arrival, app.group_settled, app.hard_gang,
            app.placeholder_timeout, app.min_members, app.finished, app.preemption_tried, app.capped_by_queue,
            app.capped_by_limits, app.rejection, app.history, app.resource_seconds[0], app.resource_seconds[1],
            app.resource_seconds[2]);
    if (archive.version >= 3) archive(app.paused);
}

void ask_fields(auto& archive, auto& ask) {
    archive(ask.priority, ask.created, ask.estimate, ask.arrival, ask.since, ask.ends, ask.state, ask.reason,
            ask.placeholder, ask.originator, ask.preemptible, ask.may_preempt, ask.handed_back, ask.has_preempted,
            ask.over_queue_quota, ask.over_user_quota, ask.found_no_victims, ask.replaced_placeholder,
            ask.futile_attempts);
    if (archive.version >= 3) archive(ask.is_stuck, ask.started, ask.evictions);
}

// Only a partition with devices has these.
void device_fields(auto& archive, auto& device) { archive(device.column, device.id, device.healthy, device.present); }

void lead_fields(auto& archive, auto& lead) { archive(lead.since, lead.periods, lead.is_overdue, lead.keeper_turn); }

void forecast_fields(auto& archive, auto& forecast) {
    archive(forecast.last_tried, forecast.gap, forecast.failures, forecast.looks, forecast.begun_at);
}

void eviction_fields(auto& archive, auto& eviction) {
    archive(eviction.is_in_own_queue, eviction.effort.exact, eviction.effort.in_vain,
            eviction.effort.in_vain_at_last_seat, eviction.effort.quota_failures, eviction.begun_at);
}

void offer_fields(auto& archive, auto& offer) {
    auto& cost = offer.cost;
    archive(cost.broken_budgets, cost.protected_tasks, cost.priority, cost.tasks, cost.work, offer.bounds,
            offer.is_ruled_out);
}

void past_use_fields(auto& archive, auto& use) {
    archive(use.half_life, use.period, use.accrued_at, use.seconds, use.average, use.standing, use.changes);
}

}  // namespace yk
