// How things come, change and go. Each group is defined in the file that its heading names.
#pragma once

#include "ledger/ledger.hpp"
#include "queueing/accounts.hpp"
#include "queueing/ranking.hpp"

namespace yk {

// resources.cpp
void add_resources(Ledger& ledger, const NamedAmounts& amounts, bool zeros_too);
Amount to_amount(Ledger& ledger, const NamedAmounts& amounts);
Limit to_limit(Ledger& ledger, const NamedAmounts& amounts);

// Call before a command reads any row: at the limit, it frees the columns that nothing uses, and so moves the others.
void make_columns_for(Ledger& ledger, const NamedAmounts& amounts, bool zeros_too = false);
std::set<std::string> resources_in_use(const State& state);
void free_unused_resources(Ledger& ledger);
void free_made_up_resources(Ledger& ledger);
void set_device_resources(Ledger& ledger, const Names& wanted);  // they have columns already

// configure.cpp
bool can_configure(const State& state, const PartitionSpec& spec);
void configure(Ledger& ledger, const PartitionSpec& spec);
void rebuild(Ledger& ledger);  // all that follows from the state: the index, the orders and the holds' plans
void close(Ledger& ledger);

// queues.cpp
Queue& create_queue(State& state, std::string_view path, bool is_leaf, bool dynamic);
void apply_quota(Ledger& ledger, Queue& queue, const Limit& guaranteed, const Limit& maximum);
void take_up_settings(Ledger& ledger, Queue& queue);  // works out what follows from its own and its parent's
void apply_settings(Ledger& ledger, Queue& queue, const QueueSettings& settings);
void apply_tag_quota(Ledger& ledger, Queue& queue, const QuotaSpec& quota);
void plan_sweep(State& state);
void sweep(State& state, Queue& queue);

// nodes.cpp
Status add_node(Ledger& ledger, const NodeRequest& request);
Status resize_node(Ledger& ledger, Node& node, const NamedAmounts& capacity);
void label_node(Ledger& ledger, Node& node, std::string_view labels);
void review_suitability(Ledger& ledger, Node& node);  // after a change to its labels or its devices
void drain_node(Ledger& ledger, Node& node, bool drained);
void remove_node(Ledger& ledger, Node& node);

// devices.cpp
Status check_device_counts(const State& state, const NamedAmounts& capacity, const Node* node);
std::string objection_to_devices(const State& state, const Names& wanted);  // empty if there is none
void list_devices(Ledger& ledger, Node& node);                              // to suit its capacity
Status update_device(Ledger& ledger, Node& node, const DeviceRequest& request);
// The devices that the request names, and of other resources those that the `known` ask has there.
Status read_held_devices(const State& state, const AskRequest& request, const Node* node, const Ask* known,
                         DeviceSet& held);
void move_to_devices(Ledger& ledger, Ask& task, const DeviceSet& held);

// domains.cpp
void move_to_its_domain(Ledger& ledger, Node& node);  // after a change of labels
void set_topology(Ledger& ledger, const std::vector<std::string>& levels);

// applications.cpp
enum class AppEvent : uint8_t { kRun, kComplete, kFail, kResume };
Status add_application(Ledger& ledger, const AppRequest& request);
App& create_app(State& state, const AppRequest& request);
void record_rejection(State& state, const AppRequest& request, std::string_view reason);
void remove_application(Ledger& ledger, App& app);
void signal(Ledger& ledger, App& app, AppEvent event);
void after_allocation_ended(Ledger& ledger, App& app, bool placeholder);  // may finish the application
void complete_if_idle(Ledger& ledger, App& app);
void on_state_timer(Ledger& ledger, App& app);

// asks.cpp
Status put_ask(Ledger& ledger, const AskRequest& request);
Status put_foreign(Ledger& ledger, const AskRequest& request);
void constrain(Ledger& ledger, Ask& ask, const Traits& traits);
Ask& create_ask(Ledger& ledger, App* app, const AskRequest& request, Row size, uint32_t key_hash);
void destroy(Ledger& ledger, Ask& ask);
void place(Ledger& ledger, const Placement& placement);
inline void place(Ledger& ledger, Ask& ask, Node& node) { place(ledger, ledger.placer.on(ask, node)); }
enum class Start : uint8_t { kPlaced, kSwapped, kRecovered };
void start(Ledger& ledger, Ask& ask, Start how);

// releases.cpp
void release(Ledger& ledger, Ask& ask, bool failed);
void release_all(Ledger& ledger, App& app);
Status confirm(Ledger& ledger, Ask& ask);
Status hand_back(Ledger& ledger, Ask& ask, bool bar_node);
void withdraw(Ledger& ledger, Ask& ask, Detail why);
void stop(Ledger& ledger, Ask& ask, const Cause& cause);
void ask_to_release(Ledger& ledger, Ask& ask, const Cause& cause, uint8_t timeout_doublings = 0);
void give_up_on(Ledger& ledger, Ask& victim);
void clear_asks(Ledger& ledger, App& app, const Cause& cause);

// swaps.cpp
void join_group(Ask& ask, std::string_view name);
void leave_group(Ask& ask);
void begin_swap(Ledger& ledger, Ask& task, Ask& placeholder, Node* node);  // no node: in the placeholder's place
bool may_finish_swap(Placer& placer, Ask& placeholder);
void finish_swap(Ledger& ledger, Ask& placeholder, Detail why);
void abort_swap(Ledger& ledger, Ask& task);
void release_placeholders(Ledger& ledger, App& app);
void set_placeholder_timer(State& state, App& app);
void on_placeholder_timeout(Ledger& ledger, App& app);

// claims.cpp
Claim& create_claim(Ledger& ledger, const Members& members, const Members& victims);
void begin_claim(Ledger& ledger, const Plan& plan);
Members end_claim(Ledger& ledger, Claim& claim);
// `tried` is when its members count as having last tried to evict.
void abort_claim(Ledger& ledger, Claim& claim, Time tried = kLongAgo);

// control.cpp
Status set_priority(Ledger& ledger, Ask& ask, int32_t priority);
void set_paused(Ledger& ledger, App& app, bool paused);
void set_disruption_budget(Ledger& ledger, std::string_view name, std::string_view tasks, int64_t allowed);
bool remove_disruption_budget(Ledger& ledger, std::string_view name);
Status restore_past_use(Ledger& ledger, const PastUseRequest& request);

}  // namespace yk
