// YuniKorn's events in a bounded ring. A record points at names instead of copying them, and one record stands for
// all the events of an allocation; they are spelt out only when read.
#pragma once

#include <deque>

#include "base/matrix.hpp"
#include "base/table.hpp"
#include "state/queue.hpp"

namespace yk {

// The numbers are those of YuniKorn's EventRecord.
enum class Subject : uint8_t { kRequest = 1, kApp, kNode, kQueue, kUserGroup };
enum class Change : uint8_t { kNone, kSet, kAdd, kRemove };
enum class Detail : uint16_t {
    kNone = 0,
    kRequestCancel = 100,
    kRequestTimeout = 102,
    kAppAlloc = 200,
    kAppRequest = 201,
    kAppReject = 202,
    kAppNew = 203,
    kAppAccepted = 204,
    kAppRunning = 206,
    kAppCompleting = 207,
    kAppCompleted = 208,
    kAppFailing = 209,
    kAppFailed = 210,
    kAppResuming = 211,
    kAppExpired = 212,
    kAppCannotRunQueue = 213,
    kAppRunnableQueue = 214,
    kAppCannotRunQuota = 215,
    kAppRunnableQuota = 216,
    kNodeDecommission = 300,
    kNodeSchedulable = 302,
    kNodeAlloc = 303,
    kNodeCapacity = 304,
    kNodeReservation = 306,
    kQueueDynamic = 401,
    kQueueType = 402,
    kQueueMax = 403,
    kQueueGuaranteed = 404,
    kQueueApp = 405,
    kQueuePreemption = 407,
    kAllocCancel = 500,
    kAllocPreempt = 501,
    kAllocTimeout = 502,
    kAllocReplaced = 503,
    kAllocNodeRemoved = 504,
    kUserLimit = 600,
    kGroupLimit = 601,
    kAppLink = 602,
    kUserResource = 603,
    kGroupResource = 604,
};

// The strings must outlive the ring's memory of the event: names in pooled slots do, and so does what keep() returns.
struct Event {
    Subject subject;
    Change change;
    Detail detail;
    const std::string* object;
    const std::string* reference = nullptr;
    const char* message = "";
    const std::string* message_end = nullptr;
};

class Events {
  public:
    Events(size_t capacity, const Time& now) : capacity_(capacity), now_(now) {}

    uint64_t next_id() const { return next_id_; }
    uint64_t oldest_id() const { return next_id_ - std::min<uint64_t>(next_id_, capacity_); }

    void record(const Event& event, Row resources = {}) {
        if (capacity_) append({next_id_++, now_, event, nullptr, 1}, resources);
    }

    // The node's, the user's, the group's and the application's events for an allocation that starts or ends.
    void record_allocation(const Ask& ask, Change change, Detail detail) {
        if (!capacity_) return;
        const App& app = *ask.app;
        const uint8_t parts = app.group ? 4 : 3;
        const Event event{Subject::kApp, change, detail, &ask.node->name, &ask.key, "", app.group};
        append({std::exchange(next_id_, next_id_ + parts), now_, event, &app, parts}, ask.size());
    }

    // What befell a request, in words.
    void record_request(const Ask& ask, const char* message, const std::string* message_end, Row size) {
        record({Subject::kRequest, Change::kNone, Detail::kNone, &ask.key, &ask.app->name, message, message_end}, size);
    }

    // Runs `work` with nothing recorded.
    template <class Work>
    void quietly(Work work) {
        const size_t capacity = std::exchange(capacity_, 0);
        work();
        capacity_ = capacity;
    }

    const std::string* keep(std::string text);

    void remap(const ColumnMap& columns) { resources_.remap(columns); }

    // At most `limit` events, from `first` or the oldest still held.
    Table read(uint64_t first, size_t limit) const;

  private:
    static constexpr size_t kAhead = 12;

    struct Record {
        uint64_t id;
        Time time;
        Event event;
        const App* app;  // set for an allocation, whose `message_end` is then its group
        uint8_t parts;
    };

    void append(const Record& record, Row resources) {
        if (head_ == records_.size()) grow();
        records_[head_] = record;
        const MutableRow row = resources_[head_];
        resources.empty() ? clear(row) : copy(resources, row);
        if (++head_ == capacity_) head_ = 0;
        prefetch(&records_[0] + std::min(head_ + kAhead, capacity_));
        prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(row.data()) + kAhead * row.size_bytes()));
    }
    void grow();
    static Event part_of(const Record& record, unsigned part);

    size_t capacity_;
    const Time& now_;
    LargeVector<Record> records_;
    Matrix resources_;
    size_t head_ = 0;
    uint64_t next_id_ = 0;
    std::deque<std::pair<uint64_t, std::string>> kept_;  // each with the id of the event that it was kept for
};

}  // namespace yk
