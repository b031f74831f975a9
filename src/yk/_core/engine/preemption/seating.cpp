#include "preemption/seating.hpp"

namespace yk {

Seating::Seating(const Planning& planning, VictimSearch& search, const NodeList& nodes, const Queue& inside,
                 UnfinishedEviction::Try& record)
    : Planning(planning), search_(search), nodes_(nodes), inside_(inside), record_(record) {
    if (nodes.size() == placer.state.nodes.all().size()) return;
    for (const Node* node : nodes) offered_.add(node);
}

void Seating::evict(Ask& victim) {
    search_.evict(victim);
    bounds.note_victim(victim);
}

// The victims have been evicted.
void Seating::seat(Ask& member, Node& node, const Clearing::Choice& choice) {
    search_.place(placer.on(member, node));
    const size_t before = record_.victims.size();
    for (Ask* victim : choice.victims) {
        if (victim->node == &node) record_.victims.push_back({victim, victim->arrival});
    }
    record_.seats.push_back(
        {&member, &node, record_.victims.size() - before, choice.cost.broken_budgets, choice.cost.priority});
}

void Seating::count_offers(size_t offers) {
    record_.offers += offers;
    slice.spend(offers / 8);
}

bool Seating::seat_all() {
    return record_.seats.empty() ? seat_groups(packing.groups()) : seat_groups(take_up_earlier_seats());
}

// Returns the members that are left without one, by shape.
std::vector<Members> Seating::take_up_earlier_seats() {
    PointerMap<Ask, bool> is_seated;
    for (const Members& group : packing.groups()) {
        for (const Ask* member : group) is_seated.add(member);
    }
    const auto seats = std::exchange(record_.seats, {});
    const auto all_victims = std::exchange(record_.victims, {});
    std::span victims(all_victims);
    Clearing::Choice choice;
    for (const UnfinishedEviction::Seat& earlier : seats) {
        bool* const has_seat = is_seated.find(earlier.member);
        const size_t savepoint = search_.savepoint();
        if (has_seat && !*has_seat && evict_again(earlier, victims.first(earlier.victims), choice)) {
            for (const Ask* victim : choice.victims) bounds.note_victim(*victim);
            seat(*earlier.member, *earlier.node, choice);
            *has_seat = true;
        } else {
            search_.roll_back(savepoint);
            record_.next = nullptr;  // the offers lack this node
            slice.note_setback();
        }
        victims = victims.subspan(earlier.victims);
    }
    placer.state.budget.spend(seats.size());
    std::vector<Members> left;
    for (const Members& group : packing.groups()) {
        Members own;
        std::ranges::copy_if(group, std::back_inserter(own),
                             [&](const Ask* member) { return !*is_seated.find(member); });
        if (!own.empty()) left.push_back(std::move(own));
    }
    return left;
}

// Those that still run, may go and are needed, each with all that goes with it. False if they make too little room, or
// have become dearer.
bool Seating::evict_again(const UnfinishedEviction::Seat& earlier, std::span<const UnfinishedEviction::Victim> victims,
                          Clearing::Choice& choice) {
    Node& node = *earlier.node;
    if (!is_offered(node) || !bounds.least_offer(*earlier.member, node)) return false;
    choice.victims.clear();
    choice.cost = {};
    RoomOnNode goal(prices, rights, inside_, *earlier.member->shape, node);
    for (const UnfinishedEviction::Victim& victim : victims) {
        if (!victim.still_runs() || victim.task->node != &node) continue;
        for (Ask* task : search_.unit_to_evict(*victim.task, goal)) {
            choice.cost += prices.of(*task);
            search_.evict(*choice.victims.emplace_back(task));
        }
    }
    return goal.is_met() && choice.cost.broken_budgets <= earlier.broken_budgets &&
           choice.cost.priority <= earlier.highest_priority;
}

// The dearest seats are the last.
bool Seating::move_to_free_room() {
    bool has_moved = false;
    auto node = nodes_.begin();
    for (UnfinishedEviction::Seat& last : record_.seats | std::views::reverse) {
        if (last.victims == 0) continue;
        const auto has_room = [&](Node* other) {
            return evaluate(*last.member->shape, *other, kOnOwnNode) && bounds.least_offer(*last.member, *other);
        };
        if ((node = std::find_if(node, nodes_.end(), has_room)) == nodes_.end()) break;
        search_.place(*last.member, *(last.node = *node));
        has_moved = true;
    }
    if (!has_moved) return true;
    slice.note_setback();
    search_.roll_back(0);
    bounds.forget_victims();
    return seat_all();
}

// Ranking every node for each of many shapes would take too long. In that case each shape uses the offers that the last
// of its kind has left, and the nodes are ranked again only when those run out. It gives up after millions.
bool Seating::seat_groups(const std::vector<Members>& groups) {
    constexpr size_t kFewOffers = 200'000, kMostKinds = 16;
    const bool shares_offers = packing.groups().size() * nodes_.size() > kFewOffers;
    std::map<std::pair<const Selector*, const Rules*>, std::optional<Market>> markets;
    for (Waiting left : groups) {
        const Shape& shape = *left[0]->shape;
        const bool goes_on = std::exchange(record_.next, nullptr) == left[0];
        if (std::optional<NodeList> few = few_hosts(placer.state.nodes, shape)) {
            std::erase_if(*few, [&](const Node* node) { return !is_offered(*node); });
            Market own =
                goes_on ? take_up_offers(*left[0]) : Market{bounds.first_offers(*left[0], *few), RuledOut(shape)};
            if (!seat_group(left, own, true).empty()) return false;
            continue;
        }
        // Of many kinds, only those with a narrow selector are kept apart.
        std::pair kind{shape.selector, shape.rules};
        if (markets.size() >= kMostKinds && !markets.contains(kind))
            kind = {shape.selector && shape.selector->size * kMostKinds <= nodes_.size() ? shape.selector : nullptr,
                    nullptr};
        std::optional<Market>& market = markets[kind];
        if (has_ranked_too_many()) return false;
        const bool is_ranked_again = goes_on || market;  // a first ranking may be every slice's, so it does not count
        if (goes_on) {
            const bool are_own = record_.are_offers_its_own;
            left = seat_group(left, market.emplace(take_up_offers(*left[0])), are_own);
            if (are_own && !left.empty()) return false;
        } else if (shares_offers && market) {
            count_offers(market->ruled_out.turn_to(shape, market->offers));
            left = seat_group(left, *market, false);
        }
        if (left.empty()) continue;
        // No fellow's placement will open a domain to a lone ask.
        const bool is_hemmed_in = packing.is_lone() && spread_rule(shape);
        market.emplace(is_hemmed_in ? bounds.first_offers(*left[0], within_reach_of_spread(shape, nodes_))
                                    : bounds.first_offers(*left[0], nodes_),
                       RuledOut(shape));
        const size_t ranked = market->offers.size() + nodes_.size() / 16;
        is_ranked_again ? count_offers(ranked) : slice.spend(ranked / 8);
        if (!seat_group(left, *market, true).empty()) return false;
    }
    return true;
}

void Seating::pause_if_due(Ask& next, const Market& market, bool are_offers_own) {
    if (!slice.is_over()) return;
    record_.next = &next;
    record_.are_offers_its_own = are_offers_own;
    record_.open_offers.clear();
    const auto keep = [&](const Offer& offer, bool is_ruled_out = false) {
        record_.open_offers.push_back(
            {offer.node, offer.cost, offer.shape == next.shape ? offer.bounds : -1, is_ruled_out});
    };
    std::ranges::for_each(market.offers.all(), keep);
    market.ruled_out.for_each_in_a_full_domain(keep);
    for (const Offer& offer : market.ruled_out.others()) keep(offer, true);
    throw Slice::Over();
}

// A cost may be out of date, but a node is searched again before it is taken.
Market Seating::take_up_offers(const Ask& member) {
    LargeVector<Offer> offers;
    RuledOut ruled_out(*member.shape);
    for (const auto& [node, cost, looks, is_ruled_out] : std::exchange(record_.open_offers, {})) {
        std::optional<Offer> offer = bounds.least_offer(member, *node);
        if (looks < 0) {
            offer = Offer{cost, offer && offer->is_contested, node, nullptr};
        } else if (!offer) {
            continue;
        } else {
            std::tie(offer->cost, offer->bounds) = std::tie(cost, looks);
        }
        is_ruled_out ? ruled_out.add(*offer) : offers.push_back(*offer);
    }
    return {Offers(std::less<Offer>(), std::move(offers)), std::move(ruled_out)};
}

// The members are of one shape. Returns those for which the offers have run out.
Seating::Waiting Seating::seat_group(Waiting group, Market& market, bool are_offers_own) {
    const Shape& shape = *group[0]->shape;
    const bool may_ease = is_eased_by_placements(shape);
    auto& [offers, ruled_out] = market;
    ptrdiff_t bounded = 0;
    bool has_got_further = false;
    for (auto member = group.begin(); member != group.end();) {
        if (std::exchange(has_got_further, false)) pause_if_due(**member, market, are_offers_own);
        ruled_out.give_back(offers);
        if (offers.empty() || has_ranked_too_many()) return {member, group.end()};
        Offer offer = offers.top();
        offers.pop();
        slice.spend(1);
        // First, so that one made for an earlier shape waits with the bound that it has.
        if (may_ease && ruled_out.add_if_domain_is_full(offer)) continue;
        has_got_further = true;
        if (offer.shape != &shape) {
            const auto own = bounds.least_offer(*group[0], *offer.node);
            if (!own) continue;
            offer = *own;
        }
        if (offer.bounds == 0) {
            raise_bounds(offer, (group.end() - member + bounded++) / 2, market);
            continue;
        }
        if (std::exchange(offer.bounds, 2) == 1 && shape.needs_devices) {
            if (bounds.raise_by_devices(offer, inside_)) offers.push(offer);
            continue;
        }
        const std::optional<Clearing::Choice> choice = clear_if_cheapest(offer, market);
        if (!choice) continue;
        std::set<Node*> changed{offer.node};
        for (Ask* victim : choice->victims) {
            evict(*victim);
            if (is_offered(*victim->node)) changed.insert(victim->node);
        }
        seat(**member++, *offer.node, *choice);
        effort.note_seat();
        const NodeList eased = ruled_out.ease();
        changed.insert(eased.begin(), eased.end());
        count_offers(eased.size());
        if (fits_once_a_node(shape)) changed.erase(offer.node);
        for (Node* node : changed) {
            if (const auto again = bounds.least_offer(*group[0], *node)) offers.push(*again);
        }
    }
    return {};
}

// Of this offer and the next few. Many will be `wanted`, and the processor can fetch the tasks of several nodes at
// once.
void Seating::raise_bounds(const Offer& offer, ptrdiff_t wanted, Market& market) {
    constexpr ptrdiff_t kTogether = 8;
    auto& [offers, ruled_out] = market;
    const bool may_ease = is_eased_by_placements(*offer.shape);
    batch_.assign(1, offer);
    while (std::ssize(batch_) < std::min(kTogether, wanted) && !offers.empty() && offers.top().bounds == 0 &&
           offers.top().shape == offer.shape) {
        if (!(may_ease && ruled_out.add_if_domain_is_full(offers.top()))) batch_.push_back(offers.top());
        offers.pop();
        slice.spend(1);
    }
    if (batch_.size() > 1) prefetch_tasks(batch_);
    for (Offer& each : batch_) {
        ++each.bounds;
        if (bounds.raise_by_tasks(each, inside_) && bounds.raise_by_rivals(each, inside_)) offers.push(each);
    }
}

// Otherwise the offer goes back with a closer bound, or is ruled out.
std::optional<Clearing::Choice> Seating::clear_if_cheapest(Offer& offer, Market& market) {
    auto& [offers, ruled_out] = market;
    const Shape& shape = *offer.shape;
    LargeGangs large{effort, offer.cost.tasks};
    std::optional<Clearing::Choice> choice = clear(shape, *offer.node, large);
    const Cost with_large{0, 0, bounds.lowest_priority(), large.smallest_spared};
    if (large.smallest_spared != SIZE_MAX && (!choice || with_large < choice->cost)) {
        offer.cost = with_large;
        offers.push(offer);
    } else if (choice) {
        offer.cost = choice->cost;
        ruled_out.give_back(offers);
        const bool settles = (large.largest_tried && effort.were_many_in_vain()) || effort.has_searched_enough();
        if (settles || offers.empty() || !(offer < offers.top())) return choice;
        offers.push(offer);
    } else if (is_eased_by_placements(shape) && (together_rule(shape) || !evaluate(shape, *offer.node, kNeighbours))) {
        ruled_out.add(offer);
    }
    effort.note_in_vain(large.largest_tried ? large.evictions : 0);
    for (const App* gang : choice ? std::set<const App*>() : std::set(large.tried.begin(), large.tried.end()))
        effort.note_failure(*gang);
    return std::nullopt;
}

std::optional<Clearing::Choice> Seating::clear(const Shape& shape, const Node& node, LargeGangs& large) {
    if (evaluate(shape, node, kOnOwnNode)) return Clearing::Choice{};
    if (shape.minds_neighbours && !could_be_cleared(shape, node)) return std::nullopt;
    Budget& budget = placer.state.budget;
    budget.spend(1);
    const auto clear_for = [&](const DeviceSet& aim) {
        RoomOnNode goal(prices, rights, inside_, shape, node);
        goal.aim = aim;
        goal.sparing = &large;
        goal.consider(node.asks);
        std::optional<Clearing::Choice> choice =
            goal.choose(!effort.has_searched_enough() && !effort.were_many_in_vain());
        effort.note_exact_search(goal.tries());
        budget.spend((goal.tries() + (choice ? choice->victims.size() : 0)) / 4);
        large.evictions += goal.greedy_tries() + goal.tries();
        slice.spend(goal.greedy_tries());
        return choice;
    };
    if (!shape.needs_devices) return clear_for(kAnyDevice);
    std::optional<Clearing::Choice> best;
    for (const Aim& aim : bounds.aims_on(shape, node, inside_)) {
        if (best && best->cost <= aim.least) break;
        if (auto choice = clear_for(aim.devices); choice && (!best || choice->cost < best->cost))
            best = std::move(choice);
    }
    return best;
}

}  // namespace yk
