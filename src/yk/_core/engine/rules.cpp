#include "rules.hpp"

namespace yk {

namespace {

constexpr std::string_view kGuardName = "another task's anti-affinity";

bool is_member(const Ask& ask, const Census& census) {
    return std::ranges::binary_search(ask.constraints->crowds, census.crowd);
}

bool is_empty(const Census* census) { return census->counts.size() == 0; }

bool is_together(const Rule& rule) { return !rule.nodes && rule.censuses[0]->kind == Census::kTogether; }

bool is_held_against(const Census& census, const Ask& task) {
    if (!task.constraints || census.kind == Census::kTogether) return false;
    if (census.kind != Census::kGuard) return is_member(task, census);
    return std::ranges::count(rules_of(task), &census, &Rule::guard);
}

bool is_taken(const Census& census, const Node& node) {
    const auto domain = census.counts.size() ? domain_of(node, census.across) : std::nullopt;
    return domain && census.counts[*domain];
}

bool may_be_first(const Rule& rule, const Ask& ask) {
    return is_member(ask, *rule.censuses[0]) && std::ranges::all_of(rule.censuses, is_empty);
}

bool has_company(const Rule& rule, const Ask& ask, const Node& node) {
    const bool first = may_be_first(rule, ask);
    return std::ranges::all_of(rule.censuses, [&](const Census* census) {
        return first ? domain_of(node, census->across).has_value() : is_taken(*census, node);
    });
}

bool keeps_skew(const Rule& rule, const Ask& ask, const Node& node) {
    const Census& census = *rule.censuses[0];
    const auto domain = domain_of(node, census.across);
    const int64_t emptiest = std::cmp_less(census.domains->sizes.size(), rule.min_domains) ? 0 : census.emptiest();
    return domain &&
           census.counts[*domain] + census.nominated[*domain] + is_member(ask, census) - emptiest <= rule.max_skew;
}

bool can_attach(const Rule& rule, const Ask& ask, const Node& node) {
    const Census& census = *rule.censuses[0];
    const std::optional<int64_t> limit = whole_number(domain_of(node, rule.limit).value_or(""));
    if (!limit) return true;
    const std::string prefix = census.across + ':';
    int64_t attached = census.counts[node.name], added = 0;
    for (auto label = labels_from(node, prefix); label != node.labels.end() && label->first.starts_with(prefix);
         ++label)
        attached += !census.counts[attachment(node, std::string_view(label->first).substr(prefix.size()))];
    for (const auto& [name, value] : task_labels(ask.constraints->labels)) {
        added += name == census.across && !census.counts[attachment(node, value)] &&
                 !domain_of(node, std::string(prefix).append(value));
    }
    return added == 0 || attached + added <= *limit;
}

uint64_t hash_attachments(const Ask& ask, const Census& census) {
    uint64_t hash = 0;
    for (const auto& [name, value] : task_labels(ask.constraints->labels)) {
        if (name == census.across) hash = hash * 31 + TextHash{}(value);
    }
    return hash;
}

bool holds(const Rule& rule, const Ask& ask, const Node& node) {
    switch (rule.censuses[0]->kind) {
        case Census::kTogether:
            return has_company(rule, ask, node);
        case Census::kSpread:
            return keeps_skew(rule, ask, node);
        case Census::kAttach:
            return can_attach(rule, ask, node);
        default:
            return !is_taken(*rule.censuses[0], node);
    }
}

// Is found(census, name of its rule) true of any census that refuses the node?
template <class Found>
bool any_refusal(const Ask& ask, const Node& node, Found found) {
    if (!ask.constraints) return false;
    Supposition supposition;
    if (is_counted(ask)) supposition.remove(ask);
    for (const Rule& rule : rules_of(ask)) {
        if (rule.nodes || holds(rule, ask, node)) continue;
        for (const Census* census : rule.censuses) census->has_refused = true;
        if (found(*rule.censuses[0], rule.name)) return true;
    }
    for (const Crowd* crowd : ask.constraints->crowds) {
        for (const auto& census : crowd->censuses) {
            if (census->kind != Census::kGuard || !is_taken(*census, node)) continue;
            census->has_refused = true;
            if (found(*census, kGuardName)) return true;
        }
    }
    return false;
}

}  // namespace

bool neighbours_allow(const Ask& ask, const Node& node) {
    return !any_refusal(ask, node, [](const Census&, std::string_view) { return true; });
}

std::string_view refusing_rule(const Ask& ask, const Node& node) {
    for (const Rule& rule : rules_of(ask)) {
        if (rule.nodes && !rule.nodes->passes(node.labels, node.name)) return rule.name;
    }
    std::string_view first;
    any_refusal(ask, node, [&](const Census&, std::string_view name) { return first = name, true; });
    return first;
}

uint64_t describe_neighbours(const Ask& ask, std::vector<uint64_t>& state) {
    uint64_t hash = 0;
    const auto add_identity = [&](uint64_t number) { hash = (hash + state.emplace_back(number)) * 0x100000001B3u; };
    add_identity(ask.rules() ? ask.rules()->serial : 0);
    add_identity(is_counted(ask) ? ask.arrival + 1 : 0);
    for_each_census_over(ask, [&](const Census& census) {
        add_identity(census.kind == Census::kGuard    ? census.serial
                     : census.kind == Census::kAttach ? hash_attachments(ask, census)
                                                      : is_member(ask, census));
        state.push_back(census.easings);
    });
    return hash;
}

bool stands_in_way(const Ask& other, const Ask& ask, const Node& node) {
    return any_refusal(ask, node,
                       [&](const Census& census, std::string_view) { return is_held_against(census, other); });
}

bool could_be_cleared(const Ask& ask, const Node& node) {
    return !any_refusal(ask, node, [&](const Census& census, std::string_view) {
        for (const Ask& other : node.asks) {
            if (other.app && is_held_against(census, other)) return false;
        }
        return true;
    });
}

bool is_needed_company(const Ask& other, const Ask& ask, const Node& node) {
    if (!together_rule(ask)) return false;
    Supposition supposition;
    supposition.remove(other);
    return any_refusal(ask, node,
                       [](const Census& census, std::string_view) { return census.kind == Census::kTogether; });
}

const Rule* together_rule(const Ask& ask) {
    const auto rule = std::ranges::find_if(rules_of(ask), is_together);
    return rule == rules_of(ask).end() ? nullptr : &*rule;
}

bool waits_for_company(const Ask& ask) {
    return std::ranges::any_of(rules_of(ask), [&](const Rule& rule) {
        return is_together(rule) && !may_be_first(rule, ask) && std::ranges::any_of(rule.censuses, is_empty);
    });
}

bool might_suit_a_new_node(const Ask& ask) {
    Supposition supposition;
    supposition.remove(ask);
    bool might = !waits_for_company(ask);
    for_each_census_over(ask, [&](const Census& census) {
        const bool is_tied_to_nodes = census.kind == Census::kTogether && census.across.empty();
        if ((is_tied_to_nodes || census.across == kWholePartition) && !is_empty(&census)) might = false;
    });
    return might;
}

bool have_same_neighbours(const Ask& a, const Ask& b) {
    std::vector<uint64_t> state_a, state_b;
    describe_neighbours(a, state_a);
    describe_neighbours(b, state_b);
    return state_a == state_b;
}

bool suit_in_turn(const std::vector<Placement>& placements) {
    Supposition supposition;
    for (const auto [task, _] : placements) supposition.remove(*task);
    for (const auto [task, node] : placements) {
        if (!suits(*task, *node)) return false;
        supposition.put(*task, *node);
    }
    return true;
}

bool suits_without(const Ask& ask, const Node& node, const Members& gone) {
    if (!minds_neighbours(ask)) return allows(ask, node);
    Supposition supposition;
    supposition.remove(gone);
    return suits(ask, node);
}

}  // namespace yk
