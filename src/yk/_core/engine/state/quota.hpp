// The accounts of queues, users and groups.
#pragma once

#include <map>
#include <string>

#include "base/amounts.hpp"

namespace yk {

struct Ask;
struct Queue;
struct Quota;

// Something that parked work waits for, such as room in a quota.
struct WakeCondition {
    enum Kind : uint8_t {
        kRoom,
        kUse,
        kVacancy,
        kApplications,
        kGuarantee,
        kHolds,
        kEarlierHolds,
        kNeighbours,
        kAnything
    };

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
    // Its usage once the victims have gone, and those that they go for have started.
    int64_t settled(size_t r) const { return used[r] - leaving[r] + promised[r]; }
    Amount settled_lack(Row size) const {
        Amount lack(size.size());
        for (size_t r = 0; bounded && r < size.size(); ++r) {
            if (size[r] > 0 && size[r] > maximum[r] - settled(r)) lack[r] = size[r] - (maximum[r] - settled(r));
        }
        return lack;
    }
    bool is_queue() const;
    template <class Visit>
    void each_row(Visit visit) {
        for (Amount* amount : {&used, &leaving, &promised, &claimed, &kept}) visit(*amount);
        visit(maximum);
    }

    bool bounded = false;
    uint32_t promises = 0;
    Ask* keeper = nullptr;  // leads the job that has been short of room here, and for which `kept` is set aside
    Amount used;
    Limit maximum;
    int64_t applications = 0, max_applications = 0;
    WakeCondition room_freed{this, WakeCondition::kRoom}, application_ended{this, WakeCondition::kApplications};
    const Queue* queue = nullptr;
    WakeCondition keeper_left{this, WakeCondition::kVacancy}, room_taken{this, WakeCondition::kUse};
    Amount leaving, claimed;  // of `used`: victims that are expected to go, and claims
    Amount promised;          // reserved asks that have evicted
    Amount kept;
};

struct LimitRule {
    Limit maximum;
    int64_t max_applications = 0;
    size_t position = 0;  // in the file: the first group listed wins
};

struct Account : Quota {
    std::string name;
    bool is_group = false;
    uint32_t users = 0;
};

using LimitRules = std::map<std::string, LimitRule, std::less<>>;
const LimitRule* find_limit(const LimitRules& rules, bool is_group, std::string_view name);

// A queue's limits on users, or on groups.
struct Limits {
    LimitRules rules;
    std::map<std::string, Account, std::less<>> accounts;
};

}  // namespace yk
