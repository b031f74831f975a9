#include "placement/gang_search.hpp"

#include "placement/topology/compact.hpp"

namespace yk {

Amount placeholders_missing(const App& app, const Members& joining) {
    Amount total = app.placeholder_allocated;
    for (const Ask* ask : joining) add(total, ask->size());
    if (app.is_losing_placeholders()) {
        add(total, app.allocated);  // tasks that have taken their placeholders' places
        for (const Ask& ask : app.asks) {
            if (ask.state == AskState::kClaiming) add(total, ask.size());
            if (ask.reason == ReleaseReason::kPreempted) subtract(total, ask.size());
        }
    }
    return shortfall(app.placeholder_ask, total);
}

std::vector<Members> lineups(const NodeTable& nodes, App& app) {
    if (!app.min_members) {
        Members placeholders = app.pending_in_order();
        std::erase_if(placeholders, [](const Ask* ask) { return !ask->placeholder; });
        const bool must_be_complete = app.state == AppState::kAccepted || app.is_losing_placeholders();
        if (must_be_complete && !is_zero(placeholders_missing(app, placeholders))) return {};
        return {placeholders};
    }
    const auto needed = static_cast<size_t>(app.missing());
    if (app.pending.size() < needed) return {};
    Members pending = app.pending_in_order();
    std::vector<Members> lineups{Members(pending.begin(), pending.begin() + needed)};
    if (pending.size() == needed) return lineups;

    std::ranges::stable_sort(pending, {},
                             [&](const Ask* ask) { return dominant_share(ask->size(), nodes.total_capacity); });
    const Shape* shape = nullptr;
    const auto is_host = [&](const Node* node) { return bool(evaluate(*shape, *node, kOnceEmpty)); };
    bool placeable = false;
    Members smallest, hopeless;
    for (Ask* ask : pending) {
        if (smallest.size() == needed) break;
        if (std::exchange(shape, ask->shape) != ask->shape) placeable = std::ranges::any_of(nodes.all(), is_host);
        (placeable ? smallest : hopeless).push_back(ask);
    }
    smallest.insert(smallest.end(), hopeless.begin(), hopeless.end());
    smallest.resize(needed);
    std::ranges::sort(smallest, InAskOrder{});
    if (smallest != lineups[0]) lineups.push_back(std::move(smallest));
    return lineups;
}

std::optional<Placements> fit_together(Placer& placer, const Members& members) {
    if (members.front()->app->topology) return fit_compactly(placer, members);
    Transaction transaction = placer.begin();
    const auto place = [&](Ask* member) {
        Node* node = find_node_for_member(placer, *member);
        if (node) placer.suppose_placed(transaction, *member, *node);
        return node;
    };
    const auto stranded = std::ranges::find_if_not(members, place);
    if (stranded == members.end()) return transaction.plan().placements;
    const bool owes_nothing_to_choices = stranded == members.begin() || placer.holds.against(**stranded, nullptr);
    transaction.roll_back(0);
    const Packing packing(placer.state.nodes, members);
    if (packing.groups().size() == 1 && owes_nothing_to_choices) return std::nullopt;
    const auto fit_on = [&](const NodeList& nodes) {
        if (pack(placer, transaction, packing, nodes).empty()) return true;
        transaction.roll_back(0);
        return false;
    };
    const bool fitted = !packing.is_uniform() && packing.try_anywhere(kFree, fit_on);
    return fitted ? std::optional(transaction.plan().placements) : std::nullopt;
}

Members pack(Placer& placer, Transaction& transaction, const Packing& packing, const NodeList& nodes) {
    size_t tries = 0;
    const auto take = [&](Ask& member, Node& node) {
        placer.state.budget.spend(++tries % 32 == 0);
        if (!may_place(placer, member, node)) return false;
        placer.suppose_placed(transaction, member, node);
        return true;
    };
    // Members that mind their neighbours pass over the nodes many times, and on a full cluster few have room.
    if (&nodes != &placer.state.nodes.all() || placer.state.options.exhaustive) return packing.first_fit(nodes, take);
    return packing.first_fit(placer.index.list_with_room(packing.floor()), take);
}

Node* find_node_for_member(Placer& placer, Ask& member, const NodeList* among) {
    const auto takes_it = [&](const Node* node) { return node && may_place(placer, member, *node); };
    if (among) {
        const auto found = std::ranges::find_if(*among, takes_it);
        return found == among->end() ? nullptr : *found;
    }
    if (!member.requires_node()) return find_node(placer, member).node;
    Node* node = usable_required_node(placer.state, *member.shape);
    return takes_it(node) ? node : nullptr;
}

Ask& first_placeable(const NodeTable& nodes, App& app) {
    Ask& first = *app.pending.first();
    if (app.pending.size() == 1 || (!first.requires_node() && could_ever_fit(nodes, {&first}))) return first;
    std::set<const Shape*> hopeless{first.shape};
    for (Ask* ask : app.pending_in_order()) {
        if (!ask->awaits_placeholder() && !ask->requires_node() && hopeless.insert(ask->shape).second &&
            could_ever_fit(nodes, {ask}))
            return *ask;
    }
    return first;
}

bool could_ever_fit(const NodeTable& nodes, const Members& job) {
    Amount total = total_size(job);
    // The rest of a gang that is being mended will not end before it is.
    Transaction survivors(false);
    if (const App& app = *job.front()->app; app.has_lost_a_member()) {
        for (Ask& task : app.asks) {
            if (task.state != AskState::kRunning) continue;
            survivors.place({&task, task.node, task.devices}, &Node::usable);
            add(total, task.size());
        }
    }
    bool possible = true;
    for_each_quota(*job.front()->app, [&](const Quota& quota) { possible &= fits(total, quota.maximum); });
    if (!possible || (job.size() == 1 && waits_for_company(*job.front()->shape))) return false;
    if (const Shape& shape = *job.front()->shape; job.size() == 1 && !shape.minds_neighbours)
        return std::ranges::any_of(nodes.all(),
                                   [&](const Node* node) { return bool(evaluate(shape, *node, kOnceEmpty)); });
    const Packing packing(nodes, job);
    if (packing.left_over(kUsable).empty()) return true;
    // It has been tried among its present neighbours, whose company it may need; now without those in its way.
    if (!any_minds_neighbours(job)) return false;
    Transaction transaction;
    for (const Members& group : packing.groups()) uncount_rivals(transaction, *group[0]->shape);
    return packing.left_over(kUsable).empty();
}

uint64_t gains_for(const WakeLog& wakes, const Members& job) {
    const auto has_rules = [](const Ask* ask) { return ask->rules() && ask->rules()->about_neighbours; };
    return wakes.gains +
           (job.front()->app->constrained && std::ranges::any_of(job, has_rules) ? wakes.neighbour_gains : 0);
}

}  // namespace yk
