// Which labelled tasks pass which filters. Each side is listed under its labels, so a new task meets only the filters
// that it might pass, and a new filter only such tasks.
#pragma once

#include "census.hpp"

namespace yk {

class Crowds {
  public:
    // The task must not be counted anywhere.
    void add_task(Ask& task);
    void remove_task(Ask& task);

    Crowd& find_or_add(std::string_view filter);
    void remove(Crowd& crowd);

    const ByText<Crowd>& all() const { return crowds_; }

  private:
    struct Listing {
        std::unordered_set<Ask*> tasks;
        std::unordered_set<Crowd*> crowds;
    };

    static void try_to_join(Ask& task, const std::vector<LabelView>& labels, Crowd& crowd);
    void index_name(std::string_view name);
    void prune(uint64_t key);

    ByText<Crowd> crowds_;
    Listing everything_;  // all labelled tasks, and the crowds that no label narrows down
    std::unordered_set<std::string, TextHash, std::equal_to<>> indexed_names_;  // those that filters have asked for
    std::unordered_map<uint64_t, Listing> listings_;                            // by the hash of a label
};

}  // namespace yk
