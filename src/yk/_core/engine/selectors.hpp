// Node selectors, resolved to sets of nodes when a selector or a node arrives, never inside the loop.
#pragma once

#include <map>
#include <unordered_set>

#include "filter.hpp"
#include "model.hpp"

namespace yk {

// The bit that every node has, for asks without a selector.
inline constexpr uint64_t kAnyNodeBit = 1;

struct Selector {
    bool includes(const Node& node) const { return node.slot < members.size() && members[node.slot]; }

    struct Term {
        std::string_view label;
        std::vector<std::string_view> values;  // sorted
    };

    std::string_view key;   // in the registry; the terms and filters point into it
    std::string_view text;  // of the terms
    std::vector<Term> terms;
    Filter filters;
    std::vector<bool> members;  // by node slot
    uint64_t serial = 0;        // never reused
    uint64_t bit = 0;           // shared with other selectors once there are many
    uint32_t holders = 0;
};

inline uint64_t selector_bit(const Ask& ask) { return ask.selector() ? ask.selector()->bit : kAnyNodeBit; }

// May the ask run on the node, room and neighbours aside?
inline bool allows(const Ask& ask, const Node& node) {
    const Constraints* constraints = ask.constraints.get();
    if (!constraints) return true;
    if (constraints->selector && !constraints->selector->includes(node)) return false;
    if (ask.requires_node() && constraints->required_node != node.name) return false;
    return std::ranges::count(constraints->barred_nodes, node.name) == 0;
}

class Selectors {
  public:
    explicit Selectors(const std::map<std::string_view, Node*>& nodes) : nodes_(nodes) {}

    // Equal texts share one selector, for as long as anyone holds it.
    Selector& acquire(std::string_view text, std::string_view filters);
    void release(Selector& selector);

    void add_node(Node& node);
    void remove_node(Node& node);

    static bool matches(const Selector& selector, const Node& node);

  private:
    using Label = std::pair<std::string, std::string>;

    void include(Selector& selector, Node& node);
    void resolve(Selector& selector);

    const std::map<std::string_view, Node*>& nodes_;
    std::map<std::string, Selector, std::less<>> selectors_;
    std::map<Label, std::unordered_set<Node*>> nodes_by_label_;
    uint64_t serials_ = 0;
    std::array<uint32_t, 63> bit_holders_ = {};
    std::array<std::unordered_set<Node*>, 63> marked_;  // the nodes that have each bit
};

}  // namespace yk
