// The open nodes in score order: a shallow B+ tree whose blocks know the largest free room below each entry.
#pragma once

#include <bit>
#include <functional>

#include "fit_kernels.hpp"
#include "matrix.hpp"
#include "resource_names.hpp"
#include "rules.hpp"

namespace yk {

inline constexpr Rank kLastRank = ~Rank{0};

struct NodeBlock {
    int64_t* column(size_t r) { return room.get() + r * kBlockSize; }
    NodeBlock& child(unsigned i) const { return *static_cast<NodeBlock*>(items[i]); }
    Node& node(unsigned i) const { return *static_cast<Node*>(items[i]); }

    // A leaf keeps the ranks of departed nodes as gaps, which later arrivals fill; an inner block has no gaps.
    uint32_t live = 0;
    bool is_leaf = true;
    bool loose = false;         // the parent's entry may overstate the room here
    bool bounds_known = false;  // least_room and most_capacity cover every node here
    NodeBlock* parent = nullptr;
    std::unique_ptr<int64_t[]> room;
    Rank ranks[kBlockSize];  // ascending; of an inner block, lower bounds
    void* items[kBlockSize];
    uint64_t selector_bits[kBlockSize];  // inner blocks: of every node below, and perhaps more
    uint64_t changed[kBlockSize];        // inner blocks: the latest insertion below
    Amount least_room, most_capacity;
};

using NodeFilter = std::function<bool(const Node&)>;

// How far an ask is from filling `room`: the lowest is the node to reserve.
double misfit(Row size, Row room, const ResourceNames& resources);

class NodeIndex {
  public:
    NodeIndex(const Matrix& free, const Matrix& capacity, const ResourceNames& resources, bool vectorised);

    // Empties the index, and sizes it for the resources now known.
    void reset();
    void insert(Node& node);
    void erase(Node& node);

    // The first node in score order with room for the ask.
    Node* find(const Ask& ask, Row size);
    Node* find(const Ask& ask, Row size, const NodeFilter& filter);
    bool has_room(Row size, uint64_t selector_bits, const NodeFilter* filter = nullptr);
    bool has_capacity(Row size, uint64_t selector_bits) const;

    // Call when a node's selector bits have changed.
    static void note_selectors(const Node& node);

    // The node that a search is likely to return after `ahead` others, if its block is the first.
    Node* coming(unsigned ahead) const;

    // The node that could hold the ask and that it most nearly fills; the first in score order among equals.
    Node* find_to_reserve(const Ask& ask, Row size);

    // For the audit: is the node where its rank puts it, under entries that cover its room?
    bool holds(const Node& node) const;

  private:
    // Asks of one size, selector and state of their neighbours share a shape. No node before `rank` fits it, unless
    // inserted after `changed`.
    struct Shape {
        Amount size;
        uint64_t selector = 0;
        std::vector<uint64_t> neighbours;
        Rank rank = 0;
        uint64_t changed = 0;
        uint64_t unreservable = 0;  // no node up to this insertion could be reserved
    };
    struct Search {
        const Ask* ask;
        std::span<const Need> needs;
        uint64_t selector_bits;
        Rank from;
        uint64_t changed;
        const NodeFilter* filter = nullptr;
    };
    struct Reserving {
        const Ask* ask;
        Row size;
        Node* best;
        double misfit;
        uint64_t changed;
    };

    NodeBlock& new_block(bool is_leaf);
    unsigned insert_entry(NodeBlock& block, Rank rank, void* item, Row room);
    void split(NodeBlock& block);
    void remove_block(NodeBlock& block);
    void move_entries(NodeBlock& to, unsigned to_position, NodeBlock& from, unsigned from_position,
                      unsigned count) const;
    static uint64_t selector_bits_of(const NodeBlock& block);
    Amount largest_room(NodeBlock& block) const;

    Shape& shape_of(Row size, const Ask& ask);
    std::span<const Need> needs_of(Row size);
    Node* search(NodeBlock& block, Rank end, const Search& query);
    void refresh_bounds(NodeBlock& leaf) const;
    bool has_capacity_below(NodeBlock& block, Row size, uint64_t selector_bits) const;
    void search_to_reserve(NodeBlock& block, Reserving& query);

    const Matrix& free_;
    const Matrix& capacity_;
    const ResourceNames& resources_;
    FitKernel fit_;
    size_t columns_ = 0;
    NodeBlock* root_ = nullptr;
    uint64_t insertions_ = 0;
    std::vector<std::unique_ptr<NodeBlock>> blocks_;
    std::vector<NodeBlock*> spare_blocks_;
    std::vector<std::unique_ptr<Shape>> shapes_;  // a cache, by hash
    // Among neighbours a lost shape costs a test of every node, so those do not compete for places.
    std::unordered_map<uint64_t, std::unique_ptr<Shape>> shapes_among_neighbours_;
    std::array<Need, kMaxResources> needs_;
    std::vector<uint64_t> neighbours_;
};

}  // namespace yk
