// What has gained room since scheduling last came to rest. Parked work is tested against these alone.
#pragma once

#include "node_index.hpp"

namespace yk {

class Openings {
  public:
    // Could anything that waits so, in this queue, now start without delaying the queue's first job?
    using HoldTest = std::function<bool(const Wait&, const Queue&)>;

    Openings(const Matrix& free, const Matrix& capacity, NodeIndex& index, HoldTest passes_hold)
        : free_(free), capacity_(capacity), index_(index), passes_hold_(std::move(passes_hold)) {}

    // The number of the latest opening.
    uint64_t now() const { return now_; }

    void open(Node& node);
    void open(Gate& gate) {
        if (gate.bit) list(gate);
    }
    void forget(const Node& node);
    void forget(Quota& quota);
    void forget(Gate& gate);
    // For an open gate of neighbours that is about to go: another stands open in its place.
    void replace(Gate& gate);

    // Only when every sleeper has been tested against every opening.
    void clear();

    // Adds an ask of this size, stopped by this gate, to a wait.
    void wait_at(Gate& gate, Row size, Wait& wait);

    // Could an opening later than `checked` end this wait of a member of `queue`?
    bool help(const Wait& wait, uint64_t checked, const Queue& queue) const {
        return (wait.gates && a_gate_helps(wait, checked, queue)) || (wait.nodes && a_node_helps(wait, checked));
    }

  private:
    // Past this many, asking the node index is quicker than trying each.
    static constexpr size_t kNodesListed = 64;
    // Any open gate of neighbours wakes all who wait at its bit, so those gates keep to bits of their own.
    static constexpr unsigned kQuotaBits = 48, kNeighbourBits = 16;
    struct OpenedNode {
        const Node* node;
        uint64_t opened;
    };

    void list(Gate& gate);
    bool a_gate_helps(const Wait& wait, uint64_t checked, const Queue& queue) const;
    bool a_node_helps(const Wait& wait, uint64_t checked) const;

    const Matrix& free_;
    const Matrix& capacity_;
    NodeIndex& index_;
    HoldTest passes_hold_;
    std::vector<OpenedNode> nodes_;
    uint64_t unlisted_node_ = 0;                // the latest opening of a node that is not in the list
    std::array<std::vector<Gate*>, 64> gates_;  // by bit
    uint64_t open_bits_ = 0;
    uint64_t now_ = 0;
    unsigned gate_bits_ = 0, neighbour_bits_ = 0;
    std::array<Gate, kNeighbourBits> stand_ins_;
};

}  // namespace yk
