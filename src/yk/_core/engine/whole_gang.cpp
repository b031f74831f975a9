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
    if (auto placements = fit_in_order(members, nullptr)) return placements;
    if (auto placements = fit_in_each_domain(members)) return placements;
    const Packing packing(*this, members);
    if (packing.is_uniform()) return std::nullopt;
    Trial trial(*this);
    const Members left = packing.first_fit(all_nodes(), [&](Ask& member, Node& node) {
        if (!trial.may_place(member, node)) return false;
        trial.place(member, node);
        return true;
    });
    return left.empty() ? std::optional(trial.placements()) : std::nullopt;
}

std::optional<std::vector<Placement>> Engine::fit_in_order(const Members& members, Node* first) {
    Trial trial(*this);
    for (Ask* member : members) {
        Node* node = first ? std::exchange(first, nullptr) : trial.find_node_for(*member);
        if (!node) return std::nullopt;
        trial.place(*member, *node);
    }
    return trial.placements();
}

// Members that keep together go where the first does, so that one tries each domain in turn.
std::optional<std::vector<Placement>> Engine::fit_in_each_domain(const Members& members) {
    const auto is_together = [](const Rule& rule) {
        return !rule.nodes && rule.censuses[0]->kind == Census::kTogether;
    };
    const auto follower = std::ranges::find_if(members, [&](const Ask* member) {
        return member->rules() && std::ranges::any_of(member->rules()->list, is_together);
    });
    if (follower == members.end()) return std::nullopt;
    const Rule& rule = *std::ranges::find_if((*follower)->rules()->list, is_together);
    std::set<std::vector<std::optional<std::string_view>>> tried;
    for (Node* node : all_nodes()) {
        if (!Trial(*this).may_place(*members[0], *node)) continue;
        std::vector<std::optional<std::string_view>> domains;
        for (const Census* census : rule.censuses) domains.push_back(domain_of(*node, census->across));
        if (!tried.insert(std::move(domains)).second) continue;
        if (auto placements = fit_in_order(members, node)) return placements;
    }
    return std::nullopt;
}

bool Engine::visit_gang(App& app, Wait& wait) {
    constexpr size_t kLargeGang = 128;
    if (app.pending.size() > kLargeGang && put_off()) return true;
    app.pending.wake_all();
    const std::vector<Members> candidates = lineups(app);
    if (candidates.empty()) return false;
    // Placements only take room, but they could steer a heuristic; a gang waits for a gain whatever else happens.
    const bool worth_a_try = std::exchange(app.tried_at, gains_) != gains_;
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
        if (members[0]->requires_node() || uses_drained(*members[0]) || !Packing(*this, members).is_uniform()) {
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
