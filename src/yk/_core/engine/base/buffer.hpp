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
    Buffer(Buffer&& other) noexcept { take(other); }
    Buffer& operator=(Buffer other) noexcept { return release(), take(other), *this; }
    ~Buffer() { release(); }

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

    static constexpr size_t kInline = 32 / sizeof(T);  // a service's calls mostly decide one thing

    [[gnu::noinline, gnu::cold]] void move_to(size_t capacity) {
        T* grown = static_cast<T*>(allocate_pages(capacity * sizeof(T)));
        std::memcpy(grown, data_, size_ * sizeof(T));
        release();
        data_ = grown;
        capacity_ = whole_pages(capacity * sizeof(T)) / sizeof(T);
    }
    void release() {
        if (data_ != inline_) free_pages(data_, capacity_ * sizeof(T));
    }
    void take(Buffer& other) {
        std::memcpy(inline_, other.inline_, sizeof inline_);
        data_ = other.data_ == other.inline_ ? inline_ : std::exchange(other.data_, other.inline_);
        size_ = std::exchange(other.size_, 0);
        capacity_ = std::exchange(other.capacity_, kInline);
    }

    T* data_ = inline_;
    size_t size_ = 0, capacity_ = kInline;
    T inline_[kInline] = {};
};

}  // namespace yk
