// When jobs would fit, were every allocation to end as its estimate says and nothing else to start.
#pragma once

#include <queue>

#include "packing.hpp"

namespace yk {

class Forecast {
  public:
    // Follows the quotas of `app`, and no others.
    Forecast(Engine& engine, const Endings& endings, const App& app);

    // Lets allocations end until the job fits, and starts it. False if it never would.
    bool start(const Members& job);

    // Of the job last started: kLongAgo if nothing had to end, kNever if something without an estimate had to.
    Time time() const { return time_; }
    const std::vector<Placement>& placements() const { return placements_; }
    Row room(const Node& node) const { return {&rooms_[node.slot * width_], width_}; }
    const std::vector<std::pair<const Quota*, Amount>>& quota_rooms() const { return quota_rooms_; }

  private:
    struct Ending {
        Time time;
        const Ask* ask;
        Node* node;
        bool operator<(const Ending& other) const {
            return std::tie(time, ask->arrival) > std::tie(other.time, other.ask->arrival);
        }
    };

    std::optional<Ending> next_ending() const;
    void end_next(const Packing& packing);
    void book(const Ask& ask, const Node& node, Sign sign);
    void count_places(const Packing& packing, const Node& node, Sign sign);
    bool may_fit(const Packing& packing, const App& app, Row total) const;
    bool pack(const Packing& packing, const std::vector<Node*>& nodes);
    bool pack_in_a_domain(const Packing& packing);
    std::vector<Node*> latest_freed_first();

    Engine& engine_;
    const size_t width_;
    std::vector<int64_t> rooms_;
    std::vector<std::pair<const Quota*, Amount>> quota_rooms_;
    Endings::const_iterator running_, last_;
    std::priority_queue<Ending> started_;
    Time time_ = kLongAgo;
    std::vector<Node*> freed_;
    std::vector<int64_t> places_;  // for each shape of the job: how many would fit, were they alone
    std::vector<Placement> placements_;
    Supposition supposition_;
};

}  // namespace yk
