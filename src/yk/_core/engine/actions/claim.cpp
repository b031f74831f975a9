// Starts a job that has evicted, once its room is free, or lets it wait again with nothing.
#include "actions/actions.hpp"
#include "ledger/lifecycle.hpp"
#include "placement/evaluate.hpp"
#include "placement/gang_search.hpp"
#include "placement/headroom.hpp"
#include "queueing/parking.hpp"

namespace yk {

namespace {

enum class When : uint8_t { kNow, kOnceLeavingTasksAreGone };

// Do the members fit the nodes that they have claimed? Other claims are ignored, since their tasks have not started.
bool fits_nodes(const Claim& claim, When when, uint64_t changed_after = 0) {
    Transaction transaction(false);
    Placements placements;
    NodeList nodes;
    for (Ask* member : claim.members) {
        if (changed_after && member->node->claims_disturbed <= changed_after) continue;
        placements.push_back({member, member->node, member->devices});
        nodes.push_back(member->node);
    }
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    for (const Node* node : nodes) {
        if (when == When::kOnceLeavingTasksAreGone) transaction.vacate_leaving(*node);
        for (Ask& other : node->asks) {
            if (other.state == AskState::kClaiming) transaction.vacate(other);
        }
    }
    return fit_in_turn(placements, kDrain | kFree);
}

// Would this claim take room that an earlier claim's victims have freed, and so leave that one waiting for victims that
// were evicted later?
bool would_delay_another(const Claim& claim, const Node& node) {
    if (!node.releasing) return false;
    for (const Ask& earlier : node.asks) {
        if (earlier.state != AskState::kClaiming || earlier.claim->attempt.arrival >= claim.attempt.arrival ||
            !is_overdrawn(earlier, node))
            continue;
        Transaction transaction(false);
        const auto is_overdrawn_without = [&](auto is_gone) {
            for (Ask& task : node.asks) {
                if (is_gone(task)) transaction.vacate(task);
            }
            return is_overdrawn(earlier, node);
        };
        const bool is_short = is_overdrawn_without([&](const Ask& task) {
            if (!task.claim) return false;
            const bool is_later = task.claim->attempt.arrival > earlier.claim->attempt.arrival;
            return task.state == AskState::kClaiming ? is_later && task.claim != &claim
                                                     : task.is_leaving() && !is_later;
        });
        if (!is_short) continue;
        // Some victims belong to no claim any more, say because their job has started elsewhere. Count on their room
        // only if the earlier claim must wait for them whether or not this one starts.
        const size_t savepoint = transaction.savepoint();
        if (!is_overdrawn_without(
                [&](const Ask& task) { return task.claim == &claim && task.state == AskState::kClaiming; }))
            return true;
        transaction.roll_back(savepoint);
        if (is_overdrawn_without([](const Ask& task) { return !task.claim && task.is_leaving(); })) return true;
    }
    return false;
}

bool suits_neighbours(const Placer& placer, const Claim& claim, When when) {
    if (!any_minds_neighbours(claim.members)) return true;
    Transaction transaction;
    if (when == When::kOnceLeavingTasksAreGone) {
        for (Ask* task : placer.shapes.neighbours().leaving()) {
            if (task->is_leaving()) transaction.uncount(*task);
        }
    }
    Placements placements;
    for (Ask* member : claim.members) placements.push_back({member, member->node, member->devices});
    return fit_in_turn(placements, kNeighbours);
}

// The first quota that has no room for the claim, or null.
Quota* full_quota(const Claim& claim, When when) {
    const Amount total = total_size(claim.members);
    Quota* full = nullptr;
    for_each_quota(claim.app(), [&](Quota& quota) {
        Amount used = quota.used;
        subtract(used, quota.claimed);
        if (when == When::kOnceLeavingTasksAreGone) subtract(used, quota.leaving);
        if (!full && quota.bounded && !fits_under(total, quota.maximum, used)) full = &quota;
    });
    return full;
}

// The gang has lost members since the claim was made.
bool would_start_a_partial_gang(const Claim& claim) {
    const App& app = claim.app();
    return std::ssize(claim.members) < app.missing() ||
           (app.is_losing_placeholders() && claim.members[0]->placeholder && !is_zero(placeholders_missing(app, {})));
}

bool could_start(const Placer& placer, const Claim& claim, When when) {
    return !full_quota(claim, when) && fits_nodes(claim, when) && suits_neighbours(placer, claim, when);
}

std::optional<Placements> fit_without_its_victims(Placer& placer, const Claim& claim) {
    Transaction transaction = placer.begin();
    for (Ask* member : claim.members)
        placer.suppose_on(transaction, *member->node, [&] { transaction.end(*member, *member->node); });
    return fit_together(placer, claim.members);
}

// A job need not wait for a slow victim if another node has room.
Outcome start_elsewhere(Ledger& ledger, Claim& claim, Wait& wait) {
    Ask& ask = *claim.members.front();
    if (ask.requires_node() || any_minds_neighbours(claim.members) || ask.app->topology) return Outcome::kBlocked;
    if (full_quota(claim, When::kNow)) {
        ledger.state.wakes.wait_on(ledger.state.wakes.any_gain, {}, wait);
        return Outcome::kBlocked;
    }
    const Found found = find_node(ledger.placer, ask);
    if (!found.node) {
        wait_for_node(ledger.placer, ask, found, wait);
        return Outcome::kNoNode;
    }
    std::optional<Placements> placements = Placements{ledger.placer.on(ask, *found.node)};
    if (claim.members.size() > 1) {
        if (ledger.state.budget.brief) return Outcome::kPutOff;
        ledger.state.wakes.wait_on(ledger.state.wakes.any_gain, {}, wait);
        if (!(placements = fit_without_its_victims(ledger.placer, claim))) return Outcome::kNoNode;
    }
    for (Ask* member : end_claim(ledger, claim)) ledger.vacate(*member);
    for (const Placement& placement : *placements) {
        ledger.occupy(placement);
        start(ledger, *placement.ask, Start::kPlaced);
    }
    return Outcome::kActed;
}

}  // namespace

// A claim is visited after any change to its nodes, and when its last victim has gone. Input since it was made may mean
// that it can no longer start; it is then aborted.
Outcome visit_claim(Ledger& ledger, Claim& claim, Wait& wait) {
    constexpr size_t kLargeClaim = 128;
    State& state = ledger.state;
    const uint64_t checked = std::exchange(claim.checked, state.options.exhaustive ? 0 : state.wakes.version);
    if (would_start_a_partial_gang(claim) ||
        (!claim.victims.empty() && !fits_nodes(claim, When::kOnceLeavingTasksAreGone, checked))) {
        abort_claim(ledger, claim);
        return Outcome::kActed;
    }
    if (!claim.victims.empty()) return start_elsewhere(ledger, claim, wait);
    if (claim.members.size() > kLargeClaim && state.budget.brief) return Outcome::kPutOff;
    const auto delays = [&](const Ask* member) { return would_delay_another(claim, *member->node); };
    if (could_start(ledger.placer, claim, When::kNow) && std::ranges::none_of(claim.members, delays)) {
        for (Ask* member : end_claim(ledger, claim)) start(ledger, *member, Start::kPlaced);
        state.wakes.note_gain();
        return Outcome::kActed;
    }
    if (could_start(ledger.placer, claim, When::kOnceLeavingTasksAreGone)) {
        state.wakes.wait_on(state.wakes.neighbour_gain, {}, wait);
        return start_elsewhere(ledger, claim, wait);
    }
    // A rule about other tasks now fails, probably because the victims were resubmitted and placed nearby. That would
    // happen again, so members with such rules may not evict a second time.
    if (!suits_neighbours(ledger.placer, claim, When::kOnceLeavingTasksAreGone)) {
        for (Ask* member : claim.members) member->has_preempted |= member->rules() && member->rules()->about_neighbours;
    }
    abort_claim(ledger, claim, state.now);
    return Outcome::kActed;
}

}  // namespace yk
