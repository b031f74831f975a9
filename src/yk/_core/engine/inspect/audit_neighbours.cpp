// Counts every domain's tasks again from their labels and states.
#include "inspect/audit.hpp"

namespace yk {

namespace {

// A test that every task which passes the filter passes by having one of its values. Null if there is none.
const Filter* required_label(const Filter& filter) {
    if (filter.op == Filter::kIn && !filter.label.empty()) return &filter;
    for (const Filter& part : filter.parts) {
        if (const Filter* found = filter.op == Filter::kAll ? required_label(part) : nullptr) return found;
    }
    return nullptr;
}

// Finds the sets that labels pass, by other means than the engine's own index.
class SetFinder {
  public:
    void add(const TaskSet& set) {
        const Filter* required = required_label(set.filter);
        if (!required) return others_.push_back(&set);
        for (const std::string_view value : required->values) by_label_[{required->label, value}].push_back(&set);
    }

    const std::vector<const TaskSet*>& find(std::string_view packed) {
        const auto [entry, is_new] = found_.try_emplace(packed);
        std::vector<const TaskSet*>& sets = entry->second;
        const std::vector<LabelView> labels = is_new ? task_labels(packed) : std::vector<LabelView>();
        if (labels.empty()) return sets;
        sets = others_;
        for (const LabelView& label : labels) std::ranges::copy(by_label_[label], std::back_inserter(sets));
        std::erase_if(sets, [&](const TaskSet* set) { return !set->filter.passes(labels); });
        std::ranges::sort(sets);
        sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
        return sets;
    }

  private:
    std::map<LabelView, std::vector<const TaskSet*>> by_label_;
    std::vector<const TaskSet*> others_;
    std::unordered_map<std::string_view, std::vector<const TaskSet*>> found_;
};

}  // namespace

void audit_labelled(const Placer& placer, uint32_t first, uint32_t end, Faults& faults) {
    SetFinder finder;
    for (const auto& [_, set] : placer.shapes.neighbours().sets()) finder.add(set);
    for (uint32_t slot = first; slot < end; ++slot) {
        Ask& ask = placer.state.asks[slot];
        if (!ask.constraints) continue;
        const std::vector<const TaskSet*>& sets = finder.find(ask.constraints->labels);
        const auto lists_it = [&](const TaskSet* set) { return set->members.contains(&ask); };
        faults.expect(std::ranges::equal(sets, ask.constraints->sets) && std::ranges::all_of(sets, lists_it), ask.key,
                      "is not among the tasks that its labels make it one of");
        faults.expect(ask.constraints->presence == presence_of(ask), ask.key, "is counted where it is not");
        size_t guards = 0;
        for (const TaskSet* set : sets)
            guards += std::ranges::count(set->counters, DomainCounts::kGuard, &DomainCounts::kind);
        faults.expect(guards == ask.shape->guards.size(), ask.key, "its shape differs from the rules against it");
        for (const Rule& rule : rules_of(ask.rules()))
            faults.expect(!rule.guard || rule.guard->guardians.contains(&ask), ask.key,
                          "is not among those that have its rule");
    }
}

// From the side of each task, since a set or a guard might list one that is no longer its own.
void audit_counts(const TaskSet& set, Faults& faults) {
    for (const auto& kept : set.counters) {
        DomainCounts fresh{kept->kind, kept->set, kept->across, kept->numbers, kept->domains};
        for (const Ask* task : kept->kind == DomainCounts::kGuard ? kept->guardians : set.members) {
            if (!task->constraints) continue;
            for_each_counter_of(*task, [&](const DomainCounts& counter) {
                if (&counter == kept.get()) fresh.count(*task, presence_of(*task), kCharge);
            });
        }
        faults.expect(kept->counts == fresh.counts && kept->attached == fresh.attached &&
                          kept->nominated == fresh.nominated && kept->levels == fresh.levels,
                      kept->across, "a count by domain differs from the tasks");
    }
}

void audit_domains(const State& state, const Domains& domains, Faults& faults) {
    Counts sizes;
    for (const Node* node : state.nodes.all()) {
        const uint32_t domain = domains.numbers->of(*node);
        faults.expect(
            (domain ? std::optional(domains.numbers->name(domain)) : std::nullopt) == domain_of(*node, domains.across),
            node->name, "is in another domain than its label says");
        if (domain && domains.nodes->matches(*node)) sizes.add(domain, kCharge);
    }
    faults.expect(sizes == domains.sizes, domains.across, "its domains differ from the nodes' labels");
}

}  // namespace yk
