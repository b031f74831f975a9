// Whether an application's quotas take an ask, or the application itself.
#pragma once

#include "state/queue.hpp"

namespace yk {

// Why an ask cannot be placed now, whatever the nodes have free.
struct Obstacle {
    enum Kind : uint8_t { kNone, kPlaceholders, kUserLimit, kQueueMaximum } kind = kNone;
    Quota* quota = nullptr;
    explicit operator bool() const { return kind != kNone; }
};

// Does the room kept there for another job count against the ask? A queue's keeper has a hold, and gives way to the
// holds before its own.
inline bool is_bound_by_keeper(const Quota& quota, const Ask& ask) {
    const App& app = *ask.app;
    if (!quota.keeper || app.passes_holds()) return false;
    const App& keeper = *quota.keeper->app;
    const Hold* keepers_hold = keeper.queue->hold.get();
    if (keepers_hold && keepers_hold->is_passed && keepers_hold->app == &keeper &&
        (quota.is_queue() || keeper.queue == app.queue))
        return false;
    if (keeper.queue->is_out_of_budget() && !app.queue->is_out_of_budget()) return false;
    if (ask.priority > quota.keeper->priority && (!quota.is_queue() || keeper.queue == app.queue)) return false;
    if (!app.lead.ask || (app.lead.ask != &ask && !app.starts_whole())) return true;
    if (!quota.is_queue()) return !app.lead.keeper_turn || app.lead.keeper_turn > keeper.lead.keeper_turn;
    const Hold* own = app.queue->hold.get();
    return !own || own->app != &app || own->position > keepers_hold->position;
}

// The quota's usage as the ask must see it. Room that victims have left is kept for those that evicted them.
inline Amount spoken_for(const Quota& quota, const Ask& ask) {
    Amount used = quota.used;
    if (is_bound_by_keeper(quota, ask)) add(used, quota.kept);
    if (!quota.promises || (quota.is_queue() && !quota.queue->parent)) return used;
    // The promises of one leaf were made one after another, each with room for those before it.
    const Amount& fellows = quota.is_queue() ? ask.app->queue->quota.promised : quota.promised;
    const bool is_promised = ask.reservation && ask.reservation->promised;
    for (size_t r = 0; r < used.size(); ++r)
        used[r] += std::max<int64_t>(quota.promised[r] - (is_promised ? fellows[r] : 0) - quota.leaving[r], 0);
    return used;
}

// `size` is that of the job that `first` leads.
inline bool has_headroom(const Quota& quota, const Ask& first, Row size) {
    if (!quota.promises && !quota.keeper) [[likely]]
        return quota.has_room_for(size);
    return !quota.bounded || fits_under(size, quota.maximum, spoken_for(quota, first));
}

inline bool is_behind_a_keeper(const Ask& first, Row size) {
    bool behind = false;
    for_each_quota(*first.app, [&](const Quota& quota) {
        behind |= is_bound_by_keeper(quota, first) && !has_headroom(quota, first, size);
    });
    return behind;
}

inline Obstacle obstacle_in(Quota& quota) {
    return {quota.is_queue() ? Obstacle::kQueueMaximum : Obstacle::kUserLimit, &quota};
}

inline Obstacle quota_obstacle(const Ask& first, Row size) {
    for (Account* account : first.app->accounts) {
        if (!has_headroom(*account, first, size)) return obstacle_in(*account);
    }
    for (Queue* queue = first.app->queue; queue; queue = queue->parent) {
        if (!has_headroom(queue->quota, first, size)) return obstacle_in(queue->quota);
    }
    return {};
}
inline Obstacle quota_obstacle(const Ask& ask) { return quota_obstacle(ask, ask.size()); }
inline Obstacle quota_obstacle(const Members& job) { return quota_obstacle(*job.front(), total_size(job)); }
inline Obstacle obstacle(const Ask& ask) {
    return ask.awaits_placeholder() ? Obstacle{Obstacle::kPlaceholders} : quota_obstacle(ask);
}

// Once all that is leaving has gone.
inline bool fits_settled_quotas(const App& app, Row total) {
    bool fit = true;
    for_each_quota(app, [&](const Quota& quota) { fit &= is_zero(quota.settled_lack(total)); });
    return fit;
}

// Does `maxapplications` there keep it from starting?
inline bool is_capped_by(const App& app, const Quota& quota) {
    return app.state == AppState::kAccepted && !(quota.is_queue() ? app.counted_by_queue : app.counted_by_limits) &&
           !quota.has_room_for_application();
}
inline bool is_capped(const App& app) {
    bool capped = false;
    for_each_quota(app, [&](const Quota& quota) { capped |= is_capped_by(app, quota); });
    return capped;
}

}  // namespace yk
