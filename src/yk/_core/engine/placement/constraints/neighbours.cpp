#include "placement/constraints/neighbours.hpp"

namespace yk {

void Neighbours::enrol(Ask& task, std::string_view labels, std::string_view rules) {
    task.constraints->labels = labels;
    sets_.add_task(task);
    if (!rules.empty()) task.constraints->rules = &acquire_rules(rules);
    for (const Rule& rule : rules_of(task.rules())) {
        if (rule.guard) rule.guard->guardians.insert(&task);
    }
}

void Neighbours::dismiss(Ask& task) {
    for (const Rule& rule : rules_of(task.rules())) {
        if (rule.guard) rule.guard->guardians.erase(&task);
    }
    sets_.remove_task(task);
    reguarded_.erase(&task);
    task.constraints->labels.clear();
    if (Rules* rules = std::exchange(task.constraints->rules, nullptr)) release(*rules);
}

bool Neighbours::move(Ask& task, Presence presence) {
    const Presence old = std::exchange(task.constraints->presence, presence);
    bool counted = false;
    if (old == presence) return false;
    if (old.stage == Stage::kLeaving) leaving_.erase(&task);
    if (presence.stage == Stage::kLeaving) leaving_.insert(&task);
    for_each_counter_of(task, [&](DomainCounts& counter) {
        // In this order, a task that only changes its stage never seems to have left.
        const bool eased_by_coming = counter.count(task, presence, kCharge);
        if (counter.count(task, old, kRefund) || eased_by_coming) open(counter);
        counter.present += bool(presence.node) - bool(old.node);
        counted = true;
    });
    return counted;
}

void Neighbours::count_node(const Node& node, Sign sign) {
    for (auto& [_, domains] : domains_) {
        const uint32_t domain = domains.nodes->includes(node) ? domains.numbers->of(node) : DomainNumbers::kNone;
        if (!domain || domains.sizes.add(domain, sign) != (sign == kCharge)) continue;
        for (DomainCounts* counter : domains.counters) {
            ++counter->easings;
            open(*counter);
        }
    }
    if (sign == kCharge) return;
    for (auto& [_, numbers] : numbers_) numbers.forget(node);
}

void Neighbours::set_budget(std::string_view name, std::string_view tasks, int64_t allowed) {
    if (const auto known = budgets_.find(name); known != budgets_.end() && known->second.set->filter.text != tasks)
        remove_budget(name);
    TaskSet& set = sets_.find_or_add(tasks);
    DisruptionBudget& budget = budgets_[std::string(name)];
    if (!budget.set) set.budgets.push_back(&budget);
    budget = {&set, allowed, allowed};
}

bool Neighbours::remove_budget(std::string_view name) {
    const auto entry = budgets_.find(name);
    if (entry == budgets_.end()) return false;
    std::erase(entry->second.set->budgets, &entry->second);
    sets_.remove_if_unused(*entry->second.set);
    budgets_.erase(entry);
    return true;
}

void Neighbours::open(DomainCounts& counter) {
    if (std::exchange(counter.has_refused, false)) wakes_.open(counter.eased);
}

Rules& Neighbours::acquire_rules(std::string_view text) {
    auto entry = rules_.find(text);
    if (entry == rules_.end()) {
        entry = rules_.try_emplace(std::string(text)).first;
        Rules& rules = entry->second;
        Words words(rules.text = entry->first);
        rules.use_drained = words.number();
        while (!words.rest().empty()) {
            const char letter = words.letter("NTASLDP");
            if (letter == 'D') {
                const std::string_view from = words.rest();
                constexpr size_t kUsualDevices = 8;
                const DeviceRule rule = DeviceRule::read(words);
                rules.tests += kUsualDevices * (1 + 2 * (rule.filter.tests() + rule.same.size()));
                rules.device_rules += from.substr(0, from.size() - words.rest().size());
                continue;
            }
            if (letter == 'P') {
                read_preference(words, rules.preferences);
                continue;
            }
            Rule& rule = rules.list.emplace_back(read_rule(letter, words));
            if (letter == DomainCounts::kSpread) rule.values = &selectors_.acquire_values(rule.counters[0]->across);
            if (rule.nodes) {
                rules.node_filters += rule.nodes->text;
                rules.node_tests += rule.nodes->tests();
            }
            rules.tests += rule.counters.size();
            rules.about_neighbours |= !rule.nodes;
        }
        rules.tests += rules.preferences.size();
        std::ranges::stable_sort(rules.preferences, std::greater{}, &Preference::weight);
    }
    ++entry->second.users;
    return entry->second;
}

// The words are in the order of yk/_codec/constraints.py.
Rule Neighbours::read_rule(char letter, Words& words) {
    Rule rule;
    rule.name = words.next();
    Filter filter = Filter::read(words);
    const auto add_counter = [&](std::string_view across, Domains* domains = nullptr) {
        rule.counters.push_back(&acquire_counter(DomainCounts::Kind(letter), filter, across, domains));
    };
    if (letter == DomainCounts::kTogether) {
        for (int64_t left = std::max<int64_t>(words.number(), 1); left > 0; --left) add_counter(words.next());
    } else if (letter == DomainCounts::kApart) {
        add_counter(words.next());
        rule.guard = &acquire_counter(DomainCounts::kGuard, filter, rule.counters[0]->across);
    } else if (letter == DomainCounts::kSpread) {
        const std::string_view across = words.next();
        rule.max_skew = words.number();
        rule.min_domains = words.number();
        add_counter(across, &find_or_add_domains(Filter::read(words), across));
    } else if (letter == DomainCounts::kAttach) {
        rule.limit = words.next();
        add_counter(filter.label);
    } else {
        rule.nodes = std::move(filter);
    }
    return rule;
}

// A wish to be apart comes in the words of a spread, whose counter knows the emptiest domain and guards nothing.
void Neighbours::read_preference(Words& words, std::vector<Preference>& preferences) {
    const int64_t weight = words.number();
    const auto kind = Preference::Kind(words.letter("NTAS"));
    const Rule rule = read_rule(kind == Preference::kApart ? Preference::kSpread : kind, words);
    if (rule.nodes) preferences.push_back({kind, weight, &selectors_.acquire({}, rule.nodes->text)});
    for (DomainCounts* counter : rule.counters)
        preferences.push_back(
            {kind, weight, nullptr, counter, rule.max_skew, &selectors_.acquire_values(counter->across)});
}

DomainCounts& Neighbours::acquire_counter(DomainCounts::Kind kind, const Filter& tasks, std::string_view across,
                                          Domains* domains) {
    TaskSet& set = sets_.find_or_add(tasks.text, tasks_to_count_);
    const auto known = std::ranges::find_if(set.counters, [&](const auto& counter) {
        return counter->kind == kind && counter->across == across && counter->domains == domains;
    });
    DomainCounts& counter = known != set.counters.end()
                                ? **known
                                : *set.counters.emplace_back(
                                      new DomainCounts{kind, &set, std::string(across), &numbers_for(across), domains});
    if (counter.users++ > 0) return counter;
    ++counter.numbers->users;
    if (domains) domains->counters.insert(&counter);
    if (set.is_hollow || selectors_.has_passed_limit() || set.members.size() > tasks_to_count_) {
        has_hollow_counters_ = counter.is_hollow = true;
        return counter;
    }
    if (tasks_to_count_ != SIZE_MAX) tasks_to_count_ -= set.members.size();
    if (kind == DomainCounts::kGuard) {
        reguarded_.insert(set.members.begin(), set.members.end());
    } else {
        for (const Ask* task : set.members) {
            counter.count(*task, task->constraints->presence, kCharge);
            counter.present += is_counted(*task);
        }
    }
    return counter;
}

DomainNumbers& Neighbours::numbers_for(std::string_view across) {
    return numbers_.try_emplace(std::string(across), nodes_, across).first->second;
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
    domains.numbers = &numbers_for(across);
    if (!selectors_.spend_looks(nodes_.by_name.size())) return domains;
    if ((domains.is_kept = tasks_to_count_ != SIZE_MAX)) ++kept_.emplace_back(&domains)->numbers->users;
    for (const Node* node : fetched_ahead(nodes_.all(), true)) {
        if (const uint32_t domain = selector.includes(*node) ? domains.numbers->of(*node) : DomainNumbers::kNone)
            domains.sizes.add(domain, kCharge);
    }
    return domains;
}

void Neighbours::drop_if_unused(Domains& domains) {
    if (domains.is_kept || !domains.counters.empty()) return;
    Selector& selector = *domains.nodes;
    domains_.erase({&selector, domains.across});
    selectors_.release(selector);
}

void Neighbours::move_kept_to(Kept& kept) {
    std::ranges::copy(selectors_.take_kept(), std::back_inserter(kept.selectors));
    std::ranges::copy(std::exchange(kept_, {}), std::back_inserter(kept.domains));
}

void Neighbours::release(const Kept& kept) {
    for (Selector* selector : kept.selectors) selectors_.release(*selector);
    for (Domains* domains : kept.domains) {
        if (--domains->numbers->users == 0) numbers_.erase(domains->across);
        domains->is_kept = false;
        drop_if_unused(*domains);
    }
}

void Neighbours::release(Rules& rules) {
    if (--rules.users > 0) return;
    for (const Rule& rule : rules.list) {
        for (DomainCounts* counter : rule.counters) release(*counter);
        if (rule.guard) release(*rule.guard);
        if (rule.values) selectors_.release(*rule.values);
    }
    for (const Preference& preference : rules.preferences) {
        preference.nodes ? selectors_.release(*preference.nodes) : release(*preference.counter);
        if (preference.values) selectors_.release(*preference.values);
    }
    rules_.erase(rules_.find(rules.text));
}

void Neighbours::release(DomainCounts& counter) {
    if (--counter.users > 0) return;
    // A guard goes with its last task, and those that it kept waiting have yet to see it ease.
    if (counter.eased.listed) wakes_.replace(counter.eased);
    if (counter.domains) {
        counter.domains->counters.erase(&counter);
        drop_if_unused(*counter.domains);
    }
    if (--counter.numbers->users == 0) numbers_.erase(counter.across);
    TaskSet& set = *counter.set;
    if (counter.kind == DomainCounts::kGuard && !counter.is_hollow)
        reguarded_.insert(set.members.begin(), set.members.end());
    std::erase_if(set.counters, [&](const auto& other) { return other.get() == &counter; });
    sets_.remove_if_unused(set);
}

}  // namespace yk
