// Writes out what decides an engine's future, and reads it into a new one. Totals, orders and what is parked are left
// out: the ledger books each ask again, and everything starts awake.
//
// Journals hold checkpoints, so the order of the fields is a stored format: see yk/_checkpoint.py before changing it.
#pragma once

#include "archive.hpp"
#include "engine.hpp"

namespace yk {

class Checkpoint {
  public:
    static Streams save(Engine& engine);

    // The engine must be new. If this throws, it must be thrown away.
    static void restore(Engine& engine, const PartitionSpec& spec, const Streams& streams, int version);

  private:
    explicit Checkpoint(Engine& engine) : engine_(engine) {}

    template <class Archive, class Q>
    static void queue_fields(Archive& archive, Q& queue) {
        auto& policy = queue.policy;
        archive(queue.dynamic, queue.draining, queue.guaranteed, queue.quota.maximum, queue.quota.max_applications,
                queue.started_total, queue.ended_total, policy.fair_applications, policy.sort_by_priority,
                policy.priority_fence, policy.priority_offset, policy.preemption, policy.preemption_delay,
                policy.quota_preemption_delay, policy.backoff_asks, policy.backoff_delay, policy.backfill);
    }

    template <class Archive, class A>
    static void app_fields(Archive& archive, A& app) {
        archive(app.groups, app.state, app.submitted, app.arrival, app.group_settled, app.hard_gang,
                app.placeholder_timeout, app.min_members, app.finished, app.preemption_tried, app.held_by_queue,
                app.held_by_limits, app.rejection, app.history, app.resource_seconds[0], app.resource_seconds[1],
                app.resource_seconds[2]);
    }

    // checkpoint.cpp
    void save_application(Writer& out, const App& app);
    void save_ask(Writer& out, const Ask& ask);
    void save_traits(Writer& out);
    void save_links(Writer& out);

    // restore.cpp
    void restore_queues(Reader& in);
    void restore_nodes(Reader& in);
    void restore_application(Reader& in);
    void restore_ask(Reader& in);
    void restore_links(Reader& in);
    void restore_traits(Reader& in);
    void restore_timers(Reader& in);
    Ask& next_ask(Reader& in, std::initializer_list<AskState> states);

    Engine& engine_;
    std::unordered_map<const void*, size_t> numbers_;  // of each application and ask saved
    std::vector<App*> apps_;
    std::vector<Ask*> asks_;
};

}  // namespace yk
