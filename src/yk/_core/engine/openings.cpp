#include "openings.hpp"

namespace yk {

void Openings::open(Node& node) {
    if (!nodes_.empty() && nodes_.back().node == &node) nodes_.pop_back();
    if (nodes_.size() == kNodesListed) {
        unlisted_node_ = now_;
        nodes_.clear();
    }
    nodes_.push_back({&node, ++now_});
}

void Openings::list(Gate& gate) {
    gate.opened = ++now_;
    if (!std::exchange(gate.listed, true)) gates_[std::countr_zero(gate.bit)].push_back(&gate);
    open_bits_ |= gate.bit;
}

void Openings::forget(const Node& node) {
    std::erase_if(nodes_, [&](const OpenedNode& entry) { return entry.node == &node; });
}

void Openings::forget(Quota& quota) {
    forget(quota.room_gate);
    forget(quota.application_gate);
}

void Openings::forget(Gate& gate) {
    if (std::exchange(gate.listed, false)) std::erase(gates_[std::countr_zero(gate.bit)], &gate);
}

void Openings::replace(Gate& gate) {
    forget(gate);
    Gate& stand_in = stand_ins_[std::countr_zero(gate.bit) - kQuotaBits];
    stand_in.bit = gate.bit;
    list(stand_in);
}

void Openings::clear() {
    for (; open_bits_; open_bits_ &= open_bits_ - 1) {
        std::vector<Gate*>& gates = gates_[std::countr_zero(open_bits_)];
        for (Gate* gate : gates) gate->listed = false;
        gates.clear();
    }
    nodes_.clear();
    unlisted_node_ = 0;
}

void Openings::wait_at(Gate& gate, Row size, Wait& wait) {
    if (!gate.bit) {
        const bool of_neighbours = gate.kind == Gate::kNeighbours;
        gate.bit = uint64_t{1} << (of_neighbours ? kQuotaBits + neighbour_bits_++ % kNeighbourBits
                                                 : gate_bits_++ % kQuotaBits);
    }
    wait.gates |= gate.bit;
    lower_to(wait.floor, size);
}

bool Openings::a_gate_helps(const Wait& wait, uint64_t checked, const Queue& queue) const {
    const auto helps = [&](const Gate* gate) {
        if (gate->opened <= checked) return false;
        const Quota* quota = gate->quota;
        if (!quota) return gate->kind != Gate::kHolds || passes_hold_(wait, queue);
        // Gates share bits; one in another branch of the tree is not the one waited for.
        if (!queue.is_within(*quota->queue) && !quota->queue->is_within(queue)) return false;
        if (gate->kind == Gate::kGuarantee) return quota->queue->guarantees(wait.floor);
        return gate->kind == Gate::kApplications ? quota->has_room_for_application() : quota->has_room_for(wait.floor);
    };
    for (uint64_t rest = wait.gates & open_bits_; rest; rest &= rest - 1) {
        if (std::ranges::any_of(gates_[std::countr_zero(rest)], helps)) return true;
    }
    return false;
}

bool Openings::a_node_helps(const Wait& wait, uint64_t checked) const {
    if (unlisted_node_ > checked)
        return wait.may_reserve ? index_.has_capacity(wait.floor, wait.nodes) : index_.has_room(wait.floor, wait.nodes);
    const Matrix& room = wait.may_reserve ? capacity_ : free_;
    for (auto entry = nodes_.rbegin(); entry != nodes_.rend() && entry->opened > checked; ++entry) {
        const Node& node = *entry->node;
        if ((node.selector_bits & wait.nodes) && node.open() && fits(wait.floor, room[node.slot])) return true;
    }
    return false;
}

}  // namespace yk
