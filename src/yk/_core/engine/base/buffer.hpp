// A growing array of plain values, for columns that are appended to once for every decision.
#pragma once

#include <cstring>
#include <span>
#include <utility>

#include "base/pages.hpp"

namespace yk {

template <class T>
class Buffer {
  public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer other) noexcept { return swap(other), *this; }
    ~Buffer() {
        if (data_) free_pages(data_, capacity_ * sizeof(T));
    }

    T* data() { return data_; }
    const T* data() const { return data_; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    void reserve(size_t count) {
        if (count > capacity_) move_to(count);
    }
    void push_back(T value) { *extend(1) = value; }

    // Room for `count` more, not yet set.
    [[gnu::always_inline]] T* extend(size_t count) {
        // Fourfold, since pages that are never touched cost nothing and each move touches new ones.
        if (size_ + count > capacity_) move_to(4 * (size_ + count) + 8);
        if (size_ + kAhead < capacity_) prefetch(data_ + size_ + kAhead);
        return data_ + std::exchange(size_, size_ + count);
    }

  private:
    static constexpr size_t kAhead = 4 * kCacheLine / sizeof(T);

    [[gnu::noinline, gnu::cold]] void move_to(size_t capacity) {
        Buffer grown;
        grown.data_ = static_cast<T*>(allocate_pages(capacity * sizeof(T)));
        grown.capacity_ = whole_pages(capacity * sizeof(T)) / sizeof(T);
        if (size_) std::memcpy(grown.data_, data_, size_ * sizeof(T));
        grown.size_ = size_;
        swap(grown);
    }
    void swap(Buffer& other) {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* data_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

}  // namespace yk
