#include "placement/forecast.hpp"

#include <cmath>

#include "base/sort.hpp"

namespace yk {

bool Forecast::start(const Members& job) {
    const Packing packing(state_.nodes, job);
    if (budget_) budget_->spend(packing.steps() + job.size() / 4);
    const Amount total = total_size(job);
    level_ = packing.level_to_choose();
    const size_t domains = level_ ? state_.nodes.domains().tier(level_).size() : 1;
    if (domains == 0) return false;
    places_.assign(domains * counted(packing.groups()).size(), 0);
    floor_ = packing.floor();
    // Of one shape, the places say it all.
    mixed_.assign(packing.groups().size() > 1 ? domains : 0, {std::ssize(job), total});
    spend(1 + candidates().size() * counted(packing.groups()).size() / 32);
    for (const Node* node : fetched_ahead(candidates())) count_places(packing, *node, kCharge);
    roomy_.clear();
    for (size_t domain = 0; domain < domains; ++domain) {
        if (has_places(packing, domain)) roomy_.insert(domain);
    }

    // A mix of sizes may pass the counts and still not pack; each failure puts the next try further off.
    constexpr size_t kQuickRetries = 3;  // for a large job
    // After many endings a lone task needs no such tries, if only an ending on a node can open that node to it.
    constexpr size_t kManyEndings = 1024;
    bool is_local = job.size() == 1, has_opened = false;
    for_each_counter_over(*job[0]->shape, [&](const DomainCounts& counter) {
        is_local &=
            counter.across.empty() && counter.kind != DomainCounts::kSpread && counter.kind != DomainCounts::kTogether;
    });
    UnfinishedForecast progress =
        earlier_.value_or(UnfinishedForecast{.last_tried = {}, .begun_at = state_.wakes.gains});
    packing.extra_looks() = progress.looks;
    bool is_catching_up = earlier_.has_value();
    for (size_t next_try = is_catching_up ? SIZE_MAX : 0;; end_next(packing)) {
        if (is_catching_up && std::pair(time_, ended_unforeseen_) > progress.last_tried) {
            is_catching_up = false;
            next_try = ended_ + progress.gap - 1;
        }
        if (app_.is_native && !next_ending()) guess_endings(packing);
        const std::optional<Ending> next = next_ending();
        const bool ends_at_once = next && next->time == time_ && time_ != kNever;
        const bool is_watching = is_local && ended_ > kManyEndings;
        has_opened |= is_watching && !is_catching_up && evaluate(*job[0]->shape, *last_freed_, kNow & ~kReservation);
        if (!ends_at_once && (!next || ended_ >= next_try || has_opened) && !roomy_.empty() &&
            fits_quotas(*job.front()->app, total)) {
            if (pack_anywhere(packing, !next)) return true;
            const bool backs_off = (packing.is_large() && ++progress.failures > kQuickRetries) || is_watching;
            progress.gap = (backs_off ? std::max(ended_, job.size() / 8) : ended_ / 8) + 1;
            next_try = ended_ + progress.gap;
            has_opened = false;
            if (next && is_slice_over()) {
                progress.last_tried = {time_, ended_unforeseen_};
                progress.looks = packing.extra_looks();
                unfinished_ = progress;
                return false;
            }
        }
        if (!next) return false;
    }
}

// The next slice must let the same tasks end again. So that this does not come to dominate, slices grow with it.
bool Forecast::is_slice_over() const {
    return may_pause_ && (state_.options.thin_slices || steps_ - ended_ > std::max<size_t>(kStepsInASlice, ended_ / 4));
}

void Forecast::narrow(NodeIndex& index, Row floor) {
    if (index.is_stale() || state_.options.exhaustive) return;
    NodeList reserved;
    for (const Reservation& reservation : state_.reservations) reserved.push_back(reservation.node);
    with_room_ = index.list_with_room(floor, reserved);
    is_listed_.resize(state_.nodes.slots());
    for (const Node* node : *with_room_) is_listed_[node->slot] = true;
}

// Nodes are cleared one by one, those first that lack least for one more member. Nothing new starts on a held node, so
// it stays the first until a better one turns up. The same goes for domains.
void Forecast::guess_endings(const Packing& packing) {
    const Shape& shape = *packing.groups()[0][0]->shape;
    const Lead& lead = app_.lead;
    const Time endless_before = lead.periods ? lead.since + (kPatience << (lead.periods - 1)) / 2 : kLongAgo;
    if (!guesses_) {
        const std::vector<int64_t> by_domain = members_missing(packing);
        std::vector<Guess> guesses;
        size_t position = 0;
        for (Node* node : fetched_ahead(state_.nodes.all())) {
            Amount left(Row(node->free));
            add(left, shape.size, -static_cast<int>(times_it_fits(shape, *node, INT32_MAX)));
            Amount missing = shortfall(shape.size, left);
            if (shape.needs_devices) raise_to(missing, lack_on(shape, *node));
            const double lack = evaluate(shape, *node, kOnceEmpty) ? dominant_share(missing, shape.size) : INFINITY;
            if (!node->asks.empty())
                guesses.push_back({false, by_domain[domain_of(*node)], domain_of(*node), lack, position});
            ++position;
        }
        guesses_.emplace(std::less<Guess>(), std::move(guesses));
    }
    while (to_guess_.empty() && !guesses_->empty()) {
        const Guess guess = guesses_->top();
        guesses_->pop();
        if (!guess.is_endless && lead.periods)
            guesses_->push({true, guess.missing, guess.domain, guess.lack, guess.position});
        for (Ask& task : state_.nodes.all()[guess.position]->asks) {
            const bool is_unlisted = task.allocated() && !task.is_stuck && task.ends == kNever;
            if (task.state == AskState::kClaiming ? !guess.is_endless
                                                  : is_unlisted && (task.started < endless_before) == guess.is_endless)
                to_guess_.push_back(&task);
        }
    }
}

// By domain. One that could not hold the job even when empty comes last.
std::vector<int64_t> Forecast::members_missing(const Packing& packing) const {
    if (!level_) return {0};
    const std::span<const Members> groups = counted(packing.groups());
    std::vector<int64_t> missing;
    for (const Domain* domain : state_.nodes.domains().tier(level_)) {
        int64_t members = 0;
        for (size_t i = 0; i < groups.size(); ++i)
            members += std::max<int64_t>(std::ssize(groups[i]) - places_[domain->position * groups.size() + i], 0);
        missing.push_back(packing.might_fit(domain->nodes, kUsable) ? members : INT64_MAX);
    }
    return missing;
}

std::optional<Forecast::Ending> Forecast::next_ending() const {
    if (!to_guess_.empty()) return Ending{kNever, to_guess_.back(), to_guess_.back()->node};
    if (running_ == endings_.end()) return started_.empty() ? std::nullopt : std::optional(started_.top());
    const Ending running{running_->time, running_->ask, running_->ask->node};
    return started_.empty() ? running : std::max(running, started_.top());
}

// Each ending is on another node. Its task, its node and that node's room are fetched in turn, some endings before.
void Forecast::look_ahead() {
    const size_t next = looked_ahead_++;
    if (ahead_ == endings_.end()) return;
    prefetch<sizeof(Ask)>(coming_[next % kAhead] = ahead_->ask);
    ahead_ = endings_.next(ahead_);
    if (const Ask* task = coming_[(next - 3) % kAhead]) {
        prefetch<3 * kCacheLine>(task->node);
        if (task->constraints) prefetch<sizeof(Constraints)>(task->constraints.get());
    }
    if (const Ask* task = coming_[(next - 6) % kAhead]) {
        prefetch(task->node->free.data());
        prefetch<2 * kCacheLine>(task->node->devices.data());
        if (task->constraints) prefetch(task->constraints->sets.data());
    }
}

void Forecast::end_next(const Packing& packing) {
    const Ending ending = *next_ending();
    if (!to_guess_.empty()) {
        guessed_.push_back(ending.ask);
        to_guess_.pop_back();
    } else if (running_ != endings_.end() && ending.ask == running_->ask) {
        running_ = endings_.next(running_);
        do look_ahead();
        while (looked_ahead_ < kAhead);
    } else {
        started_.pop();
    }
    time_ = std::max(time_, ending.time);
    ended_unforeseen_ += time_ == kNever;
    count_places(packing, *ending.node, kRefund);
    transaction_.end(*ending.ask, *ending.node);
    count_places(packing, *ending.node, kCharge);
    last_freed_ = ending.node;
    freed_at_[ending.node->slot] = static_cast<uint32_t>(++ended_);
    if (with_room_ && !is_listed_[ending.node->slot]) {
        is_listed_[ending.node->slot] = true;
        with_room_->push_back(ending.node);
    }
    spend(1);
    if (ending.ask->shape->needs_devices) freed_devices_[ending.node->slot] |= ending.ask->devices;
    if (const size_t domain = domain_of(*ending.node); has_places(packing, domain)) roomy_.insert(domain);
}

void Forecast::count_places(const Packing& packing, const Node& node, Sign sign) {
    if (!fits(floor_, node.free)) return;

    const std::span<const Members> groups = counted(packing.groups());
    int64_t* places = &places_[domain_of(node) * groups.size()];
    bool takes_any = groups.size() < packing.groups().size() && has_room_for_one_task(node, floor_, state_.resources);
    for (const Members& group : groups) {
        const int64_t own = places_on(*group[0]->shape, node, kDrain | kFree, std::ssize(group));
        *places++ += sign * own;
        takes_any |= own > 0;
    }
    if (mixed_.empty() || !takes_any) return;
    auto& [members, room] = mixed_[domain_of(node)];
    members -= sign * times_it_fits(floor_, node.free, INT32_MAX);
    for (size_t r = 0; r < room.size(); ++r) room[r] -= sign * std::max<int64_t>(node.free[r], 0);
}

size_t Forecast::domain_of(const Node& node) const { return level_ ? node.domain->at(level_)->position : 0; }

bool Forecast::has_places(const Packing& packing, size_t domain) const {
    if (!mixed_.empty() && (mixed_[domain].members > 0 || std::ranges::max(Row(mixed_[domain].room)) > 0)) return false;
    const std::span<const Members> groups = counted(packing.groups());
    const int64_t* places = &places_[domain * groups.size()];
    return std::ranges::all_of(groups, [&](const Members& group) { return *places++ >= std::ssize(group); });
}

bool Forecast::fits_quotas(const App& app, Row total) const {
    return std::ranges::all_of(
        quotas_, [&](const Quota* quota) { return quota->has_room_for(total) || !is_charged_to(app, *quota); });
}

bool Forecast::pack_anywhere(const Packing& packing, bool is_last_chance) {
    const auto fits_in = [&](size_t domain) { return pack_in(packing, domain, is_last_chance); };
    const size_t latest = last_freed_ ? domain_of(*last_freed_) : *roomy_.begin();
    return (roomy_.contains(latest) && fits_in(latest)) ||
           std::ranges::any_of(roomy_, [&](size_t domain) { return domain != latest && fits_in(domain); });
}

bool Forecast::pack_in(const Packing& packing, size_t domain, bool is_last_chance) {
    const NodeList& nodes = level_ ? state_.nodes.domains().tier(level_)[domain]->nodes : state_.nodes.all();
    const auto pack_on = [&](const NodeList& some) { return pack(packing, some); };
    // A single task mostly fits where the last one ended.
    if (packing.is_lone() && last_freed_ && domain_of(*last_freed_) == domain &&
        evaluate(*packing.groups()[0][0]->shape, *last_freed_, kNow & ~kReservation))
        return pack_on({last_freed_});
    const NodeList& listed = level_ ? nodes : candidates();
    spend(listed.size() / 8);
    if (pack_on(latest_freed_first(packing, listed)) || (is_last_chance && pack_on(nodes))) return true;
    if (budget_) budget_->spend(packing.steps_to_sort_into_domains(nodes));
    return packing.try_each_domain(nodes, kFree, pack_on);
}

bool Forecast::pack(const Packing& packing, const NodeList& nodes) {
    spend(1 + nodes.size() / 32);
    const size_t savepoint = transaction_.savepoint();
    placements_.clear();
    if (packing.groups().size() == 1 && !might_spread_over(nodes, packing.groups()[0])) return false;
    size_t tries = 0;
    const bool is_packed = packing.place_all(nodes, [&](Ask& ask, Node& node) {
        spend(++tries % 32 == 0);
        if (!evaluate(*ask.shape, node, kNow & ~kReservation)) return false;
        placements_.push_back({&ask, &node});
        if (ask.shape->needs_devices)
            placements_.back().devices = *choose_devices(*ask.shape, node, {.preferred = freed_devices_[node.slot]});
        transaction_.place(placements_.back());
        return true;
    });
    if (!is_packed) {
        transaction_.roll_back(savepoint);
        return false;
    }
    for (const auto& [ask, node, _] : placements_)
        started_.push({after(std::max(time_, state_.now), ask->estimate), ask, node});
    return true;
}

// So that a job counts on room that is busy now, and leaves what is free now to others.
NodeList Forecast::latest_freed_first(const Packing& packing, const NodeList& among) const {
    NodeList nodes;
    for (Node* node : fetched_ahead(among)) {
        if (packing.is_worth_offering(*node, state_.resources)) nodes.push_back(node);
    }
    sort_by_key(nodes, [&](const Node* node) { return freed_at_[node->slot]; }, std::greater{});
    return nodes;
}

}  // namespace yk
