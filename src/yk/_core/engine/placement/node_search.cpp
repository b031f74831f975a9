#include "placement/node_search.hpp"

#include "placement/preferences.hpp"
#include "placement/topology/compact.hpp"

namespace yk {

namespace {

// Testing each is then quicker than any index, whose bits many such selectors would share.
bool has_a_handful_of_nodes(const State& state, const Shape& shape) {
    constexpr size_t kHandful = 16;
    return shape.selector && shape.selector->size <= std::min(kHandful, state.nodes.by_name.size() / kHandful);
}

// The node with the least key; the first by name among equals.
template <class Key>
Node* scan(const State& state, bool schedulable, const Shape& shape, const NodeFilter* filter, Key key_of) {
    if (!schedulable && !shape.uses_drained) return nullptr;
    Node* best = nullptr;
    std::invoke_result_t<Key, const Node&> least = 0;
    const auto weigh = [&](Node* node) {
        if (node->schedulable != schedulable || !evaluate(shape, *node, kNow)) return;
        const auto key = key_of(*node);
        if ((!best || key < least) && (!filter || (*filter)(*node))) std::tie(best, least) = std::pair(node, key);
    };
    if (has_a_handful_of_nodes(state, shape) && !state.options.exhaustive) {
        std::ranges::for_each(shape.selector->few, weigh);
    } else {
        for (const auto& [_, node] : schedulable ? state.nodes.by_name : state.nodes.drained) weigh(node);
    }
    return best;
}

double score_of(const Node& node) { return node.score; }

Node* first_with_room(Placer& placer, const Shape& shape, const NodeFilter* filter) {
    if (placer.state.options.exhaustive || has_a_handful_of_nodes(placer.state, shape))
        return scan_for_room(placer.state, shape, filter);
    Node* node = filter ? placer.index.find(shape, *filter) : placer.index.find(shape);
    placer.state.budget.spend(placer.index.take_refusals() / 16);
    return node ? node : scan(placer.state, false, shape, filter, score_of);
}

Node* least_waste(Placer& placer, bool schedulable, const Shape& shape, const NodeFilter* filter) {
    if (schedulable && !placer.state.options.exhaustive && !has_a_handful_of_nodes(placer.state, shape)) {
        Node* node = placer.waste_index.find(shape, filter);
        placer.state.budget.spend(placer.waste_index.take_refusals() / 16);
        return node;
    }
    const auto waste_on = [&](const Node& node) { return placer.valuer.waste(shape.size, node); };
    return scan(placer.state, schedulable, shape, filter, waste_on);
}

// `first` is what `first_with_room` finds.
Node* best_by_policy(Placer& placer, const Shape& shape, const NodeFilter* filter, Node* first) {
    return first && placer.state.policy.least_waste ? least_waste(placer, first->schedulable, shape, filter) : first;
}

}  // namespace

// Every choice that is committed is made here. The ask keeps off the devices that holds count on, as far as it can.
DeviceSet Placer::devices_for(const Ask& ask, const Node& node) {
    DeviceWishes wishes;
    holds.plan();
    const auto is_share = [](const DeviceNeed& need) { return need.share < kWholeDevice; };
    if (state.policy.least_waste && std::ranges::any_of(ask.shape->devices, is_share))
        wishes.cost = valuer.device_costs(ask.size(), node);
    for (const bool binding_only : {false, true}) {
        if ((wishes.barred = holds.devices_kept(ask, node, binding_only)).none()) break;
        if (const auto devices = choose_devices(*ask.shape, node, wishes)) return *devices;
    }
    wishes.barred.reset();
    const auto devices = choose_devices(*ask.shape, node, wishes);
    return devices ? *devices : force_devices(*ask.shape, node);
}

void Placer::suppose_placed(Transaction& transaction, Ask& ask, Node& node) {
    suppose_on(transaction, node, [&] {
        transaction.place(on(ask, node));
        if (holds.all().empty()) return;
        holds.book(ask, node, kCharge);
        transaction.on_roll_back([this, &ask, &node] { holds.book(ask, node, kRefund); });
    });
}

bool has_room(Placer& placer, const Shape& shape) { return first_with_room(placer, shape, nullptr); }

// The node index goes first in any case, since it is the quicker to say no.
Node* find_room(Placer& placer, const Shape& shape, const NodeFilter* filter) {
    return best_by_policy(placer, shape, filter, first_with_room(placer, shape, filter));
}

// The policy's own choice stands unless the ask prefers another.
static Node* choose_node(Placer& placer, const Ask& ask, const NodeFilter* filter = nullptr,
                         Node* with_room = nullptr) {
    Node* first =
        with_room ? best_by_policy(placer, *ask.shape, filter, with_room) : find_room(placer, *ask.shape, filter);
    if (!has_preferences(ask) || !first || !first->schedulable || penalty(ask, *first) == 0) return first;
    Node* preferred = find_preferred(placer, ask, filter);
    if (!placer.state.policy.least_waste) return preferred;
    const NodeFilter is_as_good = [&, least = penalty(ask, *preferred)](const Node& node) {
        return penalty(ask, node) <= least && (!filter || (*filter)(node));
    };
    return least_waste(placer, true, *ask.shape, &is_as_good);
}

Found find_node(Placer& placer, Ask& ask) {
    Holds& holds = placer.holds;
    if (ask.app->topology) [[unlikely]] {
        if (const auto placements = fit_compactly(placer, {&ask})) return {placements->front().node};
        return {nullptr, !holds.all().empty() && has_room(placer, *ask.shape)};
    }
    if (holds.all().empty()) return {choose_node(placer, ask)};
    // The policy's choice is mostly free of holds. But least waste is too dear to work out only to see whether it is.
    const bool is_chosen = !placer.state.policy.least_waste;
    Node* first = is_chosen ? choose_node(placer, ask) : first_with_room(placer, *ask.shape, nullptr);
    if (!first) return {};
    holds.plan();
    if (holds.against(ask, nullptr)) return {nullptr, true};
    // Even an ask that a hold does not bind keeps off its room while there is other.
    if (is_chosen && !first->hold_bits) return {first};
    const auto keeping_off = [&](const Holds::Heeded& heeded) {
        NodeFilter filter = [&](const Node& node) { return heeded.can_lend(ask, node); };
        filter.layers = heeded.layers;
        filter.identity = {heeded.is_told_by_bits() ? placer.state.wakes.gains : 0, heeded.bits};
        if (!filter(*first)) return choose_node(placer, ask, &filter);
        return is_chosen ? first : choose_node(placer, ask, &filter, first);
    };
    const Holds::Heeded all = holds.of_others_or_binding(ask);
    if (Node* node = keeping_off(all)) return {node};
    const Holds::Heeded binding = holds.binding(ask);
    return {binding.count == all.count ? nullptr : keeping_off(binding), true};
}

Found find_node_instead_of(Placer& placer, Ask& task, Ask& placeholder) {
    if (!task.minds_neighbours()) return find_node(placer, task);
    Transaction transaction = placer.begin();
    transaction.uncount(placeholder);
    return find_node(placer, task);
}

Node* find_node_to_reserve(Placer& placer, const Shape& shape) {
    return placer.state.options.exhaustive ? scan_to_reserve(placer.state, shape) : placer.index.find_to_reserve(shape);
}

Node* usable_required_node(const State& state, const Shape& shape) {
    Node* node = state.nodes.find(shape.required_node);
    return node && evaluate(shape, *node, state.policy.native ? kToReserve | kUsable : kToReserve) ? node : nullptr;
}

Node* scan_for_room(const State& state, const Shape& shape, const NodeFilter* filter) {
    Node* node = scan(state, true, shape, filter, score_of);
    return node ? node : scan(state, false, shape, filter, score_of);
}

Node* scan_to_reserve(const State& state, const Shape& shape) {
    Node* best = nullptr;
    std::pair<double, double> least;
    for (Node* node : state.nodes.all()) {
        if (!node->open() || !evaluate(shape, *node, kToReserve)) continue;
        const std::pair key{misfit(shape.size, node->free, state.resources), node->score};
        if (!best || key < least) {
            best = node;
            least = key;
        }
    }
    return best;
}

}  // namespace yk
