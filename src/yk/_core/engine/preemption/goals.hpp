// What the cheapest victims are sought for: room on a node, in a queue, or for a whole job at once.
#pragma once

#include "placement/headroom.hpp"
#include "placement/packing.hpp"
#include "preemption/aims.hpp"
#include "preemption/clearing.hpp"
#include "preemption/effort.hpp"

namespace yk {

// Victims that a job's rights allow, from inside one queue.
struct Allowed : Clearing {
    Allowed(const Prices& prices, bool minds, const Rights& given, const Queue& queue, Row lack)
        : Clearing(prices, minds), rights(given), inside(queue), lacking(lack) {}
    bool may_go(const Ask& task) const final {
        if (!task.app->queue->is_within(inside) || !rights.may_go(task)) return false;
        return !sparing || sparing->allows(task);
    }

    const Rights& rights;
    const Queue& inside;
    const Amount lacking;
    LargeGangs* sparing = nullptr;
};

struct RoomOnNode final : Allowed {
    RoomOnNode(const Prices& prices, const Rights& given, const Queue& queue, const Shape& wanted, const Node& on)
        : Allowed(prices, wanted.minds_neighbours, given, queue, lack_on(wanted, on)), shape(wanted), node(on) {}
    bool is_met() const override { return bool(evaluate(shape, node, kOnOwnNode)); }
    bool helps(Ask& task) const override {
        return makes_way(task, shape, node, aim) && rights.is_borrowed(task, lacking);
    }
    bool matters(const Ask& task) const override { return task.node == &node; }
    Amount lack() const override { return shortfall(shape.size, node.free); }
    bool free_equal_room(const Ask& a, const Ask& b) const override { return free_equal_devices(a, b, shape, node); }

    const Shape& shape;
    const Node& node;
    DeviceSet aim = kAnyDevice;
};

struct RoomInQueue final : Allowed {
    RoomInQueue(const Prices& prices, const Rights& given, const Queue& queue, Row size)
        : Allowed(prices, false, given, queue, queue.quota.settled_lack(size)), total(size) {}
    bool is_met() const override { return is_zero(lack()); }
    Amount lack() const override { return inside.quota.settled_lack(total); }
    bool helps(Ask& task) const override {
        return share_a_resource(inside.quota.settled_lack(total), task.size()) && rights.is_borrowed(task, lacking);
    }

    const Row total;
};

// For all the members of a job, which are of one shape, and in its quotas.
struct RoomForJob final : Clearing {
    RoomForJob(const Prices& prices, const Rights& given, const Members& members, NodeList usable)
        : Clearing(prices, false), rights(given), job(members), total(total_size(job)), nodes(std::move(usable)) {}
    bool may_go(const Ask& task) const override { return rights.may_go(task); }
    Amount lack() const override { return Amount(total.size()); }
    bool is_met() const override { return !is_short_of_nodes() && fits_settled_quotas(*job[0]->app, total); }
    bool helps(Ask& task) const override {
        const auto eases = [&](Row lack) {
            return share_a_resource(lack, task.size()) && rights.is_borrowed(task, lack);
        };
        for (const Queue* queue = job[0]->app->queue; queue->parent; queue = queue->parent) {
            if (task.app->queue->is_within(*queue) && eases(queue->quota.settled_lack(total))) return true;
        }
        Amount wanted(total.size());
        for (int64_t i = places_on(*task.node); i >= 0; --i) add(wanted, job[0]->size());
        if (!std::ranges::count(nodes, task.node) || !is_short_of_nodes()) return false;
        // What only later members lack may have to go first, while its queue still borrows.
        Amount later = shortfall(total, task.node->free);
        for (size_t r = 0; r < later.size(); ++r) later[r] *= task.size()[r] > 0 && wanted[r] <= task.node->free[r];
        return eases(shortfall(wanted, task.node->free)) || eases(later);
    }
    bool free_equal_room(const Ask& a, const Ask& b) const override { return a.node == b.node; }
    int64_t places_on(const Node& node) const { return times_it_fits(*job[0]->shape, node, std::ssize(job)); }
    bool is_short_of_nodes() const {
        int64_t places = 0;
        for (const Node* node : nodes) places += places_on(*node);
        return places < std::ssize(job);
    }

    const Rights& rights;
    const Members& job;
    const Amount total;
    const NodeList nodes;
};

}  // namespace yk
