// Numbered slots at stable addresses.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace yk {

// Events point at the names of what they describe, so a retired slot is reused only once the event ring has
// forgotten every event up to its retirement.
template <class T>
class Pool {
  public:
    T& acquire(uint64_t oldest_event) {
        uint32_t slot;
        if (!retired_.empty() && retired_.front().next_event <= oldest_event) {
            slot = retired_.front().slot;
            retired_.pop_front();
            std::destroy_at(&(*this)[slot]);
            std::construct_at(&(*this)[slot]);
        } else {
            if (size_ % kChunk == 0) chunks_.push_back(std::make_unique<T[]>(kChunk));
            slot = size_++;
        }
        (*this)[slot].slot = slot;
        return (*this)[slot];
    }
    void retire(T& item, uint64_t next_event) { retired_.push_back({item.slot, next_event}); }

    // For a slot that no event has seen.
    void give_back(T& item) { retired_.push_front({item.slot, 0}); }

    T& operator[](uint32_t slot) const { return chunks_[slot / kChunk][slot % kChunk]; }
    uint32_t slots() const { return size_; }

  private:
    static constexpr uint32_t kChunk = sizeof(T) > 512 ? 16 : 128;
    struct Retired {
        uint32_t slot;
        uint64_t next_event;
    };

    std::vector<std::unique_ptr<T[]>> chunks_;
    std::deque<Retired> retired_;
    uint32_t size_ = 0;
};

}  // namespace yk
