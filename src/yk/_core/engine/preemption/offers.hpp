// The nodes that a plan of evictions could give the next member of a job, cheapest first.
#pragma once

#include <queue>

#include "placement/evaluate.hpp"
#include "preemption/cost.hpp"

namespace yk {

// A node, with a lower bound on the cost of making room there for one more member. At equal cost, a node comes first if
// it is not held and no task is leaving it.
struct Offer {
    bool operator<(const Offer& other) const {
        if (const auto order = cost <=> other.cost; order != 0) return order > 0;
        return std::tie(is_contested, score, name_rank) > std::tie(other.is_contested, other.score, other.name_rank);
    }

    Cost cost;
    bool is_contested;
    Node* node;
    const Shape* shape;  // for which it was made
    double score = node->score;
    uint64_t name_rank = node->name_rank;
    int bounds = 0;  // how many closer looks the cost has had
};
struct Offers : std::priority_queue<Offer, LargeVector<Offer>> {
    using priority_queue::priority_queue;
    std::span<const Offer> all() const { return c; }  // in no order
};

// Walks the nodes' lists of tasks side by side, so that their cache misses overlap.
inline void prefetch_tasks(std::span<const Offer> offers) {
    std::vector<const Ask*> tasks;
    for (const Offer& offer : offers) {
        if (offer.cost.tasks && !offer.node->asks.empty()) tasks.push_back(offer.node->asks.front());
    }
    for (size_t i = 0; i < tasks.size(); ++i) {
        if (const Ask* next = tasks[i]->on_node.next) prefetch<sizeof(Ask)>(tasks.emplace_back(next));
        if (tasks[i]->app) prefetch<3 * kCacheLine>(tasks[i]->app);
        prefetch<2 * kCacheLine>(tasks[i]->shape);
    }
}

// Offers that neighbours have ruled out, until the placing of other members eases a rule. A spread eases every few
// members and fills up again, so its offers wait by domain, and only those that would come first are taken up again.
class RuledOut {
  public:
    explicit RuledOut(const Shape& shape) : shape_(&shape), easings_(easings_for(shape)) {}

    void add(const Offer& offer) { others_.push_back(offer); }
    // False, and nothing is added, unless a spread has no place in the node's domain.
    bool add_if_domain_is_full(const Offer& offer) {
        const std::optional<SpreadDomain> domain = full_domain(*shape_, *offer.node);
        if (domain) by_domain_[*domain].push(offer);
        return domain.has_value();
    }

    const std::vector<Offer>& others() const { return others_; }
    void for_each_in_a_full_domain(auto visit) const {
        for (const auto& [_, waiting] : by_domain_) std::ranges::for_each(waiting.all(), visit);
    }

    // What other rules have ruled out goes back to `offers`. Returns how many those are.
    size_t turn_to(const Shape& shape, Offers& offers) {
        if (shape.rules == shape_->rules) return 0;
        const size_t before = offers.size();
        for (const Offer& offer : others_) offers.push(offer);
        for (auto& [_, waiting] : by_domain_) {
            for (; !waiting.empty(); waiting.pop()) offers.push(waiting.top());
        }
        *this = RuledOut(shape);
        return offers.size() - before;
    }

    // After a placement. Returns the nodes that need a new offer.
    NodeList ease() {
        if (const uint64_t easings = easings_for(*shape_); std::exchange(easings_, easings) == easings) return {};
        std::vector<Eased> eased;
        for (auto& entry : by_domain_) {
            if (!entry.second.empty()) eased.push_back({entry.second.top(), &entry});
        }
        eased_ = std::priority_queue<Eased>(std::less<Eased>(), std::move(eased));
        NodeList nodes;
        for (const Offer& offer : std::exchange(others_, {})) nodes.push_back(offer.node);
        return nodes;
    }

    // Afterwards no offer of a domain that may have a place is better than the first of `offers`.
    void give_back(Offers& offers) {
        while (!eased_.empty() && (offers.empty() || !(eased_.top().best < offers.top()))) {
            auto* const entry = eased_.top().entry;
            auto& [domain, waiting] = *entry;
            eased_.pop();
            if (full_domain(*shape_, *waiting.top().node) == domain) continue;
            offers.push(waiting.top());
            waiting.pop();
            if (!waiting.empty()) eased_.push({waiting.top(), entry});
        }
    }

  private:
    struct Eased {
        bool operator<(const Eased& other) const { return best < other.best; }

        Offer best;
        std::pair<const SpreadDomain, Offers>* entry;
    };

    const Shape* shape_;
    uint64_t easings_;
    std::map<SpreadDomain, Offers> by_domain_;
    std::priority_queue<Eased> eased_;
    std::vector<Offer> others_;
};

// What is left for the next member.
struct Market {
    Offers offers;
    RuledOut ruled_out;
};

}  // namespace yk
