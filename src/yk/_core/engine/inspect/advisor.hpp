// Why a job is not running, and what would change that.
#pragma once

#include "inspect/findings.hpp"
#include "placement/gang_search.hpp"

namespace yk {

// Even to list the tasks of a larger job would keep scheduling waiting too long.
inline bool is_too_large_to_assess(size_t tasks) { return tasks > 10'000; }
inline constexpr size_t kMostReleasesListed = 2'000;

class Advisor {
  public:
    explicit Advisor(Placer& placer);

    found::Assessment explain(Ask& ask);
    // For a job that has only just arrived, and so has no rivals to count.
    found::Assessment assess_new(const Members& job, size_t steps_spent);
    found::Assessment assess_quotas_alone(const Ask& first, size_t members, Row total);

  private:
    using Task = found::Task;

    // It takes the place of a placeholder, and so needs at most a node.
    static bool swaps(const Ask& ask) { return ask.awaits_placeholder() && !ask.group->replaceable.empty(); }
    void note(found::Finding finding) { found_.findings.push_back(std::move(finding)); }
    void block(found::Finding finding) {
        blocked_ = true;
        note(std::move(finding));
    }
    // For what stands in the way of others as well.
    void block_all(found::Finding finding) {
        opens_everything_ = true;
        block(std::move(finding));
    }

    // explain.cpp
    void within_budget(found::LeftOut::Part part, const Members& job, const std::function<void()>& work);
    void spend(size_t steps) const { placer_.state.budget.spend(steps); }
    void note_unconfirmed(const Ask& task);
    void explain_pending(Ask& ask);
    void choose_lineup(Members& job);
    Ask* note_placeholders(Ask& task);
    void assess(const Members& job);
    void leave_out_nodes(const Ask& first, Row total);

    void check_backoff(const Members& job);
    void check_quotas(const Ask& first, Row total);
    void note_swap(Ask& task);
    void note_shares(const App& app);

    // explain_claim.cpp
    void note_awaited(const Claim& claim);

    // explain_nodes.cpp
    std::optional<Placements> find_places(const Members& job);
    void suppose_first_in_line(Transaction& transaction, const Members& job);
    void check_nodes(Transaction& transaction, const Members& job);
    std::optional<Placements> check_holds(Transaction& transaction, const Members& job, const Hold* reported,
                                          std::optional<Placements> places);
    void count_refusals(const Ask& ask, size_t left_over);

    // explain_topology.cpp
    bool check_domains(Transaction& transaction, const Members& job);
    void label_for_domain(const Ask& ask, Labels& labels) const;

    // remedies.cpp
    void suggest_node(const Ask& ask, Row cluster_lack);
    void suggest_repairs(Transaction& transaction, Node& node, const std::function<bool()>& suffices);
    bool suggest_confirming(Node& node, Row lack, const Shape* alone = nullptr);
    void suggest_nodes(const Members& job, Row cluster_lack);
    void suggest_new_nodes(const Members& members, Amount cluster_lack);
    void suggest_growth(const Node& node, Row growth);
    void suggest_new_node(const Ask& ask, Row capacity, size_t count);

    // outlook.cpp
    found::Preemption foresee_preemption(const Members& job);
    std::optional<Time> estimate_start(const Members& job);
    std::vector<Members> jobs_ahead(const Members& job) const;
    int64_t count_rivals(const Members& job) const;
    bool could_profit(const Ask& rival) const;

    Placer& placer_;
    ptrdiff_t steps_spent_ = 0;  // by the parts of the answer so far
    size_t releases_noted_ = 0;
    const State& state_;
    found::Assessment found_;
    bool blocked_ = false, beyond_preemption_ = false;
    std::vector<const Hold*> in_the_way_;
    const Domain* domain_ = nullptr;  // the best, for a job that requires one

    // What the suggested changes would open, to others as well.
    bool opens_everything_ = false;
    std::vector<const Quota*> raised_;
    std::vector<std::pair<const Node*, Amount>> grown_;  // each with its new capacity; null for a new node
};

}  // namespace yk
