// The open nodes in score order: a shallow B+ tree whose blocks know the largest free room below each entry.
// It is a filter in front of `evaluate`, and may say yes too often.
#pragma once

#include <bit>

#include "placement/evaluate.hpp"
#include "placement/fit_kernels.hpp"
#include "state/queue.hpp"
#include "state/resource_names.hpp"

namespace yk {

inline constexpr Rank kLastRank = ~Rank{0};

struct NodeBlock {
    Rough* column(size_t r) { return room.get() + r * kBlockSize; }
    NodeBlock& child(unsigned i) const { return *static_cast<NodeBlock*>(items[i]); }
    Node& node(unsigned i) const { return *static_cast<Node*>(items[i]); }

    // A leaf keeps the ranks of departed nodes as gaps, which later arrivals fill; an inner block has no gaps.
    uint32_t live = 0;
    bool is_leaf = true;
    bool loose = false;         // the parent's entry may overstate the room here
    bool bounds_known = false;  // least_room and most_capacity cover every node here
    NodeBlock* parent = nullptr;
    std::unique_ptr<Rough[]> room;
    Rank ranks[kBlockSize];  // ascending; of an inner block, lower bounds
    void* items[kBlockSize];
    uint64_t selector_bits[kBlockSize];  // inner blocks: of every node below, and perhaps more
    uint64_t changed[kBlockSize];        // inner blocks: the latest insertion below
    Amount least_room, most_capacity;
};

// A test of nodes. Unlike std::function it takes no memory from the heap for a few captures.
class NodeFilter {
  public:
    template <class Test>
        requires std::is_trivially_destructible_v<Test> && (sizeof(Test) <= 48)
    NodeFilter(Test test)
        : call_(
              [](const void* stored, const Node& node) -> bool { return (*static_cast<const Test*>(stored))(node); }) {
        new (stored_) Test(test);
    }
    NodeFilter(const NodeFilter&) = delete;

    bool operator()(const Node& node) const { return call_(stored_, node); }

    uint64_t layers = 0;  // of holds that it heeds: it refuses any node on which one of them cannot spare the size
    // Lets a search reuse what an earlier one learnt: equal filters refuse a shape the same unchanged nodes. For a
    // filter of holds it is the number of gains and the holds' bits. With zero first, it equals no other.
    FilterIdentity identity = {};

  private:
    bool (*call_)(const void*, const Node&);
    alignas(void*) std::byte stored_[48];
};

// Neighbours that refused a node still do, until one of their counts eases.
inline SearchCursor& cursor_of(const Shape& shape) {
    const uint64_t easings = easings_for(shape);
    if (shape.cursor.easings != easings) shape.cursor = {.easings = easings};
    return shape.cursor;
}

class NodeIndex {
  public:
    NodeIndex(const NodeTable& nodes, const ResourceNames& resources, bool vectorised);

    // Call after any change to a node, and for a new one first `rank_by_name`.
    void update(Node& node) {
        if (stale_) return;
        if (node.block) erase(node);
        if (node.open()) insert(node);
    }
    void rank_by_name(Node& node);
    // After a change to all nodes or columns, it must be refreshed before the next search.
    void invalidate() { stale_ = true; }
    bool is_stale() const { return stale_; }
    void refresh();

    // A layer is a further set of columns, with the room that one standing plan can spare. Held nodes are the emptiest,
    // so without it every search would have to look at them all. There are few layers, and a hold may get none.
    void add_layer(Hold& hold);
    void drop_layer(Hold& hold);

    // The first node in score order that takes the shape.
    Node* find(const Shape& shape);
    Node* find(const Shape& shape, const NodeFilter& filter);
    Node* find(const Shape& shape, const NodeFilter& filter, uint64_t selector_bits);
    bool has_room(Row size, uint64_t selector_bits, const NodeFilter* filter = nullptr);
    bool has_capacity(Row size, uint64_t selector_bits) const;
    // By name: the open nodes with that much room, all the drained ones, and `others`.
    NodeList list_with_room(Row size, const NodeList& others = {});

    // Call when a node's selector bits have changed.
    static void note_selectors(const Node& node);

    // The node that a search is likely to return after `ahead` others, if its block is the first.
    Node* coming(unsigned ahead) const;

    // The node that could hold the ask and that it most nearly fills; the first in score order among equals.
    Node* find_to_reserve(const Shape& shape);

    // How many nodes the searches have passed over since the last call.
    size_t take_refusals() { return std::exchange(refusals_, 0); }

    // For the audit: is the node where its rank puts it, under entries that cover its room?
    bool contains(const Node& node) const;

  private:
    struct Search {
        const Shape* shape;
        std::span<const Need> needs;
        uint64_t selector_bits;
        Rank from;
        uint64_t changed;
        const NodeFilter* filter = nullptr;
        uint64_t domain_bits =
            shape && shape->rules ? open_domain_bits(*shape) : kAnyNodeBit;  // a node needs one of these too

        bool admits(uint64_t bits) const { return (bits & selector_bits) && (bits & domain_bits); }
    };
    // The best nodes to reserve for one shape. They stay the best until a node is inserted or a rule eases.
    struct Shortlist {
        struct Entry {
            double misfit;
            Node* node;
        };
        double bound() const {
            return entries.size() < length ? std::numeric_limits<double>::infinity() : entries.back().misfit;
        }

        std::tuple<uint64_t, uint64_t, uint64_t> made_for = {};  // the shape's serial, its easings, and the insertions
        size_t length = 0;
        std::vector<Entry> entries;  // the best first
    };

    void count_columns();
    void reset();
    void widen();
    using Entry = std::pair<Rank, void*>;  // of a node or a block
    std::vector<Entry> fill_blocks(const std::vector<Entry>& entries, bool is_leaf);
    using Cells = std::span<const Rough>;  // one for each column
    Cells columns_of(const Node& node) const;
    void update_nodes_of(const Hold& hold);
    void insert(Node& node);
    void erase(Node& node);
    NodeBlock& new_block(bool is_leaf);
    unsigned insert_entry(NodeBlock& block, Rank rank, void* item, Cells room);
    void split(NodeBlock& block);
    void remove_block(NodeBlock& block);
    void move_entries(NodeBlock& to, unsigned to_position, NodeBlock& from, unsigned from_position,
                      unsigned count) const;
    static uint64_t selector_bits_of(const NodeBlock& block);
    Cells largest_room(NodeBlock& block) const;

    std::span<const Need> needs_of(Row size, uint64_t layers = 0);
    Node* search(NodeBlock& block, Rank end, const Search& query);
    void refresh_bounds(NodeBlock& leaf) const;
    bool has_capacity_below(NodeBlock& block, Row size, uint64_t selector_bits) const;
    uint32_t not_too_roomy(NodeBlock& leaf, Row size) const;
    void search_to_reserve(NodeBlock& block, const Shape& shape);

    const NodeTable& nodes_;
    const ResourceNames& resources_;
    FitKernel fit_;
    bool stale_ = false;
    size_t columns_ = 0;               // one for each resource, and as many again for each layer
    std::vector<const Hold*> layers_;  // null where unused
    NodeBlock* root_ = nullptr;
    uint64_t insertions_ = 0;
    size_t refusals_ = 0;
    std::vector<std::unique_ptr<NodeBlock>> blocks_;
    std::vector<NodeBlock*> spare_blocks_;
    Shortlist shortlist_;
    std::vector<Need> needs_;
    mutable std::vector<Rough> node_cells_, block_cells_;  // what `columns_of` and `largest_room` return
};

}  // namespace yk
