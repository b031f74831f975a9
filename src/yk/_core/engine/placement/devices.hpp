// Which of a node's devices a task gets. The node's free room is only a bound: 0.4 free on each of two is not 0.8.
#pragma once

#include "state/node.hpp"
#include "state/resource_names.hpp"

namespace yk {

std::vector<DeviceNeed> device_needs(const ShapeKey& shape, const ResourceNames& resources);

// The sets of devices within which the need may be met: those in service that pass its filters, parted by the labels
// that must match. Room is not looked at.
std::vector<DeviceSet> device_groups(const DeviceNeed& need, const Node& node);

[[gnu::pure]] bool has_devices(const DeviceNeed& need, const Node& node, DeviceRoom room, const DeviceSet& barred = {});
[[gnu::pure]] bool has_devices(const Shape& shape, const Node& node, DeviceRoom room, const DeviceSet& barred = {});
// How many tasks of the shape the free devices would take, up to `most`.
int64_t times_devices_fit(const Shape& shape, const Node& node, int64_t most);
// The least that must be freed on its devices. All that it wants, if the node has too few that suit it.
int64_t device_lack(const DeviceNeed& need, const Node& node);
// The node's free room, with the most that one task could get of each resource that is made of devices.
Amount room_for_one_task(const Node& node, const ResourceNames& resources);
// As the node index judges it.
inline bool has_room_for_one_task(const Node& node, Row size, const ResourceNames& resources) {
    return fits(size, node.free) && (node.devices.empty() || fits(size, room_for_one_task(node, resources)));
}

struct DeviceWishes {
    DeviceSet barred = {}, preferred = {};
    DeviceRoom room = &Device::free;
    // Of putting the need's share on the device at a position. Without it, the fullest that has room is the cheapest.
    std::function<double(const DeviceNeed&, size_t position)> cost = {};
};

// The one choice of devices: the preferred ones, then the cheapest, then within the smallest group, then the lowest
// ids. Nothing if the node has none to offer.
std::optional<DeviceSet> choose_devices(const Shape& shape, const Node& node, const DeviceWishes& wishes = {});
// For a task that is there whether it fits or not. It keeps what it can of `held`, and may overfill devices.
DeviceSet force_devices(const Shape& shape, const Node& node, const DeviceSet& held = {});

inline int32_t share_of(const Shape& shape, const Device& device) {
    return static_cast<int32_t>(std::min<int64_t>(shape.size[device.column], kWholeDevice));
}

// `devices` are those of the task's node, or a copy.
inline void take_shares(const Ask& task, std::vector<Device>& devices, int sign, DeviceRoom room = &Device::free) {
    for_each_position(task.devices, devices.size(),
                      [&](size_t i) { devices[i].*room -= sign * share_of(*task.shape, devices[i]); });
}

// Those on which a task of the shape would not have its share.
inline DeviceSet too_full_for(const Shape& shape, const std::vector<Device>& devices) {
    return devices_where(devices, [&](const Device& device) { return device.free < share_of(shape, device); });
}

}  // namespace yk
