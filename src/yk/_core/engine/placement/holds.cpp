#include "placement/holds.hpp"

#include <numeric>

#include "placement/headroom.hpp"

namespace yk {

namespace {

constexpr uint64_t kSharedBit = uint64_t{1} << 63;  // once the others are taken
constexpr Time kLongestStanding = 30 * kSecond;
constexpr size_t kNodesWorthALayer = 16;

// Does the first queue come before the second, where their paths part?
bool outranks(const Queue& first, const Queue& second) {
    const Queue *a = &first, *b = &second;
    while (a->depth > b->depth) a = a->parent;
    while (b->depth > a->depth) b = b->parent;
    if (a == b) return first.depth > second.depth;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return Queue::before(*a, *b, kOrdinaryPass);
}

int64_t priority_seen_by_root(const Members& job) {
    int64_t priority = job[0]->priority;
    for (const Queue* queue = job[0]->app->queue; queue->parent; queue = queue->parent)
        priority = (queue->policy.priority_fence ? 0 : priority) + queue->policy.priority_offset;
    return priority;
}

bool is_twice_overdue(const App& app) {
    Time patience = kPatience;
    for (const Queue* queue = app.queue; queue; queue = queue->parent)
        patience = std::max(patience, queue->effective.half_life);
    return app.lead.periods > 1 && kPatience << (app.lead.periods - 2) >= patience;
}

// At first an overdue hold binds a job whose turn it would be only if that is smaller, so that equals keep their
// shares. But its own turn might never come, say if the other queue owes its rank to a job that cannot start.
bool binds_other_queue(const Hold& hold, const Ask& ask) {
    const Hold* own = ask.app->queue->hold.get();
    if (hold.app->queue->is_out_of_budget() && !ask.app->queue->is_out_of_budget()) return false;
    if (!own || own->is_passed) return true;
    const bool is_as_large =
        own->app == ask.app && own->fair_position < hold.fair_position && fits(hold.total, own->total);
    return hold.position < own->position && (!is_as_large || is_twice_overdue(*hold.app));
}

// Others have filled its quota since it was planned, so it could not use its nodes.
bool idles_nodes(const Hold& hold, uint64_t gains) {
    return hold.planned_at == gains && hold.start == kLongAgo && !hold.node_spare.empty() &&
           quota_obstacle(*hold.members[0], hold.total).quota;
}

DeviceSet kept_from(const Hold& hold, const Shape& shape, const Node& node) {
    if (!(node.hold_bits & hold.bit)) return {};
    const std::vector<Device>* spare = hold.device_spare.find(&node);
    return spare ? too_full_for(shape, *spare) : DeviceSet();
}

DeviceSet kept_from(const Hold& hold, const Ask& ask, const Node& node, Time now) {
    return after(now, ask.estimate) > hold.start ? kept_from(hold, *ask.shape, node) : DeviceSet();
}

// Room that it does not have yet is no hold's doing.
bool lacks_devices_without(const DeviceSet& kept, const Ask& ask, const Node& node) {
    if (kept.none()) return false;
    const DeviceRoom room = has_devices(*ask.shape, node, &Device::free) ? &Device::free : nullptr;
    return !has_devices(*ask.shape, node, room, kept);
}

bool would_delay(const Hold& hold, const Ask& ask, const Node* node, Time now) {
    if (after(now, ask.estimate) <= hold.start) return false;
    return !hold.can_spare(ask.size(), node) || (overdraws_spare_quota(hold, ask) && (hold.has_refused_quota = true));
}

}  // namespace

bool came_later(const Ask& ask, const Hold& hold) {
    return ask.arrival >= hold.since && ask.priority <= hold.members[0]->priority;
}

bool all_came_later(const Wait& wait, const Hold& hold) {
    return wait.earliest >= hold.since && wait.highest <= hold.members[0]->priority;
}

bool binds(const Hold& hold, const Ask& ask) {
    if (hold.is_passed) return false;
    const Queue& holder = *hold.app->queue;
    if (ask.app == hold.app) return !ask.app->starts_whole() && &ask != hold.members[0];
    if (ask.app->passes_holds() && !hold.app->has_lost_a_member()) return false;
    if (ask.app->queue == &holder) return true;
    if (holder.is_native) return binds_other_queue(hold, ask);
    if (!came_later(ask, hold)) return false;
    // A guarantee is the stronger promise.
    const Row size = ask.size();
    for (const Queue* queue = ask.app->queue; !holder.is_within(*queue); queue = queue->parent) {
        for (size_t r = 0; r < size.size(); ++r) {
            if (queue->guaranteed.names(r) && size[r] > 0)
                return !fits_under(size, queue->guaranteed, queue->quota.used);
        }
    }
    return true;
}

// Asks that wait so, anywhere in the queue. The job that has a leaf's own hold is tried through its line instead.
static bool binds_all(const Hold& hold, const Queue& queue, const Wait& wait) {
    const Hold* own = queue.hold.get();
    const Queue& holder = *hold.app->queue;
    if (&hold == own || !queue.children.empty()) return &hold == own;
    if (holder.is_native) {
        if (holder.is_out_of_budget() || !own) return !holder.is_out_of_budget();
        // An overdue hold may not bind the other asks of the job that has this queue's: see `binds_other_queue`.
        const bool has_other_asks = own->app->pending.size() > own->members.size() || own->app->attempts.size();
        return hold.position < own->position && (!has_other_asks || hold.fair_position < own->fair_position);
    }
    if (!all_came_later(wait, hold)) return false;
    for (const Queue* above = &queue; !holder.is_within(*above); above = above->parent) {
        if (above->guaranteed.names_any()) return !fits_under(wait.floor, above->guaranteed, above->quota.used);
    }
    return true;
}

bool is_in_force(const Hold& hold, Time now) {
    const App& app = *hold.app;
    return app.queue->backfills() || app.has_lost_a_member() || now - app.lead.since >= kReservationDelay;
}

bool is_held_in_line(App& app) {
    const Queue& leaf = *app.queue;
    if (leaf.policy.backfill != Backfill::kStrict || !leaf.hold || app.passes_holds() ||
        App::before(app, *leaf.hold->app, kLinePass))
        return false;
    return app.pending.size() == 0 || app.starts_whole() || !app.pending.first()->requires_node();
}

void Holds::begin(App& app, Members members) {
    app.queue->hold = std::make_unique<Hold>();
    Hold& hold = *holds_.emplace_back(app.queue->hold.get());
    hold.app = &app;
    hold.members = std::move(members);
    hold.total = total_size(hold.members);
    hold.since = state_.arrivals;
    hold.bit = uint64_t{1} << std::countr_one(bits_ & ~kSharedBit);
    bits_ |= hold.bit;
    shapes_ += hold.shapes = group_by_shape(hold.members).size();
    hold.position = hold.fair_position = holds_.size() - 1;
}

void Holds::drop(Queue& leaf) {
    forget_plan(*leaf.hold);
    bits_ &= ~leaf.hold->bit;
    shapes_ -= leaf.hold->shapes;
    leaf.hold->app->shortage.reset();
    std::erase(holds_, leaf.hold.get());
    leaf.hold.reset();
    state_.wakes.open(state_.wakes.hold_lifted);
    state_.wakes.open(state_.wakes.hold_ends);
    state_.wakes.note_gain();
}

// Gangs that are being mended, then in the order of the queues, then those out of budget. An overdue hold moves ahead
// of all that are of no higher priority. Any of a higher priority that was before it moves along, and so stays before
// it.
void Holds::sort() {
    const auto tier = [](const Hold* hold) {
        return hold->app->has_lost_a_member() ? 0 : 1 + hold->app->queue->is_out_of_budget();
    };
    const auto goes_first = [&](const Hold* a, const Hold* b) {
        return tier(a) != tier(b) ? tier(a) < tier(b) : outranks(*a->app->queue, *b->app->queue);
    };
    if (!std::ranges::is_sorted(holds_, goes_first)) std::ranges::sort(holds_, goes_first);
    bool changed = false;
    std::vector<Hold*> overdue;
    for (size_t i = 0; i < holds_.size(); ++i) {
        changed |= std::exchange(holds_[i]->fair_position, i) != i;
        changed |= idles_nodes(*holds_[i], state_.wakes.gains);
        if (holds_[i]->app->lead.is_overdue) overdue.push_back(holds_[i]);
    }
    std::ranges::sort(overdue, std::greater{},
                      [](const Hold* hold) { return std::pair(hold->app->lead.since, hold->app->arrival); });
    for (Hold* hold : overdue) {
        const int64_t priority = priority_seen_by_root(hold->members);
        const auto stays_ahead = [&](const Hold* other) {
            return tier(other) != tier(hold) || priority_seen_by_root(other->members) > priority;
        };
        const auto place = std::ranges::find(holds_, hold);
        std::rotate(std::stable_partition(holds_.begin(), place, stays_ahead), place, place + 1);
    }
    for (size_t i = 0; i < holds_.size(); ++i) changed |= std::exchange(holds_[i]->position, i) != i;
    if (!changed) return;
    note_new_order();
    state_.wakes.open(state_.wakes.hold_ends);
    state_.wakes.note_gain();
}

// Most changes of order move no hold past one that keeps anything, and so let in nobody.
void Holds::note_new_order() {
    if (std::ranges::count(holds_, kSharedBit, &Hold::bit)) {
        for (Hold* hold : holds_) hold->ahead = hold->fairly_ahead = UINT64_MAX;
        return state_.wakes.note_hold_change();
    }
    uint64_t keeping = 0, ahead = 0;
    std::array<uint64_t, 64> fairly_ahead{};
    for (const Hold* hold : holds_) {
        if (hold->keeps_anything()) keeping |= hold->bit;
        fairly_ahead[hold->fair_position + 1] = hold->bit;
    }
    std::partial_sum(fairly_ahead.begin(), fairly_ahead.end(), fairly_ahead.begin());
    for (Hold* hold : holds_) {
        const uint64_t passed =
            (std::exchange(hold->ahead, ahead) & ~ahead) |
            (std::exchange(hold->fairly_ahead, fairly_ahead[hold->fair_position]) & ~fairly_ahead[hold->fair_position]);
        ahead |= hold->bit;
        if (!(passed & keeping & ~hold->bit)) continue;
        const uint64_t now = state_.wakes.note_unbinding();
        for (Queue* queue = hold->app->queue; queue; queue = queue->parent) queue->unbound_at = now;
    }
}

std::vector<Hold*> Holds::ahead_of(const Members& job) const {
    const Queue& leaf = *job.front()->app->queue;
    const Amount total = total_size(job);
    std::vector<Hold*> ahead = holds_;
    std::erase_if(ahead, [&](const Hold* hold) {
        const App& app = *hold->app;
        if (app.queue == &leaf) return true;
        if (!leaf.is_native || app.has_lost_a_member()) return false;
        if (leaf.is_out_of_budget() != app.queue->is_out_of_budget()) return !leaf.is_out_of_budget();
        return outranks(leaf, *app.queue) && (!app.lead.is_overdue || fits(hold->total, total) ||
                                              priority_seen_by_root(job) > priority_seen_by_root(hold->members));
    });
    return ahead;
}

void Holds::plan() {
    for (Hold* hold : holds_) {
        if (hold->stands() || hold->planned_at == state_.wakes.gains) continue;
        forget_plan(*hold);
        if (!gains_outlasted()) make_plan(*hold);
    }
}

// Zero where planning is cheap. A renewal is a gain too, and a round of them must not call for the next.
uint64_t Holds::gains_outlasted() const {
    constexpr size_t kCheapWork = 4096, kWorkPerGain = 16;
    const size_t work = shapes_ * (state_.nodes.by_name.size() + (endings_ ? endings_->size() / 4 : 0));
    return work > kCheapWork ? std::max(work / kWorkPerGain, 2 * holds_.size()) : 0;
}

Hold* Holds::next_to_renew() {
    const uint64_t outlasted = gains_outlasted();
    if (std::exchange(do_plans_stand_, outlasted > 0) != do_plans_stand_) state_.wakes.note_hold_change();
    for (Hold* hold : holds_) {
        const uint64_t gains = state_.wakes.gains - hold->planned_at;
        const bool is_old =
            hold->stands() && (gains > outlasted || (gains && state_.now - hold->stands_since >= kLongestStanding));
        if (is_old || hold->unfinished || hold->stands() != (outlasted && is_in_force(*hold, state_.now))) return hold;
        if (!hold->layer && hold->node_spare.size() >= kNodesWorthALayer && hold->stands()) index_.add_layer(*hold);
    }
    return nullptr;
}

void Holds::renew(Hold& hold) {
    const std::optional<UnfinishedForecast> earlier = hold.unfinished;
    // Afresh, so that it makes no difference whether a question has had it planned. Those that the old plan kept out
    // may pass the new one.
    forget_plan(hold);
    if (!earlier) state_.wakes.note_gain();
    if (!do_plans_stand_ || !is_in_force(hold, state_.now)) return;
    make_plan(hold, earlier);
    hold.stands_since = state_.now;
}

void Holds::forget_plan(Hold& hold) {
    if (std::exchange(hold.has_refused_quota, false) && do_plans_stand_) state_.wakes.note_hold_change();
    if (hold.stands()) state_.wakes.open(state_.wakes.hold_ends);
    if (hold.layer) index_.drop_layer(hold);
    for (const auto& [node, _] : hold.node_spare) {
        node->hold_bits &= ~(hold.bit & ~kSharedBit);
        if (do_plans_stand_) state_.wakes.open(*node);
    }
    hold.stands_since = kNever;
    hold.planned_at = 0;
    hold.unfinished.reset();
    hold.start = kLongAgo;
    hold.node_spare.clear();
    hold.device_spare.clear();
    hold.quota_spare.clear();
}

// While the state is as the forecast foresees it.
static void adopt(Hold& hold, const Forecast& forecast, bool lacks_quota) {
    const App& app = *hold.app;
    hold.start = forecast.time() == kNever ? kLongAgo : forecast.time();
    // Nodes would stand idle for as long as the quota takes, and nobody knows how long that is.
    if (!(app.is_native && lacks_quota && forecast.time() == kNever)) {
        for (const auto& [_, node, devices] : forecast.placements()) {
            hold.node_spare.add(node, node->free);
            if (devices.any()) hold.device_spare.add(node, node->devices);
            node->hold_bits |= hold.bit;
        }
    }
    // Elsewhere the job is a quota's keeper once it is short of it.
    for (const Quota* quota : app.queue->backfills() ? bounded_quotas(app) : std::vector<const Quota*>())
        subtract(hold.quota_spare.emplace_back(quota, Row(quota->maximum)).second, quota->used);
    // A guess is no ground for lending.
    for (const Ask* task : forecast.guessed()) {
        if (auto* spare = hold.node_spare.find(task->node)) subtract(*spare, task->size());
        if (auto* spare = hold.device_spare.find(task->node)) take_shares(*task, *spare, kCharge);
        for (auto& [quota, spare] : hold.quota_spare) {
            if (is_charged_to(*task->app, *quota)) subtract(spare, task->size());
        }
    }
}

void Holds::make_plan(Hold& hold, const std::optional<UnfinishedForecast>& earlier) {
    if (!is_in_force(hold, state_.now)) return;
    hold.planned_at = earlier ? earlier->begun_at : state_.wakes.gains;
    const App& app = *hold.app;
    if (is_behind_a_keeper(*hold.members[0], hold.total)) return;  // or each might wait for the other
    const bool lacks_quota = quota_obstacle(*hold.members[0], hold.total).quota;
    Forecast forecast(state_, *endings_, app, any_minds_neighbours(hold.members));
    if (!app.has_yet_to_choose_a_domain()) forecast.narrow(index_, least_size(hold.members));
    if (gains_outlasted()) forecast.make_in_slices(earlier);
    if (forecast.start(hold.members)) adopt(hold, forecast, lacks_quota);
    if ((hold.unfinished = forecast.unfinished())) hold.planned_at = 0;
    if (!state_.budget.is_strict) state_.budget.spend(state_.nodes.by_name.size() / 16 + forecast.steps());
}

Holds::Heeded Holds::binding(const Shortage& gang) const {
    if (!gang.briefest) return {};
    const Ask& ask = *gang.briefest;
    return heeded(ask.estimate, [&](const Hold& hold) {
        return hold.stands() && (ask.app->is_native || hold.app->queue == ask.app->queue
                                     ? binds(hold, ask)
                                     : gang.eldest && came_later(*gang.eldest, hold));
    });
}

Holds::Heeded Holds::binding_all(const Queue& queue, const Wait& wait) const {
    return heeded(wait.shortest, [&](const Hold& hold) { return binds_all(hold, queue, wait); });
}

Holds::Heeded Holds::binding(const Ask& ask) const {
    return heeded(ask.estimate, [&](const Hold& hold) { return !ask.requires_node() && binds(hold, ask); });
}

Holds::Heeded Holds::of_others_or_binding(const Ask& ask) const {
    return heeded(ask.estimate, [&](const Hold& hold) { return hold.app != ask.app || binds(hold, ask); });
}

void Holds::book(const Ask& ask, const Node& node, Sign sign) {
    for (Hold* hold : holds_) {
        if ((!hold->stands() && hold->planned_at != state_.wakes.gains) ||
            after(state_.now, ask.estimate) <= hold->start)
            continue;
        if (node.hold_bits & hold->bit) {
            if (auto* spare = hold->node_spare.find(&node)) add(*spare, ask.size(), -sign);
            if (auto* spare = hold->device_spare.find(&node)) take_shares(ask, *spare, sign);
        }
        for (auto& [quota, spare] : hold->quota_spare) {
            if (is_charged_to(*ask.app, *quota)) add(spare, ask.size(), -sign);
        }
    }
}

const Hold* Holds::against(const Ask& ask, const Node* node) const {
    if (ask.requires_node()) return nullptr;
    DeviceSet kept;
    for (const Hold* hold : holds_) {
        if (would_delay(*hold, ask, node, state_.now) && binds(*hold, ask)) return hold;
        if (!node || !ask.shape->needs_devices) continue;
        const DeviceSet own = kept_from(*hold, ask, *node, state_.now);
        if (own.any() && binds(*hold, ask) && lacks_devices_without(kept |= own, ask, *node)) return hold;
    }
    return nullptr;
}

DeviceSet Holds::devices_kept(const Ask& ask, const Node& node, bool binding_only) const {
    DeviceSet kept;
    for (const Hold* hold : holds_) {
        const DeviceSet own = kept_from(*hold, ask, node, state_.now);
        if (own.any() && (binds(*hold, ask) || (!binding_only && hold->app != ask.app))) kept |= own;
    }
    return kept;
}

bool Holds::Heeded::can_lend(const Ask& ask, const Node& node) const {
    if (!(node.hold_bits & bits)) return true;
    if (!can_spare(ask.size(), node)) return false;
    if (!ask.shape->needs_devices) return true;
    DeviceSet kept;
    for (const Hold* hold : holds()) kept |= kept_from(*hold, *ask.shape, node);
    return !lacks_devices_without(kept, ask, node);
}

bool Holds::Heeded::is_told_by_bits() const { return !(bits & kSharedBit); }

void Holds::track_endings(bool wanted) {
    endings_.reset();
    if (!wanted) return;
    endings_.emplace();
    for (Ask* ask : state_.asks.where([&](const Ask& each) { return each.allocated() && is_listed(each); }))
        endings_->insert(*ask);
}

void Holds::expect_end(Ask& ask, Time ends) {
    note_end(ask);
    ask.ends = ends;
    if (is_listed(ask)) endings_->insert(ask);
}

}  // namespace yk
