// The nodes that could take a shape, found without a look at all of them.
#pragma once

#include "placement/evaluate.hpp"
#include "state/budget.hpp"

namespace yk {

// By name: the nodes that it requires or selects. Nothing if they are many.
inline std::optional<NodeList> few_hosts(const NodeTable& nodes, const Shape& shape) {
    if (shape.requires_node()) {
        Node* node = nodes.find(shape.required_node);
        return node ? NodeList{node} : NodeList();
    }
    return shape.selector && shape.selector->size <= Selector::kFew ? std::optional(shape.selector->few) : std::nullopt;
}

// Says, of one shape after another, whether some node would take it once empty.
class HostFinder {
  public:
    HostFinder(const NodeTable& nodes, Budget& budget) : nodes_(nodes), budget_(budget) {}

    bool has_host(const Shape& shape) {
        const auto is_host = [&](const Node* node) {
            budget_.spend_if_strict(++looks_ % 32 == 0);
            return evaluate(shape, *node, kOnceEmpty) && (last_host_ = node);
        };
        if (const auto few = few_hosts(nodes_, shape)) return std::ranges::any_of(*few, is_host);
        if (last_host_ && is_host(last_host_)) return true;
        const auto known = largest_.find(shape.selector);
        if (known != largest_.end() && !fits(shape.size, known->second)) return false;
        if (std::ranges::any_of(nodes_.all(), is_host)) return true;
        if (known == largest_.end()) note_largest(shape);
        return false;
    }

  private:
    void note_largest(const Shape& shape) {
        Amount& largest = largest_.try_emplace(shape.selector, shape.size.size()).first->second;
        for (const Node* node : nodes_.all()) {
            if (!shape.selector || shape.selector->includes(*node)) raise_to(largest, node->usable);
        }
    }

    const NodeTable& nodes_;
    Budget& budget_;
    size_t looks_ = 0;
    const Node* last_host_ = nullptr;
    std::map<const Selector*, Amount> largest_;  // the most of each resource on any of its nodes
};

}  // namespace yk
