// Next fit: each member is first offered the node that took the last, so a packing takes about as many looks at nodes
// as there are members and nodes. Where first fit starts every shape at the first node, this goes round.
#pragma once

#include <list>

#include "placement/hosts.hpp"

namespace yk {

class NextFit {
  public:
    using Take = std::function<bool(Ask&, Node&)>;

    NextFit(const NodeTable& table, const NodeList& nodes, size_t members, Take take);

    // False if no node takes it, or if the members so far have used up the looks that are allowed.
    bool place(Ask& member);

  private:
    // The nodes of one domain of a spread; without a spread, all.
    struct Lane {
        std::optional<std::string_view> domain;
        NodeList nodes = {};
        size_t next = 0;
    };
    // Lanes take turns. One that has had no node for a member is spent, and is tried only after all the others.
    struct Lanes {
        std::list<Lane> in_turn, spent;
    };

    Lanes& lanes_for(const Ask& member);
    NodeList offered_among(NodeList nodes);
    bool place_in(Lane& lane, Ask& member);

    const NodeTable& table_;
    const NodeList& nodes_;
    const Take take_;
    ptrdiff_t looks_left_;
    std::vector<bool> is_offered_;  // `nodes_` by slot, once needed
    // By the members' selector, their spread, and their rules if those have preferences.
    std::map<std::tuple<const Selector*, const DomainCounts*, const Rules*>, Lanes> lanes_;
};

}  // namespace yk
