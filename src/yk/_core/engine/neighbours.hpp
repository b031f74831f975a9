// Keeps the censuses that the asks' rules need, for as long as any rule needs them, in step with tasks and nodes.
#pragma once

#include "crowds.hpp"
#include "openings.hpp"

namespace yk {

class Neighbours {
  public:
    Neighbours(Selectors& selectors, Openings& openings, const std::map<std::string_view, Node*>& nodes)
        : selectors_(selectors), openings_(openings), nodes_(nodes) {}

    // Both need a task that is not counted anywhere.
    void enrol(Ask& task, std::string_view labels, std::string_view rules);
    void dismiss(Ask& task);

    // True if any census counts the task.
    bool move(Ask& task, Presence presence);

    // The node must be in its selectors, with no task counted on it.
    void count_node(const Node& node, Sign sign);

    // Call straight after the searches that failed.
    void wait(const Ask& ask, Row size, Wait& wait);

    Members leaving() const { return {leaving_.begin(), leaving_.end()}; }
    const ByText<Crowd>& crowds() const { return crowds_.all(); }

  private:
    Rules& acquire_rules(std::string_view text);
    Rule read_rule(Words& words);
    Census& acquire_census(Census::Kind kind, const Filter& tasks, std::string_view across, Domains* domains = nullptr);
    Domains& find_or_add_domains(const Filter& nodes, std::string_view across);
    void release(Rules& rules);
    void release(Census& census);
    void open(Census& census);

    Selectors& selectors_;
    Openings& openings_;
    const std::map<std::string_view, Node*>& nodes_;
    uint64_t serials_ = 0;
    std::unordered_set<Ask*> leaving_;
    Crowds crowds_;
    ByText<Rules> rules_;
    std::map<std::pair<const Selector*, std::string>, Domains> domains_;
};

}  // namespace yk
