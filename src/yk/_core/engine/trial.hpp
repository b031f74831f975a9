// Placements and evictions made on trial. The ordinary searches see them, and all are undone when the trial ends.
#pragma once

#include "engine.hpp"

namespace yk {

class Trial {
  public:
    explicit Trial(Engine& engine);
    Trial(const Trial&) = delete;
    ~Trial();

    void place(Ask& ask, Node& node) { apply({&ask, &node, kCharge, node.score}); }
    void evict(Ask& victim) { apply({&victim, victim.node, kRefund, victim.node->score}); }

    // Where the ordinary pass would put the ask, were it not to displace anything.
    Node* find_node_for(const Ask& ask);
    Node* find_node_among(const Ask& ask, const std::vector<Node*>& nodes) const;
    bool may_place(const Ask& ask, const Node& node) const;

    std::vector<Placement> placements() const;

  private:
    struct Step {
        Ask* ask;
        Node* node;
        Sign sign;
        double old_score;
    };

    void apply(const Step& step);
    void book(const Step& step, bool undo);

    Engine& engine_;
    std::vector<Step> steps_;
    Supposition supposition_;
};

}  // namespace yk
