// Node selectors, resolved to sets of nodes when a selector or a node arrives, never inside the loop.
#pragma once

#include <map>
#include <unordered_set>

#include "base/filter.hpp"
#include "state/node.hpp"

namespace yk {

// The bit that every node has, for asks without a selector.
inline constexpr uint64_t kAnyNodeBit = 1;

struct Selector {
    static constexpr size_t kFew = 256;
    bool matches(const Node& node) const { return filter.passes(node.labels, node.name); }
    bool includes(const Node& node) const { return node.slot < members.size() && members[node.slot]; }

    std::string_view key;   // in the registry; the filter points into it
    std::string_view text;  // of the ask's `node_selector`
    Filter filter;          // a part for each of that's `terms`, then those of its rules about nodes
    size_t terms = 0;
    std::vector<bool> members;  // by node slot
    size_t size = 0;            // how many those are
    NodeList few;               // the same by name, if they are at most kFew
    uint64_t bit = 0;           // shared with other selectors once there are many
    uint64_t serial = 0;        // never reused
    uint32_t users = 0;
};

// A selector for each value of a label, by whose bits a search skips whole domains. None while the values are many.
struct LabelValues {
    // Of the domains that pass the test. With none listed, the bit of every node.
    uint64_t bits_where(auto test) const {
        uint64_t bits = selectors.empty() ? kAnyNodeBit : 0;
        for (const auto& [value, selector] : selectors) bits |= test(value) ? selector->bit : 0;
        return bits;
    }

    std::string_view label;
    std::vector<std::pair<std::string, Selector*>> selectors;
    uint32_t users = 0;
};

inline uint64_t selector_bit(const Shape& shape) { return shape.selector ? shape.selector->bit : kAnyNodeBit; }

class Selectors {
  public:
    explicit Selectors(const NodeTable& nodes) : nodes_(nodes) {}

    // Equal texts share one selector, for as long as anyone holds it.
    Selector& acquire(std::string_view text, std::string_view filters);
    void release(Selector& selector);
    LabelValues& acquire_values(std::string_view label);
    void release(LabelValues& values);

    // For a dry run, whose selectors must be released before the limit is lifted. Once it is passed, new selectors are
    // left without nodes. A long pass over the nodes must be about the first.
    void limit_looks(size_t most) { looks_ = 0, most_looks_ = most, has_passed_limit_ = false; }
    bool spend_looks(size_t nodes) {
        has_passed_limit_ |= looks_ + nodes > most_looks_ || std::min(looks_, nodes) > most_looks_ / 4;
        looks_ += nodes;
        return !has_passed_limit_;
    }
    bool has_passed_limit() const { return has_passed_limit_; }
    size_t looks() const { return looks_; }
    // See Neighbours::Kept.
    std::vector<Selector*> take_kept() { return std::exchange(kept_, {}); }
    bool has_kept_any() const { return !kept_.empty(); }

    void add_node(Node& node);
    void remove_node(Node& node);
    const std::unordered_set<Node*>& nodes_with(const LabelView& label) const;

  private:
    using Label = std::pair<std::string, std::string>;

    void include(Selector& selector, Node& node);
    void exclude(Selector& selector, Node& node);
    void resolve(Selector& selector);
    void list_values(LabelValues& values);
    void relist_values(const Labels& labels);

    const NodeTable& nodes_;
    std::map<std::string, Selector, std::less<>> selectors_;
    std::map<Label, std::unordered_set<Node*>> nodes_by_label_;
    std::map<std::string, LabelValues, std::less<>> values_;  // by label
    size_t looks_ = 0, most_looks_ = SIZE_MAX;
    bool has_passed_limit_ = false;
    std::vector<Selector*> kept_;
    uint64_t serials_ = 0;
    std::array<uint32_t, 63> bit_users_ = {};
    std::array<std::vector<uint64_t>, 63> marked_;  // the slots of the nodes that have had each bit, as bits
};

}  // namespace yk
