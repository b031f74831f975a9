#include "placement/constraints/rules.hpp"

namespace yk {

namespace {

constexpr std::string_view kGuardName = "another task's anti-affinity";

bool is_empty(const DomainCounts* counter) { return counter->counts.size() == 0; }

bool is_together(const Rule& rule) { return !rule.nodes && rule.counters[0]->kind == DomainCounts::kTogether; }

bool counts_against(const DomainCounts& counter, const Ask& task) {
    if (!task.constraints || counter.kind == DomainCounts::kTogether) return false;
    if (counter.kind != DomainCounts::kGuard) return is_member(task, counter.set);
    return std::ranges::count(rules_of(task.rules()), &counter, &Rule::guard);
}

bool keeps_apart(const DomainCounts& counter) {
    return counter.kind == DomainCounts::kApart || counter.kind == DomainCounts::kGuard;
}

bool is_beyond_evictions(const DomainCounts& counter, const Node& node) {
    if (!counter.present) return true;
    // The tasks of a small job stay in the cache from node to node.
    constexpr size_t kFew = 64;
    if (counter.kind == DomainCounts::kSpread && counter.set->members.size() <= kFew)
        return std::ranges::none_of(counter.set->members,
                                    [&](const Ask* task) { return task->node == &node && task->app; });
    for (const Ask& other : node.asks) {
        if (other.app && counts_against(counter, other)) return false;
    }
    return true;
}

bool is_taken(const DomainCounts& counter, const Node& node) {
    return counter.counts.size() && counter.counts[counter.domain_of(node)];
}

bool may_be_first(const Rule& rule, const Shape& shape) {
    return counts_itself(rule, shape) && std::ranges::all_of(rule.counters, is_empty);
}

bool has_company(const Rule& rule, const Shape& shape, const Node& node) {
    const bool first = may_be_first(rule, shape);
    return std::ranges::all_of(rule.counters, [&](const DomainCounts* counter) {
        return first ? counter->domain_of(node) != DomainNumbers::kNone : is_taken(*counter, node);
    });
}

bool can_attach(const Rule& rule, const Shape& shape, const Node& node) {
    const DomainCounts& counter = *rule.counters[0];
    const std::optional<int64_t> limit = whole_number(domain_of(node, rule.limit).value_or(""));
    if (!limit) return true;
    const std::string prefix = counter.across + ':';
    int64_t attached = counter.counts[node.slot], added = 0;
    for (auto label = labels_from(node, prefix); label != node.labels.end() && label->first.starts_with(prefix);
         ++label)
        attached += !counter.attached.contains(attachment(node, std::string_view(label->first).substr(prefix.size())));
    for (const auto& [name, value] : shape.attachments) {
        added += name == counter.across && !counter.attached.contains(attachment(node, value)) &&
                 !domain_of(node, std::string(prefix).append(value));
    }
    return added == 0 || attached + added <= *limit;
}

bool is_kept(const Rule& rule, const Shape& shape, const Node& node) {
    switch (rule.counters[0]->kind) {
        case DomainCounts::kTogether:
            return has_company(rule, shape, node);
        case DomainCounts::kSpread: {
            const uint32_t domain = rule.counters[0]->domain_of(node);
            return domain && keeps_skew(rule, shape, domain);
        }
        case DomainCounts::kAttach:
            return can_attach(rule, shape, node);
        case DomainCounts::kApart:
        case DomainCounts::kGuard:
            break;
    }
    return !is_taken(*rule.counters[0], node);
}

// Is found(counter, name of its rule) true of any counter that refuses the node? An ask is no neighbour to itself.
template <class Found>
bool any_refusal(const Shape& shape, const Node& node, Found found) {
    Transaction without_owner;
    if (shape.owner) without_owner.uncount(*shape.owner);
    for (const Rule& rule : rules_of(shape.rules)) {
        if (rule.nodes || is_kept(rule, shape, node)) continue;
        for (const DomainCounts* counter : rule.counters) counter->has_refused = true;
        if (found(*rule.counters[0], rule.name)) return true;
    }
    for (const DomainCounts* guard : shape.guards) {
        if (!is_taken(*guard, node)) continue;
        guard->has_refused = true;
        if (found(*guard, kGuardName)) return true;
    }
    return false;
}

}  // namespace

const Rule* spread_rule(const Shape& shape) {
    const auto rule = std::ranges::find_if(rules_of(shape.rules), &Rule::values);
    return rule == rules_of(shape.rules).end() ? nullptr : &*rule;
}

bool keeps_skew(const Rule& rule, const Shape& shape, uint32_t domain) {
    const DomainCounts& counter = *rule.counters[0];
    const int64_t emptiest = std::cmp_less(counter.domains->sizes.size(), rule.min_domains) ? 0 : counter.emptiest();
    return counter.counts[domain] + counter.nominated[domain] + counts_itself(rule, shape) - emptiest <= rule.max_skew;
}

// The first whose domains have selector bits.
static const Rule* indexed_spread(const Shape& shape) {
    for (const Rule& rule : rules_of(shape.owner ? nullptr : shape.rules)) {
        if (rule.values && !rule.values->selectors.empty()) return &rule;
    }
    return nullptr;
}

uint64_t open_domain_bits(const Shape& shape) {
    const Rule* rule = indexed_spread(shape);
    if (!rule) return kAnyNodeBit;
    rule->counters[0]->has_refused = true;
    return rule->values->bits_where(
        [&](std::string_view value) { return keeps_skew(*rule, shape, rule->counters[0]->numbers->find(value)); });
}

NodeList within_reach_of_spread(const Shape& shape, NodeList nodes) {
    const Rule* rule = indexed_spread(shape);
    if (!rule) return nodes;
    const uint64_t open = open_domain_bits(shape);
    std::erase_if(nodes, [&](const Node* node) {
        return !(node->selector_bits & open) && is_beyond_evictions(*rule->counters[0], *node);
    });
    return nodes;
}

std::string_view refusing_rule(const Shape& shape, const Node& node) {
    std::string_view first;
    any_refusal(shape, node, [&](const DomainCounts&, std::string_view name) { return first = name, true; });
    return first;
}

bool is_kept_apart(const Shape& shape, const Node& node) {
    return any_refusal(shape, node, [](const DomainCounts& counter, auto) { return keeps_apart(counter); });
}

bool stays_apart(const Shape& shape, const Node& node) {
    return any_refusal(shape, node, [&](const DomainCounts& counter, auto) {
        return keeps_apart(counter) && is_beyond_evictions(counter, node);
    });
}

Members kept_apart_from(const Shape& shape, const Node& node) {
    Members rivals;
    any_refusal(shape, node, [&](const DomainCounts& counter, auto) {
        if (!keeps_apart(counter)) return false;
        for (Ask& task : node.asks) {
            if (task.state == AskState::kRunning && is_counted(task) && counts_against(counter, task) &&
                !std::ranges::count(rivals, &task))
                rivals.push_back(&task);
        }
        return false;
    });
    return rivals;
}

bool stands_in_way(const Ask& other, const Shape& shape, const Node& node) {
    return any_refusal(shape, node, [&](const DomainCounts& counter, auto) { return counts_against(counter, other); });
}

bool could_be_cleared(const Shape& shape, const Node& node) {
    return !any_refusal(shape, node,
                        [&](const DomainCounts& counter, auto) { return is_beyond_evictions(counter, node); });
}

std::optional<SpreadDomain> full_domain(const Shape& shape, const Node& node) {
    std::optional<SpreadDomain> full;
    any_refusal(shape, node, [&](const DomainCounts& counter, auto) {
        const uint32_t domain = counter.kind == DomainCounts::kSpread ? counter.domain_of(node) : DomainNumbers::kNone;
        if (domain && is_beyond_evictions(counter, node)) full = {&counter, domain};
        return full.has_value();
    });
    return full;
}

// The other domains take at most `max_skew` more than the emptiest.
int64_t least_in_each_domain(const Rule& rule, const Shape& shape, int64_t tasks) {
    if (rule.nodes || rule.counters[0]->kind != DomainCounts::kSpread) return 0;
    const DomainCounts& counter = *rule.counters[0];
    const auto domains = static_cast<int64_t>(counter.domains->sizes.size());
    if (!domains || !is_empty(&counter) || !counts_itself(rule, shape)) return 0;
    return std::max<int64_t>(tasks - (domains - 1) * std::min(rule.max_skew, tasks) + domains - 1, 0) / domains;
}

uint64_t easings_for(const Shape& shape) {
    uint64_t easings = 0;
    for_each_counter_over(shape, [&](const DomainCounts& counter) { easings += counter.easings; });
    return easings;
}

bool is_needed_company(Ask& other, const Shape& shape, const Node& node) {
    if (!together_rule(shape)) return false;
    Transaction without_other;
    without_other.uncount(other);
    return any_refusal(shape, node, [](const auto& counter, auto) { return counter.kind == DomainCounts::kTogether; });
}

bool is_eased_by_placements(const Shape& shape) {
    return std::ranges::any_of(rules_of(shape.rules), [](const Rule& rule) { return !rule.nodes && !rule.guard; });
}

bool fits_once_a_node(const Shape& shape) {
    return shape.minds_neighbours && std::ranges::any_of(rules_of(shape.rules), [&](const Rule& rule) {
               return rule.guard && rule.counters[0]->across.empty() && counts_itself(rule, shape);
           });
}

const Rule* together_rule(const Shape& shape) {
    const auto rule = std::ranges::find_if(rules_of(shape.rules), is_together);
    return rule == rules_of(shape.rules).end() ? nullptr : &*rule;
}

bool waits_for_company(const Shape& shape) {
    return std::ranges::any_of(rules_of(shape.rules), [&](const Rule& rule) {
        return is_together(rule) && !may_be_first(rule, shape) && std::ranges::any_of(rule.counters, is_empty);
    });
}

bool might_suit_a_new_node(const Shape& shape) {
    Transaction without_owner;
    if (shape.owner) without_owner.uncount(*shape.owner);
    bool might = !waits_for_company(shape);
    for_each_counter_over(shape, [&](const DomainCounts& counter) {
        const bool is_tied_to_nodes = counter.kind == DomainCounts::kTogether && counter.across.empty();
        if ((is_tied_to_nodes || counter.across == kWholePartition) && !is_empty(&counter)) might = false;
    });
    return might;
}

void uncount_rivals(Transaction& transaction, const DomainCounts& counter, Budget& budget) {
    if (counter.kind == DomainCounts::kTogether) return;
    const auto& rivals = counter.kind == DomainCounts::kGuard ? counter.guardians : counter.set->members;
    budget.spend_if_strict(rivals.size() / 2);
    for (Ask* task : rivals) {
        if (task->app) transaction.uncount(*task);
    }
}

}  // namespace yk
