#include "inspect/rolling_copy.hpp"

namespace yk {

namespace {

constexpr size_t kWorkInSlice = 16'000;

// The tasks of an application or node are walked too.
size_t work_for(const Ask&) { return 1; }
size_t work_for(const App& app) { return 8 + app.count_asks() / 4; }
size_t work_for(const Node&) { return 8; }

// One that is abandoned is never counted out, which costs no more than a store at each touch.
void count_copy(State& state, int sign) {
    state.asks.count_copy(sign);
    state.apps.count_copy(sign);
    state.nodes.count_copy(sign);
}

}  // namespace

template <class Record>
bool RollingCopy::go_on(Placer& placer, Pool<Record>& pool, uint32_t slots_in_part, Progress& progress,
                        size_t last_work) {
    const uint64_t epoch = pool.begin_epoch();
    progress.read_at.resize((pool.slots() + slots_in_part - 1) / slots_in_part);
    std::vector<const Record*> records;
    for (size_t& part = progress.next; part < progress.read_at.size(); ++part) {
        if (work_ > last_work) return false;
        const auto first = static_cast<uint32_t>(part * slots_in_part),
                   end = std::min(first + slots_in_part, pool.slots());
        bool has_changed = false;
        for (uint32_t slot = first; slot < end; ++slot) has_changed |= pool.has_changed(slot, progress.read_at[part]);
        if (!has_changed) continue;
        records.clear();
        for (uint32_t slot = first; slot < end; ++slot) {
            if (pool.is_live(slot)) work_ += work_for(*records.emplace_back(&pool[slot]));
        }
        read(placer, part, records);
        progress.read_at[part] = epoch;
    }
    return true;
}

bool RollingCopy::go_on(Placer& placer, size_t most_work) {
    State& state = placer.state;
    if (!std::exchange(has_begun_, true)) count_copy(state, 1);
    const size_t last = work_ + most_work;
    return go_on<Ask>(placer, state.asks, asks_in_part_, asks_, last) &&
           go_on<App>(placer, state.apps, apps_in_part_, apps_, last) &&
           go_on<Node>(placer, state.nodes, nodes_in_part_, nodes_, last);
}

bool RollingCopy::catch_up(Placer& placer) {
    constexpr int kMostPasses = 8;
    if (!go_on(placer, kWorkInSlice)) return false;
    asks_.next = apps_.next = nodes_.next = 0;
    return std::exchange(work_, 0) <= kWorkInSlice || ++passes_ >= kMostPasses;
}

void RollingCopy::finish(Placer& placer) {
    asks_.next = apps_.next = nodes_.next = work_ = 0;
    go_on(placer, SIZE_MAX);
    read_the_rest(placer);
    count_copy(placer.state, -1);
}

}  // namespace yk
