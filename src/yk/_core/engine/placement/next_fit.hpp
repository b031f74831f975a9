// Next fit: each member is first offered the node that took the last, so a packing takes about as many looks at nodes
// as there are members and nodes. Where first fit starts every shape at the first node, this goes round.
#pragma once

#include <list>

#include "placement/hosts.hpp"

namespace yk {

class NextFit {
  public:
    using Take = std::function<bool(Ask&, Node&)>;

    // A packing may take a few looks for each node and member. It counts any more in `extra_looks`, which all the tries
    // for one job share, and which has a limit.
    NextFit(const NodeTable& table, const NodeList& nodes, size_t members, Take take, ptrdiff_t& extra_looks);

    // False if no node takes it, or if the members so far have used up the looks that are allowed.
    bool place(Ask& member);

  private:
    // The nodes of one domain of the label that the members mind; without one, all.
    struct Lane {
        uint32_t domain;
        NodeList nodes = {};
        size_t next = 0;
    };
    // Lanes take turns, unless the members wish to be together. One that has had no node for a member is spent, and is
    // tried only after all the others.
    struct Turns {
        std::list<Lane> open, full;  // by the members' spread, until that eases
    };
    struct Lanes {
        Turns in_turn, spent;
        std::tuple<const Rule*, bool, uint64_t> full_by;  // that spread, whether it counts the members, and its easings
    };

    bool look(ptrdiff_t times = 1, ptrdiff_t weight = 1) {
        constexpr ptrdiff_t kMostExtraLooks = 1 << 23;
        return (own_looks_ -= times) >= 0 || (extra_looks_ += times * weight) <= kMostExtraLooks;
    }
    Lanes& lanes_for(const Ask& member, const DomainCounts* counter);
    NodeList offered_among(NodeList nodes);
    bool place_in(Lane& lane, Ask& member);

    const NodeTable& table_;
    const NodeList& nodes_;
    const Take take_;
    ptrdiff_t own_looks_;
    ptrdiff_t& extra_looks_;
    std::vector<bool> is_offered_;  // `nodes_` by slot, once needed
    // By the members' selector, the resources that they need, their label, and their rules if those have preferences.
    std::map<std::tuple<const Selector*, uint64_t, const DomainNumbers*, const Rules*>, Lanes> lanes_;
    std::set<const Rules*> preferring_;  // the nodes are sorted for only so many
};

}  // namespace yk
