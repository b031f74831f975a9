#include "crowds.hpp"

namespace yk {

namespace {

// Labels that collide only cost a few more tests.
uint64_t key_of(const LabelView& label) { return TextHash{}(label.first) * 31 + TextHash{}(label.second); }

}  // namespace

void Crowds::try_to_join(Ask& task, const std::vector<LabelView>& labels, Crowd& crowd) {
    if (!crowd.filter.passes(labels) || !crowd.members.insert(&task).second) return;
    std::vector<Crowd*>& own = task.constraints->crowds;
    own.insert(std::ranges::upper_bound(own, &crowd), &crowd);
}

void Crowds::add_task(Ask& task) {
    if (task.constraints->labels.empty()) return;
    everything_.tasks.insert(&task);
    if (crowds_.empty() && indexed_names_.empty()) return;
    const std::vector<LabelView> labels = task_labels(task.constraints->labels);
    for (Crowd* crowd : everything_.crowds) try_to_join(task, labels, *crowd);
    for (const LabelView& label : labels) {
        if (!indexed_names_.contains(label.first)) continue;
        Listing& listing = listings_[key_of(label)];
        listing.tasks.insert(&task);
        for (Crowd* crowd : listing.crowds) try_to_join(task, labels, *crowd);
    }
}

void Crowds::remove_task(Ask& task) {
    if (!everything_.tasks.erase(&task) || (crowds_.empty() && indexed_names_.empty())) return;
    for (Crowd* crowd : std::exchange(task.constraints->crowds, {})) crowd->members.erase(&task);
    for (const LabelView& label : task_labels(task.constraints->labels)) {
        const auto listing = listings_.find(key_of(label));
        if (listing != listings_.end() && listing->second.tasks.erase(&task)) prune(listing->first);
    }
}

Crowd& Crowds::find_or_add(std::string_view filter) {
    if (const auto known = crowds_.find(filter); known != crowds_.end()) return known->second;
    auto& [text, crowd] = *crowds_.try_emplace(std::string(filter)).first;
    Words words(text);
    crowd.filter = Filter::read(words);
    const auto anchors = crowd.filter.anchors([&](const LabelView& label) -> size_t {
        index_name(label.first);
        const auto listing = listings_.find(key_of(label));
        return listing == listings_.end() ? 0 : listing->second.tasks.size() + listing->second.crowds.size();
    });
    const auto enlist = [&](Listing& listing) {
        listing.crowds.insert(&crowd);
        for (Ask* task : listing.tasks) try_to_join(*task, task_labels(task->constraints->labels), crowd);
    };
    if (!anchors) enlist(everything_);
    for (const LabelView& label : anchors.value_or(std::vector<LabelView>{})) {
        index_name(label.first);
        enlist(listings_[crowd.anchors.emplace_back(key_of(label))]);
    }
    return crowd;
}

void Crowds::remove(Crowd& crowd) {
    for (Ask* task : crowd.members) std::erase(task->constraints->crowds, &crowd);
    everything_.crowds.erase(&crowd);
    for (const uint64_t key : crowd.anchors) {
        listings_[key].crowds.erase(&crowd);
        prune(key);
    }
    crowds_.erase(crowds_.find(crowd.filter.text));
}

void Crowds::index_name(std::string_view name) {
    if (indexed_names_.contains(name)) return;
    indexed_names_.emplace(name);
    for (Ask* task : everything_.tasks) {
        if (task->constraints->labels.find(name) == std::string::npos) continue;
        for (const LabelView& label : task_labels(task->constraints->labels)) {
            if (label.first == name) listings_[key_of(label)].tasks.insert(task);
        }
    }
}

void Crowds::prune(uint64_t key) {
    if (const Listing& listing = listings_[key]; listing.tasks.empty() && listing.crowds.empty()) listings_.erase(key);
}

}  // namespace yk
