// Keeps the index in order as nodes come and go. node_index_search.cpp reads it.
#include "placement/node_index.hpp"

#include <cstring>

namespace yk {

namespace {

constexpr uint32_t kFull = UINT32_MAX;

// Maps doubles to integers of the same order.
uint64_t ordered_bits(double score) {
    const auto bits = std::bit_cast<uint64_t>(score + 0.0);
    return bits >> 63 ? ~bits : bits | uint64_t{1} << 63;
}

Rank rank_of(const Node& node) { return make_rank(ordered_bits(node.score), node.name_rank); }

// How many entries, gaps included, rank at or before `rank`. Free of branches, which it would mispredict,
// and in two rounds, whose loads wait for no others.
unsigned count_up_to(const NodeBlock& block, Rank rank) {
    constexpr unsigned kGroup = 4;
    unsigned groups = 0, rest = 0;
    for (unsigned i = kGroup; i < kBlockSize; i += kGroup) groups += block.ranks[i - 1] <= rank;
    for (unsigned i = 0; i < kGroup; ++i) rest += block.ranks[groups * kGroup + i] <= rank;
    return groups * kGroup + rest;
}

unsigned position_in_parent(const NodeBlock& block) {
    return static_cast<unsigned>(std::ranges::find(block.parent->items, &block) - block.parent->items);
}

}  // namespace

NodeIndex::NodeIndex(const NodeTable& nodes, const ResourceNames& resources, bool vectorised)
    : nodes_(nodes), resources_(resources), fit_(choose_fit_kernel(vectorised)) {
    reset();
}

void NodeIndex::count_columns() {
    columns_ = resources_.count() * (1 + layers_.size());
    needs_.resize(columns_);
    node_cells_.resize(columns_);
    block_cells_.resize(columns_);
}

void NodeIndex::reset() {
    count_columns();
    blocks_.clear();
    spare_blocks_.clear();
    root_ = &new_block(true);
}

void NodeIndex::refresh() {
    if (!std::exchange(stale_, false)) return;
    reset();
    const uint64_t step = UINT64_MAX / (nodes_.by_name.size() + 2);
    uint64_t name_rank = 0;
    std::vector<Entry> entries;
    entries.reserve(nodes_.by_name.size());
    for (Node* node : nodes_.all()) {
        node->name_rank = name_rank += step;
        node->block = nullptr;
        if (node->open()) entries.emplace_back(node->rank = rank_of(*node), node);
    }
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    ++insertions_;
    if (!entries.empty()) spare_blocks_.push_back(root_);
    for (bool is_leaf = true; entries.size() > size_t{!is_leaf}; is_leaf = false)
        entries = fill_blocks(entries, is_leaf);
    if (!entries.empty()) root_ = static_cast<NodeBlock*>(entries[0].second);
}

// Makes one level of the tree, with room to spare, and returns the entries of the next.
std::vector<NodeIndex::Entry> NodeIndex::fill_blocks(const std::vector<Entry>& entries, bool is_leaf) {
    constexpr unsigned kFilled = kBlockSize * 3 / 4;
    std::vector<Entry> above;
    for (size_t n = 0; n < entries.size(); ++n) {
        const auto [rank, item] = entries[n];
        const unsigned i = n % kFilled;
        if (i == 0) above.emplace_back(rank, &new_block(is_leaf));
        NodeBlock& block = *static_cast<NodeBlock*>(above.back().second);
        block.live |= 1u << i;
        block.ranks[i] = rank;
        block.items[i] = item;
        (is_leaf ? block.node(i).block : block.child(i).parent) = &block;
        const Cells room = is_leaf ? columns_of(block.node(i)) : largest_room(block.child(i));
        for (size_t r = 0; r < columns_; ++r) block.column(r)[i] = room[r];
        if (is_leaf) continue;
        block.changed[i] = insertions_;
        block.selector_bits[i] = selector_bits_of(block.child(i));
    }
    return above;
}

// Ties go by name, and comparing numbers is much quicker. A new name takes a number between its neighbours'.
void NodeIndex::rank_by_name(Node& node) {
    constexpr uint64_t kStep = uint64_t{1} << 24;
    if (stale_) return;
    const bool last = nodes_.by_name.rbegin()->second == &node;
    const auto entry = last ? std::prev(nodes_.by_name.end()) : nodes_.by_name.find(node.name);
    const bool first = entry == nodes_.by_name.begin();
    const uint64_t low = first ? 0 : std::prev(entry)->second->name_rank;
    const uint64_t high = last ? UINT64_MAX - 1 : std::next(entry)->second->name_rank;
    const uint64_t step = std::min((high - low) / 2, kStep);
    node.name_rank = first && last ? high / 2 : first ? high - step : low + step;
    stale_ = step == 0;
}

// A layer that no hold has is a copy of the first columns.
void NodeIndex::widen() {
    const size_t first = resources_.count() * kBlockSize, old = columns_ * kBlockSize;
    count_columns();
    for (const auto& block : blocks_) {
        const auto narrow = std::exchange(block->room, std::make_unique_for_overwrite<Rough[]>(columns_ * kBlockSize));
        std::copy_n(narrow.get(), old, block->room.get());
        for (size_t cell = old; cell < columns_ * kBlockSize; cell += first)
            std::copy_n(narrow.get(), first, &block->room[cell]);
    }
}

void NodeIndex::add_layer(Hold& hold) {
    constexpr size_t kMostLayers = 8;
    auto layer = std::ranges::find(layers_, nullptr);
    if (layer == layers_.end()) {
        if (layers_.size() == kMostLayers) return;
        layer = layers_.insert(layer, std::max<size_t>(layers_.size(), 2), nullptr);
        if (!stale_) widen();
    }
    *layer = &hold;
    hold.layer = uint64_t{1} << (layer - layers_.begin());
    stale_ ? refresh() : update_nodes_of(hold);
}

void NodeIndex::drop_layer(Hold& hold) {
    layers_[std::countr_zero(std::exchange(hold.layer, 0))] = nullptr;
    update_nodes_of(hold);
}

void NodeIndex::update_nodes_of(const Hold& hold) {
    for (const auto& [node, _] : hold.node_spare) {
        if (node->block) update(const_cast<Node&>(*node));
    }
}

[[gnu::always_inline]] inline NodeIndex::Cells NodeIndex::columns_of(const Node& node) const {
    const size_t count = resources_.count();
    Rough* const room = node_cells_.data();
    const auto read = [&](Row amounts) { std::transform(amounts.begin(), amounts.begin() + count, room, rough); };
    resources_.device_columns().empty() ? read(node.free) : read(room_for_one_task(node, resources_));
    Rough* cell = room + count;
    for (const Hold* hold : layers_) {
        const Amount* spare = hold ? hold->spare_on(&node) : nullptr;
        for (size_t r = 0; r < count; ++r) *cell++ = spare ? std::min(room[r], rough((*spare)[r])) : room[r];
    }
    return node_cells_;
}

NodeBlock& NodeIndex::new_block(bool is_leaf) {
    if (spare_blocks_.empty()) {
        spare_blocks_.push_back(blocks_.emplace_back(std::make_unique<NodeBlock>()).get());
        blocks_.back()->room = std::make_unique<Rough[]>(columns_ * kBlockSize);
    }
    NodeBlock& block = *spare_blocks_.back();
    spare_blocks_.pop_back();
    block.live = 0;
    block.is_leaf = is_leaf;
    block.loose = block.bounds_known = false;
    block.parent = nullptr;
    std::ranges::fill(block.ranks, kLastRank);
    return block;
}

void NodeIndex::move_entries(NodeBlock& to, unsigned to_position, NodeBlock& from, unsigned from_position,
                             unsigned count) const {
    const auto move = [&](auto* target, const auto* source) {
        std::memmove(target + to_position, source + from_position, count * sizeof(*source));
    };
    move(to.ranks, from.ranks);
    move(to.items, from.items);
    if (!from.is_leaf) {
        move(to.changed, from.changed);
        move(to.selector_bits, from.selector_bits);
    }
    for (size_t r = 0; r < columns_; ++r) move(to.column(r), from.column(r));
}

NodeIndex::Cells NodeIndex::largest_room(NodeBlock& block) const {
    // As floats, since every x86 has the maximum of four of those.
    using Four = Rough __attribute__((vector_size(16), aligned(4), may_alias));
    using FourFloats = float __attribute__((vector_size(16)));
    Four masks[kBlockSize / 4];
    for (unsigned i = 0; i < kBlockSize / 4; ++i)
        masks[i] = (static_cast<Rough>(block.live >> 4 * i) & Four{1, 2, 4, 8}) != 0;
    for (size_t r = 0; r < columns_; ++r) {
        FourFloats largest = {};
        for (unsigned i = 0; i < kBlockSize / 4; ++i) {
            const auto four = std::bit_cast<FourFloats>(reinterpret_cast<const Four*>(block.column(r))[i] & masks[i]);
            largest = largest > four ? largest : four;
        }
        block_cells_[r] = std::bit_cast<Rough>(std::max({largest[0], largest[1], largest[2], largest[3]}));
    }
    return block_cells_;
}

uint64_t NodeIndex::selector_bits_of(const NodeBlock& block) {
    uint64_t bits = 0;
    for (uint32_t rest = block.live; rest; rest &= rest - 1) {
        const unsigned i = std::countr_zero(rest);
        bits |= block.is_leaf ? block.node(i).selector_bits : block.selector_bits[i];
    }
    return bits;
}

void NodeIndex::note_selectors(const Node& node) {
    for (NodeBlock* block = node.block; block && block->parent; block = block->parent) {
        block->loose = true;
        block->parent->selector_bits[position_in_parent(*block)] |= node.selector_bits;
    }
}

// The block must not be full. Entries shift only as far as the nearest gap.
unsigned NodeIndex::insert_entry(NodeBlock& block, Rank rank, void* item, Cells room) {
    unsigned position = count_up_to(block, rank);
    const uint64_t gaps = uint32_t{~block.live};
    const uint64_t gaps_before = gaps & ((uint64_t{1} << position) - 1);
    const unsigned ahead = std::countr_zero(gaps >> position);
    const unsigned behind = gaps_before ? position - std::bit_width(gaps_before) : 2 * kBlockSize;
    if (ahead < behind) {
        if (ahead) move_entries(block, position + 1, block, position, ahead);
        block.live |= 1u << (position + ahead);
    } else {
        --position;
        if (behind) move_entries(block, position - behind, block, position - behind + 1, behind);
        block.live |= 1u << (position - behind);
    }
    block.ranks[position] = rank;
    block.items[position] = item;
    for (size_t r = 0; r < columns_; ++r) block.column(r)[position] = room[r];
    return position;
}

void NodeIndex::split(NodeBlock& block) {
    if (!block.parent) {
        root_ = block.parent = &new_block(false);
        const unsigned first = insert_entry(*root_, 0, &block, largest_room(block));
        root_->changed[first] = insertions_;
        root_->selector_bits[first] = selector_bits_of(block);
    } else if (block.parent->live == kFull) {
        split(*block.parent);
    }
    constexpr unsigned kHalf = kBlockSize / 2;
    NodeBlock& upper = new_block(block.is_leaf);
    move_entries(upper, 0, block, kHalf, kHalf);
    std::fill_n(block.ranks + kHalf, kHalf, kLastRank);
    block.live = upper.live = kFull >> kHalf;
    for (unsigned i = 0; i < kHalf; ++i) (block.is_leaf ? upper.node(i).block : upper.child(i).parent) = &upper;

    NodeBlock& parent = *(upper.parent = block.parent);
    const unsigned position = position_in_parent(block);
    const std::span<Rough> room = block_cells_;
    for (size_t r = 0; r < columns_; ++r) room[r] = parent.column(r)[position];
    block.loose = upper.loose = true;
    const unsigned next = insert_entry(parent, upper.ranks[0], &upper, room);
    parent.changed[next] = parent.changed[position];
    parent.selector_bits[next] = parent.selector_bits[position];
}

void NodeIndex::insert(Node& node) {
    const Cells room = columns_of(node);
    const Rank rank = node.rank = rank_of(node);
    const uint64_t changed = ++insertions_;
    const size_t columns = columns_;
    for (;;) {
        NodeBlock* block = root_;
        while (!block->is_leaf) {
            const unsigned before = count_up_to(*block, rank);
            if (before == 0) block->ranks[0] = rank;
            const unsigned i = before - (before > 0);
            block->changed[i] = changed;
            block->selector_bits[i] |= node.selector_bits;
            Rough* cell = block->column(0) + i;
            for (size_t r = 0; r < columns; ++r, cell += kBlockSize) *cell = std::max(*cell, room[r]);
            block = &block->child(i);
        }
        if (block->live == kFull) {
            split(*block);
            continue;
        }
        insert_entry(*block, rank, &node, room);
        block->bounds_known = false;
        node.block = block;
        return;
    }
}

void NodeIndex::erase(Node& node) {
    NodeBlock& leaf = *std::exchange(node.block, nullptr);
    unsigned position = std::countr_zero(leaf.live);
    if (leaf.items[position] != &node) position = count_up_to(leaf, node.rank) - 1;
    leaf.live &= ~(1u << position);
    leaf.loose = true;
    if (!leaf.live && leaf.parent) remove_block(leaf);
}

// Blocks go when they empty and are never merged: there are still no more leaves than nodes.
void NodeIndex::remove_block(NodeBlock& block) {
    NodeBlock& parent = *block.parent;
    const unsigned position = position_in_parent(block), last = std::bit_width(parent.live) - 1;
    move_entries(parent, position, parent, position + 1, last - position);
    parent.ranks[last] = kLastRank;
    parent.live >>= 1;
    parent.loose = true;
    spare_blocks_.push_back(&block);
    if (!parent.live) return remove_block(parent);
    while (!root_->is_leaf && root_->live == 1) {
        spare_blocks_.push_back(root_);
        root_ = &root_->child(0);
        root_->parent = nullptr;
    }
}

bool NodeIndex::contains(const Node& node) const {
    if (node.rank != rank_of(node)) return false;
    const Cells free = columns_of(node);
    for (NodeBlock* block = root_;;) {
        const unsigned i = count_up_to(*block, node.rank) - 1;
        if (i >= kBlockSize || !(block->live >> i & 1) || !std::ranges::is_sorted(block->ranks)) return false;
        for (size_t r = 0; r < columns_; ++r) {
            const Rough room = free[r], stored = block->column(r)[i];
            if (block->is_leaf && r < resources_.count() ? stored != room : stored < room) return false;
        }
        if (block->is_leaf) return block == node.block && block->items[i] == &node;
        if (node.selector_bits & ~block->selector_bits[i]) return false;
        block = &block->child(i);
    }
}

}  // namespace yk
