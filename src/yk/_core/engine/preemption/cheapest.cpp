// Plans the cheapest evictions that let a job start: for each member the cheapest of all nodes, then for its quotas.
//
// Tasks that are leaving count as gone, and claims as started. For one ask that lacks only a node the result is exact.
#include "placement/topology/compact.hpp"
#include "preemption/aims.hpp"
#include "preemption/clearing.hpp"
#include "preemption/domains.hpp"
#include "preemption/offers.hpp"
#include "preemption/plans.hpp"
#include "preemption/rights.hpp"
#include "preemption/sparing.hpp"

namespace yk {

namespace {

// Even to try evicting a large gang is slow, and it is seldom the cheapest victim. So a search spares those at first.
struct LargeGangs {
    bool allows(const Ask& task) {
        const size_t size = unit_size(task);
        if (size <= VainEvictions::kSmallGang) return true;
        if (in_vain.rule_out(*task.app)) return false;
        if (size > largest_allowed) {
            smallest_spared = std::min(smallest_spared, size);
        } else if (tried.empty() || tried.back() != task.app) {
            tried.push_back(task.app);
            largest_tried = std::max(largest_tried, size);
        }
        return size <= largest_allowed;
    }

    const VainEvictions& in_vain;
    const size_t largest_allowed;
    size_t smallest_spared = SIZE_MAX, largest_tried = 0;
    std::vector<const App*> tried = {};
};

// Victims that a job's rights allow, from inside one queue.
struct Allowed : Clearing {
    Allowed(const Prices& prices, bool minds, const Rights& given, const Queue& queue, Row lack)
        : Clearing(prices, minds), rights(given), inside(queue), lacking(lack) {}
    bool may_go(const Ask& task) const final {
        if (!task.app->queue->is_within(inside) || !rights.may_go(task)) return false;
        return !sparing || sparing->allows(task);
    }

    const Rights& rights;
    const Queue& inside;
    const Amount lacking;
    LargeGangs* sparing = nullptr;
};

struct RoomOnNode final : Allowed {
    RoomOnNode(const Prices& prices, const Rights& given, const Queue& queue, const Shape& wanted, const Node& on)
        : Allowed(prices, wanted.minds_neighbours, given, queue, lack_on(wanted, on)), shape(wanted), node(on) {}
    bool is_met() const override { return bool(evaluate(shape, node, kOnOwnNode)); }
    bool helps(Ask& task) const override {
        return makes_way(task, shape, node, aim) && rights.is_borrowed(task, lacking);
    }
    Amount lack() const override { return shortfall(shape.size, node.free); }
    bool free_equal_room(const Ask& a, const Ask& b) const override { return free_equal_devices(a, b, shape, node); }

    const Shape& shape;
    const Node& node;
    DeviceSet aim = kAnyDevice;
};

struct RoomInQueue final : Allowed {
    RoomInQueue(const Prices& prices, const Rights& given, const Queue& queue, Row size)
        : Allowed(prices, false, given, queue, queue.quota.settled_lack(size)), total(size) {}
    bool is_met() const override { return is_zero(lack()); }
    Amount lack() const override { return inside.quota.settled_lack(total); }
    bool helps(Ask& task) const override {
        return share_a_resource(inside.quota.settled_lack(total), task.size()) && rights.is_borrowed(task, lacking);
    }

    const Row total;
};

// For all the members of a job, which are of one shape, and in its quotas.
struct RoomForJob final : Clearing {
    RoomForJob(const Prices& prices, const Rights& given, const Members& members, NodeList usable)
        : Clearing(prices, false), rights(given), job(members), total(total_size(job)), nodes(std::move(usable)) {}
    bool may_go(const Ask& task) const override { return rights.may_go(task); }
    Amount lack() const override { return Amount(total.size()); }
    bool is_met() const override { return !is_short_of_nodes() && fits_settled_quotas(*job[0]->app, total); }
    bool helps(Ask& task) const override {
        const auto eases = [&](Row lack) {
            return share_a_resource(lack, task.size()) && rights.is_borrowed(task, lack);
        };
        for (const Queue* queue = job[0]->app->queue; queue->parent; queue = queue->parent) {
            if (task.app->queue->is_within(*queue) && eases(queue->quota.settled_lack(total))) return true;
        }
        Amount wanted(total.size());
        for (int64_t i = places_on(*task.node); i >= 0; --i) add(wanted, job[0]->size());
        if (!std::ranges::count(nodes, task.node) || !is_short_of_nodes()) return false;
        // What only later members lack may have to go first, while its queue still borrows.
        Amount later = shortfall(total, task.node->free);
        for (size_t r = 0; r < later.size(); ++r) later[r] *= task.size()[r] > 0 && wanted[r] <= task.node->free[r];
        return eases(shortfall(wanted, task.node->free)) || eases(later);
    }
    bool free_equal_room(const Ask& a, const Ask& b) const override { return a.node == b.node; }
    int64_t places_on(const Node& node) const { return times_it_fits(*job[0]->shape, node, std::ssize(job)); }
    bool is_short_of_nodes() const {
        int64_t places = 0;
        for (const Node* node : nodes) places += places_on(*node);
        return places < std::ssize(job);
    }

    const Rights& rights;
    const Members& job;
    const Amount total;
    const NodeList nodes;
};

class Planner {
  public:
    Planner(Placer& placer, const Members& job, const Rights& rights)
        : placer_(placer),
          state_(placer.state),
          job_(job),
          app_(*job.front()->app),
          rights_(rights),
          packing_(state_.nodes, job),
          total_(total_size(job)),
          minds_(any_minds_neighbours(job)),
          prices_(state_, rights.time()),
          largest_(state_.width()),
          least_parts_(state_.width()) {
        for (const Queue* leaf : rights.leaves()) {
            raise_to(largest_, leaf->largest_allocation);
            lower_to_nonzero(least_parts_, leaf->least_parts);
            lowest_priority_ = std::min(lowest_priority_, leaf->lowest_running_priority);
        }
    }

    std::optional<Plan> plan() {
        placer_.holds.plan();
        for (const Hold* hold : placer_.holds.all())
            is_any_quota_held_ |=
                std::ranges::any_of(job_, [&](const Ask* member) { return overdraws_spare_quota(*hold, *member); });
        Transaction leaving(minds_);
        const NodeList& nodes = state_.nodes.all();
        for (const Node* node : fetched_ahead(nodes)) leaving.vacate_leaving(*node);

        if (!app_.topology) return plan_among(nodes);
        std::optional<Plan> plan =
            plan_by_domain(state_, *app_.topology,
                           {prices_, [&](const Domain& domain) { return least_cost(domain); },
                            [&](const NodeList& some) { return plan_among(some); },
                            [&](const NodeList& some) { return count_homeless(some, packing_.groups()[0], kFree); }});
        if (plan) put_in_rank_order(state_.nodes, plan->placements);
        return plan;
    }

  private:
    std::optional<Plan> plan_among(const NodeList& among) {
        // What the quotas lack hardly depends on the domain, and each look at them visits every task.
        constexpr int kQuotaFailures = 16;
        if (quota_failures_ >= kQuotaFailures) return std::nullopt;
        const auto plan_on = [&](const NodeList& nodes) {
            // A victim inside a full queue makes room there and on its node at once.
            for (const Queue* queue = app_.queue; queue; queue = queue->parent) {
                if (!queue->parent || !is_zero(queue->quota.settled_lack(total_))) try_with(nodes, *queue);
            }
            return best_.has_value();
        };
        if (!plan_on(among)) packing_.try_each_domain(among, kUsable, plan_on);
        if (!best_ && packing_.is_uniform()) try_all_at_once(among);
        return std::exchange(best_, std::nullopt);
    }

    std::optional<Cost> least_cost(const Domain& domain) const {
        if (!packing_.might_fit(domain.nodes, kUsable)) return std::nullopt;
        Amount room(state_.width());
        Time latest_start = 0;
        for (const Node* node : domain.nodes) {
            for (size_t r = 0; r < room.size(); ++r) room[r] += std::max<int64_t>(node->free[r], 0);
            latest_start = std::max(latest_start, node->latest_start);
        }
        const Amount lack = shortfall(total_, room);
        const size_t fewest = fewest_victims(lack, largest_);
        if (fewest == SIZE_MAX) return std::nullopt;
        return fewest ? Cost{0, 0, lowest_priority_, fewest, prices_.work(lack, latest_start)} : Cost{};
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
        if (const auto choice = goal.choose()) try_with(goal.nodes, *state_.queues.root, choice->victims);
    }

    // The nodes with tasks that may be evicted, and at most one node with free room for each member.
    NodeList usable_nodes(const NodeList& among) const {
        NodeList usable;
        size_t others = 0;
        for (Node* node : among) {
            if (!least_offer(*job_[0], *node)) continue;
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

    void try_with(const NodeList& nodes, const Queue& inside, const Members& first_victims = {}) {
        Transaction transaction(minds_);
        transaction.on_roll_back([this] { cleared_.clear(); });
        for (Ask* victim : first_victims) {
            transaction.evict(*victim);
            cleared_.insert(victim->node);
        }
        if (!place_members(transaction, nodes, inside)) return;
        for (Ask* member : job_) transaction.charge(*member, kRefund);
        const bool has_quota = clear_quotas(transaction);
        quota_failures_ += !has_quota;
        if (!has_quota) return;
        Plan plan = transaction.plan();
        transaction.roll_back(0);
        if (!spare_needless_victims(plan, prices_, total_, state_.budget)) return;
        if (!best_ || prices_.of(plan.victims) < prices_.of(best_->victims)) best_ = std::move(plan);
    }

    // Ranking every node for each of many shapes would take too long. In that case each shape uses the offers that the
    // last of its kind has left, and the nodes are ranked again only when those run out. It gives up after millions.
    bool place_members(Transaction& transaction, const NodeList& nodes, const Queue& inside) {
        constexpr size_t kFewOffers = 200'000, kMostOffers = 1 << 23, kMostKinds = 16;
        const bool shares_offers = packing_.groups().size() * nodes.size() > kFewOffers;
        std::unordered_set<const Node*> offered;  // empty: all are
        if (nodes.size() < state_.nodes.all().size()) offered.insert(nodes.begin(), nodes.end());
        std::map<std::pair<const Selector*, const Rules*>, std::optional<Market>> markets;
        size_t offers = 0;
        for (std::span<Ask* const> left : packing_.groups()) {
            const Shape& shape = *left[0]->shape;
            if (std::optional<NodeList> few = few_hosts(state_.nodes, shape)) {
                std::erase_if(*few, [&](const Node* node) { return !offered.empty() && !offered.contains(node); });
                Market own{first_offers(*left[0], *few), RuledOut(shape)};
                if (!place(transaction, left, own, offered, inside).empty()) return false;
                continue;
            }
            // Of many kinds, only those with a narrow selector are kept apart.
            std::pair kind{shape.selector, shape.rules};
            if (markets.size() >= kMostKinds && !markets.contains(kind))
                kind = {shape.selector && shape.selector->size * kMostKinds <= nodes.size() ? shape.selector : nullptr,
                        nullptr};
            std::optional<Market>& market = markets[kind];
            if (offers > kMostOffers) return false;
            if (shares_offers && market) {
                offers += market->ruled_out.turn_to(shape, market->offers);
                left = place(transaction, left, *market, offered, inside);
            }
            if (left.empty()) continue;
            // No fellow's placement will open a domain to a lone ask.
            const bool is_hemmed_in = job_.size() == 1 && spread_rule(shape);
            market.emplace(is_hemmed_in ? first_offers(*left[0], within_reach_of_spread(shape, nodes))
                                        : first_offers(*left[0], nodes),
                           RuledOut(shape));
            offers += market->offers.size() + nodes.size() / 16;
            if (!place(transaction, left, *market, offered, inside).empty()) return false;
        }
        return true;
    }

    Offers first_offers(const Ask& member, const NodeList& nodes) const {
        LargeVector<Offer> offers;
        offers.reserve(nodes.size());
        for (Node* node : fetched_ahead(nodes)) {
            if (const auto offer = least_offer(member, *node)) offers.push_back(*offer);
        }
        state_.budget.spend(nodes.size() / 16);
        return Offers(std::less<Offer>(), std::move(offers));
    }

    // The members are of one shape. Returns those for which the offers have run out.
    std::span<Ask* const> place(Transaction& transaction, std::span<Ask* const> group, Market& market,
                                const std::unordered_set<const Node*>& offered, const Queue& inside) {
        const Shape& shape = *group[0]->shape;
        const bool may_ease = is_eased_by_placements(shape);
        auto& [offers, ruled_out] = market;
        ptrdiff_t bounded = 0;
        for (auto member = group.begin(); member != group.end();) {
            ruled_out.give_back(offers);
            if (offers.empty()) return {member, group.end()};
            Offer offer = offers.top();
            offers.pop();
            if (offer.shape != &shape) {
                const auto own = least_offer(*group[0], *offer.node);
                if (!own) continue;
                offer = *own;
            }
            if (may_ease && ruled_out.add_if_domain_is_full(offer)) continue;
            if (offer.bounds == 0) {
                // Many will be needed, and the processor can fetch the tasks of several nodes at once.
                constexpr ptrdiff_t kTogether = 8;
                batch_.assign(1, offer);
                const ptrdiff_t wanted = std::min(kTogether, (group.end() - member + bounded++) / 2);
                while (std::ssize(batch_) < wanted && !offers.empty() && offers.top().bounds == 0 &&
                       offers.top().shape == &shape) {
                    if (!(may_ease && ruled_out.add_if_domain_is_full(offers.top()))) batch_.push_back(offers.top());
                    offers.pop();
                }
                if (batch_.size() > 1) prefetch_tasks(batch_);
                for (Offer& each : batch_) {
                    ++each.bounds;
                    if (bound_by_tasks(each, shape, inside) && bound_by_rivals(each, shape, inside)) offers.push(each);
                }
                continue;
            }
            if (offer.bounds++ == 1 && shape.needs_devices) {
                if (bound_by_devices(offer, shape, inside)) offers.push(offer);
                continue;
            }
            const std::optional<Clearing::Choice> choice = clear_if_cheapest(offer, shape, market, inside);
            if (!choice) continue;
            std::set<Node*> changed{offer.node};
            for (Ask* victim : choice->victims) {
                transaction.evict(*victim);
                cleared_.insert(victim->node);
                if (offered.empty() || offered.contains(victim->node)) changed.insert(victim->node);
            }
            transaction.place(placer_.on(**member++, *offer.node));
            for (Node* node : ruled_out.ease()) changed.insert(node);
            if (fits_once_a_node(shape)) changed.erase(offer.node);
            for (Node* node : changed) {
                if (const auto again = least_offer(*group[0], *node)) offers.push(*again);
            }
        }
        return {};
    }

    // Otherwise the offer goes back with a closer bound, or is ruled out.
    std::optional<Clearing::Choice> clear_if_cheapest(Offer& offer, const Shape& shape, Market& market,
                                                      const Queue& inside) {
        auto& [offers, ruled_out] = market;
        LargeGangs large{in_vain_, offer.cost.tasks};
        std::optional<Clearing::Choice> choice = clear(shape, *offer.node, inside, large);
        const Cost with_large{0, 0, lowest_priority_, large.smallest_spared};
        if (large.smallest_spared != SIZE_MAX && (!choice || with_large < choice->cost)) {
            offer.cost = with_large;
            offers.push(offer);
        } else if (choice) {
            offer.cost = choice->cost;
            ruled_out.give_back(offers);
            const bool settles = (large.largest_tried && in_vain_.are_many()) || has_searched_enough();
            if (settles || offers.empty() || !(offer < offers.top())) return choice;
            offers.push(offer);
        } else if (is_eased_by_placements(shape) &&
                   (together_rule(shape) || !evaluate(shape, *offer.node, kNeighbours))) {
            ruled_out.add(offer);
        }
        in_vain_.note(large.largest_tried);
        for (const App* gang : choice ? std::set<const App*>() : std::set(large.tried.begin(), large.tried.end()))
            in_vain_.note_failure(*gang);
        return std::nullopt;
    }

    // A look at the node's tasks, or its devices, is far cheaper than a search there. False if no victims would do.
    bool bound_by_tasks(Offer& offer, const Shape& shape, const Queue& inside) const {
        if (!offer.cost.tasks) return true;
        constexpr size_t kStepsForANode = 4;
        state_.budget.spend(kStepsForANode);
        const RoomOnNode goal(prices_, rights_, inside, shape, *offer.node);
        tasks_.clear();
        for (Ask& task : offer.node->asks) {
            if (task.state == AskState::kRunning && goal.may_go(task) && rights_.is_borrowed(task, goal.lacking))
                tasks_.push_back(&task);
        }
        const Cost least = least_cost_.among(tasks_, goal.lack());
        if (least.tasks == SIZE_MAX) return false;
        offer.cost.work = least.tasks < offer.cost.tasks ? offer.cost.work : std::max(offer.cost.work, least.work);
        offer.cost.tasks = std::max(offer.cost.tasks, least.tasks);
        offer.cost = std::max(offer.cost, least);
        return true;
    }

    // All those that it keeps apart from must go.
    bool bound_by_rivals(Offer& offer, const Shape& shape, const Queue& inside) const {
        if (!shape.minds_neighbours) return true;
        const Members rivals = kept_apart_from(shape, *offer.node);
        state_.budget.spend(rivals.size() / 2);
        Cost all;
        for (const Ask* rival : rivals) {
            if (!rival->app || !rival->app->queue->is_within(inside) || !rights_.may_go(*rival)) return false;
            all += prices_.of(*rival);
        }
        all.broken_budgets = 0;  // these depend on the other victims
        offer.cost = std::max(offer.cost, all);
        return true;
    }

    bool bound_by_devices(Offer& offer, const Shape& shape, const Queue& inside) const {
        const std::vector<Aim> aims = aims_on(shape, *offer.node, inside);
        if (!aims.empty()) offer.cost = std::max(offer.cost, aims.front().least);
        return !aims.empty();
    }

    std::optional<Offer> least_offer(const Ask& member, Node& node) const {
        if (!evaluate(*member.shape, node, kOnceEmpty) || is_kept_for_another(member, node)) return std::nullopt;
        Amount lack = lack_on(*member.shape, node);
        const size_t fewest = fewest_victims(lack, largest_);
        const bool is_held = (node.hold_bits || is_any_quota_held_) && placer_.holds.against(member, &node);
        // Only a guarantee is stronger than a hold. Any other job gets a held node only in the place of its victims.
        const bool has_victims = fewest || cleared_.contains(&node) || (is_held && !fits_quotas());
        if (fewest == SIZE_MAX || (is_held && !has_victims && !rights_.has_guarantee())) return std::nullopt;
        for (size_t r = 0; r < lack.size(); ++r) lack[r] = lack[r] > 0 ? std::max(lack[r], least_parts_[r]) : 0;
        const Cost cost = fewest ? Cost{0, 0, lowest_priority_, fewest, prices_.work(lack, node.latest_start)} : Cost{};
        return Offer{cost, is_held || node.releasing, &node, member.shape};
    }

    bool is_kept_for_another(const Ask& member, const Node& node) const {
        if (member.requires_node() || (app_.is_native && rights_.has_guarantee())) return false;
        for (const Reservation& reservation : node.reservations) {
            const Ask& other = *reservation.ask;
            if (&other != &member && (other.priority > member.priority || other.has_preempted || other.requires_node()))
                return true;
        }
        return false;
    }

    std::optional<Clearing::Choice> clear(const Shape& shape, const Node& node, const Queue& inside,
                                          LargeGangs& large) const {
        if (evaluate(shape, node, kOnOwnNode)) return Clearing::Choice{};
        if (shape.minds_neighbours && !could_be_cleared(shape, node)) return std::nullopt;
        state_.budget.spend(1);
        const auto clear_for = [&](const DeviceSet& aim) {
            RoomOnNode goal(prices_, rights_, inside, shape, node);
            goal.aim = aim;
            goal.sparing = &large;
            goal.consider(node.asks);
            std::optional<Clearing::Choice> choice = goal.choose(!has_searched_enough());
            tries_ += goal.tries();
            state_.budget.spend((goal.tries() + (choice ? choice->victims.size() : 0)) / 4);
            return choice;
        };
        if (!shape.needs_devices) return clear_for(kAnyDevice);
        std::optional<Clearing::Choice> best;
        for (const Aim& aim : aims_on(shape, node, inside)) {
            if (best && best->cost <= aim.least) break;
            if (auto choice = clear_for(aim.devices); choice && (!best || choice->cost < best->cost))
                best = std::move(choice);
        }
        return best;
    }

    std::vector<Aim> aims_on(const Shape& shape, const Node& node, const Queue& inside) const {
        const RoomOnNode goal(prices_, rights_, inside, shape, node);
        return device_aims(shape, node, [&](Ask& task) {
            const bool may_go = goal.may_go(task) && rights_.is_borrowed(task, goal.lacking);
            return may_go ? std::optional(prices_.of(task)) : std::nullopt;
        });
    }

    bool clear_quotas(Transaction& transaction) const {
        for (const Queue* queue = app_.queue; queue; queue = queue->parent) {
            RoomInQueue goal(prices_, rights_, *queue, total_);
            if (goal.is_met()) continue;
            for (const Queue* leaf : rights_.leaves()) {
                if (!leaf->is_within(*queue)) continue;
                for (const App& app : leaf->apps) goal.consider(app.asks);
                state_.budget.spend(leaf->allocations / 16);
            }
            const std::optional<Clearing::Choice> choice = goal.choose();
            if (!choice) return false;
            for (Ask* victim : choice->victims) transaction.evict(*victim);
        }
        return true;
    }

    // Where the bounds tell few nodes apart, an exact search on each would take seconds.
    bool has_searched_enough() const {
        constexpr size_t kMostTries = 1 << 17, kTriesForAMember = 32;
        return tries_ > kMostTries + kTriesForAMember * job_.size();
    }

    bool fits_quotas() const { return fits_settled_quotas(app_, total_); }

    Placer& placer_;
    State& state_;
    const Members& job_;
    const App& app_;
    const Rights& rights_;
    const Packing packing_;
    const Amount total_;
    const bool minds_;
    const Prices prices_;
    Amount largest_, least_parts_;  // of the tasks that may go
    int32_t lowest_priority_ = INT32_MAX;
    int quota_failures_ = 0;
    VainEvictions in_vain_;
    mutable size_t tries_ = 0;  // evictions supposed by exact searches
    std::optional<Plan> best_;
    mutable LeastCost least_cost_{prices_, rights_};
    std::vector<Offer> batch_;
    bool is_any_quota_held_ = false;           // against a member
    mutable Members tasks_;                    // kept for its memory
    std::unordered_set<const Node*> cleared_;  // where the plan being tried has victims
};

}  // namespace

std::optional<Plan> plan_cheapest(Placer& placer, const Members& job, const Rights& rights) {
    if (job[0]->requires_node()) return Planner(placer, job, rights).plan();
    if (placer.clearable.is_too_little(rights.leaves(), counted(group_by_shape(job)))) return std::nullopt;
    const ptrdiff_t steps = placer.state.budget.steps;
    std::optional<Plan> plan = Planner(placer, job, rights).plan();
    if (!plan && steps - placer.state.budget.steps > std::ssize(placer.state.nodes.by_name) &&
        !placer.state.budget.is_strict)
        placer.clearable.measure(rights.leaves());
    return plan;
}

}  // namespace yk
