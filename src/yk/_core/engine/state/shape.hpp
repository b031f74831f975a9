// A shape is everything that decides where an ask may go. Asks with equal ones share it, so whatever room suits one
// suits the others, and every cache is keyed by it. placement/shapes.cpp interns them.
#pragma once

#include "base/amounts.hpp"
#include "state/device.hpp"

namespace yk {

struct Ask;
struct Domain;
struct DomainCounts;
struct Rules;
struct Selector;

// Two numbers compared as one; smaller goes first.
using Rank = unsigned __int128;
inline Rank make_rank(uint64_t major, uint64_t minor) { return Rank{major} << 64 | minor; }

// Keeps an application's tasks within one domain of the topology.
struct Confinement {
    bool operator==(const Confinement&) const = default;

    uint32_t depth = 0;              // of the required level; 0 for none
    const Domain* domain = nullptr;  // that its tasks are in; while it has none, any at that depth will do
};

struct ShapeKey {
    bool operator==(const ShapeKey&) const = default;
    bool requires_node() const { return !required_node.empty(); }

    Amount size;
    const Selector* selector = nullptr;
    Ask* owner = nullptr;  // of a shape that is not shared: it names nodes, or its neighbours' rules count it already
    bool uses_drained = false;
    bool minds_neighbours = false;  // where it may run depends on where others do
    bool needs_devices = false;
    Confinement confinement;
    std::string required_node;
    std::vector<std::string> barred_nodes;
    // These are set only if it minds neighbours.
    const Rules* rules = nullptr;
    std::vector<bool> counts_itself;    // for each rule: is the ask among the tasks that it is about?
    std::vector<DomainCounts*> guards;  // other tasks' rules against it
    Labels attachments;
    std::string device_rules;  // packed; only if it needs devices
};

// See NodeFilter.
using FilterIdentity = std::array<uint64_t, 2>;

// Where the last search of the node index ended. Insertions into the index are numbered.
struct SearchCursor {
    Rank rank = 0;  // no node before it fits, unless inserted after `changed`
    uint64_t changed = 0;
    uint64_t unreservable = 0;  // no node up to this insertion could be reserved
    uint64_t easings = 0;       // of its neighbours' counts, when those were true
    uint64_t waste_mark = 0;    // with which the waste index has marked what its neighbours rule out
    // The same for the latest two filters, since a search tries two in turn.
    struct Filtered {
        FilterIdentity identity = {};
        Rank rank = 0;
        uint64_t changed = 0;
    };
    std::array<Filtered, 2> filtered = {};
};

struct Shape : ShapeKey {
    size_t weight() const { return 1 + guards.size() / 32 + barred_nodes.size() / 8; }  // roughly, in memory

    mutable SearchCursor cursor = {};
    mutable uint64_t serial = 0;  // never reused
    mutable uint64_t selector_serial = 0;
    mutable uint32_t users = 0;
    mutable std::vector<DeviceNeed> devices = {};  // these follow from the size and the rules; by resource name
};

}  // namespace yk
