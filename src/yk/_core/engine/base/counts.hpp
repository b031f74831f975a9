// Counts by small number, few of which may be in use. It holds no zeros, and a look-up reads one array.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

namespace yk {

class Counts {
  public:
    struct Entry {
        uint32_t key = 0;
        int32_t count = 0;
    };

    int64_t operator[](uint32_t key) const { return size_ ? entries_[place_of(key)].count : 0; }
    size_t size() const { return size_; }
    auto entries() const { return entries_ | std::views::filter(&Entry::count); }  // in no order
    bool operator==(const Counts& other) const {
        return size_ == other.size_ &&
               std::ranges::all_of(entries(), [&](const Entry& entry) { return other[entry.key] == entry.count; });
    }

    // Returns the new count.
    int64_t add(uint32_t key, int32_t amount) {
        if (2 * size_ >= entries_.size() || 32 * (size_ + 1) < entries_.size()) resize();
        const size_t place = place_of(key);
        size_ += entries_[place].count == 0;
        entries_[place].key = key;
        if (const int32_t count = entries_[place].count += amount) return count;
        close_gap(place);
        --size_;
        return 0;
    }

  private:
    size_t home_of(uint32_t key) const { return key * 0x9E3779B97F4A7C15u >> std::countl_zero(entries_.size() - 1); }
    size_t next(size_t place) const { return (place + 1) & (entries_.size() - 1); }
    size_t place_of(uint32_t key) const {
        size_t place = home_of(key);
        while (entries_[place].count && entries_[place].key != key) place = next(place);
        return place;
    }
    // No entry may be cut off from its home by an empty place.
    void close_gap(size_t gap) {
        const size_t mask = entries_.size() - 1;
        for (size_t place = next(gap); entries_[place].count; place = next(place)) {
            if (((place - home_of(entries_[place].key)) & mask) >= ((place - gap) & mask))
                std::swap(entries_[std::exchange(gap, place)], entries_[place]);
        }
    }
    void resize() {
        for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(std::bit_ceil(3 * size_ + 8)))) {
            if (entry.count) entries_[place_of(entry.key)] = entry;
        }
    }

    std::vector<Entry> entries_;
    size_t size_ = 0;
};

}  // namespace yk
