// Whether a node's neighbours suit a shape. yk/constraints.py says what each rule means.
#pragma once

#include "placement/transaction.hpp"
#include "state/budget.hpp"

namespace yk {

inline bool counts_itself(const Rule& rule, const Shape& shape) {
    return shape.counts_itself[&rule - shape.rules->list.data()];
}

// The name of the first rule about neighbours, its own or another's, that keeps it off the node. Empty if none does.
std::string_view refusing_rule(const Shape& shape, const Node& node);

// Would the going of `other` bring the node nearer to suiting it?
bool stands_in_way(const Ask& other, const Shape& shape, const Node& node);
// False if no eviction from the node could make it suit.
bool could_be_cleared(const Shape& shape, const Node& node);
// A spread, and one of its domains. A spread treats all the nodes of a domain alike.
struct SpreadDomain {
    auto operator<=>(const SpreadDomain&) const = default;

    const DomainCounts* counter;
    uint32_t number;
};
// The node's domain, if a spread has no place there and no eviction from the node could make one.
std::optional<SpreadDomain> full_domain(const Shape& shape, const Node& node);
// Does anti-affinity, its own or another's, refuse it there? No placement eases that.
bool is_kept_apart(const Shape& shape, const Node& node);
bool stays_apart(const Shape& shape, const Node& node);         // whatever is evicted from the node
Members kept_apart_from(const Shape& shape, const Node& node);  // its running tasks that are the cause
const Rule* spread_rule(const Shape& shape);                    // its first, if any
bool keeps_skew(const Rule& spread, const Shape& shape, uint32_t domain);
// Every node that its spreads allow has one of these selector bits.
uint64_t open_domain_bits(const Shape& shape);
// Less those of such a spread's full domains on which no eviction would ease it.
NodeList within_reach_of_spread(const Shape& shape, NodeList nodes);
// How many of so many tasks of the shape each domain of the rule must take. Zero unless it is a spread with no task
// yet.
int64_t least_in_each_domain(const Rule& rule, const Shape& shape, int64_t tasks);
// Grows whenever a node that neighbours have ruled out may suit again.
uint64_t easings_for(const Shape& shape);
bool is_needed_company(Ask& other, const Shape& shape, const Node& node);

// Could the placing of one task open a node to the next?
bool is_eased_by_placements(const Shape& shape);
bool fits_once_a_node(const Shape& shape);      // such asks keep apart from each other
const Rule* together_rule(const Shape& shape);  // its first, if any
bool waits_for_company(const Shape& shape);     // that runs nowhere
// False if its neighbours would keep it off any new node as well.
bool might_suit_a_new_node(const Shape& shape);
// All that it counts against others, except foreign ones.
void uncount_rivals(Transaction& transaction, const DomainCounts& counter, Budget& budget);

inline bool any_minds_neighbours(const Members& job) {
    return !job.empty() && job.front()->app->constrained &&
           std::ranges::any_of(job, [](const Ask* ask) { return ask->minds_neighbours(); });
}

}  // namespace yk
