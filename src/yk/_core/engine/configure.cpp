// The queue tree: loading and reloading it, dynamic queues, and the sweep of those that are left empty.
#include "engine.hpp"

namespace yk {

namespace {

Amount named_part(const Limit& limit) {
    Amount amount(limit.size());
    for (size_t r = 0; r < limit.size(); ++r) amount[r] = limit.names(r) ? limit[r] : 0;
    return amount;
}

std::vector<const NamedAmounts*> amounts_in(const PartitionSpec& spec, const NamedAmounts& weights) {
    std::vector<const NamedAmounts*> amounts{&weights};
    for (const QueueSpec& queue : spec.queues) {
        amounts.push_back(&queue.settings.quota.guaranteed);
        amounts.push_back(&queue.settings.quota.maximum);
        for (const LimitSpec& limit : queue.limits) amounts.push_back(&limit.maximum);
    }
    return amounts;
}

NamedAmounts weighted_resources(const PartitionSpec& spec) {
    NamedAmounts amounts;
    for (const auto& [name, _] : spec.weights) amounts.names.push_back(name);
    amounts.values.resize(amounts.names.size());
    return amounts;
}

}  // namespace

const Queue* Engine::find_queue(std::string_view path) const {
    const auto found = queues_by_path_.find(path);
    return found == queues_by_path_.end() ? nullptr : found->second;
}

bool Engine::can_configure(const PartitionSpec& spec) const {
    return resources_.count() + count_new_resources(amounts_in(spec, weighted_resources(spec))) <= kMaxResources;
}

// Every setting is overwritten and everything derived from one is rebuilt, so no trace of the old file survives.
void Engine::configure(const PartitionSpec& spec) {
    const NamedAmounts weighted = weighted_resources(spec);
    for (const NamedAmounts* amounts : amounts_in(spec, weighted)) add_resources(*amounts, true);
    closed_ = false;
    binpacking_ = spec.binpacking;
    preemption_ = spec.preemption;
    quota_preemption_ = spec.quota_preemption;
    weights_.clear();
    for (const auto& [name, weight] : std::map(spec.weights.begin(), spec.weights.end())) {
        if (weight != 0) weights_.emplace_back(resources_.find(name), weight);
    }

    for (const auto& [_, queue] : queues_by_path_) {
        queue->draining = !queue->dynamic;
        for (App& app : queue->apps) close_accounts(app);
    }
    for (const QueueSpec& configured : spec.queues) {
        const auto found = queues_by_path_.find(configured.path);
        Queue& queue =
            found != queues_by_path_.end() ? *found->second : create_queue(configured.path, configured.is_leaf, false);
        if (std::exchange(queue.is_leaf, configured.is_leaf) != configured.is_leaf) {
            events_.record({Subject::kQueue, Change::kSet, Detail::kQueueType, &queue.path, nullptr,
                            queue.is_leaf ? "leaf queue: true" : "leaf queue: false"});
        }
        queue.dynamic = queue.draining = false;
        apply_settings(queue, configured.settings);
        apply_limits(queue, configured.limits);
    }
    for (const auto& [_, queue] : queues_by_path_) {
        if (!queue->draining) continue;
        apply_limits(*queue, {});
        plan_sweep();
    }
    for (const auto& [_, queue] : queues_by_path_) {
        for (App& app : queue->apps) open_accounts(app);
    }

    for (const auto& [_, node] : nodes_by_name_) node->score = score(*node);
    track_endings(std::ranges::any_of(queues_by_path_, [](const auto& entry) { return entry.second->backfills(); }));
    index_stale_ = true;
    note_gain();
    rebuild_orders();
}

// Creates missing parents too.
Queue& Engine::create_queue(std::string_view path, bool is_leaf, bool dynamic) {
    Queue* parent = nullptr;
    if (const size_t dot = path.rfind('.'); dot != path.npos) {
        const auto found = queues_by_path_.find(path.substr(0, dot));
        parent = found != queues_by_path_.end() ? found->second : &create_queue(path.substr(0, dot), false, dynamic);
    }
    Queue& queue = queues_.acquire(events_.oldest_id());
    queue.path = path;
    queue.parent = parent;
    queue.depth = parent ? parent->depth + 1 : 0;
    queue.is_leaf = is_leaf;
    queue.dynamic = dynamic;
    queue.quota.queue = &queue;
    queue.quota.used = queue.pending = queue.ranked_pending = queue.largest_allocation = queue.preempting =
        queue.promised = Amount(width());
    queue.quota.maximum = queue.guaranteed = queue.share_base = Limit(width());
    queues_by_path_[queue.path] = &queue;
    (parent ? parent->children[queue.path] : root_) = &queue;
    shares_stale_ = true;
    events_.record({Subject::kQueue, Change::kAdd, dynamic ? Detail::kQueueDynamic : Detail::kNone, &queue.path});
    return queue;
}

void Engine::apply_quota(Queue& queue, const Limit& guaranteed, const Limit& maximum) {
    if (queue.quota.maximum != maximum) {
        const Limit old_maximum = std::exchange(queue.quota.maximum, maximum);
        queue.quota.bounded = maximum.names_any();
        openings_.open(queue.quota.room_gate);
        openings_.open(node_changes_);  // a job that could never fit now may
        overdue_at_risk_ = true;
        // As in YuniKorn, the root tells of the size that the cluster had.
        if (queue.settled)
            events_.record({Subject::kQueue, Change::kSet, Detail::kQueueMax, &queue.path},
                           named_part(queue.parent ? maximum : old_maximum));
    }
    if (queue.guaranteed != guaranteed) {
        queue.guaranteed = guaranteed;
        if (queue.settled)
            events_.record({Subject::kQueue, Change::kSet, Detail::kQueueGuaranteed, &queue.path},
                           named_part(guaranteed));
    }
    shares_stale_ = true;
    ++version_;
    note_gain();
}

void Engine::apply_settings(Queue& queue, const QueueSettings& settings) {
    add_resources(settings.quota.maximum, true);
    const Limit guaranteed = to_limit(settings.quota.guaranteed);
    const Limit old_maximum = queue.quota.maximum;
    const Time old_delay = std::exchange(queue.policy, settings.policy).quota_preemption_delay;
    queue.quota.max_applications = settings.quota.max_applications;
    if (queue.backfills()) track_endings(true);
    if (queue.hold && !queue.backfills()) drop_hold(queue);
    // The root's maximum is the size of the cluster.
    if (queue.parent) apply_quota(queue, guaranteed, to_limit(settings.quota.maximum));
    queue.settled = true;
    review_quota_deadline(queue, old_maximum, old_delay);
}

void Engine::apply_tag_quota(Queue& queue, const QuotaSpec& quota) {
    if (quota.max_applications) {
        queue.quota.max_applications = quota.max_applications;
        openings_.open(queue.quota.application_gate);
    }
    if (quota.guaranteed.names.empty() && quota.maximum.names.empty()) return;
    add_resources(quota.maximum, true);
    const Limit guaranteed = to_limit(quota.guaranteed), maximum = to_limit(quota.maximum);
    const bool reorders = guaranteed != queue.guaranteed;
    if (reorders || maximum != queue.quota.maximum) apply_quota(queue, guaranteed, maximum);
    if (!reorders) return;
    for (App& app : queue.apps) {
        rank_path(app);
        app.pending.wake_all();  // some may have given up preempting
        wake_app(app);
    }
}

void Engine::plan_sweep() {
    if (sweep_timer_.running()) return;
    timers_.set(sweep_timer_, after(now_ - now_ % kSweepInterval, kSweepInterval), TimerKind::kSweep, nullptr);
}

void Engine::sweep(Queue& queue) {
    for (auto child = queue.children.begin(); child != queue.children.end();) sweep(*(child++)->second);
    if (!(queue.dynamic || queue.draining) || !queue.children.empty() || !queue.apps.empty()) return;
    for (const Pass pass : kPasses) queue.parent->child_order[pass].erase(queue);
    set_quota_deadline(queue, kNever);
    openings_.forget(queue.quota);
    openings_.forget(queue.guarantee_gate);
    queue.parent->children.erase(queue.path);
    queues_by_path_.erase(queue.path);
    events_.record(
        {Subject::kQueue, Change::kRemove, queue.dynamic ? Detail::kQueueDynamic : Detail::kNone, &queue.path});
    queues_.retire(queue, events_.next_id());
}

}  // namespace yk
