// The line of a backfilling queue. Its first job is tried before any other, and if blocked gets a hold (holds.cpp).
//
// A job is an application's first pending ask, or its whole gang. One that waiting for room could not help stands
// aside, so that it holds up nobody.
#include "packing.hpp"

namespace yk {

bool Engine::visit_line(Queue& leaf) {
    leaf.line.wake_helped(openings_.now(), helps(leaf));
    while (App* app = leaf.line.first_awake()) {
        Wait wait(width());
        const Visit outcome = visit_first_in_line(*app, wait);
        if (outcome != Visit::kBlocked) return outcome == Visit::kActed;
        rest(leaf.line, *app, wait);
        leaf.app_order[kOrdinaryPass].wake(*app);
    }
    return false;
}

// kBlocked: it stands aside, until `wait` is met. kNoNode: it has the hold.
Engine::Visit Engine::visit_first_in_line(App& app, Wait& wait) {
    Queue& leaf = *app.queue;
    if (const Hold* hold = leaf.hold.get()) {
        const bool holder = hold->app == &app;
        if (holder && hold->tried_at == gains_for(hold->members)) {
            const Time preemption =
                app.starts_whole() ? next_preemption(hold->members) : next_preemption(*hold->members[0]);
            if (preemption > now_) return Visit::kNoNode;
        } else if (const Members members = members_to_hold_for(app, wait); members != hold->members) {
            if (members.empty() && !holder) return Visit::kBlocked;
            drop_hold(leaf);
            return Visit::kActed;
        }
    }
    if (!may_lead(app, wait)) return Visit::kBlocked;
    Wait unused(width());
    if (app.starts_whole() ? visit_gang(app, unused) : visit(*app.pending.first(), unused) == Visit::kActed)
        return Visit::kActed;
    if (!leaf.hold) {
        Members members = members_to_hold_for(app, wait);
        if (members.empty()) return Visit::kBlocked;
        begin_hold(app, std::move(members));
    }
    leaf.hold->tried_at = gains_for(leaf.hold->members);
    return Visit::kNoNode;
}

bool Engine::may_lead(App& app, Wait& wait) {
    const Ask& first = *app.pending.first();
    return app.holding.empty() && may_run(app, wait) &&
           (app.starts_whole() || !(first.requires_node() || first.awaits_placeholder()));
}

// None if the application should stand aside; `wait` then says for how long.
Members Engine::members_to_hold_for(App& app, Wait& wait) {
    if (!may_lead(app, wait)) return {};
    for (Members& members : app.starts_whole() ? lineups(app) : std::vector<Members>{{app.pending.first()}}) {
        const Amount total = total_size(members);
        if (!could_ever_fit(members)) {
            openings_.wait_at(any_minds_neighbours(members) ? neighbour_gain_ : node_changes_, {}, wait);
        } else if (const Obstacle stopped = quota_obstacle(app, total); stopped.kind == Obstacle::kUserLimit) {
            openings_.wait_at(stopped.quota->room_gate, total, wait);
        } else {
            return std::move(members);
        }
    }
    return {};
}

// Were everything that yk has placed to end.
bool Engine::could_ever_fit(const Members& job) {
    const Amount total = total_size(job);
    bool possible = true;
    for_each_quota(*job.front()->app, [&](const Quota& quota) { possible &= fits(total, quota.maximum); });
    if (!possible || (job.size() == 1 && waits_for_company(*job.front()))) return false;
    const Packing packing(*this, job);
    if (packing.left_over(usable_).empty()) return true;
    // It has been tried among its present neighbours, whose company it may need; now without those in its way.
    if (!any_minds_neighbours(job)) return false;
    Supposition supposition;
    for (const Members& shape : packing.shapes()) supposition.remove_rivals_of(*shape.front());
    return packing.left_over(usable_).empty();
}

bool Engine::is_held_in_line(App& app) {
    const Queue& leaf = *app.queue;
    if (leaf.policy.backfill != Backfill::kStrict || !leaf.hold || App::before(app, *leaf.hold->app, kLinePass))
        return false;
    return app.pending.size() == 0 || app.starts_whole() || !app.pending.first()->requires_node();
}

void Engine::wait_for_line(Queue& leaf, Wait& wait) {
    leaf.line.merge_into(wait);
    if (leaf.hold) openings_.wait_at(any_minds_neighbours(leaf.hold->members) ? neighbour_gain_ : any_gain_, {}, wait);
}

// Any change to a gang, or to a job in a line, may change what it needs or where it stands.
void Engine::note_change(App& app) {
    app.tried_at = 0;
    if (app.min_members) openings_.open(gang_changes_);
    if (app.queue->hold && app.queue->hold->app == &app) note_gain();
    if (app.starts_whole()) app.attempts.wake_all();
    wake_app(app);
}

}  // namespace yk
