// Keeps the counters that the asks' rules need, for as long as any rule needs them, in step with tasks and nodes.
#pragma once

#include "placement/constraints/task_sets.hpp"
#include "state/wake_log.hpp"

namespace yk {

class Neighbours {
  public:
    Neighbours(Selectors& selectors, WakeLog& wakes, const NodeTable& nodes)
        : selectors_(selectors), wakes_(wakes), nodes_(nodes) {}

    // Both need a task that is not counted anywhere.
    void enrol(Ask& task, std::string_view labels, std::string_view rules);
    void dismiss(Ask& task);

    // For a dry run, whose rules must be dismissed before the limits are lifted. New counters and selectors that would
    // take a look at more tasks or nodes than this are left hollow, and no answer may then rest on them.
    void limit_counting(size_t most_tasks, size_t most_nodes) {
        tasks_to_count_ = most_tasks, has_hollow_counters_ = false;
        selectors_.limit_looks(most_nodes);
    }
    bool is_any_hollow() const { return has_hollow_counters_ || selectors_.has_passed_limit(); }
    size_t tasks_left_to_count() const { return tasks_to_count_; }
    size_t nodes_looked_at() const { return selectors_.looks(); }

    // What has been worked out within the limit on nodes, so that a next try need not. Its taker must release it.
    struct Kept {
        bool empty() const { return selectors.empty() && domains.empty(); }

        std::vector<Selector*> selectors;
        std::vector<Domains*> domains;
    };
    bool has_kept_any() const { return !kept_.empty() || selectors_.has_kept_any(); }
    void move_kept_to(Kept& kept);
    void release(const Kept& kept);

    // A counter may be hollow for a label that is new to the index, which these slices cure.
    bool awaits_indexing() const { return has_hollow_counters_ && sets_.has_unfinished_names(); }
    bool index_a_slice(const AskTable& asks) { return sets_.index_a_slice(asks); }

    // True if any counter counts the task.
    bool move(Ask& task, Presence presence);

    // The node must be in its selectors, with no task counted on it.
    void count_node(const Node& node, Sign sign);

    // The tasks that have gained or lost a guard since the last call.
    std::unordered_set<Ask*> take_reguarded() { return std::exchange(reguarded_, {}); }

    void set_budget(std::string_view name, std::string_view tasks, int64_t allowed);
    bool remove_budget(std::string_view name);
    std::map<std::string, DisruptionBudget, std::less<>>& budgets() { return budgets_; }

    bool has_reguarded() const { return !reguarded_.empty(); }
    Members leaving() const { return {leaving_.begin(), leaving_.end()}; }
    const ByText<TaskSet>& sets() const { return sets_.all(); }

  private:
    Rules& acquire_rules(std::string_view text);
    Rule read_rule(char letter, Words& words);
    void read_preference(Words& words, std::vector<Preference>& preferences);
    DomainCounts& acquire_counter(DomainCounts::Kind kind, const Filter& tasks, std::string_view across,
                                  Domains* domains = nullptr);
    DomainNumbers& numbers_for(std::string_view across);
    Domains& find_or_add_domains(const Filter& nodes, std::string_view across);
    void drop_if_unused(Domains& domains);
    void release(Rules& rules);
    void release(DomainCounts& counter);
    void open(DomainCounts& counter);

    Selectors& selectors_;
    WakeLog& wakes_;
    const NodeTable& nodes_;
    std::unordered_set<Ask*> reguarded_;
    std::unordered_set<Ask*> leaving_;
    TaskSets sets_;
    size_t tasks_to_count_ = SIZE_MAX;
    bool has_hollow_counters_ = false;
    std::vector<Domains*> kept_;
    ByText<Rules> rules_;
    ByText<DomainNumbers> numbers_;  // by label
    std::map<std::string, DisruptionBudget, std::less<>> budgets_;
    std::map<std::pair<const Selector*, std::string>, Domains> domains_;
};

}  // namespace yk
