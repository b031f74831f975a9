// Loading and reloading a configuration.
#include "ledger/lifecycle.hpp"
#include "placement/score.hpp"
#include "queueing/lead.hpp"
#include "queueing/shares.hpp"

namespace yk {

namespace {

std::vector<const NamedAmounts*> amounts_in(const PartitionSpec& spec, const NamedAmounts& listed) {
    std::vector<const NamedAmounts*> amounts{&listed};
    for (const QueueSpec& queue : spec.queues) {
        amounts.push_back(&queue.settings.quota.guaranteed);
        amounts.push_back(&queue.settings.quota.maximum);
        for (const LimitSpec& limit : queue.limits) amounts.push_back(&limit.maximum);
    }
    return amounts;
}

// Those that have a weight, or are made of devices.
NamedAmounts resources_without_amounts(const PartitionSpec& spec) {
    NamedAmounts amounts{spec.devices, {}};
    for (const auto& [name, _] : spec.weights) amounts.names.push_back(name);
    amounts.values.resize(amounts.names.size());
    return amounts;
}

// As in YuniKorn, an application keeps its group, or its lack of one, from its first turn until its work is done or
// a limit on that group is dropped.
void unsettle_group(Queue& queue, std::string_view group) {
    for (App& app : queue.apps) app.group_settled &= !app.group || *app.group != group;
    for (const auto& [_, child] : queue.children) unsettle_group(*child, group);
}

void apply_limits(Ledger& ledger, Queue& queue, const std::vector<LimitSpec>& specs) {
    State& state = ledger.state;
    for (const bool groups : {false, true}) {
        auto& rules = (groups ? queue.groups : queue.users).rules;
        const auto announce = [&](Change change, const std::string& name) {
            state.events.record({Subject::kUserGroup, change, groups ? Detail::kGroupLimit : Detail::kUserLimit,
                                 state.events.keep(name), &queue.path});
        };
        const auto old_rules = std::exchange(rules, {});
        for (const LimitSpec& spec : specs) {
            for (const std::string& name : groups ? spec.groups : spec.users) {
                rules.try_emplace(name, LimitRule{to_limit(ledger, spec.maximum), spec.max_applications, rules.size()});
                announce(Change::kSet, name);
            }
        }
        for (const auto& [name, _] : old_rules) {
            if (rules.contains(name)) continue;
            announce(Change::kRemove, name);
            if (groups) unsettle_group(queue, name);
        }
    }
}

std::set<std::string> resources_named_in(const PartitionSpec& spec) {
    std::set<std::string> names;
    const NamedAmounts listed = resources_without_amounts(spec);
    for (const NamedAmounts* amounts : amounts_in(spec, listed))
        names.insert(amounts->names.begin(), amounts->names.end());
    return names;
}

// Least waste starts from the asks that are there.
void relearn_mix(State& state) {
    state.mix.assign({}, 0, 0);
    if (!state.policy.least_waste) return;
    Members asks = state.asks.where([](const Ask& ask) { return ask.app != nullptr; });
    std::ranges::sort(asks, {}, &Ask::arrival);
    for (const Ask* ask : asks) state.mix.count(ask->size(), state.nodes.by_name.size());
}

// Each policy keeps room in its own way.
void forget_kept_room(Ledger& ledger) {
    State& state = ledger.state;
    while (Reservation* reservation = state.reservations.front()) {
        reservation->ask->has_preempted = false;
        ledger.displace(*reservation);
    }
    for (const auto& [_, queue] : state.queues.by_path) {
        if (queue->hold) ledger.drop_hold(*queue);
        for (App& app : queue->apps) end_lead(state, app);
    }
}

}  // namespace

bool can_configure(const State& state, const PartitionSpec& spec) {
    std::set<std::string> names = resources_named_in(spec);
    names.merge(resources_in_use(state));
    return names.size() <= kMaxResources && objection_to_devices(state, spec.devices).empty();
}

// Every setting is overwritten and everything derived from one is rebuilt, so no trace of the old file survives.
void configure(Ledger& ledger, const PartitionSpec& spec) {
    State& state = ledger.state;
    const auto& queues = state.queues.by_path;
    const NamedAmounts listed = resources_without_amounts(spec);
    if (!state.resources.has_columns_for(amounts_in(spec, listed))) free_unused_resources(ledger);
    for (const NamedAmounts* amounts : amounts_in(spec, listed)) add_resources(ledger, *amounts, true);
    state.configured_resources = resources_named_in(spec);
    set_device_resources(ledger, spec.devices);
    if (state.policy.native != spec.policy.native) forget_kept_room(ledger);
    set_topology(ledger, spec.topology);
    state.past_use.tick = kNever;
    state.past_use.ticked_at = kLongAgo;
    state.queues.by_resource = false;
    state.closed = false;
    if (std::exchange(state.policy, spec.policy).least_waste != spec.policy.least_waste) relearn_mix(state);
    state.weights.clear();
    for (const auto& [name, weight] : std::map(spec.weights.begin(), spec.weights.end())) {
        if (weight != 0) state.weights.emplace_back(state.resources.find(name), weight);
    }

    for (const auto& [_, queue] : queues) {
        queue->draining = !queue->dynamic;
        for (App& app : queue->apps) {
            close_accounts(state, app);
            untrack_use(state, app);
        }
    }
    for (const QueueSpec& configured : spec.queues) {
        Queue* known = state.queues.find(configured.path);
        Queue& queue = known ? *known : create_queue(state, configured.path, configured.is_leaf, false);
        if (std::exchange(queue.is_leaf, configured.is_leaf) != configured.is_leaf) {
            state.events.record({Subject::kQueue, Change::kSet, Detail::kQueueType, &queue.path, nullptr,
                                 queue.is_leaf ? "leaf queue: true" : "leaf queue: false"});
        }
        queue.dynamic = queue.draining = false;
        apply_settings(ledger, queue, configured.settings);
        apply_limits(ledger, queue, configured.limits);
    }
    for (const auto& [_, queue] : queues) {
        if (!queue->draining) continue;
        apply_limits(ledger, *queue, {});
        plan_sweep(state);
    }
    for (const auto& [_, queue] : queues) {
        if (queue->dynamic || queue->draining) take_up_settings(ledger, *queue);
        for (App& app : queue->apps) {
            open_accounts(state, app);
            track_use(state, app);
        }
    }

    for (Node* node : state.nodes.all()) node->score = score(state, *node);
    ledger.placer.holds.track_endings(
        std::ranges::any_of(queues, [](const auto& entry) { return entry.second->has_line(); }));
    rebuild(ledger);
    refresh_past_use(state);
}

void rebuild(Ledger& ledger) {
    ledger.state.asks.touch_all();
    ledger.state.apps.touch_all();
    ledger.state.nodes.touch_all();
    ledger.placer.index.invalidate();
    for (Hold* hold : ledger.placer.holds.all()) ledger.placer.holds.forget_plan(*hold);
    ledger.state.wakes.note_node_change();
    for (Claim& claim : ledger.state.claims) claim.checked = 0;
    ledger.placer.places.invalidate();
    ledger.placer.clearable.invalidate();
    ledger.placer.waste_index.invalidate();
    ledger.state.wakes.note_gain();
    rebuild_orders(ledger.state);
}

// The partition has left the configuration. Its last decisions release everything.
void close(Ledger& ledger) {
    State& state = ledger.state;
    for (const auto& [_, queue] : state.queues.by_path) {
        while (App* app = queue->apps.front()) remove_application(ledger, *app);
    }
    while (!state.nodes.by_name.empty()) remove_node(ledger, *state.nodes.by_name.begin()->second);
    state.closed = true;
}

}  // namespace yk
