#include "state/wake_log.hpp"

namespace yk {

void WakeLog::open(const Node& node) {
    if (!nodes_.empty() && nodes_.back().node == &node) nodes_.pop_back();
    if (nodes_.size() == kNodesListed) {
        unlisted_node_ = now_;
        nodes_.clear();
    }
    nodes_.push_back({&node, ++now_});
}

void WakeLog::list(WakeCondition& condition) {
    condition.opened = ++now_;
    if (!std::exchange(condition.listed, true)) conditions_[std::countr_zero(condition.bit)].push_back(&condition);
    open_bits_ |= condition.bit;
}

void WakeLog::forget(const Node& node) {
    std::erase_if(nodes_, [&](const OpenedNode& entry) { return entry.node == &node; });
}

void WakeLog::forget(Quota& quota) {
    forget(quota.room_freed);
    forget(quota.application_ended);
    forget(quota.keeper_left);
    forget(quota.room_taken);
}

void WakeLog::forget(WakeCondition& condition) {
    if (std::exchange(condition.listed, false)) std::erase(conditions_[std::countr_zero(condition.bit)], &condition);
}

void WakeLog::replace(WakeCondition& condition) {
    forget(condition);
    WakeCondition& stand_in = stand_ins_[std::countr_zero(condition.bit) - kQuotaBits];
    stand_in.bit = condition.bit;
    list(stand_in);
}

void WakeLog::clear() {
    for (; open_bits_; open_bits_ &= open_bits_ - 1) {
        std::vector<WakeCondition*>& conditions = conditions_[std::countr_zero(open_bits_)];
        for (WakeCondition* condition : conditions) condition->listed = false;
        conditions.clear();
    }
    nodes_.clear();
    unlisted_node_ = 0;
}

// Those of the whole partition open at nearly every step, and would wake all who shared a bit with them.
void WakeLog::assign_bit(WakeCondition& condition) {
    const std::array<const WakeCondition*, kOwnBits> own{&node_changes,   &any_gain,          &drained_gains,
                                                         &gang_changes,   &hold_ends,         &holds_change,
                                                         &neighbour_gain, &applications_full, &hold_lifted};
    const size_t place = std::ranges::find(own, &condition) - own.begin();
    condition.bit =
        uint64_t{1} << (place < kOwnBits                               ? kQuotaBits + kNeighbourBits + place
                        : condition.kind == WakeCondition::kNeighbours ? kQuotaBits + neighbour_bits_++ % kNeighbourBits
                                                                       : quota_bits_++ % kQuotaBits);
}

void WakeLog::wait_on(WakeCondition& condition, Row size, Wait& wait) {
    if (!condition.bit) assign_bit(condition);
    wait.conditions |= condition.bit;
    wait.is_restless |= &condition == &any_gain || &condition == &neighbour_gain;
    lower_to(condition.quota ? wait.quota_floor : wait.floor, size);
}

}  // namespace yk
