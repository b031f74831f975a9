// The cheapest set of victims that makes up for one lack: on a node, or in quotas.
#pragma once

#include "preemption/cost.hpp"
#include "preemption/rights.hpp"

namespace yk {

// Lower bounds on the cost of victims, which are far quicker to find than the victims.
class LeastCost {
  public:
    LeastCost(const Prices& prices, const Rights& rights) : prices_(prices), rights_(rights) {}

    // For those among the tasks that make up for the lack: their number, which is SIZE_MAX if none would do, and the
    // work lost by just so many. Where a gang must go whole, its other costs too.
    Cost among(const Members& tasks, Row lack);

  private:
    const std::optional<Cost>& of_unit(const Ask& task);  // nothing if one of it may not go
    Cost with_a_unit(const Members& tasks, Row lack);

    const Prices& prices_;
    const Rights& rights_;
    // By application, and whether they are its placeholders: their number, and their cost.
    std::map<std::pair<const App*, bool>, std::pair<size_t, std::optional<Cost>>> units_;
    std::vector<const Ask*> singles_;
    std::vector<Rank> losses_;
};

// A goal of the victim search, priced by `Prices`.
class Clearing {
  public:
    struct Choice {
        Members victims;
        Cost cost;
    };

    Clearing(const Prices& prices, bool counts_neighbours) : prices_(prices), counts_neighbours_(counts_neighbours) {}
    virtual ~Clearing() = default;

    virtual bool may_go(const Ask& task) const = 0;
    virtual bool is_met() const = 0;
    virtual bool helps(Ask& task) const = 0;
    // Would evicting either of two tasks of one size help equally? Not if they are on different nodes or devices, say.
    virtual bool free_equal_room(const Ask&, const Ask&) const { return true; }
    virtual bool matters(const Ask&) const { return true; }  // false if its going hardly bears on the goal
    virtual Amount lack() const = 0;                         // at least this must still be freed

    static bool take(const Ask&, const Members&) { return true; }
    std::pair<Cost, uint64_t> cost(const Ask& task) const;

    template <class Tasks>
    void consider(const Tasks& tasks) {
        for (Ask& task : tasks) {
            if (task.state == AskState::kRunning && helps(task) && may_go(task))
                candidates_.heap.emplace_back(cost(task), &task);
        }
    }
    // Exact unless the candidates are many and unlike; then the best that a bounded search finds.
    std::optional<Choice> choose(bool may_search = true);  // else the better of two greedy choices
    size_t tries() const { return tries_; }                // evictions that it has supposed in that search
    size_t greedy_tries() const { return greedy_tries_; }

  private:
    void choose_greedily(Candidates<Clearing, std::pair<Cost, uint64_t>> untried);
    void take_if_cheaper(VictimSearch& search);
    bool could_beat_best(Cost cost) const;
    void search_from(size_t first, const Cost& so_far, VictimSearch& search);

    const Prices& prices_;
    const bool counts_neighbours_;
    Candidates<Clearing, std::pair<Cost, uint64_t>> candidates_{*this};
    std::optional<Choice> best_;
    size_t tries_ = 0, greedy_tries_ = 0;
    Amount largest_;  // of the candidates
    Time latest_start_ = 0;
};

}  // namespace yk
