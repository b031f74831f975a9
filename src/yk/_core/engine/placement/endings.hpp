// Allocations by their expected end. Most end before their estimate, and forecasts seldom look far, so those beyond a
// horizon wait unsorted, by the second.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "state/ask.hpp"

namespace yk {

class Endings {
  public:
    // The key is a copy, so that a search touches no ask.
    struct Entry {
        Entry(Ask* given) : time(given->ends), arrival(given->arrival), ask(given) {}
        auto operator<=>(const Entry&) const = default;

        Time time;
        uint64_t arrival;
        Ask* ask;
    };
    using Iterator = std::set<Entry>::const_iterator;

    Endings() = default;
    explicit Endings(const std::vector<Entry>& all)
        : sorted_(all.begin(), all.end()), horizon_(kNever), size_(all.size()) {}
    Endings(const Endings&) = delete;

    size_t size() const { return size_; }

    void insert(Ask& ask) {
        ++size_;
        if (ask.ends / kSecond <= horizon_) {
            // The tasks of one job end together, so each belongs straight after the last.
            latest_ = sorted_.insert(latest_ ? std::next(*latest_) : end(), &ask);
            return;
        }
        std::vector<Entry>& bucket = later_[ask.ends / kSecond];
        ask.ending_position = static_cast<uint32_t>(bucket.size());
        bucket.push_back(&ask);
    }
    void erase(Ask& ask) {
        const auto bucket = bucket_of(ask);
        if (bucket == later_.end()) {
            latest_.reset();
            size_ -= sorted_.erase(&ask);
            return;
        }
        --size_;
        const Entry last = bucket->second[ask.ending_position] = bucket->second.back();
        last.ask->ending_position = ask.ending_position;
        bucket->second.pop_back();
        if (bucket->second.empty()) later_.erase(bucket);
    }
    bool contains(Ask& ask) const { return bucket_of(ask) != later_.end() || sorted_.contains(&ask); }

    Iterator begin() const { return sorted_.empty() ? sort_more() : sorted_.begin(); }
    Iterator next(Iterator entry) const { return ++entry == end() ? sort_more() : entry; }
    Iterator end() const { return sorted_.end(); }

  private:
    using Buckets = std::map<int64_t, std::vector<Entry>>;

    // The end, unless it waits unsorted.
    Buckets::iterator bucket_of(const Ask& ask) const {
        const auto bucket = ask.ends / kSecond > horizon_ ? later_.find(ask.ends / kSecond) : later_.end();
        const bool is_there = bucket != later_.end() && ask.ending_position < bucket->second.size() &&
                              bucket->second[ask.ending_position].ask == &ask;
        return is_there ? bucket : later_.end();
    }

    // Returns the first of them.
    Iterator sort_more() const {
        if (later_.empty()) return end();
        const auto bucket = later_.extract(later_.begin());
        horizon_ = bucket.key();
        std::ranges::sort(bucket.mapped());
        for (const Entry& entry : bucket.mapped()) sorted_.insert(end(), entry);
        return sorted_.find(bucket.mapped().front());
    }

    mutable std::set<Entry> sorted_;
    mutable Buckets later_;
    mutable int64_t horizon_ = -1;
    std::optional<Iterator> latest_;
    size_t size_ = 0;
};

}  // namespace yk
