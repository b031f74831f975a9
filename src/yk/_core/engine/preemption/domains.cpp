#include "preemption/domains.hpp"

namespace yk {

namespace {

// Steps of the budget after which a plan that has been found will do.
constexpr ptrdiff_t kMostEffort = 4096;

// Only a plan that costs less than `limit` counts.
template <class Domains>
std::optional<Plan> cheapest_of(State& state, const Domains& domains, const DomainPlanner& planner,
                                std::optional<Cost> limit, std::optional<int64_t> most_homeless = std::nullopt) {
    std::vector<std::pair<Cost, const Domain*>> offers;
    for (const Domain* domain : domains) {
        if (const auto least = domain->is_real() ? planner.least_cost(*domain) : std::nullopt)
            offers.emplace_back(*least, domain);
    }
    std::ranges::stable_sort(offers, {}, [](const auto& offer) { return offer.first; });
    const ptrdiff_t steps = state.budget.steps;
    std::optional<Plan> best;
    for (const auto& [least, domain] : offers) {
        if (limit && (least >= *limit || steps - state.budget.steps > kMostEffort)) break;
        if (most_homeless && planner.homeless_on(domain->nodes) > *most_homeless) continue;
        std::optional<Plan> plan = planner.plan_on(domain->nodes);
        if (!plan) continue;
        if (const Cost cost = planner.prices.of(plan->victims); !limit || cost < *limit)
            std::tie(limit, best) = std::tie(cost, plan);
    }
    return best;
}

}  // namespace

std::optional<Plan> plan_by_domain(State& state, const GangTopology& gang, const DomainPlanner& planner) {
    const Topology& topology = state.nodes.domains();
    const auto [widest, home] = gang.confinement;
    std::optional<Plan> plan = home ? cheapest_of(state, std::array{home}, planner, std::nullopt)
                                    : cheapest_of(state, topology.tier(widest), planner, std::nullopt);
    if (!plan) return plan;
    Cost limit = planner.prices.of(plan->victims);
    limit.work = ~Rank{0};
    // A large gang's plan is dear, and will not be as cheap where far more of its members need victims.
    constexpr int64_t kFewMore = 32;
    const int64_t most_homeless =
        kFewMore +
        std::max<int64_t>(planner.homeless_on(home ? home->nodes : state.nodes.all()), std::ssize(plan->victims));
    for (uint32_t depth = gang.preferred_depth; depth > widest; --depth) {
        const auto narrower = gang.is_anchored()
                                  ? cheapest_of(state, gang.homes(depth), planner, limit, most_homeless)
                                  : cheapest_of(state, topology.tier(depth), planner, limit, most_homeless);
        if (narrower) return narrower;
    }
    return plan;
}

}  // namespace yk
