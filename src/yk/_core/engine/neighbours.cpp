#include "neighbours.hpp"

namespace yk {

void Neighbours::enrol(Ask& task, std::string_view labels, std::string_view rules) {
    task.constraints->labels = labels;
    crowds_.add_task(task);
    if (!rules.empty()) task.constraints->rules = &acquire_rules(rules);
    for (const Rule& rule : rules_of(task)) {
        if (rule.guard) rule.guard->guardians.insert(&task);
    }
}

void Neighbours::dismiss(Ask& task) {
    for (const Rule& rule : rules_of(task)) {
        if (rule.guard) rule.guard->guardians.erase(&task);
    }
    crowds_.remove_task(task);
    task.constraints->labels.clear();
    if (Rules* rules = std::exchange(task.constraints->rules, nullptr)) release(*rules);
}

bool Neighbours::move(Ask& task, Presence presence) {
    const Presence old = std::exchange(task.constraints->presence, presence);
    bool counted = false;
    if (old == presence) return false;
    if (old.stage == Stage::kLeaving) leaving_.erase(&task);
    if (presence.stage == Stage::kLeaving) leaving_.insert(&task);
    for_each_census_of(task, [&](Census& census) {
        // In this order, a task that only changes its stage never seems to have left.
        const bool eased_by_coming = census.count(task, presence, kCharge);
        if (census.count(task, old, kRefund) || eased_by_coming) open(census);
        counted = true;
    });
    return counted;
}

void Neighbours::count_node(const Node& node, Sign sign) {
    for (auto& [_, domains] : domains_) {
        const auto domain = domains.nodes->includes(node) ? domain_of(node, domains.across) : std::nullopt;
        if (!domain || domains.sizes.add(*domain, sign) != (sign == kCharge)) continue;
        for (Census* census : domains.censuses) {
            ++census->easings;
            open(*census);
        }
    }
}

void Neighbours::wait(const Ask& ask, Row size, Wait& wait) {
    for_each_census_over(ask, [&](Census& census) {
        if (census.has_refused) openings_.wait_at(census.gate, size, wait);
    });
}

void Neighbours::open(Census& census) {
    if (std::exchange(census.has_refused, false)) openings_.open(census.gate);
}

Rules& Neighbours::acquire_rules(std::string_view text) {
    auto entry = rules_.find(text);
    if (entry == rules_.end()) {
        entry = rules_.try_emplace(std::string(text)).first;
        Rules& rules = entry->second;
        Words words(rules.text = entry->first);
        rules.serial = ++serials_;
        rules.use_drained = words.number();
        while (!words.rest().empty()) {
            const Rule& rule = rules.list.emplace_back(read_rule(words));
            if (rule.nodes) rules.node_filters += rule.nodes->text;
            rules.about_neighbours |= !rule.nodes;
        }
    }
    ++entry->second.holders;
    return entry->second;
}

// The words are in the order of yk/_rules.py.
Rule Neighbours::read_rule(Words& words) {
    const char letter = words.letter("NTASL");
    Rule rule;
    rule.name = words.next();
    Filter filter = Filter::read(words);
    const auto add_census = [&](std::string_view across, Domains* domains = nullptr) {
        rule.censuses.push_back(&acquire_census(Census::Kind(letter), filter, across, domains));
    };
    if (letter == Census::kTogether) {
        for (int64_t left = std::max<int64_t>(words.number(), 1); left > 0; --left) add_census(words.next());
    } else if (letter == Census::kApart) {
        add_census(words.next());
        rule.guard = &acquire_census(Census::kGuard, filter, rule.censuses[0]->across);
    } else if (letter == Census::kSpread) {
        const std::string_view across = words.next();
        rule.max_skew = words.number();
        rule.min_domains = words.number();
        add_census(across, &find_or_add_domains(Filter::read(words), across));
    } else if (letter == Census::kAttach) {
        rule.limit = words.next();
        add_census(filter.label);
    } else {
        rule.nodes = std::move(filter);
    }
    return rule;
}

Census& Neighbours::acquire_census(Census::Kind kind, const Filter& tasks, std::string_view across, Domains* domains) {
    Crowd& crowd = crowds_.find_or_add(tasks.text);
    const auto known = std::ranges::find_if(crowd.censuses, [&](const auto& census) {
        return census->kind == kind && census->across == across && census->domains == domains;
    });
    Census& census = known != crowd.censuses.end()
                         ? **known
                         : *crowd.censuses.emplace_back(new Census{kind, &crowd, std::string(across), domains});
    if (census.holders++ > 0) return census;
    census.serial = ++serials_;
    if (domains) domains->censuses.insert(&census);
    if (kind == Census::kGuard) {
        ++crowd.guards;
    } else {
        for (const Ask* task : crowd.members) census.count(*task, task->constraints->presence, kCharge);
    }
    return census;
}

Domains& Neighbours::find_or_add_domains(const Filter& nodes, std::string_view across) {
    Selector& selector = selectors_.acquire({}, nodes.text);
    const auto [entry, is_new] = domains_.try_emplace({&selector, std::string(across)});
    Domains& domains = entry->second;
    if (!is_new) {
        selectors_.release(selector);
        return domains;
    }
    domains.nodes = &selector;
    domains.across = across;
    for (const auto& [_, node] : nodes_) {
        if (const auto domain = selector.includes(*node) ? domain_of(*node, across) : std::nullopt)
            domains.sizes.add(*domain, kCharge);
    }
    return domains;
}

void Neighbours::release(Rules& rules) {
    if (--rules.holders > 0) return;
    for (const Rule& rule : rules.list) {
        for (Census* census : rule.censuses) release(*census);
        if (rule.guard) release(*rule.guard);
    }
    rules_.erase(rules_.find(rules.text));
}

void Neighbours::release(Census& census) {
    if (--census.holders > 0) return;
    // A guard goes with its last task, and those that it kept waiting have yet to see its gate open.
    if (census.gate.listed) openings_.replace(census.gate);
    if (Domains* domains = census.domains; domains && (domains->censuses.erase(&census), domains->censuses.empty())) {
        Selector& selector = *domains->nodes;
        domains_.erase({&selector, domains->across});
        selectors_.release(selector);
    }
    Crowd& crowd = *census.crowd;
    crowd.guards -= census.kind == Census::kGuard;
    std::erase_if(crowd.censuses, [&](const auto& other) { return other.get() == &census; });
    if (crowd.censuses.empty()) crowds_.remove(crowd);
}

}  // namespace yk
