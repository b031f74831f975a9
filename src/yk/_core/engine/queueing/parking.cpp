#include "queueing/parking.hpp"

#include "placement/evaluate.hpp"

namespace yk {

namespace {

// What decides whether it came later than a hold.
void note_seniority(const Ask& ask, Wait& wait) {
    wait.earliest = std::min(wait.earliest, ask.arrival);
    wait.highest = std::max(wait.highest, ask.priority);
}

// Under YuniKorn's policy, whom other queues' holds bind changes with usage. A parent leaves that to its leaves.
bool might_pass_by_guarantee(const Queue& queue, Row size) {
    for (const Queue* above = &queue; above; above = above->parent) {
        if (above->guaranteed.names_any() && fits_under(size, above->guaranteed, above->quota.used)) return true;
    }
    return !queue.children.empty();
}

// Tests a whole group of refused asks at once, against the holds that surely bind them all.
bool could_pass_hold(Placer& placer, const Wait& wait, uint64_t checked, const Queue& queue) {
    const WakeLog& wakes = placer.state.wakes;
    placer.holds.plan();
    // While the plans stand and bind whom they did, only a node that has opened can help.
    const bool only_openings_help =
        placer.holds.do_plans_stand() && std::max(wakes.hold_changed, queue.unbound_at) <= checked &&
        wakes.lists_few_nodes_since(checked) && (queue.is_native || !might_pass_by_guarantee(queue, wait.floor));
    const auto has_room = [&](const Node& node) { return fits(wait.floor, node.free); };
    if (!(only_openings_help ? wakes.any_node(checked, has_room) : placer.index.has_room(wait.floor, kAnyNodeBit)))
        return false;
    const Holds::Heeded binding = placer.holds.binding_all(queue, wait);
    for (const Hold* hold : binding.holds()) {
        for (const auto& [quota, spare] : hold->quota_spare) {
            if (!quota->is_queue() || !queue.is_within(*quota->queue) || fits(wait.floor, spare)) continue;
            hold->has_refused_quota = true;
            return false;
        }
    }
    NodeFilter has_spare = [&](const Node& node) { return has_room(node) && binding.can_spare(wait.floor, node); };
    has_spare.layers = binding.layers;
    return only_openings_help ? wakes.any_node(checked, has_spare)
                              : !binding.count || placer.index.has_room(wait.floor, kAnyNodeBit, &has_spare);
}

}  // namespace

bool could_end(Placer& placer, const Wait& wait, uint64_t checked, const Queue& queue) {
    const WakeLog& wakes = placer.state.wakes;
    const auto is_met = [&](const WakeCondition& condition) {
        const Quota* quota = condition.quota;
        if (condition.kind == WakeCondition::kEarlierHolds)
            return std::ranges::none_of(placer.holds.all(),
                                        [&](const Hold* hold) { return all_came_later(wait, *hold); });
        if (!quota) return condition.kind != WakeCondition::kHolds || could_pass_hold(placer, wait, checked, queue);
        // Conditions share bits; one in another branch of the tree is not the one waited for.
        if (!queue.is_within(*quota->queue) && !quota->queue->is_within(queue)) return false;
        if (condition.kind == WakeCondition::kUse) return true;
        if (condition.kind == WakeCondition::kGuarantee) return quota->queue->guarantees(wait.quota_floor);
        if (condition.kind == WakeCondition::kApplications) return quota->has_room_for_application();
        const bool is_kept =
            quota->keeper && wait.highest <= quota->keeper->priority && !quota->keeper->app->queue->is_out_of_budget();
        if (condition.kind == WakeCondition::kVacancy) return !is_kept;
        Amount used = quota->used;
        if (is_kept) add(used, quota->kept);
        return !quota->bounded || fits_under(wait.quota_floor, quota->maximum, used);
    };
    if (wakes.any_condition(wait.conditions, checked, is_met)) return true;
    if (!wait.nodes) return false;
    if (!wakes.lists_few_nodes_since(checked))
        return wait.may_reserve ? placer.index.has_capacity(wait.floor, wait.nodes)
                                : placer.index.has_room(wait.floor, wait.nodes);
    const Shape* shape = wait.shape ? placer.shapes.with_serial(wait.shape) : nullptr;
    return wakes.any_node(checked, [&](const Node& node) {
        return (node.selector_bits & wait.nodes) && node.open() &&
               (wait.may_reserve ? fits(wait.floor, node.capacity)
                                 : has_room_for_one_task(node, wait.floor, placer.state.resources)) &&
               (!shape || evaluate(*shape, node, kNeighbours));
    });
}

bool may_reserve(const Placer& placer, const Ask& ask) {
    return !ask.reservation && placer.state.now - ask.created > kReservationDelay && !ask.app->queue->has_line() &&
           !ask.app->queue->is_out_of_budget() && !ask.app->has_yet_to_choose_a_domain() &&
           std::ranges::none_of(placer.holds.all(), [&](const Hold* hold) { return came_later(ask, *hold); });
}

void wait_to_reserve(WakeLog& wakes, const Ask& ask, Wait& wait) {
    note_seniority(ask, wait);
    wakes.wait_on(wakes.hold_lifted, ask.size(), wait);
}

void wait_for_quota(WakeLog& wakes, WakeCondition& condition, const Ask& first, Row size, Wait& wait) {
    const App& app = *first.app;
    const bool may_claim = first.may_preempt && condition.kind == WakeCondition::kRoom && !condition.quota->is_queue();
    wait.highest = std::max(wait.highest, app.lead.ask || app.passes_holds() || may_claim ? INT32_MAX : first.priority);
    wakes.wait_on(condition, size, wait);
}

void note_refused_by_hold(const Ask& ask, Wait& wait) {
    wait.shortest = std::min(wait.shortest, ask.estimate);
    note_seniority(ask, wait);
}

void wait_for_node(Placer& placer, const Ask& ask, Found found, Wait& wait) {
    WakeLog& wakes = placer.state.wakes;
    wait_for_neighbours(wakes, ask, wait);
    if (ask.shape->uses_drained)
        wakes.wait_on(found.refused_by_hold ? wakes.any_gain : wakes.drained_gains, ask.size(), wait);
    if (found.refused_by_hold) {
        // Every opening of a node is a gain too.
        note_refused_by_hold(ask, wait);
        return wakes.wait_on(ask.reservation || ask.app->passes_holds() || may_reserve(placer, ask)
                                 ? wakes.any_gain
                                 : wakes.holds_change,
                             ask.size(), wait);
    }
    const bool has_own_rules = ask.minds_neighbours() && !ask.group && !is_counted(ask);
    wait.add_nodes(selector_bit(*ask.shape), ask.size(), has_own_rules ? ask.shape->serial : 0);
    // A node that opens may be refused, unseen by the ask, by a rule that has refused none so far.
    if (has_own_rules)
        for_each_counter_over(*ask.shape,
                              [&](DomainCounts& counter) { wakes.wait_on(counter.eased, ask.size(), wait); });
}

void wait_for_neighbours(WakeLog& wakes, const Ask& ask, Wait& wait) {
    // A counter eases for those that it does not count itself.
    if (ask.minds_neighbours() && is_counted(ask)) wakes.wait_on(wakes.neighbour_gain, {}, wait);
    for_each_counter_over(*ask.shape, [&](DomainCounts& counter) {
        if (counter.has_refused) wakes.wait_on(counter.eased, ask.size(), wait);
    });
}

}  // namespace yk
