// Finds the nodes for a job: one ask, or the members of an all-or-nothing gang.
#pragma once

#include "placement/node_search.hpp"

namespace yk {

// What the gang would still lack of its `placeholder_ask` with these. Evicted placeholders no longer count.
Amount placeholders_missing(const App& app, const Members& joining);

// The sets of pending asks that would bring the gang to its minimum: the first ones and, if different, the smallest
// of those that some node could take. Placeholders that are placed whole are one, once all are there.
std::vector<Members> lineups(State& state, const App& app);
Members first_lineup(const App& app);  // empty if there is none

inline bool may_place(const Placer& placer, const Ask& ask, const Node& node) {
    return evaluate(*ask.shape, node, kNow) && !placer.holds.against(ask, &node);
}

// Each member goes where the node policy says. Where that strands one of a mix, they are packed hardest first instead.
// A gang that minds the topology goes where that says.
std::optional<Placements> fit_together(Placer& placer, const Members& members);
// Places what it can, hardest first, and returns the members left over.
Members pack(Placer& placer, Transaction& transaction, const Packing& packing, const NodeList& nodes);
// Where the ordinary pass would put it, were it not to displace anything; or the first of `among` that takes it.
Node* find_node_for_member(Placer& placer, Ask& member, const NodeList* among = nullptr);

// The first pending ask that requires no node and that some node could take, else the very first.
Ask& first_placeable(State& state, App& app);

// Were everything that yk has placed to end.
bool could_ever_fit(State& state, const Members& job);

// A number that grows with each change that could let the job in. A placement can help only those with rules.
uint64_t gains_for(const WakeLog& wakes, const Members& job);

}  // namespace yk
