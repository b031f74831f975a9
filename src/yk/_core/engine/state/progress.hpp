// How far a call of the scheduling loop has got, in terms by which a replay can stop at the same place. Steps will not
// do, since their number depends on what is parked and cached.
#pragma once

#include <cstdint>
#include <utility>

namespace yk {

// A *move* is a step that acts, or a visit that leaves a mark without acting, as a failed attempt to preempt does.
class Progress {
  public:
    // The decisions that have ever been made, and the call's moves since the last of them.
    using Point = std::pair<uint64_t, uint64_t>;
    static constexpr Point kNowhere{UINT64_MAX, UINT64_MAX};

    explicit Progress(const int64_t& decisions) : decisions_(decisions) {}

    Point point() const { return {decisions_, moves_}; }
    void begin_call() { moves_ = 0; }
    void note_input() { seen_ = decisions_; }  // its decisions are no move's
    void note_move() { moves_ = std::exchange(seen_, decisions_) == decisions_ ? moves_ + 1 : 0; }

  private:
    const int64_t& decisions_;
    int64_t seen_ = 0;
    uint64_t moves_ = 0;
};

}  // namespace yk
