#include "preemptor.hpp"

namespace yk {

namespace {

constexpr int64_t kNobody = INT64_MIN, kAnybody = INT64_MAX;

bool takes_gang_along(const Ask* ask) { return ask->app->min_members && ask->app->missing() >= 0; }

// Those that opted out go last, originators before them, whole gangs before those, and otherwise the newest first.
bool evicted_before(const Ask* a, const Ask* b) {
    return std::tuple(!a->preemptible, bool(a->originator), takes_gang_along(a), b->created, b->arrival) <
           std::tuple(!b->preemptible, bool(b->originator), takes_gang_along(b), a->created, a->arrival);
}

bool is_overdrawn(const Limit& remaining) {
    return std::ranges::any_of(Row(remaining), [](int64_t left) { return left < 0; });
}

void remove_all(Members& asks, Members unwanted) {
    std::ranges::sort(unwanted);
    std::erase_if(asks, [&](Ask* ask) { return std::ranges::binary_search(unwanted, ask); });
}

}  // namespace

Preemptor::Preemptor(Engine& engine, const Ask& ask, bool for_gang, const std::vector<Node*>* nodes)
    : engine_(engine),
      ask_(ask),
      leaf_(*ask.app->queue),
      size_(engine.size_of(ask)),
      for_gang_(for_gang),
      minds_neighbours_(minds_neighbours(ask)),
      nodes_(nodes),
      largest_victim_(engine.width()) {}

std::optional<Preemptor::Plan> Preemptor::plan() {
    Plan plan;
    if (!is_guaranteed(size_) || (victim_queues_.empty() && !for_gang_) || !fits_limits() || !choose_node(plan))
        return std::nullopt;
    if (!fits_quotas(plan.victims)) add_victims_for_quotas(plan);
    if ((plan.victims.empty() && !for_gang_) || !fits_quotas(plan.victims) || !fits_node(plan)) return std::nullopt;
    spare_needless_victims(plan);
    return plan;
}

// Victims come from below the first fence on the way up, or the first queue that the ask would overfill.
void Preemptor::find_victim_queues() {
    int64_t priority = ask_.priority;
    const Queue* fence = &leaf_;
    for (;; fence = fence->parent) {
        priority = (fence->policy.priority_fence ? 0 : priority) + fence->policy.priority_offset;
        path_priorities_.emplace_back(fence, priority);
        bool overfilled = false;
        for (const Queue* above = fence; above; above = above->parent) {
            overfilled |= !fits_under(size_, above->quota.maximum, fence->quota.used);
        }
        if (!fence->parent || fence->policy.preemption == PreemptionPolicy::kFence || overfilled) break;
    }
    priority_ceilings_.assign(engine_.queues_.slots(), kNobody);
    descend(*fence, priority, false);
}

void Preemptor::descend(const Queue& queue, int64_t priority, bool fenced) {
    if (&queue == &leaf_) return;
    if (queue.allocations > 0 && queue.policy.preemption != PreemptionPolicy::kDisabled &&
        (fenced || queue.lowest_running_priority <= priority)) {
        const Limit remaining = remaining_guarantee(queue);
        if (!remaining.names_any() || is_overdrawn(remaining)) {
            victim_queues_.push_back(&queue);
            priority_ceilings_[queue.slot] = fenced ? kAnybody : priority;
            raise_to(largest_victim_, queue.largest_allocation);
        }
    }
    for (const auto& [_, child] : queue.children) {
        const auto on_path = std::ranges::find(path_priorities_, child, [](const auto& entry) { return entry.first; });
        if (on_path != path_priorities_.end()) {
            descend(*child, on_path->second, fenced);
        } else if (!child->policy.priority_fence) {
            descend(*child, priority - child->policy.priority_offset, fenced);
        } else if (child->policy.priority_offset <= priority) {
            descend(*child, priority, true);
        }
    }
}

bool Preemptor::may_go(const Ask& victim) const {
    return victim.state == AskState::kRunning && victim.priority <= priority_ceilings_[victim.app->queue->slot] &&
           !victim.requires_node();
}

bool Preemptor::is_candidate(const Ask& victim) const {
    return may_go(victim) && share_a_resource(size_, engine_.size_of(victim));
}

std::vector<Ask*> Preemptor::all_candidates() const {
    std::vector<Ask*> candidates;
    for (const Queue* queue : victim_queues_) {
        for (const App& app : queue->apps) {
            for (Ask& ask : app.asks) {
                if (is_candidate(ask)) candidates.push_back(&ask);
            }
        }
    }
    engine_.budget_ -= static_cast<ptrdiff_t>(candidates.size() / 16);
    return candidates;
}

// The least that is left of any guarantee on the leaf's path, under the trial shifts. If the asking leaf has a
// guarantee of its own, its ancestors' guarantees protect nobody from it.
Limit Preemptor::remaining_guarantee(const Queue& leaf) const {
    const bool skip_ancestors = leaf_.guaranteed.names_any();
    Limit remaining(size_.size());
    for (const Queue* queue = &leaf; queue->parent; queue = queue->parent) {
        if (skip_ancestors && queue != &leaf_ && leaf_.is_within(*queue)) break;
        if (!queue->guaranteed.names_any()) continue;
        Amount used = queue->quota.used;
        subtract(used, queue->preempting);
        for (const Shift& shift : shifts_) {
            if (shift.leaf->is_within(*queue)) add(used, shift.amount, shift.sign);
        }
        for (size_t r = 0; r < used.size(); ++r) {
            if (queue->guaranteed.names(r)) remaining[r] = std::min(remaining[r], queue->guaranteed[r] - used[r]);
        }
    }
    return remaining;
}

bool Preemptor::guarantee_covers(Row amount) const {
    const Limit remaining = remaining_guarantee(leaf_);
    for (size_t r = 0; r < amount.size(); ++r) {
        if (amount[r] > 0 && amount[r] > remaining[r]) return false;
    }
    return true;
}

bool Preemptor::is_guaranteed(Row amount) {
    // An own guarantee is the whole measure, so this common refusal needs no look at other queues.
    if (leaf_.guaranteed.names_any() && !guarantee_covers(amount)) return false;
    if (!remaining_guarantee(leaf_).names_any()) return false;
    find_victim_queues();
    if (guarantee_covers(amount)) return true;
    // A leaf that lives on an ancestor's guarantee may win some of it back from its siblings.
    for (const Ask* victim : all_candidates())
        shifts_.push_back({victim->app->queue, engine_.size_of(*victim), kRefund});
    const bool covers = guarantee_covers(amount);
    shifts_.clear();
    return covers;
}

// Moves the victim's usage to the asking queue, on trial, if its own queue is over its guarantee in something that
// the ask wants and the asking queue's guarantee can take it.
bool Preemptor::try_victim(const Ask& victim) {
    const Limit remaining = remaining_guarantee(*victim.app->queue);
    bool over = !remaining.names_any();
    for (size_t r = 0; r < size_.size(); ++r) over |= size_[r] > 0 && remaining[r] < 0;
    if (!over) return false;

    const Row size = engine_.size_of(victim);
    shifts_.push_back({victim.app->queue, size, kRefund});
    if (!for_gang_ && !guarantee_covers(size)) {
        shifts_.pop_back();
        return false;
    }
    shifts_.push_back({&leaf_, size, kCharge});
    return true;
}

// Adds the victim, with the rest of its gang if that cannot spare it, unless that would make more than `most`.
bool Preemptor::take(Ask& victim, Members& victims, size_t most) {
    if (!victim.app->min_members) {
        if (!try_victim(victim)) return false;
        victims.push_back(&victim);
        return true;
    }
    const App& gang = *victim.app;
    if (gang.missing() >= 0 && (gang.tasks - gang.releasing > most || untouchable_.contains(&gang))) return false;
    const size_t shifted = shifts_.size();
    if (!try_victim(victim)) return false;
    const Members unit = Engine::eviction_unit(victim, victims);
    const bool allowed = std::ranges::all_of(unit, [&](const Ask* member) { return may_go(*member); });
    if (!allowed) untouchable_.insert(&gang);
    if (unit.empty() || !allowed || unit.size() > most - victims.size()) {
        shifts_.erase(shifts_.begin() + static_cast<ptrdiff_t>(shifted), shifts_.end());
        return false;
    }
    for (Ask* member : unit) {
        if (member != &victim) shifts_.push_back({victim.app->queue, engine_.size_of(*member), kRefund});
        victims.push_back(member);
    }
    return true;
}

// Another's reservation keeps us off a node, unless it is ordinary, and ancient and of lower priority or in a gang's
// way.
bool Preemptor::is_usable(const Node& node) const {
    if (const Reservation* reservation = node.reservations.front(); reservation && reservation->ask != &ask_) {
        const Ask& holder = *reservation->ask;
        const bool ancient = engine_.now_ - holder.created > kReservationTimeout + kReservationDelay;
        const bool yields = for_gang_ ? holder.priority <= ask_.priority : ancient && holder.priority < ask_.priority;
        if (!yields || holder.has_preempted || holder.requires_node()) return false;
    }
    return node.schedulable && !node.holders && allows(ask_, node) && fits(size_, engine_.capacity_[node.slot]);
}

size_t Preemptor::fewest_victims_possible(Row lack) const {
    size_t fewest = 0;
    for (size_t r = 0; r < lack.size(); ++r) {
        if (lack[r] == 0) continue;
        if (largest_victim_[r] == 0) return SIZE_MAX;
        fewest = std::max(
            fewest, lack[r] <= largest_victim_[r] ? 1 : static_cast<size_t>((lack[r] - 1) / largest_victim_[r]) + 1);
    }
    return fewest;
}

// Takes victims in order until `lack` is made up and none is in the ask's way, passing over those that do not help or
// may not go.
bool Preemptor::choose_victims_on(const Node& node, Amount lack, size_t most, std::vector<Ask*>& victims) {
    victims.clear();
    const auto is_clear = [&] { return is_zero(lack) && (!minds_neighbours_ || neighbours_allow(ask_, node)); };
    if (is_clear()) return true;
    if (minds_neighbours_ && !could_be_cleared(ask_, node)) return false;
    candidates_.clear();
    for (Ask& ask : node.asks) {
        if (is_candidate(ask)) candidates_.push_back(&ask);
    }
    --engine_.budget_;
    std::ranges::sort(candidates_, evicted_before);
    Supposition supposition;
    for (Ask* victim : candidates_) {
        if (victims.size() == most || is_clear()) break;
        const size_t taken = victims.size();
        if (!would_help(*victim, node, lack) || !take(*victim, victims, most)) continue;
        for (const Ask* gone : std::span(victims).subspan(taken)) {
            if (minds_neighbours_) supposition.remove(*gone);
            if (gone->node == &node) lack = shortfall(lack, engine_.size_of(*gone));
        }
    }
    shifts_.clear();
    return is_clear();
}

// The company that the ask needs must stay.
bool Preemptor::would_help(const Ask& victim, const Node& node, Row lack) const {
    const bool frees_room = share_a_resource(lack, engine_.size_of(victim));
    if (!minds_neighbours_) return frees_room;
    return (frees_room || stands_in_way(victim, ask_, node)) && !is_needed_company(victim, ask_, node);
}

// The node that needs the fewest victims, and the first by name among equals.
bool Preemptor::choose_node(Plan& plan) {
    // A node with room is of use only to an ask that a quota holds back.
    const size_t least = engine_.quota_obstacle(ask_) && engine_.find_room(ask_) ? 0 : 1;
    std::vector<Ask*> victims;
    size_t most = SIZE_MAX - 1;
    const std::vector<Node*>& nodes = nodes_ ? *nodes_ : engine_.all_nodes();
    for (size_t i = 0; i < nodes.size(); ++i) {
        // In a wave of preemptions the first nodes are all spoken for, and are passed without being fetched.
        Node* node = nodes[i];
        if (engine_.promised_nodes_[nodes_ ? node->slot : engine_.node_slots_[i]] || !is_usable(*node)) continue;
        const Amount lack = shortfall(size_, engine_.free_[node->slot]);
        if (fewest_victims_possible(lack) > most || !choose_victims_on(*node, lack, most, victims)) continue;
        plan = {node, victims};
        if (victims.size() <= least) break;
        most = victims.size() - 1;
    }
    return plan.node;
}

// Room that earlier preemptions count on is not free, even where their victims did not have to provide it.
Amount Preemptor::quota_shortfall(const Queue& queue, const std::vector<Ask*>& victims) const {
    Amount room(size_.size());
    for (size_t r = 0; r < room.size(); ++r) {
        const int64_t counted_on = std::max<int64_t>(queue.promised[r] - queue.preempting[r], 0);
        room[r] = queue.quota.maximum[r] - queue.quota.used[r] - counted_on;
    }
    for (const Ask* victim : victims) {
        if (victim->app->queue->is_within(queue)) add(room, engine_.size_of(*victim));
    }
    return shortfall(size_, room);
}

bool Preemptor::fits_quotas(const std::vector<Ask*>& victims) const {
    for (const Queue* queue = &leaf_; queue; queue = queue->parent) {
        if (queue->quota.bounded && !is_zero(quota_shortfall(*queue, victims))) return false;
    }
    return true;
}

// No victim is taken for a user's or group's limit, but other asks that have evicted count on its room.
bool Preemptor::fits_limits() const {
    return std::ranges::all_of(ask_.app->accounts, [&](const Account* account) {
        if (!account->bounded) return true;
        Amount used = account->used;
        for (const Reservation& reservation : engine_.reservations_) {
            if (reservation.promised && is_charged_to(*reservation.ask->app, *account))
                add(used, engine_.size_of(*reservation.ask));
        }
        return fits_under(size_, account->maximum, used);
    });
}

bool Preemptor::fits_node(const Plan& plan) const {
    Amount room(engine_.free_[plan.node->slot]);
    for (const Ask* victim : plan.victims) {
        if (victim->node == plan.node) add(room, engine_.size_of(*victim));
    }
    return fits(size_, room) && suits_without(ask_, *plan.node, plan.victims);
}

void Preemptor::add_victims_for_quotas(Plan& plan) {
    std::vector<Ask*> candidates = all_candidates();
    remove_all(candidates, plan.victims);
    for (const Ask* victim : plan.victims) shifts_.push_back({victim->app->queue, engine_.size_of(*victim), kRefund});
    // A heap, since the first few nearly always suffice.
    const auto evicted_after = [](const Ask* a, const Ask* b) { return evicted_before(b, a); };
    std::ranges::make_heap(candidates, evicted_after);
    while (!candidates.empty() && !fits_quotas(plan.victims)) {
        std::ranges::pop_heap(candidates, evicted_after);
        Ask* victim = candidates.back();
        candidates.pop_back();
        bool helps = false;
        for (const Queue* queue = &leaf_; queue && !helps; queue = queue->parent) {
            helps = victim->app->queue->is_within(*queue) &&
                    share_a_resource(quota_shortfall(*queue, plan.victims), engine_.size_of(*victim));
        }
        if (helps) take(*victim, plan.victims, SIZE_MAX);
    }
    shifts_.clear();
}

void Preemptor::spare_needless_victims(Plan& plan) const {
    std::ranges::sort(plan.victims, evicted_before);
    spare_needless(plan.victims, [&](const Members& spared) {
        Plan smaller = plan;
        remove_all(smaller.victims, spared);
        return !smaller.victims.empty() && fits_node(smaller) && fits_quotas(smaller.victims);
    });
}

void spare_needless(Members& victims, const std::function<bool(const Members&)>& may_stay) {
    std::unordered_map<const App*, Members> gangs;
    for (Ask* victim : victims) {
        if (victim->app->min_members) gangs[victim->app].push_back(victim);
    }
    for (Ask* victim : Members(victims.rbegin(), victims.rend())) {
        Members spared{victim};
        if (const auto gang = gangs.find(victim->app); gang != gangs.end()) {
            if (gang->second.empty()) continue;  // tried already, as a whole
            if (std::ssize(gang->second) > -victim->app->missing()) spared = std::exchange(gang->second, {});
        }
        if (may_stay(spared)) remove_all(victims, std::move(spared));
    }
}

}  // namespace yk
