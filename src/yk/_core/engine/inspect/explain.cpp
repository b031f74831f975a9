// The obstacles that are not about nodes.
#include "inspect/advisor.hpp"
#include "placement/headroom.hpp"
#include "queueing/ranking.hpp"
#include "queueing/shares.hpp"

namespace yk {

namespace {

found::QuotaOwner owner_of(const Quota& quota) {
    found::QuotaOwner holder{quota.queue->path, {}, {}};
    if (quota.is_queue()) return holder;
    const auto& account = static_cast<const Account&>(quota);
    (account.is_group ? holder.group : holder.user) = account.name;
    return holder;
}

// Placeholders are given as a total, so how many are yet to come is unknown.
found::GangIncomplete incomplete(const App& app) {
    if (app.min_members) return {app.name, app.missing() - static_cast<int64_t>(app.pending.size()), {}};
    Members asked = app.pending_in_order();
    std::erase_if(asked, [](const Ask* ask) { return !ask->placeholder; });
    return {app.name, 0, cells(placeholders_missing(app, asked))};
}

// Many rules make each look at a node dearer.
ptrdiff_t weight_of_a_look(const Members& job) {
    size_t most = 0;
    for (const Ask* task : job)
        most = std::max(most, task->shape->guards.size() + (task->rules() ? task->rules()->tests : 0));
    return 1 + most / 8;
}

}  // namespace

Advisor::Advisor(Placer& placer) : placer_(placer), state_(placer.state) {
    placer.refresh();
    refresh_shares(placer.state);
    placer.holds.plan();
}

// Scheduling waits for a question, so each part of the answer gets only so many steps, and fewer after a costly part.
// A step is one or two microseconds.
void Advisor::within_budget(found::LeftOut::Part part, const Members& job, const std::function<void()>& work) {
    constexpr ptrdiff_t kForAQuestion = 46'000, kForNodes = 30'000, kBeforePartsShrink = 35'000;
    const ptrdiff_t for_part = part == found::LeftOut::kNodes
                                   ? kForNodes + std::ssize(job)
                                   : std::clamp<ptrdiff_t>(kBeforePartsShrink - steps_spent_, 8'000, 20'000);
    const ptrdiff_t weight = weight_of_a_look(job);
    const ptrdiff_t steps = std::clamp<ptrdiff_t>(kForAQuestion - steps_spent_, 0, for_part) / weight;
    Transaction transaction;
    transaction.set(placer_.state.budget, {.steps = steps, .is_strict = true});
    try {
        // A pass over the nodes cannot be stopped midway, and the later parts all begin with some.
        if (weight > 1 && part != found::LeftOut::kNodes && steps < std::ssize(state_.nodes.by_name) / 8)
            throw Budget::Exceeded();
        work();
    } catch (const Budget::Exceeded&) {
        note(found::LeftOut{part});
        if (part == found::LeftOut::kNodes) blocked_ = opens_everything_ = true;
    }
    steps_spent_ += weight * (steps - std::max<ptrdiff_t>(placer_.state.budget.steps, 0));
}

found::Assessment Advisor::explain(Ask& ask) {
    found_.state = ask.state;
    if (ask.node) found_.node = ask.node->name;
    if (ask.state == AskState::kSwapping) note_swap(ask);
    if (ask.app && !ask.allocated() && (ask.claim || ask.app->gang_claim))
        note_awaited(ask.claim ? *ask.claim : *ask.app->gang_claim);
    if (ask.state == AskState::kPending) explain_pending(ask);
    return std::move(found_);
}

void Advisor::note_unconfirmed(const Ask& task) {
    if (++releases_noted_ <= kMostReleasesListed) return note(found::Unconfirmed{Task::of(task)});
    if (releases_noted_ == kMostReleasesListed + 1) note(found::LeftOut{found::LeftOut::kReleases});
}

// A swap that may not finish leaves the task pending.
void Advisor::note_swap(Ask& task) {
    note_unconfirmed(*task.partner);
    if (task.app->paused) note(found::Paused{task.app->name});
    if (!evaluate_without(*task.shape, *presence_of(task).node, std::array{&task, task.partner}))
        note(found::Relax{Task::of(task)});
}

found::Assessment Advisor::assess_new(const Members& job, size_t steps_spent) {
    steps_spent_ = static_cast<ptrdiff_t>(steps_spent);
    assess(job);
    return std::move(found_);
}

found::Assessment Advisor::assess_quotas_alone(const Ask& first, size_t members, Row total) {
    found_.gang_size = members;
    leave_out_nodes(first, total);
    return std::move(found_);
}

void Advisor::leave_out_nodes(const Ask& first, Row total) {
    if (!swaps(first)) check_quotas(first, total);
    block_all(found::LeftOut{found::LeftOut::kNodes});
}

void Advisor::explain_pending(Ask& ask) {
    App& app = *ask.app;
    if (ask.reservation) found_.reserved_node = ask.reservation->node->name;
    if (app.paused) {
        beyond_preemption_ = true;
        return block_all(found::Paused{app.name});
    }
    constexpr size_t kMostAsksListed = 200'000;
    if ((ask.awaits_placeholder() || app.starts_whole()) && app.count_asks() > kMostAsksListed)
        return block_all(found::LeftOut{found::LeftOut::kNodes});
    Members job{ask.awaits_placeholder() ? note_placeholders(ask) : &ask};
    if (!job[0]) return;
    bool spare = false;
    if (app.starts_whole() && !app.gang_claim) {
        if ((job = first_lineup(app)).empty()) return block(incomplete(app));
        if (app.min_members && app.pending.size() > job.size() && !is_too_large_to_assess(job.size()))
            within_budget(found::LeftOut::kNodes, job, [&] { choose_lineup(job); });
        // One beyond the minimum needs room as well, once the rest have started.
        spare = !std::ranges::count(job, &ask) && !ask.awaits_placeholder();
        if (spare) job.push_back(&ask);
    }
    assess(job);
    // The rest choose their nodes without regard to it, and so are its rivals.
    opens_everything_ |= spare;
    if (blocked_) found_.rivals = count_rivals(spare ? Members{&ask} : job);
}

// The first, unless only the other fits.
void Advisor::choose_lineup(Members& job) {
    const auto fits_now = [&](const Members& members) { return !quota_obstacle(members) && find_places(members); };
    const std::vector<Members> candidates = lineups(placer_.state, *job[0]->app);
    if (candidates.size() > 1 && !fits_now(job) && fits_now(candidates[1])) job = candidates[1];
}

// Returns the ask whose placement the task is waiting for, if any.
Ask* Advisor::note_placeholders(Ask& task) {
    for (Ask* placeholder : task.group->replaceable) {
        if (!may_replace(task, *placeholder) || !fits(task.size(), placeholder->size())) continue;
        found_.placements.push_back(Task::of(task, placeholder->node));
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
            note(found::SwapAhead{Task::of(*first)});
            return first;
        }
    }
    for (Ask& ask : task.app->asks) {
        if (ask.placeholder && ask.group == task.group && ask.state == AskState::kPending && !swaps(task)) {
            note(found::Placeholder{Task::of(ask)});
            return &ask;
        }
    }
    for (const Ask& ask : task.app->asks) {
        if (ask.placeholder && ask.group == task.group && ask.state == AskState::kReleasing) note_unconfirmed(ask);
    }
    return &task;
}

void Advisor::assess(const Members& job) {
    const Amount total = total_size(job);
    found_.gang_size = job.size();
    if (is_too_large_to_assess(job.size())) return leave_out_nodes(*job.front(), total);
    within_budget(found::LeftOut::kNodes, job, [&] {
        Transaction transaction;
        if (!swaps(*job.front())) check_backoff(job);
        suppose_first_in_line(transaction, job);
        if (!swaps(*job.front())) check_quotas(*job.front(), total);
        check_nodes(transaction, job);
    });
    if (!blocked_ || job.front()->awaits_placeholder()) return;
    note_shares(*job.front()->app);
    within_budget(found::LeftOut::kPreemption, job, [&] { found_.preemption = foresee_preemption(job); });
    within_budget(found::LeftOut::kStart, job, [&] { found_.start = estimate_start(job); });
}

// A reservation is tried even during a back-off.
void Advisor::check_backoff(const Members& job) {
    const Ask& first = *job.front();
    App& app = *first.app;
    if (!app.backoff_timer.running() || first.reservation) return;
    // Waiting is no use if the asks ahead of it would start the next back-off before its turn.
    const uint64_t threshold = app.starts_whole() || app.queue->has_line() ? 0 : app.queue->policy.backoff_asks;
    uint64_t failing = 0;
    spend(threshold ? app.count_asks() / 16 : 0);
    for (Ask* ask : threshold ? app.pending_in_order() : Members()) {
        if (!Ask::before(*ask, first)) break;
        spend(1);
        failing += !ask->requires_node() && !obstacle(*ask) && !find_places({ask});
    }
    block_all(found::Backoff{app.queue_path, state_.timers.due(app.backoff_timer),
                             threshold && failing >= threshold ? std::optional(failing + 1) : std::nullopt});
}

// The root's maximum is the size of the cluster, which is a matter of nodes.
void Advisor::check_quotas(const Ask& first, Row total) {
    const App& app = *first.app;
    found_.size = cells(total);
    for_each_quota(app, [&](const Quota& quota) {
        if (!is_capped_by(app, quota)) return;
        raised_.push_back(&quota);
        beyond_preemption_ = true;
        block(found::ApplicationCap{owner_of(quota), quota.max_applications, quota.applications});
    });
    for_each_quota(app, [&](const Quota& quota) {
        Amount used = spoken_for(quota, first);
        if (fits_under(total, quota.maximum, used) || &quota == &state_.queues.root->quota) return;
        raised_.push_back(&quota);
        if (is_bound_by_keeper(quota, first)) {
            block_all(found::QuotaKept{owner_of(quota), Task::of(*quota.keeper), cells(quota.maximum), cells(used)});
            subtract(used, quota.kept);
            if (fits_under(total, quota.maximum, used)) return;
        }
        beyond_preemption_ |= !quota.is_queue();
        block(found::OverQuota{owner_of(quota), cells(quota.maximum), cells(used)});
    });
}

// Who else waits, and will be served first for having used less.
void Advisor::note_shares(const App& app) {
    const Queue& leaf = *app.queue;
    for (const Queue* queue = &leaf; queue->parent; queue = queue->parent) {
        if (queue->is_spent) note(found::OutOfBudget{queue->path});
        if (!queue->parent->effective.half_life || !queue->use) continue;
        const Queue* first = queue;
        for (const auto& [_, sibling] : queue->parent->children) {
            if (sibling->measure >= 0 && !sibling->is_spent && Queue::before(*sibling, *first, kOrdinaryPass) &&
                has_used_less(*sibling, *queue))
                first = sibling;
        }
        if (first != queue) note(found::BehindInShare{owner_of(first->quota), queue->parent->effective.half_life});
    }
    if (!app.user_use) return;
    const App* first = &app;
    for (const App* other : leaf.waiting) {
        if (other->user_use && other->user_use->standing < app.user_use->standing &&
            App::before(*other, *first, kOrdinaryPass))
            first = other;
    }
    if (first != &app) note(found::BehindInShare{{leaf.path, first->user, {}}, leaf.effective.half_life});
}

}  // namespace yk
