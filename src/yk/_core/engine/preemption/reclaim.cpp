// YuniKorn's eviction of borrowers for one ask within its guarantee: first for room on a node, then in its quotas.
#include "preemption/aims.hpp"
#include "preemption/effort.hpp"
#include "preemption/guarantee.hpp"
#include "preemption/plans.hpp"
#include "preemption/victim_search.hpp"

namespace yk {

namespace {

class Reclaim {
  public:
    Reclaim(Placer& placer, Ask& ask, Moment& moment)
        : placer_(placer),
          state_(placer.state),
          ask_(ask),
          moment_(moment),
          guarantee_(state_, ask),
          search_(ask.minds_neighbours()) {}

    bool is_entitled() { return !ask_.app->queue->is_out_of_budget() && guarantee_.entitles_to(ask_.size()); }

    std::optional<Plan> plan() {
        if (guarantee_.borrowers().empty() || !fits_limits()) return std::nullopt;
        Members victims;
        Node* chosen = choose_node(victims);
        if (!chosen) return std::nullopt;
        const auto suffice = [&] { return fits_quotas() && evaluate(*ask_.shape, *chosen, kOnOwnNode); };
        if (!add_victims_for_quotas(victims) || victims.empty() || !suffice()) return std::nullopt;
        start_over();
        std::ranges::sort(victims, {}, [](const Ask* victim) { return cost(*victim); });
        size_t left = victims.size();
        search_.evict_needed(victims, [&](const Members& spared) {
            const bool may_stay = left > spared.size() && suffice();
            if (may_stay) left -= spared.size();
            return may_stay;
        });
        // It may be entitled only by what it could win back from its siblings, which these victims need not be.
        if (!guarantee_.covers(ask_.size())) return std::nullopt;
        return Plan{{{&ask_, chosen}}, search_.victims()};
    }

    // Those that opted out go last, originators before them, whole gangs before those, and otherwise the newest first.
    static std::tuple<bool, bool, bool, Time, uint64_t> cost(const Ask& task) {
        return {!task.preemptible, task.originator, takes_gang_along(task), -task.created, ~task.arrival};
    }
    bool may_go(const Ask& task) const { return guarantee_.may_evict(task) && moment_.has_reached(safe_until(task)); }
    bool is_met() const { return node_ ? bool(evaluate(*ask_.shape, *node_, kOnOwnNode)) : fits_quotas(); }
    // The asking queue's guarantee must have room for all of a victim.
    bool helps(Ask& task) {
        if (node_ && effort_.rules_out(*task.app)) return false;
        if (!share_a_resource(ask_.size(), task.size()) ||
            !(node_ ? makes_way(task, *ask_.shape, *node_, aim_) : helps_in_quotas(task)) ||
            !guarantee_.is_borrowed(task) || guarantee_.could_evict_back(task))
            return false;
        const size_t before = search_.savepoint();
        search_.charge(task, kRefund);
        const bool covered = guarantee_.covers(task.size());
        search_.roll_back(before);
        return covered;
    }
    bool take(const Ask& victim, const Members&) {
        add(guarantee_.taken, victim.size());
        return true;
    }

  private:
    void start_over() {
        search_.roll_back(0);
        guarantee_.taken.reset();
    }

    // The node that needs the fewest victims, and the first by name among equals.
    Node* choose_node(Members& victims) {
        // A node with room is of use only to an ask that a quota holds back.
        const size_t least = quota_obstacle(ask_) && has_room(placer_, *ask_.shape) ? 0 : 1;
        Amount largest(state_.width());
        for (const Queue* queue : guarantee_.borrowers()) raise_to(largest, queue->largest_allocation);
        size_t most = SIZE_MAX - 1;
        Node* best = nullptr;
        auto candidates = candidates_for(*this);
        for (Node* node : state_.nodes.all()) {
            if (node->promised || !is_usable(*node) || fewest_victims(lack_on(*ask_.shape, *node), largest) > most)
                continue;
            node_ = node;
            const bool has_room = is_met();
            if (!has_room && ask_.minds_neighbours() && !could_be_cleared(*ask_.shape, *node)) continue;
            const auto clear_for = [&](const Aim& aim) {
                if (aim.least.tasks > most) return false;
                aim_ = aim.devices;
                candidates.heap.clear();
                if (!has_room) candidates.add(node->asks);
                state_.budget.spend(!has_room);
                if ((has_room || could_free_enough(candidates.heap, *node)) && search_.run(candidates, *this, most)) {
                    best = node;
                    victims = search_.victims();
                    most = victims.size() - 1;
                } else {
                    note_failure();
                }
                start_over();
                return best && victims.size() <= least;
            };
            const auto price = [&](Ask& task) {
                return may_go(task) && guarantee_.is_borrowed(task) ? std::optional(Cost{.tasks = 1}) : std::nullopt;
            };
            if (ask_.shape->needs_devices ? std::ranges::any_of(device_aims(*ask_.shape, *node, price), clear_for)
                                          : clear_for({}))
                break;
        }
        node_ = nullptr;
        return best;
    }

    void note_failure() {
        if (search_.savepoint() <= Effort::kSmallGang) return;
        effort_.note_in_vain(search_.savepoint());
        std::set<const App*> gangs;
        for (const Ask& task : node_->asks) {
            if (task.state == AskState::kReleasing && task.app->releasing > Effort::kSmallGang && task.app->min_members)
                gangs.insert(task.app);
        }
        for (const App* gang : gangs) effort_.note_failure(*gang);
    }

    // Finding that out by evicting is slow where a candidate takes a large gang along.
    bool could_free_enough(const auto& candidates, const Node& node) const {
        Amount room{Row(node.free)};
        for (const auto& [_, task] : candidates) add(room, task->size());
        return fits(ask_.size(), room);
    }

    // Another's reservation keeps us off a node, unless it is ordinary, ancient and of lower priority.
    bool is_usable(const Node& node) const {
        if (const Reservation* reservation = node.reservations.front(); reservation && reservation->ask != &ask_) {
            const Ask& other = *reservation->ask;
            if (other.priority >= ask_.priority || other.has_preempted || other.requires_node() ||
                !moment_.has_reached(after(other.created, kReservationTimeout + kReservationDelay + 1)))
                return false;
        }
        return node.schedulable && !node.claims && evaluate(*ask_.shape, node, kCapacity);
    }

    // Leaves all of them evicted.
    bool add_victims_for_quotas(Members& victims) {
        for (Ask* victim : victims) search_.evict(*victim);
        if (fits_quotas()) return true;
        start_over();
        auto candidates = candidates_for(*this);
        for (const Queue* queue : guarantee_.borrowers()) {
            for (const App& app : queue->apps) candidates.add(app.asks);
        }
        std::erase_if(candidates.heap,
                      [&](const auto& entry) { return !share_a_resource(ask_.size(), entry.second->size()); });
        state_.budget.spend(candidates.heap.size() / 16);
        for (Ask* victim : victims) search_.evict(*victim);
        const bool is_met = search_.run(candidates, *this);
        victims = search_.victims();
        return is_met;
    }

    bool helps_in_quotas(const Ask& task) const {
        for (const Queue* queue = ask_.app->queue; queue; queue = queue->parent) {
            if (task.app->queue->is_within(*queue) && share_a_resource(quota_shortfall(*queue), task.size()))
                return true;
        }
        return false;
    }

    // Room that earlier preemptions count on is not free, even where their victims did not have to provide it.
    Amount quota_shortfall(const Queue& queue) const {
        Amount room(state_.width());
        const Quota& quota = queue.quota;
        for (size_t r = 0; r < room.size(); ++r)
            room[r] = quota.maximum[r] - std::max(quota.used[r] - quota.claimed[r], quota.settled(r));
        return shortfall(ask_.size(), room);
    }

    bool fits_quotas() const {
        for (const Queue* queue = ask_.app->queue; queue; queue = queue->parent) {
            if (queue->quota.bounded && !is_zero(quota_shortfall(*queue))) return false;
        }
        return true;
    }

    // No victim is taken for a user's or group's limit, but other asks that have evicted count on its room.
    bool fits_limits() const {
        return std::ranges::all_of(ask_.app->accounts, [&](const Account* account) {
            Amount used = account->used;
            add(used, account->promised);
            return fits_under(ask_.size(), account->maximum, used);
        });
    }

    Placer& placer_;
    State& state_;
    Ask& ask_;
    Moment& moment_;
    Guarantee guarantee_;
    VictimSearch search_;
    SearchEffort so_far_;
    Effort effort_{so_far_, 1};
    const Node* node_ = nullptr;  // on which room is sought; null when it is sought in the quotas
    DeviceSet aim_;
};

}  // namespace

Eviction plan_reclaim(Placer& placer, Ask& ask, Moment& moment) {
    Reclaim reclaim(placer, ask, moment);
    return reclaim.is_entitled() ? Eviction{reclaim.plan(), true, false} : Eviction{};
}

}  // namespace yk
