// Puts the models of all device resources together: what it costs to place a size on a node in some state.
#pragma once

#include "placement/fit_kernels.hpp"
#include "placement/waste/model.hpp"
#include "state/state.hpp"

namespace yk {

// Lower is better: the value lost, then the fewest free devices, then the least of everything else.
using Waste = uint64_t;
inline constexpr Waste kDoesNotFit = UINT64_MAX;

struct WasteOfRow {
    Waste waste;
    uint32_t row;
    uint32_t refused_in = 0;  // a round of the index
};

// A node's free room, then for each device resource the number of its devices in service and their gaps, the largest
// first. Nodes in equal states cost the same.
using NodeState = std::vector<int64_t>;

// Roughly its logarithm, in 15 bits: a sum of these compares rooms whatever their units.
inline uint64_t magnitude(int64_t amount) { return static_cast<uint64_t>(rough(amount)) >> 16; }

class Valuer {
  public:
    using Room = WasteModel::Room;
    using Tasks = std::vector<WasteModel::Task>;  // one for each model

    explicit Valuer(const State& state) : state_(state) {}

    // Follows the mix and the cluster's capacity. `version` changes whenever a cost might have.
    void refresh() {
        if (mix_version_ != state_.mix.version() || !(capacity_ == state_.nodes.total_capacity)) [[unlikely]]
            refit();
    }
    void invalidate() { mix_version_.reset(); }
    uint64_t version() const { return version_; }
    size_t models() const { return models_.size(); }

    void read_state(const Node& node, NodeState& out) const;
    // Fills a room for each model. Returns the part of a `Waste` that breaks ties.
    uint64_t appraise(Row node_state, Room* rooms) const;
    Tasks tasks_of(Row size) const;
    Waste waste(const Room* rooms, uint64_t fullness, const Tasks& tasks) const;

    // The same for some rows of two tables.
    void waste_of_rows(const Room* rooms, const uint64_t* fullness, const Tasks& tasks,
                       std::span<WasteOfRow> rows) const;
    // The plain way, for one node.
    Waste waste(Row size, const Node& node);
    // For `DeviceWishes::cost`, as long as the node and the mix stay as they are.
    std::function<double(const DeviceNeed&, size_t)> device_costs(Row size, const Node& node);

  private:
    void refit();

    const State& state_;
    std::vector<WasteModel> models_;
    std::optional<uint64_t> mix_version_;
    Amount capacity_;
    uint64_t version_ = 0;
    NodeState scratch_;
    std::vector<Room> rooms_;
    // For `device_costs`. Most devices have the same gap as the one before.
    struct {
        Row size;
        const Node* node = nullptr;
        std::pair<size_t, int> key = {0, -1};
        double cost = 0;
    } costed_;
};

}  // namespace yk
