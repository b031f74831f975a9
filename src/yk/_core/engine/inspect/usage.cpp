#include "inspect/usage.hpp"

#include "base/columns.hpp"

namespace yk {

UsageCopy::UsageCopy(const State& state) : width_(state.width()) {
    const auto copy = [&](const auto& again, const Queue& queue, const QueueCopy* parent) -> void {
        const QueueCopy& own =
            queues_.emplace_back(QueueCopy{queue.path, parent, {queue.users.rules, queue.groups.rules}});
        for (const App& app : queue.apps) {
            if (!app.counted_by_limits && app.placeholders == 0) continue;
            Amount allocated = app.allocated;
            if (app.placeholders) add(allocated, app.placeholder_allocated);
            holdings_.push_back({&own, false, app.user, allocated, app.counted_by_limits});
            if (app.group) holdings_.push_back({&own, true, *app.group, allocated, app.counted_by_limits});
        }
        for (const auto& [_, child] : queue.children) again(again, *child, &own);
    };
    holdings_.reserve(state.apps.slots());
    if (state.queues.root) copy(copy, *state.queues.root, nullptr);
}

Table UsageCopy::sum() const {
    struct Total {
        bool is_group;
        std::string_view name, queue;
        const LimitRule* rule;
        Amount allocated;
        int64_t applications = 0;
    };
    std::map<std::tuple<bool, std::string_view, std::string_view>, Total> totals;
    for (const auto& [leaf, is_group, name, allocated, applications] : holdings_) {
        for (const QueueCopy* queue = leaf; queue; queue = queue->parent) {
            const Total blank{is_group, name, queue->path, find_limit(queue->rules[is_group], is_group, name),
                              Amount(width_)};
            Total& total = totals.try_emplace({is_group, name, queue->path}, blank).first->second;
            add(total.allocated, allocated);
            total.applications += applications;
        }
    }
    std::vector<const Total*> rows;
    for (const auto& [_, total] : totals) rows.push_back(&total);
    return Columns(rows)
        .add<Texts>("name", &Total::name)
        .add<Numbers>("is_group", &Total::is_group)
        .add<Texts>("queue", &Total::queue)
        .add<Amounts>("allocated", &Total::allocated)
        .add<Numbers>("running_applications", &Total::applications)
        .add<Amounts>("maximum", [&](const Total& row) { return row.rule ? row.rule->maximum : Limit(width_); })
        .add<Numbers>("max_applications", [](const Total& row) { return row.rule ? row.rule->max_applications : 0; })
        .done();
}

}  // namespace yk
