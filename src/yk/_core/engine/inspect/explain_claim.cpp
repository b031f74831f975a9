// What a job that has evicted still waits for: its own victims, and other leaving tasks whose room it counted on.
#include <ranges>

#include "inspect/advisor.hpp"

namespace yk {

namespace {

using Awaited = std::set<Ask*, OldestFirst>;

void await_on_nodes(const Claim& claim, Awaited& awaited, Budget& budget) {
    Transaction transaction(false);
    for (Ask* victim : awaited) transaction.vacate(*victim);
    size_t looks = 0;
    for (const Ask* member : claim.members) {
        if (!is_overdrawn(*member, *member->node)) continue;
        for (Ask& task : member->node->asks) {
            budget.spend(task.is_leaving() || ++looks % 16 == 0);
            if (task.is_leaving() && is_overdrawn(*member, *member->node) && awaited.insert(&task).second)
                transaction.vacate(task);
        }
    }
}

void await_in_quota(State& state, const Quota& quota, Row total, Awaited& awaited) {
    const NodeTable& nodes = state.nodes;
    Amount used = quota.used;
    subtract(used, quota.claimed);
    const auto has_room = [&] { return fits_under(total, quota.maximum, used); };
    const auto leaves_it = [&](const Ask& task) { return task.leaves_its_quotas() && is_charged_to(*task.app, quota); };
    for (const Ask* task : awaited) add(used, task->size(), -leaves_it(*task));
    for (auto node = nodes.all().begin(); node != nodes.all().end() && !has_room(); ++node) {
        if (!(*node)->releasing) continue;
        state.budget.spend((*node)->releasing);
        for (Ask& task : (*node)->asks) {
            if (!has_room() && leaves_it(task) && awaited.insert(&task).second) subtract(used, task.size());
        }
    }
}

// False if its rules will not hold even once all those are gone.
bool await_neighbours(const Neighbours& neighbours, const Claim& claim, Awaited& awaited, Budget& budget) {
    budget.spend(claim.members.size() + awaited.size());
    Placements placements;
    std::unordered_set<const DomainCounts*> heeded;
    for (Ask* member : claim.members) {
        placements.push_back({member, member->node, member->devices});
        for_each_counter_over(*member->shape, [&](const DomainCounts& counter) { heeded.insert(&counter); });
    }
    Transaction transaction;
    for (Ask* task : awaited) transaction.uncount(*task);
    if (fit_in_turn(placements, kNeighbours)) return true;
    Members counted = neighbours.leaving();
    budget.spend(claim.members.size() + counted.size());
    std::erase_if(counted, [&](const Ask* task) { return !task->is_leaving() || !is_counted_by_any(*task, heeded); });
    for (Ask* task : counted) transaction.uncount(*task);
    if (!fit_in_turn(placements, kNeighbours)) return false;
    awaited.insert(counted.begin(), counted.end());
    return true;
}

}  // namespace

void Advisor::note_awaited(const Claim& claim) {
    Budget& budget = placer_.state.budget;
    Awaited awaited;
    for (Ask* victim : claim.victims | std::views::take(kMostReleasesListed + 1)) awaited.insert(awaited.end(), victim);
    bool will_suit = true;
    within_budget(found::LeftOut::kReleases, {}, [&] {
        if (claim.victims.size() > kMostReleasesListed) return;
        budget.spend(claim.members.size() / 2 + awaited.size() / 2);
        await_on_nodes(claim, awaited, budget);
        const Amount total = total_size(claim.members);
        for (const Quota* quota : bounded_quotas(claim.app())) await_in_quota(placer_.state, *quota, total, awaited);
        will_suit = !any_minds_neighbours(claim.members) ||
                    await_neighbours(placer_.shapes.neighbours(), claim, awaited, budget);
    });
    for (const Ask* task : awaited) note_unconfirmed(*task);
    if (!will_suit) note(found::Relax{Task::of(**std::ranges::find_if(claim.members, &Ask::minds_neighbours))});
    blocked_ = opens_everything_ = true;
}

}  // namespace yk
