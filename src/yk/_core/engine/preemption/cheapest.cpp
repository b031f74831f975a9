// Plans the cheapest evictions that let a job start: for each member the cheapest of all nodes, then for its quotas.
//
// Tasks that are leaving count as gone, and claims as started. For one ask that lacks only a node the result is exact.
#include "placement/topology/compact.hpp"
#include "preemption/domains.hpp"
#include "preemption/plans.hpp"
#include "preemption/seating.hpp"
#include "preemption/sparing.hpp"

namespace yk {

namespace {

class Planner {
  public:
    Planner(Placer& placer, const Members& job, const Packing& packing, const Rights& rights, Slice& slice)
        : placer_(placer),
          state_(placer.state),
          job_(job),
          app_(*job.front()->app),
          rights_(rights),
          packing_(packing),
          slice_(slice),
          total_(total_size(job)),
          minds_(any_minds_neighbours(job)),
          prices_(state_, rights.time()) {}

    std::optional<Plan> plan() {
        Transaction leaving(minds_);
        const NodeList& nodes = state_.nodes.all();
        for (const Node* node : fetched_ahead(nodes)) leaving.vacate_leaving(*node);

        if (!app_.topology) return plan_among(nodes);
        std::optional<Plan> plan =
            plan_by_domain(state_, *app_.topology,
                           {prices_,
                            [&](const Domain& domain) {
                                return packing_.might_fit(domain.nodes, kUsable) ? bounds_.of(domain) : std::nullopt;
                            },
                            [&](const NodeList& some) { return plan_among(some); },
                            [&](const NodeList& some) { return count_homeless(some, packing_.groups()[0], kFree); }});
        if (plan) put_in_rank_order(state_.nodes, plan->placements);
        return plan;
    }

  private:
    std::optional<Plan> plan_among(const NodeList& among) {
        // What the quotas lack hardly depends on the domain, and each look at them visits every task.
        constexpr size_t kQuotaFailures = 16;
        if (slice_.effort().quota_failures >= kQuotaFailures) return std::nullopt;
        const auto plan_on = [&](const NodeList& nodes) {
            // A victim inside a full queue makes room there and on its node at once.
            for (const Queue* queue = app_.queue; queue; queue = queue->parent) {
                if (!queue->parent || !is_zero(queue->quota.settled_lack(total_))) go_on_trying(nodes, *queue);
            }
            return best_.has_value();
        };
        if (!plan_on(among)) {
            slice_.spend(packing_.steps_to_sort_into_domains(among));
            packing_.try_each_domain(among, kUsable, plan_on);
        }
        if (!best_ && packing_.is_uniform()) try_all_at_once(among);
        return std::exchange(best_, std::nullopt);
    }

    // The cheapest victims for one member or quota may bring their queue down to its guarantee, or their gang to its
    // minimum, and so shield those that the next needs. Where tasks are few, their combinations can be searched.
    void try_all_at_once(const NodeList& among) {
        constexpr size_t kFew = 64;
        size_t tasks = 0;
        for (const Queue* leaf : rights_.leaves()) tasks += leaf->allocations;
        if (tasks == 0 || tasks > kFew) return;
        RoomForJob goal(prices_, rights_, job_, usable_nodes(among));
        if (goal.nodes.empty() || !would_all_suffice(goal)) return;
        for (const Queue* leaf : rights_.leaves()) {
            for (const App& app : leaf->apps) goal.consider(app.asks);
        }
        state_.budget.spend(tasks);
        if (const auto choice = goal.choose()) {
            UnfinishedEviction::Try unrecorded;
            slice_.note_setback();  // should it end here
            try_with(goal.nodes, *state_.queues.root, unrecorded, choice->victims);
        }
    }

    // The nodes with tasks that may be evicted, and at most one node with free room for each member.
    NodeList usable_nodes(const NodeList& among) const {
        NodeList usable;
        size_t others = 0;
        for (Node* node : among) {
            if (!bounds_.least_offer(*job_[0], *node)) continue;
            bool has_victims = false;
            for (const Ask& task : node->asks) has_victims |= task.state == AskState::kRunning && rights_.may_go(task);
            if (has_victims || (fits(job_[0]->size(), node->free) && ++others <= job_.size())) usable.push_back(node);
        }
        return usable;
    }

    bool would_all_suffice(const RoomForJob& goal) const {
        Transaction transaction(false);
        Members all;
        for (const Queue* leaf : rights_.leaves()) {
            for (const App& app : leaf->apps) {
                for (Ask& task : app.asks) {
                    if (task.state == AskState::kRunning && goal.may_go(task)) all.push_back(&task);
                }
            }
        }
        for (Ask* task : all) transaction.evict(*task);
        return goal.is_met();
    }

    void go_on_trying(const NodeList& nodes, const Queue& inside) {
        UnfinishedEviction::Try& record = slice_.try_with(nodes, inside);
        if (record.has_failed || try_with(nodes, inside, record)) return;
        slice_.note_failure(record);
    }

    bool try_with(const NodeList& nodes, const Queue& inside, UnfinishedEviction::Try& record,
                  const Members& first_victims = {}) {
        VictimSearch search(minds_);
        Seating seating({placer_, packing_, rights_, prices_, bounds_, effort_, slice_}, search, nodes, inside, record);
        for (Ask* victim : first_victims) seating.evict(*victim);
        if (!seating.seat_all()) return false;
        if (slice_.has_seen_gains() && first_victims.empty() && !seating.move_to_free_room()) return false;
        for (Ask* member : job_) search.charge(*member, kRefund);
        const bool has_quota = clear_quotas(search);
        slice_.effort().quota_failures += !has_quota;
        if (!has_quota) return false;
        Plan plan = search.plan();
        search.roll_back(0);
        if (!spare_needless_victims(plan, prices_, total_, state_.budget)) return false;
        if (!best_ || prices_.of(plan.victims) < prices_.of(best_->victims)) best_ = std::move(plan);
        return true;
    }

    bool clear_quotas(Transaction& transaction) const {
        for (const Queue* queue = app_.queue; queue; queue = queue->parent) {
            RoomInQueue goal(prices_, rights_, *queue, total_);
            if (goal.is_met()) continue;
            for (const Queue* leaf : rights_.leaves()) {
                if (!leaf->is_within(*queue)) continue;
                for (const App& app : leaf->apps) goal.consider(app.asks);
                state_.budget.spend(leaf->allocations / 16);
                slice_.spend(leaf->allocations / 4);
            }
            const std::optional<Clearing::Choice> choice = goal.choose();
            if (!choice) return false;
            for (Ask* victim : choice->victims) transaction.evict(*victim);
        }
        return true;
    }

    Placer& placer_;
    State& state_;
    const Members& job_;
    const App& app_;
    const Rights& rights_;
    const Packing& packing_;
    Slice& slice_;
    const Amount total_;
    const bool minds_;
    const Prices prices_;
    Bounds bounds_{placer_, job_, rights_, prices_};
    Effort effort_{slice_.effort(), job_.size()};
    std::optional<Plan> best_;
};

}  // namespace

// Whether `clearable` knows of an earlier failure must have no bearing on the slices.
Eviction plan_cheapest(Placer& placer, const Members& job, const Rights& rights, bool may_pause) {
    State& state = placer.state;
    placer.holds.plan();
    Slice slice(state, job, rights.includes_own_queue(), may_pause);
    const Packing packing(state.nodes, job);
    const bool may_rule_out = slice.is_first() && !job[0]->requires_node();
    if (may_rule_out && placer.clearable.is_known_to_be_too_little(rights.leaves(), counted(packing.groups())))
        return {};
    const ptrdiff_t steps = state.budget.steps;
    try {
        if (std::optional<Plan> plan = Planner(placer, job, packing, rights, slice).plan()) return {std::move(plan)};
    } catch (const Slice::Over&) {
        if (!may_rule_out || !placer.clearable.is_too_little(rights.leaves(), counted(packing.groups()))) {
            slice.keep();
            return {.plan = {}, .is_unfinished = true};
        }
    }
    const bool was_dear =
        !slice.is_first() || steps - state.budget.steps > std::min(std::ssize(state.nodes.by_name), kStepsInASlice);
    if (was_dear && !job[0]->requires_node() && !state.budget.is_strict) placer.clearable.measure(rights.leaves());
    return {};
}

}  // namespace yk
