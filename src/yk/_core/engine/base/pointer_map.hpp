// A map from addresses that only grows until it is cleared. A look-up reads two arrays, where a hash map follows links.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace yk {

template <class Key, class Value>
class PointerMap {
  public:
    // In the order of their adding.
    auto begin() const { return entries_.begin(); }
    auto end() const { return entries_.end(); }
    size_t size() const { return entries_.size(); }
    bool empty() const { return entries_.empty(); }

    const Value* find(const Key* key) const {
        const uint32_t number = empty() ? 0 : numbers_[place_of(key)];
        return number ? &entries_[number - 1].second : nullptr;
    }
    Value* find(const Key* key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

    // A value that is there stays.
    template <class... Arguments>
    Value& add(const Key* key, Arguments&&... arguments) {
        if (4 * size() >= numbers_.size()) grow();
        uint32_t& number = numbers_[place_of(key)];
        if (!number) {
            entries_.emplace_back(key, Value(std::forward<Arguments>(arguments)...));
            number = static_cast<uint32_t>(size());
        }
        return entries_[number - 1].second;
    }

    void clear() {
        entries_.clear();
        numbers_.clear();
    }

  private:
    size_t place_of(const Key* key) const {
        size_t place = reinterpret_cast<uintptr_t>(key) * 0x9E3779B97F4A7C15u >> std::countl_zero(numbers_.size() - 1);
        while (numbers_[place] && entries_[numbers_[place] - 1].first != key)
            place = (place + 1) & (numbers_.size() - 1);
        return place;
    }
    void grow() {
        numbers_.assign(std::max<size_t>(2 * numbers_.size(), 16), 0);
        for (uint32_t i = 0; i < size(); ++i) numbers_[place_of(entries_[i].first)] = i + 1;
    }

    std::vector<std::pair<const Key*, Value>> entries_;
    std::vector<uint32_t> numbers_;  // of entries, from 1
};

}  // namespace yk
