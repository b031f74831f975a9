#include "placement/waste/valuer.hpp"

namespace yk {

namespace {

constexpr int kDeviceBits = 18, kOtherBits = 22;  // of the ties
static_assert(kMaxDevices * kWholeDevice < 1 << kDeviceBits && kMaxResources << 15 <= 1 << kOtherBits);

// In ten-thousandths of a device, so that rounding errors decide little. No cost comes near the limits.
uint64_t rounded(float cost) {
    constexpr float kLimit = 800;
    return static_cast<int64_t>((double(std::min(std::max(cost, -kLimit), kLimit)) + kLimit) * 1e4 + 0.5);
}

Waste to_waste(float cost, uint64_t fullness) {
    return cost == WasteModel::kNoRoom ? kDoesNotFit : rounded(cost) << (kDeviceBits + kOtherBits) | fullness;
}

}  // namespace

void Valuer::refit() {
    const ResourceNames& resources = state_.resources;
    const bool mix_changed = std::exchange(mix_version_, state_.mix.version()) != mix_version_;
    capacity_ = Amount(state_.width());
    capacity_ = state_.nodes.total_capacity;
    std::vector<uint32_t> others(resources.by_name().begin(), resources.by_name().end());
    std::erase_if(others, [&](uint32_t r) { return resources.is_device(r); });
    std::vector<std::vector<WasteModel::Supply>> supplies;
    for (const uint32_t r : resources.device_columns())
        supplies.push_back(WasteModel::supplies_for(r, state_.mix, others, capacity_));
    if (!mix_changed && std::ranges::equal(supplies, models_, {}, {}, &WasteModel::supplies)) return;
    models_.clear();
    for (const uint32_t r : resources.device_columns()) models_.emplace_back(r, state_.mix, supplies[models_.size()]);
    rooms_.resize(models_.size());
    ++version_;
}

void Valuer::read_state(const Node& node, NodeState& out) const {
    out.clear();
    for (const int64_t free : node.free) out.push_back(std::max<int64_t>(free, 0));
    for (const WasteModel& model : models_) {
        const size_t count_at = out.size();
        out.push_back(0);
        for (const Device& device : node.devices) {
            if (device.column == model.column() && device.in_service()) out.push_back(std::max(device.free, 0));
        }
        out[count_at] = std::ssize(out) - count_at - 1;
        std::sort(out.begin() + count_at + 1, out.end(), std::greater{});
    }
}

uint64_t Valuer::appraise(Row node_state, Room* rooms) const {
    const Row free = node_state.first(state_.width());
    Row rest = node_state.subspan(free.size());
    uint64_t devices = 0, others = 0;
    for (const WasteModel& model : models_) {
        const Row gaps = rest.subspan(1, rest[0]);
        *rooms++ = model.room(free, gaps);
        for (const int64_t gap : gaps) devices += gap;
        rest = rest.subspan(1 + gaps.size());
    }
    for (size_t r = 0; r < state_.resources.count(); ++r)
        others += state_.resources.is_device(r) ? 0 : magnitude(free[r]);
    return devices << kOtherBits | others;
}

Valuer::Tasks Valuer::tasks_of(Row size) const {
    Tasks tasks;
    for (const WasteModel& model : models_) tasks.push_back(model.task(size));
    return tasks;
}

Waste Valuer::waste(const Room* rooms, uint64_t fullness, const Tasks& tasks) const {
    float cost = 0;
    for (size_t i = 0; i < tasks.size(); ++i) cost += models_[i].cost(rooms[i], tasks[i]);
    return to_waste(cost, fullness);
}

// The steps are short and wait for no other row, so the processor works on several rows at once.
[[gnu::flatten]] void Valuer::waste_of_rows(const Room* rooms, const uint64_t* fullness, const Tasks& tasks,
                                            std::span<WasteOfRow> rows) const {
    if (tasks.size() != 1) {
        for (auto& [result, row, _] : rows) result = waste(rooms + row * tasks.size(), fullness[row], tasks);
        return;
    }
    const WasteModel::Task task = tasks[0];
    constexpr size_t kAhead = 12;
    for (size_t i = 0; i < rows.size(); ++i) {
        const uint32_t coming = rows[std::min(i + kAhead, rows.size() - 1)].row;
        prefetch<sizeof(Room)>(rooms + coming);
        prefetch(fullness + coming);
        rows[i].waste = std::bit_cast<uint32_t>(models_[0].cost(rooms[rows[i].row], task));
    }
    for (auto& [result, row, _] : rows)
        result = to_waste(std::bit_cast<float>(static_cast<uint32_t>(result)), fullness[row]);
}

Waste Valuer::waste(Row size, const Node& node) {
    refresh();
    read_state(node, scratch_);
    const uint64_t fullness = appraise(scratch_, rooms_.data());
    return waste(rooms_.data(), fullness, tasks_of(size));
}

std::function<double(const DeviceNeed&, size_t)> Valuer::device_costs(Row size, const Node& node) {
    refresh();
    read_state(node, scratch_);
    appraise(scratch_, rooms_.data());
    costed_ = {.size = size, .node = &node};
    return [this](const DeviceNeed& need, size_t position) {
        if (need.share == kWholeDevice) return 0.0;
        const int gap = costed_.node->devices[position].free;
        if (const std::pair key{need.column, gap}; std::exchange(costed_.key, key) != key) {
            const auto model = std::ranges::find(models_, need.column, &WasteModel::column);
            const float cost = model->cost_in_gap(rooms_[model - models_.begin()], model->task(costed_.size), gap);
            costed_.cost = double(rounded(cost)) * kWholeDevice + gap;
        }
        return costed_.cost;
    };
}

}  // namespace yk
