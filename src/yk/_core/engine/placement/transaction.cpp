#include "placement/transaction.hpp"

namespace yk {

namespace {

DeviceRoom device_room(MutableRow Node::* room) { return room == &Node::free ? &Device::free : &Device::usable; }

}  // namespace

void Transaction::place(Ask& ask, Node& node, MutableRow Node::* room) {
    if (!ask.shape->needs_devices) return place({&ask, &node}, room);
    const auto devices = choose_devices(*ask.shape, node, {.room = device_room(room)});
    place({&ask, &node, devices ? *devices : force_devices(*ask.shape, node)}, room);
}

void Transaction::apply(Step step) {
    if (step.ask->constraints) step.before = step.ask->constraints->presence;
    steps_.push_back(step);
    const bool only_charges = step.sign && !step.node;
    book(step, step.sign, only_charges ? step.before : Presence{step.sign == kCharge ? step.node : nullptr});
}

void Transaction::roll_back(size_t savepoint) {
    for (; steps_.size() > savepoint; steps_.pop_back()) {
        // By the end of a long transaction its first tasks have left the cache.
        constexpr int kAhead = 8;
        if (steps_.size() > savepoint + kAhead) {
            prefetch<sizeof(Ask)>(steps_.end()[-kAhead].ask);
            prefetch<3 * kCacheLine>(steps_.end()[-kAhead].node);
            if (const Ask* task = steps_.end()[-kAhead / 2].ask; task && counts_neighbours_)
                prefetch<sizeof(Constraints)>(task->constraints.get());
            if (const Ask* task = steps_.end()[-kAhead / 4].ask; task && counts_neighbours_ && task->constraints)
                prefetch(task->constraints->sets.data());
            if (const Step& coming = steps_.end()[-kAhead / 2]; coming.node) {
                prefetch(coming.node->free.data());
                prefetch<2 * kCacheLine>(coming.node->devices.data());
                prefetch<2 * kCacheLine>(coming.ask->shape);
            }
        }
        if (const Step& step = steps_.back(); step.ask) {
            book(step, -step.sign, step.before);
        } else {
            undos_.back()();
            undos_.pop_back();
        }
    }
}

void Transaction::book(const Step& step, int sign, Presence presence) const {
    Ask& ask = *step.ask;
    if (sign && step.in_quotas) for_each_quota(*ask.app, [&](Quota& quota) { add(quota.used, ask.size(), sign); });
    if (step.node) add(step.node->*step.room, ask.size(), -sign);
    if (step.node && ask.shape->needs_devices) take_shares(ask, step.node->devices, sign, device_room(step.room));
    if (step.is_eviction) {
        ask.state = sign == kCharge ? AskState::kRunning : AskState::kReleasing;
        ask.app->releasing -= ask.placeholder ? 0 : sign;
        for_each_budget_of(ask, [&](DisruptionBudget& budget) { budget.left += sign; });
    }
    if (!counts_neighbours_ || !ask.constraints || ask.constraints->presence == presence) return;
    const Presence old = std::exchange(ask.constraints->presence, presence);
    for_each_counter_of(ask, [&](DomainCounts& counter) {
        counter.count(ask, old, kRefund);
        counter.count(ask, presence, kCharge);
    });
}

Plan Transaction::plan() const {
    Plan plan;
    for (const Step& step : steps_) {
        if (step.is_eviction && step.sign == kRefund && step.ask->state == AskState::kReleasing)
            plan.victims.push_back(step.ask);
        if (!step.is_eviction && step.sign == kCharge && step.node)
            plan.placements.push_back({step.ask, step.node, step.ask->devices});
    }
    return plan;
}

}  // namespace yk
