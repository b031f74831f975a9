// Rules about a task's neighbours, and the counts by domain that decide them. yk/constraints.py says what each means.
#pragma once

#include <unordered_set>

#include "selectors.hpp"

namespace yk {

struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};
template <class T>
using ByText = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

// Holds no zeros.
class Counts {
  public:
    int64_t operator[](std::string_view name) const {
        const auto entry = counts_.find(name);
        return entry == counts_.end() ? 0 : entry->second;
    }
    size_t size() const { return counts_.size(); }
    int64_t add(std::string_view name, Sign sign);  // returns the new count
    bool operator==(const Counts&) const = default;

  private:
    ByText<int64_t> counts_;
};

struct Census;

// The values of a label among some nodes, with how many nodes have each.
struct Domains {
    Selector* nodes = nullptr;
    std::string across;
    Counts sizes;
    std::unordered_set<Census*> censuses;
};

// How many tasks of a crowd are in each domain of a label.
struct Census {
    enum Kind : char {
        kTogether = 'T',
        kApart = 'A',
        kSpread = 'S',
        kAttach = 'L',  // counts the values of `across` on each node
        kGuard = 'G',   // counts, instead, the tasks that keep the crowd away
    };

    // True if a task that it refused may now pass.
    bool count(const Ask& task, Presence presence, Sign sign) {
        const bool eased = tally(task, presence, sign);
        easings += eased;
        return eased;
    }
    bool tally(const Ask& task, Presence presence, Sign sign);
    int64_t emptiest() const {
        return counts.size() < domains->sizes.size() || levels.empty() ? 0 : levels.begin()->first;
    }

    Kind kind;
    Crowd* crowd;
    std::string across;
    Domains* domains = nullptr;  // for a spread
    Counts counts = {};
    Counts nominated = {};                          // for a spread: these fill their own domain, but may never come
    std::unordered_set<const Ask*> guardians = {};  // for a guard: those with its rule, in any state
    std::map<int64_t, int64_t> levels = {};         // for a spread: how many domains have each count
    Gate gate{nullptr, Gate::kNeighbours};
    mutable bool has_refused = false;  // since its gate last opened; only then is it worth waiting at
    uint32_t holders = 0;
    uint64_t serial = 0, easings = 0;
};

// The tasks, in any state, whose labels pass a filter.
struct Crowd {
    Filter filter;
    std::vector<uint64_t> anchors;  // where the index of labels lists it
    std::unordered_set<Ask*> members;
    std::vector<std::unique_ptr<Census>> censuses;
    uint32_t guards = 0;  // of those
};

struct Rule {
    std::string_view name, limit;
    std::optional<Filter> nodes;  // if it is about the node alone
    std::vector<Census*> censuses;
    Census* guard = nullptr;
    int64_t max_skew = 0, min_domains = 0;
};

// Asks with equal constraints share one.
struct Rules {
    std::string_view text;
    std::vector<Rule> list;
    std::string node_filters;  // these go into each ask's selector
    bool use_drained = false, about_neighbours = false;
    uint64_t serial = 0;  // never reused
    uint32_t holders = 0;
};

std::optional<std::string_view> domain_of(const Node& node, std::string_view across);

// The name of the first rule, its own or a neighbour's, that keeps the ask off the node. Empty if none does.
std::string_view refusing_rule(const Ask& ask, const Node& node);
bool neighbours_allow(const Ask& ask, const Node& node);

// Fills `state` so that, while it stays the same, neighbours that refused a node still do. Returns a hash that asks
// with the same rules about the same tasks share.
uint64_t describe_neighbours(const Ask& ask, std::vector<uint64_t>& state);

// Would the going of `other` bring the node nearer to suiting the ask?
bool stands_in_way(const Ask& other, const Ask& ask, const Node& node);
// False if no eviction from the node could make it suit.
bool could_be_cleared(const Ask& ask, const Node& node);
bool is_needed_company(const Ask& other, const Ask& ask, const Node& node);

const Rule* together_rule(const Ask& ask);  // its first, if any
bool waits_for_company(const Ask& ask);     // that runs nowhere
bool have_same_neighbours(const Ask& a, const Ask& b);
// False if its neighbours would keep it off any new node as well.
bool might_suit_a_new_node(const Ask& ask);

inline std::span<const Rule> rules_of(const Ask& ask) {
    return ask.rules() ? ask.rules()->list : std::span<const Rule>();
}
inline bool is_counted(const Ask& ask) { return ask.constraints && ask.constraints->presence.node; }
inline bool uses_drained(const Ask& ask) { return ask.rules() && ask.rules()->use_drained; }

// Does where it may run depend on where others do?
inline bool minds_neighbours(const Ask& ask) {
    return ask.constraints && ((ask.rules() && ask.rules()->about_neighbours) ||
                               std::ranges::any_of(ask.constraints->crowds, &Crowd::guards));
}
inline bool any_minds_neighbours(const Members& asks) {
    return std::ranges::any_of(asks, [](const Ask* ask) { return minds_neighbours(*ask); });
}

// May the ask start on the node now, room aside? It is no neighbour to itself.
inline bool suits(const Ask& ask, const Node& node) {
    return !ask.constraints || (allows(ask, node) && (!minds_neighbours(ask) || neighbours_allow(ask, node)));
}

// As `allows`, and drained nodes refuse those that neither require nor accept them.
inline bool may_run_on(const Ask& ask, const Node& node) {
    return (node.schedulable || ask.requires_node() || uses_drained(ask)) && allows(ask, node);
}

// Whatever room suits one suits the other.
inline bool alike(const Ask& a, const Ask& b, Row size_a, Row size_b) {
    if (a.names_nodes() || b.names_nodes() || a.selector() != b.selector() || !std::ranges::equal(size_a, size_b))
        return false;
    if (!minds_neighbours(a) && !minds_neighbours(b)) return uses_drained(a) == uses_drained(b);
    return have_same_neighbours(a, b);
}

// Calls visit(census) for each census that counts the task.
template <class Visit>
void for_each_census_of(const Ask& task, Visit visit) {
    for (const Crowd* crowd : task.constraints->crowds) {
        for (const auto& census : crowd->censuses) {
            if (census->kind != Census::kGuard) visit(*census);
        }
    }
    for (const Rule& rule : rules_of(task)) {
        if (rule.guard) visit(*rule.guard);
    }
}

// Calls visit(census) for each census that could refuse the ask.
template <class Visit>
void for_each_census_over(const Ask& ask, Visit visit) {
    if (!ask.constraints) return;
    for (const Rule& rule : rules_of(ask)) {
        for (Census* census : rule.censuses) visit(*census);
    }
    for (const Crowd* crowd : ask.constraints->crowds) {
        for (const auto& census : crowd->censuses) {
            if (census->kind == Census::kGuard) visit(*census);
        }
    }
}

// Counts tasks as if they were elsewhere, until it ends. It wakes nobody.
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

// Could the tasks start there, one after another?
bool suit_in_turn(const std::vector<Placement>& placements);
// Could the ask start there, with these gone?
bool suits_without(const Ask& ask, const Node& node, const Members& gone);

}  // namespace yk
