#include "placement/constraints/selectors.hpp"

#include "placement/node_index.hpp"

namespace yk {

void Selectors::include(Selector& selector, Node& node) {
    if (selector.includes(node) || !selector.matches(node)) return;
    if (selector.members.size() <= node.slot) selector.members.resize(node.slot + 1);
    selector.members[node.slot] = true;
    NodeList& few = selector.few;
    if (++selector.size <= Selector::kFew)
        few.insert(std::ranges::upper_bound(few, node.name, {}, &Node::name), &node);
    else
        few.clear();
    if (node.selector_bits & selector.bit) return;
    node.selector_bits |= selector.bit;
    std::vector<uint64_t>& marked = marked_[std::countr_zero(selector.bit) - 1];
    if (marked.size() <= node.slot / 64) marked.resize(node.slot / 64 + 1);
    marked[node.slot / 64] |= uint64_t{1} << node.slot % 64;
    NodeIndex::note_selectors(node);
    nodes_.changes.note(node);
}

void Selectors::exclude(Selector& selector, Node& node) {
    selector.members[node.slot] = false;
    std::erase(selector.few, &node);
    if (--selector.size != Selector::kFew) return;
    for (const auto& [_, other] : nodes_.by_name) {
        if (selector.includes(*other)) selector.few.push_back(other);
    }
}

const std::unordered_set<Node*>& Selectors::nodes_with(const LabelView& label) const {
    static const std::unordered_set<Node*> kNone;
    const auto found = nodes_by_label_.find(Label(label));
    return found == nodes_by_label_.end() ? kNone : found->second;
}

// Looks only at the nodes that pass the narrowest test.
void Selectors::resolve(Selector& selector) {
    const auto count = [&](const LabelView& label) { return label.first.empty() ? 1 : nodes_with(label).size(); };
    const auto anchors = selector.filter.anchors(count);
    size_t nodes = anchors ? 0 : nodes_.by_name.size();
    for (size_t i = 0; anchors && i < anchors->size(); ++i) nodes += count((*anchors)[i]);
    const size_t looks = nodes * selector.filter.weight();
    if (!spend_looks(looks)) return;
    if (most_looks_ != SIZE_MAX && looks > Selector::kFew) ++kept_.emplace_back(&selector)->users;
    if (!anchors) {
        for (Node* node : fetched_ahead(nodes_.all(), true)) include(selector, *node);
        return;
    }
    for (const LabelView& label : *anchors) {
        if (Node* named = label.first.empty() ? nodes_.find(label.second) : nullptr) include(selector, *named);
        const NodeList labelled(nodes_with(label).begin(), nodes_with(label).end());
        for (Node* node : fetched_ahead(labelled, true)) include(selector, *node);
    }
}

Selector& Selectors::acquire(std::string_view text, std::string_view filters) {
    const std::string joined = filters.empty() ? "" : std::string(text).append(1, kEndOfRow).append(filters);
    const std::string_view key = filters.empty() ? text : joined;
    auto found = selectors_.find(key);
    if (found == selectors_.end()) {
        found = selectors_.try_emplace(std::string(key)).first;
        Selector& selector = found->second;
        std::string_view rest = selector.key = found->first;
        selector.text = take_until(rest, kEndOfRow);
        selector.serial = ++serials_;
        const auto least_shared = std::ranges::min_element(bit_users_);
        ++*least_shared;
        selector.bit = uint64_t{2} << (least_shared - bit_users_.begin());
        std::vector<Filter>& parts = selector.filter.parts;
        for (std::string_view term : split(selector.text, kEndOfTerm)) {
            parts.push_back({Filter::kIn, {}, take_until(term, kEndOfItem), split(term, kEndOfItem), {}});
            std::ranges::sort(parts.back().values);
        }
        selector.terms = parts.size();
        for (Words words(rest); !words.rest().empty();) parts.push_back(Filter::read(words));
        resolve(selector);
    }
    ++found->second.users;
    return found->second;
}

void Selectors::release(Selector& selector) {
    if (--selector.users > 0) return;
    if (const int i = std::countr_zero(selector.bit) - 1; --bit_users_[i] == 0) {
        for (uint32_t word = 0; word < marked_[i].size(); ++word) {
            for (uint64_t rest = marked_[i][word]; rest; rest &= rest - 1)
                nodes_[64 * word + std::countr_zero(rest)].selector_bits &= ~selector.bit;
        }
        marked_[i].clear();
    }
    selectors_.erase(selectors_.find(selector.key));
}

LabelValues& Selectors::acquire_values(std::string_view label) {
    auto& [name, values] = *values_.try_emplace(std::string(label)).first;
    values.label = name;
    if (values.users++ == 0 && !has_passed_limit()) list_values(values);
    return values;
}

void Selectors::release(LabelValues& values) {
    if (--values.users > 0) return;
    for (const auto& [_, selector] : values.selectors) release(*selector);
    values_.erase(values_.find(values.label));
}

void Selectors::list_values(LabelValues& values) {
    constexpr size_t kMostValues = 32;
    std::vector<std::pair<std::string, Selector*>> listed;
    for (auto entry = nodes_by_label_.lower_bound({std::string(values.label), ""});
         entry != nodes_by_label_.end() && entry->first.first == values.label && listed.size() <= kMostValues; ++entry)
        listed.emplace_back(entry->first.second, nullptr);
    if (listed.size() > kMostValues) listed.clear();
    for (auto& [value, selector] : listed)
        selector = &acquire(std::string(values.label) + kEndOfItem + value + kEndOfItem + kEndOfTerm, {});
    for (const auto& [_, selector] : std::exchange(values.selectors, std::move(listed))) release(*selector);
}

// Only the first node with a value, or the last, changes the list.
void Selectors::relist_values(const Labels& labels) {
    for (const Label& label : labels) {
        const auto values = values_.find(label.first);
        if (values != values_.end() && nodes_with(label).size() <= 1) list_values(values->second);
    }
}

void Selectors::add_node(Node& node) {
    node.selector_bits = kAnyNodeBit;
    for (const Label& label : node.labels) nodes_by_label_[label].insert(&node);
    for (auto& [_, selector] : selectors_) include(selector, node);
    relist_values(node.labels);
}

void Selectors::remove_node(Node& node) {
    for (const Label& label : node.labels) {
        const auto found = nodes_by_label_.find(label);
        if (found == nodes_by_label_.end()) continue;
        found->second.erase(&node);
        if (found->second.empty()) nodes_by_label_.erase(found);
    }
    for (auto& [_, selector] : selectors_) {
        if (selector.includes(node)) exclude(selector, node);
    }
    relist_values(node.labels);
}

}  // namespace yk
