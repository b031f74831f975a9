// The one way to suppose. A transaction changes the live state, so that the ordinary tests see what it supposes, and
// undoes it all when it ends. It wakes nobody and records nothing. To commit it, hand its `plan()` to the ledger.
#pragma once

#include "placement/constraints/domain_counts.hpp"
#include "placement/devices.hpp"
#include "state/queue.hpp"

namespace yk {

struct Plan {
    Placements placements;
    Members victims;
};

class Transaction {
  public:
    // Counting tasks for their neighbours' rules is the dearest part, and of no use where no ask minds them.
    explicit Transaction(bool counts_neighbours = true) : counts_neighbours_(counts_neighbours) {}
    Transaction(const Transaction&) = delete;
    ~Transaction() {
        if (!steps_.empty()) roll_back(0);
    }

    size_t savepoint() const { return steps_.size(); }
    void roll_back(size_t savepoint);
    Plan plan() const;

    // `room` is the node's free room, unless the question is about the node once empty.
    void place(const Placement& placement, MutableRow Node::* room = &Node::free) {
        if (placement.ask->shape->needs_devices) set(placement.ask->devices, placement.devices);
        apply({placement.ask, placement.node, room, kCharge});
    }
    // On the devices that fit it best. A placement that may be committed takes them from `Placer::on`.
    void place(Ask& ask, Node& node, MutableRow Node::* room = &Node::free);
    void end(Ask& task, Node& node) { apply({&task, &node, &Node::free, kRefund}); }
    // As `end`, and its gang has lost it. `spare` takes that back, out of turn.
    void evict(Ask& victim) { apply({&victim, victim.node, &Node::free, kRefund, true}); }
    void spare(Ask& victim) { apply({&victim, victim.node, &Node::free, kCharge, true}); }
    // On its node alone, for a task that its quotas know to be leaving or claiming.
    void vacate(Ask& task) { apply({&task, task.node, &Node::free, kRefund, false, false}); }
    void vacate_leaving(const Node& node) {
        if (!node.releasing) return;
        for (Ask& task : node.asks) {
            if (task.is_leaving()) vacate(task);
        }
    }
    // False if all were healthy.
    bool repair_devices(Node& node) {
        const size_t before = savepoint();
        for (Device& device : node.devices) {
            if (!device.healthy) set(device.healthy, true);
        }
        return savepoint() > before;
    }
    // In its quotas alone.
    void charge(Ask& ask, Sign sign) { apply({&ask, nullptr, nullptr, sign}); }
    // For its neighbours' rules alone.
    void uncount(Ask& task) {
        if (counts_neighbours_ && is_counted(task)) apply({&task});
    }

    template <class T>
    void set(T& field, std::type_identity_t<T> value) {
        on_roll_back([&field, old = std::exchange(field, value)] { field = old; });
    }
    void on_roll_back(std::function<void()> undo) {
        undos_.push_back(std::move(undo));
        steps_.push_back({nullptr});
    }

  private:
    struct Step {
        Ask* ask;  // null: the last of `undos_`
        Node* node = nullptr;
        MutableRow Node::* room = nullptr;
        int sign = 0;
        bool is_eviction = false, in_quotas = true;
        Presence before = {};
    };

    void apply(Step step);
    void book(const Step& step, int sign, Presence presence) const;

    bool counts_neighbours_;
    std::vector<Step> steps_;
    std::vector<std::function<void()>> undos_;
};

}  // namespace yk
