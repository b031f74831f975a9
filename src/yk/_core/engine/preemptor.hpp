// Plans one preemption between queues. Planning changes nothing; the engine commits the plan whole or drops it.
#pragma once

#include "engine.hpp"

namespace yk {

// Drops each victim, or whole gang of them, that the rest suffice without; the last listed get the first chance.
void spare_needless(Members& victims, const std::function<bool(const Members& spared)>& may_stay);

class Preemptor {
  public:
    struct Plan {
        Node* node = nullptr;
        std::vector<Ask*> victims;
    };

    // A gang's guarantee is tested once for all its members. It cannot reserve, so it takes others' reserved nodes.
    Preemptor(Engine& engine, const Ask& ask, bool for_gang = false, const std::vector<Node*>* nodes = nullptr);

    // With these victims gone the ask fits both the node and its quotas, and with any one of them spared it does not.
    std::optional<Plan> plan();

    // Would the asking queue stay within its guarantee, were it to get this much more?
    bool is_guaranteed(Row amount);

  private:
    // A trial change to the usage of a leaf and its ancestors.
    struct Shift {
        const Queue* leaf;
        Row amount;
        int sign;
    };

    void find_victim_queues();
    void descend(const Queue& queue, int64_t priority, bool fenced);
    bool may_go(const Ask& victim) const;
    bool is_candidate(const Ask& victim) const;
    std::vector<Ask*> all_candidates() const;

    Limit remaining_guarantee(const Queue& leaf) const;
    bool guarantee_covers(Row amount) const;
    bool try_victim(const Ask& victim);
    bool take(Ask& victim, Members& victims, size_t most);

    bool is_usable(const Node& node) const;
    size_t fewest_victims_possible(Row lack) const;
    bool choose_victims_on(const Node& node, Amount lack, size_t most, std::vector<Ask*>& victims);
    bool would_help(const Ask& victim, const Node& node, Row lack) const;
    bool choose_node(Plan& plan);

    Amount quota_shortfall(const Queue& queue, const std::vector<Ask*>& victims) const;
    bool fits_quotas(const std::vector<Ask*>& victims) const;
    bool fits_limits() const;
    bool fits_node(const Plan& plan) const;
    void add_victims_for_quotas(Plan& plan);
    void spare_needless_victims(Plan& plan) const;

    Engine& engine_;
    const Ask& ask_;
    const Queue& leaf_;
    const Row size_;
    const bool for_gang_, minds_neighbours_;
    const std::vector<Node*>* nodes_;                                // to choose among; null for all
    std::set<const App*> untouchable_;                               // gangs with a member that may not go
    std::vector<std::pair<const Queue*, int64_t>> path_priorities_;  // the ask's priority as each ancestor sees it
    std::vector<const Queue*> victim_queues_;
    std::vector<int64_t> priority_ceilings_;  // by queue slot: the highest priority that may be evicted there
    Amount largest_victim_;
    std::vector<Shift> shifts_;
    std::vector<Ask*> candidates_;
};

}  // namespace yk
