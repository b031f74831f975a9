// An ask's rules, and the counts of tasks by domain that they rest on.
#pragma once

#include "base/counts.hpp"
#include "placement/constraints/domain_numbers.hpp"
#include "placement/constraints/selectors.hpp"
#include "state/quota.hpp"

namespace yk {

struct DomainCounts;

// The values of a label among some nodes, with how many nodes have each.
struct Domains {
    Selector* nodes = nullptr;
    std::string across;
    DomainNumbers* numbers = nullptr;
    Counts sizes;
    std::unordered_set<DomainCounts*> counters;
    bool is_kept = false;  // for a dry run's next try
};

// How many tasks of a set are in each domain of a label.
struct DomainCounts {
    enum Kind : char {
        kTogether = 'T',
        kApart = 'A',
        kSpread = 'S',
        kAttach = 'L',  // counts the values of `across` on each node
        kGuard = 'G',   // counts, instead, the tasks that keep the set away
    };

    // True if a task that it refused may now pass.
    bool count(const Ask& task, Presence presence, Sign sign) {
        const bool eased = tally(task, presence, sign);
        easings += eased;
        return eased;
    }
    bool tally(const Ask& task, Presence presence, Sign sign);
    uint32_t domain_of(const Node& node) const { return numbers->of(node); }
    int64_t emptiest() const {
        return counts.size() < domains->sizes.size() || levels.empty() ? 0 : levels.begin()->first;
    }
    int64_t fullest() const { return levels.empty() ? 0 : levels.rbegin()->first; }

    Kind kind;
    TaskSet* set;
    std::string across;
    DomainNumbers* numbers;
    Domains* domains = nullptr;               // for a spread
    Counts counts = {};                       // for attachments, the different values on each node
    ByText<int64_t> attached = {};            // for attachments: the tasks with each, by `attachment`
    Counts nominated = {};                    // for a spread: these fill their own domain, but may never come
    std::unordered_set<Ask*> guardians = {};  // for a guard: those with its rule, in any state
    std::map<int64_t, int64_t> levels = {};   // for a spread: how many domains have each count
    WakeCondition eased{nullptr, WakeCondition::kNeighbours};
    mutable bool has_refused = false;  // since `eased` last opened; only then is that worth waiting on
    bool is_hollow = false;            // a dry run's, which has not counted its set
    uint32_t users = 0;
    uint32_t present = 0;  // its tasks that have a node, leaving out a transaction's
    uint64_t easings = 0;
};

// How many tasks of a set may be evicted. An eviction uses one up, and the start of one of them gives it back.
struct DisruptionBudget {
    TaskSet* set = nullptr;
    int64_t allowed = 0, left = 0;
};

// The tasks, in any state, whose labels pass a filter.
struct TaskSet {
    Filter filter;
    std::vector<uint64_t> anchors;  // where the index of labels lists it
    std::unordered_set<Ask*> members;
    std::vector<std::unique_ptr<DomainCounts>> counters;
    std::vector<DisruptionBudget*> budgets;
    bool is_hollow = false;  // a dry run's, which lacks members
};

struct Rule {
    std::string_view name, limit;
    std::optional<Filter> nodes;  // if it is about the node alone
    std::vector<DomainCounts*> counters;
    DomainCounts* guard = nullptr;
    int64_t max_skew = 0, min_domains = 0;
    LabelValues* values = nullptr;  // of a spread's label
};

// A rule that is only wished for. It has no bearing on where an ask may go, and so none on its shape.
struct Preference {
    enum Kind : char { kOnNodes = 'N', kTogether = 'T', kApart = 'A', kSpread = 'S' };

    Kind kind;
    int64_t weight;
    Selector* nodes = nullptr;  // either this or the counter
    DomainCounts* counter = nullptr;
    int64_t max_skew = 0;
    LabelValues* values = nullptr;  // of the counter's label
};

// Asks with equal constraints share one.
struct Rules {
    std::string_view text;
    std::vector<Rule> list;
    std::string node_filters;             // these go into each ask's selector
    std::string device_rules;             // and these into its shape
    std::vector<Preference> preferences;  // the heaviest first
    size_t tests = 0, node_tests = 0;     // roughly how many they make of a node: at each look, and in `node_filters`
    bool use_drained = false, about_neighbours = false;
    uint32_t users = 0;
};

// What a counter of attachments counts a value on a node under.
std::string attachment(const Node& node, std::string_view value);

inline std::span<const Rule> rules_of(const Rules* rules) { return rules ? rules->list : std::span<const Rule>(); }
inline bool is_counted(const Ask& ask) { return ask.constraints && ask.constraints->presence.node; }
inline bool is_member(const Ask& task, const TaskSet* set) {
    return std::ranges::binary_search(task.constraints->sets, set);
}

template <class Visit>
void for_each_budget_of(const Ask& task, Visit visit) {
    if (!task.constraints) return;
    for (const TaskSet* set : task.constraints->sets) {
        for (DisruptionBudget* budget : set->budgets) visit(*budget);
    }
}

inline bool is_in_a_budget(const Ask& task) {
    return task.constraints &&
           std::ranges::any_of(task.constraints->sets, [](const TaskSet* set) { return !set->budgets.empty(); });
}

inline bool would_break_a_budget(const Ask& victim) {
    bool breaks = false;
    for_each_budget_of(victim, [&](const DisruptionBudget& budget) { breaks |= budget.left <= 0; });
    return breaks;
}

// Calls visit(counter) for each counter that counts the task.
template <class Visit>
void for_each_counter_of(const Ask& task, Visit visit) {
    for (const TaskSet* set : task.constraints->sets) {
        for (const auto& counter : set->counters) {
            if (counter->kind != DomainCounts::kGuard) visit(*counter);
        }
    }
    for (const Rule& rule : rules_of(task.rules())) {
        if (rule.guard) visit(*rule.guard);
    }
}

inline bool is_counted_by_any(const Ask& task, const std::unordered_set<const DomainCounts*>& counters) {
    bool counts = false;
    if (task.constraints)
        for_each_counter_of(task, [&](const DomainCounts& counter) { counts |= counters.contains(&counter); });
    return counts;
}

// Calls visit(counter) for each counter that could refuse the shape.
template <class Visit>
void for_each_counter_over(const Shape& shape, Visit visit) {
    for (const Rule& rule : rules_of(shape.rules)) {
        for (DomainCounts* counter : rule.counters) visit(*counter);
    }
    for (DomainCounts* guard : shape.guards) visit(*guard);
}

}  // namespace yk
