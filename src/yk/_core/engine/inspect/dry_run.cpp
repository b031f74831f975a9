#include "inspect/dry_run.hpp"

#include "queueing/accounts.hpp"
#include "queueing/ranking.hpp"

namespace yk {

namespace {

constexpr size_t kMostStepsToBuild = 35'000, kMostTasksCounted = 20'000;
constexpr size_t kMostNodesLookedAt = 100'000, kNodesInAStep = 3;

// With what it takes to drop the task again. What an earlier task has brought along costs little.
size_t steps_to_build(const Ask& task, const AskRequest& request) {
    const auto steps_for = [](const auto* part, std::string_view text) {
        return part && part->users == 1 ? 3 + text.size() / 16 : text.size() / 2048;
    };
    return (task.shape->users == 1) + 2 * bool(task.constraints) + request.traits.labels.size() / 256 +
           steps_for(task.selector(), request.selector) + steps_for(task.rules(), request.traits.rules);
}

}  // namespace

DryRun::DryRun(Placer& placer, const AppRequest& request)
    : placer_(placer), state_(placer.state), total_(state_.asks.total) {
    // Whatever is worked out now is kept, and so must not see the job's quota.
    refresh_shares(state_);
    placer.shapes.refresh_guards();
    placer.holds.plan();
    placer.shapes.neighbours().limit_counting(kMostTasksCounted,
                                              std::max(kMostNodesLookedAt, 2 * state_.nodes.by_name.size()));
    transaction_.on_roll_back([&placer] { placer.shapes.neighbours().limit_counting(SIZE_MAX, SIZE_MAX); });
    Queue* nearest = state_.closed ? nullptr : state_.queues.nearest(request);
    if (!nearest) {
        status_ = state_.closed ? Status::kPartitionRemoved : Status::kUnknownQueue;
        return;
    }
    if ((status_ = state_.nodes.topology.check(request)) != Status::kOk) return;
    app_.queue = nearest->path == request.queue ? nearest : &new_queue_;
    if (app_.queue == &new_queue_) {
        new_queue_.attach(request.queue, nearest, state_.width());
        new_queue_.policy = request.create->policy;
        new_queue_.inherit();
        set_quota(new_queue_, request.create->quota, true);
    }
    if (request.tag_quota) set_quota(*app_.queue, *request.tag_quota, request.tag_quota->has_amounts());
    app_.fill_in(request, state_.width(), state_.now, state_.arrivals);
    app_.mind_topology(request.required_topology, request.preferred_topology, state_.nodes.topology);
    app_.state = AppState::kAccepted;
    app_.is_native = app_.queue->is_native;
    if (app_.queue->effective.half_life) {
        const auto known = state_.past_use.by_owner.find({app_.queue->path, app_.user});
        app_.user_use = known == state_.past_use.by_owner.end() ? &new_user_ : &known->second;
    }
    app_.age = {app_.submitted, app_.arrival};
    state_.events.quietly([&] { open_accounts(state_, app_); });
    transaction_.on_roll_back([this] { close_accounts(state_, app_); });
}

// A resource that the partition has never heard of bounds nothing that could run.
void DryRun::set_quota(Queue& queue, const QuotaSpec& quota, bool amounts_too) {
    if (quota.max_applications) transaction_.set(queue.quota.max_applications, quota.max_applications);
    if (!amounts_too) return;
    transaction_.set(queue.guaranteed, state_.resources.known_part<Limit>(quota.guaranteed));
    transaction_.set(queue.quota.maximum, state_.resources.known_part<Limit>(quota.maximum));
    transaction_.set(queue.quota.bounded, queue.quota.maximum.names_any());
}

void DryRun::add_task(const AskRequest& request) {
    if (status_ == Status::kOk)
        status_ = is_zero(request.size.values) ? Status::kEmptyAsk : state_.resources.check_task(request.size, total_);
    if (status_ != Status::kOk) return;
    for (size_t i = 0; i < request.size.values.size(); ++i) {
        if (request.size.values[i] && state_.resources.column_of(request.size, i) == ResourceNames::kUnknown)
            unknown_resource_ = request.size.names[i];
    }
    const auto size = state_.resources.known_part<Amount>(request.size);
    add(total_, size);
    ++count_;
    if (is_left_unbuilt() && !tasks_.empty()) return;
    Ask& task = tasks_.emplace_back();
    task.app = &app_;
    task.key = std::to_string(tasks_.size() - 1);
    task.arrival = state_.arrivals + tasks_.size();
    placer_.shapes.admit(task, request, size);
    transaction_.on_roll_back([this, &task] { placer_.shapes.drop(task); });
    steps_ += steps_to_build(task, request);
    task.created = state_.now;
    app_.priority = std::max(app_.priority, task.priority);
}

size_t DryRun::steps_taken() const {
    const Neighbours& neighbours = placer_.shapes.neighbours();
    return steps_ + tasks_.size() / 4 + neighbours.nodes_looked_at() / kNodesInAStep +
           (kMostTasksCounted - neighbours.tasks_left_to_count()) / 2;
}

bool DryRun::is_left_unbuilt() const {
    return is_too_large_to_assess(count_) || steps_taken() > kMostStepsToBuild ||
           placer_.shapes.neighbours().is_any_hollow();
}

bool DryRun::is_worth_building_again() const {
    const Neighbours& neighbours = placer_.shapes.neighbours();
    const bool took_many_looks = neighbours.nodes_looked_at() > kMostNodesLookedAt / 4;
    return status_ == Status::kOk && !is_too_large_to_assess(count_) &&
           (neighbours.awaits_indexing() || (took_many_looks && neighbours.has_kept_any()));
}

found::Assessment DryRun::assess() {
    found::Assessment nothing;
    if (!unknown_resource_.empty()) nothing.findings.push_back(found::UnknownResource{unknown_resource_});
    if (status_ != Status::kOk || tasks_.empty() || !unknown_resource_.empty()) return nothing;
    app_.min_members = static_cast<uint32_t>(tasks_.size());
    set_rank(app_);
    Members job;
    for (Ask& task : tasks_) job.push_back(&task);
    std::ranges::sort(job, InAskOrder{});
    Amount total = total_;
    subtract(total, state_.asks.total);
    Advisor advisor(placer_);
    // Which holds bind it depends on where its queue would stand.
    if (app_.is_native) suppose_pending(transaction_, placer_, app_, total);
    return is_left_unbuilt() ? advisor.assess_quotas_alone(*job[0], count_, total)
                             : advisor.assess_new(job, steps_taken());
}

}  // namespace yk
