// The obstacles that are about nodes and holds, and the least room that would remove them.
#include "advisor.hpp"
#include "packing.hpp"
#include "trial.hpp"

namespace yk {

namespace {

constexpr int64_t kReservationsListed = 20;

}  // namespace

std::optional<std::vector<Placement>> Advisor::find_places(const Members& job) {
    if (job.size() > 1) return engine_.fit_together(job);
    Ask& ask = *job.front();
    Node* node = ask.requires_node() ? engine_.usable_required_node(ask)
                 : ask.reservation   ? ask.reservation->node
                                     : nullptr;
    if (!node || !fits(engine_.size_of(ask), engine_.free_[node->slot]))
        node = ask.requires_node() ? nullptr : engine_.find_node_for(ask);
    if (!node) return std::nullopt;
    return std::vector<Placement>{{&ask, node}};
}

void Advisor::check_nodes(const Members& job) {
    App& app = *job.front()->app;
    Queue& leaf = *app.queue;
    const Amount total = engine_.total_size(job);
    Amount cluster_room = engine_.total_capacity_;
    subtract(cluster_room, engine_.root_->quota.used);
    const Amount cluster_lack = shortfall(total, cluster_room);

    // A job that ranks before the holder is about to take its place.
    const std::vector<Hold*> all_holds = engine_.holds_;
    const bool leads = leaf.hold && leaf.hold->app != &app && App::before(app, *leaf.hold->app, kLinePass);
    if (leads) std::erase(engine_.holds_, leaf.hold.get());
    const bool behind = Engine::is_held_in_line(app) && engine_.binds(*leaf.hold, *job.front());
    auto places = find_places(job);
    if (behind) {
        blocked_ = beyond_preemption_ = opens_everything_ = true;
        note_task("behind", *leaf.hold->members[0], nullptr);
    }
    if (!places || !is_zero(cluster_lack)) {
        const std::vector<Hold*> heeded = std::exchange(engine_.holds_, {});
        places = find_places(job);
        // More nodes could be counted on by a hold as well, so every hold that binds the job is in its way.
        for (const Hold* hold : heeded) {
            const auto is_bound = [&](const Ask* member) {
                return !member->requires_node() && engine_.binds(*hold, *member) &&
                       after(engine_.now_, member->estimate) > hold->start;
            };
            if ((behind && hold == leaf.hold.get()) || std::ranges::none_of(job, is_bound)) continue;
            blocked_ = opens_everything_ = true;
            note_task("hold", *hold->members[0], nullptr, hold->start == kLongAgo ? kNever : hold->start);
        }
    }

    if (places && is_zero(cluster_lack)) {
        for (const auto [member, node] : *places) note_task("placement", *member, node);
    } else if (places) {
        block({.kind = "cluster_full", .amounts = cells(cluster_lack)});
        suggest_growth(*places->front().node, cluster_lack);
    } else if (job.size() == 1) {
        take_census(*job.front());
        suggest_node(*job.front(), cluster_lack);
    } else {
        suggest_nodes(job, cluster_lack);
    }
    engine_.holds_ = all_holds;
}

// Each node counts under the first test that it fails.
void Advisor::take_census(const Ask& ask) {
    const Row size = engine_.size_of(ask);
    int64_t unmatched = 0, drained = 0, short_of_room = 0, too_small = 0, reserved = 0, fitting = 0, listed = 0;
    std::vector<int64_t> lacking(size.size());
    for (const Node* node : engine_.all_nodes()) {
        if (!may_run_on(ask, *node)) {
            ++(allows(ask, *node) ? drained : unmatched);
            continue;
        }
        const Reservation* reservation = node->reservations.front();
        const Row free = engine_.free_[node->slot];
        const bool large_enough = fits(size, engine_.capacity_[node->slot]);
        if (reservation && reservation->ask != &ask && large_enough && listed++ < kReservationsListed) {
            note_task("reservation", *reservation->ask, node);
        }
        if (fits(size, free)) {
            ++(reservation ? reserved : fitting);
            continue;
        }
        ++short_of_room;
        too_small += !large_enough;
        for (size_t r = 0; r < size.size(); ++r) lacking[r] += size[r] > std::max<int64_t>(free[r], 0);
    }
    block({.kind = "nodes",
           .key = ask.key,
           .node = ask.requires_node() ? ask.constraints->required_node : "",
           .amounts = lacking,
           .used = {unmatched, drained, short_of_room, too_small, reserved, fitting}});
}

// The node that lacks the smallest part of the ask; among equals, one that need not be undrained.
void Advisor::suggest_node(const Ask& ask, Row cluster_lack) {
    const Row size = engine_.size_of(ask);
    const Node* best = nullptr;
    std::pair<double, bool> best_cost;
    for (const Node* node : engine_.all_nodes()) {
        const bool own = ask.requires_node() || (ask.reservation && ask.reservation->node == node);
        if (!allows(ask, *node) || !(own || node->reservations.empty())) continue;
        const std::pair cost{dominant_share(shortfall(size, engine_.free_[node->slot]), size),
                             !own && !node->schedulable};
        if (best && !(cost < best_cost)) continue;
        best = node;
        best_cost = cost;
    }
    if (!best && ask.requires_node() && engine_.find_node(ask.constraints->required_node)) {
        return note_task("resubmit", ask, nullptr);
    }
    Amount lack(best ? shortfall(size, engine_.free_[best->slot]) : Amount(size));
    raise_to(lack, cluster_lack);
    if (!best) return suggest_new_node(ask, lack, 1);
    if (best_cost.second) note({.kind = "undrain", .node = best->name});
    if (is_zero(lack) || !suggest_confirming(*best, lack)) suggest_growth(*best, lack);
}

// Room that is on its way needs only the caller's word.
bool Advisor::suggest_confirming(const Node& node, Row lack) {
    Members leaving;
    for (Ask& ask : node.asks) {
        if (ask.state == AskState::kReleasing && !ask.partner) leaving.push_back(&ask);
    }
    if (node.holders || !fits(lack, engine_.total_size(leaving))) return false;
    for (const Ask* ask : leaving) note_task("unconfirmed", *ask, &node);
    return opens_everything_ = true;
}

void Advisor::suggest_nodes(const Members& job, Row cluster_lack) {
    Trial trial(engine_);
    const Members left = Packing(engine_, job).first_fit(engine_.all_nodes(), [&](Ask& member, Node& node) {
        if (!trial.may_place(member, node)) return false;
        trial.place(member, node);
        return true;
    });
    note({.kind = "left_over", .number = std::ssize(left)});
    take_census(*left.front());
    Amount lack(cluster_lack);
    const Packing leftovers(engine_, left);
    for (const Members& shape : leftovers.shapes()) {
        Ask& member = *shape.front();
        Node* required = member.requires_node() ? engine_.find_node(member.constraints->required_node) : nullptr;
        if (required && (!allows(member, *required) || !required->reservations.empty())) {
            note_task("resubmit", member, nullptr);
        } else if (required) {
            suggest_growth(*required, shortfall(engine_.size_of(member), engine_.free_[required->slot]));
        } else {
            suggest_new_node(member, engine_.size_of(member), shape.size());
            lack = shortfall(lack, engine_.total_size(shape));
        }
    }
    if (!is_zero(lack)) note({.kind = "add_node", .number = 1, .amounts = cells(lack)});
}

void Advisor::suggest_growth(const Node& node, Row growth) {
    Amount capacity(engine_.capacity_[node.slot]);
    add(capacity, growth);
    grown_.emplace_back(&node, capacity);
    if (!is_zero(growth))
        note({.kind = "resize", .node = node.name, .amounts = cells(capacity), .used = cells(growth)});
}

void Advisor::suggest_new_node(const Ask& ask, Row capacity, size_t count) {
    std::string labels;
    for (const Selector::Term& term : ask.selector() ? ask.selector()->terms : std::vector<Selector::Term>{}) {
        labels.append(term.label).append(1, kEndOfItem).append(term.values.front()).append(1, kEndOfItem);
    }
    grown_.emplace_back(nullptr, Amount(capacity));
    note({.kind = "add_node",
          .name = labels,
          .node = ask.requires_node() ? ask.constraints->required_node : "",
          .number = static_cast<int64_t>(count),
          .amounts = cells(capacity)});
}

}  // namespace yk
