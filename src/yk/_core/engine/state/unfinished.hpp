// What a plan that takes several steps has settled so far. A step does one *slice* of it, and undoes all that it has
// supposed; so input may come between two slices, and the next checks again what it takes up.
#pragma once

#include <map>

#include "state/ask.hpp"

namespace yk {

// Of the work in a slice, beyond that of getting back to where the last one stopped. Some ten milliseconds.
inline constexpr ptrdiff_t kStepsInASlice = 1 << 15;

// The forecast for a hold.
struct UnfinishedForecast {
    // The job does not fit by this time, and after this many endings whose time is not known.
    std::pair<Time, size_t> last_tried;
    size_t gap = 0;  // endings from there to the next try
    size_t failures = 0;
    ptrdiff_t looks = 0;    // that next fit has taken beyond its allowance
    uint64_t begun_at = 0;  // a number of gains
};

// Work that a plan of evictions may do only so much of. Past each limit it settles for less.
struct SearchEffort {
    size_t exact = 0;    // evictions supposed by exact searches
    size_t in_vain = 0;  // those of large gangs that were then not chosen
    size_t in_vain_at_last_seat = 0;
    size_t quota_failures = 0;
};

// What evictions cost. Compared field by field.
struct Cost {
    [[gnu::always_inline]] auto operator<=>(const Cost&) const = default;
    Cost& operator+=(const Cost& other) {
        broken_budgets += other.broken_budgets;
        protected_tasks += other.protected_tasks;
        priority = std::max(priority, other.priority);
        tasks += other.tasks;
        work += other.work;
        return *this;
    }

    uint32_t broken_budgets = 0, protected_tasks = 0;
    int32_t priority = INT32_MIN;  // the highest
    size_t tasks = 0;
    Rank work = 0;
};

// A job's plan of evictions.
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
        // Of all that went for it, when they were chosen.
        uint32_t broken_budgets;
        int32_t highest_priority;
    };
    // A node that was on offer when a slice ended.
    struct Offer {
        Node* node;
        Cost cost;
        int bounds;  // how many closer looks that has had; below zero if it was made for an earlier member's shape
        bool is_ruled_out;
    };
    // A try to place all members on some nodes, with victims from inside one queue.
    struct Try {
        bool has_failed = false;
        size_t offers = 0;  // that it has ranked
        std::vector<Seat> seats;
        std::vector<Victim> victims;  // seat by seat
        // The member whose seat was being sought, if any.
        Ask* next = nullptr;
        bool are_offers_its_own = false;  // ranked for its shape, so that it fails if they run out
        std::vector<Offer> open_offers;
    };
    // The depth of that queue, and a digest of those nodes' names unless they are all.
    using Scope = std::pair<size_t, uint64_t>;
    static constexpr uint32_t kMostSetbacks = 30;

    bool is_for(const Members& job) const { return app == job[0]->app && first == job[0]; }
    void note_setback() { setbacks += setbacks < kMostSetbacks; }
    // When a member or a node goes, or another job's plan takes its place.
    void forget() {
        if (!app) return;
        note_setback();
        app = nullptr;
        tries.clear();
    }

    void end() {
        if (app || setbacks) *this = {};
    }

    const App* app = nullptr;
    const Ask* first = nullptr;    // of the job
    bool is_in_own_queue = false;  // no victims among the borrowers would do
    std::map<Scope, Try> tries;
    SearchEffort effort;
    uint64_t begun_at = 0;  // a number of gains
    // These two outlast the rest, until that application's plan ends. Input may undo a slice's work, so each setback
    // doubles the length of the next.
    uint64_t app_arrival = 0;
    uint32_t setbacks = 0;
};

}  // namespace yk
