// What an operator changes in work that is already there, and in what decides its turn.
#include "ledger/lifecycle.hpp"
#include "queueing/accounts.hpp"
#include "queueing/lead.hpp"
#include "queueing/ranking.hpp"
#include "queueing/shares.hpp"

namespace yk {

// A pending ask keeps its reservation, and its time in the lead.
Status set_priority(Ledger& ledger, Ask& ask, int32_t priority) {
    State& state = ledger.state;
    if (!ask.app) return Status::kUnknownAsk;
    if (ask.priority == priority) return Status::kOk;
    App& app = *ask.app;
    const bool is_pending = ask.state == AskState::kPending;
    const bool waits_in_group = is_pending && ask.group && ask.group->waiting.erase(&ask);
    if (is_pending) app.pending.erase(ask);
    ask.priority = priority;
    state.touch(ask);
    if (waits_in_group) ask.group->waiting.insert(&ask);
    if (ask.allocated()) app.queue->lowest_running_priority = std::min(app.queue->lowest_running_priority, priority);
    ++state.wakes.version;
    state.wakes.note_gain();
    // An ask that requires its node may now evict it, or its gang.
    if (ask.allocated()) ledger.reindex(*ask.node, false);
    if (ask.allocated()) state.wakes.open(state.wakes.gang_changes);
    if (!is_pending) return Status::kOk;
    // Its priority decides which asks of other queues a hold binds.
    if (app.queue->hold && app.queue->hold->app == &app) state.wakes.note_hold_change();
    stop_keeping(state, app);
    wake_changed(ask);
    rank_path(state, app);
    return Status::kOk;
}

// Its tasks run on. What waits gives up all that was set aside for it.
void set_paused(Ledger& ledger, App& app, bool paused) {
    State& state = ledger.state;
    if (std::exchange(app.paused, paused) == paused) return;
    if (paused) {
        for (Ask& ask : app.asks) {
            if (ask.state == AskState::kClaiming) abort_claim(ledger, *ask.claim);
            if (ask.reservation) ledger.displace(*ask.reservation);
            if (ask.state == AskState::kPending) ask.has_preempted = false;
            state.touch(ask);
        }
        if (app.queue->hold && app.queue->hold->app == &app) ledger.drop_hold(*app.queue);
        end_lead(state, app);
        give_up_place_if_idle(state, app);
    }
    app.pending.wake_all();
    rank_path(state, app);
    wake(app);
}

void set_disruption_budget(Ledger& ledger, std::string_view name, std::string_view tasks, int64_t allowed) {
    ledger.placer.shapes.neighbours().set_budget(name, tasks, allowed);
    ++ledger.state.wakes.version;
}

bool remove_disruption_budget(Ledger& ledger, std::string_view name) {
    ++ledger.state.wakes.version;
    return ledger.placer.shapes.neighbours().remove_budget(name);
}

// Replaces what is known of that queue or user, as of now.
Status restore_past_use(Ledger& ledger, const PastUseRequest& request) {
    State& state = ledger.state;
    if (state.resources.has_stray_shares(request.resources)) return Status::kNotMadeOfDevices;
    make_columns_for(ledger, request.resources, true);
    if (!state.resources.has_columns_for(std::array{&request.resources})) return Status::kTooManyResources;
    PastUse* use = find_or_add_use(state, request);
    if (!use) return Status::kKeepsNoPastUse;
    add_resources(ledger, request.resources, true);
    // Nodes may come later, and until then these must not pass for typing errors.
    for (size_t i = 0; i < request.resources.names.size(); ++i) {
        int64_t& peak = state.nodes.peak_capacity[state.resources.column_of(request.resources, i)];
        peak = std::max<int64_t>(peak, 1);
    }
    const auto by_column = [&](const std::vector<double>& amounts) {
        ResourceSeconds row(state.width());
        for (size_t i = 0; i < amounts.size(); ++i) {
            const auto unit = static_cast<double>(state.resources.unit_of(request.resources, i));
            row[state.resources.column_of(request.resources, i)] = amounts[i] * unit;
        }
        return row;
    };
    use->accrue(state.now);
    use->seconds = by_column(request.faded);
    use->replace_spent(by_column(request.spent));
    state.past_use.ticked_at = kLongAgo;
    return Status::kOk;
}

}  // namespace yk
