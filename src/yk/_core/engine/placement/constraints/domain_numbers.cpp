#include "placement/constraints/domain_numbers.hpp"

namespace yk {

std::optional<std::string_view> domain_of(const Node& node, std::string_view across) {
    if (across.empty()) return node.name;
    if (across == kWholePartition) return "";
    const auto label = labels_from(node, across);
    if (label == node.labels.end() || label->first != across) return std::nullopt;
    return label->second;
}

uint32_t DomainNumbers::find(std::string_view value) const {
    const auto entry = by_name_.find(value);
    return entry == by_name_.end() ? kNone : entry->second;
}

uint32_t DomainNumbers::look_up(const Node& node) {
    const std::optional<std::string_view> value = domain_of(node, across_);
    if (!value) return kNone;
    uint32_t number = find(*value);
    if (number == kNone) {
        if (unused_.empty()) {
            values_.emplace_back();
            unused_.push_back(static_cast<uint32_t>(values_.size()));
        }
        number = unused_.back();
        unused_.pop_back();
        values_[number - 1].name = by_name_.emplace(*value, number).first->first;
    }
    ++values_[number - 1].nodes;
    if (node.slot >= by_slot_.size()) by_slot_.resize(nodes_.slots());
    return by_slot_[node.slot] = number;
}

void DomainNumbers::forget(const Node& node) {
    const uint32_t number = node.slot < by_slot_.size() ? std::exchange(by_slot_[node.slot], kNone) : kNone;
    if (number == kNone || --values_[number - 1].nodes > 0) return;
    by_name_.erase(by_name_.find(values_[number - 1].name));
    unused_.push_back(number);
}

}  // namespace yk
