// Evicting on behalf of an ask: between queues, and on a required node.
#include "preemptor.hpp"

namespace yk {

namespace {

// Ordinary allocations first, then those that opted out, then originators; within each, lowest priority and newest.
bool makes_way_before(const Ask* a, const Ask* b) {
    const auto standing = [](const Ask* ask) { return ask->originator ? 2 : ask->preemptible ? 0 : 1; };
    return std::tuple(standing(a), a->priority, b->created, b->arrival) <
           std::tuple(standing(b), b->priority, a->created, a->arrival);
}

}  // namespace

bool Engine::preempt_for(Ask& ask) {
    FailedPreemptions& failed = ask.app->queue->failed_preemptions;
    if (std::exchange(failed.version, version_) != version_) failed.asks.clear();
    const bool typical = !ask.names_nodes() && !ask.reservation;
    std::vector<uint64_t> unused;
    const uint64_t neighbours = minds_neighbours(ask) ? describe_neighbours(ask, unused) : 0;
    const Row size = size_of(ask);
    const App& app = *ask.app;
    std::tuple kind{ask.priority, std::vector(size.begin(), size.end()), ask.selector() ? ask.selector()->serial : 0,
                    neighbours,
                    app.accounts.empty() ? std::string() : app.user + kEndOfItem + (app.group ? *app.group : "")};
    if (typical && failed.asks.contains(kind)) return false;
    const std::optional<Preemptor::Plan> plan = Preemptor(*this, ask).plan();
    if (!plan) {
        if (typical) failed.asks.insert(std::move(kind));
        return false;
    }

    evict_for(ask, plan->victims);
    count_in_limits(*ask.app, true);  // or another of the user's could take the place that it evicted for
    if (!ask.reservation || ask.reservation->node != plan->node) {
        unreserve(ask);
        if (Reservation* ancient = plan->node->reservations.front()) displace(*ancient);
        if (!checks_.hold(reserve(ask, *plan->node), "the node that victims were chosen for could not be reserved"))
            return true;
    }
    ask.reservation->promised = true;
    book_promise(*ask.reservation, kCharge);
    recount(ask);
    return true;
}

void Engine::evict(Ask& victim, std::string message) {
    ask_to_release(victim, ReleaseReason::kPreempted);
    events_.record({Subject::kRequest, Change::kNone, Detail::kNone, &victim.key, &victim.app->name, "Preempted ",
                    events_.keep(std::move(message))},
                   size_of(victim));
}

void Engine::evict_for(Ask& ask, std::span<Ask* const> victims) {
    ask.has_preempted = true;
    for (Ask* victim : victims)
        evict(*victim, "by " + ask.key + " of application " + ask.app->name + " in " + ask.app->queue_path);
}

// As in YuniKorn, victims are taken until they alone cover the ask; free room only decides whether all are enough.
std::optional<Members> Engine::victims_on_required_node(const Ask& ask, Node& node) const {
    const Row size = size_of(ask);
    const auto may_go = [&](const Ask* other) {
        return other->state == AskState::kRunning && !other->requires_node() && other->priority <= ask.priority;
    };
    Members candidates, victims;
    for (Ask& other : node.asks) {
        if (may_go(&other) && share_a_resource(size, size_of(other))) candidates.push_back(&other);
    }
    std::ranges::sort(candidates, makes_way_before);
    Amount room(width());
    Supposition supposition;
    for (Ask* candidate : candidates) {
        if (fits(size, room)) break;
        if (is_needed_company(*candidate, ask, node)) continue;
        const Members unit = eviction_unit(*candidate, victims);
        if (!std::ranges::all_of(unit, may_go)) continue;
        for (Ask* victim : unit) {
            if (victim->node == &node) add(room, size_of(*victim));
            victims.push_back(victim);
            supposition.remove(*victim);
        }
    }
    add(room, free_[node.slot]);
    return fits(size, room) && suits(ask, node) ? std::optional(victims) : std::nullopt;
}

bool Engine::preempt_on_required_node(Ask& ask, Node& node) {
    if (const std::optional<Members> victims = victims_on_required_node(ask, node)) {
        evict_for(ask, *victims);
        return true;
    }
    if (!ask.found_no_victims) {
        events_.record({Subject::kRequest, Change::kNone, Detail::kNone, &ask.key, &ask.app->name,
                        "No victims would make room on the required node ", &node.name},
                       size_of(ask));
    }
    ask.found_no_victims = true;
    return false;
}

}  // namespace yk
