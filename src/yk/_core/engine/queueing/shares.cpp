#include "queueing/shares.hpp"

namespace yk {

namespace {

double ratio(double part, int64_t whole) { return part / static_cast<double>(std::max<int64_t>(whole, 1)); }

double average_of(const PastUse* use, size_t r) { return use && r < use->average.size() ? use->average[r] : 0; }

int64_t guarantee_in(const Queue& queue, size_t r) { return queue.guaranteed.names(r) ? queue.guaranteed[r] : 0; }

double largest_share(const Queue& queue, size_t columns) {
    double largest = 0;
    for (size_t r = 0; r < columns; ++r) {
        const int64_t used = queue.quota.used[r], base = queue.share_base[r];
        if (used == 0 || base == kUnlimited) continue;
        largest = std::max(largest, base == 0 ? 1.0 : static_cast<double>(used) / static_cast<double>(base));
    }
    return largest;
}

PastUse& open_use(State& state, const std::string& queue, const std::string& user, Time half_life, Time period) {
    PastUse& use = state.past_use.by_owner[{queue, user}];
    use.held.widen(state.width());
    use.accrue(state.now);
    use.half_life = half_life;
    if (use.period != period) use.change_period(period);
    constexpr Time kTicksPerHalfLife = 256;
    state.past_use.tick =
        std::min(state.past_use.tick, std::max(std::max(half_life, period) / kTicksPerHalfLife, kSecond));
    if (half_life)
        state.past_use.tick = std::min(state.past_use.tick, std::max(half_life / kTicksPerHalfLife, kSecond));
    return use;
}

void book_held(PastUse& use, const App& app, Time now, Sign sign) {
    use.accrue(now);
    add(use.held, app.allocated, sign);
    add(use.held, app.placeholder_allocated, sign);
}

}  // namespace

// A resource that no node has decides nothing, since no ask for it will run.
int dominant_resource(const State& state, Row amount) {
    int dominant = -1;
    double largest = 0;
    for (const uint32_t r : state.resources.by_name()) {
        const int64_t capacity = state.nodes.total_capacity[r];
        const double share = capacity ? ratio(static_cast<double>(amount[r]), capacity) : 0;
        if (share > largest) dominant = static_cast<int>(r);
        largest = std::max(largest, share);
    }
    return dominant;
}

// Below its guarantee: how much of that it has. Above: what it has and has had beyond it, over its weight.
double share_in(const State& state, const Queue& queue, size_t r) {
    const int64_t used = queue.quota.used[r], guarantee = guarantee_in(queue, r);
    if (used < guarantee) return ratio(static_cast<double>(used), guarantee);
    const double past = std::max(average_of(queue.use, r) - static_cast<double>(guarantee), 0.0);
    return 1 + ratio(static_cast<double>(used - guarantee) + past, state.nodes.total_capacity[r]) / queue.policy.weight;
}

Standing standing_of(const State& state, const Queue& queue, int measure) {
    if (!queue.parent->orders_by_resource())
        return {true, largest_share(queue, state.resources.count()) / queue.policy.weight};
    const double share = measure < 0 ? 1 : share_in(state, queue, measure);
    return {share >= 1, share};
}

double standing_of_user(const State& state, const PastUse& user) {
    double largest = 0;
    for (size_t r = 0; r < state.resources.count(); ++r) {
        const int64_t capacity = state.nodes.total_capacity[r];
        if (capacity)
            largest = std::max(largest, ratio(static_cast<double>(user.held[r]) + average_of(&user, r), capacity));
    }
    return largest;
}

void note_wants(State& state, Queue& queue) {
    const int wanted = queue.children.empty() ? dominant_resource(state, queue.pending) : -1;
    if (const int old = std::exchange(queue.wanted, wanted); old != wanted) {
        for (Queue* above = &queue; above->parent; above = above->parent) {
            if (old >= 0) --above->leaves_wanting[old];
            if (wanted >= 0) ++above->leaves_wanting[wanted];
        }
    }
    int kinds = 0, last = -1;
    for (const uint32_t r : state.resources.by_name()) {
        if (queue.leaves_wanting[r] == 0) continue;
        ++kinds;
        last = static_cast<int>(r);
    }
    // Among several, measures.cpp chooses before each step.
    if (kinds < 2 || queue.measure < 0) queue.measure = last;
    if (kinds > 1 && queue.parent->orders_by_resource()) {
        state.queues.mixed.insert(&queue);
    } else if (!state.queues.mixed.empty()) {
        state.queues.mixed.erase(&queue);
    }
}

void note_waiting(App& app) {
    const bool waits = app.pending.size() && !app.paused;
    if (waits == app.queue->waiting.contains(&app)) return;
    for (auto* waiting : {&app.queue->waiting, app.user_use ? &app.user_use->waiting : nullptr}) {
        if (waiting && waits) waiting->insert(&app);
        if (waiting && !waits) waiting->erase(&app);
    }
}

void track_use(State& state, Queue& queue) {
    const Time half_life = queue.parent ? queue.parent->effective.half_life : 0;
    const Time period = queue.parent ? queue.policy.budget_period : 0;
    state.queues.by_resource |= queue.orders_by_resource();
    if (half_life || period) ++(queue.use = &open_use(state, queue.path, {}, half_life, period))->users;
    if (period) state.past_use.budgeted.push_back(&queue);
}

void untrack_use(State& state, Queue& queue) {
    if (queue.use) --std::exchange(queue.use, nullptr)->users;
    std::erase(state.past_use.budgeted, &queue);
    if (queue.is_spent) queue.place_in(kOrdinaryPass).erase(queue);
    queue.is_spent = false;
}

void track_use(State& state, App& app) {
    const Queue& leaf = *app.queue;
    app.is_native = leaf.is_native;
    for (const Queue* queue = &leaf; queue; queue = queue->parent) {
        if (queue->use) app.uses.push_back(queue->use);
    }
    if (leaf.effective.half_life && !app.user.empty())
        app.user_use = app.uses.emplace_back(&open_use(state, leaf.path, app.user, leaf.effective.half_life, 0));
    for (PastUse* use : app.uses) {
        book_held(*use, app, state.now, kCharge);
        ++use->users;
    }
}

void untrack_use(State& state, App& app) {
    app.queue->waiting.erase(&app);
    if (app.user_use) std::exchange(app.user_use, nullptr)->waiting.erase(&app);
    for (PastUse* use : std::exchange(app.uses, {})) {
        book_held(*use, app, state.now, kRefund);
        --use->users;
    }
}

PastUse* find_or_add_use(State& state, const PastUseRequest& request) {
    std::string_view path = request.queue;
    while (!state.queues.find(path) && path.find('.') != path.npos) path = path.substr(0, path.rfind('.'));
    const Queue* nearest = state.queues.find(path);
    const bool is_of_queue = request.user.empty();
    if (!nearest || (path == request.queue && is_of_queue)) return nearest ? nearest->use : nullptr;
    if (nearest->is_leaf != (path == request.queue))
        return nullptr;  // users are in leaves, and new queues below parents
    const Time half_life = nearest->effective.half_life, period = is_of_queue ? request.period : 0;
    if (!half_life && !period) return nullptr;
    return &open_use(state, std::string(request.queue), std::string(request.user), half_life, period);
}

// What nobody points at is forgotten once less than a millionth of it is left.
void take_averages(State& state, void (*after_user)(State&, PastUse&)) {
    constexpr Time kHalfLivesKept = 20;
    state.past_use.ticked_at = state.now;
    auto& uses = state.past_use.by_owner;
    for (auto entry = uses.begin(); entry != uses.end();) {
        const auto own = entry++;
        if (entry != uses.end()) prefetch<sizeof(*entry)>(&*entry);
        PastUse& use = own->second;
        const Time idle = state.now - use.accrued_at;
        if (!use.users && idle / kHalfLivesKept >= use.half_life && idle >= use.period) {
            uses.erase(own);
            continue;
        }
        use.fade(state.now, use.average);
        for (double& amount : use.average) amount = use.half_life ? amount / use.horizon_s() : 0;
        if (!own->first.second.empty()) after_user(state, use);
    }
}

bool has_spent_its_budget(const State& state, const Queue& queue) {
    const ResourceSeconds spent = queue.use->spent(state.now);
    const NamedAmounts& budget = queue.policy.budget;
    for (size_t i = 0; i < budget.values.size(); ++i) {
        const int r = state.resources.column_of(budget, i);
        if (r != ResourceNames::kUnknown && spent[r] >= static_cast<double>(state.resources.value_of(budget, i)) * 3600)
            return true;
    }
    return false;
}

Time next_budget_review(const State& state) {
    const PastUseTable& table = state.past_use;
    const auto waits = [](const Queue* queue) { return queue->is_spent && !is_zero(queue->pending); };
    return std::ranges::any_of(table.budgeted, waits) ? after(state.now - state.now % table.tick, table.tick) : kNever;
}

bool has_used_less(const Queue& queue, const Queue& other) {
    return other.measure >= 0 && average_of(queue.use, other.measure) / queue.policy.weight <
                                     average_of(other.use, other.measure) / other.policy.weight;
}

}  // namespace yk
