// The obstacles that are not about nodes, and the outlook.
#include "advisor.hpp"
#include "forecast.hpp"
#include "preemptor.hpp"

namespace yk {

namespace {

// Nodes looked at, over all the jobs ahead, before a forecast gives up.
constexpr size_t kForecastWork = 20'000'000;

const char* kind_of(const Quota& quota, const char* queue, const char* user, const char* group) {
    if (&quota == &quota.queue->quota) return queue;
    return static_cast<const Account&>(quota).is_group ? group : user;
}

std::string holder_of(const Quota& quota) {
    return &quota == &quota.queue->quota ? "" : static_cast<const Account&>(quota).name;
}

}  // namespace

Advisor::Advisor(Engine& engine) : engine_(engine) {
    engine.refresh_index();
    engine.refresh_shares();
    engine.plan_holds();
}

void Advisor::block(Finding finding) {
    blocked_ = true;
    note(std::move(finding));
}

void Advisor::note_task(const char* kind, const Ask& ask, const Node* node, Time time) {
    note({.kind = kind,
          .name = ask.app->name,
          .queue = ask.app->queue_path,
          .key = ask.key,
          .node = node ? node->name : "",
          .time = time});
}

std::vector<Finding> Advisor::explain(std::string_view app_name, std::string_view key) {
    App* app = engine_.find_app(app_name);
    Ask* ask = app ? engine_.find_ask(app, key) : nullptr;
    if (!ask) return {};
    note({.kind = "ask",
          .queue = app->queue_path,
          .node = ask->node ? ask->node->name : "",
          .number = static_cast<int64_t>(ask->state)});
    if (ask->state == AskState::kSwapping) note_task("unconfirmed", *ask->partner, ask->partner->node);
    if (!ask->allocated() && !app->holding.empty()) {
        Members victims;
        for (const auto& [victim, waiting] : engine_.awaited_by_) {
            if (waiting == app) victims.push_back(&engine_.asks_[victim->slot]);
        }
        std::ranges::sort(victims, OldestFirst{});
        for (const Ask* victim : victims) note_task("unconfirmed", *victim, victim->node);
        blocked_ = opens_everything_ = true;
    }
    if (ask->state == AskState::kPending) explain_pending(*ask);
    return std::move(findings_);
}

std::vector<Finding> Advisor::assess_new(const Members& job) {
    assess(job);
    return std::move(findings_);
}

void Advisor::explain_pending(Ask& ask) {
    App& app = *ask.app;
    if (ask.reservation) note_task("reserved", ask, ask.reservation->node);
    Members job{ask.awaits_placeholder() ? note_placeholders(ask) : &ask};
    if (!job[0]) return;
    bool spare = false;
    if (app.starts_whole() && app.holding.empty()) {
        std::vector<Members> lineups = engine_.lineups(app);
        if (lineups.empty()) {
            return block({.kind = "gang_incomplete",
                          .name = app.name,
                          .number = app.missing() - static_cast<int64_t>(app.pending.size())});
        }
        const auto fitting = std::ranges::find_if(lineups, [&](const Members& members) {
            return !Engine::quota_obstacle(app, engine_.total_size(members)) && find_places(members);
        });
        job = fitting == lineups.end() ? lineups[0] : *fitting;
        // One beyond the minimum needs room as well, once the rest have started.
        spare = !std::ranges::count(job, &ask);
        if (spare) job.push_back(&ask);
        note({.kind = "gang", .number = std::ssize(job)});
    }
    assess(job);
    // The rest choose their nodes without regard to it, and so are its rivals.
    opens_everything_ |= spare;
    count_rivals(spare ? Members{&ask} : job);
}

// Returns the ask whose placement the task is waiting for, if any.
Ask* Advisor::note_placeholders(Ask& task) {
    for (Ask* placeholder : task.group->replaceable) {
        if (!Engine::may_replace(task, *placeholder) || !fits(engine_.size_of(task), engine_.size_of(*placeholder)))
            continue;
        note_task("placement", task, placeholder->node);
        return nullptr;
    }
    blocked_ = opens_everything_ = true;
    if (swaps(task)) {
        // Only the first task of an application looks for another node than its placeholder's.
        Ask* first = &task;
        for (auto& [_, group] : task.app->task_groups) {
            if (!group.replaceable.empty() && !group.waiting.empty())
                first = std::min(first, *group.waiting.begin(), InAskOrder{});
        }
        if (first != &task) {
            note_task("swap_ahead", *first, nullptr);
            return first;
        }
    }
    for (Ask& ask : task.app->asks) {
        if (!ask.placeholder || ask.group != task.group) continue;
        if (ask.state == AskState::kPending && task.group->replaceable.empty()) {
            note_task("placeholder", ask, nullptr);
            return &ask;
        }
    }
    for (const Ask& ask : task.app->asks) {
        if (ask.placeholder && ask.group == task.group && ask.state == AskState::kReleasing)
            note_task("unconfirmed", ask, ask.node);
    }
    return &task;
}

void Advisor::assess(const Members& job) {
    App& app = *job.front()->app;
    if (!swaps(*job.front())) {
        check_backoff(job);
        check_application(app);
        check_quotas(app, engine_.total_size(job));
    }
    check_nodes(job);
    if (!blocked_ || job.front()->awaits_placeholder()) return;
    check_preemption(job);
    estimate_start(job);
}

// A reservation is tried even during a back-off.
void Advisor::check_backoff(const Members& job) {
    const Ask& first = *job.front();
    App& app = *first.app;
    if (!app.backoff_timer.running() || first.reservation) return;
    opens_everything_ = true;
    block(
        {.kind = "backoff", .name = app.name, .queue = app.queue_path, .time = engine_.timers_.due(app.backoff_timer)});

    // Waiting is no use if the asks ahead of it would start the next back-off before its turn.
    const uint64_t threshold = app.queue->policy.backoff_asks;
    if (threshold == 0 || app.starts_whole() || app.queue->backfills()) return;
    uint64_t failing = 0;
    for (Ask& ask : app.asks) {
        failing += ask.state == AskState::kPending && Ask::before(ask, first) && !ask.requires_node() &&
                   !engine_.obstacle(ask) && !find_places({&ask});
    }
    if (failing < threshold) return;
    note({.kind = "raise_backoff", .queue = app.queue_path, .number = static_cast<int64_t>(failing + 1)});
}

void Advisor::check_application(App& app) {
    for_each_quota(app, [&](const Quota& quota) {
        const bool counted = &quota == &quota.queue->quota ? app.counted_by_queue : app.counted_by_limits;
        if (app.state != AppState::kAccepted || counted || quota.has_room_for_application()) return;
        raised_.push_back(&quota);
        beyond_preemption_ = true;
        block({.kind = kind_of(quota, "queue_applications", "user_applications", "group_applications"),
               .name = holder_of(quota),
               .queue = quota.queue->path,
               .amounts = {quota.max_applications},
               .used = {quota.applications}});
    });
}

// The root's maximum is the size of the cluster, which is a matter of nodes.
void Advisor::check_quotas(const App& app, Row total) {
    note({.kind = "size", .amounts = cells(total)});
    for_each_quota(app, [&](const Quota& quota) {
        const Amount used = &quota == &quota.queue->quota ? Engine::spoken_for(*quota.queue, *app.queue) : quota.used;
        if (fits_under(total, quota.maximum, used) || &quota == &engine_.root_->quota) return;
        raised_.push_back(&quota);
        beyond_preemption_ |= &quota != &quota.queue->quota;
        block({.kind = kind_of(quota, "queue_maximum", "user_limit", "group_limit"),
               .name = holder_of(quota),
               .queue = quota.queue->path,
               .amounts = cells(quota.maximum),
               .used = cells(used)});
    });
}

void Advisor::check_preemption(const Members& job) {
    Ask& first = *job.front();
    const bool alone = job.size() == 1;
    const auto verdict = [&](const char* why, Time time = kNever) {
        note({.kind = "preemption", .name = why, .number = first.may_preempt, .time = time});
    };
    if (std::ranges::any_of(job,
                            [&](const Ask* ask) { return ask->has_preempted && (ask == &first || ask->rules()); }) ||
        !first.app->holding.empty())
        return verdict("done");
    if (beyond_preemption_) return verdict("limit");
    if (alone && first.requires_node()) {
        Node* node = engine_.usable_required_node(first);
        const auto victims =
            node && !engine_.quota_obstacle(first) ? engine_.victims_on_required_node(first, *node) : std::nullopt;
        if (!victims || victims->empty()) return verdict("no_victims");
        for (const Ask* victim : *victims) note_task("victim", *victim, victim->node);
        note_task("landing", first, node);
        return verdict("planned", engine_.now_);
    }
    if (!engine_.preemption_) return verdict("disabled");
    if (!Preemptor(engine_, first).is_guaranteed(engine_.total_size(job))) return verdict("no_guarantee");
    std::optional<GangPlan> plan;
    if (!alone) {
        plan = engine_.plan_preemption(job);
    } else if (std::optional<Preemptor::Plan> single = Preemptor(engine_, first).plan()) {
        plan = {{{&first, single->node}}, std::move(single->victims)};
    }
    if (!plan || plan->victims.empty()) return verdict("no_victims");
    for (const Ask* victim : plan->victims) note_task("victim", *victim, victim->node);
    for (const auto [member, node] : plan->placements) note_task("landing", *member, node);
    Time due = alone ? engine_.next_preemption(first) : engine_.next_preemption(job);
    if (first.app->backoff_timer.running()) due = std::max(due, engine_.timers_.due(first.app->backoff_timer));
    verdict(due == kNever ? "not_allowed" : "planned", std::max(due, engine_.now_));
}

// The jobs whose holds are in its way start first, then those ahead in its queue, in turn, and nothing else does.
void Advisor::estimate_start(const Members& job) {
    App& own = *job.front()->app;
    if (Engine::full_queue_for(own) || Engine::full_account_for(own)) return;
    Endings estimated;
    for (uint32_t slot = 0; !engine_.tracks_endings_ && slot < engine_.asks_.slots(); ++slot) {
        Ask& ask = engine_.asks_[slot];
        if (ask.allocated() && ask.ends != kNever) estimated.insert(&ask);
    }
    const Endings& endings = engine_.tracks_endings_ ? engine_.endings_ : estimated;
    if (endings.empty() || (*endings.begin())->ends == kNever) return;

    std::vector<App*> apps;
    for (App& app : own.queue->apps) {
        if (app.pending.size() && (&app == &own || App::before(app, own, kLinePass))) apps.push_back(&app);
    }
    std::ranges::sort(apps, [](const App* a, const App* b) { return App::before(*a, *b, kLinePass); });
    Forecast forecast(engine_, endings, own);
    Time earliest = kLongAgo;
    if (own.backoff_timer.running() && !job.front()->reservation) earliest = engine_.timers_.due(own.backoff_timer);
    for (const Hold* hold : in_the_way_) {
        if (hold->app->queue == own.queue) continue;
        if (hold->start == kLongAgo || !forecast.start(hold->members)) return;
        earliest = std::max(earliest, hold->start);
    }
    size_t work = 0;
    for (App* app : apps) {
        std::vector<Members> ahead;
        if (app->starts_whole()) {
            if (app != &own) ahead = engine_.lineups(*app);
            ahead.resize(std::min<size_t>(ahead.size(), 1));
        } else {
            for (Ask& ask : app->asks) {
                if (ask.state == AskState::kPending && (app != &own || Ask::before(ask, *job.front())))
                    ahead.push_back({&ask});
            }
            std::ranges::sort(ahead, InAskOrder{}, [](const Members& members) { return members[0]; });
        }
        for (const Members& members : ahead) {
            if ((work += engine_.all_nodes().size() + 100) > kForecastWork) return;
            if (!engine_.could_ever_fit(members)) continue;
            if (!forecast.start(members) || forecast.time() == kNever) return;
        }
    }
    if (!forecast.start(job) || forecast.time() == kNever) return;
    // If nothing has to end, it waits for something that estimates say nothing about, such as a reservation.
    const Time start = std::max(forecast.time(), earliest);
    if (start != kLongAgo) note({.kind = "start", .time = std::max(start, engine_.now_)});
}

// Waiting asks that the suggested changes might let in first.
void Advisor::count_rivals(const Members& job) {
    const Ask& first = *job.front();
    const std::set<const Ask*> members(job.begin(), job.end());
    int64_t rivals = 0;
    for (uint32_t slot = 0; blocked_ && slot < engine_.asks_.slots(); ++slot) {
        const Ask& ask = engine_.asks_[slot];
        if (ask.state != AskState::kPending || members.contains(&ask)) continue;
        const bool same_queue = ask.app->queue == first.app->queue, in_line = same_queue && ask.app->queue->backfills();
        const Pass pass = in_line ? kLinePass : kOrdinaryPass;
        const bool behind =
            same_queue && (ask.app == first.app ? Ask::before(first, ask) : App::before(*first.app, *ask.app, pass));
        const bool fellow = first.app->starts_whole() && ask.app == first.app;
        if (behind && !in_line && !fellow && !ask.reservation && !opens_everything_) continue;
        // One that has stood aside may come back into the line, and get the hold.
        rivals += opens_everything_ || (in_line && !behind) || could_profit(ask);
    }
    note({.kind = "rivals", .number = rivals});
}

bool Advisor::could_profit(const Ask& rival) const {
    // A limit may be shared through the wildcard, so anyone in its queue counts.
    const auto is_raised = [&](const Quota* quota) { return rival.app->queue->is_within(*quota->queue); };
    if (std::ranges::any_of(raised_, is_raised)) return true;
    const Obstacle stopped = engine_.quota_obstacle(rival);
    if (stopped && stopped.quota != &engine_.root_->quota) return false;
    return std::ranges::any_of(grown_, [&](const auto& entry) {
        return stopped || rival.app->starts_whole() ||
               (fits(engine_.size_of(rival), entry.second) && (!entry.first || allows(rival, *entry.first)));
    });
}

}  // namespace yk
