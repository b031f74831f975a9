// Counts choose the domain and the nodes. They may be too high, so each choice is then tried, and may fail.
#include "placement/topology/compact.hpp"

#include "base/sort.hpp"
#include "placement/gang_search.hpp"
#include "placement/preferences.hpp"
#include "placement/topology/parts.hpp"

namespace yk {

namespace {

// Of the domains that hold a job, this many of the tightest are compared by how it would lie in them.
constexpr size_t kDomainsCompared = 16;
// At nodes, by a way of placing that looks at all of a domain for each shape or member.
constexpr size_t kMostLooks = 1 << 20;

class CompactSearch {
  public:
    CompactSearch(Placer& placer, const Members& job)
        : placer_(placer),
          nodes_(placer.state.nodes),
          topology_(nodes_.domains()),
          job_(job),
          app_(*job.front()->app),
          gang_(*app_.topology),
          groups_(group_by_shape(job)),
          total_(total_size(job)),
          transaction_(placer.begin()) {
        sort_by_key(groups_, [&](const Members& group) {
            return -dominant_share(group[0]->size(), nodes_.total_capacity) * static_cast<double>(group.size());
        });
        needed_ = wanted_ = std::ssize(groups_[0]);
        // Asks beyond the minimum will have to follow the rest.
        if (app_.task_groups.empty()) wanted_ += std::max<int64_t>(std::ssize(app_.pending) - std::ssize(job), 0);
    }

    std::optional<Placements> run() {
        const uint32_t widest = gang_.confinement.depth;
        if (widest == kUnknownLevel || nodes_.by_name.empty()) return std::nullopt;
        // Under least waste, tasks without devices take what free devices need only if the level has no other room.
        const bool minds_waste = placer_.state.policy.least_waste && !groups_[0][0]->shape->needs_devices;
        std::shared_ptr<Places> counts[2];
        const auto try_in = [&](Places::Room room, uint32_t depth) {
            if (!counts[room]) {
                counts[room] = placer_.places.of(*groups_[0][0]->shape, room);
                heed_neighbours(*counts[room], groups_[0], top());
            }
            places_ = counts[room];
            return try_level(depth);
        };
        for (uint32_t depth = (gang_.is_anchored() ? topology_.depth() : gang_.preferred_depth) + 1;
             depth-- > widest;) {
            if (!(minds_waste && try_in(Places::kSpare, depth)) && !try_in(Places::kAll, depth)) continue;
            put_in_rank_order(nodes_, placements_);
            return std::move(placements_);
        }
        return std::nullopt;
    }

  private:
    const Domain& top() const { return gang_.confinement.domain ? *gang_.confinement.domain : *topology_.tier(0)[0]; }

    // Room that another's hold counts on, or that is drained, is taken only if the level has no other.
    bool try_level(uint32_t depth) {
        const Places::Ranking& ranking = places_->ranking(depth);
        if (ranking.empty() || ranking.rbegin()->first < needed_) return false;
        for (is_choosy_ = true;; is_choosy_ = false) {
            Transaction lowered;
            const bool has_spurned = heed_holds(lowered, *places_, groups_[0]);
            if (gang_.is_anchored() && depth > top().depth ? try_homes(depth) : try_tightest(depth)) return true;
            if (!has_spurned) return false;
        }
    }

    bool try_homes(uint32_t depth) {
        return std::ranges::any_of(gang_.homes(depth), [&](const Domain* home) {
            return home->at(top().depth) == &top() && places_->in(*home) >= needed_ && try_domain(*home);
        });
    }

    // First those with room for all that is wanted, the tightest first; then the others, the roomiest first.
    bool try_tightest(uint32_t depth) {
        const Places::Ranking& ranking = places_->ranking(depth);
        const auto domain_of = [&](const auto& entry) -> const Domain& { return *topology_.tier(depth)[entry.second]; };
        const auto is_taken = [&](const auto& entry) { return try_domain(domain_of(entry)); };
        const auto enough = ranking.lower_bound({wanted_, 0});
        auto rest = enough;
        std::vector<std::pair<std::pair<int64_t, int64_t>, const Domain*>> compared;
        for (; rest != ranking.end() && (compared.size() < kDomainsCompared || has_preferences(*groups_[0][0]));
             ++rest) {
            const Domain& domain = domain_of(*rest);
            compared.push_back({{least_penalty(domain), looseness(domain)}, &domain});
        }
        std::ranges::stable_sort(compared, {}, [](const auto& entry) { return entry.first; });
        if (std::ranges::any_of(compared, [&](const auto& entry) { return try_domain(*entry.second); })) return true;
        if (std::any_of(rest, ranking.end(), is_taken)) return true;
        for (auto end = enough; end != ranking.begin() && std::prev(end)->first >= needed_;) {
            const auto equals = ranking.lower_bound({std::prev(end)->first, 0});
            if (std::any_of(equals, std::exchange(end, equals), is_taken)) return true;
        }
        return false;
    }

    // A job that had to go above its preferred level spans few parts; a lone task leaves whole nodes whole.
    int64_t looseness(const Domain& domain) const {
        if (domain.parent && domain.depth < gang_.preferred_depth) return fewest_parts(*places_, domain, needed_);
        return wanted_ == 1 && domain.children.empty() ? tightest_part(*places_, domain) : 0;
    }

    // Of the largest group, were its members to take the best places there and not to count for one another.
    int64_t least_penalty(const Domain& domain) const {
        const Ask& member = *groups_[0][0];
        if (!has_preferences(member) || !domain.parent) return 0;
        placer_.state.budget.spend(domain.nodes.size() / 16);
        std::vector<std::pair<int64_t, int64_t>> offers;
        for (const Node* node : domain.nodes) {
            if (const int64_t count = places_->on(*node)) offers.emplace_back(penalty(member, *node), count);
        }
        std::ranges::sort(offers);
        int64_t total = 0, left = needed_;
        for (const auto& [each, count] : offers) {
            total += each * std::min(count, left);
            left -= std::min(count, left);
        }
        return total;
    }

    bool try_domain(const Domain& domain) {
        if (!domain.is_real() || (groups_.size() > 1 && !might_hold(domain.nodes, groups_, total_, kFree)))
            return false;
        if (groups_.size() * domain.nodes.size() <= kMostLooks && place_by_counts(domain)) return true;
        start_over();
        // Where the counts have misled or would take too long, it is packed as a hold's forecast would pack it.
        if (!packing_) packing_.emplace(nodes_, job_);
        const auto pack_on = [&](const NodeList& nodes) {
            const auto take = [&](Ask& member, Node& node) { return place(member, node); };
            if (packing_->place_all(nodes, take)) return true;
            start_over();
            return false;
        };
        placer_.state.budget.spend(domain.nodes.size() / 16);
        return pack_on(domain.nodes) || packing_->try_each_domain(domain.nodes, kFree, pack_on);
    }

    // The largest group leads, and the others keep near it.
    bool place_by_counts(const Domain& domain) {
        if (!place_group(groups_[0], *places_, domain, gang_)) return false;
        if (groups_.size() == 1) return true;
        GangTopology so_far = gang_;
        size_t counted = 0;
        return std::all_of(groups_.begin() + 1, groups_.end(), [&](const Members& group) {
            for (; counted < placements_.size(); ++counted) so_far.count(*placements_[counted].node->domain, kCharge);
            Places places(*group[0]->shape, domain);
            Transaction lowered;
            heed_neighbours(places, group, domain);
            heed_holds(lowered, places, group);
            return places.in(domain) >= std::ssize(group) && place_group(group, places, domain, so_far);
        });
    }

    bool place_group(const Members& group, const Places& places, const Domain& domain, const GangTopology& gang) {
        const NodeList planned = share_out(topology_, places, gang, domain, std::ssize(group));
        // Above its preferred level a gang minds the topology first.
        if (domain.depth >= gang_.preferred_depth &&
            std::ranges::any_of(group, [](const Ask* member) { return has_preferences(*member); }))
            return place_by_preferences(group, places, domain, planned);
        auto member = group.begin();
        return std::ranges::all_of(planned, [&](Node* node) { return place(**member++, *node); });
    }

    // Among equals the planned nodes go first.
    bool place_by_preferences(const Members& group, const Places& places, const Domain& domain, NodeList nodes) {
        nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
        std::ranges::copy_if(domain.nodes, std::back_inserter(nodes),
                             [&](const Node* node) { return places.on(*node); });
        if (group.size() * nodes.size() > kMostLooks) {
            ptrdiff_t extra_looks = 0;
            NextFit next_fit(
                nodes_, nodes, group.size(), [&](Ask& member, Node& node) { return place(member, node); }, extra_looks);
            return std::ranges::all_of(group, [&](Ask* member) { return next_fit.place(*member); });
        }
        placer_.state.budget.spend(group.size() * nodes.size() / 16);
        return std::ranges::all_of(group, [&](Ask* member) {
            Node* best = nullptr;
            int64_t least = INT64_MAX;
            for (auto node = nodes.begin(); node != nodes.end() && least > 0; ++node) {
                const int64_t own = penalty(*member, **node);
                if (own < least && may_place(placer_, *member, **node)) std::tie(least, best) = std::pair(own, *node);
            }
            return best && place(*member, *best);
        });
    }

    bool place(Ask& member, Node& node) {
        if (!may_place(placer_, member, node)) return false;
        if (placements_.size() + 1 == job_.size()) {
            placements_.push_back(placer_.on(member, node));
        } else {
            placer_.suppose_placed(transaction_, member, node);
            placements_.push_back({&member, &node, member.devices});
        }
        return true;
    }

    void start_over() {
        transaction_.roll_back(0);
        placements_.clear();
    }

    // Members that keep apart fit a node fewer times than its room says. Such a shape's counts are nobody else's.
    void heed_neighbours(Places& places, const Members& group, const Domain& domain) const {
        const Shape& shape = *group[0]->shape;
        if (!shape.minds_neighbours || is_eased_by_placements(shape)) return;
        placer_.state.budget.spend(domain.nodes.size() / 4);
        Transaction trial;
        for (Node* node : domain.nodes) {
            int64_t taken = 0;
            for (; taken < std::ssize(group) && evaluate(shape, *node, kNow); ++taken)
                trial.place(*group[taken], *node);
            trial.roll_back(0);
            if (taken < std::min(std::ssize(group), places.on(*node))) places.set(*node, taken);
        }
    }

    // Lowers the counts until `lowered` ends. True if that has put aside room that the group may take.
    bool heed_holds(Transaction& lowered, Places& places, const Members& group) const {
        const Ask& member = **std::ranges::min_element(group, {}, &Ask::estimate);
        if (member.requires_node()) return false;
        const auto lower = [&](const Node& node, Row spare) {
            const int64_t count = places.covers(node) ? places.on(node) : 0;
            const int64_t fewer = times_it_fits(member.size(), spare, count);
            if (fewer == count) return false;
            places.set(node, fewer);
            lowered.on_roll_back([&places, &node, count] { places.set(node, count); });
            return true;
        };
        bool has_spurned = false;
        for (const Hold* hold : placer_.holds.all()) {
            const bool is_bound = binds(*hold, member);
            if (after(placer_.state.now, member.estimate) <= hold->start) continue;
            if (!is_bound && (!is_choosy_ || hold->app == &app_)) continue;
            for (const auto& [node, spare] : hold->node_spare) has_spurned |= lower(*node, spare) && !is_bound;
        }
        if (is_choosy_ && member.shape->uses_drained) {
            for (const auto& [_, node] : nodes_.drained) has_spurned |= lower(*node, Amount(placer_.state.width()));
        }
        return has_spurned;
    }

    Placer& placer_;
    const NodeTable& nodes_;
    const Topology& topology_;
    const Members& job_;
    const App& app_;
    const GangTopology& gang_;
    std::vector<Members> groups_;  // by shape, the largest first
    const Amount total_;
    int64_t needed_, wanted_;  // places for the first group
    std::shared_ptr<Places> places_;
    bool is_choosy_ = true;
    std::optional<Packing> packing_;
    Placements placements_;
    Transaction transaction_;
};

}  // namespace

std::optional<Placements> fit_compactly(Placer& placer, const Members& job) { return CompactSearch(placer, job).run(); }

void put_in_rank_order(const NodeTable& nodes, Placements& placements) {
    nodes.domains();
    const auto position = [](const Placement* placement) { return placement->node->position; };
    if (std::ranges::is_sorted(placements, {}, [&](const Placement& each) { return position(&each); })) return;
    std::map<std::tuple<const Shape*, Time, const Rules*, std::vector<TaskSet*>>, std::vector<Placement*>> kinds;
    for (Placement& placement : placements) {
        const Ask& member = *placement.ask;
        const auto sets = member.constraints ? member.constraints->sets : std::vector<TaskSet*>();
        kinds[{member.shape, member.estimate, member.rules(), sets}].push_back(&placement);
    }
    for (auto& [_, alike] : kinds) {
        Members members;
        for (const Placement* placement : alike) members.push_back(placement->ask);
        std::ranges::sort(members, InAskOrder{});
        std::ranges::stable_sort(alike, {}, position);
        for (size_t i = 0; i < alike.size(); ++i) alike[i]->ask = members[i];
    }
}

}  // namespace yk
