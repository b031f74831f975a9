// Limits on users and groups, and on the number of running applications.
//
// An account exists only where a limit bounds it; other usage is summed from the applications when asked for.
#include "engine.hpp"

namespace yk {

namespace {

const std::string kWildcard = "*";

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

// As in YuniKorn, an application keeps its group, or its lack of one, from its first turn until its work is done or
// a limit on that group is dropped.
void unsettle_group(Queue& queue, std::string_view group) {
    for (App& app : queue.apps) app.group_settled &= !app.group || *app.group != group;
    for (const auto& [_, child] : queue.children) unsettle_group(*child, group);
}

}  // namespace

// Each user has the wildcard's allowance to themselves. Groups that fall under it share one, as the group "*".
const LimitRule* Queue::limit_for(bool is_group, std::string_view name) const {
    const auto& rules = (is_group ? groups : users).rules;
    auto rule = rules.find(name);
    if (rule == rules.end() && !is_group) rule = rules.find(kWildcard);
    return rule == rules.end() ? nullptr : &rule->second;
}

void Engine::apply_limits(Queue& queue, const std::vector<LimitSpec>& specs) {
    for (const bool groups : {false, true}) {
        auto& rules = (groups ? queue.groups : queue.users).rules;
        const auto announce = [&](Change change, const std::string& name) {
            events_.record({Subject::kUserGroup, change, groups ? Detail::kGroupLimit : Detail::kUserLimit,
                            events_.keep(name), &queue.path});
        };
        const auto old_rules = std::exchange(rules, {});
        for (const LimitSpec& spec : specs) {
            for (const std::string& name : groups ? spec.groups : spec.users) {
                rules.try_emplace(name, LimitRule{to_limit(spec.maximum), spec.max_applications, rules.size()});
                announce(Change::kSet, name);
            }
        }
        for (const auto& [name, _] : old_rules) {
            if (rules.contains(name)) continue;
            announce(Change::kRemove, name);
            if (groups) unsettle_group(queue, name);
        }
    }
}

// The application's own copy of a group's name, or the wildcard.
const std::string* Engine::own_group(const App& app, std::string_view name) {
    const auto own = std::ranges::find(app.groups, name);
    return name.empty() ? nullptr : own == app.groups.end() ? &kWildcard : &*own;
}

void Engine::open_accounts(App& app) {
    const std::string* old_group = std::exchange(app.group, app.group_settled ? app.group : group_of(app));
    if (old_group != app.group) {
        if (old_group) events_.record({Subject::kUserGroup, Change::kRemove, Detail::kAppLink, old_group, &app.name});
        if (app.group) events_.record({Subject::kUserGroup, Change::kSet, Detail::kAppLink, app.group, &app.name});
    }
    const auto open = [&](Queue& queue, bool is_group, const std::string& name) {
        const LimitRule* rule = queue.limit_for(is_group, name);
        if (!rule) return;
        Account& account = (is_group ? queue.groups : queue.users).accounts[name];
        if (account.holders++ == 0) {
            account.name = name;
            account.is_group = is_group;
            account.queue = &queue;
            account.used = Amount(width());
            account.maximum = rule->maximum;
            account.bounded = account.maximum.names_any();
            account.max_applications = rule->max_applications;
        }
        add(account.used, app.allocated);
        add(account.used, app.placeholder_allocated);
        add(account.used, app.held);
        account.applications += app.counted_by_limits;
        app.accounts.push_back(&account);
    };
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        open(*queue, false, app.user);
        if (app.group) open(*queue, true, *app.group);
    }
}

// For a reload, or for an application that holds nothing that another could be waiting for.
void Engine::close_accounts(App& app) {
    for (Account* account : std::exchange(app.accounts, {})) {
        subtract(account->used, app.allocated);
        subtract(account->used, app.placeholder_allocated);
        subtract(account->used, app.held);
        account->applications -= app.counted_by_limits;
        if (--account->holders > 0) continue;
        openings_.forget(*account);
        Queue& queue = queues_[account->queue->slot];
        auto& accounts = (account->is_group ? queue.groups : queue.users).accounts;
        accounts.erase(accounts.find(account->name));
    }
}

void Engine::count_in_limits(App& app, bool counted) {
    if (std::exchange(app.counted_by_limits, counted) == counted) return;
    for (Account* account : app.accounts) {
        account->applications += counted ? 1 : -1;
        if (!counted) openings_.open(account->application_gate);
    }
    if (counted && app.held_by_limits) wake_app(app);
    app.group_settled = counted;
    if (counted || app.placeholders || app.group == group_of(app)) return;
    note_gain();  // a hold may point at the accounts
    close_accounts(app);
    open_accounts(app);
}

void Engine::count_in_queues(App& app, bool counted) {
    if (std::exchange(app.counted_by_queue, counted) == counted) return;
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        queue->quota.applications += counted ? 1 : -1;
        if (!counted) openings_.open(queue->quota.application_gate);
    }
}

Quota* Engine::full_queue_for(const App& app) {
    if (app.state != AppState::kAccepted || app.counted_by_queue) return nullptr;
    for (Queue* queue = app.queue; queue; queue = queue->parent) {
        if (!queue->quota.has_room_for_application()) return &queue->quota;
    }
    return nullptr;
}

Quota* Engine::full_account_for(const App& app) {
    if (app.state != AppState::kAccepted || app.counted_by_limits) return nullptr;
    for (Account* account : app.accounts) {
        if (!account->has_room_for_application()) return account;
    }
    return nullptr;
}

// If not, `wait` says for which count to fall.
bool Engine::may_run(App& app, Wait& wait) {
    app.group_settled = true;
    Quota *queue = full_queue_for(app), *account = full_account_for(app);
    if (std::exchange(app.held_by_queue, queue) != bool(queue)) {
        events_.record(
            {Subject::kApp, Change::kNone, queue ? Detail::kAppCannotRunQueue : Detail::kAppRunnableQueue, &app.name});
    }
    if (std::exchange(app.held_by_limits, account) != bool(account)) {
        events_.record({Subject::kApp, Change::kNone, account ? Detail::kAppCannotRunQuota : Detail::kAppRunnableQuota,
                        &app.name});
    }
    if (!queue && !account) return true;
    openings_.wait_at((account ? account : queue)->application_gate, {}, wait);
    return false;
}

}  // namespace yk
