// Copies the engine's state into tables. The columns are the fields of the classes in yk/records.py.
#pragma once

#include "engine.hpp"

namespace yk {

class Reporter {
  public:
    explicit Reporter(Engine& engine) : engine_(engine) {}

    // Nodes, queues, applications, asks, reservations and usage; narrowed to one application or node if named.
    std::array<Table, 6> snapshot(std::string_view app, std::string_view node) const;

    Table nodes() const;
    Table standings() const;
    Table queues() const;
    Table application(std::string_view name) const;  // one row or none
    Table reservations() const;
    Table usage() const;

    // demand.cpp: the pending asks that fit their quotas but no node, in scheduling order.
    Table demand(bool whole_gangs);

  private:
    struct Demand;

    std::vector<const App*> live_applications() const;
    std::vector<const App*> all_applications() const;
    const App* latest_application(std::string_view name) const;
    Table describe(const std::vector<const Node*>& nodes) const;
    Table describe(const std::vector<const App*>& apps) const;
    Table describe(const std::vector<const Ask*>& asks) const;
    void collect_demand(const Queue& queue, Demand& demand);
    void collect_demand(App& app, Demand& demand);

    Engine& engine_;
};

}  // namespace yk
