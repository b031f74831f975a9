#include "placement/gang_search.hpp"

#include "base/sort.hpp"
#include "placement/preferences.hpp"
#include "placement/topology/compact.hpp"

namespace yk {

namespace {

// Might it pass over the same nodes as an equal member before it? A search for a preferred node always
// starts afresh, and so does any other once a spread has eased.
bool starts_afresh(const Ask& member) {
    const Shape& shape = *member.shape;
    if (has_preferences(member))
        return shape.minds_neighbours || std::ranges::any_of(member.rules()->preferences, &Preference::counter);
    size_t counters = 0;
    for_each_counter_over(shape, [&](const DomainCounts&) { ++counters; });
    return spread_rule(shape) && counters > 1;
}

// Counts the looks at nodes in the worst case, and from the input alone, so that no cache bears on the decision.
bool would_search_too_long(const State& state, const Members& members) {
    constexpr size_t kMostLooks = 1 << 27, kLookByWaste = 4, kLookByRules = 32;
    const size_t most = kMostLooks / std::max<size_t>(state.nodes.by_name.size(), 1);
    if (members.size() * kLookByRules <= most) return false;
    size_t passes = 0;
    for (const Members& group : group_by_shape(members)) {
        const Shape& shape = *group[0]->shape;
        if (few_hosts(state.nodes, shape)) continue;
        passes += shape.minds_neighbours ? kLookByRules : state.policy.least_waste ? kLookByWaste : 1;
        if (const Rule* spread = spread_rule(shape); spread && spread->values->selectors.empty())
            passes += kLookByRules * spread_rounds(group);
        passes +=
            kLookByRules / 2 * std::ranges::count_if(group, [](const Ask* member) { return starts_afresh(*member); });
    }
    return passes > most;
}

auto supposing(Placer& placer, Transaction& transaction) {
    return [&, tries = size_t{0}](Ask& member, Node& node) mutable {
        placer.state.budget.spend(++tries % (member.minds_neighbours() ? 8 : 32) == 0);
        if (!may_place(placer, member, node)) return false;
        placer.suppose_placed(transaction, member, node);
        return true;
    };
}

// Members that mind their neighbours pass over the nodes many times, and on a full cluster few have room.
NodeList nodes_to_pack(Placer& placer, const Packing& packing, const NodeList& nodes) {
    const bool is_indexed = &nodes == &placer.state.nodes.all() && !placer.state.options.exhaustive;
    NodeList roomy = is_indexed ? placer.index.list_with_room(packing.floor()) : nodes;
    std::erase_if(roomy, [&](const Node* node) {
        return !packing.is_worth_offering(*node, placer.state.resources) || !node->reservations.empty();
    });
    placer.state.budget.spend_if_strict(roomy.size() / 8);
    return roomy;
}

std::optional<Placements> pack_anywhere(Placer& placer, const Packing& packing) {
    placer.state.budget.spend(packing.steps() + packing.steps_to_sort_into_domains(placer.state.nodes.all()));
    Transaction transaction = placer.begin();
    const auto fit_on = [&](const NodeList& nodes) {
        if (packing.place_all(nodes_to_pack(placer, packing, nodes), supposing(placer, transaction))) return true;
        transaction.roll_back(0);
        return false;
    };
    return packing.try_anywhere(kFree, fit_on) ? std::optional(transaction.plan().placements) : std::nullopt;
}

// A quick yes for most lone asks: some node takes it as the neighbours are, or one of the first does without its own.
bool has_host_among_neighbours(State& state, const Shape& shape) {
    int tries_left = 16;
    size_t looks = 0;
    return std::ranges::any_of(state.nodes.all(), [&](const Node* node) {
        state.budget.spend_if_strict(++looks % 16 == 0);
        const Fit fit = evaluate(shape, *node, kOnceEmpty | kNeighbours);
        if (fit.refusal != Fit::kRuledOut || tries_left-- <= 0) return bool(fit);
        Members rivals = kept_apart_from(shape, *node);
        std::erase_if(rivals, [](const Ask* rival) { return !rival->app; });
        return bool(evaluate_without(shape, *node, rivals));
    });
}

}  // namespace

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

Members first_lineup(const App& app) {
    if (app.min_members && std::cmp_less(app.pending.size(), app.missing())) return {};
    Members lineup = app.pending_in_order();
    if (app.min_members) {
        lineup.resize(app.missing());
        return lineup;
    }
    std::erase_if(lineup, [](const Ask* ask) { return !ask->placeholder; });
    const bool must_be_complete = app.state == AppState::kAccepted || app.is_losing_placeholders();
    return must_be_complete && !is_zero(placeholders_missing(app, lineup)) ? Members() : lineup;
}

std::vector<Members> lineups(State& state, const App& app) {
    state.budget.spend(app.count_asks() / 16);
    std::vector<Members> lineups;
    if (!app.min_members || std::cmp_less_equal(app.pending.size(), app.missing())) {
        if (Members only = first_lineup(app); !only.empty()) lineups.push_back(std::move(only));
        return lineups;
    }
    const NodeTable& nodes = state.nodes;
    const auto needed = static_cast<size_t>(app.missing());
    state.budget.spend(app.pending.size() / 8);
    Members pending = app.pending_in_order();
    lineups.emplace_back(pending.begin(), pending.begin() + needed);
    sort_by_key(pending, [&](const Ask* ask) { return dominant_share(ask->size(), nodes.total_capacity); });
    const Shape* shape = nullptr;
    HostFinder hosts(nodes, state.budget);
    bool placeable = false;
    Members smallest, hopeless;
    for (Ask* ask : pending) {
        if (smallest.size() == needed) break;
        if (std::exchange(shape, ask->shape) != ask->shape) placeable = hosts.has_host(*shape);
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
    if (would_search_too_long(placer.state, members)) return pack_anywhere(placer, {placer.state.nodes, members, true});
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
    return packing.is_uniform() ? std::nullopt : pack_anywhere(placer, packing);
}

Members pack(Placer& placer, Transaction& transaction, const Packing& packing, const NodeList& nodes) {
    return packing.place(nodes_to_pack(placer, packing, nodes), supposing(placer, transaction));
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

Ask& first_placeable(State& state, App& app) {
    Ask& first = *app.pending.first();
    if (app.pending.size() == 1 || (!first.requires_node() && could_ever_fit(state, {&first}))) return first;
    std::set<const Shape*> hopeless{first.shape};
    HostFinder hosts(state.nodes, state.budget);
    for (Ask* ask : app.pending_in_order()) {
        if (!ask->awaits_placeholder() && !ask->requires_node() && hopeless.insert(ask->shape).second &&
            hosts.has_host(*ask->shape) && could_ever_fit(state, {ask}))
            return *ask;
    }
    return first;
}

bool could_ever_fit(State& state, const Members& job) {
    const NodeTable& nodes = state.nodes;
    Amount total = total_size(job);
    // The rest of a gang that is being mended will not end before it is.
    Transaction survivors(false);
    if (const App& app = *job.front()->app; app.has_lost_a_member()) {
        state.budget.spend_if_strict(app.count_asks() / 4);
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
        return HostFinder(nodes, state.budget).has_host(shape);
    if (job.size() == 1 && has_host_among_neighbours(state, *job[0]->shape)) return true;
    const Packing packing(nodes, job);
    state.budget.spend_if_strict(packing.steps());
    if (!packing.might_fit(nodes.all(), kUsable)) {
        state.budget.spend_if_strict(nodes.by_name.size() / 32);
        return false;
    }
    if (packing.is_uniform() && !packing.level_to_choose() && !job.front()->shape->needs_devices) return true;
    if (packing.leaves_none_over(kUsable, state.budget)) return true;
    // It has been tried among its present neighbours, whose company it may need; now without those in its way.
    if (!any_minds_neighbours(job)) return false;
    Transaction transaction;
    std::set<const DomainCounts*> counters;
    for (const Members& group : packing.groups())
        for_each_counter_over(*group[0]->shape, [&](const DomainCounts& counter) { counters.insert(&counter); });
    for (const DomainCounts* counter : counters) uncount_rivals(transaction, *counter, state.budget);
    return packing.leaves_none_over(kUsable, state.budget);
}

uint64_t gains_for(const WakeLog& wakes, const Members& job) {
    const auto has_rules = [](const Ask* ask) { return ask->rules() && ask->rules()->about_neighbours; };
    return wakes.gains +
           (job.front()->app->constrained && std::ranges::any_of(job, has_rules) ? wakes.neighbour_gains : 0);
}

}  // namespace yk
