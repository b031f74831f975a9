#include "queueing/lead.hpp"

#include "placement/forecast.hpp"
#include "queueing/ranking.hpp"

namespace yk {

void keep_room(State& state, Quota& quota, Ask& first, Row size) {
    if (quota.keeper == &first && std::ranges::equal(size, Row(quota.kept))) return;
    App& app = *first.app;
    if (!app.lead.keeper_turn) app.lead.keeper_turn = ++state.queues.turns;
    if (quota.keeper) wake(*quota.keeper->app);
    quota.keeper = &first;
    quota.kept.assign(size);
    state.queues.has_new_keeper = true;
    state.wakes.open(quota.room_freed);
    state.wakes.note_gain();
    wake(first);
}

void stop_keeping(State& state, App& app) {
    if (!std::exchange(app.lead.keeper_turn, 0)) return;
    for_each_quota(app, [&](Quota& quota) {
        if (!quota.keeper || quota.keeper->app != &app) return;
        quota.keeper = nullptr;
        state.wakes.open(quota.room_freed);
        state.wakes.open(quota.keeper_left);
        state.wakes.note_gain();
    });
}

void begin_lead(State& state, Ask& first) {
    App& app = *first.app;
    if (app.lead.ask == &first) return;
    end_lead(state, app);
    app.lead.ask = &first;
    app.lead.since = state.now;
    state.timers.set(app.lead.timer, after(state.now, kReservationDelay), TimerKind::kPatience, &app);
}

void end_lead(State& state, App& app) {
    stop_keeping(state, app);
    state.timers.cancel(app.lead.timer);
    const bool was_overdue = std::exchange(app.lead, {}).is_overdue;
    if (was_overdue) rank(app);
}

// The first call brings its hold into force. Where past use is weighed, a job waits a half-life for that to bring its
// turn.
void on_patience_over(State& state, App& app) {
    Lead& lead = app.lead;
    const Time waited = state.now - lead.since;
    Time half_life = 0;
    for (const Queue* queue = app.queue; queue; queue = queue->parent)
        half_life = std::max(half_life, queue->effective.half_life);
    lead.periods += waited >= kPatience;
    lead.is_overdue = waited >= std::max(half_life, kPatience);
    state.timers.set(lead.timer, after(lead.since, std::max(after(waited, waited), kPatience)), TimerKind::kPatience,
                     &app);
    rank(app);
    state.wakes.note_gain();
    wake(app);
}

}  // namespace yk
