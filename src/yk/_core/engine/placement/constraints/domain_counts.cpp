#include "placement/constraints/domain_counts.hpp"

namespace yk {

std::string attachment(const Node& node, std::string_view value) {
    return std::string(node.name).append(1, kEndOfItem).append(value);
}

// A task that has yet to start is company for nobody, and one that is going no longer weighs on a spread.
bool DomainCounts::tally(const Ask& task, Presence presence, Sign sign) {
    const Node* node = presence.node;
    if (!node || (kind == kTogether && (presence.stage == Stage::kArriving || presence.stage == Stage::kNominated)))
        return false;
    if (kind == kSpread && (presence.stage == Stage::kLeaving || !domains->nodes->includes(*node))) return false;
    if (kind == kAttach) {
        for (const auto& [name, value] : task_labels(task.constraints->labels)) {
            if (name != across) continue;
            const auto entry = attached.try_emplace(attachment(*node, value)).first;
            if ((entry->second += sign) == (sign == kCharge)) counts.add(node->slot, sign);
            if (entry->second == 0) attached.erase(entry);
        }
        return true;
    }
    const uint32_t domain = domain_of(*node);
    if (!domain) return false;
    if (kind == kSpread && presence.stage == Stage::kNominated) {
        nominated.add(domain, sign);
        return sign == kRefund;
    }
    const int64_t floor = kind == kSpread ? emptiest() : 0, count = counts.add(domain, sign);
    if (kind == kTogether) return sign == kCharge ? count == 1 : counts.size() == 0;
    if (kind != kSpread) return count == 0;
    if (count) ++levels[count];
    if (const int64_t old = count - sign; old && --levels[old] == 0) levels.erase(old);
    return sign == kRefund || emptiest() > floor;
}

}  // namespace yk
