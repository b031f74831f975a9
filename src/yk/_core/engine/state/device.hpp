// Devices: a resource such as GPUs, where it matters which one a task has. A task takes whole ones, or a share of one.
#pragma once

#include <bitset>

#include "base/filter.hpp"

namespace yk {

inline constexpr int32_t kWholeDevice = 1000;  // the column of such a resource counts thousandths
inline constexpr size_t kMaxDevices = 128;     // on a node, of all resources together

// Some of a node's devices, by their positions in its list.
using DeviceSet = std::bitset<kMaxDevices>;
inline const DeviceSet kAnyDevice = ~DeviceSet();

struct Device {
    bool operator==(const Device&) const = default;
    bool in_service() const { return healthy & present; }

    int32_t free = kWholeDevice, usable = kWholeDevice;  // as a node's
    uint8_t column = 0, id = 0;
    bool healthy = true;
    bool present = true;  // else the node has shrunk, and this is listed for the sake of its tasks
};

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
