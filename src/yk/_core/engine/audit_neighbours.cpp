// Counts every census again from the tasks' labels and states.
#include "audit.hpp"

namespace yk {

void Auditor::check_neighbours() {
    std::unordered_map<const Census*, Census> fresh;
    for (const auto& [_, crowd] : engine_.neighbours_.crowds()) {
        for (const auto& census : crowd.censuses) {
            fresh.emplace(census.get(), Census{census->kind, census->crowd, census->across, census->domains});
            if (!census->domains) continue;
            Counts sizes;
            for (const auto& [_, node] : engine_.nodes_by_name_) {
                const auto domain = domain_of(*node, census->across);
                if (domain && Selectors::matches(*census->domains->nodes, *node)) sizes.add(*domain, kCharge);
            }
            expect(sizes == census->domains->sizes, census->across, "its domains differ from the nodes' labels");
        }
    }
    for (uint32_t slot = 0; slot < engine_.asks_.slots(); ++slot) {
        const Ask& ask = engine_.asks_[slot];
        if (!ask.constraints) continue;
        const std::vector<LabelView> labels = task_labels(ask.constraints->labels);
        std::vector<Crowd*> crowds;
        for (const auto& [_, crowd] : engine_.neighbours_.crowds()) {
            if (!labels.empty() && crowd.filter.passes(labels)) crowds.push_back(crowd.censuses[0]->crowd);
        }
        std::ranges::sort(crowds);
        expect(crowds == ask.constraints->crowds, ask.key, "is not among the tasks that its labels make it one of");
        expect(ask.constraints->presence == Engine::presence_of(ask), ask.key, "is counted where it is not");
        for_each_census_of(ask,
                           [&](Census& census) { fresh.at(&census).count(ask, Engine::presence_of(ask), kCharge); });
    }
    for (const auto& [kept, census] : fresh) {
        expect(kept->counts == census.counts && kept->nominated == census.nominated && kept->levels == census.levels,
               census.across, "a count by domain differs from the tasks");
    }
}

}  // namespace yk
