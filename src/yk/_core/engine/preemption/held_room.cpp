#include "preemption/held_room.hpp"

#include "placement/forecast.hpp"
#include "placement/headroom.hpp"

namespace yk {

namespace {

// Sparing the victims costs the holder room. An overdue job gives up none, or a stream of such jobs could starve it.
// Nor does a gang that is being mended, or a job that backfill has promised a start time.
bool may_give_way(const App& holder) {
    return !holder.lead.is_overdue && !holder.has_lost_a_member() && !holder.queue->backfills();
}

// Room that a quota keeps for another job is given up on the same terms as held nodes.
bool fits_quotas_without_victims(const Members& job) {
    const Amount total = total_size(job);
    bool fit = true;
    for_each_quota(*job[0]->app, [&](const Quota& quota) {
        fit &= has_headroom(quota, *job[0], total) ||
               (quota.keeper && may_give_way(*quota.keeper->app) && is_zero(quota.settled_lack(total)));
    });
    return fit;
}

// As the ledger would have it: the victims are about to end, and the job has claimed their room.
void suppose_carried_out(Transaction& transaction, Holds& holds, const Plan& eviction, Time now) {
    for (Ask* victim : eviction.victims) {
        transaction.on_roll_back([&holds, victim, ends = victim->ends] { holds.expect_end(*victim, ends); });
        holds.expect_end(*victim, std::min(victim->ends, now));
    }
    for (const Placement& placement : eviction.placements) transaction.place(placement);
}

}  // namespace

std::optional<Plan> plan_in_held_room(Placer& placer, const Members& job, const Plan& eviction) {
    const State& state = placer.state;
    Holds& holds = placer.holds;
    // On a large cluster holds are planned only at intervals, so an eviction does not move one at once.
    if (holds.all().empty() || holds.do_plans_stand()) return std::nullopt;
    if (job[0]->app->topology || any_minds_neighbours(job)) return std::nullopt;  // a claim of theirs never moves
    if (!fits_quotas_without_victims(job) || !has_room(placer, *job[0]->shape)) return std::nullopt;

    std::vector<Hold*> firm;
    std::unordered_set<const Node*> still_held;
    Transaction transaction;
    suppose_carried_out(transaction, holds, eviction, state.now);
    for (Hold* hold : holds.all()) {
        Forecast forecast(state, *holds.endings(), *hold->app);
        forecast.spend_from(placer.state.budget);
        if (hold->keeps_anything() && may_give_way(*hold->app) && binds(*hold, *job[0]) &&
            forecast.start(hold->members)) {
            for (const Placement& placement : forecast.placements()) still_held.insert(placement.node);
        } else {
            firm.push_back(hold);
        }
    }
    transaction.roll_back(0);

    NodeList nodes = state.nodes.all();
    std::erase_if(nodes, [&](const Node* node) { return still_held.contains(node); });
    holds.heed_only(transaction, std::move(firm));
    const Packing packing(state.nodes, job);
    const bool is_placed = packing.place_all(nodes, [&](Ask& member, Node& node) {
        if (!may_place(placer, member, node)) return false;
        placer.suppose_placed(transaction, member, node);
        return true;
    });
    return is_placed ? std::optional(transaction.plan()) : std::nullopt;
}

}  // namespace yk
