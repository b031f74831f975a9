// Lower bounds on what it costs to make room for a job's members, from the quickest to the closest.
#pragma once

#include "placement/node_search.hpp"
#include "preemption/goals.hpp"
#include "preemption/offers.hpp"

namespace yk {

class Bounds {
  public:
    // The holds must have their plans.
    Bounds(const Placer& placer, const Members& job, const Rights& rights, const Prices& prices);

    // From the free room alone. Nothing if no victims would do.
    std::optional<Cost> of(const Domain& domain) const;
    std::optional<Offer> least_offer(const Ask& member, Node& node) const;
    Offers first_offers(const Ask& member, const NodeList& nodes) const;

    // Each raises the offer's cost, or returns false if no victims from inside the queue would do. A look at the node's
    // tasks, or its devices, is far cheaper than a search there.
    bool raise_by_tasks(Offer& offer, const Queue& inside);
    bool raise_by_rivals(Offer& offer, const Queue& inside) const;
    bool raise_by_devices(Offer& offer, const Queue& inside) const;

    std::vector<Aim> aims_on(const Shape& shape, const Node& node, const Queue& inside) const;
    int32_t lowest_priority() const { return lowest_priority_; }  // of the tasks that may go

    void forget_victims() { cleared_.clear(); }
    void note_victim(const Ask& victim) { cleared_.add(victim.node); }

  private:
    bool is_kept_for_another(const Ask& member, const Node& node) const;

    const Holds& holds_;
    State& state_;
    const App& app_;
    const Rights& rights_;
    const Prices& prices_;
    const Amount total_;
    const bool lacks_quota_;
    Amount largest_, least_parts_;  // of the tasks that may go
    int32_t lowest_priority_ = INT32_MAX;
    bool is_any_quota_held_ = false;  // against a member
    LeastCost least_cost_{prices_, rights_};
    Members tasks_;                   // kept for its memory
    PointerMap<Node, bool> cleared_;  // where the plan being tried has victims
};

}  // namespace yk
