// What an explanation or a dry run finds. yk/_codec/findings.py has a class of the same name and fields for each.
#pragma once

#include <variant>

#include "state/queue.hpp"

namespace yk::found {

using Cells = std::vector<int64_t>;  // by resource column
using Text = std::optional<std::string>;

struct Task {
    static Task of(const Ask& ask, const Node* node = nullptr) {
        return {ask.app->name, ask.key, ask.app->queue_path, node ? node->name : ""};
    }
    auto fields() const { return std::tie(app, key, queue, node); }
    std::string app, key, queue, node;
};
struct Placeholder : Task {};  // which has yet to be placed
struct SwapAhead : Task {};    // which has to replace a placeholder first
struct Unconfirmed : Task {};
struct Behind : Task {};  // the blocked first job of a strict queue
struct Resubmit : Task {};
struct Relax : Task {};

struct HoldInTheWay {
    auto fields() const { return std::tie(task, start, by_backfill); }
    Task task;
    std::optional<Time> start;
    bool by_backfill;
};
struct Backoff {
    auto fields() const { return std::tie(queue, until, threshold_needed); }
    std::string queue;
    Time until;
    std::optional<uint64_t> threshold_needed;  // or the next back-off would start before its turn
};
struct QuotaOwner {
    auto fields() const { return std::tie(queue, user, group); }
    std::string queue;
    Text user, group;
};
struct ApplicationCap {
    auto fields() const { return std::tie(holder, most, running); }
    QuotaOwner holder;
    int64_t most, running;
};
struct OverQuota {
    auto fields() const { return std::tie(holder, maximum, used); }
    QuotaOwner holder;
    Cells maximum, used;
};
struct QuotaKept {
    auto fields() const { return std::tie(holder, task, maximum, spoken_for); }
    QuotaOwner holder;
    Task task;  // for which room is kept
    Cells maximum, spoken_for;
};

struct BehindInShare {
    auto fields() const { return std::tie(holder, half_life); }
    QuotaOwner holder;  // which has used less
    Time half_life;
};

struct OutOfBudget {
    auto fields() const { return std::tie(queue); }
    std::string queue;
};

struct Paused {
    auto fields() const { return std::tie(app); }
    std::string app;
};

struct GangIncomplete {
    auto fields() const { return std::tie(app, missing, unasked); }
    std::string app;
    int64_t missing;
    Cells unasked;  // of its placeholders' total
};
struct ClusterFull {
    auto fields() const { return std::tie(lack); }
    Cells lack;
};
struct UnknownResource {
    auto fields() const { return std::tie(name); }
    std::string name;
};
struct NoNode {
    auto fields() const {
        return std::tie(left_over, required_node, required_node_exists, lacking, total, unmatched, drained,
                        short_of_room, too_small, reserved, ruled_out, reservations, fragmented, unhealthy);
    }
    size_t left_over;  // members of the job
    std::string required_node;
    bool required_node_exists;
    Cells lacking;  // how many nodes lack each resource
    int64_t total = 0, unmatched = 0, drained = 0, short_of_room = 0, too_small = 0, reserved = 0;
    std::map<std::string, int64_t> ruled_out = {};
    std::vector<Task> reservations = {};
    int64_t fragmented = 0, unhealthy = 0;
};
struct NoLevel {
    auto fields() const { return std::tie(level); }
    std::string level;  // that it requires, and that a reload has dropped
};
struct NoDomain {
    auto fields() const { return std::tie(level, labels, has_domains, is_own, best, room); }
    std::string level;
    std::vector<std::string> labels;  // that put a node in one
    bool has_domains, is_own;         // the latter: `best` is where its application's tasks are
    Text best;
    size_t room;  // for members of the job
};
struct LeftOut {
    enum Part { kNodes, kPreemption, kStart, kReleases };
    auto fields() const { return std::tie(part); }
    Part part;  // of the answer, which would have taken more work than a question may
};
struct Undrain {
    auto fields() const { return std::tie(node); }
    std::string node;
};
struct Repair {
    auto fields() const { return std::tie(node, devices); }
    std::string node;
    std::map<std::string, std::vector<int>> devices = {};  // ids, by resource
};
struct Resize {
    auto fields() const { return std::tie(node, capacity, growth); }
    std::string node;
    Cells capacity, growth;
};
struct AddNodes {
    auto fields() const { return std::tie(count, capacity, name, labels, to_suit); }
    size_t count;
    Cells capacity;
    std::string name = {};
    Labels labels = {};
    std::optional<Task> to_suit = {};  // whose constraints they must meet
};

using Finding =
    std::variant<Placeholder, SwapAhead, Unconfirmed, Behind, Resubmit, Relax, HoldInTheWay, Backoff, ApplicationCap,
                 OverQuota, GangIncomplete, ClusterFull, UnknownResource, NoNode, Undrain, Resize, AddNodes, QuotaKept,
                 BehindInShare, OutOfBudget, Paused, NoLevel, NoDomain, Repair, LeftOut>;

struct Preemption {
    enum Verdict { kPlanned, kNotAllowed, kDone, kLimit, kDisabled, kNoGuarantee, kNoVictims, kTooYoung, kOutOfBudget };
    auto fields() const { return std::tie(verdict, may_preempt, victims, landings, time); }
    Verdict verdict;
    bool may_preempt;
    std::vector<Task> victims = {}, landings = {};
    std::optional<Time> time = {};
};

struct Assessment {
    auto fields() const {
        return std::tie(state, node, reserved_node, gang_size, size, findings, placements, preemption, start, rivals);
    }
    AskState state = AskState::kPending;
    Text node, reserved_node;
    size_t gang_size = 1;
    Cells size;
    std::vector<Finding> findings;  // obstacles and the changes that would remove them
    std::vector<Task> placements;
    std::optional<Preemption> preemption;
    std::optional<Time> start;
    int64_t rivals = 0;
};

}  // namespace yk::found
