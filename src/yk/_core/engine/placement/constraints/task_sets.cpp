#include "placement/constraints/task_sets.hpp"

namespace yk {

namespace {

// Labels that collide only cost a few more tests.
uint64_t key_of(const LabelView& label) { return TextHash{}(label.first) * 31 + TextHash{}(label.second); }

}  // namespace

void TaskSets::try_to_join(Ask& task, const std::vector<LabelView>& labels, TaskSet& set) {
    if (!set.filter.passes(labels) || !set.members.insert(&task).second) return;
    std::vector<TaskSet*>& own = task.constraints->sets;
    own.insert(std::ranges::upper_bound(own, &set), &set);
}

void TaskSets::add_task(Ask& task) {
    if (task.constraints->labels.empty()) return;
    everything_.tasks.insert(&task);
    if (sets_.empty() && indexed_names_.empty()) return;
    const std::vector<LabelView> labels = task_labels(task.constraints->labels);
    for (TaskSet* set : everything_.sets) try_to_join(task, labels, *set);
    for (const LabelView& label : labels) {
        if (!indexed_names_.contains(label.first)) continue;
        Listing& listing = listings_[key_of(label)];
        listing.tasks.insert(&task);
        for (TaskSet* set : listing.sets) try_to_join(task, labels, *set);
    }
}

void TaskSets::remove_task(Ask& task) {
    if (!everything_.tasks.erase(&task) || (sets_.empty() && indexed_names_.empty())) return;
    for (TaskSet* set : std::exchange(task.constraints->sets, {})) set->members.erase(&task);
    for (const LabelView& label : task_labels(task.constraints->labels)) {
        const auto listing = listings_.find(key_of(label));
        if (listing != listings_.end() && listing->second.tasks.erase(&task)) prune(listing->first);
    }
}

TaskSet& TaskSets::find_or_add(std::string_view filter, size_t most_tried) {
    if (const auto known = sets_.find(filter); known != sets_.end()) return known->second;
    auto& [text, set] = *sets_.try_emplace(std::string(filter)).first;
    Words words(text);
    set.filter = Filter::read(words);
    const auto anchors = set.filter.anchors([&](const LabelView& label) -> size_t {
        set.is_hollow |= !index_name(label.first, most_tried);
        const auto listing = listings_.find(key_of(label));
        return listing == listings_.end() ? 0 : listing->second.tasks.size() + listing->second.sets.size();
    });
    const size_t weight = set.filter.weight();
    const auto enlist = [&](Listing& listing) {
        listing.sets.insert(&set);
        if ((set.is_hollow |= listing.tasks.size() * weight > most_tried)) return;
        most_tried -= listing.tasks.size() * weight;
        for (Ask* task : listing.tasks) try_to_join(*task, task_labels(task->constraints->labels), set);
    };
    if (!anchors) enlist(everything_);
    for (const LabelView& label : anchors.value_or(std::vector<LabelView>{})) {
        set.is_hollow |= !index_name(label.first, most_tried);
        enlist(listings_[set.anchors.emplace_back(key_of(label))]);
    }
    return set;
}

void TaskSets::remove_if_unused(TaskSet& set) {
    if (!set.counters.empty() || !set.budgets.empty()) return;
    for (Ask* task : set.members) std::erase(task->constraints->sets, &set);
    everything_.sets.erase(&set);
    for (const uint64_t key : set.anchors) {
        listings_[key].sets.erase(&set);
        prune(key);
    }
    sets_.erase(sets_.find(set.filter.text));
    constexpr size_t kUnusedNamesKept = 64;
    if (indexed_names_.size() > 2 * names_kept_ + kUnusedNamesKept) forget_unused_names();
}

// Indexing a name visits every labelled task, so one that comes and goes is not dropped each time.
void TaskSets::forget_unused_names() {
    std::unordered_set<std::string_view> used;
    const auto note_names = [&](const auto& again, const Filter& filter) -> void {
        used.insert(filter.label);
        for (const Filter& part : filter.parts) again(again, part);
    };
    for (const auto& [_, set] : sets_) note_names(note_names, set.filter);
    for (Ask* task : everything_.tasks) {
        for (const LabelView& label : task_labels(task->constraints->labels)) {
            const auto listing = used.contains(label.first) ? listings_.end() : listings_.find(key_of(label));
            if (listing != listings_.end() && listing->second.sets.empty()) listings_.erase(listing);
        }
    }
    std::erase_if(indexed_names_, [&](const std::string& name) { return !used.contains(name); });
    std::erase_if(unfinished_names_, [&](const auto& entry) { return !used.contains(entry.first); });
    names_kept_ = indexed_names_.size();
}

void TaskSets::list_under(std::string_view name, Ask& task) {
    if (task.constraints->labels.find(name) == std::string::npos) return;
    for (const LabelView& label : task_labels(task.constraints->labels)) {
        if (label.first == name) listings_[key_of(label)].tasks.insert(&task);
    }
}

bool TaskSets::index_name(std::string_view name, size_t most_tried) {
    if (indexed_names_.contains(name) && !unfinished_names_.contains(name)) return true;
    indexed_names_.emplace(name);
    if (everything_.tasks.size() > most_tried) return unfinished_names_.emplace(name, 0), false;
    for (Ask* task : everything_.tasks) list_under(name, *task);
    unfinished_names_.erase(std::string(name));
    return true;
}

// Tasks that come meanwhile are listed as they come.
bool TaskSets::index_a_slice(const AskTable& asks) {
    constexpr uint32_t kSlice = 8192;
    if (unfinished_names_.empty()) return true;
    auto& [name, slot] = *unfinished_names_.begin();
    for (const uint32_t end = std::min(slot + kSlice, asks.slots()); slot < end; ++slot) {
        if (asks[slot].constraints) list_under(name, asks[slot]);
    }
    if (slot == asks.slots()) unfinished_names_.erase(unfinished_names_.begin());
    return unfinished_names_.empty();
}

void TaskSets::prune(uint64_t key) {
    if (const Listing& listing = listings_[key]; listing.tasks.empty() && listing.sets.empty()) listings_.erase(key);
}

}  // namespace yk
