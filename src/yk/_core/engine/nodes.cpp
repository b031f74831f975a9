// Nodes: adding, changing and removing them, and keeping the index in step.
#include "engine.hpp"

namespace yk {

namespace {

Labels parse_labels(std::string_view text) {
    Labels labels;
    while (!text.empty()) {
        const std::string_view name = take_until(text, kEndOfItem);
        labels.emplace_back(name, take_until(text, kEndOfItem));
    }
    std::ranges::sort(labels);
    return labels;
}

const char* schedulable_message(const Node& node) {
    return node.schedulable ? "schedulable: true" : "schedulable: false";
}

}  // namespace

Status Engine::add_node(const NodeRequest& request) {
    if (closed_) return Status::kPartitionRemoved;
    if (find_node(request.name)) return Status::kDuplicateNode;
    if (const Status status = check_amounts(request.capacity, total_capacity_, {}); status != Status::kOk)
        return status;
    const Amount capacity = to_amount(request.capacity);

    Node& node = nodes_.acquire(events_.oldest_id());
    node.name = request.name;
    node.schedulable = !request.drained;
    node.labels = parse_labels(request.labels);
    capacity_.include(node.slot);
    usable_.include(node.slot);
    promised_nodes_.resize(nodes_.slots());
    free_.include(node.slot);
    node_list_.clear();
    node_names_.insert(hash_name(node.name), node.slot);
    assign_name_rank(node);
    selectors_.add_node(node);
    count_in_domains(node, kCharge);
    if (request.drained) drained_nodes_.emplace(node.name, &node);
    events_.record(
        {Subject::kNode, Change::kSet, Detail::kNodeSchedulable, &node.name, nullptr, schedulable_message(node)});
    set_capacity(node, capacity);
    events_.record({Subject::kNode, Change::kAdd, Detail::kNone, &node.name, nullptr, "Node added to the scheduler"},
                   capacity);
    return Status::kOk;
}

Status Engine::resize_node(std::string_view name, const NamedAmounts& amounts) {
    Node* node = find_node(name);
    if (!node) return Status::kUnknownNode;
    if (const Status status = check_amounts(amounts, total_capacity_, capacity_[node->slot]); status != Status::kOk)
        return status;
    const Amount capacity = to_amount(amounts);
    if (capacity == Amount(capacity_[node->slot])) return Status::kOk;
    set_capacity(*node, capacity);
    events_.record({Subject::kNode, Change::kSet, Detail::kNodeCapacity, &node->name}, capacity);
    return Status::kOk;
}

Status Engine::label_node(std::string_view name, std::string_view labels) {
    Node* node = find_node(name);
    if (!node) return Status::kUnknownNode;
    count_in_domains(*node, kRefund);
    selectors_.remove_node(*node);
    node->labels = parse_labels(labels);
    selectors_.add_node(*node);
    count_in_domains(*node, kCharge);
    for (Reservation* reservation : node->reservations.copy()) {
        if (!allows(*reservation->ask, *node)) displace(*reservation);
    }
    for (const Ask& ask : node->asks) {
        if (ask.placeholder) wake(*ask.app, kSwapPass);
    }
    openings_.open(node_changes_);
    reindex(*node, true);
    return Status::kOk;
}

Status Engine::drain_node(std::string_view name, bool drained) {
    Node* node = find_node(name);
    if (!node) return Status::kUnknownNode;
    if (node->schedulable != drained) return Status::kOk;
    node->schedulable = !drained;
    if (!drained_nodes_.erase(node->name)) drained_nodes_.emplace(node->name, node);
    openings_.open(node_changes_);
    node->score = score(*node);
    reindex(*node, true);
    events_.record(
        {Subject::kNode, Change::kSet, Detail::kNodeSchedulable, &node->name, nullptr, schedulable_message(*node)});
    return Status::kOk;
}

Status Engine::remove_node(std::string_view name) {
    Node* node = find_node(name);
    if (!node) return Status::kUnknownNode;
    drain_node(name, true);
    evacuate(*node);
    set_capacity(*node, Amount(width()));
    count_in_domains(*node, kRefund);
    drained_nodes_.erase(node->name);
    selectors_.remove_node(*node);
    openings_.forget(*node);
    node_names_.erase(hash_name(node->name), node->slot);
    nodes_by_name_.erase(node->name);
    node_list_.clear();
    node->labels = {};
    events_.record({Subject::kNode, Change::kRemove, Detail::kNodeDecommission, &node->name, nullptr,
                    "Node removed from the scheduler"});
    nodes_.retire(*node, events_.next_id());
    return Status::kOk;
}

void Engine::evacuate(Node& node) {
    while (Reservation* reservation = node.reservations.front()) displace(*reservation);
    while (Ask* ask = node.asks.front()) {
        if (ask->state == AskState::kForeign) {
            release({}, ask->key);
        } else if (ask->state == AskState::kSwapping) {
            abort_swap(*ask);
        } else if (ask->state == AskState::kHolding) {
            abort_holding(*ask->app);
        } else if (ask->partner && ask->partner->node && may_finish_swap(*ask)) {
            // The task already holds room elsewhere, and its placeholder is now as gone as if that were confirmed.
            decisions_.released(*ask, ReleaseReason::kStopped, false);
            finish_swap(*ask, Detail::kAllocNodeRemoved);
        } else {
            stop(*ask, Detail::kAllocNodeRemoved);
        }
    }
}

const std::vector<Node*>& Engine::all_nodes() {
    if (node_list_.empty()) {
        node_slots_.clear();
        for (const auto& [_, node] : nodes_by_name_) {
            node_list_.push_back(node);
            node_slots_.push_back(node->slot);
        }
    }
    return node_list_;
}

void Engine::set_capacity(Node& node, Row capacity) {
    for (const MutableRow total : {free_[node.slot], usable_[node.slot], MutableRow(total_capacity_)}) {
        subtract(total, capacity_[node.slot]);
        add(total, capacity);
    }
    std::ranges::copy(capacity, capacity_[node.slot].begin());
    Limit maximum(width());
    for (size_t r = 0; r < width(); ++r) {
        if (total_capacity_[r] > 0) maximum[r] = total_capacity_[r];
    }
    apply_quota(*root_, root_->guaranteed, maximum);
    openings_.open(node_changes_);
    node.score = score(node);
    reindex(node, true);
}

// Ties go by name, and comparing numbers is much quicker. A new name takes a number between its neighbours'.
void Engine::assign_name_rank(Node& node) {
    constexpr uint64_t kStep = uint64_t{1} << 24;
    const auto entry = nodes_by_name_.emplace_hint(nodes_by_name_.end(), node.name, &node);
    if (index_stale_) return;
    const bool first = entry == nodes_by_name_.begin(), last = std::next(entry) == nodes_by_name_.end();
    const uint64_t low = first ? 0 : std::prev(entry)->second->name_rank;
    const uint64_t high = last ? UINT64_MAX - 1 : std::next(entry)->second->name_rank;
    const uint64_t step = std::min((high - low) / 2, kStep);
    node.name_rank = first && last ? high / 2 : first ? high - step : low + step;
    index_stale_ = step == 0;
}

double Engine::score(const Node& node) const {
    const Row capacity = capacity_[node.slot], free = free_[node.slot];
    double usage = 0, total_weight = 0;
    for (const auto& [r, weight] : weights_) {
        if (capacity[r] == 0) continue;
        usage += (1.0 - static_cast<double>(free[r]) / static_cast<double>(capacity[r])) * weight;
        total_weight += weight;
    }
    usage = total_weight == 0 ? 0 : usage / total_weight;
    return binpacking_ ? 1.0 - usage : usage;
}

// Call after any change to a node; `gained` if it may now take an ask that it would have refused.
void Engine::reindex(Node& node, bool gained) {
    ++version_;
    if (!index_stale_) {
        if (node.block) index_.erase(node);
        if (node.open()) index_.insert(node);
    }
    if (gained) note_gain();
    if (gained && node.open()) openings_.open(node);
    if (gained && !node.schedulable) openings_.open(drained_gains_);
    for (Reservation& reservation : node.reservations) wake(reservation.at_home);
}

void Engine::refresh_index() {
    if (!std::exchange(index_stale_, false)) return;
    index_.reset();
    const uint64_t step = UINT64_MAX / (nodes_by_name_.size() + 2);
    uint64_t name_rank = 0;
    for (const auto& [_, node] : nodes_by_name_) {
        node->name_rank = name_rank += step;
        node->block = nullptr;
        if (node->open()) index_.insert(*node);
    }
}

}  // namespace yk
