// Searches of the node index.
#include "placement/node_index.hpp"
#include "placement/score.hpp"

namespace yk {

std::span<const Need> NodeIndex::needs_of(Row size, uint64_t layers) {
    const size_t resources = columns_ / (1 + layers_.size());
    size_t count = 0;
    // No layer has more room than the first columns.
    for (uint64_t rest = layers ? layers << 1 : 1; rest; rest &= rest - 1) {
        for (size_t r = 0; r < resources; ++r) {
            if (size[r] > 0)
                needs_[count++] = {static_cast<uint32_t>(std::countr_zero(rest) * resources + r), rough(size[r])};
        }
    }
    return {needs_.data(), count};
}

Node* NodeIndex::search(NodeBlock& block, Rank end, const Search& query) {
    for (uint32_t rest = block.live & fit_(block.room.get(), query.needs); rest; rest &= rest - 1) {
        const unsigned i = std::countr_zero(rest);
        if (block.is_leaf) {
            Node& node = block.node(i);
            if (!query.admits(node.selector_bits)) continue;
            if ((!query.shape || evaluate(*query.shape, node, kNow)) && (!query.filter || (*query.filter)(node)))
                return &node;
            refusals_ += bool(query.shape);
            continue;
        }
        const Rank child_end = block.live >> i > 1 ? block.ranks[i + 1] : end;
        if (child_end <= query.from && block.changed[i] <= query.changed) continue;
        if (!query.admits(block.selector_bits[i])) continue;
        NodeBlock& child = block.child(i);
        if (Node* found = search(child, child_end, query)) return found;
        // Entries tighten only when they have misled a search.
        if ((query.selector_bits | query.domain_bits) != kAnyNodeBit) block.selector_bits[i] = selector_bits_of(child);
        if (!child.loose) continue;
        const Cells largest = largest_room(child);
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

Node* NodeIndex::find(const Shape& shape) {
    // When load is spread, the very first node nearly always has room.
    Node* first = coming(0);
    if (!first || evaluate(shape, *first, kNow)) return first;

    SearchCursor& cursor = cursor_of(shape);
    Node* found =
        search(*root_, kLastRank, {&shape, needs_of(shape.size), selector_bit(shape), cursor.rank, cursor.changed});
    cursor.rank = found ? found->rank : kLastRank;
    cursor.changed = insertions_;
    return found;
}

Node* NodeIndex::find(const Shape& shape, const NodeFilter& filter) {
    if (!filter.identity[0]) return find(shape, filter, selector_bit(shape));
    auto& [cursor, other] = cursor_of(shape).filtered;
    if (cursor.identity != filter.identity) std::swap(cursor, other);
    if (cursor.identity != filter.identity) cursor = {filter.identity};
    Node* found = search(
        *root_, kLastRank,
        {&shape, needs_of(shape.size, filter.layers), selector_bit(shape), cursor.rank, cursor.changed, &filter});
    cursor = {filter.identity, found ? found->rank : kLastRank, insertions_};
    return found;
}

Node* NodeIndex::find(const Shape& shape, const NodeFilter& filter, uint64_t selector_bits) {
    return search(*root_, kLastRank, {&shape, needs_of(shape.size, filter.layers), selector_bits, 0, 0, &filter});
}

bool NodeIndex::has_room(Row size, uint64_t selector_bits, const NodeFilter* filter) {
    return search(*root_, kLastRank,
                  {nullptr, needs_of(size, filter ? filter->layers : 0), selector_bits, 0, 0, filter});
}

NodeList NodeIndex::list_with_room(Row size, const NodeList& others) {
    std::vector<std::pair<uint64_t, Node*>> by_name;
    const NodeFilter list = [&](const Node& node) {
        return by_name.emplace_back(node.name_rank, &nodes_[node.slot]), false;
    };
    has_room(size, kAnyNodeBit, &list);
    for (const Node* node : others) list(*node);
    for (const auto& [_, node] : nodes_.drained) list(*node);
    std::ranges::sort(by_name, {}, [](const auto& entry) { return entry.first; });
    NodeList nodes;
    nodes.reserve(by_name.size());
    for (const auto& [_, node] : by_name) {
        if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
    }
    return nodes;
}

void NodeIndex::refresh_bounds(NodeBlock& leaf) const {
    if (std::exchange(leaf.bounds_known, true)) return;
    leaf.least_room = Amount(Limit(resources_.width()));
    leaf.most_capacity = Amount(resources_.width());
    for (uint32_t rest = leaf.live; rest; rest &= rest - 1) {
        const Node& node = leaf.node(std::countr_zero(rest));
        lower_to(leaf.least_room, node.free);
        raise_to(leaf.most_capacity, node.capacity);
    }
}

bool NodeIndex::has_capacity_below(NodeBlock& block, Row size, uint64_t selector_bits) const {
    if (block.is_leaf) {
        refresh_bounds(block);
        if (!fits(size, block.most_capacity)) return false;
    }
    for (uint32_t rest = block.live; rest; rest &= rest - 1) {
        const unsigned i = std::countr_zero(rest);
        if (block.is_leaf) {
            if ((block.node(i).selector_bits & selector_bits) && fits(size, block.node(i).capacity)) return true;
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

// The entries that no single resource rules out of the shortlist. It takes no division for each.
uint32_t NodeIndex::not_too_roomy(NodeBlock& leaf, Row size) const {
    constexpr double kSurely = 1 + 1e-6;
    const double bound = shortlist_.bound() * kSurely;
    uint32_t left = leaf.live;
    for (size_t r = resources_.count(); bound < 1 && left && r-- > 0;) {
        const auto limit = static_cast<float>(static_cast<double>(size[r]) / (1 - bound) * kSurely + 1);
        const Need too_much{static_cast<uint32_t>(r), std::bit_cast<Rough>(limit)};
        left &= ~fit_(leaf.room.get(), {&too_much, 1});
    }
    return left;
}

void NodeIndex::search_to_reserve(NodeBlock& block, const Shape& shape) {
    if (!block.is_leaf) {
        const uint64_t bit = selector_bit(shape);
        for (unsigned i = 0; i < kBlockSize && block.live >> i && shortlist_.bound() > 0; ++i) {
            if (!(block.selector_bits[i] & bit) || block.changed[i] <= shape.cursor.unreservable) continue;
            if (block.live >> i >> 4) prefetch(&block.child(i + 4));
            if (block.live >> i >> 2) prefetch<4 * kCacheLine>(block.child(i + 2).room.get());
            search_to_reserve(block.child(i), shape);
            if (bit != kAnyNodeBit) block.selector_bits[i] = selector_bits_of(block.child(i));
        }
        return;
    }
    // The misfit never falls as room grows. So the leaf's least room bounds it exactly, which rules out equals, and its
    // columns bound it roughly for each node.
    const auto is_ruled_out = [&] {
        return !fits(shape.size, block.most_capacity) ||
               misfit(shape.size, block.least_room, resources_) >= shortlist_.bound();
    };
    if (!not_too_roomy(block, shape.size) || (block.bounds_known && is_ruled_out())) return;
    std::array<float, kBlockSize> least = {};
    for (size_t r = 0; r < resources_.count(); ++r) {
        const Rough size = rough(shape.size[r]), *room = block.column(r);
        for (unsigned i = 0; i < kBlockSize; ++i) {
            const auto more = std::bit_cast<float>(std::max(room[i], size));
            least[i] += (more - std::bit_cast<float>(size)) / (more + 1e-9f);
        }
    }
    const double rounding_error = 4e-7 * static_cast<double>(resources_.count() * (resources_.count() + 1));
    const Need too_much{0, std::bit_cast<Rough>(static_cast<float>(shortlist_.bound() + rounding_error))};
    const uint32_t hopeful =
        block.live & ~fit_(std::bit_cast<std::array<Rough, kBlockSize>>(least).data(), {&too_much, 1});
    if (!block.bounds_known && std::popcount(hopeful) > 4 && (refresh_bounds(block), is_ruled_out())) return;
    for (uint32_t rest = hopeful; rest && shortlist_.bound() > 0; rest &= rest - 1) {
        Node& node = block.node(std::countr_zero(rest));
        if (!evaluate(shape, node, kSelection)) continue;
        const double own = misfit(shape.size, node.free, resources_);
        if (own >= shortlist_.bound() || !evaluate(shape, node, kToReserve)) continue;
        auto& entries = shortlist_.entries;
        entries.insert(std::ranges::upper_bound(entries, own, {}, &Shortlist::Entry::misfit), {own, &node});
        if (entries.size() > shortlist_.length) entries.pop_back();
    }
}

// The tasks of a job reserve one after another, so a second search for a shape finds enough for many.
Node* NodeIndex::find_to_reserve(const Shape& shape) {
    constexpr size_t kLongList = 32;
    SearchCursor& cursor = cursor_of(shape);
    const auto earlier = std::exchange(shortlist_.made_for, {shape.serial, cursor.easings, insertions_});
    const bool is_repeated = earlier == shortlist_.made_for;
    if (is_repeated) {
        for (const auto& [_, node] : shortlist_.entries) {
            if (node->block && evaluate(shape, *node, kToReserve)) return node;
        }
    }
    shortlist_.length = is_repeated ? kLongList : 1;
    shortlist_.entries.clear();
    search_to_reserve(*root_, shape);
    if (shortlist_.entries.empty()) cursor.unreservable = insertions_;
    return shortlist_.entries.empty() ? nullptr : shortlist_.entries[0].node;
}

}  // namespace yk
