// Which labelled tasks pass which filters. Each side is listed under its labels, so a new task meets only the filters
// that it might pass, and a new filter only such tasks.
#pragma once

#include "placement/constraints/domain_counts.hpp"

namespace yk {

class TaskSets {
  public:
    // The task must not be counted anywhere.
    void add_task(Ask& task);
    void remove_task(Ask& task);

    // A new one that would have to try more than `most_tried` tasks is left hollow.
    TaskSet& find_or_add(std::string_view filter, size_t most_tried = SIZE_MAX);
    void remove_if_unused(TaskSet& set);

    // Goes on with the names whose indexing a hollow set has put off. True once none is left.
    bool index_a_slice(const AskTable& asks);
    bool has_unfinished_names() const { return !unfinished_names_.empty(); }

    const ByText<TaskSet>& all() const { return sets_; }

  private:
    struct Listing {
        std::unordered_set<Ask*> tasks;
        std::unordered_set<TaskSet*> sets;
    };

    static void try_to_join(Ask& task, const std::vector<LabelView>& labels, TaskSet& set);
    bool index_name(std::string_view name, size_t most_tried);  // false if it is put off
    void list_under(std::string_view name, Ask& task);
    void forget_unused_names();
    void prune(uint64_t key);

    ByText<TaskSet> sets_;
    Listing everything_;  // all labelled tasks, and the sets that no label narrows down
    std::unordered_set<std::string, TextHash, std::equal_to<>> indexed_names_;  // those that filters have asked for
    std::map<std::string, uint32_t, std::less<>> unfinished_names_;  // of those, each with the next ask's slot
    size_t names_kept_ = 0;                                          // by the last sweep of those
    std::unordered_map<uint64_t, Listing> listings_;                 // by the hash of a label
};

}  // namespace yk
