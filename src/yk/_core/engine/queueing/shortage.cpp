#include "queueing/shortage.hpp"

#include "placement/evaluate.hpp"
#include "placement/packing.hpp"
#include "queueing/parking.hpp"

namespace yk {

namespace {

// Takes the places of nodes off a shortage. It may count too many, but never too few.
class PlaceCounter {
  public:
    PlaceCounter(const Placer& placer, Shortage& shortage)
        : shortage_(shortage),
          shape_(*shortage.first->shape),
          holds_(placer.holds.binding(shortage)),
          most_(shortage.is_uniform && fits_once_a_node(shape_) ? 1 : INT32_MAX) {}

    uint64_t layers() const { return holds_.layers; }

    void count(const Node& node) const {
        if (!node.open() || !fits(shortage_.floor, node.free)) return;
        // A task on a node that the spread does not count spares the domain one at most.
        if (const DomainCounts* spread = shortage_.spread;
            spread && spread->domains->nodes->includes(node) && spread->domain_of(node) != shortage_.domain)
            return;
        int64_t places = times_it_fits(shortage_.floor, node.free, most_);
        if (node.hold_bits & holds_.bits) {
            Amount room(Row(node.free));
            holds_.lower_to_spare(room, node);
            places = times_it_fits(shortage_.floor, room, most_);
        }
        if (places == 0 || (shortage_.is_uniform && !evaluate(shape_, node, kFree))) return;
        shortage_.places -= places;
        shortage_.roomy.push_back(&node);
    }

    // Others have since taken most of the room that was counted.
    void count_again() const {
        std::vector<const Node*> nodes = std::exchange(shortage_.roomy, {});
        std::ranges::sort(nodes);
        nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
        shortage_.places = shortage_.members;
        for (const Node* node : nodes) count(*node);
    }

  private:
    Shortage& shortage_;
    const Shape& shape_;
    const Holds::Heeded holds_;
    const int64_t most_;
};

// No fewer than the members that a guarantee lets pass other queues' holds.
int64_t most_passing(const Shortage& shortage) {
    int64_t most = 0;
    for (const Queue* queue = shortage.first->app->queue; shortage.eldest && queue; queue = queue->parent) {
        if (!names_any_of(queue->guaranteed, shortage.floor)) continue;
        Amount room{Row(queue->guaranteed)};
        subtract(room, queue->quota.used);
        most = std::max(most, times_it_fits(shortage.floor, room, INT32_MAX));
    }
    return most;
}

bool lacks_nodes(Placer& placer, Shortage& shortage) {
    const int64_t passing = most_passing(shortage);
    const PlaceCounter counter(placer, shortage);
    NodeFilter suffice = [&](const Node& node) { return counter.count(node), shortage.places <= passing; };
    suffice.layers = counter.layers();
    shortage.places = shortage.members;
    shortage.roomy.clear();
    const uint64_t nodes = shortage.is_uniform ? selector_bit(*shortage.first->shape) : kAnyNodeBit;
    return shortage.places > passing && !placer.index.has_room(shortage.floor, nodes, &suffice);
}

// There may be room enough in all, and yet a gang that must spread evenly stops at the domain that has least.
bool lacks_nodes_in_a_domain(Placer& placer, Shortage& shortage) {
    constexpr size_t kMostDomains = 32;  // each takes a search
    const Shape& shape = *shortage.first->shape;
    const int64_t members = shortage.members;
    for (const Rule& rule : rules_of(shortage.is_uniform ? shape.rules : nullptr)) {
        shortage.members = least_in_each_domain(rule, shape, members);
        if (!shortage.members || rule.counters[0]->domains->sizes.size() > kMostDomains) continue;
        shortage.spread = rule.counters[0];
        for (const auto& [domain, _] : shortage.spread->domains->sizes.entries()) {
            shortage.domain = domain;
            if (lacks_nodes(placer, shortage)) return true;
        }
    }
    shortage.spread = nullptr;
    shortage.members = members;
    return false;
}

// What a plan can spare only shrinks for as long as it stands.
bool lacks_spare_quota(Placer& placer, Shortage& shortage) {
    for (const Holds::Heeded binding = placer.holds.binding(shortage); const Hold* hold : binding.holds()) {
        for (const auto& [quota, spare] : hold->quota_spare) {
            shortage.places = shortage.members - times_it_fits(shortage.floor, spare, shortage.members);
            if (shortage.places > most_passing(shortage) && is_charged_to(*shortage.first->app, *quota))
                return hold->has_refused_quota = true;
        }
    }
    return false;
}

Shortage shortage_of(const State& state, const Members& gang, Quota* quota) {
    return {gang.front(), total_size(gang), quota, state.wakes.now(), state.wakes.now()};
}

}  // namespace

void note_lack_of_quota(State& state, const Members& gang, Quota& quota) {
    if (!state.options.exhaustive)
        gang.front()->app->shortage = std::make_unique<Shortage>(shortage_of(state, gang, &quota));
}

bool note_lack_of_places(Placer& placer, const Members& gang) {
    if (placer.state.options.exhaustive) return false;
    Shortage shortage = shortage_of(placer.state, gang, nullptr);
    shortage.floor = least_size(gang);
    shortage.is_uniform = true;
    const Ask* briefest = gang.front();
    for (const Ask* member : gang) {
        if (member->requires_node() || member->shape->uses_drained) return false;

        shortage.is_uniform &= member->shape == gang.front()->shape;
        if (member->estimate < briefest->estimate) briefest = member;
    }
    shortage.members = std::ssize(gang);
    // Those that owe less to the holds outlast more changes, but a look at the holds' quotas is far the quickest.
    const auto is_short = [&](auto lacks, bool of_own_accord) {
        shortage.briefest = shortage.eldest = nullptr;
        if (of_own_accord && lacks(placer, shortage)) return true;
        shortage.briefest = briefest;
        if (!placer.holds.do_plans_stand()) return false;
        if (lacks(placer, shortage)) return true;
        if (briefest->app->is_native || !shortage.is_uniform || gang.front()->priority != gang.back()->priority)
            return false;
        shortage.eldest = std::ranges::min(gang, {}, &Ask::arrival);
        return lacks(placer, shortage);
    };
    shortage.is_kept_from_quota = is_short(lacks_spare_quota, false);
    if (!shortage.is_kept_from_quota && !is_short(lacks_nodes, true) && !is_short(lacks_nodes_in_a_domain, true))
        return false;
    gang.front()->app->shortage = std::make_unique<Shortage>(std::move(shortage));
    return true;
}

bool is_still_short(Placer& placer, App& app) {
    if (!app.shortage) return false;
    Shortage& shortage = *app.shortage;
    const WakeLog& wakes = placer.state.wakes;
    const auto lacks_places = [&] {
        if (shortage.briefest && std::max(wakes.hold_changed, app.queue->unbound_at) > shortage.noted_at) return false;
        if (shortage.spread && shortage.spread->counts.size()) return false;
        const int64_t passing = most_passing(shortage);
        if (shortage.is_kept_from_quota) return shortage.places > passing;
        if (!wakes.lists_nodes_since(shortage.checked)) return false;
        const uint64_t checked = std::exchange(shortage.checked, wakes.now());
        const auto has_room = [&](const Node& node) { return fits(shortage.floor, node.free); };
        if (shortage.places > passing && !wakes.any_node(checked, has_room)) return true;
        const PlaceCounter counter(placer, shortage);
        wakes.any_node(checked, [&](const Node& node) { return counter.count(node), false; });
        if (shortage.places <= passing) counter.count_again();
        return shortage.places > passing;
    };
    if (placer.state.now < shortage.until && wakes.node_changed <= shortage.noted_at &&
        quota_obstacle(*shortage.first, shortage.total).quota == shortage.quota && (shortage.quota || lacks_places()))
        return true;
    app.shortage.reset();
    return false;
}

void wait_out(WakeLog& wakes, const Shortage& shortage, Wait& wait) {
    wait.is_restless = true;
    wakes.wait_on(wakes.node_changes, {}, wait);
    if (shortage.quota) return wait_for_quota(wakes, shortage.quota->room_freed, *shortage.first, shortage.total, wait);
    if (shortage.spread) wakes.wait_on(wakes.neighbour_gain, {}, wait);
    if (shortage.briefest) wakes.wait_on(shortage.eldest ? wakes.any_gain : wakes.hold_ends, {}, wait);
    if (!shortage.is_kept_from_quota) wait.add_nodes(kAnyNodeBit, shortage.floor, 0);
}

}  // namespace yk
