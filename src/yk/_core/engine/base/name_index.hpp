// Finds a pool's slot by name, at eight bytes an entry: the names themselves stay in the slots.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/pool.hpp"

namespace yk {

// Names mostly come numbered in a row. Those that differ only at the very end get entries close together, which spares
// most of them a cache miss.
inline uint32_t hash_name(std::string_view name, uint32_t scope = 0) {
    constexpr uint32_t kSpacing = 3;
    if (name.empty()) return scope;
    const auto stem = static_cast<uint32_t>(std::hash<std::string_view>{}(name.substr(0, name.size() - 1)));
    return stem + kSpacing * static_cast<uint8_t>(name.back()) + scope * 0x9E3779B1u;
}

class NameIndex {
  public:
    template <class T, class Matches>
    T* find(const Pool<T>& pool, uint32_t hash, Matches matches) const {
        for (size_t i = hash & mask(); entries_[i].slot != kVacant; i = (i + 1) & mask()) {
            if (entries_[i].hash == hash && matches(pool[entries_[i].slot])) return &pool[entries_[i].slot];
        }
        return nullptr;
    }

    void insert(uint32_t hash, uint32_t slot) {
        if (2 * ++size_ > entries_.size()) {
            LargeVector<Entry> old(2 * entries_.size());
            old.swap(entries_);
            for (Entry entry : old) {
                if (entry.slot != kVacant) put(entry);
            }
        }
        put({hash, slot});
    }

    void erase(uint32_t hash, uint32_t slot) {
        size_t gap = hash & mask();
        while (entries_[gap].slot != slot) gap = (gap + 1) & mask();
        // Pull back each later entry that the gap would cut off from its home.
        for (size_t i = (gap + 1) & mask(); entries_[i].slot != kVacant; i = (i + 1) & mask()) {
            if (((i - entries_[i].hash) & mask()) < ((i - gap) & mask())) continue;
            entries_[gap] = entries_[i];
            gap = i;
        }
        entries_[gap] = {};
        --size_;
    }

    size_t size() const { return size_; }

  private:
    static constexpr uint32_t kVacant = UINT32_MAX;
    struct Entry {
        uint32_t hash = 0;
        uint32_t slot = kVacant;
    };

    size_t mask() const { return entries_.size() - 1; }
    void put(Entry entry) {
        size_t i = entry.hash & mask();
        while (entries_[i].slot != kVacant) i = (i + 1) & mask();
        entries_[i] = entry;
    }

    LargeVector<Entry> entries_ = LargeVector<Entry>(16);
    size_t size_ = 0;
};

// A pool of things that have a `name`. They can be found by it between `list` and `unlist`.
template <class T>
class NamedPool : public Pool<T> {
  public:
    T* find(std::string_view name) const {
        if (latest_ && latest_->name == name) return latest_;
        return latest_ = names_.find(*this, hash_name(name), [&](const T& item) { return item.name == name; });
    }
    void list(const T& item) { names_.insert(hash_name(item.name), item.slot); }
    void unlist(const T& item) {
        names_.erase(hash_name(item.name), item.slot);
        latest_ = nullptr;
    }

  private:
    NameIndex names_;
    mutable T* latest_ = nullptr;  // the rows of a batch mostly name the same
};

}  // namespace yk
