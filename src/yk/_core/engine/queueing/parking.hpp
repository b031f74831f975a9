// What blocked work waits for, and whether an opening since could end the wait.
#pragma once

#include "placement/node_search.hpp"

namespace yk {

// Could an opening later than `checked` end this wait of a member of `queue`?
bool could_end(Placer& placer, const Wait& wait, uint64_t checked, const Queue& queue);
inline auto helps(Placer& placer, const Queue& queue) {
    return [&](const Wait& wait, uint64_t checked) { return could_end(placer, wait, checked, queue); };
}

// The first member that is awake, or parked on something that has since opened.
template <class T, size_t Trees>
T* next_to_visit(Placer& placer, Order<T, Trees>& order, const Queue& queue) {
    return order.next(placer.state.wakes.now(), helps(placer, queue));
}
// A member that waits for no opening leaves the order until something wakes it.
template <class T, size_t Trees>
void rest(const WakeLog& wakes, Order<T, Trees>& order, T& member, const Wait& wait) {
    wait.empty() ? order.erase(member) : order.park(member, wait, wakes.now());
}

// A reservation closes a whole node, so it is not for asks that have a hold to respect.
bool may_reserve(const Placer& placer, const Ask& ask);

void wait_to_reserve(WakeLog& wakes, const Ask& ask, Wait& wait);
void wait_for_quota(WakeLog& wakes, WakeCondition& condition, const Ask& first, Row size, Wait& wait);

void note_refused_by_hold(const Ask& ask, Wait& wait);

// Call these straight after the search that failed.
void wait_for_node(Placer& placer, const Ask& ask, Found found, Wait& wait);
void wait_for_neighbours(WakeLog& wakes, const Ask& ask, Wait& wait);

}  // namespace yk
