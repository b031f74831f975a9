// Turns amounts by name into rows, adding a column when a new resource is first accepted.
#include "engine.hpp"

namespace yk {

int Engine::column_of(const NamedAmounts& amounts, size_t i) const {
    amounts.columns.resize(amounts.names.size(), ResourceNames::kUnknown);
    int& column = amounts.columns[i];
    if (column == ResourceNames::kUnknown) column = resources_.find(amounts.names[i]);
    return column;
}

size_t Engine::count_new_resources(std::span<const NamedAmounts* const> amounts) const {
    std::set<std::string_view> unknown;
    for (const NamedAmounts* named : amounts) {
        for (const std::string& name : named->names) {
            if (resources_.find(name) == ResourceNames::kUnknown) unknown.insert(name);
        }
    }
    return unknown.size();
}

// May `amounts` join `total` in the place of `replaced`, which is empty if they replace nothing?
Status Engine::check_amounts(const NamedAmounts& amounts, Row total, Row replaced) const {
    size_t columns = resources_.count();
    for (size_t i = 0; i < amounts.values.size(); ++i) {
        const int64_t value = amounts.values[i];
        if (value < 0) return Status::kNegativeAmount;
        if (value == 0) continue;
        const int r = column_of(amounts, i);
        const bool known = r != ResourceNames::kUnknown;
        const int64_t others = known ? total[r] - (replaced.empty() ? 0 : replaced[r]) : 0;
        if (value >= kUnlimited - others) return Status::kOverflow;
        columns += !known;
    }
    return columns > kMaxResources ? Status::kTooManyResources : Status::kOk;
}

void Engine::add_resources(const NamedAmounts& amounts, bool zeros_too) {
    const size_t known = resources_.count();
    for (size_t i = 0; i < amounts.values.size(); ++i) {
        if ((zeros_too || amounts.values[i]) && column_of(amounts, i) == ResourceNames::kUnknown) {
            resources_.add(amounts.names[i]);
        }
    }
    if (resources_.count() > known) widen();
}

Amount Engine::to_amount(const NamedAmounts& amounts) {
    add_resources(amounts, false);
    Amount amount(width());
    for (size_t i = 0; i < amounts.values.size(); ++i) {
        if (amounts.values[i]) amount[column_of(amounts, i)] = amounts.values[i];
    }
    return amount;
}

Limit Engine::to_limit(const NamedAmounts& amounts) {
    add_resources(amounts, true);
    Limit limit(width());
    for (size_t i = 0; i < amounts.values.size(); ++i) limit[column_of(amounts, i)] = amounts.values[i];
    return limit;
}

// Rare, so it may touch everything.
void Engine::widen() {
    const size_t columns = width();
    if (columns > sizes_.width()) {
        for (Matrix* matrix : {&capacity_, &usable_, &free_, &sizes_}) matrix->widen(columns);
        events_.widen(columns);
    }
    total_capacity_.widen(columns);
    total_asked_.widen(columns);
    largest_overdue_.widen(columns);
    const auto widen_quota = [columns](Quota& quota) {
        quota.used.widen(columns);
        quota.maximum.widen(columns);
    };
    for (const auto& [_, queue] : queues_by_path_) {
        widen_quota(queue->quota);
        for (Amount* amount : {&queue->pending, &queue->ranked_pending, &queue->largest_allocation, &queue->preempting,
                               &queue->promised}) {
            amount->widen(columns);
        }
        queue->guaranteed.widen(columns);
        queue->share_base.widen(columns);
        for (Limits* limits : {&queue->users, &queue->groups}) {
            for (auto& [_, rule] : limits->rules) rule.maximum.widen(columns);
            for (auto& [_, account] : limits->accounts) widen_quota(account);
        }
        for (App& app : queue->apps) {
            for (Amount* amount :
                 {&app.allocated, &app.placeholder_allocated, &app.placeholder_ask, &app.held, &app.peak})
                amount->widen(columns);
        }
    }
    index_stale_ = true;
    note_gain();
    rebuild_orders();
}

}  // namespace yk
