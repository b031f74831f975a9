#include "queueing/accounts.hpp"

#include "placement/headroom.hpp"
#include "queueing/lead.hpp"
#include "queueing/ranking.hpp"

namespace yk {

namespace {

// The nearest queue that names one of the application's groups, or has a wildcard, settles its group.
const std::string* group_of(const App& app) {
    for (const Queue* queue = app.queue; queue && !app.groups.empty(); queue = queue->parent) {
        const auto& rules = queue->groups.rules;
        if (rules.empty()) continue;
        const std::string* first = rules.contains(kWildcard) ? &kWildcard : nullptr;
        size_t position = SIZE_MAX;
        for (const std::string& group : app.groups) {
            const auto rule = rules.find(group);
            if (rule == rules.end() || rule->second.position >= position) continue;
            position = rule->second.position;
            first = &group;
        }
        if (first) return first;
    }
    return nullptr;
}

void book(Account& account, const App& app, Sign sign) {
    account.applications += sign * app.counted_by_limits;
    for (const Ask& ask : app.asks) {
        const bool is_claiming = ask.state == AskState::kClaiming,
                   is_promised = ask.reservation && ask.reservation->promised;
        if (ask.allocated() || is_claiming) add(account.used, ask.size(), sign);
        if (is_claiming) add(account.claimed, ask.size(), sign);
        if (ask.leaves_its_quotas()) add(account.leaving, ask.size(), sign);
        if (is_promised) add(account.promised, ask.size(), sign);
        account.promises += sign * is_promised;
    }
}

}  // namespace

void open_accounts(State& state, App& app) {
    const std::string* old_group = std::exchange(app.group, app.group_settled ? app.group : group_of(app));
    if (old_group != app.group) {
        if (old_group)
            state.events.record({Subject::kUserGroup, Change::kRemove, Detail::kAppLink, old_group, &app.name});
        if (app.group) state.events.record({Subject::kUserGroup, Change::kSet, Detail::kAppLink, app.group, &app.name});
    }
    const auto open = [&](Queue& queue, bool is_group, const std::string& name) {
        const LimitRule* rule = queue.limit_for(is_group, name);
        if (!rule) return;
        Account& account = (is_group ? queue.groups : queue.users).accounts[name];
        if (account.users++ == 0) {
            account.name = name;
            account.is_group = is_group;
            account.queue = &queue;
            account.each_row([&](auto& row) { row.widen(state.width()); });
            account.maximum = rule->maximum;
            account.bounded = account.maximum.names_any();
            account.max_applications = rule->max_applications;
        }
        book(account, app, kCharge);
        app.accounts.push_back(&account);
    };
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        open(*queue, false, app.user);
        if (app.group) open(*queue, true, *app.group);
    }
}

void close_accounts(State& state, App& app) {
    stop_keeping(state, app);
    for (Account* account : std::exchange(app.accounts, {})) {
        book(*account, app, kRefund);
        if (--account->users > 0) continue;
        state.wakes.forget(*account);
        Queue& queue = state.queues[account->queue->slot];
        auto& accounts = (account->is_group ? queue.groups : queue.users).accounts;
        accounts.erase(accounts.find(account->name));
    }
}

void count_in_limits(State& state, App& app, bool counted) {
    if (std::exchange(app.counted_by_limits, counted) == counted) return;
    state.touch(app);
    for (Account* account : app.accounts) {
        account->applications += counted ? 1 : -1;
        if (!account->has_room_for_application()) state.wakes.open(state.wakes.applications_full);
        if (!counted) state.wakes.open(account->application_ended);
    }
    if (counted ? app.capped_by_limits : app.queue != nullptr) wake(app);  // a visit settles its group again
    app.group_settled = counted;
    if (counted || app.placeholders || app.group == group_of(app)) return;
    state.wakes.note_gain();
    if (Hold* hold = app.queue->hold.get(); hold && hold->app == &app) {
        hold->quota_spare.clear();  // it may point at the accounts
        state.wakes.note_hold_change();
    }
    app.shortage.reset();
    close_accounts(state, app);
    open_accounts(state, app);
}

void count_in_queues(State& state, App& app, bool counted) {
    if (std::exchange(app.counted_by_queue, counted) == counted) return;
    state.touch(app);
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        queue->quota.applications += counted ? 1 : -1;
        if (!queue->quota.has_room_for_application()) state.wakes.open(state.wakes.applications_full);
        if (!counted) state.wakes.open(queue->quota.application_ended);
    }
}

void keep_place(State& state, App& app) {
    if (app.state != AppState::kAccepted) return;
    count_in_queues(state, app, true);
    count_in_limits(state, app, true);
}

void give_up_place_if_idle(State& state, App& app) {
    if (app.state != AppState::kAccepted || app.tasks + app.placeholders + app.claims + app.attempts.size()) return;
    count_in_queues(state, app, false);
    count_in_limits(state, app, false);
}

bool may_run(State& state, App& app, Wait& wait) {
    if (app.paused) return false;
    if (!std::exchange(app.group_settled, true)) state.count_move();
    state.touch(app);
    Quota *queue = nullptr, *account = nullptr;
    if (app.state == AppState::kAccepted) {
        for_each_quota(app, [&](Quota& quota) {
            if (Quota*& first = quota.is_queue() ? queue : account; !first && is_capped_by(app, quota)) first = &quota;
        });
    }
    if (std::exchange(app.capped_by_queue, queue) != bool(queue)) {
        state.events.record(
            {Subject::kApp, Change::kNone, queue ? Detail::kAppCannotRunQueue : Detail::kAppRunnableQueue, &app.name});
    }
    if (std::exchange(app.capped_by_limits, account) != bool(account)) {
        state.events.record({Subject::kApp, Change::kNone,
                             account ? Detail::kAppCannotRunQuota : Detail::kAppRunnableQuota, &app.name});
    }
    if (!queue && !account) return true;
    state.wakes.wait_on((account ? account : queue)->application_ended, {}, wait);
    return false;
}

}  // namespace yk
