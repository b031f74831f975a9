#include "placement/clearable_room.hpp"

namespace yk {

static void add_staying(MutableRow staying, const Node& node, const std::vector<bool>& is_listed) {
    for (const Ask& task : node.asks) {
        if (!task.app || !is_listed[task.app->queue->slot]) add(staying, task.size());
    }
}

static std::vector<bool> by_slot(const State& state, const ClearableRoom::Leaves& leaves) {
    std::vector<bool> is_listed(state.queues.slots());
    for (const Queue* leaf : leaves) is_listed[leaf->slot] = true;
    return is_listed;
}

void ClearableRoom::invalidate() {
    entries_.clear();
    changes_.stop();
}

void ClearableRoom::catch_up() {
    if (changes_.nodes().size() * entries_.size() > state_.nodes.by_name.size()) return invalidate();
    for (Entry& entry : entries_) count(entry, changes_.nodes());
    if (changes_.is_watching()) changes_.start();
}

void ClearableRoom::count(Entry& entry, const NodeList& nodes) const {
    const size_t width = state_.width();
    entry.staying.resize(state_.nodes.slots() * width);
    entry.is_listed.resize(state_.queues.slots());
    for (const Node* node : nodes) {
        const MutableRow staying(&entry.staying[node->slot * width], width);
        clear(staying);
        add_staying(staying, *node, entry.is_listed);
    }
}

void ClearableRoom::measure(const Leaves& leaves) {
    constexpr size_t kKept = 4;
    catch_up();
    if (state_.options.exhaustive || std::ranges::count(entries_, leaves, &Entry::leaves)) return;
    if (entries_.size() == kKept) entries_.erase(entries_.begin());
    count(entries_.emplace_back(leaves, by_slot(state_, leaves)), state_.nodes.all());
    changes_.start();
}

// Tasks that are leaving a node may be anyone's.
bool ClearableRoom::has_places(std::span<const Members> groups, auto staying_on) const {
    std::vector<int64_t> left;
    for (const Members& group : groups) left.push_back(std::ssize(group));
    for (const Node* node : fetched_ahead(state_.nodes.all())) {
        Amount room{Row(node->capacity)};
        if (!node->releasing) subtract(room, staying_on(*node));
        for (size_t i = 0; i < groups.size(); ++i) {
            if (left[i] && fits(groups[i][0]->size(), room))
                left[i] -= times_it_fits(groups[i][0]->size(), room, left[i]);
        }
        if (std::ranges::max(left) == 0) return true;
    }
    return false;
}

bool ClearableRoom::is_known_to_be_too_little(const Leaves& leaves, std::span<const Members> groups) {
    if (!std::ranges::count(entries_, leaves, &Entry::leaves)) return false;
    catch_up();
    const auto entry = std::ranges::find(entries_, leaves, &Entry::leaves);
    const size_t width = state_.width();
    return entry != entries_.end() &&
           !has_places(groups, [&](const Node& node) { return Row(&entry->staying[node.slot * width], width); });
}

bool ClearableRoom::is_too_little(const Leaves& leaves, std::span<const Members> groups) const {
    const std::vector<bool> is_listed = by_slot(state_, leaves);
    return !has_places(groups, [&](const Node& node) {
        Amount staying(state_.width());
        add_staying(staying, node, is_listed);
        return staying;
    });
}

}  // namespace yk
