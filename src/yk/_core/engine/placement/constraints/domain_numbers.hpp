// Numbers for the domains of a label, so that testing a node compares no texts. They are given out as nodes are first
// looked at, so they must decide no order.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/text.hpp"
#include "state/node.hpp"

namespace yk {

struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};
template <class T>
using ByText = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

inline constexpr std::string_view kWholePartition{&kEndOfTerm, 1};  // in place of a label

inline auto labels_from(const Node& node, std::string_view name) {
    return std::ranges::lower_bound(node.labels, name, {},
                                    [](const auto& label) { return std::string_view(label.first); });
}
// Without a label, each node is a domain.
std::optional<std::string_view> domain_of(const Node& node, std::string_view across);

class DomainNumbers {
  public:
    static constexpr uint32_t kNone = 0;

    DomainNumbers(const NodeTable& nodes, std::string_view across) : nodes_(nodes), across_(across) {}

    uint32_t of(const Node& node) {
        if (across_.empty()) return node.slot + 1;
        return node.slot < by_slot_.size() && by_slot_[node.slot] ? by_slot_[node.slot] : look_up(node);
    }
    uint32_t find(std::string_view value) const;  // of the label; kNone also if no node with it has been looked at
    std::string_view name(uint32_t number) const {
        return across_.empty() ? std::string_view(nodes_[number - 1].name) : values_[number - 1].name;
    }
    // Before its labels change or it goes. Nothing may be counted on it.
    void forget(const Node& node);

    uint32_t users = 0;

  private:
    struct Value {
        std::string_view name;
        uint32_t nodes = 0;  // in `by_slot_`
    };

    uint32_t look_up(const Node& node);

    const NodeTable& nodes_;
    const std::string across_;
    std::vector<uint32_t> by_slot_, unused_;
    std::vector<Value> values_;
    ByText<uint32_t> by_name_;
};

}  // namespace yk
