#include "preemption/victim_search.hpp"

namespace yk {

size_t fewest_victims(Row lack, Row largest) {
    size_t fewest = 0;
    for (size_t r = 0; r < lack.size(); ++r) {
        if (lack[r] <= 0) continue;
        if (largest[r] == 0) return SIZE_MAX;
        fewest = std::max(fewest, lack[r] <= largest[r] ? 1 : static_cast<size_t>((lack[r] - 1) / largest[r]) + 1);
    }
    return fewest;
}

void VictimSearch::list_unit(Ask& victim, bool whole) {
    if (!whole) return unit_.push_back(&victim);
    for (Ask& fellow : victim.app->asks) {
        if (fellow.state == AskState::kRunning && fellow.placeholder == victim.placeholder) unit_.push_back(&fellow);
    }
}

void VictimSearch::spare_needless(const Members& victims, const Suffices& suffices, const Matters& matters) {
    constexpr size_t kLargeGang = 64;
    std::unordered_map<const App*, Members> broken_gangs;
    for (Ask* victim : victims) {
        if (victim->app->min_members ? victim->app->missing() > 0 : takes_gang_along(*victim))
            broken_gangs[victim->app].push_back(victim);
    }
    for (auto victim = victims.rbegin(); victim != victims.rend(); ++victim) {
        const auto gang = broken_gangs.find((*victim)->app);
        const Members spared = gang == broken_gangs.end() ? Members{*victim} : std::exchange(gang->second, {});
        const size_t before = savepoint();
        const auto can_spare = [&](const Members& tasks) {
            for (Ask* task : tasks) spare(*task);
            return suffices(tasks);
        };
        Members few;
        if (matters && spared.size() > kLargeGang)
            std::ranges::copy_if(spared, std::back_inserter(few), [&](const Ask* task) { return matters(*task); });
        const bool is_needed = !few.empty() && few.size() < spared.size() && !can_spare(few);
        roll_back(before);
        if (!is_needed && !spared.empty() && !can_spare(spared)) roll_back(before);
    }
}

}  // namespace yk
