#include "queueing/ranking.hpp"

#include "queueing/measures.hpp"
#include "queueing/shares.hpp"

namespace yk {

namespace {

uint64_t highest_first(int32_t priority) { return static_cast<uint64_t>(int64_t{INT32_MAX} - priority); }

// Doubles that are not negative sort like their bits.
uint64_t lowest_first(double share) { return std::bit_cast<uint64_t>(share); }

void replace_priority(Queue& queue, int32_t& member, int32_t priority) {
    if (member == priority) return;
    auto& counts = queue.priorities;
    if (priority != kNoPriority) ++counts[priority];
    if (member != kNoPriority) {
        const auto old = counts.find(member);
        if (--old->second == 0) counts.erase(old);
    }
    member = priority;
    queue.highest_priority = counts.empty() ? kNoPriority : counts.rbegin()->first;
}

int32_t priority_seen_by_parent(const Queue& queue) {
    if (queue.highest_priority == kNoPriority) return kNoPriority;
    if (queue.policy.priority_fence) return queue.policy.priority_offset;
    const int64_t shifted = int64_t{queue.highest_priority} + queue.policy.priority_offset;
    return static_cast<int32_t>(std::clamp<int64_t>(shifted, INT32_MIN, INT32_MAX));
}

// A resource that the queue does not guarantee counts at its raw amount, as in YuniKorn.
void measure_shares(App& app) {
    const Limit& guaranteed = app.queue->guaranteed;
    app.shares.resize(guaranteed.size());
    for (size_t r = 0; r < guaranteed.size(); ++r) {
        const int64_t base = guaranteed.names(r) ? std::max<int64_t>(guaranteed[r], 1) : 1;
        app.shares[r] = static_cast<double>(app.allocated[r]) / static_cast<double>(base);
    }
    std::ranges::sort(app.shares, std::greater{});
}

void reorder(Queue& queue) {
    for (const Pass pass : kPasses) {
        if (queue.turn(pass).place != Turn<Queue>::kOut) queue.place_in(pass).reorder(queue);
    }
}

void note_gang(State& state, App& app) {
    if (app.has_lost_a_member() && app.pending.size() && app.may_start_tasks()) {
        state.apps.mending.insert(&app);
    } else {
        state.apps.mending.erase(&app);
    }
    const bool has_surplus = app.is_native && app.min_members && app.missing() < 0 && app.tasks > app.releasing;
    if (has_surplus && !app.queue->surpluses) state.wakes.open(app.queue->surplus_arose);
    app.queue->surpluses += has_surplus - std::exchange(app.has_surplus, has_surplus);
}

void rank_from(State& state, Queue* leaf) {
    for (Queue* queue = leaf; queue && queue->parent; queue = queue->parent) rank(state, *queue);
}

void restand(State& state, PastUse& user) {
    user.changes = 0;
    const double standing = standing_of_user(state, user);
    if (std::exchange(user.standing, standing) == standing) return;
    for (App* app : user.waiting) {
        rank(*app);
        if (app->queue->has_line()) wake(*app);
    }
}

}  // namespace

Rank rank_in(const State& state, const Queue& queue, int measure) {
    const auto [is_above_guarantee, share] = standing_of(state, queue, measure);
    const uint64_t priority = highest_first(queue.priority), tier = uint64_t{is_above_guarantee} << 63;
    return queue.parent->policy.sort_by_priority ? make_rank(tier | priority, lowest_first(share))
                                                 : make_rank(tier | lowest_first(share), priority);
}

void rank(State& state, Queue& queue) {
    Queue& parent = *queue.parent;
    replace_priority(parent, queue.priority, priority_seen_by_parent(queue));
    if (state.queues.by_resource) note_wants(state, queue);
    queue.rank = rank_in(state, queue, queue.measure);
    size_t i = 0;
    for (const uint32_t r : state.resources.by_name()) queue.ranked_pending[i++] = queue.pending[r];
    reorder(queue);
}

void rank_last(Queue& queue) {
    queue.rank = make_rank(UINT64_MAX, UINT64_MAX);
    reorder(queue);
}

void suppose_pending(Transaction& transaction, Placer& placer, const App& app, Row size) {
    const State& state = placer.state;
    int32_t priority = app.priority;
    int wanted = -1;
    bool is_next = true;
    for (Queue* queue = app.queue; queue->parent; queue = queue->parent) {
        Amount pending = queue->pending, ranked = queue->ranked_pending;
        add(pending, size);
        size_t i = 0;
        for (const uint32_t r : state.resources.by_name()) ranked[i++] = pending[r];
        if (queue == app.queue) wanted = dominant_resource(state, pending);
        if (is_next || queue->measure < 0) transaction.set(queue->measure, wanted);
        transaction.set(queue->ranked_pending, ranked);
        transaction.set(queue->highest_priority, std::max(queue->highest_priority, priority));
        transaction.set(queue->priority, priority = priority_seen_by_parent(*queue));
        transaction.set(queue->rank, rank_in(state, *queue, queue->measure));
        is_next = is_next && would_be_next(placer, *queue);
    }
}

void rank(App& app) {
    Queue& queue = *app.queue;
    const Ask* first = app.paused ? nullptr : app.pending.first();
    const auto old_key = std::tuple(app.rank, app.priority, app.length, app.age);
    replace_priority(queue, app.priority, first ? first->priority : kNoPriority);
    if (!first) {
        for (const Pass pass : kPasses) {
            if (pass != kReservedPass || !app.claims) queue.app_order[pass].erase(app);
        }
        queue.line.erase(app);
    }
    app.length = first && queue.policy.backfill == Backfill::kShortest ? first->estimate : 0;
    // In a line, an application is as old as its first pending ask. Otherwise an old application could keep a gang out
    // for ever with a stream of new asks.
    app.age =
        first && queue.has_line() ? std::pair(first->created, first->arrival) : std::pair(app.submitted, app.arrival);
    set_rank(app);
    if (old_key == std::tuple(app.rank, app.priority, app.length, app.age) && !queue.policy.fair_applications) return;
    queue.app_order[kOrdinaryPass].reorder(app);
    queue.app_order[kSwapPass].reorder(app);
    queue.line.reorder(app);
}

// A gang that has lost a member comes first of all, and an overdue job first within its priority.
void set_rank(App& app) {
    const QueuePolicy& policy = app.queue->policy;
    if (policy.fair_applications) measure_shares(app);
    uint64_t standing = app.user_use               ? lowest_first(app.user_use->standing)
                        : policy.fair_applications ? lowest_first(app.shares[0])
                                                   : static_cast<uint64_t>(app.age.first);
    standing = app.lead.is_overdue ? 0 : standing + 1;
    const uint64_t tier = uint64_t{!app.has_lost_a_member()} << 63;
    app.rank = policy.sort_by_priority ? make_rank(tier | highest_first(app.priority), standing)
                                       : make_rank(tier | standing, 0);
}

void rank_path(State& state, App& app) {
    state.touch(app);
    if (state.queues.by_resource) [[unlikely]]
        note_waiting(app);
    rank(app);
    constexpr uint32_t kMovesPerChange = 32;
    if (PastUse* user = app.user_use; user && ++user->changes * kMovesPerChange >= user->waiting.size())
        restand(state, *user);
    QueueTree& queues = state.queues;
    if (Queue* leaf = queues.in_batch ? std::exchange(queues.unranked, app.queue) : app.queue; leaf != queues.unranked)
        rank_from(state, leaf);
    if (app.min_members || app.queue->has_line() || app.topology) [[unlikely]]
        note_change(state, app);
}

// Where shares are by resource, a queue's measure depends on each ranking before.
RankingBatch::RankingBatch(State& state) : state_(state) { state.queues.in_batch = !state.queues.by_resource; }

RankingBatch::~RankingBatch() {
    state_.queues.in_batch = false;
    rank_from(state_, std::exchange(state_.queues.unranked, nullptr));
}

void refresh_past_use(State& state) {
    PastUseTable& table = state.past_use;
    bool budgets_changed = false;
    for (Queue* queue : table.budgeted) {
        const bool is_spent = has_spent_its_budget(state, *queue);
        if (is_spent == queue->is_spent) continue;
        queue->place_in(kOrdinaryPass).erase(*queue);
        queue->is_spent = is_spent;
        budgets_changed = true;
    }
    if (budgets_changed) {
        state.wakes.note_gain();
        rebuild_orders(state);
    }
    if (table.ticked_at != kLongAgo && state.now / table.tick == table.ticked_at / table.tick) return;
    take_averages(state, &restand);
    state.queues.shares_stale = true;
}

void refresh_shares(State& state) {
    if (!std::exchange(state.queues.shares_stale, false)) return;
    // Children first, since what a leaf wants may have changed with the cluster, and its parents count that.
    for (auto entry = state.queues.by_path.rbegin(); entry != state.queues.by_path.rend(); ++entry) {
        Queue* queue = entry->second;
        if (!queue->parent) continue;
        for (size_t r = 0; r < state.width(); ++r) {
            int64_t base = queue->guaranteed[r];
            for (const Queue* above = queue; above && base == kUnlimited; above = above->parent)
                base = above->quota.maximum[r];
            queue->share_base[r] = base;
        }
        rank(state, *queue);
    }
}

void rebuild_orders(State& state) {
    state.queues.spent.clear();
    state.queues.mixed.clear();
    for (const auto& [_, queue] : state.queues.by_path) {
        for (const Pass pass : kPasses) {
            queue->child_order[pass].clear();
            queue->app_order[pass].clear();
        }
        queue->line.clear();
        queue->wanted = -1;
        queue->leaves_wanting.reset();
    }
    for (auto entry = state.queues.by_path.rbegin(); entry != state.queues.by_path.rend(); ++entry) {
        Queue& queue = *entry->second;
        for (App& app : queue.apps) {
            app.shares.clear();
            app.shortage.reset();
            app.pending.wake_all();
            app.attempts.wake_all();
            if (state.queues.by_resource) note_waiting(app);
            note_gang(state, app);
            rank(app);
        }
        if (queue.parent) rank(state, queue);
    }
    state.queues.shares_stale = true;
    refresh_shares(state);
    for (const auto& [_, queue] : state.queues.by_path) {
        for (App& app : queue->apps) wake(app);
    }
    ++state.wakes.version;
}

void note_change(State& state, App& app) {
    WakeLog& wakes = state.wakes;
    app.tried_at = app.mending_tried_at = app.could_fit_at = 0;
    app.shortage.reset();
    if (app.min_members) wakes.open(wakes.gang_changes);
    if (app.min_members || app.has_lost_a_member() || !state.apps.mending.empty()) note_gang(state, app);
    if (Hold* hold = app.queue->hold.get(); hold && hold->app == &app) {
        hold->tried_at = hold->could_fit_at = 0;
        if (app.min_members || !app.is_native) wakes.note_gain();
    }
    if (app.starts_whole() || app.passes_holds()) app.attempts.wake_all();
    if (app.passes_holds() || (app.queue->surpluses && app.has_yet_to_start())) app.pending.wake_all();
    wake(app);
}

void wake(App& app, Pass pass) {
    if (app.turn(pass).awake()) return;
    app.queue->app_order[pass].wake(app);
    for (Queue* queue = app.queue; queue->parent && !queue->turn(pass).awake(); queue = queue->parent) {
        queue->place_in(pass).wake(*queue);
        if (&queue->place_in(pass) == queue->spent_order) break;
    }
}

void wake(Ask& ask) {
    ask.app->pending.wake(ask);
    wake(*ask.app, kOrdinaryPass);
}

void wake(Attempt& attempt) {
    App& app = attempt.claim ? attempt.claim->app() : *attempt.reservation->ask->app;
    app.attempts.wake(attempt);
    wake(app, kReservedPass);
}

void wake_changed(Ask& ask) {
    if (ask.state == AskState::kPending) wake(ask);
    if (ask.reservation) wake(ask.reservation->at_home);
    if (ask.reservation && !ask.requires_node()) wake(ask.reservation->elsewhere);
    if (ask.group) wake(*ask.app, kSwapPass);
}

void wake(App& app) {
    if (app.attempts.size()) wake(app, kReservedPass);
    if (app.pending.size() == 0 || app.paused) return;
    wake(app, kOrdinaryPass);
    if (app.queue->has_line()) app.queue->line.wake(app);
    if (app.placeholders) wake(app, kSwapPass);
}

}  // namespace yk
