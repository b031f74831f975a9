// Copies the engine's state into tables. The columns are the fields of the classes in yk/records.py.
#pragma once

#include "engine.hpp"

namespace yk {

class Reporter {
  public:
    explicit Reporter(Engine& engine) : engine_(engine) {}

    Table nodes() const;
    Table queues() const;
    Table applications() const;
    Table application(std::string_view name) const;  // one row or none
    Table asks() const;
    Table reservations() const;
    Table usage() const;

    // demand.cpp: the pending asks that fit their quotas but no node, in scheduling order.
    Table demand();

  private:
    struct Demand;

    std::vector<const App*> live_applications() const;
    Table describe(const std::vector<const App*>& apps) const;
    Table describe(const std::vector<const Ask*>& asks) const;
    void collect_demand(const Queue& queue, Demand& demand);
    void collect_demand(App& app, Demand& demand);

    Engine& engine_;
};

}  // namespace yk
