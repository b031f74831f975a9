#include "state/queue.hpp"

namespace yk {

bool Queue::wins_tie(const Queue& a, const Queue& b) {
    if (a.last_served != b.last_served) return a.last_served < b.last_served;
    for (size_t i = 0; i < a.ranked_pending.size(); ++i) {
        if (a.ranked_pending[i] != b.ranked_pending[i]) return a.ranked_pending[i] > b.ranked_pending[i];
    }
    return a.path < b.path;
}

// Each user has the wildcard's allowance to themselves. Groups that fall under it share one, as the group "*".
const LimitRule* Queue::limit_for(bool is_group, std::string_view name) const {
    return find_limit((is_group ? groups : users).rules, is_group, name);
}

const LimitRule* find_limit(const LimitRules& rules, bool is_group, std::string_view name) {
    auto rule = rules.find(name);
    if (rule == rules.end() && !is_group) rule = rules.find(kWildcard);
    return rule == rules.end() ? nullptr : &rule->second;
}

void Queue::attach(std::string_view own_path, Queue* above, size_t width) {
    path = own_path;
    parent = above;
    depth = above ? above->depth + 1 : 0;
    quota.queue = this;
    each_row([&](auto& row) { row.widen(width); });
    inherit();
}

void Queue::inherit() {
    constexpr Time kNativeStopTimeout = 300 * kSecond;
    if (parent) is_native = parent->is_native;
    Inherited above = parent ? parent->effective : Inherited{0, 0, is_native ? kNativeStopTimeout : kNever, 0};
    const auto own_or = [](int64_t own, int64_t fallback) { return own == Inherited::kUnset ? fallback : own; };
    const Inherited& own = policy.inherited;
    effective = {own_or(own.by_priority, above.by_priority), own_or(own.min_run_time, above.min_run_time),
                 own_or(own.stop_timeout, above.stop_timeout), own_or(own.half_life, above.half_life)};
}

Queue* QueueTree::nearest(const AppRequest& request) const {
    for (std::string_view path = request.queue;; path = path.substr(0, path.rfind('.'))) {
        const bool exists = path == request.queue;
        if (Queue* queue = find(path)) return queue->is_leaf == exists && (exists || request.create) ? queue : nullptr;
        if (path.find('.') == path.npos) return nullptr;
    }
}

}  // namespace yk
