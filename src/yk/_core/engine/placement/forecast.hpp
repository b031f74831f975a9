// When jobs would fit, were every allocation to end as its estimate says and nothing else to start.
#pragma once

#include <queue>

#include "placement/endings.hpp"
#include "placement/node_index.hpp"
#include "placement/packing.hpp"
#include "state/state.hpp"

namespace yk {

// A job that has been first for this long, and again for twice as long, stops counting on the tasks that outlasted it.
inline constexpr Time kPatience = 3600 * kSecond;

// For as long as it lives, the state is as it foresees it.
class Forecast {
  public:
    // Heeds the quotas of `app`, and no others.
    Forecast(const State& state, const Endings& endings, const App& app, bool counts_neighbours = true)
        : state_(state),
          app_(app),
          quotas_(bounded_quotas(app)),
          endings_(endings),
          running_(endings.begin()),
          freed_at_(state.nodes.slots()),
          freed_devices_(state.resources.device_columns().empty() ? 0 : state.nodes.slots()),
          transaction_(counts_neighbours) {}

    // Spares each job a look at every node. Call before the first; no member of any may be smaller than `floor`.
    void narrow(NodeIndex& index, Row floor);
    void spend_from(Budget& budget) { budget_ = &budget; }

    // For a forecast of one job. It goes on from `earlier`, and may pause after a slice of work.
    void make_in_slices(const std::optional<UnfinishedForecast>& earlier) { earlier_ = earlier, may_pause_ = true; }
    const std::optional<UnfinishedForecast>& unfinished() const { return unfinished_; }

    // Lets allocations end until the job fits, and starts it. False if it never would, or on a pause.
    bool start(const Members& job);

    size_t steps() const { return steps_; }  // that it has taken

    // Of the job last started: kLongAgo if nothing had to end, kNever if something without an estimate had to.
    Time time() const { return time_; }
    const Placements& placements() const { return placements_; }
    // Under the native policy: the tasks without an estimate that had to end.
    const Members& guessed() const { return guessed_; }

  private:
    struct Ending {
        Time time;
        Ask* ask;
        Node* node;
        bool operator<(const Ending& other) const {
            return std::tie(time, ask->arrival) > std::tie(other.time, other.ask->arrival);
        }
    };

    void spend(size_t work) {
        steps_ += work;
        if (budget_) budget_->spend(work);
    }
    bool is_slice_over() const;
    const NodeList& candidates() const { return with_room_ && !level_ ? *with_room_ : state_.nodes.all(); }
    std::optional<Ending> next_ending() const;
    void guess_endings(const Packing& packing);
    std::vector<int64_t> members_missing(const Packing& packing) const;
    void look_ahead();
    void end_next(const Packing& packing);
    void count_places(const Packing& packing, const Node& node, Sign sign);
    size_t domain_of(const Node& node) const;
    bool has_places(const Packing& packing, size_t domain) const;
    bool fits_quotas(const App& app, Row total) const;
    bool pack_anywhere(const Packing& packing, bool is_last_chance);
    bool pack_in(const Packing& packing, size_t domain, bool is_last_chance);
    bool pack(const Packing& packing, const NodeList& nodes);
    NodeList latest_freed_first(const Packing& packing, const NodeList& among) const;

    const State& state_;
    Budget* budget_ = nullptr;
    size_t steps_ = 0;
    bool may_pause_ = false;
    std::optional<UnfinishedForecast> earlier_, unfinished_;
    const App& app_;
    const std::vector<const Quota*> quotas_;
    const Endings& endings_;
    Endings::Iterator running_, ahead_ = running_;
    static constexpr size_t kAhead = 8;
    std::array<const Ask*, kAhead> coming_ = {};  // the endings before `ahead_`
    size_t looked_ahead_ = 0;
    std::priority_queue<Ending> started_;
    Time time_ = kLongAgo;
    Amount floor_;  // no member is smaller in any resource

    std::optional<NodeList> with_room_;  // those that had room at the start, by name, and then those freed
    std::vector<bool> is_listed_;        // there, by slot
    size_t ended_ = 0, ended_unforeseen_ = 0;
    Node* last_freed_ = nullptr;
    std::vector<uint32_t> freed_at_;        // by slot: the number of its last ending, from 1
    std::vector<DeviceSet> freed_devices_;  // by slot; a job counts on these before those free now
    // A job that must choose a domain is counted in each, by position. For any other the cluster is the one domain.
    uint32_t level_ = 0;
    std::vector<int64_t> places_;  // for each domain and counted shape: how many would fit, were they alone
    struct Lack {
        int64_t members;  // were all as small as `floor_`
        Amount room;
    };
    std::vector<Lack> mixed_;  // for each domain, if the job has several shapes
    std::set<size_t> roomy_;   // the domains that lack none of those
    Placements placements_;
    struct Guess {
        bool is_endless;
        int64_t missing;  // members, in its domain
        size_t domain;
        double lack;
        size_t position;  // of its node, among all
        bool operator<(const Guess& other) const {
            return std::tie(is_endless, missing, domain, lack, position) >
                   std::tie(other.is_endless, other.missing, other.domain, other.lack, other.position);
        }
    };
    std::optional<std::priority_queue<Guess>> guesses_;  // the nodes to clear, once the estimates have run out
    Members to_guess_, guessed_;
    Transaction transaction_;
};

}  // namespace yk
