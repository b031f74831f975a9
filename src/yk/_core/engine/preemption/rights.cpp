#include "preemption/rights.hpp"

namespace yk {

bool is_protected(const Queue& queue, Row lacking) {
    if (!queue.guaranteed.names_any() || queue.is_out_of_budget()) return false;
    const bool names_the_lack = names_any_of(queue.guaranteed, lacking);
    for (size_t r = 0; r < lacking.size(); ++r) {
        if ((lacking[r] > 0 || !names_the_lack) && queue.quota.settled(r) > queue.guaranteed[r]) return false;
    }
    return true;
}

Rights::Rights(State& state, const Members& job, Moment& moment)
    : state_(state),
      job_(job),
      app_(*job.front()->app),
      total_(total_size(job)),
      priority_(std::ranges::min(job, {}, &Ask::priority)->priority),
      moment_(moment),
      is_listed_(state.queues.slots()) {}

Time Rights::time() const { return moment_.at; }

// The search ends at a queue whose maximum has no room for the job: a cover's victims are outside it, so evicting them
// would free nothing there.
const Queue* Rights::find_cover() const {
    if (app_.queue->is_out_of_budget()) return nullptr;
    for (const Queue* queue = app_.queue; queue->parent; queue = queue->parent) {
        if (!is_zero(queue->quota.settled_lack(total_))) return nullptr;
        if (names_any_of(queue->guaranteed, total_) && queue->guarantees(total_)) return queue;
    }
    return nullptr;
}

void Rights::add_leaf(const Queue& leaf) {
    if (!leaf.allocations || is_listed_[leaf.slot]) return;
    is_listed_[leaf.slot] = true;
    leaves_.push_back(&leaf);
}

bool Rights::add_borrowers() {
    const Queue* cover = find_cover();
    if (!cover || (!app_.is_native && !yunikorn_.emplace(state_, *job_.front()).entitles_to(total_))) return false;
    cover_ = cover;
    const Queue* fence = app_.queue;
    while (fence->parent && fence->policy.preemption != PreemptionPolicy::kFence) fence = fence->parent;
    for (const auto& [_, queue] : state_.queues.by_path) {
        if (queue->allocations && queue->policy.preemption != PreemptionPolicy::kDisabled && queue->is_within(*fence) &&
            !queue->is_within(*cover) && might_borrow(*queue))
            add_leaf(*queue);
    }
    return true;
}

// A quick test to skip whole leaves. False if a queue on the leaf's path is within its guarantee, and that guarantee
// names every resource that the job could be owed.
bool Rights::might_borrow(const Queue& leaf) const {
    const Amount anything(total_.size());
    for (const Queue* queue = &leaf; !cover_->is_within(*queue); queue = queue->parent) {
        bool names_all = true;
        for (size_t r = 0; r < total_.size(); ++r)
            names_all &= !total_[r] || !cover_->guaranteed.names(r) || queue->guaranteed.names(r);
        if (names_all && is_protected(*queue, anything)) return false;
    }
    return true;
}

bool Rights::add_own_queue() {
    const Queue& leaf = *app_.queue;
    if (leaf.policy.preemption == PreemptionPolicy::kDisabled) return false;
    may_displace_ = leaf.effective.by_priority;
    may_shrink_gangs_ = leaf.surpluses && app_.has_yet_to_start();
    if (may_shrink_gangs_ || (may_displace_ && leaf.lowest_running_priority < priority_)) add_leaf(leaf);
    return includes_own_queue();
}

void Rights::add_all_of_no_higher_priority() {
    requires_node_ = true;
    for (const auto& [_, queue] : state_.queues.by_path) add_leaf(*queue);
}

bool Rights::yields_in_own_queue(const Ask& task) const {
    const App& other = *task.app;
    if (&other == &app_ && (other.min_members || other.placeholders || other.pending_placeholders)) return false;
    // A gang that has evicted others starts first, or they would have gone for nothing.
    if (other.is_native && other.claims && takes_gang_along(task)) return false;
    if (may_displace_ && task.priority < priority_) return true;
    return may_shrink_gangs_ && other.min_members && other.missing() < 0 && task.priority <= priority_;
}

bool Rights::may_go(const Ask& task) const {
    const Queue& leaf = *task.app->queue;
    if (!is_listed_[leaf.slot] || task.requires_node()) return false;
    const bool yields = requires_node_        ? task.priority <= priority_
                        : &leaf == app_.queue ? yields_in_own_queue(task)
                                              : !yunikorn_ || yunikorn_->may_evict(task);
    return yields && moment_.has_reached(safe_until(task));
}

// If the job is guaranteed a resource that it lacks, only a guarantee of a lacking resource protects the task. For
// example, a guarantee of cores is no protection from a job that is owed GPUs.
bool Rights::is_borrowed(const Ask& task, Row lacking) const {
    if (requires_node_ || task.app->queue == app_.queue) return true;
    if (!is_listed_[task.app->queue->slot]) return false;
    const bool is_owed = names_any_of(cover_->guaranteed, lacking);
    for (const Queue* queue = task.app->queue; !cover_->is_within(*queue); queue = queue->parent) {
        if ((!is_owed || names_any_of(queue->guaranteed, lacking)) && is_protected(*queue, lacking)) return false;
    }
    return true;
}

}  // namespace yk
