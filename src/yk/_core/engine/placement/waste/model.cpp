#include "placement/waste/model.hpp"

namespace yk {

namespace {

// These were fitted to Alibaba's traces, with tasks that stay and with tasks that end: see docs/packing.md. Those that
// are values count devices.
constexpr float kWholeDevicePremium = 0.007f;  // so that a share fills a gap before it breaks a device
constexpr float kWholeNodePremium = 0.0013f;   // for each device after the first
constexpr double kLargePremium = 0.006;        // for each device of a large task that would fit
constexpr double kFewLarge = 0.01;             // with this part of the demand, large tasks earn half of that
constexpr float kPartFit = 0.17f;              // of that, the most that is earned where one does not quite fit
constexpr double kModestPart = 0.06;           // of the tasks: those that need least of a supply
constexpr float kStranded = 0.33f;             // for each device that not even those could use
constexpr float kPlenty = 2.5f;                // times the usual need: more of a supply adds nothing
constexpr float kLeastScarcity = 0.014f, kScarcity = 0.7f, kEasyPressure = 0.92f;

constexpr size_t kLargeSizes = 8;
constexpr int kStep = kWholeDevice / kSteps;

using Integers = int32_t __attribute__((vector_size(16)));

#if defined(__x86_64__)  // GCC makes four instructions of each of the plain ones
Lanes least_of(Lanes a, Lanes b) { return __builtin_ia32_minps(a, b); }
Lanes most_of(Lanes a, Lanes b) { return __builtin_ia32_maxps(a, b); }
#else
Lanes least_of(Lanes a, Lanes b) { return a < b ? a : b; }
Lanes most_of(Lanes a, Lanes b) { return a > b ? a : b; }
#endif
Lanes each(float value) { return Lanes{} + value; }
float sum_of(Lanes lanes) { return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]); }

// How far `amount` falls short of `need`, from 0 to 1.
Lanes shortage(Lanes amount, Lanes need) { return most_of(need - amount, Lanes{}) / most_of(need, each(1e-3f)); }

// The amount that the most modest tasks stay within. `needs` are amounts with their weights.
float modest_need(std::vector<std::pair<float, double>>& needs, double total) {
    std::ranges::sort(needs);
    double below = 0;
    for (const auto& [amount, weight] : needs) {
        if ((below += weight) >= kModestPart * total) return amount;
    }
    return 0;
}

}  // namespace

std::vector<WasteModel::Supply> WasteModel::supplies_for(uint32_t column, const SizeMix& mix,
                                                         std::span<const uint32_t> others, Row capacity) {
    const auto demand_for = [&](uint32_t r, bool with_devices) {
        double demand = 0;
        for (const auto& [size, weight, _] : mix.entries())
            demand += !with_devices || size[column] > 0 ? weight * double(size[r]) : 0;
        return demand;
    };
    std::vector<Supply> supplies;
    const double devices = demand_for(column, true);
    for (const uint32_t r : others) {
        if (capacity[r] <= 0 || demand_for(r, true) == 0) continue;
        const double pressure = demand_for(r, false) / devices * double(capacity[column]) / double(capacity[r]);
        supplies.push_back({r, float(int(std::min<double>(pressure, 2) * 32)) / 32});
    }
    std::ranges::stable_sort(supplies, std::greater{}, &Supply::pressure);
    if (supplies.size() > kSupplies) supplies.resize(kSupplies);
    return supplies;
}

WasteModel::WasteModel(uint32_t column, const SizeMix& mix, std::vector<Supply> supplies)
    : column_(column), supplies_(std::move(supplies)) {
    learn_fillings(mix);
    learn_large_sizes(mix);
    for (size_t i = 0; i < supplies_.size(); ++i) {
        // A supply has a price only where the cluster would nearly run out of it.
        const float pressure = std::min(supplies_[i].pressure * fillings_[kSteps].used, 1.0f);
        const float tightness = std::max(pressure - kEasyPressure, 0.0f) / (1 - kEasyPressure);
        scarcity_[i] = kLeastScarcity * pressure + kScarcity * tightness;
    }
}

void WasteModel::learn_fillings(const SizeMix& mix) {
    BySteps<double> demand = {};
    BySteps<std::array<std::vector<std::pair<float, double>>, kSupplies>> needs;
    for (const auto& [size, weight, _] : mix.entries()) {
        if (size[column_] == 0 || weight == 0) continue;
        const Task asked = task(size);
        const auto devices = float(std::max<int64_t>(asked.whole, 1));
        const int share = asked.whole ? kSteps : std::max(asked.share / kStep, 1);
        demand[share] += weight * devices;
        for (size_t i = 0; i < supplies_.size(); ++i)
            needs[share][i].emplace_back(asked.supplies[i] / devices, weight * devices);
    }
    BySteps<Filling> one_task;
    double shared = 0;
    for (int share = 1; share <= kSteps; ++share) {
        one_task[share].used = float(share) / kSteps;
        shared += share < kSteps ? demand[share] : 0;
        for (size_t i = 0; i < supplies_.size(); ++i) {
            for (const auto& [amount, weight] : needs[share][i])
                one_task[share].usual[i] += float(amount * weight / demand[share]);
            one_task[share].least[i] = modest_need(needs[share][i], demand[share]);
        }
    }
    const SharePrices prices(demand);
    for (int gap = 1; gap <= kSteps; ++gap) {
        // An empty device may also be taken whole. Its odds are in devices for each task that asks for a share.
        const double whole = gap < kSteps ? 0 : demand[kSteps] / (shared > 0 ? shared : 1);
        double total = whole;
        for (const int share : prices.shares()) total += prices.odds(share, gap);
        Filling& filling = fillings_[gap];
        if (whole > 0) filling.add(one_task[kSteps], float(whole / total));
        for (const int share : prices.shares()) {
            if (share > gap) break;
            const auto chance = float(prices.odds(share, gap) / total);
            filling.add(one_task[share], chance);
            filling.add(fillings_[gap - share], chance);
        }
        filling.worth = float(prices.worth(gap));
    }
    fillings_[kSteps].worth += kWholeDevicePremium;
}

void WasteModel::learn_large_sizes(const SizeMix& mix) {
    std::vector<std::pair<double, Task>> sizes;
    double all = 0, large = 0, kept = 0;
    for (const auto& [size, weight, _] : mix.entries()) {
        const double demand = weight * double(size[column_]);
        all += demand;
        if (demand == 0 || size[column_] <= kWholeDevice) continue;
        large += demand;
        sizes.emplace_back(demand, task(size));
    }
    std::ranges::stable_sort(sizes, std::greater{}, [](const auto& entry) { return entry.first; });
    if (sizes.size() > kLargeSizes) sizes.resize(kLargeSizes);
    for (const auto& [demand, _] : sizes) kept += demand;
    large_.resize((sizes.size() + 3) / 4);
    for (size_t i = 0; i < sizes.size(); ++i) {
        const auto& [demand, asked] = sizes[i];
        LargeSizes& four = large_[i / 4];
        // Even a few such tasks get most of the premium: without it they would wait longest.
        four.premium[i % 4] =
            float(kLargePremium * double(asked.whole) * demand / kept * large / (large + kFewLarge * all));
        // Rounded up, so that an exact fit counts as one.
        constexpr float kOne = 1 + 1e-6f;
        four.per_device[i % 4] = kOne / float(asked.whole);
        for (size_t s = 0; s < kSupplies; ++s) {
            four.per_supply[s][i % 4] = asked.supplies[s] > 0 ? kOne / asked.supplies[s] : 0;
            four.unneeded[s][i % 4] = asked.supplies[s] > 0 ? 0 : kMaxDevices;
        }
    }
}

Lanes WasteModel::supplies_in(Row amounts) const {
    Lanes lanes = {};
    for (size_t i = 0; i < supplies_.size(); ++i) lanes[i] = float(std::max<int64_t>(amounts[supplies_[i].column], 0));
    return lanes;
}

WasteModel::Task WasteModel::task(Row size) const {
    return {supplies_in(size), size[column_] / kWholeDevice, static_cast<int>(size[column_] % kWholeDevice)};
}

WasteModel::Room WasteModel::room(Row free, std::span<const int64_t> gaps) const {
    Room room;
    room.supplies = supplies_in(free);
    room.devices = static_cast<uint8_t>(gaps.size());
    for (const int64_t gap : gaps) {
        room.filling.add(fillings_[gap / kStep], 1);
        room.whole += gap == kWholeDevice;
        const bool is_new = room.gap_count == 0 || room.gaps[room.gap_count - 1] != gap;
        if (gap > 0 && is_new && room.gap_count < room.gaps.size())
            room.gaps[room.gap_count++] = static_cast<int16_t>(gap);
    }
    room.value = fed_worth(room.filling, room.supplies) + premium(room.whole, room.devices, room.supplies);
    return room;
}

// Below what modest tasks need, devices are stranded outright. Above that, a gentle curve sends hungry tasks to rich
// nodes and modest ones to poor nodes.
inline float WasteModel::fed_worth(const Filling& filling, Lanes supplies) const {
    const Lanes pinch = shortage(supplies, filling.usual * kPlenty);
    return filling.worth -
           filling.used * sum_of(kStranded * shortage(supplies, filling.least) + scarcity_ * pinch * pinch);
}

// Room for part of a large task earns part of the premium, so that a node that is nearly empty is left to empty.
inline float WasteModel::premium(int whole, int devices, Lanes supplies) const {
    Lanes total = {};
    for (const LargeSizes& four : large_) {
        Lanes times = four.per_device * float(whole);
        for (size_t s = 0; s < kSupplies; ++s)
            times = least_of(times, four.per_supply[s] * supplies[s] + four.unneeded[s]);
        const Lanes fitting = __builtin_convertvector(__builtin_convertvector(times, Integers), Lanes);
        total += four.premium * (fitting + kPartFit * (times - fitting) * (times - fitting));
    }
    return sum_of(total) + kWholeNodePremium * float((whole == devices) * std::max(devices - 1, 0));
}

inline float WasteModel::value_with_share(const Room& room, Lanes supplies, int share, int gap) const {
    Filling filling = room.filling;
    filling.add(fillings_[gap / kStep], -1);
    filling.add(fillings_[(gap - share) / kStep], 1);
    return fed_worth(filling, supplies);
}

float WasteModel::cost_in_gap(const Room& room, const Task& task, int gap) const {
    const Lanes left = most_of(room.supplies - task.supplies, Lanes{});
    return room.value - (value_with_share(room, left, task.share, gap) +
                         premium(room.whole - (gap == kWholeDevice), room.devices, left));
}

float WasteModel::cost(const Room& room, const Task& task) const {
    const Lanes left = most_of(room.supplies - task.supplies, Lanes{});
    if (task.share > 0) {
        float most = -kNoRoom;
        for (size_t i = room.whole > 0; i < room.gap_count && room.gaps[i] >= task.share; ++i)
            most = std::max(most, value_with_share(room, left, task.share, room.gaps[i]));
        if (room.whole == 0) return room.value - most;
        if (most > -kNoRoom) most += premium(room.whole, room.devices, left);
        const float if_broken = value_with_share(room, left, task.share, kWholeDevice);
        return room.value - std::max(most, if_broken + premium(room.whole - 1, room.devices, left));
    }
    if (task.whole == 0) return room.value - (fed_worth(room.filling, left) + premium(room.whole, room.devices, left));
    if (task.whole > room.whole) return kNoRoom;
    Filling filling = room.filling;
    filling.add(fillings_[kSteps], -float(task.whole));
    return room.value - (fed_worth(filling, left) + premium(room.whole - int(task.whole), room.devices, left));
}

}  // namespace yk
