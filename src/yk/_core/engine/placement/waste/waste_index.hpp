// Finds the open node on which a shape wastes least, without valuing every node for every ask.
//
// Nodes in equal states form a *group*, which never changes: a node that does moves to another. A node whose room is
// like no other that came lately is a group by itself, which saves looking for its equals. Each size keeps a
// *ranking* of its best groups, and when it is next asked for values only those that have appeared since. All of this
// is a cache, so the answer is that of a scan.
#pragma once

#include <set>

#include "placement/node_index.hpp"
#include "placement/waste/valuer.hpp"

namespace yk {

class WasteIndex {
  public:
    WasteIndex(const State& state, Valuer& valuer)
        : state_(state), valuer_(valuer), fit_(choose_fit_kernel(state.options.vectorised)) {}

    // After a change to the configuration or the columns.
    void invalidate();
    // The first by name among equals. The node index must be fresh.
    Node* find(const Shape& shape, const NodeFilter* filter);
    size_t take_refusals() { return std::exchange(refusals_, 0); }  // since the last call
    // For the audit: is the node in the group of its state if it has room to offer, and else in none?
    bool is_in_place(const Node& node);

  private:
    struct Hash {
        size_t operator()(const std::vector<int64_t>& cells) const { return hash_cells(cells); }
    };
    struct ByName {
        bool operator()(const Node* a, const Node* b) const { return a->name_rank < b->name_rank; }
    };
    using Nodes = std::set<Node*, ByName>;
    struct Group {
        uint32_t slot = 0, row = 0, hash = 0;
        NodeState key;  // the state, then the selector bits
        Nodes nodes;
        Nodes::iterator first_open;  // if its row has the current mark, neighbours rule out all before this one
    };
    struct Membership {
        Group* group = nullptr;
        Nodes::iterator place;
        std::optional<uint32_t> lone_row;  // in place of those
    };

    using Entry = WasteOfRow;
    static constexpr Waste kUnbounded = kDoesNotFit - 1;
    // It has every row below `seen` that wastes at most `bound`. Only those that waste less than `front_bound` are
    // kept in order, since most of the others are gone before their turn.
    struct Ranking {
        Valuer::Tasks tasks;
        size_t depth = 0;                          // how many entries it keeps at least
        std::vector<Entry> front = {}, rest = {};  // the best is the last of `front`
        Waste front_bound = 0, bound = kUnbounded;
        size_t front_depth = 0;
        uint32_t seen = 0;
        bool is_in_use = true;  // since the rows were last compacted
    };

    bool is_of_use(const Node& node) const { return node.open() && floor_ && fits(*floor_, node.free); }
    void lower_floor(Row size);
    void refresh();
    void regroup(std::span<Node* const> nodes);
    void join(Node& node);
    void read_key(const Node& node);
    Group& group_of(Node& node);
    uint32_t append_row(Group* group, Node& node);
    std::span<Entry> list_hosts(const Shape& shape, uint32_t first);
    const Node& member_of(uint32_t row) const {
        return lone_nodes_[row] ? *lone_nodes_[row] : **owners_[row]->nodes.begin();
    }
    void appraise(std::span<const uint32_t> rows);
    void drop_row(uint32_t row);
    void compact();
    void close_up_blocks(std::span<const uint32_t> kept);
    Rough& rough_free(size_t row, size_t resource) {
        return rough_free_[(row / kBlockSize * state_.width() + resource) * kBlockSize + row % kBlockSize];
    }
    bool is_appraised(uint32_t row) const { return appraised_[row / kBlockSize] >> row % kBlockSize & 1; }
    bool is_live(const Entry& entry) const { return owners_[entry.row] || lone_nodes_[entry.row]; }

    Ranking& ranking_of(const Shape& shape);
    Waste bound_for(std::span<const Entry> entries, size_t count);
    std::span<Entry> keep_best(Ranking& ranking, std::span<Entry> hosts);
    void catch_up(Ranking& ranking, const Shape& shape);
    void trim_front(Ranking& ranking) const;
    void trim_rest(Ranking& ranking) const;
    void advance(Ranking& ranking);
    Node* first_that_takes(Ranking& ranking, const Shape& shape, const NodeFilter* filter);
    bool is_ruled_out(uint32_t row, const Shape& shape);

    const State& state_;
    Valuer& valuer_;
    const FitKernel fit_;
    uint64_t valued_at_ = 0;
    std::optional<Amount> floor_;  // no size sought has been smaller, so nodes with less room are in no group
    // A job's tasks would each try the same held nodes first. So an entry is not tried again within a round, which
    // lasts while the shape and the filter stay the same and no node joins an old group.
    uint32_t round_ = 0;
    std::pair<uint64_t, FilterIdentity> sought_ = {};
    // Likewise they would each try the nodes that their fellows have taken or ruled out. The mark is new for each
    // shape, and whenever its neighbours ease.
    uint64_t mark_ = 0;
    size_t refusals_ = 0;
    size_t live_rows_ = 0;
    std::vector<uint32_t> recent_rooms_ = std::vector<uint32_t>(4096);  // hashes
    Pool<Group> pool_;
    std::vector<Group*> idle_groups_;  // kept for their memory
    NameIndex groups_;
    std::vector<Membership> memberships_;                               // by a node's slot
    std::unordered_map<std::vector<int64_t>, Ranking, Hash> rankings_;  // by size and selector bit

    // A row for each group, in the order of their appearance, so that a ranking reads straight through.
    std::vector<Group*> owners_;
    std::vector<Node*> lone_nodes_;  // a row has one of these two, until it has gone
    std::vector<uint64_t> selector_bits_;
    std::vector<uint64_t> marks_;    // on a lone node that is ruled out, or a group whose `first_open` holds
    std::vector<Rough> rough_free_;  // the most that one task could get, in blocks for the fit kernel
    // Most groups are too full for anything, so their fullness and rooms are appraised only when needed.
    std::vector<uint32_t> appraised_;  // a bit for each row
    std::vector<uint64_t> fullness_;
    std::vector<Valuer::Room> rooms_;

    // Scratch.
    std::vector<int64_t> key_;
    std::vector<Need> needs_;
    std::vector<Waste> sample_;
    std::vector<Entry> hosts_;
    std::vector<uint32_t> rows_, emptied_;
};

}  // namespace yk
