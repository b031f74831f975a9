// Recomputes from the table of asks all that the engine keeps incrementally, by plain scanning.
#pragma once

#include <unordered_map>

#include "engine.hpp"

namespace yk {

class Auditor {
  public:
    explicit Auditor(Engine& engine) : engine_(engine) {}

    // `thorough` adds the proof that nothing parked could move, which takes a scan of the nodes for each parked ask.
    std::vector<std::string> run(bool thorough);

  private:
    struct Totals {
        explicit Totals(size_t width) : used(width), pending(width), preempting(width), promised(width) {}
        Amount used, pending, preempting, promised;
        int64_t applications = 0;
        uint32_t holders = 0;
    };

    void expect(bool condition, std::string_view subject, const char* fault);
    Totals& totals(const Quota& quota) { return totals_.try_emplace(&quota, engine_.width()).first->second; }

    void check_node(const Node& node);
    void check_ask(const Ask& ask);
    void check_reservation(const Reservation& reservation);
    void check_application(const App& app);
    void check_task_groups(const App& app);
    void check_queue(const Queue& queue);

    // audit_neighbours.cpp
    void check_neighbours();

    // audit_parking.cpp
    void check_parking(App& app);
    template <class T>
    bool will_be_reached(T& member, Pass pass, const Queue& container) const;
    bool will_be_reached(App& app, Pass pass) const;
    bool will_be_reached(Queue& leaf, Pass pass) const;
    bool has_node(const Ask& ask) const;
    bool could_start_whole(App& app) const;
    bool could_move(const Ask& ask) const;
    bool could_move(const Attempt& attempt) const;
    bool could_swap(const Ask& task) const;

    Engine& engine_;
    std::unordered_map<const Quota*, Totals> totals_;
    size_t listed_on_nodes_ = 0, listed_in_apps_ = 0, reserved_nodes_ = 0;
    std::vector<std::string> faults_;
};

}  // namespace yk
