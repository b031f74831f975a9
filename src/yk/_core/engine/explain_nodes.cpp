// The obstacles that are about nodes and holds, and the least room that would remove them.
#include "advisor.hpp"
#include "packing.hpp"
#include "trial.hpp"

namespace yk {

namespace {

constexpr int64_t kReservationsListed = 20;
// Nodes looked at in search of room for a gang, before new nodes are suggested instead.
constexpr size_t kGrowthWork = 20'000'000;

// Could the job stand first in the line of its queue? One that is only being rehearsed has no pending asks.
bool is_next_of_its_application(const Members& job) {
    App& app = *job.front()->app;
    return app.starts_whole() || app.pending.size() == 0 || app.pending.first() == job.front();
}

// Could the job and the holder want the same node, or room in the same quota below the root?
bool may_compete(Engine& engine, const std::vector<Node*>& nodes, const Members& job, const Hold& hold) {
    const auto is_shared = [&](const auto& entry) {
        const Quota& quota = *entry.first;
        return (quota.queue->parent || &quota != &quota.queue->quota) && is_charged_to(*job.front()->app, quota);
    };
    if (std::ranges::any_of(hold.quota_spare, is_shared)) return true;
    const Packing ours(engine, job), theirs(engine, hold.members);
    const auto could_use = [](const Packing& packing, const Node& node) {
        return std::ranges::any_of(packing.shapes(), [&](const Members& shape) { return allows(*shape[0], node); });
    };
    bool has_open_node = false;
    for (const Node* node : nodes) {
        if (!could_use(ours, *node)) continue;
        if (could_use(theirs, *node)) return true;
        has_open_node |= node->reservations.empty();
    }
    return !has_open_node;  // a new node might suit both
}

// The least that must be done to existing nodes, as it is worked out.
struct Room {
    Amount growth;
    bool undrained = false;
};

}  // namespace

std::optional<std::vector<Placement>> Advisor::find_places(const Members& job) {
    if (job.size() > 1) return engine_.fit_together(job);
    Ask& ask = *job.front();
    if (swaps(ask)) {
        Node* node = engine_.find_node_instead_of(ask, **ask.group->replaceable.begin());
        return node ? std::optional(std::vector<Placement>{{&ask, node}}) : std::nullopt;
    }
    Node* node = ask.requires_node() ? engine_.usable_required_node(ask)
                 : ask.reservation   ? ask.reservation->node
                                     : nullptr;
    if (!node || !fits(engine_.size_of(ask), engine_.free_[node->slot]) || !suits(ask, *node))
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
    const Amount cluster_lack = swaps(*job.front()) ? Amount(total.size()) : shortfall(total, cluster_room);

    // A job that ranks before the holder is about to take its place.
    const std::vector<Hold*> all_holds = engine_.holds_;
    const bool leads = leaf.hold && leaf.hold->app != &app && App::before(app, *leaf.hold->app, kLinePass) &&
                       is_next_of_its_application(job);
    if (leads) std::erase(engine_.holds_, leaf.hold.get());
    const bool behind = !swaps(*job.front()) && !job.front()->reservation && Engine::is_held_in_line(app) &&
                        engine_.binds(*leaf.hold, *job.front());
    auto places = find_places(job);
    if (behind) {
        blocked_ = beyond_preemption_ = opens_everything_ = true;
        note_task("behind", *leaf.hold->members[0], nullptr);
    }
    if (!places || !is_zero(cluster_lack)) {
        check_holds(job, behind ? leaf.hold.get() : nullptr);
        places = find_places(job);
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

// Leaves in force only the holds that the job would fit beside. If it lacks room even without any, a hold could count
// on new room as well, so every one that binds the job and competes with it is in its way.
void Advisor::check_holds(const Members& job, const Hold* reported) {
    const std::vector<Hold*> heeded = std::exchange(engine_.holds_, {});
    const bool lacks_room = !heeded.empty() && !find_places(job);
    for (Hold* hold : heeded) {
        if (hold == reported || !is_bound(job, *hold)) continue;
        if (!share_a_resource(engine_.total_size(job), engine_.total_size(hold->members))) continue;
        if (lacks_room && !may_compete(engine_, engine_.all_nodes(), job, *hold)) continue;
        engine_.holds_.push_back(hold);
        if (find_places(job)) continue;
        engine_.holds_.pop_back();
        blocked_ = opens_everything_ = true;
        in_the_way_.push_back(hold);
        note_task("hold", *hold->members[0], nullptr, hold->start == kLongAgo ? kNever : hold->start);
    }
}

// A guarantee frees a member from the hold only if it has room for the other members too.
bool Advisor::is_bound(const Members& job, const Hold& hold) {
    const auto book = [&](Row size, Sign sign) {
        for (Queue* queue = job.front()->app->queue; queue; queue = queue->parent) add(queue->quota.used, size, sign);
    };
    const Amount total = engine_.total_size(job);
    book(total, kCharge);
    const bool bound = std::ranges::any_of(job, [&](const Ask* member) {
        if (member->requires_node() || after(engine_.now_, member->estimate) <= hold.start) return false;
        book(engine_.size_of(*member), kRefund);
        const bool binds = engine_.binds(hold, *member);
        book(engine_.size_of(*member), kCharge);
        return binds;
    });
    book(total, kRefund);
    return bound;
}

// Each node counts under the first test that it fails.
void Advisor::take_census(const Ask& ask) {
    const Row size = engine_.size_of(ask);
    int64_t unmatched = 0, drained = 0, short_of_room = 0, too_small = 0, reserved = 0, fitting = 0, listed = 0;
    std::vector<int64_t> lacking(size.size());
    std::map<std::string_view, int64_t> ruled_out;
    for (const Node* node : engine_.all_nodes()) {
        if (!suits(ask, *node)) {
            ++unmatched;
            if (!ask.requires_node() || ask.constraints->required_node == node->name)
                ++ruled_out[refusing_rule(ask, *node)];
            continue;
        }
        if (!may_run_on(ask, *node)) {
            ++drained;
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
    for (const auto& [name, count] : ruled_out) {
        if (!name.empty()) note({.kind = "ruled_out", .name = std::string(name), .number = count});
    }
    block({.kind = "nodes",
           .key = ask.key,
           .node = ask.requires_node() ? ask.constraints->required_node : "",
           .number = ask.requires_node() && engine_.find_node(ask.constraints->required_node),
           .amounts = lacking,
           .used = {unmatched, drained, short_of_room, too_small, reserved, fitting}});
}

// The node that lacks the smallest part of the ask; among equals, one that need not be undrained.
void Advisor::suggest_node(const Ask& ask, Row cluster_lack) {
    const Row size = engine_.size_of(ask);
    const Node* best = nullptr;
    std::pair<double, bool> best_cost;
    for (const Node* node : engine_.all_nodes()) {
        const bool own = !swaps(ask) && (ask.requires_node() || (ask.reservation && ask.reservation->node == node));
        if (!suits(ask, *node) || !(own || node->reservations.empty())) continue;
        const std::pair cost{dominant_share(shortfall(size, engine_.free_[node->slot]), size),
                             !own && !may_run_on(ask, *node)};
        if (best && !(cost < best_cost)) continue;
        best = node;
        best_cost = cost;
    }
    if (!best && ask.requires_node() && engine_.find_node(ask.constraints->required_node)) {
        opens_everything_ = true;
        return note_task("resubmit", ask, nullptr);
    }
    if (!best && !might_suit_a_new_node(ask)) {
        opens_everything_ = true;
        return note_task("relax", ask, nullptr);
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

// A gang of one size gets drained nodes back, and then new ones. A mix might not be packed onto new nodes as they were
// meant, so existing nodes grow instead, until the packing that will be tried succeeds.
void Advisor::suggest_nodes(const Members& job, Row cluster_lack) {
    const std::vector<Node*>& nodes = engine_.all_nodes();
    const bool uniform = Packing(engine_, job).is_uniform();
    {
        Trial trial(engine_);
        const Members left = Packing(engine_, job).first_fit(nodes, [&](Ask& member, Node& node) {
            if (!trial.may_place(member, node)) return false;
            trial.place(member, node);
            return true;
        });
        note({.kind = "left_over", .number = std::ssize(left)});
        take_census(*left.front());
        if (any_minds_neighbours(job)) {
            // The room that rules between tasks call for is not worked out.
            opens_everything_ = true;
            Amount lack(cluster_lack);
            return might_suit_a_new_node(*left.front()) ? suggest_new_nodes(left, lack)
                                                        : note_task("relax", *left.front(), nullptr);
        }
    }

    std::vector<Room> rooms(engine_.nodes_.slots(), {Amount(engine_.width())});
    Amount added(engine_.width());
    Members members = job, homeless;
    size_t work = 0;
    for (bool grew = true; std::exchange(grew, false);) {
        std::vector<Amount> free(rooms.size());
        for (const Node* node : nodes)
            add(free[node->slot] = Amount(engine_.free_[node->slot]), rooms[node->slot].growth);
        const auto take = [&](const Ask& member, const Node& node, bool undrain) {
            Room& room = rooms[node.slot];
            const bool drained =
                !node.schedulable && !room.undrained && !member.requires_node() && !uses_drained(member);
            if ((drained && !undrain) || !node.reservations.empty() || !allows(member, node) ||
                !fits(engine_.size_of(member), free[node.slot]))
                return false;
            room.undrained |= drained;
            subtract(free[node.slot], engine_.size_of(member));
            return true;
        };
        // The order of a packing depends on the size of the cluster.
        const Amount capacity = engine_.total_capacity_;
        for (size_t r = 0; r < added.size(); ++r)
            engine_.total_capacity_[r] += std::min(added[r], kUnlimited - capacity[r]);
        const Packing packing(engine_, members);
        engine_.total_capacity_ = capacity;
        Members left = packing.first_fit(nodes, [&](Ask& member, Node& node) { return take(member, node, false); });
        const size_t stranded = left.size();
        std::vector<Node*> to_undrain = nodes;
        if (uniform) {
            // The roomiest first, so that none is undrained needlessly.
            const Row size = engine_.size_of(*job.front());
            std::ranges::stable_sort(to_undrain, std::greater{}, [&](const Node* node) {
                return times_it_fits(size, free[node->slot], std::ssize(job));
            });
        }
        left = Packing(engine_, left).first_fit(to_undrain, [&](Ask& member, Node& node) {
            return take(member, node, true);
        });
        grew = !uniform && left.size() < stranded;

        const size_t settled = homeless.size();
        for (Ask* member : left) {
            const Row size = engine_.size_of(*member);
            const bool may_grow =
                member->requires_node() || (!uniform && (work += nodes.size() + job.size()) < kGrowthWork);
            const Node* best = nullptr;
            std::pair<double, double> least;  // among equals, the node that has grown least
            for (auto node = nodes.begin(); may_grow && node != nodes.end(); ++node) {
                if (!may_run_on(*member, **node) || !(*node)->reservations.empty()) continue;
                const std::pair cost{dominant_share(shortfall(size, free[(*node)->slot]), size),
                                     dominant_share(rooms[(*node)->slot].growth, size)};
                if (!best || cost < least) std::tie(best, least) = std::pair(*node, cost);
            }
            const Amount lack = best ? shortfall(size, free[best->slot]) : Amount(size);
            if (!best) {
                homeless.push_back(member);
                continue;
            }
            for (Amount* total : {&rooms[best->slot].growth, &free[best->slot], &added}) add(*total, lack);
            subtract(free[best->slot], size);
            grew = true;
        }
        const std::set<const Ask*> gone(homeless.begin() + settled, homeless.end());
        std::erase_if(members, [&](const Ask* member) { return gone.contains(member); });
    }

    for (const Node* node : nodes) {
        const Room& room = rooms[node->slot];
        if (room.undrained) note({.kind = "undrain", .node = node->name});
        if (!is_zero(room.growth) && suggest_confirming(*node, room.growth)) continue;
        if (room.undrained || !is_zero(room.growth)) suggest_growth(*node, room.growth);
    }
    Amount lack = shortfall(cluster_lack, added);
    suggest_new_nodes(homeless, lack);
    if (is_zero(lack)) return;
    grown_.emplace_back(nullptr, lack);
    note({.kind = "add_node", .number = 1, .amounts = cells(lack)});
}

// A node for each, except that those which require the same node share it.
void Advisor::suggest_new_nodes(const Members& members, Amount& cluster_lack) {
    std::map<std::string_view, Members> by_name;
    const Packing packing(engine_, members);
    for (const Members& shape : packing.shapes()) {
        Ask& member = *shape.front();
        if (!member.requires_node()) {
            suggest_new_node(member, engine_.size_of(member), shape.size());
        } else if (engine_.find_node(member.constraints->required_node)) {
            opens_everything_ = true;
            note_task("resubmit", member, nullptr);
            continue;
        } else {
            by_name[member.constraints->required_node].push_back(&member);
        }
        cluster_lack = shortfall(cluster_lack, engine_.total_size(shape));
    }
    for (const auto& [_, sharing] : by_name) suggest_new_node(*sharing.front(), engine_.total_size(sharing), 1);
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
          .queue = ask.app->name,
          .key = ask.rules() || minds_neighbours(ask) ? ask.key : "",
          .node = ask.requires_node() ? ask.constraints->required_node : "",
          .number = static_cast<int64_t>(count),
          .amounts = cells(capacity)});
}

}  // namespace yk
