#include "preemption/slice.hpp"

namespace yk {

Slice::Slice(State& state, const App& app, bool is_in_own_queue, bool may_pause)
    : state_(state), may_pause_(may_pause), start_(state.budget.steps) {
    UnfinishedEviction& earlier = state.unfinished_eviction;
    if (may_pause && earlier.app == &app && earlier.is_in_own_queue == is_in_own_queue) {
        is_first_ = false;
        so_far_ = std::move(earlier);
        earlier.app = nullptr;
        return;
    }
    so_far_.app = &app;
    so_far_.is_in_own_queue = is_in_own_queue;
    so_far_.begun_at = state.wakes.gains;
    so_far_.app_arrival = app.arrival;
}

UnfinishedEviction::Try& Slice::try_with(const NodeList& nodes, const Queue& inside) {
    uint64_t digest = 0;
    if (&nodes != &state_.nodes.all()) {
        for (const Node* node : nodes)
            digest = (std::rotl(digest, 29) ^ hash_name(node->name, 0)) * 0x9E3779B97F4A7C15u;
    }
    return so_far_.tries[{inside.depth, digest}];
}

// All work up to the first progress must be done again by each slice. So that this does not come to dominate, slices
// grow with it.
void Slice::note_progress() {
    if (!may_pause_) return;
    const ptrdiff_t steps = start_ - state_.budget.steps;
    if (!most_steps_) {
        const ptrdiff_t more = state_.options.thin_slices ? 1 : std::max(kStepsInASlice, steps / 2);
        most_steps_ = steps + (more << state_.unfinished_eviction.setbacks) - 1;
    }
    if (steps >= *most_steps_) throw Over();
}

void Slice::note_failure(UnfinishedEviction::Try& failed) {
    so_far_.furthest -= std::min(so_far_.furthest, failed.seats.size());
    failed = {};
    failed.has_failed = true;
    note_progress();
}

// Later members may be the first to need a look at every node's tasks, which each slice then repeats. So slices that
// get nowhere near the end grow, until they have time for such a look.
void Slice::keep(size_t members) {
    constexpr size_t kFewSlices = 32, kStepsForANode = 8;
    size_t progress = 0;
    for (const auto& [_, each] : so_far_.tries) progress += each.has_failed + each.seats.size();
    UnfinishedEviction& kept = state_.unfinished_eviction;
    kept.forget();
    const bool is_short = std::cmp_less(kStepsInASlice << kept.setbacks, kStepsForANode * state_.nodes.by_name.size());
    if (progress <= so_far_.furthest + (is_short ? members / kFewSlices : 0)) kept.note_setback();
    so_far_.furthest = std::max(so_far_.furthest, progress);
    so_far_.setbacks = kept.setbacks;
    kept = std::move(so_far_);
}

}  // namespace yk
