// All-or-nothing gangs. Until it starts, a gang takes and reserves nothing, so two can never each hold half a cluster.
#include "packing.hpp"
#include "trial.hpp"

namespace yk {

// The sets of pending asks that would bring the gang to its minimum: the first ones and, if different, the smallest
// of those that some node could take.
std::vector<Members> Engine::lineups(App& app) {
    const auto needed = static_cast<size_t>(app.missing());
    if (app.pending.size() < needed) return {};
    Members pending;
    for (Ask& ask : app.asks) {
        if (ask.state == AskState::kPending) pending.push_back(&ask);
    }
    if (!std::ranges::is_sorted(pending, InAskOrder{})) std::ranges::sort(pending, InAskOrder{});
    std::vector<Members> lineups{Members(pending.begin(), pending.begin() + needed)};
    if (pending.size() == needed) return lineups;

    std::ranges::stable_sort(pending, {},
                             [&](const Ask* ask) { return dominant_share(size_of(*ask), total_capacity_); });
    const Ask* last = nullptr;
    bool placeable = false;
    Members hopeful, hopeless;
    for (Ask* ask : pending) {
        if (hopeful.size() == needed) break;
        if (!last || !alike(*last, *ask, size_of(*last), size_of(*ask))) {
            placeable = std::ranges::any_of(all_nodes(), [&](const Node* node) { return could_hold(*node, *ask); });
        }
        (placeable ? hopeful : hopeless).push_back(ask);
        last = ask;
    }
    pending = std::move(hopeful);
    pending.insert(pending.end(), hopeless.begin(), hopeless.end());
    pending.resize(needed);
    std::ranges::sort(pending, InAskOrder{});
    if (pending != lineups[0]) lineups.push_back(std::move(pending));
    return lineups;
}

Amount Engine::total_size(const Members& members) const {
    Amount total(width());
    for (const Ask* member : members) add(total, size_of(*member));
    return total;
}

// Each member goes where the node policy says. Where that strands one of a mix, they are packed hardest first instead.
std::optional<std::vector<Placement>> Engine::fit_together(const Members& members) {
    {
        Trial trial(*this);
        const bool fitted = std::ranges::all_of(members, [&](Ask* member) {
            Node* node = trial.find_node_for(*member);
            if (node) trial.place(*member, *node);
            return node;
        });
        if (fitted) return trial.placements();
    }
    const Packing packing(*this, members);
    if (packing.is_uniform()) return std::nullopt;
    std::optional<std::vector<Placement>> placements;
    const auto fit_on = [&](const std::vector<Node*>& nodes) {
        Trial trial(*this);
        const Members left = packing.first_fit(nodes, [&](Ask& member, Node& node) {
            if (!trial.may_place(member, node)) return false;
            trial.place(member, node);
            return true;
        });
        if (left.empty()) placements = trial.placements();
        return left.empty();
    };
    if (!fit_on(all_nodes())) packing.try_each_domain([&](const Node& node) { return free_[node.slot]; }, fit_on);
    return placements;
}

bool Engine::visit_gang(App& app, Wait& wait) {
    constexpr size_t kLargeGang = 128;
    if (app.pending.size() > kLargeGang && put_off()) return true;
    app.pending.wake_all();
    const std::vector<Members> candidates = lineups(app);
    if (candidates.empty()) return false;
    // Placements only take room, but they could steer a heuristic; a gang waits for a gain whatever else happens.
    const uint64_t gains = std::max(gains_for(candidates.front()), gains_for(candidates.back()));
    const bool worth_a_try = std::exchange(app.tried_at, gains) != gains;
    Obstacle first_obstacle;
    for (const Members& members : candidates) {
        const Amount total = total_size(members);
        const Obstacle stopped = quota_obstacle(app, total);
        if (&members == &candidates[0]) report_obstacle(*members[0], first_obstacle = stopped);
        if (stopped) {
            openings_.wait_at(stopped.quota->room_gate, total, wait);
            continue;
        }
        if (const auto placements = worth_a_try ? fit_together(members) : std::nullopt) {
            if (std::ranges::any_of(members, &Ask::requires_node)) note_gain();
            for (const auto [member, node] : *placements) place(*member, *node);
            return true;
        }
        if (any_minds_neighbours(members)) {
            openings_.wait_at(neighbour_gain_, {}, wait);
        } else if (members[0]->requires_node() || uses_drained(*members[0]) || !Packing(*this, members).is_uniform()) {
            openings_.wait_at(any_gain_, {}, wait);
        } else if (!holds_.empty()) {
            for (const Ask* member : members) wait.shortest = std::min(wait.shortest, member->estimate);
            openings_.wait_at(holds_change_, size_of(*members[0]), wait);
        } else {
            refused_by_hold_ = false;
            wait_for_node(*members[0], wait);
        }
    }
    // The smallest members of a mix change with the cluster, even while a quota holds them back.
    if (app.pending.size() > candidates[0].size()) openings_.wait_at(node_changes_, {}, wait);

    const Members& members = candidates[0];
    if (first_obstacle.kind == Obstacle::kUserLimit) return false;
    if (next_preemption(members) <= now_) {
        if (put_off()) return true;
        app.preemption_tried = now_;
        if (preempt_for(members)) return true;
    }
    timers_.set(members[0]->timer, next_preemption(members), TimerKind::kWakeAsk, members[0]);
    return false;
}

}  // namespace yk
