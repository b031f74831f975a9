// The limits on one plan's search for the cheapest victims.
#pragma once

#include "preemption/victim_search.hpp"

namespace yk {

class Effort {
  public:
    static constexpr size_t kSmallGang = 16;

    Effort(SearchEffort& so_far, size_t members) : so_far_(so_far), members_(members) {}

    // Where the bounds tell few nodes apart, an exact search on each would take seconds.
    void note_exact_search(size_t evictions) { so_far_.exact += evictions; }
    bool has_searched_enough() const {
        constexpr size_t kForAMember = 32;
        return so_far_.exact > kMany + kForAMember * members_;
    }

    // A large gang may be tried as a victim on each of its nodes. Once a plan has supposed very many evictions in vain,
    // it gives up on each gang that has failed a few times, and on all once very many have not seated one member.
    void note_in_vain(size_t tasks) { so_far_.in_vain += tasks > kSmallGang ? tasks : 0; }
    void note_seat() { so_far_.in_vain_at_last_seat = so_far_.in_vain; }
    void note_failure(const App& gang) { ++failures_[&gang]; }
    bool were_many_in_vain() const { return so_far_.in_vain > kMany; }
    bool rules_out(const App& gang) const {
        constexpr int kFewFailures = 4;
        if (so_far_.in_vain - so_far_.in_vain_at_last_seat > 8 * kMany) return true;
        const auto known = so_far_.in_vain > 4 * kMany ? failures_.find(&gang) : failures_.end();
        return known != failures_.end() && known->second >= kFewFailures;
    }

  private:
    static constexpr size_t kMany = 1 << 17;

    SearchEffort& so_far_;
    const size_t members_;
    std::map<const App*, int> failures_;
};

// Even to try evicting a large gang is slow, and it is seldom the cheapest victim. So a search spares those at first.
struct LargeGangs {
    bool allows(const Ask& task) {
        const size_t size = unit_size(task);
        if (size <= Effort::kSmallGang) return true;
        if (effort.rules_out(*task.app)) return false;
        if (size > largest_allowed) {
            smallest_spared = std::min(smallest_spared, size);
        } else if (tried.empty() || tried.back() != task.app) {
            tried.push_back(task.app);
            largest_tried = std::max(largest_tried, size);
        }
        return size <= largest_allowed;
    }

    const Effort& effort;
    const size_t largest_allowed;
    size_t smallest_spared = SIZE_MAX, largest_tried = 0, evictions = 0;
    std::vector<const App*> tried = {};
};

}  // namespace yk
