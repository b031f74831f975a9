// The only code that moves amounts. Each book_ function serves both directions, so a refund mirrors its charge.
// It keeps the node index, the counts of neighbours and the orders in step, and wakes what a refund may let in.
#pragma once

#include "placement/node_search.hpp"

namespace yk {

struct Ledger {
    void move_to(Ask& ask, AskState next);
    void enqueue(Ask& ask);
    void dequeue(Ask& ask);  // the caller ranks the application's path, once it has made its other changes
    void occupy(const Placement& placement);
    void vacate(Ask& ask);
    void charge(Ask& ask);              // it already occupies its node
    void refund(Ask& ask, Detail why);  // frees the node too
    void resize(Ask& ask, Row size);
    // Call after any change to a node; `gained` if it may now take an ask that it would have refused.
    void reindex(Node& node, bool gained);
    void drop_hold(Queue& leaf);

    void book_pending(Ask& ask, Sign sign);
    void book_node(Ask& ask, Sign sign, bool rescore);
    void book_devices(Ask& ask, Sign sign);
    void book_domain(App& app, const Node& node, Sign sign);  // domains.cpp
    void book_usage(Ask& ask, Sign sign);
    void book_release(Ask& ask, Sign sign);
    void book_claim(Ask& ask, Sign sign);
    void book_promise(Reservation& reservation, Sign sign);
    void book_resource_seconds(Ask& ask);

    // reservations.cpp. One record serves the ask, its application, the node and the partition, and ends in one place.
    bool reserve(Ask& ask, Node& node);
    void unreserve(Ask& ask);
    void displace(Reservation& reservation);
    void promise(Reservation& reservation);
    bool are_overdue_at_risk() const {
        return overdue.at_risk || state.queues.has_new_keeper ||
               (overdue.kept_at && overdue.kept_at != state.wakes.gains);
    }
    void wake_overdue_reservations();

    State& state;
    Placer& placer;
    Pool<Reservation> reservations = {};
    Pool<Claim> claims = {};
    struct {
        Amount largest{kLanes};           // no overdue reservation is larger
        bool at_risk = false;             // a quota may have run out of room for one
        std::optional<uint64_t> kept_at;  // the gains at the last check, if a keeper could then come to bind one
    } overdue = {};
};

}  // namespace yk
