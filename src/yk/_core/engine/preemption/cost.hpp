// What evictions cost under the native policy.
#pragma once

#include "preemption/victim_search.hpp"
#include "state/state.hpp"

namespace yk {

// Work is a task's largest share of the cluster times its run time, in whole numbers so that bounds are exact.
class Prices {
  public:
    Prices(const State& state, Time at) : now_(at), per_unit_(state.width()) {
        for (size_t r = 0; r < per_unit_.size(); ++r)
            per_unit_[r] = kUnlimited / std::max<int64_t>(state.nodes.total_capacity[r], 1);
    }

    Rank share(Row size) const {
        Rank largest = 0;
        for (size_t r = 0; r < size.size(); ++r) largest = std::max(largest, static_cast<Rank>(size[r]) * per_unit_[r]);
        return std::min<Rank>(largest, kUnlimited);
    }
    Rank work(Row size, Time started) const { return share(size) * static_cast<uint64_t>((now_ - started) / 1000); }
    // Call before it is evicted.
    Cost of(const Ask& task) const {
        return {would_break_a_budget(task), !task.preemptible || task.originator, task.priority, 1,
                work(task.size(), task.started)};
    }
    Cost of(const Members& victims) const {
        Transaction transaction(false);
        Cost total;
        for (Ask* victim : victims) {
            total += of(*victim);
            if (is_in_a_budget(*victim)) transaction.evict(*victim);
        }
        return total;
    }

  private:
    Time now_;
    Amount per_unit_;
};

}  // namespace yk
