#include "placement/clearable_room.hpp"

namespace yk {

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
        for (const Ask& task : node->asks) {
            if (!task.app || !entry.is_listed[task.app->queue->slot]) add(staying, task.size());
        }
    }
}

void ClearableRoom::measure(const Leaves& leaves) {
    constexpr size_t kKept = 4;
    catch_up();
    if (state_.options.exhaustive || std::ranges::count(entries_, leaves, &Entry::leaves)) return;
    if (entries_.size() == kKept) entries_.erase(entries_.begin());
    Entry& entry = entries_.emplace_back(leaves, std::vector<bool>(state_.queues.slots()));
    for (const Queue* leaf : leaves) entry.is_listed[leaf->slot] = true;
    count(entry, state_.nodes.all());
    changes_.start();
}

// Tasks that are leaving a node may be anyone's.
bool ClearableRoom::has_places(const Entry& entry, const Members& group) const {
    const size_t width = state_.width();
    int64_t left = std::ssize(group);
    for (const Node* node : fetched_ahead(state_.nodes.all())) {
        Amount room{Row(node->capacity)};
        if (!node->releasing) subtract(room, Row(&entry.staying[node->slot * width], width));
        if (fits(group[0]->size(), room) && (left -= times_it_fits(group[0]->size(), room, left)) == 0) return true;
    }
    return false;
}

bool ClearableRoom::is_too_little(const Leaves& leaves, std::span<const Members> groups) {
    if (!std::ranges::count(entries_, leaves, &Entry::leaves)) return false;
    catch_up();
    const auto entry = std::ranges::find(entries_, leaves, &Entry::leaves);
    return entry != entries_.end() &&
           !std::ranges::all_of(groups, [&](const Members& group) { return has_places(*entry, group); });
}

}  // namespace yk
