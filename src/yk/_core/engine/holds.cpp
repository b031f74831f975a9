// Holds: the room that each backfilling queue's first blocked job counts on, which later asks may only borrow.
//
// A hold binds the rest of its own queue. In other queues it binds only asks that arrived after it began, so no queue
// starves behind another's holds, and no two holds can each be waiting for the other.
#include "forecast.hpp"

namespace yk {

void Engine::note_gain() {
    ++gains_;
    openings_.open(any_gain_);
    openings_.open(neighbour_gain_);
    openings_.open(holds_change_);
}

void Engine::begin_hold(App& app, Members members) {
    Hold& hold = *(app.queue->hold = std::make_unique<Hold>());
    hold.app = &app;
    hold.members = std::move(members);
    hold.since = arrivals_;
    holds_.push_back(&hold);
}

void Engine::drop_hold(Queue& leaf) {
    std::erase(holds_, leaf.hold.get());
    leaf.hold.reset();
    openings_.open(hold_ends_);
    note_gain();
}

// A plan stands until the next gain. Placements in between draw on its spare room.
void Engine::plan_holds() {
    for (Hold* hold : holds_) {
        if (std::exchange(hold->planned_at, gains_) == gains_) continue;
        hold->node_spare.clear();
        hold->quota_spare.clear();
        Forecast forecast(*this, endings_, *hold->app);
        budget_ -= static_cast<ptrdiff_t>(nodes_by_name_.size() / 16);
        if (!forecast.start(hold->members)) continue;
        hold->start = forecast.time() == kNever ? kLongAgo : forecast.time();
        for (const auto [_, node] : forecast.placements()) hold->node_spare.try_emplace(node, forecast.room(*node));
        hold->quota_spare = forecast.quota_rooms();
    }
}

void Engine::track_endings(bool wanted) {
    if (std::exchange(tracks_endings_, wanted) == wanted) return;
    endings_.clear();
    for (uint32_t slot = 0; wanted && slot < asks_.slots(); ++slot) {
        if (asks_[slot].allocated()) endings_.insert(&asks_[slot]);
    }
}

void Engine::expect_end(Ask& ask, Time ends) {
    if (tracks_endings_) endings_.erase(&ask);
    ask.ends = ends;
    if (tracks_endings_) endings_.insert(&ask);
}

bool Engine::came_later(const Ask& ask, const Hold& hold) {
    return ask.arrival >= hold.since && ask.priority <= hold.members[0]->priority;
}

bool Engine::binds(const Hold& hold, const Ask& ask) const {
    const Queue& holder = *hold.app->queue;
    if (ask.app == hold.app) return !ask.app->starts_whole() && &ask != hold.members[0];
    if (ask.app->queue == &holder) return true;
    if (!came_later(ask, hold)) return false;
    // A guarantee is the stronger promise.
    for (const Queue* queue = ask.app->queue; !holder.is_within(*queue); queue = queue->parent) {
        const Limit& guaranteed = queue->guaranteed;
        for (size_t r = 0; r < width(); ++r) {
            if (guaranteed.names(r) && size_of(ask)[r] > 0)
                return !fits_under(size_of(ask), guaranteed, queue->quota.used);
        }
    }
    return true;
}

// Without a node, only the quotas are tested.
bool Engine::would_delay(const Hold& hold, const Ask& ask, const Node* node) const {
    if (after(now_, ask.estimate) <= hold.start) return false;
    const Row size = size_of(ask);
    const auto spare = hold.node_spare.find(node);
    if (spare != hold.node_spare.end() && !fits(size, spare->second)) return true;
    return std::ranges::any_of(hold.quota_spare, [&](const auto& entry) {
        return !fits(size, entry.second) && is_charged_to(*ask.app, *entry.first);
    });
}

const Hold* Engine::hold_against(const Ask& ask, const Node* node) const {
    for (const Hold* hold : holds_) {
        if (!ask.requires_node() && would_delay(*hold, ask, node) && binds(*hold, ask)) return hold;
    }
    return nullptr;
}

// Tests a whole group of refused asks at once, against the one hold that surely binds them all.
bool Engine::could_pass_hold(const Wait& wait, const Queue& queue) {
    if (!index_.has_room(wait.floor, kAnyNodeBit)) return false;
    if (!queue.hold) return true;
    plan_holds();
    const Hold& hold = *queue.hold;
    if (after(now_, wait.shortest) <= hold.start) return true;
    for (const auto& [quota, spare] : hold.quota_spare) {
        if (quota == &quota->queue->quota && !fits(wait.floor, spare)) return false;
    }
    const NodeFilter has_spare = [&](const Node& node) {
        const auto spare = hold.node_spare.find(&node);
        return spare == hold.node_spare.end() || fits(wait.floor, spare->second);
    };
    return index_.has_room(wait.floor, kAnyNodeBit, &has_spare);
}

Node* Engine::heed_holds(const Ask& ask, Node& first) {
    plan_holds();
    if (!hold_against(ask, &first)) return &first;
    refused_by_hold_ = true;
    const NodeFilter unheld = [&](const Node& node) { return !hold_against(ask, &node); };
    return hold_against(ask, nullptr) ? nullptr : find_room(ask, &unheld);
}

void Engine::book_holds(const Ask& ask, const Node& node, Sign sign) {
    for (Hold* hold : holds_) {
        if (hold->planned_at != gains_ || after(now_, ask.estimate) <= hold->start) continue;
        if (const auto spare = hold->node_spare.find(&node); spare != hold->node_spare.end())
            add(spare->second, size_of(ask), -sign);
        for (auto& [quota, spare] : hold->quota_spare) {
            if (is_charged_to(*ask.app, *quota)) add(spare, size_of(ask), -sign);
        }
    }
}

}  // namespace yk
