// Nodes: adding, changing and removing them.
#include "ledger/lifecycle.hpp"
#include "placement/score.hpp"

namespace yk {

namespace {

void tell_if_schedulable(State& state, const Node& node) {
    state.events.record({Subject::kNode, Change::kSet, Detail::kNodeSchedulable, &node.name, nullptr,
                         node.schedulable ? "schedulable: true" : "schedulable: false"});
}

void after_change(Ledger& ledger, Node& node, bool rescore) {
    ledger.state.wakes.note_node_change();
    for (Hold* hold : ledger.placer.holds.all()) {
        if (hold->spare_on(&node)) ledger.placer.holds.forget_plan(*hold);
    }
    if (rescore) node.score = score(ledger.state, node);
    ledger.reindex(node, true);
}

void set_capacity(Ledger& ledger, Node& node, Row capacity) {
    State& state = ledger.state;
    Amount& total = state.nodes.total_capacity;
    for (const MutableRow row : {node.free, node.usable, MutableRow(total)}) {
        subtract(row, node.capacity);
        add(row, capacity);
    }
    std::ranges::copy(capacity, node.capacity.begin());
    if (!state.resources.device_columns().empty()) list_devices(ledger, node);
    raise_to(state.nodes.peak_capacity, total);
    Limit maximum(state.width());
    for (size_t r = 0; r < maximum.size(); ++r) {
        if (total[r] > 0) maximum[r] = total[r];
    }
    apply_quota(ledger, *state.queues.root, state.queues.root->guaranteed, maximum);
    after_change(ledger, node, true);
}

void evacuate(Ledger& ledger, Node& node) {
    while (Reservation* reservation = node.reservations.front()) ledger.displace(*reservation);
    while (Ask* ask = node.asks.front()) {
        if (ask->state == AskState::kForeign) {
            release(ledger, *ask, false);
        } else if (ask->state == AskState::kSwapping) {
            abort_swap(ledger, *ask);
        } else if (ask->state == AskState::kClaiming) {
            abort_claim(ledger, *ask->claim);
        } else if (ask->partner && ask->partner->node && ask->partner->node != &node &&
                   may_finish_swap(ledger.placer, *ask)) {
            // The task already holds room elsewhere, and its placeholder is now as gone as if that were confirmed.
            ledger.state.decisions.released(*ask, {Cause::kNodeRemoved}, false);
            finish_swap(ledger, *ask, Detail::kAllocNodeRemoved);
        } else {
            stop(ledger, *ask, {Cause::kNodeRemoved});
        }
    }
}

}  // namespace

Status add_node(Ledger& ledger, const NodeRequest& request) {
    State& state = ledger.state;
    if (state.closed) return Status::kPartitionRemoved;
    if (state.nodes.find(request.name)) return Status::kDuplicateNode;
    make_columns_for(ledger, request.capacity);
    if (const Status status = state.resources.check(request.capacity, state.nodes.total_capacity);
        status != Status::kOk)
        return status;
    if (const Status status = check_device_counts(state, request.capacity, nullptr); status != Status::kOk)
        return status;
    const Amount capacity = to_amount(ledger, request.capacity);

    Node& node = state.nodes.acquire(state.events.oldest_id());
    node.name = request.name;
    node.schedulable = !request.drained;
    node.labels = unpack_labels(request.labels);
    state.nodes.enter(node);
    ledger.placer.index.rank_by_name(node);
    ledger.placer.shapes.add_node(node);
    tell_if_schedulable(state, node);
    set_capacity(ledger, node, capacity);
    state.events.record(
        {Subject::kNode, Change::kAdd, Detail::kNone, &node.name, nullptr, "Node added to the scheduler"}, capacity);
    return Status::kOk;
}

Status resize_node(Ledger& ledger, Node& node, const NamedAmounts& amounts) {
    State& state = ledger.state;
    make_columns_for(ledger, amounts);
    if (const Status status = state.resources.check(amounts, state.nodes.total_capacity, node.capacity);
        status != Status::kOk)
        return status;
    if (const Status status = check_device_counts(state, amounts, &node); status != Status::kOk) return status;
    const Amount capacity = to_amount(ledger, amounts);
    if (std::ranges::equal(Row(capacity), node.capacity)) return Status::kOk;
    set_capacity(ledger, node, capacity);
    if (!state.resources.device_columns().empty()) review_suitability(ledger, node);
    state.events.record({Subject::kNode, Change::kSet, Detail::kNodeCapacity, &node.name}, capacity);
    return Status::kOk;
}

void label_node(Ledger& ledger, Node& node, std::string_view labels) {
    ledger.placer.shapes.remove_node(node);
    node.labels = unpack_labels(labels);
    ledger.placer.shapes.add_node(node);
    move_to_its_domain(ledger, node);
    review_suitability(ledger, node);
}

void review_suitability(Ledger& ledger, Node& node) {
    for (Reservation* reservation : node.reservations.copy()) {
        if (!suits(*reservation->ask->shape, node)) ledger.displace(*reservation);
    }
    for (const Ask& ask : node.asks) {
        if (ask.placeholder) wake(*ask.app, kSwapPass);
    }
    after_change(ledger, node, false);
}

void drain_node(Ledger& ledger, Node& node, bool drained) {
    if (std::exchange(node.schedulable, !drained) == !drained) return;
    if (!ledger.state.nodes.drained.erase(node.name)) ledger.state.nodes.drained.emplace(node.name, &node);
    after_change(ledger, node, true);
    tell_if_schedulable(ledger.state, node);
}

void remove_node(Ledger& ledger, Node& node) {
    State& state = ledger.state;
    drain_node(ledger, node, true);
    evacuate(ledger, node);
    set_capacity(ledger, node, Amount(state.width()));
    ledger.placer.shapes.remove_node(node);
    state.wakes.forget(node);
    state.unfinished_eviction.forget();
    state.nodes.leave(node);
    node.labels = {};
    state.events.record({Subject::kNode, Change::kRemove, Detail::kNodeDecommission, &node.name, nullptr,
                         "Node removed from the scheduler"});
    state.nodes.retire(node, state.events.next_id());
}

}  // namespace yk
