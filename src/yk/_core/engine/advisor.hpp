// Why a job is not running, and what would change that. Reads the state as it is now, and leaves it so.
#pragma once

#include "engine.hpp"

namespace yk {

// One fact. yk/_findings.py says what the fields mean for each kind, and words it.
struct Finding {
    const char* kind;
    std::string name = {}, queue = {}, key = {}, node = {};
    int64_t number = 0;
    Time time = kNever;
    std::vector<int64_t> amounts = {}, used = {};
};

class Advisor {
  public:
    explicit Advisor(Engine& engine);

    // Empty if there is no such ask.
    std::vector<Finding> explain(std::string_view app, std::string_view key);

    // For a job that has only just arrived, and so has no rivals to count.
    std::vector<Finding> assess_new(const Members& job);

  private:
    static std::vector<int64_t> cells(Row row) { return {row.begin(), row.end()}; }
    // It takes the place of a placeholder, and so needs at most a node.
    static bool swaps(const Ask& ask) { return ask.awaits_placeholder() && !ask.group->replaceable.empty(); }
    void note(Finding finding) { findings_.push_back(std::move(finding)); }
    void block(Finding finding);
    void note_task(const char* kind, const Ask& ask, const Node* node, Time time = kNever);

    // explain.cpp
    void explain_pending(Ask& ask);
    Ask* note_placeholders(Ask& task);
    void assess(const Members& job);
    void check_backoff(const Members& job);
    void check_application(App& app);
    void check_quotas(const App& app, Row total);
    void check_preemption(const Members& job);
    void estimate_start(const Members& job);
    void count_rivals(const Members& job);
    bool could_profit(const Ask& rival) const;

    // explain_nodes.cpp
    std::optional<std::vector<Placement>> find_places(const Members& job);
    void check_nodes(const Members& job);
    void check_holds(const Members& job, const Hold* reported);
    bool is_bound(const Members& job, const Hold& hold);
    void take_census(const Ask& ask);
    void suggest_node(const Ask& ask, Row cluster_lack);
    bool suggest_confirming(const Node& node, Row lack);
    void suggest_nodes(const Members& job, Row cluster_lack);
    void suggest_new_nodes(const Members& members, Amount& cluster_lack);
    void suggest_growth(const Node& node, Row growth);
    void suggest_new_node(const Ask& ask, Row capacity, size_t count);

    Engine& engine_;
    std::vector<Finding> findings_;
    bool blocked_ = false, beyond_preemption_ = false;
    std::vector<const Hold*> in_the_way_;

    // What the suggested changes would open, to others as well.
    bool opens_everything_ = false;
    std::vector<const Quota*> raised_;
    std::vector<std::pair<const Node*, Amount>> grown_;  // each with its new capacity; null for a new node
};

}  // namespace yk
