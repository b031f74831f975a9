// The line of a queue that backfills or is native. Its first job is tried before any other, and if blocked gets a hold.
//
// A job is an application's first pending ask, or its whole gang. A job that free nodes would not help, such as one
// that is too large for any node or is at its user's limit, *stands aside*: the next in line may then take the hold.
#include "actions/actions.hpp"
#include "queueing/lead.hpp"
#include "queueing/shortage.hpp"

namespace yk {

namespace {

bool may_lead(State& state, App& app, Wait& wait) {
    const Ask& first = *app.pending.first();
    const bool is_tied_to_nodes =
        app.is_native ? app.pending_on_required_nodes == app.pending.size() : first.requires_node();
    return app.may_start_tasks() && may_run(state, app, wait) &&
           (app.starts_whole() || !(is_tied_to_nodes || first.awaits_placeholder()));
}

auto keeper_order(const Ask& first) {
    const uint64_t turn = first.app->lead.keeper_turn;
    return std::tuple(first.app->queue->is_out_of_budget(), -int64_t{first.priority}, turn ? turn : UINT64_MAX);
}

// The first job that a user's or group's limit stops becomes its keeper: room in the limit is set aside for it as it is
// freed. Otherwise smaller jobs would use each bit of that room first, for ever.
void wait_for_limit(State& state, Quota& account, Ask& first, Row total, Wait& wait) {
    const Ask* keeper = account.keeper;
    if (first.app->is_native) {
        state.wakes.wait_on(state.wakes.node_changes, {}, wait);  // another of its asks may then be its job
        if (!keeper || keeper->app == first.app || keeper_order(first) < keeper_order(*keeper)) {
            begin_lead(state, first);
            keep_room(state, account, first, total);
            // If another application takes its place under `maxapplications`, it must give the room up.
            if (first.app->state == AppState::kAccepted) state.wakes.wait_on(state.wakes.applications_full, {}, wait);
        } else {
            wait_for_quota(state.wakes, account.keeper_left, first, total, wait);
        }
    }
    wait_for_quota(state.wakes, account.room_freed, first, total, wait);
}

bool could_ever_start(State& state, const Members& job) {
    App& app = *job.front()->app;
    Hold* hold = app.queue->hold && app.queue->hold->members == job ? app.queue->hold.get() : nullptr;
    const bool is_all = job.size() == app.pending.size();
    if (hold && hold->could_fit_at > state.wakes.node_changed) return true;
    if (!(is_all && app.could_fit_at > state.wakes.node_changed) && !could_ever_fit(state, job)) {
        state.budget.spend(state.nodes.by_name.size() / 16);
        return false;
    }
    const auto needs_company = [](const Ask* ask) { return ask->minds_neighbours() && together_rule(*ask->shape); };
    if (std::ranges::any_of(job, needs_company)) return true;
    if (hold) hold->could_fit_at = state.wakes.now() + 1;
    if (is_all) app.could_fit_at = state.wakes.now() + 1;
    return true;
}

// The asks of the job that would get the leaf's hold. Empty if the application stands aside; `wait` then says until
// when.
Members members_to_hold_for(State& state, App& app, Wait& wait) {
    WakeLog& wakes = state.wakes;
    std::vector<Members> jobs;
    if (may_lead(state, app, wait)) {
        jobs = app.starts_whole()
                   ? lineups(state, app)
                   : std::vector<Members>{{app.is_native ? &first_placeable(state, app) : app.pending.first()}};
    }
    bool is_limited = false;
    for (Members& members : jobs) {
        const Amount total = total_size(members);
        if ((!app.starts_whole() && members[0]->requires_node()) || !could_ever_start(state, members)) {
            // Under the native policy a later ask takes the place of a hopeless one, once its neighbours allow.
            const bool minds =
                any_minds_neighbours(app.is_native && app.constrained ? app.pending_in_order() : members);
            wakes.wait_on(minds ? wakes.neighbour_gain : wakes.node_changes, {}, wait);
        } else if (const Obstacle stopped = quota_obstacle(*members[0], total); stopped.kind != Obstacle::kUserLimit) {
            return std::move(members);
        } else if (std::exchange(is_limited, true)) {
            wait_for_quota(wakes, stopped.quota->room_freed, *members[0], total, wait);
        } else {
            wait_for_limit(state, *stopped.quota, *members[0], total, wait);
            if (any_minds_neighbours(members)) wakes.wait_on(wakes.neighbour_gain, {}, wait);  // its company may leave
        }
    }
    if (!is_limited) end_lead(state, app);
    // A first ask that requires a node is no job to hold for, but it has its turn in the line whenever there is no
    // hold.
    if (!jobs.empty() && app.pending.first()->requires_node()) wakes.wait_on(wakes.neighbour_gain, {}, wait);
    return {};
}

// Makes the holder the keeper of the lowest queue whose maximum stops it, unless an earlier hold keeps that queue. A
// leaf that backfills needs no keeper, since its hold's plan covers quotas too.
void keep_short_quotas(State& state, const Hold& hold) {
    if (hold.app->queue->backfills() || !is_in_force(hold, state.now)) return;
    Ask& first = *hold.members[0];
    for (Queue* queue = hold.app->queue; queue; queue = queue->parent) {
        const Ask* keeper = queue->quota.keeper;
        if (has_headroom(queue->quota, first, hold.total)) continue;
        if (!keeper || hold.position < keeper->app->queue->hold->position)
            keep_room(state, queue->quota, first, hold.total);
        return;  // room further up is of no use to it yet
    }
}

// A job that could preempt, but may lack only room that is held or kept for another, must not evict yet: its own hold
// may turn out to come first. If it gets no hold, the ordinary pass tries it.
bool needs_its_hold_first(Placer& placer, Ask& first) {
    const App& app = *first.app;
    if (!app.is_native || !first.may_preempt || placer.state.now - first.created < app.queue->policy.preemption_delay)
        return false;
    const auto is_kept_for_another = [&](const Account* limit) { return limit->keeper && limit->keeper->app != &app; };
    return std::ranges::any_of(app.accounts, is_kept_for_another) ||
           (!placer.holds.all().empty() && find_node(placer, first).is_kept_out());
}

// For a job that has come to be before the holder. Where plans stand, one is dear to make, and fair share may put a new
// application first at every step. So a single task passes the hold as if it had taken it over, and the plan stays. If
// it cannot start even so, it leaves a gang the hold until the plan is next renewed.
Outcome overtake(Ledger& ledger, Hold& hold, Ask& first, Wait& wait) {
    State& state = ledger.state;
    App& app = *first.app;
    if (hold.stands() && app.user_use && !app.starts_whole() && !app.topology && !first.requires_node() &&
        !first.reservation) {
        const bool has_quota = !obstacle(first);
        Transaction transaction;
        transaction.set(hold.is_passed, true);
        if (Node* node = has_quota ? find_node(ledger.placer, first).node : nullptr) {
            const Placement placement = ledger.placer.on(first, *node);
            transaction.roll_back(0);
            place(ledger, placement);
            if (app.state == AppState::kAccepted) count_in_queues(state, app, true);
            return Outcome::kActed;
        }
        if (hold.members.size() > 1 && hold.stands_since < state.now && first.priority <= hold.members[0]->priority) {
            state.wakes.wait_on(state.wakes.neighbour_gain, {}, wait);
            // Should a limit come to stop it, it must become the keeper.
            for (Account* account : app.accounts) state.wakes.wait_on(account->room_taken, {}, wait);
            return Outcome::kBlocked;
        }
    }
    ledger.drop_hold(*app.queue);
    return Outcome::kActed;
}

// Returns kBlocked if the application stands aside until `wait` is met, and kNoNode if it has the hold and must wait.
Outcome visit_first_in_line(Ledger& ledger, App& app, Wait& wait) {
    State& state = ledger.state;
    Queue& leaf = *app.queue;
    if (const Hold* hold = leaf.hold.get()) {
        const bool is_holder = hold->app == &app;
        if (is_holder && hold->tried_at && is_still_short(ledger.placer, app) &&
            (!app.shortage->quota || app.shortage->quota->is_queue()) && !is_capped(app) &&
            hold->could_fit_at > state.wakes.node_changed) {
            if (app.is_native && hold->tried_at != gains_for(state.wakes, hold->members))
                keep_short_quotas(state, *hold);
            leaf.hold->tried_at = gains_for(state.wakes, hold->members);
            return Outcome::kNoNode;
        }
        if (is_holder && hold->tried_at == gains_for(state.wakes, hold->members)) {
            if (!is_preemption_due(state, hold->members)) return Outcome::kNoNode;
        } else if (const Members members = members_to_hold_for(state, app, wait); members != hold->members) {
            if (!is_holder)
                return members.empty() ? Outcome::kBlocked : overtake(ledger, *leaf.hold, *members[0], wait);
            ledger.drop_hold(leaf);
            return Outcome::kActed;
        }
    }
    if (!may_lead(state, app, wait)) {
        end_lead(state, app);
        return Outcome::kBlocked;
    }
    Wait unused(state.width());
    Ask& first = leaf.hold ? *leaf.hold->members[0] : *app.pending.first();
    if (leaf.hold || !needs_its_hold_first(ledger.placer, first)) {
        const Outcome outcome = app.starts_whole() ? visit_gang(ledger, app, unused) : visit(ledger, first, unused);
        if (ends_step(outcome)) return outcome;
    }
    if (!leaf.hold) {
        Members members = members_to_hold_for(state, app, wait);
        if (members.empty()) return Outcome::kBlocked;
        ledger.placer.holds.begin(app, std::move(members));
        if (app.is_native) {
            begin_lead(state, *leaf.hold->members[0]);
            keep_place(state, app);
        } else {
            leaf.hold->tried_at = gains_for(state.wakes, leaf.hold->members);
        }
        // The next step plans it, as it would after a pause. A native one is sorted among the others and tried again.
        return Outcome::kActed;
    }
    if (app.is_native) keep_short_quotas(state, *leaf.hold);
    leaf.hold->tried_at = gains_for(state.wakes, leaf.hold->members);
    return Outcome::kNoNode;
}

}  // namespace

Outcome visit_line(Ledger& ledger, Queue& leaf) {
    WakeLog& wakes = ledger.state.wakes;
    const uint64_t gains = wakes.gains;
    while (App* app = next_to_visit(ledger.placer, leaf.line, leaf)) {
        Wait wait(ledger.state.width());
        const Ask* lead = app->lead.ask;
        const Outcome outcome = visit_first_in_line(ledger, *app, wait);
        if (ends_step(outcome)) return outcome;
        if (app->lead.ask != lead) return Outcome::kActed;  // or a replay could stop short of it
        // A quota's keeper has changed. Start the step again, so that the applications already passed over see that.
        if (wakes.gains != gains) return Outcome::kActed;
        if (outcome == Outcome::kBlocked) {
            rest(wakes, leaf.line, *app, wait);
            leaf.app_order[kOrdinaryPass].wake(*app);
            if (must_pause(ledger.state)) return Outcome::kPutOff;
            continue;
        }
        leaf.line.wake_helped(wakes.now(), helps(ledger.placer, leaf));
        return outcome;
    }
    return Outcome::kBlocked;
}

// Gives a gang that has lost a member its leaf's hold at once. By its queue's turn, others would have taken the room.
bool hold_for_mending(Ledger& ledger, App& gang) {
    State& state = ledger.state;
    Queue& leaf = *gang.queue;
    const uint64_t gains = state.wakes.gains;
    if (leaf.hold && leaf.hold->app->has_lost_a_member()) {
        keep_short_quotas(state, *leaf.hold);
        return state.wakes.gains != gains;
    }
    // Of several such gangs, choose the one that `visit_line` would. Otherwise this function and that one would hand
    // the hold back and forth for ever.
    std::vector<App*> gangs;
    for (App* app : state.apps.mending) {
        if (app->queue == &leaf) gangs.push_back(app);
    }
    std::ranges::sort(gangs, [](const App* a, const App* b) { return App::before(*a, *b, kLinePass); });
    for (App* first : gangs) {
        Wait unused(state.width());
        Members members = members_to_hold_for(state, *first, unused);
        if (members.empty()) continue;
        if (leaf.hold) {
            ledger.drop_hold(leaf);
            return true;
        }
        begin_lead(state, *members[0]);
        ledger.placer.holds.begin(*first, std::move(members));
        keep_place(state, *first);
        wake(*first);  // if it had stood aside, the next in line would take the hold away again
        return true;
    }
    return state.wakes.gains != gains;
}

void wait_for_line(WakeLog& wakes, Queue& leaf, Wait& wait) {
    leaf.line.merge_into(wait);
    if (!leaf.hold) return;
    // If a quota could come to stop the holder, any freed room is a reason to visit it: it may have to become a keeper,
    // or to stand aside. So it is if it needs company, which may leave. Otherwise only the room that it is short of
    // matters.
    const App& holder = *leaf.hold->app;
    const auto is_watched = [&](const Quota* quota) { return holder.is_native || !quota->is_queue(); };
    if (holder.shortage && leaf.hold->could_fit_at > wakes.node_changed &&
        std::ranges::none_of(bounded_quotas(holder), is_watched)) {
        wakes.wait_on(wakes.hold_ends, {}, wait);  // for the next in line
        return wait_out(wakes, *holder.shortage, wait);
    }
    wakes.wait_on(any_minds_neighbours(leaf.hold->members) ? wakes.neighbour_gain : wakes.any_gain, {}, wait);
}

}  // namespace yk
