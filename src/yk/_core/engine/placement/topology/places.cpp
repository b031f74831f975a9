#include "placement/topology/places.hpp"

namespace yk {

namespace {

Amount spare_room(const Node& node) {
    int64_t free = 0;
    for (const Device& device : node.devices) free += device.in_service() ? std::max(device.free, 0) : 0;
    Amount spare{Row(node.free)};
    for (size_t r = 0; free && r < spare.size(); ++r)
        spare[r] = std::max<int64_t>(spare[r], 0) -
                   static_cast<int64_t>(Rank(node.capacity[r]) * free / (node.devices.size() * kWholeDevice));
    return spare;
}

}  // namespace

Places::Places(const Shape& shape, const Domain& top, Room room)
    : room_(room), top_depth_(top.depth), tiers_(top.depth + 1) {
    // A domain's parts are next to each other in their level, and so are theirs.
    const Domain *first = &top, *last = &top;
    for (;; first = first->children.begin()->second.get(), last = last->children.rbegin()->second.get()) {
        tiers_.back().first = first->position;
        tiers_.back().counts.resize(last->position - first->position + 1);
        tiers_.emplace_back();
        if (first->children.empty()) break;
    }
    tiers_.back().first = first->first_part;
    tiers_.back().counts.resize(top.nodes.size());
    for (const Node* node : fetched_ahead(top.nodes)) {
        if (fits(shape.size, node->free)) recount(shape, *node);
    }
}

void Places::recount(const Shape& shape, const Node& node) {
    const int64_t count = places_on(shape, node, kTests, kMostPlaces);
    set(node, count && room_ == kSpare ? times_it_fits(shape.size, spare_room(node), count) : count);
}

void Places::set(const Node& node, int64_t count) {
    const int64_t gain = count - std::exchange(tiers_.back().counts[node.position - tiers_.back().first], count);
    for (const Domain* domain = node.domain; gain && domain && domain->depth >= top_depth_; domain = domain->parent) {
        Tier& tier = tiers_[domain->depth];
        const uint32_t i = domain->position - tier.first;
        if (!tier.ranked_as.empty() && tier.ranked_as[i] == tier.counts[i]) tier.changed.push_back(i);
        tier.counts[i] += gain;
        if (tier.changed.size() > 2 * tier.counts.size()) ranking(domain->depth);
    }
}

const Places::Ranking& Places::ranking(uint32_t depth) {
    Tier& tier = tiers_[depth];
    if (tier.ranked_as.empty()) {
        tier.ranked_as.resize(tier.counts.size());
        for (uint32_t i = 0; i < tier.counts.size(); ++i) tier.changed.push_back(i);
    }
    for (const uint32_t i : tier.changed) {
        const int64_t count = tier.counts[i], old = std::exchange(tier.ranked_as[i], count);
        if (old && old != count) tier.ranking.erase({old, tier.first + i});
        if (count && old != count) tier.ranking.emplace(count, tier.first + i);
    }
    tier.changed.clear();
    return tier.ranking;
}

std::shared_ptr<Places> PlacesCache::of(const Shape& shape, Places::Room room) {
    constexpr size_t kShapesKept = 32;
    const Topology& topology = state_.nodes.domains();
    const Domain& top = shape.confinement.domain ? *shape.confinement.domain : *topology.tier(0)[0];
    // Any other is of a small part of the tree, or will not be seen again.
    const bool is_worth_keeping = !top.parent && !shape.owner && !shape.minds_neighbours;
    if (!is_worth_keeping || state_.options.exhaustive) return std::make_shared<Places>(shape, top, room);
    if (std::exchange(layout_, topology.layout()) != topology.layout()) invalidate();

    const std::pair key{shape.serial, room};
    if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
        std::rotate(known, known + 1, entries_.end());
    } else {
        if (entries_.size() == kShapesKept) entries_.erase(entries_.begin());
        entries_.push_back({key, changes(), std::make_shared<Places>(shape, top, room)});
    }
    Entry& entry = entries_.back();
    for (const Node* node : fetched_ahead(std::span(log_).subspan(entry.seen - forgotten_))) {
        if (node->last_change == ++entry.seen) entry.places->recount(shape, *node);
    }
    return entry.places;
}

void PlacesCache::log(Node& node) {
    if (node.last_change > entries_.back().seen) return;  // nobody has seen its last change yet
    log_.push_back(&node);
    node.last_change = changes();
    // For those that are this far behind, counting anew is quicker.
    const size_t kept = state_.nodes.by_name.size() + 64;
    if (log_.size() < 2 * kept) return;
    forgotten_ += log_.size() - kept;
    log_.erase(log_.begin(), log_.end() - kept);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.seen < forgotten_; });
}

void PlacesCache::invalidate() {
    entries_.clear();
    forgotten_ += log_.size();
    log_.clear();
}

}  // namespace yk
