// Nodes, the room that is kept on them, and the table of nodes.
#pragma once

#include <map>
#include <ranges>

#include "state/ask.hpp"
#include "state/topology.hpp"

namespace yk {

struct NodeBlock;

inline constexpr Time kReservationDelay = 2 * kSecond;
inline constexpr Time kReservationTimeout = 2 * 3600 * kSecond;

// An application tries its claims, then all its reservations on their own nodes, then all of those on other nodes.
struct Attempt {
    Turn<Attempt>& turn(Pass) { return place; }
    static bool before(const Attempt& a, const Attempt& b, Pass) {
        return std::tuple(!a.claim, a.elsewhere, a.arrival) < std::tuple(!b.claim, b.elsewhere, b.arrival);
    }

    Turn<Attempt> place;
    Reservation* reservation = nullptr;
    uint64_t arrival = 0;
    bool elsewhere = false;
    Claim* claim = nullptr;  // in place of a reservation
};

struct Reservation {
    Ask* ask = nullptr;
    Node* node = nullptr;
    Attempt at_home, elsewhere;
    Link<Reservation> on_node, in_partition;
    Timer timer;
    bool overdue = false;
    bool promised = false;  // victims were evicted for it, so its queues count on its size
    uint32_t slot = 0;
};

// The room of a job that has evicted. It overdraws nodes and quotas until the victims are gone, so nobody takes it.
struct Claim {
    App& app() const { return *members.front()->app; }

    Members members;
    std::set<Ask*, OldestFirst> victims;  // that have yet to go
    Attempt attempt;
    Link<Claim> in_partition;
    uint64_t checked = 0;  // the version of the wake log at its last visit; zero if every node must be checked
    uint32_t slot = 0;
};

struct Node {
    // Takes asks that have not reserved it.
    bool open() const { return schedulable && reservations.empty(); }

    template <class Visit>
    void for_each_device(const DeviceSet& set, Visit visit) const {
        for_each_position(set, devices.size(), [&](size_t i) { visit(i, devices[i]); });
    }

    Rank rank = 0;               // score, then name; set by the index
    NodeBlock* block = nullptr;  // null unless in the index
    uint32_t slot = 0;
    bool schedulable = false;
    bool promised = false;  // reserved by an ask that has evicted for it
    double score = 0;
    uint64_t name_rank = 0;  // ordered like the names
    List<Ask, &Ask::on_node> asks;
    List<Reservation, &Reservation::on_node> reservations;
    MutableRow free, capacity;  // rows of the table's matrices
    uint64_t selector_bits = 0;
    mutable uint64_t hold_bits = 0;  // of the holds that count on it, and perhaps more

    std::vector<Device> devices;         // by resource name, then by id
    uint32_t claims = 0, releasing = 0;  // asks here that are kClaiming, and kReleasing
    Time latest_start = 0;               // no task here started later
    std::string name;
    MutableRow usable;  // its capacity less foreign allocations
    Labels labels;
    std::vector<Labels> device_labels;  // of each device
    Domain* domain = nullptr;           // the narrowest
    uint32_t position = 0;              // along the topology, once that is laid out
    uint64_t claims_disturbed = 0;      // the version of the wake log at its last change with a claim on it
    uint64_t last_change = 0;           // in the log of PlacesCache
};

// The nodes in turn, for a pass over many. Each is fetched some time before, with its room and perhaps its labels.
inline auto fetched_ahead(std::span<Node* const> nodes, bool with_labels = false) {
    const auto fetch = [=](size_t i) {
        constexpr size_t kAhead = 8;
        if (i + 2 * kAhead >= nodes.size()) return nodes[i];
        prefetch<sizeof(Node)>(nodes[i + 2 * kAhead]);
        const Node& coming = *nodes[i + kAhead];
        prefetch(coming.free.data());
        prefetch(coming.usable.data());
        if (!coming.devices.empty()) prefetch<2 * kCacheLine>(coming.devices.data());
        if (with_labels) prefetch<2 * kCacheLine>(coming.labels.data());
        return nodes[i];
    };
    return std::views::iota(size_t{0}, nodes.size()) | std::views::transform(fetch);
}

struct Placement {
    Ask* ask;
    Node* node;
    DeviceSet devices = {};
};
using Placements = std::vector<Placement>;

// The nodes that have changed since a cache last looked, each once.
class ChangedNodes {
  public:
    void note(Node& node) {
        if (!watching_) [[likely]]
            return;
        if (listed_.size() <= node.slot) listed_.resize(node.slot + 1);
        if (!std::exchange(listed_[node.slot], true)) nodes_.push_back(&node);
    }
    void start() {
        for (const Node* node : nodes_) listed_[node->slot] = false;
        nodes_.clear();
        watching_ = true;
    }
    void stop() { *this = {}; }
    bool is_watching() const { return watching_; }
    const NodeList& nodes() const { return nodes_; }  // some may have been removed

  private:
    bool watching_ = false;
    NodeList nodes_;
    std::vector<uint8_t> listed_;  // by slot
};

class NodeTable : public NamedPool<Node> {
  public:
    void enter(Node& node);
    void leave(Node& node);
    void remap(const ColumnMap& columns);
    const NodeList& all() const;      // by name
    const Topology& domains() const;  // laid out

    std::map<std::string_view, Node*> by_name, drained;
    Topology topology;
    Matrix capacity, free, usable;
    Amount total_capacity{kLanes}, peak_capacity{kLanes};
    mutable ChangedNodes changes;  // for least waste

  private:
    void point_at_rows(Node& node);

    mutable NodeList list_;  // emptied when the nodes change
};

}  // namespace yk
