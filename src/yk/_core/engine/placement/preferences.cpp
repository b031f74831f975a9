#include "placement/preferences.hpp"

namespace yk {

namespace {

constexpr size_t kCandidates = 64;  // in score order, and again for each preference that is sought
constexpr size_t kPreferencesSought = 8;

int64_t misses_in(uint32_t domain, const Preference& preference, const Ask& ask) {
    const DomainCounts& counter = *preference.counter;
    const int64_t count = counter.counts[domain];
    if (preference.kind == Preference::kTogether) return !count;
    if (preference.kind == Preference::kApart) return count - counter.emptiest();
    return std::max<int64_t>(count + is_member(ask, counter.set) - counter.emptiest() - preference.max_skew, 0);
}

int64_t misses(const Preference& preference, const Ask& ask, const Node& node) {
    if (preference.kind == Preference::kOnNodes) return !preference.nodes->includes(node);
    const DomainCounts& counter = *preference.counter;
    const uint32_t domain = counter.domain_of(node);
    // For a spread, a node that is in no domain is worse than any that is.
    if (preference.kind == Preference::kSpread && !(domain && counter.domains->nodes->includes(node)))
        return counter.fullest() + 1;
    return domain ? misses_in(domain, preference, ask) : preference.kind == Preference::kTogether;
}

class PreferredSearch {
  public:
    PreferredSearch(Placer& placer, const Ask& ask, const NodeFilter* filter)
        : placer_(placer), ask_(ask), shape_(*ask.shape), filter_(filter) {}

    Node* run() {
        const std::vector<Preference>& preferences = ask_.rules()->preferences;
        for (const Preference& preference : preferences) floor_ += has_no_company(preference) * preference.weight;
        size_t seen = 0;
        walk(selector_bit(shape_), [&](const Node& node) { return weigh(node) || ++seen == kCandidates; });
        if (seen < kCandidates) return best_;
        for (size_t i = 0; i < std::min(preferences.size(), kPreferencesSought) && least_ > floor_; ++i) {
            if (!has_no_company(preferences[i])) floor_ += seek(preferences[i]) * preferences[i].weight;
        }
        return best_;
    }

  private:
    static bool has_no_company(const Preference& preference) {
        return preference.kind == Preference::kTogether && preference.counter->counts.size() == 0;
    }

    // Weighs the nodes that best meet it. Returns by how much those miss it.
    int64_t seek(const Preference& preference) {
        if (const auto company =
                preference.kind == Preference::kTogether ? few_nodes(*preference.counter) : std::nullopt) {
            bool has_room = false;
            for (const Node* node : *company) {
                if (!takes(*node)) continue;
                has_room = true;
                weigh(*node);
            }
            return !has_room;
        }
        if (const auto fewest = seek_by_domain(preference)) return *fewest;
        int64_t fewest = preference.nodes ? 1 : INT64_MAX;
        size_t weighed = kCandidates;
        walk(preference.nodes ? preference.nodes->bit : selector_bit(shape_), [&](const Node& node) {
            const int64_t count = misses(preference, ask_, node);
            if (count < fewest) std::tie(fewest, weighed) = std::pair(count, 0);
            if (count > fewest || weighed == kCandidates) return false;
            return weigh(node) || (++weighed == kCandidates && fewest == 0);
        });
        return least_ <= floor_ ? 0 : fewest;
    }

    // Where the domains are few, it walks only the best that have room. Nothing if that does not settle it.
    std::optional<int64_t> seek_by_domain(const Preference& preference) {
        if (!preference.values) return std::nullopt;
        std::map<int64_t, uint64_t> bits_by_misses;
        size_t labelled = 0;
        for (const auto& [value, selector] : preference.values->selectors) {
            bits_by_misses[misses_in(preference.counter->numbers->find(value), preference, ask_)] |= selector->bit;
            labelled += selector->size;
        }
        // A node without the label meets a wish to be apart.
        const bool has_all_nodes = labelled == placer_.state.nodes.by_name.size();
        for (const auto& [count, bits] : bits_by_misses) {
            if (count > 0 && preference.kind == Preference::kTogether) return count;
            if (count > 0 && preference.kind == Preference::kApart && !has_all_nodes) break;
            size_t weighed = 0;
            walk(bits, [&](const Node& node) {
                if (!preference.counter->domain_of(node) || misses(preference, ask_, node) != count) return false;
                return ++weighed, weigh(node) || weighed == kCandidates;
            });
            if (weighed) return least_ <= floor_ ? 0 : count;
        }
        return std::nullopt;
    }

    // Those of the domains that have a counted task, unless a walk would soon come upon one anyway.
    std::optional<NodeList> few_nodes(const DomainCounts& counter) const {
        const size_t most = placer_.state.nodes.by_name.size() / 8;
        NodeList nodes;
        for (const auto& [number, _] : counter.counts.entries()) {
            const std::string_view domain = counter.numbers->name(number);
            if (counter.across.empty()) {
                nodes.push_back(placer_.state.nodes.find(domain));
            } else {
                const auto& labelled = placer_.shapes.selectors().nodes_with({counter.across, domain});
                if (labelled.size() > most) return std::nullopt;
                nodes.insert(nodes.end(), labelled.begin(), labelled.end());
            }
            if (nodes.size() > most) return std::nullopt;
        }
        return nodes;
    }

    bool takes(const Node& node) const {
        return node.open() && evaluate(shape_, node, kNow) && (!filter_ || (*filter_)(node));
    }

    // Visits the nodes that take it in score order, until is_done(node). Those without one of `bits` may be left out.
    template <class Visit>
    void walk(uint64_t bits, Visit is_done) {
        size_t visited = 0;
        const NodeFilter visit = [&](const Node& node) {
            ++visited;
            return (!filter_ || (*filter_)(node)) && is_done(node);
        };
        if (placer_.state.options.exhaustive) {
            NodeList nodes = placer_.state.nodes.all();
            std::ranges::stable_sort(nodes, {}, &Node::score);
            std::ranges::any_of(nodes, [&](const Node* node) { return takes(*node) && is_done(*node); });
        } else {
            placer_.index.find(shape_, visit, bits);
        }
        placer_.state.budget.spend(visited / 16);
    }

    // True once no node could be better.
    bool weigh(const Node& node) {
        const int64_t own = penalty(ask_, node);
        if (!best_ || std::tie(own, node.score, node.name) < std::tie(least_, best_->score, best_->name))
            std::tie(least_, best_) = std::pair(own, &placer_.state.nodes[node.slot]);
        return least_ <= floor_;
    }

    Placer& placer_;
    const Ask& ask_;
    const Shape& shape_;
    const NodeFilter* filter_;
    Node* best_ = nullptr;
    int64_t least_ = 0;
    int64_t floor_ = 0;  // no node that takes it has a smaller penalty
};

}  // namespace

int64_t penalty(const Ask& ask, const Node& node) {
    if (!ask.rules()) return 0;
    int64_t total = 0;
    for (const Preference& preference : ask.rules()->preferences)
        total += preference.weight * misses(preference, ask, node);
    return total;
}

Node* find_preferred(Placer& placer, const Ask& ask, const NodeFilter* filter) {
    return PreferredSearch(placer, ask, filter).run();
}

}  // namespace yk
