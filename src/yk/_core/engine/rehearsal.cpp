#include "rehearsal.hpp"

namespace yk {

Rehearsal::Rehearsal(Engine& engine, const AppRequest& request) : engine_(engine), total_(engine.total_asked_) {
    engine.refresh_index();
    engine.refresh_shares();
    engine.plan_holds();
    Queue* nearest = engine.closed_ ? nullptr : engine.nearest_queue(request);
    if (!nearest) {
        status_ = engine.closed_ ? Status::kPartitionRemoved : Status::kUnknownQueue;
        return;
    }
    enter_queue(request, *nearest, nearest->path == request.queue);
    app_.queue_path = request.queue;
    app_.user = request.user;
    for (const std::string_view group : split(request.groups, kEndOfItem)) app_.groups.emplace_back(group);
    app_.state = AppState::kAccepted;
    app_.submitted = engine.now_;
    app_.arrival = engine.arrivals_;
    app_.age = {app_.submitted, app_.arrival};
    app_.allocated = app_.placeholder_allocated = app_.held = Amount(engine.width());
    engine.events_.quietly([&] { engine.open_accounts(app_); });
}

Rehearsal::~Rehearsal() {
    for (auto task = tasks_.rbegin(); task != tasks_.rend(); ++task) {
        engine_.drop_constraints(**task);
        std::ranges::fill(engine_.sizes_[(*task)->slot], 0);
        engine_.asks_.give_back(**task);
    }
    engine_.close_accounts(app_);
    if (restore_quota_) restore_quota_();
}

// A resource that the partition has never heard of bounds nothing that could run.
Limit Rehearsal::known_part(const NamedAmounts& amounts) const {
    Limit limit(engine_.width());
    for (size_t i = 0; i < amounts.values.size(); ++i) {
        if (const int r = engine_.column_of(amounts, i); r != ResourceNames::kUnknown) limit[r] = amounts.values[i];
    }
    return limit;
}

void Rehearsal::enter_queue(const AppRequest& request, Queue& nearest, bool exists) {
    Queue& queue = *(app_.queue = exists ? &nearest : &new_queue_);
    const auto set_amounts = [&](const QuotaSpec& quota) {
        queue.guaranteed = known_part(quota.guaranteed);
        queue.quota.maximum = known_part(quota.maximum);
        queue.quota.bounded = queue.quota.maximum.names_any();
    };
    if (!exists) {
        queue.path = request.queue;
        queue.parent = &nearest;
        queue.depth = nearest.depth + 1;
        queue.policy = request.create->policy;
        queue.quota.queue = &queue;
        queue.quota.used = queue.preempting = queue.promised = Amount(engine_.width());
        queue.quota.max_applications = request.create->quota.max_applications;
        set_amounts(request.create->quota);
    }
    if (!request.tag_quota) return;
    restore_quota_ = [&queue, guaranteed = queue.guaranteed, maximum = queue.quota.maximum,
                      most = queue.quota.max_applications] {
        queue.guaranteed = guaranteed;
        queue.quota.maximum = maximum;
        queue.quota.bounded = maximum.names_any();
        queue.quota.max_applications = most;
    };
    const QuotaSpec& tags = *request.tag_quota;
    if (tags.max_applications) queue.quota.max_applications = tags.max_applications;
    if (!tags.guaranteed.names.empty() || !tags.maximum.names.empty()) set_amounts(tags);
}

void Rehearsal::add_task(const AskRequest& request) {
    if (status_ != Status::kOk) return;
    if (is_zero(request.size.values)) status_ = Status::kEmptyAsk;
    if (status_ != Status::kOk || (status_ = engine_.check_amounts(request.size, total_, {})) != Status::kOk) return;
    Ask& task = engine_.asks_.acquire(engine_.events_.oldest_id());
    tasks_.push_back(&task);
    engine_.sizes_.include(task.slot);
    for (size_t i = 0; i < request.size.values.size(); ++i) {
        if (request.size.values[i] == 0) continue;
        const int r = engine_.column_of(request.size, i);
        if (r == ResourceNames::kUnknown) unknown_resource_ = request.size.names[i];
        if (r != ResourceNames::kUnknown) total_[r] += engine_.sizes_[task.slot][r] = request.size.values[i];
    }
    task.app = &app_;
    task.key = std::to_string(tasks_.size() - 1);
    task.created = engine_.now_;
    task.arrival = engine_.arrivals_ + tasks_.size();
    engine_.describe(task, request);
    app_.priority = std::max(app_.priority, task.priority);
}

std::vector<Finding> Rehearsal::findings() {
    if (status_ != Status::kOk || tasks_.empty()) return {};
    if (!unknown_resource_.empty()) return {{.kind = "unknown_resource", .name = unknown_resource_}};
    app_.min_members = static_cast<uint32_t>(tasks_.size());
    engine_.set_rank(app_);
    Members job = tasks_;
    std::ranges::sort(job, InAskOrder{});
    return Advisor(engine_).assess_new(job);
}

}  // namespace yk
