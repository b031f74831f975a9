#include "preemption/bounds.hpp"

namespace yk {

Bounds::Bounds(const Placer& placer, const Members& job, const Rights& rights, const Prices& prices)
    : holds_(placer.holds),
      state_(placer.state),
      app_(*job.front()->app),
      rights_(rights),
      prices_(prices),
      total_(total_size(job)),
      lacks_quota_(!fits_settled_quotas(app_, total_)),
      largest_(state_.width()),
      least_parts_(state_.width()) {
    for (const Queue* leaf : rights.leaves()) {
        raise_to(largest_, leaf->largest_allocation);
        lower_to_nonzero(least_parts_, leaf->least_parts);
        lowest_priority_ = std::min(lowest_priority_, leaf->lowest_running_priority);
    }
    for (const Hold* hold : holds_.all())
        is_any_quota_held_ |=
            std::ranges::any_of(job, [&](const Ask* member) { return overdraws_spare_quota(*hold, *member); });
}

std::optional<Cost> Bounds::of(const Domain& domain) const {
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

Offers Bounds::first_offers(const Ask& member, const NodeList& nodes) const {
    LargeVector<Offer> offers;
    offers.reserve(nodes.size());
    for (Node* node : fetched_ahead(nodes)) {
        if (const auto offer = least_offer(member, *node)) offers.push_back(*offer);
    }
    state_.budget.spend(nodes.size() / 16);
    return Offers(std::less<Offer>(), std::move(offers));
}

bool Bounds::raise_by_tasks(Offer& offer, const Queue& inside) {
    if (!offer.cost.tasks) return true;
    constexpr size_t kStepsForANode = 4;
    state_.budget.spend(kStepsForANode);
    const RoomOnNode goal(prices_, rights_, inside, *offer.shape, *offer.node);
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
bool Bounds::raise_by_rivals(Offer& offer, const Queue& inside) const {
    const Shape& shape = *offer.shape;
    if (!shape.minds_neighbours) return true;
    if (stays_apart(shape, *offer.node)) return false;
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

bool Bounds::raise_by_devices(Offer& offer, const Queue& inside) const {
    const std::vector<Aim> aims = aims_on(*offer.shape, *offer.node, inside);
    if (!aims.empty()) offer.cost = std::max(offer.cost, aims.front().least);
    return !aims.empty();
}

std::optional<Offer> Bounds::least_offer(const Ask& member, Node& node) const {
    if (!evaluate(*member.shape, node, kOnceEmpty) || is_kept_for_another(member, node)) return std::nullopt;
    Amount lack = lack_on(*member.shape, node);
    const size_t fewest = fewest_victims(lack, largest_);
    const bool is_held = (node.hold_bits || is_any_quota_held_) && holds_.against(member, &node);
    // Only a guarantee is stronger than a hold. Any other job gets a held node only in the place of its victims.
    const bool has_victims = fewest || lacks_quota_ || (is_held && cleared_.find(&node));
    if (fewest == SIZE_MAX || (is_held && !has_victims && !rights_.has_guarantee())) return std::nullopt;
    for (size_t r = 0; r < lack.size(); ++r) lack[r] = lack[r] > 0 ? std::max(lack[r], least_parts_[r]) : 0;
    const Cost cost = fewest ? Cost{0, 0, lowest_priority_, fewest, prices_.work(lack, node.latest_start)} : Cost{};
    return Offer{cost, is_held || node.releasing, &node, member.shape};
}

bool Bounds::is_kept_for_another(const Ask& member, const Node& node) const {
    if (member.requires_node() || (app_.is_native && rights_.has_guarantee())) return false;
    for (const Reservation& reservation : node.reservations) {
        const Ask& other = *reservation.ask;
        if (&other != &member && (other.priority > member.priority || other.has_preempted || other.requires_node()))
            return true;
    }
    return false;
}

std::vector<Aim> Bounds::aims_on(const Shape& shape, const Node& node, const Queue& inside) const {
    const RoomOnNode goal(prices_, rights_, inside, shape, node);
    return device_aims(shape, node, [&](Ask& task) {
        const bool may_go = goal.may_go(task) && rights_.is_borrowed(task, goal.lacking);
        return may_go ? std::optional(prices_.of(task)) : std::nullopt;
    });
}

}  // namespace yk
