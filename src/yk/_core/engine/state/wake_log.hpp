// What has gained room since scheduling last came to rest. Parked work is tested against these openings alone.
#pragma once

#include <bit>

#include "state/queue.hpp"

namespace yk {

class WakeLog {
  public:
    // The number of the latest opening.
    uint64_t now() const { return now_; }

    void open(const Node& node);
    void open(WakeCondition& condition) {
        if (condition.bit) list(condition);
    }
    // A gain is any change after which a gang or a hold may find room that it did not: never a mere placement.
    void note_gain() {
        ++gains;
        for (WakeCondition* condition : {&any_gain, &neighbour_gain, &holds_change}) open(*condition);
    }

    // A change to the nodes, or to a maximum, after which a job might fit an empty cluster or no longer.
    void note_node_change() {
        open(node_changes);
        node_changed = ++now_;
    }
    // After a change to the holds that may let in work anywhere, not only on the nodes that have opened.
    void note_hold_change() {
        open(hold_ends);
        open(hold_lifted);
        hold_changed = ++now_;
    }
    // The same for the asks of one queue, which keeps the number returned.
    uint64_t note_unbinding() {
        open(hold_ends);
        return ++now_;
    }
    void forget(const Node& node);
    void forget(Quota& quota);
    void forget(WakeCondition& condition);
    // For an open condition of neighbours that is about to go: another stands open in its place.
    void replace(WakeCondition& condition);
    // Only when all that is parked has been tested against every opening.
    void clear();

    // Adds an ask of this size, stopped until this condition opens, to a wait.
    void wait_on(WakeCondition& condition, Row size, Wait& wait);

    // Is test(condition) true of any with one of these bits that opened after `checked`?
    template <class Test>
    bool any_condition(uint64_t bits, uint64_t checked, Test test) const {
        for (uint64_t rest = bits & open_bits_; rest; rest &= rest - 1) {
            for (const WakeCondition* condition : conditions_[std::countr_zero(rest)]) {
                if (condition->opened > checked && test(*condition)) return true;
            }
        }
        return false;
    }
    // Likewise for nodes, provided that `lists_nodes_since(checked)`.
    template <class Test>
    bool any_node(uint64_t checked, const Test& test) const {
        for (auto entry = nodes_.rbegin(); entry != nodes_.rend() && entry->opened > checked; ++entry) {
            if (test(*entry->node)) return true;
        }
        return false;
    }
    bool lists_nodes_since(uint64_t checked) const { return unlisted_node_ <= checked; }
    // Past this many, asking the node index whether any node has room is quicker than trying each.
    bool lists_few_nodes_since(uint64_t checked) const {
        constexpr size_t kFew = 64;
        return lists_nodes_since(checked) &&
               (nodes_.size() <= kFew || nodes_[nodes_.size() - 1 - kFew].opened <= checked);
    }

    WakeCondition node_changes, any_gain, drained_gains, gang_changes, hold_ends;
    WakeCondition applications_full;  // some quota has reached its `maxapplications`
    WakeCondition holds_change{nullptr, WakeCondition::kHolds};
    WakeCondition hold_lifted{nullptr, WakeCondition::kEarlierHolds};   // one may no longer forbid an ask to reserve
    WakeCondition neighbour_gain{nullptr, WakeCondition::kNeighbours};  // opens with both kinds of gain
    uint64_t node_changed = 0, hold_changed = 0;                        // numbers of openings
    uint64_t gains = 1;
    uint64_t neighbour_gains = 0;  // changes of what rules count, placements included
    uint64_t version = 1;          // grows with each change that could alter the outcome of a preemption

  private:
    static constexpr size_t kNodesListed = 2048;
    // Any open condition of neighbours wakes all who wait on its bit, so those keep to bits of their own.
    static constexpr unsigned kQuotaBits = 39, kNeighbourBits = 16, kOwnBits = 9;
    struct OpenedNode {
        const Node* node;
        uint64_t opened;
    };

    void list(WakeCondition& condition);
    void assign_bit(WakeCondition& condition);

    std::vector<OpenedNode> nodes_;
    uint64_t unlisted_node_ = 0;                              // the latest opening of a node that is not in the list
    std::array<std::vector<WakeCondition*>, 64> conditions_;  // by bit
    uint64_t open_bits_ = 0, now_ = 0;
    unsigned quota_bits_ = 0, neighbour_bits_ = 0;
    std::array<WakeCondition, kNeighbourBits> stand_ins_;
};

}  // namespace yk
