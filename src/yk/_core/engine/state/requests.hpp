// What callers hand to the engine, and how it answers a request that it will not take.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/amounts.hpp"

namespace yk {

// yk/_codec/refusals.py words each of these.
enum class Status : int8_t {
    kOk,
    kUnknownNode,
    kUnknownApplication,
    kUnknownAsk,
    kUnknownQueue,
    kDuplicateNode,
    kDuplicateApplication,
    kEmptyAsk,
    kNegativeAmount,
    kOverflow,
    kTooManyResources,
    kPlaceholderWithoutGroup,
    kGangInFairQueue,
    kGangExceedsQueue,
    kNotAllocated,
    kNotReleasing,
    kPartitionRemoved,
    kPlaceholderInWholeGang,
    kStillReleasing,
    kKeepsNoPastUse,
    kNotMadeOfDevices,
    kBadShare,
    kBadDeviceCount,
    kUnknownDevice,
    kWrongDevices,
    kUnknownLevel,
    kPrefersWiderLevel,
};

inline constexpr size_t kMaxResources = 128;

// Amounts by resource name. In a batch the rows share the names, and `columns` remembers where each name lives.
struct NamedAmounts {
    std::vector<std::string> names;
    std::vector<int64_t> values;
    mutable std::vector<int> columns = {};
    mutable uint64_t layout = 0;  // for which they hold
};

enum class PreemptionPolicy : uint8_t { kDefault, kFence, kDisabled };

enum class Backfill : uint8_t { kOff, kStrict, kEasy, kShortest };

// The settings that a queue takes from its parent unless it has its own, even if a rule created it.
struct Inherited {
    static constexpr Time kUnset = -1;
    auto fields() { return std::tie(by_priority, min_run_time, stop_timeout, half_life); }

    int64_t by_priority = kUnset;  // a higher priority displaces a lower one in the same leaf
    Time min_run_time = kUnset, stop_timeout = kUnset, half_life = kUnset;
};

struct QueuePolicy {
    bool fair_applications = false;
    bool sort_by_priority = true;
    bool priority_fence = false;
    int32_t priority_offset = 0;
    PreemptionPolicy preemption = PreemptionPolicy::kDefault;
    Time preemption_delay = 30 * kSecond;
    Time quota_preemption_delay = 0;
    uint64_t backoff_asks = 0;
    Time backoff_delay = 30 * kSecond;
    Backfill backfill = Backfill::kOff;
    Inherited inherited = {};
    double weight = 1;
    NamedAmounts budget = {};  // in base units times hours
    Time budget_period = 0;
};

struct QuotaSpec {
    bool has_amounts() const { return !guaranteed.names.empty() || !maximum.names.empty(); }

    NamedAmounts guaranteed, maximum;
    int64_t max_applications = 0;
};

struct QueueSettings {
    QuotaSpec quota;
    QueuePolicy policy;
};

struct LimitSpec {
    std::vector<std::string> users, groups;
    NamedAmounts maximum;
    int64_t max_applications = 0;
};

struct QueueSpec {
    std::string path;
    bool is_leaf = true;
    QueueSettings settings;
    std::vector<LimitSpec> limits;
};

struct PartitionPolicy {
    bool binpacking = false, preemption = true, quota_preemption = false;
    bool native = false, least_waste = false;
};

struct PartitionSpec {
    std::vector<QueueSpec> queues;  // parents first
    PartitionPolicy policy;
    std::vector<std::pair<std::string, double>> weights;
    std::vector<std::string> devices;   // the resources that are made of them
    std::vector<std::string> topology;  // the labels of its levels, the widest first
};

struct NodeRequest {
    std::string_view name, labels;
    const NamedAmounts& capacity;
    bool drained;
};

struct AppRequest {
    std::string_view name, queue, user, groups;
    std::optional<QueueSettings> create = {};  // settings for the queue, should it be missing
    std::optional<QuotaSpec> tag_quota = {};
    NamedAmounts placeholder_ask = {};
    bool hard_gang = false;
    Time placeholder_timeout = 0;
    Time created = kLongAgo;  // kLongAgo: now
    uint32_t min_members = 0;
    std::string_view required_topology = {}, preferred_topology = {};  // empty: none
};

// A task's labels and constraints, packed. Empty: none.
struct Traits {
    std::string_view labels, rules;
    bool empty() const { return labels.empty() && rules.empty(); }
};

// What an ask keeps as it was given.
struct AskOptions {
    // In the order in which Python packs them.
    auto fields() { return std::tie(priority, placeholder, originator, preemptible, may_preempt, created, estimate); }

    int32_t priority = 0;
    bool placeholder = false, originator = false, preemptible = true, may_preempt = false;
    Time created = kLongAgo;  // kLongAgo: now
    Time estimate = kNever;   // of its run time
};

struct AskRequest {
    std::string_view app, key, node, required_node, task_group, selector;  // empty: none
    const NamedAmounts& size;
    AskOptions options = {};
    Traits traits = {};
    std::string_view devices = {};  // packed: those that it has on `node`
};

struct DeviceRequest {
    std::string_view resource;
    int64_t id;
    std::optional<bool> healthy;  // nothing: as it is
    std::optional<std::string_view> labels;
};

struct PastUseRequest {
    std::string_view queue, user;
    NamedAmounts resources;  // only the names count
    std::vector<double> faded, spent;
    Time period;  // of the budget, should the queue not exist yet
};

struct Options {
    size_t event_capacity = 100'000;
    bool strict = false;       // a failed internal check throws
    bool vectorised = true;    // use AVX2 where the processor has it
    bool exhaustive = false;   // park nothing and scan every node: the slow, plain reference for tests
    bool thin_slices = false;  // a plan pauses wherever it can, so that small tests see what large clusters do
};

}  // namespace yk
