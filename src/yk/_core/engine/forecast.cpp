#include "forecast.hpp"

namespace yk {

Forecast::Forecast(Engine& engine, const Endings& endings, const App& app)
    : engine_(engine), width_(engine.width()), running_(endings.begin()), last_(endings.end()) {
    const int64_t* free = engine.free_.block().get();
    rooms_.assign(free, free + engine.free_.rows() * width_);
    for_each_quota(app, [&](const Quota& quota) {
        if (!quota.bounded) return;
        Amount room(Row(quota.maximum));
        subtract(room, quota.used);
        quota_rooms_.emplace_back(&quota, room);
    });
}

bool Forecast::start(const Members& job) {
    const Packing packing(engine_, job);
    const Amount total = engine_.total_size(job);
    const App& app = *job.front()->app;
    places_.assign(packing.shapes().size(), 0);
    for (const Node* node : engine_.all_nodes()) count_places(packing, *node, kCharge);

    // A mix of sizes may pass the counts and still not pack; each failure puts the next try further off.
    for (size_t next_try = 0;; end_next(packing)) {
        const std::optional<Ending> next = next_ending();
        const bool ends_at_once = next && next->time == time_ && time_ != kNever;
        if (ends_at_once || !may_fit(packing, app, total)) {
            if (!next) return false;
            continue;
        }
        if (!next)
            return pack(packing, latest_freed_first()) || pack(packing, engine_.all_nodes()) ||
                   pack_in_a_domain(packing);
        if (freed_.size() < next_try) continue;
        if (pack(packing, latest_freed_first()) || pack_in_a_domain(packing)) return true;
        next_try = freed_.size() + freed_.size() / 8 + 1;
    }
}

std::optional<Forecast::Ending> Forecast::next_ending() const {
    if (running_ == last_) return started_.empty() ? std::nullopt : std::optional(started_.top());
    const Ending running{(*running_)->ends, *running_, (*running_)->node};
    return started_.empty() ? running : std::max(running, started_.top());
}

void Forecast::end_next(const Packing& packing) {
    const Ending ending = *next_ending();
    if (running_ != last_ && ending.ask == *running_) {
        ++running_;
    } else {
        started_.pop();
    }
    time_ = std::max(time_, ending.time);
    count_places(packing, *ending.node, kRefund);
    book(*ending.ask, *ending.node, kRefund);
    count_places(packing, *ending.node, kCharge);
    freed_.push_back(ending.node);
}

void Forecast::book(const Ask& ask, const Node& node, Sign sign) {
    const Row size = engine_.size_of(ask);
    sign == kCharge ? supposition_.put(ask, node) : supposition_.remove(ask);
    add(MutableRow(&rooms_[node.slot * width_], width_), size, -sign);
    for (auto& [quota, room] : quota_rooms_) {
        if (is_charged_to(*ask.app, *quota)) add(room, size, -sign);
    }
}

void Forecast::count_places(const Packing& packing, const Node& node, Sign sign) {
    const Row free = room(node);
    for (size_t i = 0; i < places_.size(); ++i) {
        const Members& shape = packing.shapes()[i];
        const Row size = engine_.size_of(*shape.front());
        if (!fits(size, free) || !may_run_on(*shape.front(), node)) continue;
        places_[i] += sign * (shape.size() == 1 ? 1 : times_it_fits(size, free, std::ssize(shape)));
    }
}

bool Forecast::may_fit(const Packing& packing, const App& app, Row total) const {
    for (size_t i = 0; i < places_.size(); ++i) {
        if (places_[i] < std::ssize(packing.shapes()[i])) return false;
    }
    return std::ranges::all_of(quota_rooms_, [&](const auto& entry) {
        return fits(total, entry.second) || !is_charged_to(app, *entry.first);
    });
}

bool Forecast::pack(const Packing& packing, const std::vector<Node*>& nodes) {
    placements_.clear();
    const Members left = packing.first_fit(nodes, [&](Ask& ask, Node& node) {
        if (!fits(engine_.size_of(ask), room(node)) || !may_run_on(ask, node) || !suits(ask, node)) return false;
        book(ask, node, kCharge);
        placements_.push_back({&ask, &node});
        return true;
    });
    for (const auto [ask, node] : placements_) {
        if (left.empty()) {
            started_.push({after(std::max(time_, engine_.now_), ask->estimate), ask, node});
        } else {
            book(*ask, *node, kRefund);
        }
    }
    return left.empty();
}

bool Forecast::pack_in_a_domain(const Packing& packing) {
    return packing.try_each_domain([&](const Node& node) { return room(node); },
                                   [&](const std::vector<Node*>& nodes) { return pack(packing, nodes); });
}

// So that a job counts on room that is busy now, and leaves what is free now to others.
std::vector<Node*> Forecast::latest_freed_first() {
    std::vector<Node*> nodes;
    std::vector<bool> listed(engine_.nodes_.slots());
    const auto list = [&](Node* node) {
        if (!listed[node->slot]) nodes.push_back(node);
        listed[node->slot] = true;
    };
    std::for_each(freed_.rbegin(), freed_.rend(), list);
    std::ranges::for_each(engine_.all_nodes(), list);
    return nodes;
}

}  // namespace yk
