#include "trial.hpp"

namespace yk {

// Holds plan when first needed, which must not be in the middle of a trial.
Trial::Trial(Engine& engine) : engine_(engine) { engine.plan_holds(); }

Trial::~Trial() {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) book(*step, true);
}

void Trial::apply(const Step& step) {
    steps_.push_back(step);
    book(step, false);
    step.sign == kCharge ? supposition_.put(*step.ask, *step.node) : supposition_.remove(*step.ask);
    --engine_.budget_;
}

void Trial::book(const Step& step, bool undo) {
    Ask& ask = *step.ask;
    Node& node = *step.node;
    const Row size = engine_.size_of(ask);
    const Sign sign = undo ? Sign(-step.sign) : step.sign;
    for_each_quota(*ask.app, [&](Quota& quota) { add(quota.used, size, sign); });
    if (step.sign == kCharge) {
        engine_.book_holds(ask, node, sign);
    } else {
        ask.state = undo ? AskState::kRunning : AskState::kReleasing;
        ask.app->releasing -= ask.placeholder ? 0 : sign;
    }
    add(engine_.free_[node.slot], size, -sign);
    node.score = undo ? step.old_score : engine_.score(node);
    if (!node.block) return;
    engine_.index_.erase(node);
    engine_.index_.insert(node);
}

Node* Trial::find_node_for(const Ask& ask) {
    if (!ask.requires_node()) return engine_.find_node_for(ask);
    Node* node = engine_.usable_required_node(ask);
    return node && may_place(ask, *node) ? node : nullptr;
}

Node* Trial::find_node_among(const Ask& ask, const std::vector<Node*>& nodes) const {
    const auto found = std::ranges::find_if(nodes, [&](const Node* node) { return may_place(ask, *node); });
    return found == nodes.end() ? nullptr : *found;
}

bool Trial::may_place(const Ask& ask, const Node& node) const {
    return fits(engine_.size_of(ask), engine_.free_[node.slot]) && node.reservations.empty() && may_run_on(ask, node) &&
           suits(ask, node) && !engine_.hold_against(ask, &node);
}

std::vector<Placement> Trial::placements() const {
    std::vector<Placement> placed;
    for (const Step& step : steps_) {
        if (step.sign == kCharge) placed.push_back({step.ask, step.node});
    }
    return placed;
}

}  // namespace yk
