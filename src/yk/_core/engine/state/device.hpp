// Devices: a resource such as GPUs, where it matters which one a task has. A task takes whole ones, or a share of one.
#pragma once

#include <bit>
#include <bitset>
#include <span>

#include "base/filter.hpp"

namespace yk {

inline constexpr int32_t kWholeDevice = 1000;  // the column of such a resource counts thousandths
inline constexpr size_t kMaxDevices = 128;     // on a node, of all resources together

// Some of a node's devices, by their positions in its list.
using DeviceSet = std::bitset<kMaxDevices>;
inline const DeviceSet kAnyDevice = ~DeviceSet();

// The positions below `count`, in order. A test of each position would be mispredicted.
[[gnu::always_inline]] inline void for_each_position(DeviceSet set, size_t count, auto visit) {
    for (size_t first = 0; first < count; first += 64, set >>= 64) {
        for (uint64_t rest = (set & DeviceSet(UINT64_MAX)).to_ullong(); rest; rest &= rest - 1) {
            const size_t position = first + std::countr_zero(rest);
            if (position >= count) return;
            visit(position);
        }
    }
}

struct Device {
    bool operator==(const Device&) const = default;
    bool in_service() const { return healthy & present; }

    int32_t free = kWholeDevice, usable = kWholeDevice;  // as a node's
    uint8_t column = 0, id = 0;
    bool healthy = true;
    bool present = true;  // else the node has shrunk, and this is listed for the sake of its tasks
};

// Without a branch on the test.
inline DeviceSet devices_where(std::span<const Device> devices, auto test) {
    static_assert(kMaxDevices == 128);
    uint64_t words[2] = {};
    for (size_t i = 0; i < devices.size(); ++i) words[i / 64] |= uint64_t{test(devices[i])} << i % 64;
    return DeviceSet(words[1]) << 64 | DeviceSet(words[0]);
}

// Which room of a device counts. Null: all of it, as on an empty node.
using DeviceRoom = int32_t Device::*;

// An ask's demands on the labels of its devices.
struct DeviceRule {
    // The words are in the order of yk/_codec/constraints.py.
    static DeviceRule read(Words& words) {
        DeviceRule rule;
        rule.name = words.next();
        rule.resource = words.next();
        rule.filter = Filter::read(words);
        for (int64_t left = words.number(); left > 0; --left) rule.same.push_back(words.next());
        return rule;
    }

    std::string_view name, resource;
    Filter filter;
    std::vector<std::string_view> same;  // labels that they must all have, with one value
};

// What a shape wants of one resource: `share` of each of `count` devices.
struct DeviceNeed {
    size_t column;
    int64_t count;
    int32_t share;
    std::vector<DeviceRule> rules = {};
};

}  // namespace yk
