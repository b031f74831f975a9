// Deadlines, earliest first; equal ones in the order in which they were set.
#pragma once

#include <tuple>

#include "base/amounts.hpp"
#include "base/heap.hpp"

namespace yk {

enum class TimerKind : uint8_t {
    kWakeAsk,
    kBackoff,
    kAppState,
    kPlaceholders,
    kReservation,
    kSweep,
    kStuck,
    kPatience
};

// Lives in its owner, which must cancel it before going away.
struct Timer {
    uint32_t position = UINT32_MAX;
    bool running() const { return position != UINT32_MAX; }
};

class Timers {
  public:
    struct Entry {
        Time due;
        uint64_t arrival;
        TimerKind kind;
        void* owner;
        Timer* timer;
    };

    void set(Timer& timer, Time due, TimerKind kind, void* owner) {
        if (timer.running() && heap_.entries()[timer.position].due == due) return;
        cancel(timer);
        if (due != kNever) heap_.push({due, arrivals_++, kind, owner, &timer});
    }
    void cancel(Timer& timer) {
        if (!timer.running()) return;
        heap_.erase(timer.position);
        timer = {};
    }
    Time due(const Timer& timer) const { return heap_.entries()[timer.position].due; }
    const auto& entries() const { return heap_.entries(); }  // in no order
    Time next_due() const { return heap_.empty() ? kNever : heap_.top().due; }
    Entry pop() {
        const Entry first = heap_.top();
        cancel(*first.timer);
        return first;
    }

  private:
    struct Rules {
        bool before(const Entry& a, const Entry& b) const {
            return std::tie(a.due, a.arrival) < std::tie(b.due, b.arrival);
        }
        void moved(const Entry& entry, uint32_t position) const { entry.timer->position = position; }
    };

    Heap<Entry, Rules> heap_;
    uint64_t arrivals_ = 0;
};

}  // namespace yk
