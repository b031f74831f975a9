// For a gang that minds the topology: which one domain to free.
#pragma once

#include "preemption/cost.hpp"

namespace yk {

struct DomainPlanner {
    const Prices& prices;
    // No plan there costs less. Nothing, if there can be none.
    std::function<std::optional<Cost>(const Domain&)> least_cost;
    std::function<std::optional<Plan>(const NodeList&)> plan_on;
    // How many members of its hardest shape have no free room on these nodes.
    std::function<int64_t(const NodeList&)> homeless_on;
};

// The cheapest plan within the required level. One within a narrower level that the gang prefers takes its place if it
// costs no more, apart from the work lost.
std::optional<Plan> plan_by_domain(State& state, const GangTopology& gang, const DomainPlanner& planner);

}  // namespace yk
