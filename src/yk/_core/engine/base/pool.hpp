// Numbered slots at stable addresses.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "base/pages.hpp"

namespace yk {

// Events point at the names of what they describe, so a retired slot is reused only once the event ring has
// forgotten every event up to its retirement.
template <class T>
class Pool {
  public:
    Pool() = default;
    Pool(const Pool&) = delete;
    ~Pool() {
        for (uint32_t slot = 0; slot < size_; ++slot) std::destroy_at(&(*this)[slot]);
        for (const auto& [slab, bytes] : slabs_) free_pages(slab, bytes);
    }

    T& acquire(uint64_t oldest_event) {
        uint32_t slot;
        if (!retired_.empty() && retired_.front().next_event <= oldest_event) {
            slot = retired_.front().slot;
            retired_.pop_front();
            std::destroy_at(&(*this)[slot]);
            std::construct_at(&(*this)[slot]);
        } else {
            if (size_ == chunks_.size() * kChunk) add_slab();
            std::construct_at(&(*this)[size_]);
            slot = size_++;
            if (sizeof(T) > 512 && size_ < chunks_.size() * kChunk) prefetch<sizeof(T)>(&(*this)[size_]);
        }
        if (!retired_.empty() && retired_.front().next_event <= oldest_event + kSoon)
            prefetch<sizeof(T)>(&(*this)[retired_.front().slot]);
        (*this)[slot].slot = slot;
        is_live_[slot] = true;
        touch((*this)[slot]);
        return (*this)[slot];
    }
    void retire(T& item, uint64_t next_event) {
        retired_.push_back({item.slot, next_event});
        is_live_[item.slot] = false;
        touch(item);
    }

    T& operator[](uint32_t slot) const { return chunks_[slot / kChunk][slot % kChunk]; }
    uint32_t slots() const { return size_; }
    bool is_live(uint32_t slot) const { return is_live_[slot]; }

    // For inspect/rolling_copy.hpp.
    void touch(const T& item) {
        if (copies_) [[unlikely]]
            changed_at_[item.slot] = epoch_;
    }
    void count_copy(int sign) { copies_ += sign; }  // that is under way
    void touch_all() { all_changed_at_ = epoch_; }
    uint64_t begin_epoch() { return ++epoch_; }
    bool has_changed(uint32_t slot, uint64_t since) const {
        return std::max(changed_at_[slot], all_changed_at_) >= since;
    }

  private:
    static constexpr uint32_t kChunk = sizeof(T) > 512 ? 16 : 128;
    static constexpr uint64_t kSoon = 64;  // events
    struct Retired {
        uint32_t slot;
        uint64_t next_event;
    };

    // Slabs double at first, and are then a huge page each.
    void add_slab() {
        constexpr size_t kChunkBytes = kChunk * sizeof(T);
        const size_t wanted = std::max<size_t>(chunks_.size(), 1) * kChunkBytes + kCacheLine;
        size_t bytes = wanted > kLargeBlock / 4 ? kHugePage : wanted;
        void* start = slabs_.emplace_back(allocate_pages(bytes), bytes).first;
        std::align(kCacheLine, kChunkBytes, start, bytes);
        for (size_t i = 0; i < bytes / kChunkBytes; ++i) chunks_.push_back(static_cast<T*>(start) + i * kChunk);
        is_live_.resize(chunks_.size() * kChunk);
        changed_at_.resize(chunks_.size() * kChunk);
    }

    std::vector<std::pair<void*, size_t>> slabs_;
    std::vector<T*> chunks_;
    std::deque<Retired> retired_;
    uint32_t size_ = 0;
    std::vector<bool> is_live_;
    std::vector<uint64_t> changed_at_;  // by slot: the epoch of its last touch
    uint64_t epoch_ = 0, all_changed_at_ = 0;
    int64_t copies_ = 0;
};

}  // namespace yk
