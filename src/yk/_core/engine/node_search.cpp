// Searches of the node index.
#include "node_index.hpp"

namespace yk {

double misfit(Row size, Row room, const ResourceNames& resources) {
    double total = 0;
    for (const uint32_t r : resources.by_name()) {
        if (room[r] <= size[r]) continue;
        total += size[r] == 0 ? 1.0 : static_cast<double>(room[r] - size[r]) / static_cast<double>(room[r]);
    }
    return total;
}

std::span<const Need> NodeIndex::needs_of(Row size) {
    size_t count = 0;
    for (size_t r = 0; r < columns_; ++r) {
        if (size[r] > 0) needs_[count++] = {r, size[r]};
    }
    return {needs_.data(), count};
}

NodeIndex::Shape& NodeIndex::shape_of(Row size, const Ask& ask) {
    const uint64_t serial = ask.selector() ? ask.selector()->serial : 0;
    neighbours_.clear();
    uint64_t hash = serial + (minds_neighbours(ask) ? describe_neighbours(ask, neighbours_) << 8 : 0);
    for (size_t r = 0; r < columns_; ++r)
        hash = (std::rotl(hash, 29) ^ static_cast<uint64_t>(size[r])) * 0x9E3779B97F4A7C15u;
    constexpr size_t kShapesAmongNeighbours = 65'536;
    if (shapes_among_neighbours_.size() == kShapesAmongNeighbours) shapes_among_neighbours_.clear();
    std::unique_ptr<Shape>& shape =
        neighbours_.empty() ? shapes_[(hash >> 48) & (shapes_.size() - 1)] : shapes_among_neighbours_[hash];
    if (!shape) shape = std::make_unique<Shape>();
    if (shape->selector != serial || shape->neighbours != neighbours_ || !std::ranges::equal(Row(shape->size), size)) {
        shape->size.assign(size);
        shape->selector = serial;
        shape->neighbours = neighbours_;
        shape->rank = shape->unreservable = 0;
    }
    return *shape;
}

Node* NodeIndex::search(NodeBlock& block, Rank end, const Search& query) {
    for (uint32_t rest = block.live & fit_(block.room.get(), query.needs); rest; rest &= rest - 1) {
        const unsigned i = std::countr_zero(rest);
        if (block.is_leaf) {
            Node& node = block.node(i);
            if (!(node.selector_bits & query.selector_bits)) continue;
            if ((!query.ask || suits(*query.ask, node)) && (!query.filter || (*query.filter)(node))) return &node;
            continue;
        }
        const Rank child_end = block.live >> i > 1 ? block.ranks[i + 1] : end;
        if (child_end <= query.from && block.changed[i] <= query.changed) continue;
        if (!(block.selector_bits[i] & query.selector_bits)) continue;
        NodeBlock& child = block.child(i);
        if (Node* found = search(child, child_end, query)) return found;
        // Entries tighten only when they have misled a search.
        if (query.selector_bits != kAnyNodeBit) block.selector_bits[i] = selector_bits_of(child);
        if (!child.loose) continue;
        const Amount largest = largest_room(child);
        for (size_t r = 0; r < columns_; ++r) block.column(r)[i] = largest[r];
        child.loose = false;
        block.loose = true;
    }
    return nullptr;
}

Node* NodeIndex::coming(unsigned ahead) const {
    const NodeBlock* leaf = root_;
    while (!leaf->is_leaf) leaf = &leaf->child(0);
    uint32_t rest = leaf->live;
    for (; ahead > 0; --ahead) rest &= rest - 1;
    return rest ? &leaf->node(std::countr_zero(rest)) : nullptr;
}

Node* NodeIndex::find(const Ask& ask, Row size) {
    // When load is spread, the very first node nearly always has room.
    Node* first = coming(0);
    if (!first || (fits(size, free_[first->slot]) && suits(ask, *first))) return first;

    Shape& shape = shape_of(size, ask);
    const Search query{ask.constraints ? &ask : nullptr, needs_of(size), selector_bit(ask), shape.rank, shape.changed};
    Node* found = search(*root_, kLastRank, query);
    if (!ask.names_nodes() && !is_counted(ask)) {
        shape.rank = found ? found->rank : kLastRank;
        shape.changed = insertions_;
    }
    return found;
}

Node* NodeIndex::find(const Ask& ask, Row size, const NodeFilter& filter) {
    return search(*root_, kLastRank, {&ask, needs_of(size), selector_bit(ask), 0, 0, &filter});
}

bool NodeIndex::has_room(Row size, uint64_t selector_bits, const NodeFilter* filter) {
    return search(*root_, kLastRank, {nullptr, needs_of(size), selector_bits, 0, 0, filter});
}

void NodeIndex::refresh_bounds(NodeBlock& leaf) const {
    if (leaf.bounds_known) return;
    leaf.least_room = Amount(Limit(resources_.width()));
    leaf.most_capacity = Amount(resources_.width());
    for (uint32_t rest = leaf.live; rest; rest &= rest - 1) {
        const uint32_t slot = leaf.node(std::countr_zero(rest)).slot;
        lower_to(leaf.least_room, free_[slot]);
        raise_to(leaf.most_capacity, capacity_[slot]);
    }
    leaf.bounds_known = true;
}

bool NodeIndex::has_capacity_below(NodeBlock& block, Row size, uint64_t selector_bits) const {
    if (block.is_leaf) {
        refresh_bounds(block);
        if (!fits(size, block.most_capacity)) return false;
    }
    for (uint32_t rest = block.live; rest; rest &= rest - 1) {
        const unsigned i = std::countr_zero(rest);
        if (block.is_leaf) {
            if ((block.node(i).selector_bits & selector_bits) && fits(size, capacity_[block.node(i).slot])) return true;
        } else if (block.selector_bits[i] & selector_bits) {
            if (has_capacity_below(block.child(i), size, selector_bits)) return true;
            block.selector_bits[i] = selector_bits_of(block.child(i));
        }
    }
    return false;
}

bool NodeIndex::has_capacity(Row size, uint64_t selector_bits) const {
    return has_capacity_below(*root_, size, selector_bits);
}

void NodeIndex::search_to_reserve(NodeBlock& block, Reserving& query) {
    if (!block.is_leaf) {
        const uint64_t bit = selector_bit(*query.ask);
        for (unsigned i = 0; i < kBlockSize && block.live >> i && query.misfit > 0; ++i) {
            if (!(block.selector_bits[i] & bit) || (query.changed && block.changed[i] <= query.changed)) continue;
            search_to_reserve(block.child(i), query);
            if (bit != kAnyNodeBit) block.selector_bits[i] = selector_bits_of(block.child(i));
        }
        return;
    }
    if (!block.live) return;
    // The misfit never falls as room grows, so that of the least room bounds the whole leaf.
    refresh_bounds(block);
    if (!fits(query.size, block.most_capacity)) return;
    const double bound = misfit(query.size, block.least_room, resources_);
    for (uint32_t rest = block.live; rest && bound < query.misfit; rest &= rest - 1) {
        Node& node = block.node(std::countr_zero(rest));
        if (!allows(*query.ask, node)) continue;
        const double score = misfit(query.size, free_[node.slot], resources_);
        if (score >= query.misfit || !fits(query.size, capacity_[node.slot]) || !suits(*query.ask, node)) continue;
        query.best = &node;
        query.misfit = score;
    }
}

Node* NodeIndex::find_to_reserve(const Ask& ask, Row size) {
    // The blocks know nothing of neighbours, so without this each ask that they refuse would try every node.
    Shape* shape = minds_neighbours(ask) && !ask.names_nodes() ? &shape_of(size, ask) : nullptr;
    Reserving query{&ask, size, nullptr, std::numeric_limits<double>::infinity(), shape ? shape->unreservable : 0};
    search_to_reserve(*root_, query);
    if (shape && !query.best) shape->unreservable = insertions_;
    return query.best;
}

}  // namespace yk
