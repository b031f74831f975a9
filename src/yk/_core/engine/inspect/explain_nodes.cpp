// The obstacles that are about nodes and holds.
#include "inspect/advisor.hpp"

namespace yk {

namespace {

constexpr size_t kReservationsListed = 20;

// Could the job and the holder want the same node, or room in the same quota below the root?
bool may_compete(State& state, const std::vector<Members>& groups, const Hold& hold) {
    for (const auto& [quota, _] : hold.quota_spare) {
        if ((quota->queue->parent || !quota->is_queue()) && is_charged_to(*groups[0][0]->app, *quota)) return true;
    }
    state.budget.spend(hold.members.size() / 64);
    Members theirs;
    std::ranges::unique_copy(hold.members, std::back_inserter(theirs), {}, &Ask::shape);
    bool has_open_node = false;
    size_t looks = 0;
    for (const Node* node : state.nodes.all()) {
        const auto could_use = [&](const Ask* member) {
            state.budget.spend(++looks % 64 == 0);
            return is_selected(*member->shape, *node);
        };
        if (std::ranges::none_of(groups, could_use, [](const Members& group) { return group[0]; })) continue;
        if (std::ranges::any_of(theirs, could_use)) return true;
        has_open_node |= node->reservations.empty();
    }
    return !has_open_node;  // a new node might suit both
}

// A guarantee frees a member from a hold only if it has room for the other members too.
std::vector<Hold*> those_that_bind(State& state, const Members& job, std::vector<Hold*> holds) {
    const Amount total = total_size(job);
    Transaction transaction;
    for (Ask* member : job) transaction.charge(*member, kCharge);
    size_t looks = 0;
    std::erase_if(holds, [&](const Hold* hold) {
        const auto is_bound = [&](Ask* member) {
            state.budget.spend(++looks % 8 == 0);
            if (member->requires_node() || after(state.now, member->estimate) <= hold->start) return false;
            Transaction without_it;
            without_it.charge(*member, kRefund);
            return binds(*hold, *member);
        };
        return !is_in_force(*hold, state.now) || !share_a_resource(total, hold->total) ||
               std::ranges::none_of(job, is_bound);
    });
    return holds;
}

std::string_view refusing_filter(const Ask& ask, const Node& node) {
    if (!admits(ask.shape->confinement, node)) return "topology";
    for (const Rule& rule : rules_of(ask.rules())) {
        if (rule.nodes && !rule.nodes->passes(node.labels, node.name)) return rule.name;
    }
    return refusing_rule(*ask.shape, node);
}

// Would the node's devices do, were they all healthy?
bool has_devices_but_for_health(const Shape& shape, Node& node, DeviceRoom room) {
    Transaction transaction;
    transaction.repair_devices(node);
    return has_devices(shape, node, room);
}

// The first by which a node that has enough devices has too few that suit.
std::string_view refusing_device_rule(const Shape& shape, Node& node) {
    for (const DeviceNeed& need : shape.devices) {
        Shape fewer_rules;
        DeviceNeed& tried = fewer_rules.devices.emplace_back(DeviceNeed{need.column, need.count, need.share});
        for (const DeviceRule& rule : need.rules) {
            if (!has_devices_but_for_health(fewer_rules, node, nullptr)) break;
            tried.rules.push_back(rule);
            if (!has_devices_but_for_health(fewer_rules, node, nullptr)) return rule.name;
        }
    }
    return "";
}

// What health alone is to blame for is counted as that, and as nothing else.
void count_lack(found::NoNode& count, const Shape& shape, Node& node, Fit fit) {
    ++count.short_of_room;
    Transaction transaction;
    const Fit once_repaired = transaction.repair_devices(node) ? evaluate(shape, node, kFree) : fit;
    count.unhealthy += once_repaired.refusal != fit.refusal;
    if (once_repaired) return;
    count.too_small += once_repaired.refusal == Fit::kTooSmall;
    count.fragmented += fits(shape.size, node.free);
    const Amount lack = lack_on(shape, node);
    for (size_t r = 0; r < lack.size(); ++r) count.lacking[r] += lack[r] > 0;
}

}  // namespace

std::optional<Placements> Advisor::find_places(const Members& job) {
    if (job.size() > 1) {
        // A search counts a step for each member. Neighbours and least waste each add as much again.
        spend((any_minds_neighbours(job) + state_.policy.least_waste) * job.size());
        return fit_together(placer_, job);
    }
    Ask& ask = *job.front();
    Node* node = ask.requires_node() ? usable_required_node(state_, *ask.shape)
                 : ask.reservation   ? ask.reservation->node
                                     : nullptr;
    if (swaps(ask)) {
        node = find_node_instead_of(placer_, ask, **ask.group->replaceable.begin()).node;
    } else if (!node || !evaluate(*ask.shape, *node, kOnOwnNode)) {
        node = ask.requires_node() ? nullptr : find_node(placer_, ask).node;
    }
    return node ? std::optional(Placements{{&ask, node}}) : std::nullopt;
}

// A job passes other holds only once it has been blocked, and even then keeps off their room where it can.
void Advisor::suppose_first_in_line(Transaction& transaction, const Members& job) {
    const App& app = *job.front()->app;
    Hold* displaced = app.queue->hold.get();
    // One that ranks before the holder is about to take its place. That of a dry run has no pending asks.
    if (!(displaced ? displaced->app != &app && App::before(app, *displaced->app, kLinePass) : app.is_native) ||
        !(app.starts_whole() || app.pending.size() == 0 || app.pending.first() == job.front()))
        return;
    std::vector<Hold*> others = placer_.holds.all();
    const std::vector<Hold*> ahead = placer_.holds.ahead_of(job);
    if (displaced) {
        std::erase(others, displaced);
        transaction.set(displaced->is_passed, true);
    }
    placer_.holds.heed_only(transaction, others);
    if (others.size() == ahead.size() || (!quota_obstacle(job) && find_places(job))) return;
    for (Hold* hold : others) transaction.set(hold->is_passed, !std::ranges::count(ahead, hold));
}

void Advisor::check_nodes(Transaction& transaction, const Members& job) {
    Ask& first = *job.front();
    App& app = *first.app;
    const Hold* own_hold = app.queue->hold.get();
    Amount cluster_room = state_.nodes.total_capacity;
    subtract(cluster_room, state_.queues.root->quota.used);
    const Amount cluster_lack =
        swaps(first) || app.is_native ? Amount(state_.width()) : shortfall(total_size(job), cluster_room);

    const bool behind = !swaps(first) && !first.reservation && is_held_in_line(app) && binds(*own_hold, first);
    if (behind) {
        beyond_preemption_ = true;
        block_all(found::Behind{Task::of(*own_hold->members[0])});
    }
    auto places = find_places(job);
    if (!places || !is_zero(cluster_lack))
        places = check_holds(transaction, job, behind ? own_hold : nullptr, std::move(places));
    // Its own placeholder is neither company nor in its way.
    if (swaps(first)) transaction.uncount(**first.group->replaceable.begin());

    if (places && is_zero(cluster_lack)) {
        for (const auto& [member, node, _] : *places) found_.placements.push_back(Task::of(*member, node));
    } else if (places) {
        block(found::ClusterFull{cells(cluster_lack)});
        suggest_growth(*places->front().node, cluster_lack);
    } else if (app.requires_a_domain() && !check_domains(transaction, job)) {
        return;
    } else if (job.size() == 1) {
        count_refusals(first, 1);
        suggest_node(first, cluster_lack);
    } else {
        suggest_nodes(job, cluster_lack);
    }
}

// Leaves in force only the holds that the job would fit beside, and returns its places then. `places` are those beside
// all. If it lacks room even without any, a hold could count on new room as well, so every one that binds the job and
// competes with it is in its way.
std::optional<Placements> Advisor::check_holds(Transaction& transaction, const Members& job, const Hold* reported,
                                               std::optional<Placements> places) {
    Holds& holds = placer_.holds;
    const std::vector<Hold*> heeded = holds.all();
    if (heeded.empty()) return places;
    holds.heed_only(transaction, {});
    const bool lacks_room = !(places = find_places(job));
    const std::vector<Members> groups = group_by_shape(job);
    for (Hold* hold : those_that_bind(placer_.state, job, heeded)) {
        spend(1 + holds.all().size() / 256);
        if (hold == reported || (lacks_room && !may_compete(placer_.state, groups, *hold))) continue;
        const size_t savepoint = transaction.savepoint();
        std::vector<Hold*> with_it = holds.all();
        with_it.push_back(hold);
        holds.heed_only(transaction, with_it);
        if (auto beside_it = lacks_room ? std::nullopt : find_places(job)) {
            places = std::move(beside_it);
            continue;
        }
        transaction.roll_back(savepoint);
        in_the_way_.push_back(hold);
        block_all(found::HoldInTheWay{Task::of(*hold->members[0]),
                                      hold->start == kLongAgo ? std::nullopt : std::optional(hold->start),
                                      hold->app->queue->backfills()});
    }
    return places;
}

// Each node counts once. Rules come first, since room is of no use on a node that they forbid.
void Advisor::count_refusals(const Ask& ask, size_t left_over) {
    const Shape& shape = *ask.shape;
    found::NoNode count{left_over, shape.required_node, bool(state_.nodes.find(shape.required_node)),
                        found::Cells(state_.width())};
    spend(state_.nodes.all().size() / (shape.minds_neighbours || shape.needs_devices ? 8 : 32));
    for (Node* node : fetched_ahead(state_.nodes.all(), shape.minds_neighbours)) {
        ++count.total;
        if (!evaluate(shape, *node, kNeighbours)) {
            if (++count.unmatched % 64 == 0 && ask.rules()) spend(ask.rules()->node_tests);
            const bool is_meant = !shape.requires_node() || shape.required_node == node->name;
            if (const auto rule = is_meant ? refusing_filter(ask, *node) : ""; !rule.empty())
                ++count.ruled_out[std::string(rule)];
            continue;
        }
        if (const auto rule = shape.device_rules.empty() ? "" : refusing_device_rule(shape, *node); !rule.empty()) {
            ++count.ruled_out[std::string(rule)];
            ++count.unmatched;
            continue;
        }
        const Fit fit = evaluate(shape, *node, kNow & ~kNeighbours);
        count.drained += fit.refusal == Fit::kDrained;
        count.reserved += fit.refusal == Fit::kReserved;
        if (fit.lacks_room()) count_lack(count, shape, *node, fit);
        const Reservation* reservation = node->reservations.front();
        if (reservation && reservation->ask != &ask && count.reservations.size() < kReservationsListed &&
            evaluate(shape, *node, kDrain | kCapacity))
            count.reservations.push_back(Task::of(*reservation->ask, node));
    }
    block(std::move(count));
}

}  // namespace yk
