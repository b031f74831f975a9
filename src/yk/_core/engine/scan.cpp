// The node searches done the plain way: for drained nodes, for the audit, and for tests to hold the index against.
#include "engine.hpp"

namespace yk {

Node* Engine::scan_for_room(const Ask& ask, const NodeFilter* filter) const {
    Node* best = nullptr;
    for (const auto& [_, node] : nodes_by_name_) {
        if (!node->open() || !suits(ask, *node) || !fits(size_of(ask), free_[node->slot])) continue;
        if ((!best || node->score < best->score) && (!filter || (*filter)(*node))) best = node;
    }
    return best;
}

Node* Engine::scan_drained(const Ask& ask, const NodeFilter* filter) const {
    Node* best = nullptr;
    for (const auto& [_, node] : drained_nodes_) {
        if (!node->reservations.empty() || !fits(size_of(ask), free_[node->slot]) || !suits(ask, *node)) continue;
        if ((!best || node->score < best->score) && (!filter || (*filter)(*node))) best = node;
    }
    return best;
}

Node* Engine::scan_to_reserve(const Ask& ask) const {
    Node* best = nullptr;
    std::pair<double, double> best_key;
    for (const auto& [_, node] : nodes_by_name_) {
        if (!node->open() || !suits(ask, *node) || !fits(size_of(ask), capacity_[node->slot])) continue;
        const std::pair key{misfit(size_of(ask), free_[node->slot], resources_), node->score};
        if (best && !(key < best_key)) continue;
        best = node;
        best_key = key;
    }
    return best;
}

}  // namespace yk
