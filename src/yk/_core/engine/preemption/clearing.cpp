#include "preemption/clearing.hpp"

#include <numeric>

namespace yk {

namespace {

constexpr size_t kMostCandidates = 256;
constexpr size_t kMostTries = 512;

// Tasks of one kind make the same room at the same cost, but for the work lost.
auto kind_of(const Ask& task) {
    const App& app = *task.app;
    const bool is_in_gang = app.min_members || task.placeholder;
    const bool is_counted = task.constraints && !task.constraints->sets.empty();
    return std::tuple(std::string_view(app.queue_path), is_in_gang ? app.arrival + 1 : 0,
                      task.rules() ? task.arrival + 1 : 0, is_counted ? std::string_view(task.constraints->labels) : "",
                      task.priority, !task.preemptible || task.originator);
}

// The task's size in the resources that a guarantee on its queue's path names.
Amount guaranteed_part(const Ask& task) {
    Amount part(task.size().size());
    for (const Queue* queue = task.app->queue; queue; queue = queue->parent) {
        for (size_t r = 0; r < part.size(); ++r) {
            if (queue->guaranteed.names(r)) part[r] = task.size()[r];
        }
    }
    return part;
}

bool are_alike(const Ask& a, const Ask& b) { return kind_of(a) == kind_of(b) && a.shape->size == b.shape->size; }

}  // namespace

// A gang's tasks are on many nodes, so they are looked at only once.
const std::optional<Cost>& LeastCost::of_unit(const Ask& task) {
    auto& [size, cost] = units_[{task.app, task.placeholder}];
    if (std::exchange(size, unit_size(task)) == unit_size(task)) return cost;
    cost = Cost{};
    for (const Ask& fellow : task.app->asks) {
        if (fellow.state != AskState::kRunning || fellow.placeholder != task.placeholder) continue;
        if (!rights_.may_go(fellow)) return cost = std::nullopt;
        *cost += prices_.of(fellow);
    }
    cost->broken_budgets = 0;  // these depend on the other victims
    return cost;
}

// Where single tasks are not enough.
Cost LeastCost::with_a_unit(const Members& tasks, Row lack) {
    std::optional<Cost> cheapest;
    Amount unfreed(lack);
    for (const Ask* task : tasks) {
        if (unit_size(*task) > 1) {
            const std::optional<Cost>& own = of_unit(*task);
            if (!own) continue;
            cheapest = std::min(*own, cheapest.value_or(*own));
        }
        subtract(unfreed, task->size());
    }
    return std::ranges::max(Row(unfreed)) > 0 ? Cost{.tasks = SIZE_MAX} : *cheapest;
}

// Either none of them takes others along, or the smallest unit goes.
Cost LeastCost::among(const Members& tasks, Row lack) {
    size_t fewest = 0;
    singles_.clear();
    std::ranges::copy_if(tasks, std::back_inserter(singles_), [](const Ask* task) { return unit_size(*task) <= 1; });
    const auto sort_by = [&](size_t r) {
        std::ranges::sort(singles_, std::greater{}, [&](const Ask* task) { return task->size()[r]; });
    };
    for (size_t r = 0; r < lack.size(); ++r) {
        if (lack[r] <= 0) continue;
        sort_by(r);
        size_t count = 0;
        int64_t left = lack[r];
        for (; left > 0 && count < singles_.size(); ++count) left -= singles_[count]->size()[r];
        fewest = std::max(fewest, left > 0 ? SIZE_MAX : count);
    }
    if (fewest == SIZE_MAX) return with_a_unit(tasks, lack);
    Cost unit{.tasks = SIZE_MAX};
    for (const Ask* task : tasks) {
        if (unit_size(*task) <= 1 || unit_size(*task) > fewest) continue;
        if (const std::optional<Cost>& own = of_unit(*task))
            unit = std::min(unit, {.tasks = own->tasks, .work = own->work});
    }
    if (unit.tasks < fewest) return unit;
    if (fewest == 0 || fewest == unit.tasks) return {.tasks = fewest};

    // One of so few must be large enough to do with the largest of the others.
    for (size_t r = 0; r < lack.size(); ++r) {
        if (lack[r] <= 0) continue;
        sort_by(r);
        int64_t left = lack[r];
        for (size_t i = 0; i + 1 < fewest; ++i) left -= singles_[i]->size()[r];
        std::erase_if(singles_, [&](const Ask* task) { return task->size()[r] < left; });
        if (singles_.size() < fewest) return {.tasks = fewest + 1};
    }
    losses_.clear();
    for (const Ask* task : singles_) losses_.push_back(prices_.work(task->size(), task->started));
    std::ranges::nth_element(losses_, losses_.begin() + fewest - 1);
    return {.tasks = fewest, .work = std::accumulate(losses_.begin(), losses_.begin() + fewest, Rank{0})};
}

// A gang that would go whole is taken to be made of tasks like this one.
std::pair<Cost, uint64_t> Clearing::cost(const Ask& task) const {
    Cost cost = prices_.of(task);
    cost.work *= cost.tasks = unit_size(task);
    return {cost, ~task.arrival};
}

std::optional<Clearing::Choice> Clearing::choose(bool may_search) {
    auto& candidates = candidates_.heap;
    if (candidates.empty()) return std::nullopt;
    const Cost least = std::ranges::min(candidates).first.first;
    choose_greedily(candidates_);
    if (best_ && least.tasks == 1 && best_->cost == least) return best_;
    if (!may_search && greedy_tries_ > kMostTries) return best_;
    // The tasks with the least work to lose tend to be small, so many are needed. Try the largest first as well, since
    // fewer victims count for more than less work.
    auto largest_first = candidates_;
    for (auto& [price, task] : largest_first.heap) {
        price.first.work = ~prices_.share(task->size());
        largest_.widen(task->size().size());
        raise_to(largest_, task->size());
        latest_start_ = std::max(latest_start_, task->started);
    }
    choose_greedily(std::move(largest_first));
    if (!may_search || candidates.size() > kMostCandidates) return best_;
    // The smallest first, since a queue may lose tasks only for as long as it is above its guarantee.
    const auto key_of = [&](const auto& entry) {
        const Ask& task = *entry.second;
        return std::tuple(prices_.share(guaranteed_part(task)) * unit_size(task),
                          prices_.share(task.size()) * unit_size(task), kind_of(task), entry);
    };
    std::vector<decltype(key_of(candidates[0]))> keys(candidates.size());
    std::ranges::transform(candidates, keys.begin(), key_of);
    std::ranges::sort(keys);
    std::ranges::transform(keys, candidates.begin(), [](const auto& key) { return std::get<3>(key); });
    VictimSearch search(counts_neighbours_);
    const std::optional<Choice> greedy = best_;
    search_from(0, {}, search);
    if (best_ && (!greedy || best_->cost < greedy->cost)) {
        // The search may have been cut short.
        for (Ask* victim : best_->victims) search.evict(*victim);
        take_if_cheaper(search);
    }
    return best_;
}

void Clearing::choose_greedily(Candidates<Clearing, std::pair<Cost, uint64_t>> untried) {
    VictimSearch search(counts_neighbours_);
    const bool suffices = search.run(untried, *this);
    greedy_tries_ += search.savepoint();
    if (suffices) take_if_cheaper(search);
}

// Drops the victims that the others make needless, and keeps the set if it is the cheapest so far.
void Clearing::take_if_cheaper(VictimSearch& search) {
    Members victims = search.victims();
    if (victims.size() > 1) {
        search.spare_needless(
            victims, [&](const Members&) { return is_met(); }, [&](const Ask& task) { return matters(task); });
        victims = search.victims();
    }
    search.roll_back(0);
    if (const Cost cost = prices_.of(victims); !best_ || cost < best_->cost) best_ = {std::move(victims), cost};
}

// Adds to `cost` a lower bound for the victims that are still needed, and compares that with the best set so far.
bool Clearing::could_beat_best(Cost cost) const {
    const Amount lacking = lack();
    const size_t more = fewest_victims(lacking, largest_);
    if (more == SIZE_MAX) return false;
    cost.tasks += more;
    cost.work += prices_.work(lacking, latest_start_);
    return !best_ || cost < best_->cost;
}

void Clearing::search_from(size_t first, const Cost& so_far, VictimSearch& search) {
    const auto& candidates = candidates_.heap;
    const size_t savepoint = search.savepoint();
    for (size_t i = first; i < candidates.size() && tries_ < kMostTries; ++i) {
        Ask& candidate = *candidates[i].second;
        const Ask* previous = i > first ? candidates[i - 1].second : nullptr;
        if (previous && are_alike(*previous, candidate) && free_equal_room(*previous, candidate)) continue;

        // Even supposing the eviction of a large gang is slow, so first rule it out by its size and priority.
        Cost least = so_far;
        least += {.priority = candidate.priority, .tasks = unit_size(candidate)};
        if (best_ && !(least < best_->cost)) continue;
        Cost cost = so_far;
        for (Ask* task : search.unit_to_evict(candidate, *this)) {
            cost += prices_.of(*task);
            search.evict(*task);
            ++tries_;
        }
        if (cost.tasks > so_far.tasks && could_beat_best(cost)) {
            if (is_met()) {
                best_ = {search.victims(), cost};
            } else {
                search_from(i + 1, cost, search);
            }
        }
        search.roll_back(savepoint);
    }
}

}  // namespace yk
