// What lies ahead of a blocked job: whether it will preempt, when it should start, and who else wants its room.
#include "inspect/advisor.hpp"
#include "preemption/guarantee.hpp"
#include "preemption/plans.hpp"
#include "preemption/victim_search.hpp"

namespace yk {

namespace {

// Where no queue has a line, nobody keeps the endings in order. A question has no time to sort them all.
Endings first_endings(const State& state, bool& is_partial) {
    constexpr size_t kMost = 30'000;
    std::vector<Endings::Entry> all;
    for (uint32_t slot = 0; slot < state.asks.slots(); ++slot) {
        if (Ask& ask = state.asks[slot]; ask.allocated() && ask.ends != kNever) all.emplace_back(&ask);
    }
    if ((is_partial = all.size() > kMost)) {
        std::ranges::nth_element(all, all.begin() + kMost);
        all.erase(all.begin() + kMost, all.end());
    }
    std::ranges::sort(all);
    return Endings(all);
}

void require_assessable(size_t tasks) {
    if (is_too_large_to_assess(tasks)) throw Budget::Exceeded();
}

}  // namespace

found::Preemption Advisor::foresee_preemption(const Members& job) {
    using enum found::Preemption::Verdict;
    Ask& first = *job.front();
    const bool alone = job.size() == 1;
    const auto has_preempted = [&](const Ask* ask) { return ask->has_preempted && (ask == &first || ask->rules()); };
    if (std::ranges::any_of(job, has_preempted) || first.app->gang_claim) return {kDone, first.may_preempt};
    if (beyond_preemption_) return {kLimit, first.may_preempt};
    const bool requires_node = alone && first.requires_node();
    Node* required = requires_node && !quota_obstacle(first) ? usable_required_node(state_, *first.shape) : nullptr;
    if (requires_node && !required) return {kNoVictims, first.may_preempt};
    if (!required && !state_.policy.preemption) return {kDisabled, first.may_preempt};
    Time due = required ? state_.now : std::max(state_.now, next_preemption(state_, job));
    if (!required && first.app->backoff_timer.running())
        due = std::max(due, state_.timers.due(first.app->backoff_timer));
    const auto plan_at = [&](Time at) {
        return required ? plan_on_required_node(placer_, first, *required, at) : plan_eviction(placer_, job, at);
    };
    const Eviction eviction = plan_at(due == kNever ? state_.now : due);
    if (!eviction.is_entitled)
        return {first.app->queue->is_out_of_budget() ? kOutOfBudget : kNoGuarantee, first.may_preempt};
    const std::optional<Plan>& plan = eviction.plan;
    if (!plan && eviction.changes_at != kNever) {
        Time safe = 0;
        for (const Ask* victim : plan_at(kNever - 1).plan.value_or(Plan{}).victims)
            safe = std::max(safe, safe_until(*victim));
        if (safe > state_.now) return {kTooYoung, first.may_preempt, {}, {}, safe};
    }
    if (!plan || plan->victims.empty()) return {kNoVictims, first.may_preempt};
    found::Preemption preemption{due == kNever ? kNotAllowed : kPlanned, first.may_preempt};
    if (due != kNever) preemption.time = due;
    for (const Ask* victim : plan->victims) preemption.victims.push_back(Task::of(*victim, victim->node));
    for (const auto& [member, node, _] : plan->placements) preemption.landings.push_back(Task::of(*member, node));
    return preemption;
}

// The jobs whose holds are in its way start first, then those ahead in its queue, in turn, and nothing else does.
std::optional<Time> Advisor::estimate_start(const Members& job) {
    App& own = *job.front()->app;
    if (is_capped(own)) return std::nullopt;
    constexpr size_t kQuickToPack = 256;
    if (job.size() <= kQuickToPack && !any_minds_neighbours(job) && !could_ever_fit(placer_.state, job))
        return std::nullopt;
    bool is_partial = false;
    const Endings first = placer_.holds.endings() ? Endings() : first_endings(state_, is_partial);
    const Endings& endings = placer_.holds.endings() ? *placer_.holds.endings() : first;
    if (!endings.size() || endings.begin()->time == kNever) return std::nullopt;

    for (const Hold* hold : in_the_way_) require_assessable(hold->members.size());
    const std::vector<Members> ahead = jobs_ahead(job);
    Amount floor = least_size(job);
    for (const Members& members : ahead) lower_to(floor, least_size(members));
    for (const Hold* hold : in_the_way_) lower_to(floor, least_size(hold->members));
    const bool minds_neighbours = any_minds_neighbours(job) || std::ranges::any_of(ahead, any_minds_neighbours) ||
                                  std::ranges::any_of(in_the_way_, any_minds_neighbours, &Hold::members);
    Forecast forecast(state_, endings, own, minds_neighbours);
    forecast.narrow(placer_.index, floor);
    forecast.spend_from(placer_.state.budget);
    const auto starts = [&](const Members& members) {
        const bool has_started = forecast.start(members);
        if (!has_started && is_partial) throw Budget::Exceeded();
        return has_started;
    };

    Time earliest =
        own.backoff_timer.running() && !job.front()->reservation ? state_.timers.due(own.backoff_timer) : kLongAgo;
    for (const Hold* hold : in_the_way_) {
        if (hold->app->queue == own.queue) continue;
        if (hold->start == kLongAgo || !starts(hold->members)) return std::nullopt;
        earliest = std::max(earliest, hold->start);
    }
    for (const Members& members : ahead) {
        if (could_ever_fit(placer_.state, members) && (!starts(members) || forecast.time() == kNever))
            return std::nullopt;
    }
    if (!starts(job) || forecast.time() == kNever) return std::nullopt;
    // If nothing has to end, it waits for something that estimates say nothing about, such as a reservation.
    const Time start = std::max(forecast.time(), earliest);
    return start == kLongAgo ? std::nullopt : std::optional(std::max(start, state_.now));
}

// In its own queue, in their order.
std::vector<Members> Advisor::jobs_ahead(const Members& job) const {
    const App& own = *job.front()->app;
    std::vector<App*> apps;
    for (App& app : own.queue->apps) {
        if (app.pending.size() && (&app == &own || App::before(app, own, kLinePass))) apps.push_back(&app);
    }
    spend(apps.size() / 2);
    std::ranges::sort(apps, [](const App* a, const App* b) { return App::before(*a, *b, kLinePass); });
    std::vector<Members> ahead;
    for (App* app : apps) {
        if (app->starts_whole() && app == &own) continue;
        spend(app->count_asks() / 16);
        if (!app->starts_whole()) {
            for (Ask* ask : app->pending_in_order()) {
                if (app == &own && !Ask::before(*ask, *job.front())) break;
                spend(ahead.size() % 4 == 0);
                ahead.push_back({ask});
            }
        } else if (Members gang = first_lineup(*app); !gang.empty()) {
            require_assessable(gang.size());
            ahead.push_back(std::move(gang));
        }
    }
    return ahead;
}

// Waiting asks that the suggested changes might let in first. Where there is no time to look at each, all count.
int64_t Advisor::count_rivals(const Members& job) const {
    const Ask& first = *job.front();
    Members members = opens_everything_ ? Members() : job;
    std::ranges::sort(members);
    const auto is_rival = [&](const Ask& ask) {
        if (ask.state != AskState::kPending || std::ranges::binary_search(members, &ask)) return false;
        const bool same_queue = ask.app->queue == first.app->queue, in_line = same_queue && ask.app->queue->has_line();
        const Pass pass = in_line ? kLinePass : kOrdinaryPass;
        const bool behind =
            same_queue && (ask.app == first.app ? Ask::before(first, ask) : App::before(*first.app, *ask.app, pass));
        const bool fellow = first.app->starts_whole() && ask.app == first.app;
        if (behind && !in_line && !fellow && !ask.reservation) return false;
        // One that has stood aside may come back into the line, and get the hold.
        return (in_line && !behind) || could_profit(ask);
    };
    size_t looks_left = opens_everything_ ? 0 : 200'000;
    int64_t rivals = 0;
    for (uint32_t slot = 0; slot < state_.apps.slots(); ++slot) {
        const App& app = state_.apps[slot];
        if (app.pending.size() == 0) continue;
        const size_t looks = app.count_asks() + app.pending.size() * (grown_.size() / 4);
        if (looks > looks_left) {
            rivals += app.pending.size() - (&app == first.app ? job.size() : 0);
            continue;
        }
        looks_left -= looks;
        for (const Ask& ask : app.asks) rivals += is_rival(ask);
    }
    return rivals;
}

bool Advisor::could_profit(const Ask& rival) const {
    // A limit may be shared through the wildcard, so anyone in its queue counts.
    if (std::ranges::any_of(raised_, [&](const Quota* quota) { return rival.app->queue->is_within(*quota->queue); }))
        return true;
    const Obstacle stopped = quota_obstacle(rival);
    if (stopped && stopped.quota != &state_.queues.root->quota) return false;
    return std::ranges::any_of(grown_, [&](const auto& entry) {
        return stopped || rival.app->starts_whole() ||
               (fits(rival.size(), entry.second) && (!entry.first || evaluate(*rival.shape, *entry.first, kSelection)));
    });
}

}  // namespace yk
