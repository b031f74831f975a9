// What a queue, or one user of a leaf, has used over time. It outlives a queue that is swept.
#pragma once

#include "state/application.hpp"

namespace yk {

using ResourceSeconds = std::vector<double>;

// A budget's period is counted in this many slices, of which the oldest fades out as the newest fills.
inline constexpr int64_t kBudgetSlices = 30;

struct PastUse {
    // Call before `held` or the settings change.
    void accrue(Time now);
    ResourceSeconds faded(Time now) const;              // each second counts half as much after a half-life
    void fade(Time now, ResourceSeconds& total) const;  // the same, into memory that is there
    ResourceSeconds spent(Time now) const;              // in the budget's period, up to now
    // Its dates are unknown, so it counts as spent evenly over the period up to the last accrual.
    void replace_spent(const ResourceSeconds& amounts);
    void change_period(Time new_period);  // call straight after an accrual

    void remap(const ColumnMap& columns);
    Time slice_length() const { return std::max<Time>(period / kBudgetSlices, 1); }
    // The resource-seconds that holding one unit for ever would fade to.
    double horizon_s() const;

    Time half_life = 0, period = 0;  // zero: not kept
    Amount held;
    Time accrued_at = 0;
    ResourceSeconds seconds;                    // faded as of then
    std::map<int64_t, ResourceSeconds> slices;  // by their number since time zero
    std::vector<double> average;                // what it has held on average, as of the last tick
    uint32_t users = 0;                         // queues and applications that point here

    // For a user. Moving its applications costs as much as they are many, so with many it is done in batches.
    double standing = 0;
    uint32_t changes = 0;  // since `standing` was worked out
    std::set<App*, FirstCome> waiting;
};

struct PastUseTable {
    std::map<std::pair<std::string, std::string>, PastUse> by_owner;  // the queue, and the user or nothing
    std::vector<Queue*> budgeted;
    Time tick = kNever;  // how often past use moves anyone in an order
    Time ticked_at = 0;  // kLongAgo: a tick is due
};

}  // namespace yk
