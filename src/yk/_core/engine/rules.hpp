// Whether a node suits an ask, given its neighbours. yk/constraints.py says what each rule means.
#pragma once

#include "supposition.hpp"

namespace yk {

// The name of the first rule, its own or a neighbour's, that keeps the ask off the node. Empty if none does.
std::string_view refusing_rule(const Ask& ask, const Node& node);
bool neighbours_allow(const Ask& ask, const Node& node);

// Fills `state` so that, while it stays the same, neighbours that refused a node still do. Returns a hash that asks
// with the same rules about the same tasks share.
uint64_t describe_neighbours(const Ask& ask, std::vector<uint64_t>& state);

// Would the going of `other` bring the node nearer to suiting the ask?
bool stands_in_way(const Ask& other, const Ask& ask, const Node& node);
// False if no eviction from the node could make it suit.
bool could_be_cleared(const Ask& ask, const Node& node);
bool is_needed_company(const Ask& other, const Ask& ask, const Node& node);

const Rule* together_rule(const Ask& ask);  // its first, if any
bool waits_for_company(const Ask& ask);     // that runs nowhere
bool have_same_neighbours(const Ask& a, const Ask& b);
// False if its neighbours would keep it off any new node as well.
bool might_suit_a_new_node(const Ask& ask);

inline bool any_minds_neighbours(const Members& asks) {
    return std::ranges::any_of(asks, [](const Ask* ask) { return minds_neighbours(*ask); });
}

// May the ask start on the node now, room aside? It is no neighbour to itself.
inline bool suits(const Ask& ask, const Node& node) {
    return !ask.constraints || (allows(ask, node) && (!minds_neighbours(ask) || neighbours_allow(ask, node)));
}

// As `allows`, and drained nodes refuse those that neither require nor accept them.
inline bool may_run_on(const Ask& ask, const Node& node) {
    return (node.schedulable || ask.requires_node() || uses_drained(ask)) && allows(ask, node);
}

// Whatever room suits one suits the other.
inline bool alike(const Ask& a, const Ask& b, Row size_a, Row size_b) {
    if (a.names_nodes() || b.names_nodes() || a.selector() != b.selector() || !std::ranges::equal(size_a, size_b))
        return false;
    if (!minds_neighbours(a) && !minds_neighbours(b)) return uses_drained(a) == uses_drained(b);
    return have_same_neighbours(a, b);
}

// Could the tasks start there, one after another?
bool suit_in_turn(const std::vector<Placement>& placements);
// Could the ask start there, with these gone?
bool suits_without(const Ask& ask, const Node& node, const Members& gone);

}  // namespace yk
