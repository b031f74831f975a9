// Preemption for and of all-or-nothing gangs.
//
// A gang's plan is built on trial, member by member, and committed whole. Its members then hold their room, which
// overdraws nodes and quotas until the victims are gone, and start in one step.
#include "packing.hpp"
#include "preemptor.hpp"
#include "trial.hpp"

namespace yk {

// What goes if the victim does, besides those already chosen: a gang loses what it can spare, or else everything.
Members Engine::eviction_unit(Ask& victim, const Members& chosen) {
    const App& app = *victim.app;
    if (victim.state != AskState::kRunning) return {};
    if (!app.min_members) return {&victim};
    std::set<const Ask*> fellows;
    for (const Ask* ask : chosen) {
        if (ask->app == &app) fellows.insert(ask);
    }
    if (fellows.contains(&victim)) return {};
    if (std::ssize(fellows) < -app.missing()) return {&victim};
    Members rest;
    for (Ask& ask : app.asks) {
        if (ask.state == AskState::kRunning && !fellows.contains(&ask)) rest.push_back(&ask);
    }
    return rest;
}

Time Engine::next_preemption(const Members& gang) const {
    const App& app = *gang.front()->app;
    Time due = app.preemption_tried == kLongAgo ? 0 : after(app.preemption_tried, kPreemptionInterval);
    for (const Ask* member : gang) {
        if (!preemption_ || !member->may_preempt || (member->has_preempted && member->rules())) return kNever;
        due = std::max(due, after(member->created, app.queue->policy.preemption_delay));
    }
    return due;
}

std::optional<GangPlan> Engine::plan_preemption(const Members& gang) {
    if (!Preemptor(*this, *gang.front()).is_guaranteed(total_size(gang))) return std::nullopt;
    const Packing packing(*this, gang);
    std::optional<GangPlan> plan = plan_preemption_on(gang, packing, nullptr);
    const auto plan_on = [&](const std::vector<Node*>& nodes) {
        return bool(plan = plan_preemption_on(gang, packing, &nodes));
    };
    if (!plan) packing.try_each_domain([&](const Node& node) { return usable_[node.slot]; }, plan_on);
    return plan;
}

std::optional<GangPlan> Engine::plan_preemption_on(const Members& gang, const Packing& packing,
                                                   const std::vector<Node*>* among) {
    const App& app = *gang.front()->app;
    const Amount total = total_size(gang);
    GangPlan plan;
    {
        Trial trial(*this);
        for (const Members& shape : packing.shapes()) {
            for (Ask* member : shape) {
                Node* node = quota_obstacle(*member) ? nullptr
                             : among                 ? trial.find_node_among(*member, *among)
                                                     : trial.find_node_for(*member);
                if (!node) {
                    const std::optional<Preemptor::Plan> step = Preemptor(*this, *member, true, among).plan();
                    if (!step) return std::nullopt;
                    for (Ask* victim : step->victims) trial.evict(*victim);
                    plan.victims.insert(plan.victims.end(), step->victims.begin(), step->victims.end());
                    node = step->node;
                }
                trial.place(*member, *node);
            }
        }
        plan.placements = trial.placements();
    }

    const auto suit_if_sparing = [&, minds = any_minds_neighbours(gang)](const Members& spared) {
        if (!minds) return true;
        Supposition supposition;
        for (const Ask* victim : plan.victims) {
            if (!std::ranges::count(spared, victim)) supposition.remove(*victim);
        }
        return suit_in_turn(plan.placements);
    };
    if (!suit_if_sparing({})) return std::nullopt;

    // What would be left over once the victims are gone, and what the gang takes, on each node and in each quota.
    std::unordered_map<const Node*, std::pair<Amount, Amount>> nodes;
    std::vector<std::pair<const Quota*, Amount>> quotas;
    for (const auto [member, node] : plan.placements) {
        add(nodes.try_emplace(node, free_[node->slot], width()).first->second.second, size_of(*member));
    }
    for_each_quota(app, [&](const Quota& quota) {
        if (quota.bounded) quotas.emplace_back(&quota, quota.used);
    });
    const auto book = [&](const Members& victims, Sign sign) {
        for (const Ask* victim : victims) {
            if (const auto entry = nodes.find(victim->node); entry != nodes.end())
                add(entry->second.first, size_of(*victim), -sign);
            for (auto& [quota, used] : quotas) {
                if (is_charged_to(*victim->app, *quota)) add(used, size_of(*victim), sign);
            }
        }
    };
    book(plan.victims, kRefund);
    spare_needless(plan.victims, [&](const Members& spared) {
        book(spared, kCharge);
        const auto node_has_room = [&](const Ask* victim) {
            const auto entry = nodes.find(victim->node);
            return entry == nodes.end() || fits(entry->second.second, entry->second.first);
        };
        const auto quota_has_room = [&](const auto& entry) {
            return fits_under(total, entry.first->maximum, entry.second);
        };
        if (std::ranges::all_of(spared, node_has_room) && std::ranges::all_of(quotas, quota_has_room) &&
            suit_if_sparing(spared))
            return true;
        book(spared, kRefund);
        return false;
    });
    return plan;
}

bool Engine::preempt_for(const Members& gang) {
    const std::optional<GangPlan> plan = plan_preemption(gang);
    const auto is_reserved = [](const Placement& placement) { return !placement.node->reservations.empty(); };
    if (!plan || (plan->victims.empty() && std::ranges::none_of(plan->placements, is_reserved))) return false;
    App& app = *gang.front()->app;
    for (Ask* victim : plan->victims) {
        evict(*victim, "by the gang of application " + app.name + " in " + app.queue_path);
        awaited_by_[victim] = &app;
    }
    app.awaited = static_cast<uint32_t>(plan->victims.size());
    for (const auto [member, node] : plan->placements) {
        dequeue(*member);
        if (Reservation* in_the_way = node->reservations.front()) displace(*in_the_way);
        move_to(*member, AskState::kHolding);
        occupy(*member, *node);
        book_held(*member, kCharge);
        app.holding.push_back(member);
    }
    holding_apps_.push_back(&app);
    rank_path(app);
    count_in_queues(app, true);
    count_in_limits(app, true);
    return true;
}

void Engine::note_victim_gone(const Ask& victim) {
    if (auto entry = awaited_by_.extract(&victim)) --entry.mapped()->awaited;
}

// Input may have spoilt the plan while the victims were going. Then the gang waits again, holding nothing.
bool Engine::start_a_held_gang() {
    const auto ready = std::ranges::find(holding_apps_, 0u, &App::awaited);
    if (ready == holding_apps_.end()) return false;
    if (put_off()) return true;
    App& app = **ready;
    bool sound = std::ssize(app.holding) >= app.missing() && std::ranges::all_of(app.holding, [&](const Ask* member) {
                     Amount room(free_[member->node->slot]);
                     add(room, size_of(*member));
                     return may_run_on(*member, *member->node) && fits(size_of(*member), room);
                 });
    for_each_quota(app, [&](const Quota& quota) {
        Amount used = quota.used;
        for (const App* other : holding_apps_) {
            if (is_charged_to(*other, quota)) subtract(used, other->held);
        }
        sound &= fits_under(app.held, quota.maximum, used);
    });
    std::vector<Placement> placements;
    for (Ask* member : app.holding) placements.push_back({member, member->node});
    if (!suit_in_turn(placements)) {
        // What spoilt it may well be its victims' replacements, and would again.
        for (Ask* member : app.holding) member->has_preempted |= member->rules() && member->rules()->about_neighbours;
        sound = false;
    }
    if (!sound) {
        abort_holding(app);
        return true;
    }
    const Members members = app.holding;
    end_holding(app);
    for (Ask* member : members) start(*member, false);
    note_gain();
    return true;
}

// The members still occupy their nodes.
void Engine::end_holding(App& app) {
    for (Ask* member : std::exchange(app.holding, {})) {
        book_held(*member, kRefund);
        move_to(*member, AskState::kGone);
    }
    std::erase(holding_apps_, &app);
    if (std::exchange(app.awaited, 0))
        std::erase_if(awaited_by_, [&](const auto& entry) { return entry.second == &app; });
}

void Engine::abort_holding(App& app) {
    const Members members = app.holding;
    end_holding(app);
    if (app.tasks == 0) count_in_limits(app, false);
    for (Ask* member : members) {
        vacate(*member);
        enqueue(*member);
    }
}

}  // namespace yk
