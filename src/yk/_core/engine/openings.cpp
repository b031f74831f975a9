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
    if (!std::exchange(gate.listed, true)) gates_.push_back(&gate);
}

void Openings::forget(const Node& node) {
    std::erase_if(nodes_, [&](const OpenedNode& entry) { return entry.node == &node; });
}

void Openings::forget(Quota& quota) {
    std::erase_if(gates_, [&](const Gate* gate) { return gate->quota == &quota; });
}

void Openings::clear() {
    for (Gate* gate : gates_) gate->listed = false;
    gates_.clear();
    nodes_.clear();
    unlisted_node_ = 0;
}

void Openings::wait_at(Gate& gate, Row size, Wait& wait) {
    if (!gate.bit) gate.bit = uint64_t{1} << gate_bits_++ % 64;
    wait.gates |= gate.bit;
    lower_to(wait.floor, size);
}

bool Openings::a_gate_helps(const Wait& wait, uint64_t checked, const Queue& queue) const {
    return std::ranges::any_of(gates_, [&](const Gate* gate) {
        if (!(gate->bit & wait.gates) || gate->opened <= checked) return false;
        const Quota* quota = gate->quota;
        if (!quota) return gate->kind == Gate::kAnything || passes_hold_(wait, queue);
        // Gates share bits; one in another branch of the tree is not the one waited for.
        if (!queue.is_within(*quota->queue) && !quota->queue->is_within(queue)) return false;
        if (gate->kind == Gate::kGuarantee) return quota->queue->guarantees(wait.floor);
        return gate->kind == Gate::kApplications ? quota->has_room_for_application() : quota->has_room_for(wait.floor);
    });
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
