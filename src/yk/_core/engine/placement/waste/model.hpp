// Values the free room of a node by the work that its devices can still be expected to take. A placement costs the
// value that it destroys, so the cheapest leaves the least unusable. The value, in devices, is the sum of
//   - what each device's gap is worth (shares.hpp),
//   - less the part that the node's other resources, its *supplies*, are too short to feed,
//   - plus a premium for room that a task of several devices could use, and for a node that is whole.
// It is a function of the mix and the cluster's capacity alone, in arithmetic that is the same everywhere.
#pragma once

#include "placement/waste/shares.hpp"
#include "state/device.hpp"
#include "state/size_mix.hpp"

namespace yk {

using Lanes = float __attribute__((vector_size(16)));  // one for each supply
inline constexpr size_t kSupplies = 4;

// Of one resource that is made of devices.
class WasteModel {
  public:
    // A resource that tasks use together with the devices, and how nearly the mix would use all that the cluster has.
    struct Supply {
        bool operator==(const Supply&) const = default;
        uint32_t column;
        float pressure;
    };
    // The sums over some gaps of what is expected to fill them.
    struct Filling {
        void add(const Filling& other, float times) {
            usual += other.usual * times;
            least += other.least * times;
            used += other.used * times;
            worth += other.worth * times;
        }
        Lanes usual = {}, least = {};  // the supplies that its tasks need, and that modest ones do
        float used = 0, worth = 0;     // in devices
    };
    // All that the model needs to know of a node.
    struct alignas(kCacheLine) Room {
        Filling filling;
        Lanes supplies = {};
        float value = 0;
        uint8_t devices = 0, whole = 0;
        uint8_t gap_count = 0;
        std::array<int16_t, 16> gaps = {};  // the largest different ones, in thousandths
    };
    struct Task {
        Lanes supplies = {};
        int64_t whole = 0;
        int share = 0;
    };
    static constexpr float kNoRoom = std::numeric_limits<float>::infinity();

    // The most pressed first. Pressures are rounded, so that few changes of capacity change them.
    static std::vector<Supply> supplies_for(uint32_t column, const SizeMix& mix, std::span<const uint32_t> others,
                                            Row capacity);
    WasteModel(uint32_t column, const SizeMix& mix, std::vector<Supply> supplies);

    uint32_t column() const { return column_; }
    const std::vector<Supply>& supplies() const { return supplies_; }

    // `gaps`: what is free on each device in service, the largest first.
    Room room(Row free, std::span<const int64_t> gaps) const;
    Task task(Row size) const;
    // On the devices that suit it best. The supplies are taken to suffice.
    float cost(const Room& room, const Task& task) const;
    float cost_in_gap(const Room& room, const Task& task, int gap) const;

  private:
    // Four sizes of several devices, one in each lane, as reciprocals.
    struct LargeSizes {
        Lanes premium = {}, per_device = {};
        std::array<Lanes, kSupplies> per_supply = {}, unneeded = {};
    };

    void learn_fillings(const SizeMix& mix);
    void learn_large_sizes(const SizeMix& mix);
    Lanes supplies_in(Row amounts) const;
    float fed_worth(const Filling& filling, Lanes supplies) const;
    float premium(int whole, int devices, Lanes supplies) const;
    float value_with_share(const Room& room, Lanes supplies, int share, int gap) const;

    uint32_t column_;
    std::vector<Supply> supplies_;
    Lanes scarcity_ = {};
    BySteps<Filling> fillings_;
    std::vector<LargeSizes> large_;
};

}  // namespace yk
