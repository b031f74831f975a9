// Reads the classes of yk.config.model and yk.admission into the engine's requests.
#include <cstring>

#include "direct.hpp"
#include "persist/checkpoint.hpp"

namespace yk::bindings {

namespace {

template <class T>
T field(py::handle object, const char* name) {
    return object.attr(name).cast<T>();
}

NamedAmounts read_amounts(py::handle mapping) {
    NamedAmounts amounts;
    for (py::handle name : mapping) {
        amounts.names.push_back(name.cast<std::string>());
        amounts.values.push_back(mapping[name].cast<int64_t>());
    }
    return amounts;
}

QuotaSpec read_quota(py::handle quota) {
    return {read_amounts(quota.attr("guaranteed")), read_amounts(quota.attr("maximum")),
            field<int64_t>(quota, "max_applications")};
}

Inherited read_inherited(py::handle policy) {
    const auto setting = [&](const char* name) {
        return field<std::optional<int64_t>>(policy, name).value_or(Inherited::kUnset);
    };
    return {setting("preempt_by_priority"), setting("min_run_time_ns"), setting("stop_timeout_ns"),
            setting("half_life_ns")};
}

QueueSettings read_settings(py::handle settings) {
    const py::object policy = settings.attr("policy");
    const auto preemption = field<std::string>(policy, "preemption");
    const auto backfill = field<std::string>(policy, "backfill");
    const py::object budget = policy.attr("budget");
    return {read_quota(settings),
            {
                .fair_applications = field<std::string>(policy, "application_sort") == "fair",
                .sort_by_priority = field<bool>(policy, "sort_by_priority"),
                .priority_fence = field<bool>(policy, "priority_fence"),
                .priority_offset = field<int32_t>(policy, "priority_offset"),
                .preemption = preemption == "fence"      ? PreemptionPolicy::kFence
                              : preemption == "disabled" ? PreemptionPolicy::kDisabled
                                                         : PreemptionPolicy::kDefault,
                .preemption_delay = field<Time>(policy, "preemption_delay_ns"),
                .quota_preemption_delay = field<Time>(policy, "quota_preemption_delay_ns"),
                .backoff_asks = field<uint64_t>(policy, "backoff_asks"),
                .backoff_delay = field<Time>(policy, "backoff_delay_ns"),
                .backfill = backfill == "strict"     ? Backfill::kStrict
                            : backfill == "easy"     ? Backfill::kEasy
                            : backfill == "shortest" ? Backfill::kShortest
                                                     : Backfill::kOff,
                .inherited = read_inherited(policy),
                .weight = field<double>(policy, "weight"),
                .budget = budget.is_none() ? NamedAmounts() : read_amounts(budget.attr("hours")),
                .budget_period = budget.is_none() ? 0 : field<Time>(budget, "period_ns"),
            }};
}

PartitionSpec read_partition(py::handle partition) {
    PartitionSpec spec;
    spec.policy.binpacking = field<std::string>(partition, "node_sort") == "binpacking";
    spec.policy.preemption = field<bool>(partition, "preemption");
    spec.policy.quota_preemption = field<bool>(partition, "quota_preemption");
    spec.policy.native = field<std::string>(partition, "policy") == "native";
    spec.policy.least_waste = !partition.attr("placement").is_none();
    spec.devices = field<Names>(partition, "devices");
    spec.topology = field<Names>(partition, "topology");
    const py::object weights = partition.attr("resource_weights");
    for (py::handle name : weights) spec.weights.emplace_back(name.cast<std::string>(), weights[name].cast<double>());
    for (py::handle queue : partition.attr("root").attr("walk")()) {
        spec.queues.push_back({field<std::string>(queue, "path"),
                               field<bool>(queue, "is_leaf"),
                               read_settings(queue.attr("settings")),
                               {}});
        for (py::handle limit : queue.attr("limits")) {
            spec.queues.back().limits.push_back({field<Names>(limit, "users"), field<Names>(limit, "groups"),
                                                 read_amounts(limit.attr("max_resources")),
                                                 field<int64_t>(limit, "max_applications")});
        }
    }
    return spec;
}

}  // namespace

AppRequest read_admitted(std::string_view queue, std::string_view user, std::string_view groups, py::handle create,
                         py::handle tag_quota, const Levels& levels) {
    AppRequest request{{}, queue, user, groups};
    std::tie(request.required_topology, request.preferred_topology) = levels;
    if (!create.is_none()) request.create = read_settings(create);
    if (!tag_quota.is_none()) request.tag_quota = read_quota(tag_quota);
    return request;
}

void bind_configuration(py::class_<Guarded>& engine) {
    // Opaque, so that a reload reads each partition once, and can check them all before it changes any.
    py::class_<PartitionSpec>(engine, "Spec").def(py::init(&read_partition));
    engine.def("can_configure", [](Guarded& self, const PartitionSpec& spec) {
        return self.run(0, [&](Engine& e) { return can_configure(e.state(), spec); });
    });
    engine.def("objection_to_devices", [](Guarded& self, const PartitionSpec& spec) {
        return self.run(0, [&](Engine& e) { return objection_to_devices(e.state(), spec.devices); });
    });
    engine.def("configure", [](Guarded& self, Time now, const PartitionSpec& spec) {
        return self.run(
            now, [&](Engine& e) { return can_configure(e.state(), spec) && (configure(e.ledger(), spec), true); });
    });
    engine.def("restore",
               [](Guarded& self, const PartitionSpec& spec, std::string_view numbers, std::string texts, int version) {
                   Streams streams{std::vector<int64_t>(numbers.size() / sizeof(int64_t)), std::move(texts)};
                   if (!streams.numbers.empty())
                       std::memcpy(streams.numbers.data(), numbers.data(), streams.numbers.size() * sizeof(int64_t));
                   self.run(0, [&](Engine& e) { restore_checkpoint(e.ledger(), spec, streams, version); });
               });
    engine.def("advance", [](Guarded& self, Time now) { self.run_briefly(now, [](Engine&) {}); });
    engine.def("close", [](Guarded& self, Time now) { self.run(now, [](Engine& e) { close(e.ledger()); }); });

    engine.def("find_queue", [](Guarded& self, std::string_view path) {
        return self.run_briefly(0, [&](Engine& e) -> std::optional<std::tuple<bool, bool, bool>> {
            const Queue* queue = e.state().queues.find(path);
            if (!queue) return std::nullopt;
            return std::tuple(queue->is_leaf, queue->draining, queue->dynamic);
        });
    });
    engine.def("has_application", [](Guarded& self, Time now, std::string_view name) {
        return self.run_briefly(now, [&](Engine& e) { return bool(e.state().apps.find(name)); });
    });
    using NewQueue = std::pair<py::handle, py::handle>;
    using Terms = std::tuple<py::handle, bool, uint32_t, Levels, Time, Time>;
    def_direct(engine, "add_application",
               [](Guarded& self, Time now, std::string_view name, std::string_view queue, std::string_view user,
                  std::string_view groups, const std::optional<NewQueue>& new_queue, const Terms& terms) {
                   const auto [create, tag_quota] = new_queue.value_or(NewQueue{Py_None, Py_None});
                   const auto& [gang, hard, min_members, levels, timeout, created] = terms;
                   AppRequest request = read_admitted(queue, user, groups, create, tag_quota, levels);
                   request.name = name;
                   request.hard_gang = hard;
                   request.placeholder_timeout = timeout;
                   request.created = created;
                   request.min_members = min_members;
                   if (!gang.is_none()) request.placeholder_ask = read_amounts(gang);
                   return static_cast<int>(
                       self.run_briefly(now, [&](Engine& e) { return add_application(e.ledger(), request); }));
               });
    engine.def("record_rejection", [](Guarded& self, Time now, std::string_view name, std::string_view queue,
                                      std::string_view user, std::string_view groups, std::string_view reason) {
        self.run_briefly(now,
                         [&](Engine& e) { record_rejection(e.ledger().state, {name, queue, user, groups}, reason); });
    });
}

}  // namespace yk::bindings
