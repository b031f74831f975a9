// Resource names and the columns that they stand for.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "state/device.hpp"
#include "state/requests.hpp"

namespace yk {

using Names = std::vector<std::string>;

// Outside the engine an amount of `gpu` always counts whole devices, and one of `gpu:milli` thousandths. So no number
// changes its meaning with the configuration.
inline constexpr std::string_view kThousandths = ":milli";

class ResourceNames {
  public:
    static constexpr int kUnknown = -1;

    int find(std::string_view name) const {
        const auto found = columns_.find(name);
        return found == columns_.end() ? kUnknown : found->second;
    }
    bool is_device(int r) const { return r != kUnknown && is_device_[r]; }
    // How many units of its column one of the i-th amount is.
    int64_t unit_of(const NamedAmounts& amounts, size_t i) const {
        return is_device(column_of(amounts, i)) && !amounts.names[i].ends_with(kThousandths) ? kWholeDevice : 1;
    }
    int64_t value_of(const NamedAmounts& amounts, size_t i) const {
        NewColumn column;
        column.times = static_cast<int32_t>(unit_of(amounts, i));
        return column.convert(amounts.values[i]);
    }
    int column_of(const NamedAmounts& amounts, size_t i) const {
        const bool is_known = amounts.layout == layout_ && i < amounts.columns.size() && amounts.columns[i] != kUnknown;
        return is_known ? amounts.columns[i] : look_up(amounts, i);
    }
    [[gnu::noinline]] int look_up(const NamedAmounts& amounts, size_t i) const {
        if (std::exchange(amounts.layout, layout_) != layout_) amounts.columns.clear();
        amounts.columns.resize(amounts.names.size(), kUnknown);
        int& column = amounts.columns[i];
        return column == kUnknown ? column = find(amounts.names[i]) : column;
    }
    void assign(Names names) {
        count_ = names.size();
        width_ = std::max((count_ + kLanes - 1) / kLanes, size_t{1}) * kLanes;
        columns_.clear();
        for (size_t r = 0; r < count_; ++r) columns_[names[r]] = static_cast<int>(r);
        by_name_.clear();
        for (const auto& [_, column] : columns_) by_name_.push_back(column);
        names_ = names;
        is_device_.reset();
        device_columns_.clear();
        for (const uint32_t r : by_name_) {
            if (!devices_.contains(names[r])) continue;
            is_device_[r] = true;
            device_columns_.push_back(r);
            columns_[names[r] += kThousandths] = static_cast<int>(r);
        }
        shown_ = std::make_shared<Names>(std::move(names));
        ++layout_;
    }
    // It converts no amount.
    void set_devices(const Names& resources) {
        devices_ = {resources.begin(), resources.end()};
        assign(names_);
    }

    // Names that have no column are left out.
    template <class Amounts>
    Amounts known_part(const NamedAmounts& amounts) const {
        Amounts row(width_);
        for (size_t i = 0; i < amounts.values.size(); ++i) {
            if (const int r = column_of(amounts, i); is_device(r)) [[unlikely]] {
                const int64_t others = row.names(r) ? row[r] : 0;  // it may come under both of its names
                row[r] = others + std::min(value_of(amounts, i), kUnlimited - 1 - others);
            } else if (r != kUnknown) {
                row[r] = amounts.values[i];
            }
        }
        return row;
    }
    bool knows_all(const NamedAmounts& amounts) const {
        return amounts.layout == layout_ && amounts.columns.size() == amounts.names.size() &&
               !std::ranges::count(amounts.columns, kUnknown);
    }

    bool has_columns_for(std::span<const NamedAmounts* const> amounts) const {
        std::set<std::string_view> unknown;
        for (const NamedAmounts* named : amounts) {
            for (const std::string& name : named->names) {
                if (find(name) == kUnknown) unknown.insert(name);
            }
        }
        return count_ + unknown.size() <= kMaxResources;
    }
    // May `amounts` join `total` in the place of `replaced`, which is empty if they replace nothing?
    Status check(const NamedAmounts& amounts, Row total, Row replaced = {}) const {
        size_t columns = count_;
        for (size_t i = 0; i < amounts.values.size(); ++i) {
            const int64_t value = amounts.values[i];
            if (value < 0) return Status::kNegativeAmount;
            if (value == 0) continue;
            const int r = column_of(amounts, i);
            const int64_t others = r == kUnknown ? 0 : total[r] - (replaced.empty() ? 0 : replaced[r]);
            if (is_device(r) ? value_of(amounts, i) >= (kUnlimited - others) / 2 : value >= kUnlimited - others)
                return Status::kOverflow;
            if (r == kUnknown && amounts.names[i].ends_with(kThousandths)) return Status::kNotMadeOfDevices;
            columns += r == kUnknown;
        }
        return columns > kMaxResources ? Status::kTooManyResources : Status::kOk;
    }

    bool has_stray_shares(const NamedAmounts& amounts) const {
        const auto is_stray = [&](const std::string& name) {
            return name.ends_with(kThousandths) && find(name) == kUnknown;
        };
        return std::ranges::any_of(amounts.names, is_stray);
    }
    Status check_task(const NamedAmounts& size, Row total, Row replaced = {}) const {
        const Status status = check(size, total, replaced);
        if (status != Status::kOk || device_columns_.empty()) return status;
        return has_bad_share(known_part<Amount>(size)) ? Status::kBadShare : Status::kOk;
    }
    bool has_bad_share(Row size) const {
        return std::ranges::any_of(device_columns_,
                                   [&](uint32_t r) { return size[r] > kWholeDevice && size[r] % kWholeDevice; });
    }

    size_t count() const { return count_; }
    size_t width() const { return width_; }
    const Names& names() const { return names_; }
    // As they head the columns that leave the engine. Safe to read outside the lock.
    std::shared_ptr<const Names> shared_names() const { return shown_; }
    const std::vector<uint32_t>& device_columns() const { return device_columns_; }  // by name

    // Sums of floats and tie-breaks go in this order, so that no decision depends on which name was seen first.
    const std::vector<uint32_t>& by_name() const { return by_name_; }

  private:
    std::map<std::string, int, std::less<>> columns_;
    size_t count_ = 0, width_ = kLanes;
    uint64_t layout_ = 0;
    Names names_;
    std::shared_ptr<const Names> shown_ = std::make_shared<Names>();
    std::vector<uint32_t> by_name_, device_columns_;
    std::set<std::string> devices_;
    std::bitset<kMaxResources> is_device_;
};

}  // namespace yk
