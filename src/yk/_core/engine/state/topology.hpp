// The tree that the labels of `yk.topology` make of the nodes: the partition, its blocks, their racks.
#pragma once

#include <map>
#include <memory>

#include "state/requests.hpp"
#include "state/shape.hpp"

namespace yk {

struct Node;
class Topology;
using NodeList = std::vector<Node*>;

// The depth of a level that the configuration does not have. No domain lies there.
inline constexpr uint32_t kUnknownLevel = UINT32_MAX;

struct Domain {
    // The one that it is part of at that depth. Null if it is itself wider.
    const Domain* at(uint32_t wanted) const {
        const Domain* domain = this;
        while (domain->depth > wanted) domain = domain->parent;
        return domain->depth == wanted ? domain : nullptr;
    }
    // The nodes that lack a level's label gather in a domain without a name, which is no place to keep a gang in.
    bool is_real() const { return !parent || !name.empty(); }
    std::string path() const { return depth > 1 ? parent->path() + '/' + name : name; }

    Domain* parent = nullptr;
    uint32_t depth = 0;
    uint32_t size = 0;  // in nodes
    std::string name;
    std::map<std::string, std::unique_ptr<Domain>, std::less<>> children;
    // Set when the tree is laid out. A domain's parts are its children or, at the narrowest level, its nodes.
    uint32_t position = 0;  // in its level
    uint32_t first_part = 0;
    NodeList nodes;  // along the topology
};

// By the names on their paths, which are equally long.
bool comes_before(const Domain& a, const Domain& b);

// What an application asks of the topology, and where its tasks are.
struct GangTopology {
    bool operator==(const GangTopology&) const = default;
    uint32_t tasks_in(const Domain& domain) const {
        const auto entry = tasks.find(&domain);
        return entry == tasks.end() ? 0 : entry->second;
    }
    // Has it tasks that the next must join?
    bool is_anchored() const { return confinement.depth ? confinement.domain != nullptr : !tasks.empty(); }
    void count(const Domain& narrowest, Sign sign);
    // Finds its levels, and forgets its tasks.
    void resolve(const Topology& topology);
    // The domains at that depth that have any of its tasks, those with most first.
    std::vector<const Domain*> homes(uint32_t depth) const;
    const Domain* home() const;  // the first of those at the required level, if any

    std::string required, preferred;  // names of levels; either may be empty
    Confinement confinement = {};
    uint32_t preferred_depth = 0;                  // never less than the required one
    std::map<const Domain*, uint32_t> tasks = {};  // those that have room on a node, in each real domain below the root
    uint32_t counted = 0;                          // those, anywhere
};

class Topology {
  public:
    const std::vector<std::string>& levels() const { return levels_; }  // the widest first
    uint32_t depth() const { return static_cast<uint32_t>(levels_.size()); }
    uint32_t depth_of(std::string_view level) const;  // 0 for no level
    // A level that an application names must exist, and it cannot prefer a wider one than it requires.
    Status check(const AppRequest& request) const;
    // Starts an empty tree, and returns the old one.
    std::unique_ptr<Domain> set_levels(std::vector<std::string> levels);

    // Returns the narrowest domain for a node with these labels.
    Domain& enter(const Labels& labels);
    void leave(Domain& narrowest);
    bool is_labelled_for(const Domain& narrowest, const Labels& labels) const;

    // The rest hold once it has been laid out, and until a node enters or leaves. See NodeTable::domains.
    void lay_out(const NodeList& by_name) const;
    bool is_laid_out() const { return !tiers_.empty(); }
    uint64_t layout() const { return layouts_; }
    const std::vector<Domain*>& tier(uint32_t depth) const;

  private:
    std::string_view name_below(const Domain& parent, const Labels& labels) const;

    std::vector<std::string> levels_;
    std::unique_ptr<Domain> root_ = std::make_unique<Domain>();
    mutable std::vector<std::vector<Domain*>> tiers_;  // by depth
    mutable uint64_t layouts_ = 0;
};

}  // namespace yk
