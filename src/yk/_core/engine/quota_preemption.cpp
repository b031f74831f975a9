// Bringing a queue back under a maximum that was lowered, once its delay has run out.
#include <cmath>

#include "engine.hpp"

namespace yk {

namespace {

bool is_over_maximum(const Queue& queue) { return !fits(queue.quota.used, queue.quota.maximum); }

// Lowered in some resource and raised in none. As in YuniKorn, a resource that is not named counts as zero here.
bool was_lowered(const Limit& before, const Limit& now) {
    for (size_t r = 0; r < now.size(); ++r) {
        if (now.names(r) && now[r] > (before.names(r) ? before[r] : 0)) return false;
    }
    return before != now;
}

// What is over the maximum and not already on its way out, but no more than any guarantee on the path can spare.
Limit excess_of(const Queue& queue) {
    Limit excess(queue.quota.used.size());
    for (size_t r = 0; r < excess.size(); ++r) {
        const int64_t over = queue.quota.used[r] - queue.preempting[r] - queue.quota.maximum[r];
        if (over <= 0) continue;
        int64_t spare = 0;
        for (const Queue* above = &queue; above; above = above->parent) {
            if (above->guaranteed.names(r)) spare = std::max(spare, above->quota.used[r] - above->guaranteed[r]);
        }
        excess[r] = spare > 0 ? std::min(over, spare) : over;
    }
    return excess;
}

// A child's weight when its parent's excess is shared out: how far it is from its guarantee, or else its usage.
std::optional<Limit> stake_of(const Queue& child) {
    const bool guaranteed = child.guaranteed.names_any();
    if (guaranteed ? fits(child.quota.used, child.guaranteed) : is_zero(child.quota.used)) return std::nullopt;
    Limit stake(child.quota.used.size());
    for (size_t r = 0; r < stake.size(); ++r) {
        if (child.guaranteed.names(r)) stake[r] = std::abs(child.guaranteed[r] - child.quota.used[r]);
        if (!guaranteed && child.quota.used[r] > 0) stake[r] = child.quota.used[r];
    }
    return stake;
}

// YuniKorn's order: originators and opt-outs score highest, then those made most wholly of what is wanted; then the
// lowest priority, the latest hour of creation and the smallest share of the maximum.
struct Candidate {
    Candidate(Ask& candidate, Row size, const Limit& excess) : ask(&candidate) {
        const Limit& maximum = ask->app->queue->quota.maximum;
        int held = 0;
        for (size_t r = 0; r < size.size(); ++r) {
            held += size[r] > 0;
            if (size[r] == 0 || !excess.names(r)) continue;
            const int64_t base = maximum.names(r) ? std::max<int64_t>(maximum[r], 1) : 1;
            shares.push_back(static_cast<double>(size[r]) / static_cast<double>(base));
        }
        std::ranges::sort(shares, std::greater{});
        score = {!ask->preemptible, bool(ask->originator), static_cast<int>(shares.size()) * 100 / held};
    }

    bool operator<(const Candidate& other) const {
        constexpr Time kHour = 3600 * kSecond;
        const Time hour = ask->created / kHour, other_hour = other.ask->created / kHour;
        return std::tie(other.score, ask->priority, other_hour, shares, other.ask->arrival) <
               std::tie(score, other.ask->priority, hour, other.shares, ask->arrival);
    }

    Ask* ask;
    std::tuple<bool, bool, int> score;
    std::vector<double> shares;
};

}  // namespace

void Engine::set_quota_deadline(Queue& queue, Time deadline) {
    quota_deadlines_.erase({queue.quota_deadline, queue.path});
    queue.quota_deadline = deadline;
    if (deadline != kNever) quota_deadlines_.emplace(deadline, queue.path);
}

// A running countdown keeps its start through a reload, and ends by the new delay.
void Engine::review_quota_deadline(Queue& queue, const Limit& old_maximum, Time old_delay) {
    const Time delay = queue.policy.quota_preemption_delay;
    if (delay == 0 || !is_over_maximum(queue)) {
        set_quota_deadline(queue, kNever);
    } else if (queue.quota_deadline != kNever) {
        // As in YuniKorn, a maximum that goes up in one resource and down in another leaves the deadline alone.
        const Limit& maximum = queue.quota.maximum;
        if (old_maximum != maximum && !was_lowered(old_maximum, maximum) && !was_lowered(maximum, old_maximum)) return;
        set_quota_deadline(queue, after(queue.quota_deadline - old_delay, delay));
    } else if (old_maximum == queue.quota.maximum ? old_delay == 0 : was_lowered(old_maximum, queue.quota.maximum)) {
        set_quota_deadline(queue, after(now_, delay));
    }
}

// Recovery and resizing can overfill a queue too.
void Engine::watch_quota_after_forced_charge(Queue& leaf) {
    for (Queue* queue = &leaf; queue && quota_preemption_; queue = queue->parent) {
        const Time delay = queue->policy.quota_preemption_delay;
        if (delay > 0 && !queue->dynamic && queue->quota_deadline == kNever && is_over_maximum(*queue)) {
            set_quota_deadline(*queue, after(now_, delay));
        }
    }
}

// A queue whose ancestor preempts now waits for the next call, when those victims are counted.
void Engine::start_due_quota_preemption() {
    if (!has_quota_deadlines()) return;
    std::set<std::string_view> due;
    for (const auto& [deadline, path] : quota_deadlines_) {
        if (deadline <= now_ || !is_over_maximum(*find_queue(path))) due.insert(path);
    }
    std::vector<const Queue*> started;
    for (const std::string_view path : due) {
        Queue& queue = *queues_by_path_[path];
        if (std::ranges::any_of(started, [&](const Queue* above) { return queue.is_within(*above); })) continue;
        set_quota_deadline(queue, kNever);
        if (!is_over_maximum(queue)) continue;
        started.push_back(&queue);
        preempt_over_quota(queue);
    }
}

void Engine::preempt_over_quota(Queue& queue) {
    const Amount before = queue.preempting;
    const size_t victims = reclaim(queue, excess_of(queue));
    if (victims == 0) return;
    Amount claimed = queue.preempting;
    subtract(claimed, before);
    events_.record({Subject::kQueue, Change::kSet, Detail::kQueuePreemption, &queue.path, nullptr,
                    "Allocations preempted to meet the maximum: ", events_.keep(std::to_string(victims))},
                   claimed);
}

// Never takes more than the excess, so a queue may stay a little over. Returns the number of victims.
size_t Engine::reclaim(Queue& queue, const Limit& excess) {
    size_t victims = 0;
    std::vector<std::pair<Queue*, Limit>> stakes;
    std::vector<double> total(width());
    for (const auto& [_, child] : queue.children) {
        const std::optional<Limit> stake = stake_of(*child);
        if (!stake) continue;
        stakes.emplace_back(child, *stake);
        for (size_t r = 0; r < width(); ++r) total[r] += stake->names(r) ? static_cast<double>((*stake)[r]) : 0;
    }
    for (const auto& [child, stake] : stakes) {
        Limit part(width());
        for (size_t r = 0; r < width(); ++r) {
            if (!stake.names(r) || !excess.names(r)) continue;
            const double share = stake[r] ? static_cast<double>(stake[r]) / total[r] : 0;
            const double amount = std::floor(share * static_cast<double>(excess[r]));
            part[r] = amount < static_cast<double>(excess[r]) ? static_cast<int64_t>(amount) : excess[r];
        }
        victims += reclaim(*child, part);
    }

    std::vector<Candidate> candidates;
    for (App& app : queue.apps) {
        for (Ask& ask : app.asks) {
            if (ask.state != AskState::kRunning || ask.requires_node()) continue;
            if (Candidate candidate(ask, size_of(ask), excess); !candidate.shares.empty())
                candidates.push_back(std::move(candidate));
        }
    }
    std::sort(candidates.begin(), candidates.end());
    Amount claimed(width());
    std::set<const App*> whole_gangs;  // each is tried once
    for (const Candidate& candidate : candidates) {
        if (whole_gangs.contains(candidate.ask->app)) continue;
        const Members unit = eviction_unit(*candidate.ask, {});
        if (unit.size() > 1) whole_gangs.insert(candidate.ask->app);
        const Amount size = total_size(unit);
        if (!fits_under(size, excess, claimed) || std::ranges::any_of(unit, &Ask::requires_node)) continue;
        add(claimed, size);
        for (Ask* victim : unit) evict(*victim, "from " + queue.path + " to meet a lowered maximum");
        victims += unit.size();
    }
    return victims;
}

}  // namespace yk
