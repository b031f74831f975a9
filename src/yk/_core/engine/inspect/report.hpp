// Copies the state into tables. The columns are the fields of the classes in yk/records.py.
#pragma once

#include "state/state.hpp"

namespace yk {

struct Placer;

std::vector<const App*> all_applications(const State& state);  // by queue, and then the finished ones
const App* latest_application(const State& state, std::string_view name);
Table describe(const State& state, const std::vector<const Node*>& nodes);
Table describe(const State& state, const std::vector<const App*>& apps);

// The tables of a `Snapshot`, for the one application or node that is named.
std::array<Table, 6> report_narrow_snapshot(Placer& placer, std::string_view app, std::string_view node);

Table report_nodes(const State& state);
Table report_standings(const State& state);
Table report_queues(const State& state);
Table report_application(const State& state, std::string_view name);  // one row or none
Table report_reservations(Placer& placer);                            // under the native policy, the nodes of holds too
Table report_past_use(const State& state);
Table report_disruption_budgets(Placer& placer);
Table report_asks(const State& state, const std::vector<const Ask*>& asks);

// demand.cpp: the pending asks that fit their quotas but no node, in scheduling order.
Table report_demand(Placer& placer, bool whole_gangs);

}  // namespace yk
