// The keys that order queues and applications, and the waking of parked work.
//
// Each member of an order has a stored key. Keys change only here, and each member is moved as soon as its key has
// changed, so an order is always sorted.
#pragma once

#include "placement/transaction.hpp"
#include "state/state.hpp"

namespace yk {

struct Placer;

void set_rank(App& app);
// Ranks the application's queues as if it had `size` more pending. The orders are not sorted again, so they must not be
// walked until the transaction has ended.
void suppose_pending(Transaction& transaction, Placer& placer, const App& app, Row size);
void rank(App& app);
void rank(State& state, Queue& queue);
// Behind all its siblings, until it is next ranked.
void rank_last(Queue& queue);
// The rank that it would have if its share were measured in this resource.
Rank rank_in(const State& state, const Queue& queue, int measure);
// Call after any change to what the application holds or asks for.
void rank_path(State& state, App& app);
// While it lives, a run of changes in one leaf ranks the queues once, at its end. No order of queues may be walked.
class RankingBatch {
  public:
    explicit RankingBatch(State& state);
    RankingBatch(const RankingBatch&) = delete;
    ~RankingBatch();

  private:
    State& state_;
};

// Shares depend on the size of the cluster, so any number of node changes cost one refresh.
void refresh_shares(State& state);
// At the start of each call of the loop: budgets run out and come back, and at each tick past use moves the orders.
void refresh_past_use(State& state);
// Ranks everything afresh and wakes it.
void rebuild_orders(State& state);
// Any change to a gang, or to a job in a line, may change what it needs or where it stands.
void note_change(State& state, App& app);

void wake(App& app, Pass pass);
void wake(App& app);
void wake(Ask& ask);
void wake(Attempt& attempt);
// In every pass in which it has a part, after a change to the ask itself.
void wake_changed(Ask& ask);

}  // namespace yk
