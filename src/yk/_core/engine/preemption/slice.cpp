#include "preemption/slice.hpp"

namespace yk {

Slice::Slice(State& state, const Members& job, bool is_in_own_queue, bool may_pause)
    : state_(state), may_pause_(may_pause), start_(state.budget.steps) {
    UnfinishedEviction& earlier = state.unfinished_eviction;
    if (may_pause && earlier.is_for(job) && earlier.is_in_own_queue == is_in_own_queue) {
        is_first_ = false;
        so_far_ = std::move(earlier);
        earlier.app = nullptr;
        return;
    }
    so_far_.app = job[0]->app;
    so_far_.first = job[0];
    so_far_.is_in_own_queue = is_in_own_queue;
    so_far_.begun_at = state.wakes.gains;
    so_far_.app_arrival = job[0]->app->arrival;
}

UnfinishedEviction::Try& Slice::try_with(const NodeList& nodes, const Queue& inside) {
    uint64_t digest = 0;
    if (&nodes != &state_.nodes.all()) {
        for (const Node* node : nodes)
            digest = (std::rotl(digest, 29) ^ hash_name(node->name, 0)) * 0x9E3779B97F4A7C15u;
    }
    return so_far_.tries[{inside.depth, digest}];
}

// All work up to the first call must be done again by each slice. So that this does not come to dominate, slices grow
// with it.
bool Slice::is_over() {
    if (!may_pause_) return false;
    const ptrdiff_t steps = start_ - state_.budget.steps;
    if (!most_steps_) {
        const ptrdiff_t more = state_.options.thin_slices ? 1 : std::max(4 * kStepsInASlice, steps / 2);
        most_steps_ = steps + (more << state_.unfinished_eviction.setbacks) - 1;
    }
    return steps >= *most_steps_;
}

void Slice::note_failure(UnfinishedEviction::Try& failed) {
    failed = {};
    failed.has_failed = true;
    if (is_over()) throw Over();
}

void Slice::keep() {
    UnfinishedEviction& kept = state_.unfinished_eviction;
    kept.forget();
    if (has_setback_) kept.note_setback();
    so_far_.setbacks = kept.setbacks;
    kept = std::move(so_far_);
}

}  // namespace yk
