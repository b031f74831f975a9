// Counts tasks as if they were elsewhere, until it ends. It wakes nobody.
#pragma once

#include "census.hpp"

namespace yk {

class Supposition {
  public:
    Supposition() = default;
    Supposition(const Supposition&) = delete;
    ~Supposition();

    void put(const Ask& task, const Node& node) { move(task, {&node, Stage::kPresent}); }
    void remove(const Ask& task) { move(task, {}); }
    void remove(const Members& tasks) {
        for (const Ask* task : tasks) remove(*task);
    }

    // All that could be in its way, except foreign ones.
    void remove_rivals_of(const Ask& ask);

  private:
    void move(const Ask& task, Presence presence);

    std::vector<std::pair<const Ask*, Presence>> before_;
};

}  // namespace yk
