#include "supposition.hpp"

namespace yk {

namespace {

void recount(const Ask& task, Presence presence) {
    const Presence old = std::exchange(task.constraints->presence, presence);
    for_each_census_of(task, [&](Census& census) {
        census.count(task, old, kRefund);
        census.count(task, presence, kCharge);
    });
}

}  // namespace

void Supposition::move(const Ask& task, Presence presence) {
    if (!task.constraints || (task.constraints->crowds.empty() && !minds_neighbours(task))) return;
    if (task.constraints->presence == presence) return;
    before_.emplace_back(&task, task.constraints->presence);
    recount(task, presence);
}

void Supposition::remove_rivals_of(const Ask& ask) {
    const auto remove_all = [&](const auto& tasks) {
        for (const Ask* task : tasks) {
            if (task->app) remove(*task);
        }
    };
    for_each_census_over(ask, [&](const Census& census) {
        if (census.kind == Census::kGuard) {
            remove_all(census.guardians);
        } else if (census.kind != Census::kTogether) {
            remove_all(census.crowd->members);
        }
    });
}

Supposition::~Supposition() {
    for (auto step = before_.rbegin(); step != before_.rend(); ++step) recount(*step->first, step->second);
}

}  // namespace yk
