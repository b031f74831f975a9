// The room that each node would have if all tasks of some queues were evicted. A plan that failed after a look at every
// node's tasks leaves this behind, so that the next hopeless one fails at once. It rules out only what would fail
// anyway.
#pragma once

#include "placement/packing.hpp"
#include "state/state.hpp"

namespace yk {

class ClearableRoom {
  public:
    using Leaves = std::vector<const Queue*>;

    explicit ClearableRoom(const State& state) : state_(state) {}

    void note_change(Node& node) { changes_.note(node); }
    void invalidate();
    void measure(const Leaves& leaves);
    // False unless it has been measured for these leaves.
    bool is_known_to_be_too_little(const Leaves& leaves, std::span<const Members> groups);
    // The same from the tasks themselves. That is quick if there is room enough.
    bool is_too_little(const Leaves& leaves, std::span<const Members> groups) const;

  private:
    struct Entry {
        Leaves leaves;
        std::vector<bool> is_listed;        // by a queue's slot
        std::vector<int64_t> staying = {};  // by a node's slot: what the other tasks take
    };

    void catch_up();
    void count(Entry& entry, const NodeList& nodes) const;
    bool has_places(std::span<const Members> groups, auto staying_on) const;

    const State& state_;
    ChangedNodes changes_;
    std::vector<Entry> entries_;  // the latest last
};

}  // namespace yk
