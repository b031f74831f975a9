#include "placement/devices.hpp"

#include <numeric>

namespace yk {

namespace {

bool has_share(const DeviceNeed& need, const Device& device, DeviceRoom room) {
    return (device.column == need.column) & device.in_service() & (!room || device.*room >= need.share);
}

DeviceSet with_share(const DeviceNeed& need, const Node& node, DeviceRoom room) {
    return devices_where(node.devices, [&](const Device& device) { return has_share(need, device, room); });
}

// Its values of the labels that must match. False if the need's rules do not let it be used.
bool read_matched_labels(const DeviceNeed& need, const Node& node, size_t i, std::vector<std::string_view>& values) {
    const Labels& labels = node.device_labels[i];
    for (const DeviceRule& rule : need.rules) {
        if (!rule.filter.passes(labels, std::to_string(node.devices[i].id))) return false;
        for (const std::string_view name : rule.same) {
            const auto label = std::ranges::find(labels, name, &Labels::value_type::first);
            if (label == labels.end()) return false;
            values.push_back(label->second);
        }
    }
    return true;
}

template <class Visit>
void for_each_group(const DeviceNeed& need, const Node& node, const DeviceSet& among, Visit visit) {
    if (std::cmp_less(among.count(), need.count)) return;
    if (need.rules.empty()) return visit(among);
    std::vector<std::pair<std::vector<std::string_view>, DeviceSet>> groups;
    node.for_each_device(among, [&](size_t i, const Device&) {
        std::vector<std::string_view> values;
        if (!read_matched_labels(need, node, i, values)) return;
        const auto known = std::ranges::find(groups, values, [](const auto& group) -> auto& { return group.first; });
        (known == groups.end() ? groups.emplace_back(std::move(values), DeviceSet()) : *known).second[i] = true;
    });
    for (const auto& [_, group] : groups) {
        if (std::cmp_greater_equal(group.count(), need.count)) visit(group);
    }
}

// Visits the `count` devices of a set that have the least keys; the first among equals.
template <class Key, class Visit>
void take_least(const Node& node, const DeviceSet& set, int64_t count, Key key, Visit visit) {
    using Entry = std::pair<decltype(key(size_t{})), size_t>;
    if (count == 1) {
        std::optional<Entry> least;
        node.for_each_device(set, [&](size_t i, const Device&) {
            if (const Entry entry{key(i), i}; !least || entry < *least) least = entry;
        });
        if (least) visit(least->second, least->first);
        return;
    }
    std::vector<Entry> ranked;
    ranked.reserve(set.count());
    node.for_each_device(set, [&](size_t i, const Device&) { ranked.emplace_back(key(i), i); });
    const auto last = ranked.begin() + std::min<int64_t>(count, std::ssize(ranked));
    std::ranges::partial_sort(ranked, last);
    for (auto entry = ranked.begin(); entry != last; ++entry) visit(entry->second, entry->first);
}

std::optional<DeviceSet> choose_for(const DeviceNeed& need, const Node& node, const DeviceWishes& wishes) {
    const auto key = [&](size_t i) {
        return std::pair(!wishes.preferred[i], wishes.cost
                                                   ? wishes.cost(need, i)
                                                   : node.devices[i].*(wishes.room ? wishes.room : &Device::free));
    };
    std::optional<DeviceSet> best;
    std::tuple<size_t, double, size_t> least;
    for_each_group(need, node, with_share(need, node, wishes.room) & ~wishes.barred, [&](const DeviceSet& group) {
        DeviceSet chosen;
        double cost = 0;
        take_least(node, group, need.count, key, [&](size_t i, const auto& own) {
            chosen[i] = true;
            cost += own.second;
        });
        const std::tuple rank((chosen & ~wishes.preferred).count(), cost, group.count());
        if (best && !(rank < least)) return;
        best = chosen;
        least = rank;
    });
    return best;
}

}  // namespace

std::vector<DeviceNeed> device_needs(const ShapeKey& shape, const ResourceNames& resources) {
    std::vector<DeviceNeed> needs;
    for (const uint32_t r : resources.device_columns()) {
        const int64_t amount = shape.size[r];
        if (amount == 0) continue;
        DeviceNeed need{r, std::max<int64_t>(amount / kWholeDevice, 1),
                        static_cast<int32_t>(std::min<int64_t>(amount, kWholeDevice))};
        for (Words words(shape.device_rules); !words.rest().empty();) {
            if (DeviceRule rule = DeviceRule::read(words); rule.resource == resources.names()[r])
                need.rules.push_back(std::move(rule));
        }
        needs.push_back(std::move(need));
    }
    return needs;
}

std::vector<DeviceSet> device_groups(const DeviceNeed& need, const Node& node) {
    std::vector<DeviceSet> groups;
    for_each_group(need, node, with_share(need, node, nullptr), [&](const DeviceSet& set) { groups.push_back(set); });
    return groups;
}

bool has_devices(const DeviceNeed& need, const Node& node, DeviceRoom room, const DeviceSet& barred) {
    if (need.rules.empty()) {
        int64_t count = 0;
        // Nearly every device is usable, but which are free follows no pattern that the processor could foresee.
        for (const Device& device : node.devices) {
            count += has_share(need, device, room);
            if (room != &Device::free && count >= need.count) break;
        }
        return count >= need.count &&
               (barred.none() || std::cmp_greater_equal((with_share(need, node, room) & ~barred).count(), need.count));
    }
    bool found = false;
    for_each_group(need, node, with_share(need, node, room) & ~barred, [&](const DeviceSet&) { found = true; });
    return found;
}

bool has_devices(const Shape& shape, const Node& node, DeviceRoom room, const DeviceSet& barred) {
    return std::ranges::all_of(shape.devices, [&](const auto& need) { return has_devices(need, node, room, barred); });
}

int64_t times_devices_fit(const Shape& shape, const Node& node, int64_t most) {
    for (const DeviceNeed& need : shape.devices) {
        int64_t times = 0;
        if (need.rules.empty()) {
            for (const Device& device : node.devices)
                times += has_share(need, device, &Device::free) * (device.free / need.share);
            most = std::min(most, need.count == 1 ? times : times / need.count);
            continue;
        }
        for_each_group(need, node, with_share(need, node, &Device::free), [&](const DeviceSet& group) {
            int64_t shares = 0;
            node.for_each_device(group, [&](size_t, const Device& device) { shares += device.free / need.share; });
            times += shares / need.count;
        });
        most = std::min(most, times);
    }
    return most;
}

int64_t device_lack(const DeviceNeed& need, const Node& node) {
    const auto lack_of = [&](size_t i) { return std::max<int64_t>(int64_t{need.share} - node.devices[i].free, 0); };
    if (need.rules.empty()) {
        std::array<int64_t, kMaxDevices> lacks;
        auto end = lacks.begin();
        for (size_t i = 0; i < node.devices.size(); ++i) {
            if (has_share(need, node.devices[i], nullptr)) *end++ = lack_of(i);
        }
        if (end - lacks.begin() < need.count) return need.count * need.share;
        if (need.count == 1) return *std::min_element(lacks.begin(), end);
        if (need.count < end - lacks.begin()) std::sort(lacks.begin(), end);
        return std::accumulate(lacks.begin(), lacks.begin() + need.count, int64_t{0});
    }
    std::optional<int64_t> least;
    for_each_group(need, node, with_share(need, node, nullptr), [&](const DeviceSet& group) {
        int64_t lack = 0;
        take_least(node, group, need.count, lack_of, [&](size_t, int64_t own) { lack += own; });
        least = std::min(lack, least.value_or(lack));
    });
    return least.value_or(need.count * need.share);
}

// Its whole free devices or, if it has none, its largest free share: one number answers both kinds of ask.
Amount room_for_one_task(const Node& node, const ResourceNames& resources) {
    Amount room{Row(node.free)};
    for (const uint32_t r : resources.device_columns()) {
        int32_t whole = 0, largest = 0;
        for (const Device& device : node.devices) {
            const int32_t free = ((device.column == r) & device.in_service()) * device.free;
            whole += (free == kWholeDevice) * kWholeDevice;
            largest = std::max(largest, free);
        }
        room[r] = std::min<int64_t>(room[r], std::max(whole, largest));
    }
    return room;
}

std::optional<DeviceSet> choose_devices(const Shape& shape, const Node& node, const DeviceWishes& wishes) {
    DeviceSet all;
    for (const DeviceNeed& need : shape.devices) {
        const std::optional<DeviceSet> chosen = choose_for(need, node, wishes);
        if (!chosen) return std::nullopt;
        all |= *chosen;
    }
    return all;
}

DeviceSet force_devices(const Shape& shape, const Node& node, const DeviceSet& held) {
    DeviceSet all;
    for (const DeviceNeed& need : shape.devices) {
        DeviceSet candidates;
        for (size_t i = 0; i < node.devices.size(); ++i)
            candidates[i] = node.devices[i].column == need.column && (node.devices[i].present || held[i]);
        if (const auto fitting = (held & candidates).none() ? choose_for(need, node, {}) : std::nullopt) {
            all |= *fitting;
            continue;
        }
        const auto key = [&](size_t i) {
            const Device& device = node.devices[i];
            std::vector<std::string_view> values;
            return std::tuple(!held[i], !read_matched_labels(need, node, i, values), device.free < need.share,
                              !device.in_service(), -int64_t{device.free});
        };
        take_least(node, candidates, need.count, key, [&](size_t i, const auto&) { all[i] = true; });
    }
    return all;
}

}  // namespace yk
