// One partition's scheduler: commands and the time go in, decisions come out. No I/O, thread, clock or callback.
// Each group of members below is defined in the file that its heading names.
#pragma once

#include "checks.hpp"
#include "decisions.hpp"
#include "events.hpp"
#include "neighbours.hpp"
#include "support/name_index.hpp"

namespace yk {

inline constexpr Time kReservationDelay = 2 * kSecond;
inline constexpr Time kReservationTimeout = 2 * 3600 * kSecond;
inline constexpr Time kPreemptionInterval = 15 * kSecond;
// An ask that its guarantee keeps refusing stops trying at intervals, and waits for the guarantee to have room.
inline constexpr int kRefusalsBeforeRest = 3;
inline constexpr Time kCompletingTimeout = 30 * kSecond;
inline constexpr Time kSweepInterval = 10 * kSecond;
inline constexpr Time kFinishedRetention = 3 * 24 * 3600 * kSecond;
inline constexpr size_t kFinishedRetained = 10'000;
inline constexpr size_t kHistoryKept = 32, kPlaceholderRecordsKept = 1024;

enum class AppEvent : uint8_t { kRun, kComplete, kFail, kResume };

// Why an ask cannot be placed now.
struct Obstacle {
    enum Kind : uint8_t { kNone, kPlaceholders, kUserLimit, kQueueMaximum } kind = kNone;
    Quota* quota = nullptr;
    explicit operator bool() const { return kind != kNone; }
};

class Packing;

struct GangPlan {
    std::vector<Placement> placements;
    Members victims;
};

class Engine {
  public:
    explicit Engine(const Options& options);
    Engine(const Engine&) = delete;

    // engine.cpp. Time never goes back; timers fire in order, each at its own time.
    void advance(Time now);
    Time next_wakeup() const;
    void close();
    bool closed() const { return closed_; }

    // configure.cpp
    bool can_configure(const PartitionSpec& spec) const;
    void configure(const PartitionSpec& spec);
    const Queue* find_queue(std::string_view path) const;

    // nodes.cpp
    Status add_node(const NodeRequest& request);
    Status resize_node(std::string_view name, const NamedAmounts& capacity);
    Status label_node(std::string_view name, std::string_view labels);
    Status drain_node(std::string_view name, bool drained);
    Status remove_node(std::string_view name);

    // applications.cpp
    Status add_application(const AppRequest& request);
    void record_rejection(std::string_view name, std::string_view queue, std::string_view user, std::string_view groups,
                          std::string_view reason);
    Status remove_application(std::string_view name);
    bool has_application(std::string_view name) const { return find_app(name); }

    // asks.cpp
    Status put_ask(const AskRequest& request);
    Status put_foreign(std::string_view key, std::string_view node, const NamedAmounts& size, const Traits& traits);

    // constraints.cpp
    Status constrain(std::string_view app, std::string_view key, const Traits& traits);  // no app: a foreign one

    // releases.cpp
    Status release(std::string_view app, std::string_view key);  // no app: a foreign allocation
    Status release_all(std::string_view app);
    Status confirm(std::string_view app, std::string_view key);
    Status hand_back(std::string_view app, std::string_view key, bool bar_node);

    // schedule.cpp. Takes at most `steps` steps; true when nothing is left to do.
    // If `lightly`, stops short of any step that might take long.
    bool schedule(size_t steps, bool lightly);

    // quota_preemption.cpp
    void start_due_quota_preemption();
    bool has_quota_deadlines() const { return quota_preemption_ && !quota_deadlines_.empty(); }

    Time now() const { return now_; }
    Decisions& decisions() { return decisions_; }
    Checks& checks() { return checks_; }
    const Events& events() const { return events_; }
    const ResourceNames& resources() const { return resources_; }
    const Matrix& node_capacity() const { return capacity_; }
    const Matrix& node_free() const { return free_; }
    const Matrix& ask_sizes() const { return sizes_; }

  private:
    friend class Advisor;
    friend class Auditor;
    friend class Checkpoint;
    friend class Forecast;
    friend class Packing;
    friend class Rehearsal;
    friend class Trial;
    friend class Preemptor;
    friend class Reporter;
    friend class Saboteur;

    size_t width() const { return resources_.width(); }
    Row size_of(const Ask& ask) const { return sizes_[ask.slot]; }
    Node* find_node(std::string_view name) const;
    App* find_app(std::string_view name) const;
    Ask* find_ask(const App* app, std::string_view key) const;
    static uint32_t hash_key(const App* app, std::string_view key) { return hash_name(key, app ? app->slot + 1 : 0); }
    void fire(const Timers::Entry& timer);

    // columns.cpp
    size_t count_new_resources(std::span<const NamedAmounts* const> amounts) const;
    Status check_amounts(const NamedAmounts& amounts, Row total, Row replaced) const;
    int column_of(const NamedAmounts& amounts, size_t i) const;
    void add_resources(const NamedAmounts& amounts, bool zeros_too);
    Amount to_amount(const NamedAmounts& amounts);
    Limit to_limit(const NamedAmounts& amounts);
    void widen();

    // configure.cpp
    Queue& create_queue(std::string_view path, bool is_leaf, bool dynamic);
    void apply_quota(Queue& queue, const Limit& guaranteed, const Limit& maximum);
    void apply_settings(Queue& queue, const QueueSettings& settings);
    void apply_tag_quota(Queue& queue, const QuotaSpec& quota);
    void plan_sweep();
    void sweep(Queue& queue);

    // limits.cpp
    void apply_limits(Queue& queue, const std::vector<LimitSpec>& limits);
    static const std::string* own_group(const App& app, std::string_view name);
    void open_accounts(App& app);
    void close_accounts(App& app);
    void count_in_limits(App& app, bool counted);
    void count_in_queues(App& app, bool counted);
    static Quota* full_queue_for(const App& app);
    static Quota* full_account_for(const App& app);
    bool may_run(App& app, Wait& wait);

    // ranking.cpp
    void rank(App& app);
    void rank(Queue& queue);
    void rank_path(App& app);
    void rank_path(Queue& leaf);
    void refresh_shares();
    void rebuild_orders();
    void wake(Ask& ask);
    void wake(App& app, Pass pass);
    void wake_app(App& app);
    void set_rank(App& app) const;

    // nodes.cpp
    void set_capacity(Node& node, Row capacity);
    void assign_name_rank(Node& node);
    double score(const Node& node) const;
    void reindex(Node& node, bool gained);
    void refresh_index();
    void evacuate(Node& node);
    const std::vector<Node*>& all_nodes();  // by name

    // ledger.cpp
    void move_to(Ask& ask, AskState state);
    void book_pending(Ask& ask, Sign sign);
    void book_node(Ask& ask, Sign sign, bool rescore);
    void book_usage(Ask& ask, Sign sign);
    void book_promise(Reservation& reservation, Sign sign);
    void book_preempting(Ask& ask, Sign sign);
    void book_held(Ask& ask, Sign sign);
    void add_resource_seconds(const Ask& ask, std::vector<double>& total) const;
    void book_resource_seconds(Ask& ask);
    void enqueue(Ask& ask);
    void dequeue(Ask& ask);
    void occupy(Ask& ask, Node& node);
    void vacate(Ask& ask);
    void charge(Ask& ask);
    void refund(Ask& ask, Detail why);
    void resize(Ask& ask, Row size);

    // applications.cpp
    Queue* nearest_queue(const AppRequest& request) const;
    Status check_gang(const AppRequest& request, const Queue& nearest, bool exists);
    App& create_app(std::string_view name, std::string_view queue, std::string_view user);
    void signal(App& app, AppEvent event);
    void note_creation_time(App& app, Time created);
    void after_allocation_ended(App& app, bool placeholder);
    void complete_if_idle(App& app);
    void on_state_timer(App& app);
    void detach(App& app);
    void retain_finished(App& app);
    void expire(App& app);

    // asks.cpp
    Ask& create_ask(App* app, std::string_view key, Row size);
    void describe(Ask& ask, const AskRequest& request);
    void destroy(Ask& ask);
    void place(Ask& ask, Node& node);
    void start(Ask& ask, bool replaces_placeholder);

    // constraints.cpp
    void set_traits(Ask& ask, std::string_view selector, const Traits& traits);
    void drop_constraints(Ask& ask);
    static Presence presence_of(const Ask& ask);
    void recount(Ask& ask) {
        if (ask.constraints) [[unlikely]]
            recount_constrained(ask);
    }
    void recount_constrained(Ask& ask);
    uint64_t gains_for(const Members& job) const;
    void count_in_domains(const Node& node, Sign sign);

    // releases.cpp
    void withdraw(Ask& ask, Detail why);
    void stop(Ask& ask, Detail why);
    void end_allocation(Ask& ask, Detail why);
    void ask_to_release(Ask& ask, ReleaseReason reason);
    void clear_asks(App& app);

    // schedule.cpp
    bool put_off();
    bool step();
    bool visit(Queue& queue, Pass pass);
    // A member that waits for no opening leaves the order until something wakes it.
    template <class T>
    void rest(Order<T>& order, T& member, const Wait& wait) {
        if (wait.empty()) return order.erase(member);
        order.sleep(member, wait, openings_.now());
    }
    auto helps(const Queue& queue) const {
        return [this, &queue](const Wait& wait, uint64_t checked) { return openings_.help(wait, checked, queue); };
    }

    // allocate.cpp
    enum class Visit : uint8_t { kActed, kBlocked, kNoNode };
    bool visit_pending(App& app, Wait& wait);
    bool visit_counting_failures(App& app, Wait& wait);
    Visit visit(Ask& ask, Wait& wait);
    void look_ahead(const Ask& ask) const;
    Node* usable_required_node(const Ask& ask) const;
    Visit visit_required(Ask& ask, Wait& wait);
    static Obstacle quota_obstacle(const App& app, Row size);
    Obstacle quota_obstacle(const Ask& ask) const { return quota_obstacle(*ask.app, size_of(ask)); }
    static Amount spoken_for(const Queue& queue, const Queue& leaf);
    Obstacle obstacle(const Ask& ask) const;
    void report_obstacle(Ask& ask, Obstacle obstacle);
    Node* find_room(const Ask& ask, const NodeFilter* filter = nullptr);
    Node* find_node_for(const Ask& ask);  // heeds holds
    Node* find_node_to_reserve(const Ask& ask);
    void wait_for_node(const Ask& ask, Wait& wait);
    void wait_for_neighbours(const Ask& ask, Wait& wait);
    bool may_reserve(const Ask& ask) const;
    bool is_beyond_guarantee(const Ask& ask) const;
    Time next_preemption(const Ask& ask) const;

    // scan.cpp
    Node* scan_for_room(const Ask& ask, const NodeFilter* filter) const;
    Node* scan_drained(const Ask& ask, const NodeFilter* filter) const;
    Node* scan_to_reserve(const Ask& ask) const;

    // reserve.cpp
    bool reserve(Ask& ask, Node& node);
    void unreserve(Ask& ask);
    void displace(Reservation& reservation);
    void wake(Attempt& attempt);
    bool visit_reservations(App& app, Wait& wait);
    bool visit(Attempt& attempt, Wait& wait);
    void wake_overdue_reservations();

    // gang.cpp
    void join_group(Ask& ask, std::string_view name);
    void record_placeholder(const Ask& placeholder, int64_t PlaceholderRecord::* count);
    void leave_group(Ask& ask);
    bool visit_swaps(App& app, Wait& wait);
    static bool may_replace(const Ask& task, Ask& placeholder) {
        return !task.constraints || suits_without(task, *placeholder.node, {&placeholder});
    }
    Node* find_node_instead_of(const Ask& task, const Ask& placeholder);
    void begin_swap(Ask& task, Ask& placeholder, Node& node);
    static bool may_finish_swap(Ask& placeholder);
    void finish_swap(Ask& placeholder, Detail why);
    void abort_swap(Ask& task);
    void release_placeholders(App& app);
    void on_placeholder_timeout(App& app);

    // whole_gang.cpp
    std::vector<Members> lineups(App& app);
    bool could_hold(const Node& node, const Ask& ask) const {
        return fits(size_of(ask), usable_[node.slot]) && may_run_on(ask, node);
    }
    Amount total_size(const Members& members) const;
    std::optional<std::vector<Placement>> fit_together(const Members& members);
    bool visit_gang(App& app, Wait& wait);

    // gang_preemption.cpp
    Time next_preemption(const Members& gang) const;
    std::optional<GangPlan> plan_preemption(const Members& gang);
    std::optional<GangPlan> plan_preemption_on(const Members& gang, const Packing& packing,
                                               const std::vector<Node*>* among);
    bool preempt_for(const Members& gang);
    void note_victim_gone(const Ask& victim);
    bool start_a_held_gang();
    void end_holding(App& app);
    void abort_holding(App& app);
    static Members eviction_unit(Ask& victim, const Members& chosen);

    // backfill.cpp
    bool visit_line(Queue& leaf);
    Visit visit_first_in_line(App& app, Wait& wait);
    bool may_lead(App& app, Wait& wait);
    Members members_to_hold_for(App& app, Wait& wait);
    bool could_ever_fit(const Members& job);
    static bool is_held_in_line(App& app);
    void wait_for_line(Queue& leaf, Wait& wait);
    void note_change(App& app);

    // holds.cpp
    void note_gain();
    void begin_hold(App& app, Members members);
    void drop_hold(Queue& leaf);
    void plan_holds();
    void track_endings(bool wanted);
    void expect_end(Ask& ask, Time ends);
    static bool came_later(const Ask& ask, const Hold& hold);
    bool binds(const Hold& hold, const Ask& ask) const;
    bool would_delay(const Hold& hold, const Ask& ask, const Node* node) const;
    const Hold* hold_against(const Ask& ask, const Node* node) const;
    bool could_pass_hold(const Wait& wait, const Queue& queue);
    Node* heed_holds(const Ask& ask, Node& first);
    void book_holds(const Ask& ask, const Node& node, Sign sign);

    // preempt.cpp
    bool preempt_for(Ask& ask);
    void evict(Ask& victim, std::string message);
    void evict_for(Ask& ask, std::span<Ask* const> victims);
    std::optional<Members> victims_on_required_node(const Ask& ask, Node& node) const;
    bool preempt_on_required_node(Ask& ask, Node& node);

    // quota_preemption.cpp
    void set_quota_deadline(Queue& queue, Time deadline);
    void review_quota_deadline(Queue& queue, const Limit& old_maximum, Time old_delay);
    void watch_quota_after_forced_charge(Queue& leaf);
    void preempt_over_quota(Queue& queue);
    size_t reclaim(Queue& queue, const Limit& excess);

    Options options_;
    Checks checks_;
    Time now_ = 0;
    uint64_t arrivals_ = 0;
    uint64_t arrivals_examined_ = 0;  // as of the last call of schedule()
    uint64_t version_ = 1;            // grows with each change that could alter the outcome of a preemption
    ptrdiff_t budget_ = 0;            // steps left in this call
    bool lightly_ = false;
    bool closed_ = false, index_stale_ = false, shares_stale_ = false;

    bool binpacking_ = false, preemption_ = true, quota_preemption_ = false;
    std::vector<std::pair<uint32_t, double>> weights_;  // by column, in name order

    ResourceNames resources_;
    Matrix capacity_, free_, sizes_;
    Matrix usable_;                        // of each node: its capacity less foreign allocations
    Amount total_capacity_, total_asked_;  // no sum exceeds these, so checking them rules out overflow

    Pool<Ask> asks_;
    Pool<Node> nodes_;
    Pool<App> apps_;
    Pool<Queue> queues_;
    Pool<Reservation> reservation_slots_;
    NameIndex ask_names_, app_names_, node_names_;
    std::map<std::string_view, Node*> nodes_by_name_, drained_nodes_;
    std::map<std::string_view, Queue*> queues_by_path_;  // so parents come before their children
    std::vector<Node*> node_list_;                       // the same nodes; emptied when they change
    std::vector<uint32_t> node_slots_;                   // of `node_list_`
    std::vector<uint8_t> promised_nodes_;                // by slot: reserved by an ask that has evicted for it
    Queue* root_ = nullptr;
    List<Reservation, &Reservation::in_partition> reservations_;  // oldest first
    List<App, &App::in_queue> finished_;
    size_t finished_count_ = 0;
    std::set<std::pair<Time, std::string_view>> quota_deadlines_;
    Amount largest_overdue_;        // no overdue reservation is larger
    bool overdue_at_risk_ = false;  // a quota may have run out of room for one

    // A gain is any change after which a gang or a hold may find room that it did not: never a mere placement.
    uint64_t gains_ = 1;
    uint64_t neighbour_gains_ = 0;  // changes of what rules count, placements included
    std::vector<Hold*> holds_;      // oldest first
    Endings endings_;               // every allocation, while any queue backfills
    bool tracks_endings_ = false;
    bool refused_by_hold_ = false;  // the last search found room, but only what a hold counts on
    std::vector<App*> holding_apps_;
    std::unordered_map<const Ask*, App*> awaited_by_;

    Selectors selectors_{nodes_by_name_};
    NodeIndex index_;
    Openings openings_;
    Neighbours neighbours_{selectors_, openings_, nodes_by_name_};
    Gate node_changes_, any_gain_, drained_gains_, gang_changes_, hold_ends_, holds_change_{nullptr, Gate::kHolds};
    Gate neighbour_gain_{nullptr, Gate::kNeighbours};  // opens with both kinds of gain
    Timers timers_;
    Timer sweep_timer_;
    Events events_;
    Decisions decisions_;
};

}  // namespace yk
