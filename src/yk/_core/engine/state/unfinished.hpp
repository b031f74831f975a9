// What a plan that takes several steps has settled so far. A step does one *slice* of it, and undoes all that it has
// supposed; so input may come between two slices, and the next checks again what it takes up.
#pragma once

#include <map>

#include "state/ask.hpp"

namespace yk {

// Of the work in a slice, beyond that of getting back to where the last one stopped. Some ten milliseconds.
inline constexpr ptrdiff_t kStepsInASlice = 1 << 15;

// The forecast for a hold. The job has not fitted after any of the first `endings`.
struct UnfinishedForecast {
    size_t endings = 0, next_try = 0, failures = 0;
    ptrdiff_t looks = 0;  // that next fit has taken beyond its allowance
};

// Work that a plan of evictions may do only so much of. Past each limit it settles for less.
struct SearchEffort {
    size_t exact = 0;    // evictions supposed by exact searches
    size_t in_vain = 0;  // those of large gangs that were then not chosen
    size_t quota_failures = 0;
};

// A gang's plan of evictions.
struct UnfinishedEviction {
    struct Victim {
        bool still_runs() const { return task->arrival == arrival && task->state == AskState::kRunning; }

        Ask* task;
        uint64_t arrival;
    };
    struct Seat {
        Ask* member;
        Node* node;
        size_t victims;  // on that node
    };
    // A try to place all members on some nodes, with victims from inside one queue.
    struct Try {
        bool has_failed = false;
        size_t offers = 0;  // that it has ranked
        std::vector<Seat> seats;
        std::vector<Victim> victims;  // seat by seat
    };
    // The depth of that queue, and the first and last of those nodes, unless they are all.
    using Scope = std::tuple<size_t, std::string_view, std::string_view>;

    // When a member or a node goes.
    void forget() {
        app = nullptr;
        tries.clear();
    }

    const App* app = nullptr;
    bool is_in_own_queue = false;  // no victims among the borrowers would do
    std::map<Scope, Try> tries;
    SearchEffort effort;
    // Input may undo a slice's work. Each that gets no further than one before it doubles the length of the next.
    static constexpr uint32_t kMostSetbacks = 30;
    size_t furthest = 0;
    uint32_t setbacks = 0;
};

}  // namespace yk
