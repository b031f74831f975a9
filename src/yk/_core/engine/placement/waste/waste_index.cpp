#include "placement/waste/waste_index.hpp"

namespace yk {

namespace {

constexpr size_t kMostRankings = 1024;
// A ranking keeps this part of the groups, and this part of what it keeps in order.
constexpr size_t kPartKept = 8, kPartOrdered = 16, kLeastDepth = 32, kWorthTrimming = 2048, kDepthForATask = 8;

// For a test that passes in no pattern. It takes no branch and makes no store that the next test would wait for.
void for_each_passing(size_t first, size_t end, auto test, auto visit) {
    for (; first < end; first += 64) {
        uint64_t passing = 0;
        for (size_t i = std::min<size_t>(end - first, 64); i-- > 0;) passing = 2 * passing + test(first + i);
        for (; passing; passing &= passing - 1) visit(static_cast<uint32_t>(first + std::countr_zero(passing)));
    }
}

constexpr Rough kGone = -1;  // less than any need

uint32_t bit_of(uint32_t row) { return 1u << row % kBlockSize; }

}  // namespace

void WasteIndex::invalidate() {
    state_.nodes.changes.stop();
    valuer_.invalidate();
    for (Group* group : owners_) {
        if (group) idle_groups_.emplace_back(group)->nodes.clear();
    }
    groups_ = {};
    live_rows_ = 0;
    floor_.reset();
    memberships_.clear();
    rankings_.clear();
    owners_.clear();
    compact();
}

// Each time, every node must be looked at again. So it goes a little lower than it needs to.
void WasteIndex::lower_floor(Row size) {
    if (!floor_) floor_.emplace(size);
    for (size_t r = 0; r < size.size(); ++r) (*floor_)[r] = std::min((*floor_)[r], size[r] - size[r] / 16);
    for (Node* node : state_.nodes.all()) state_.nodes.changes.note(*node);
}

void WasteIndex::refresh() {
    valuer_.refresh();
    if (std::exchange(valued_at_, valuer_.version()) != valuer_.version()) {
        rankings_.clear();
        std::ranges::fill(appraised_, 0);
        rooms_.resize(owners_.size() * valuer_.models());
    }
    if (owners_.size() > 2 * live_rows_ + kLeastDepth) compact();
    ChangedNodes& changes = state_.nodes.changes;
    regroup(changes.is_watching() ? changes.nodes() : state_.nodes.all());
    changes.start();
}

// All leave before any joins, since one may have been removed, and its name be out of order. A group is dropped last,
// so that it survives a change that was only supposed; a lone node gets a new row.
void WasteIndex::regroup(std::span<Node* const> nodes) {
    emptied_.clear();
    for (const Node* node : nodes) {
        if (memberships_.size() <= node->slot) memberships_.resize(node->slot + 1);
        const auto [group, place, lone_row] = std::exchange(memberships_[node->slot], {});
        if (lone_row) drop_row(*lone_row);
        if (!group) continue;
        const bool was_first_open = place == group->first_open;
        if (const auto next = group->nodes.erase(place); was_first_open) group->first_open = next;
        emptied_.push_back(group->row);
    }
    for (Node* node : nodes) {
        if (is_of_use(*node)) join(*node);
    }
    for (const uint32_t row : emptied_) {
        Group* group = owners_[row];
        if (!group || !group->nodes.empty()) continue;
        groups_.erase(group->hash, group->slot);
        idle_groups_.push_back(group);
        drop_row(row);
    }
}

void WasteIndex::join(Node& node) {
    Membership& membership = memberships_[node.slot];
    const auto hash = static_cast<uint32_t>(hash_cells(node.free));
    if (std::exchange(recent_rooms_[hash % recent_rooms_.size()], hash) != hash) {
        membership.lone_row = append_row(nullptr, node);
    } else {
        Group& group = *(membership.group = &group_of(node));
        membership.place = group.nodes.insert(group.nodes.end(), &node);
        if (group.first_open == group.nodes.end() || ByName()(&node, *group.first_open))
            group.first_open = membership.place;
    }
}

void WasteIndex::drop_row(uint32_t row) {
    owners_[row] = nullptr;
    lone_nodes_[row] = nullptr;
    for (size_t r = 0; r < state_.width(); ++r) rough_free(row, r) = kGone;
    --live_rows_;
}

void WasteIndex::read_key(const Node& node) {
    valuer_.read_state(node, key_);
    key_.push_back(static_cast<int64_t>(node.selector_bits));
}

WasteIndex::Group& WasteIndex::group_of(Node& node) {
    read_key(node);
    const auto hash = static_cast<uint32_t>(hash_cells(key_));
    if (Group* known = groups_.find(pool_, hash, [&](const Group& group) { return group.key == key_; })) {
        sought_ = {};
        return *known;
    }
    if (idle_groups_.empty()) idle_groups_.push_back(&pool_.acquire(0));
    Group& group = *idle_groups_.back();
    idle_groups_.pop_back();
    group.key = key_;
    group.first_open = group.nodes.end();
    groups_.insert(group.hash = hash, group.slot);
    group.row = append_row(&group, node);
    return group;
}

uint32_t WasteIndex::append_row(Group* group, Node& node) {
    const auto row = static_cast<uint32_t>(owners_.size());
    ++live_rows_;
    owners_.push_back(group);
    lone_nodes_.push_back(group ? nullptr : &node);
    selector_bits_.push_back(node.selector_bits);
    marks_.emplace_back();
    fullness_.emplace_back();
    rooms_.resize(rooms_.size() + valuer_.models());
    if (row % kBlockSize == 0) {
        appraised_.push_back(0);
        rough_free_.resize(rough_free_.size() + kBlockSize * state_.width(), kGone);
    }
    const Amount room = room_for_one_task(node, state_.resources);
    for (size_t r = 0; r < room.size(); ++r) rough_free(row, r) = rough(room[r]);
    return row;
}

// Drops the rows of groups that have gone.
void WasteIndex::compact() {
    rows_.resize(owners_.size() + 1);  // for each old row, and for their end, the new one
    std::vector<uint32_t> kept(rows_.size());
    uint32_t count = 0;
    const auto has_nodes = [&](size_t row) { return bool(owners_[row]) | bool(lone_nodes_[row]); };
    for_each_passing(0, owners_.size(), has_nodes, [&](uint32_t row) { kept[count++] = row; });
    for (uint32_t row = 0, before = 0; row < owners_.size(); before += has_nodes(row++)) rows_[row] = before;
    rows_.back() = count;
    const auto close_up = [&](auto& column, size_t width) {
        for (size_t i = 0; i < width; ++i) {
            for (size_t row = 0; row < count; ++row) column[row * width + i] = column[kept[row] * width + i];
        }
        column.resize(count * width);
    };
    close_up(owners_, 1);
    close_up(lone_nodes_, 1);
    for (auto* column : {&selector_bits_, &marks_, &fullness_}) close_up(*column, 1);
    close_up_blocks({kept.data(), count});
    close_up(rooms_, valuer_.models());
    for (uint32_t row = 0; row < count; ++row)
        (owners_[row] ? owners_[row]->row : *memberships_[lone_nodes_[row]->slot].lone_row) = row;
    // By now it would take them longer to catch up than to start over.
    std::erase_if(rankings_, [](const auto& entry) { return !entry.second.is_in_use; });
    for (auto& [_, ranking] : rankings_) {
        ranking.is_in_use = false;
        for (auto* entries : {&ranking.front, &ranking.rest}) {
            std::erase_if(*entries, [&](const Entry& entry) { return rows_[entry.row] == rows_[entry.row + 1]; });
            for (Entry& entry : *entries) entry.row = rows_[entry.row];
        }
        ranking.seen = rows_[ranking.seen];
    }
}

void WasteIndex::close_up_blocks(std::span<const uint32_t> kept) {
    const size_t width = state_.width(), blocks = (kept.size() + kBlockSize - 1) / kBlockSize;
    std::vector<uint32_t> appraised(blocks);
    for (uint32_t row = 0; row < kept.size(); ++row) {
        appraised[row / kBlockSize] |= is_appraised(kept[row]) * bit_of(row);
        for (size_t r = 0; r < width; ++r) rough_free(row, r) = rough_free(kept[row], r);
    }
    for (size_t row = kept.size(); row < blocks * kBlockSize; ++row) {
        for (size_t r = 0; r < width; ++r) rough_free(row, r) = kGone;
    }
    appraised_ = std::move(appraised);
    rough_free_.resize(blocks * kBlockSize * width);
}

WasteIndex::Ranking& WasteIndex::ranking_of(const Shape& shape) {
    const Row size = shape.size;
    key_.assign(size.begin(), size.end());
    key_.push_back(static_cast<int64_t>(selector_bit(shape)));
    if (rankings_.size() > kMostRankings) rankings_.clear();
    const auto [entry, is_new] = rankings_.try_emplace(key_);
    // Most sizes are those of one small job, and a ranking that runs out starts again deeper.
    const size_t depth = std::min<size_t>(kDepthForATask * (shape.users + kLeastDepth / 2), live_rows_ / kPartKept);
    if (is_new) entry->second = {.tasks = valuer_.tasks_of(size), .depth = std::max(kLeastDepth, depth)};
    entry->second.is_in_use = true;
    return entry->second;
}

// In three passes, so that the cache misses of many nodes overlap.
void WasteIndex::appraise(std::span<const uint32_t> rows) {
    for (const uint32_t row : rows) prefetch<3 * kCacheLine>(&member_of(row));
    for (const uint32_t row : rows) {
        prefetch(member_of(row).free.data());
        prefetch<2 * kCacheLine>(member_of(row).devices.data());
        prefetch<sizeof(Valuer::Room)>(rooms_.data() + row * valuer_.models());
    }
    for (const uint32_t row : rows) {
        valuer_.read_state(member_of(row), key_);
        fullness_[row] = valuer_.appraise(key_, rooms_.data() + row * valuer_.models());
    }
}

// The rows from `first` on that have room, appraised.
std::span<WasteIndex::Entry> WasteIndex::list_hosts(const Shape& shape, uint32_t first) {
    needs_.clear();
    for (uint32_t r = 0; r < shape.size.size(); ++r) {
        if (shape.size[r] > 0 || r == 0) needs_.push_back({r, rough(shape.size[r])});
    }
    if (hosts_.size() < owners_.size()) hosts_.resize(owners_.size());
    Entry* const hosts = hosts_.data();
    const uint64_t bit = selector_bit(shape);
    size_t count = 0;
    rows_.clear();
    for (uint32_t start = first - first % kBlockSize; start < owners_.size(); start += kBlockSize) {
        uint32_t roomy = fit_(&rough_free(start, 0), needs_) & (start < first ? -bit_of(first) : ~0u);
        for (uint32_t rest = bit == kAnyNodeBit ? 0 : roomy; rest; rest &= rest - 1) {
            if (!(selector_bits_[start + std::countr_zero(rest)] & bit)) roomy ^= rest & -rest;
        }
        uint32_t& appraised = appraised_[start / kBlockSize];
        for (uint32_t rest = roomy & ~appraised; rest; rest &= rest - 1)
            rows_.push_back(start + std::countr_zero(rest));
        appraised |= roomy;
        for (; roomy; roomy &= roomy - 1) hosts[count++].row = start + std::countr_zero(roomy);
    }
    appraise(rows_);
    return {hosts, count};
}

// A waste that about `count` of the entries stay within, going by a sample.
Waste WasteIndex::bound_for(std::span<const Entry> entries, size_t count) {
    constexpr size_t kAmongSample = 4;
    sample_.clear();
    for (size_t i = 0; i < entries.size(); i += count / kAmongSample) sample_.push_back(entries[i].waste);
    std::ranges::nth_element(sample_, sample_.begin() + kAmongSample - 1);
    return std::min(sample_[kAmongSample - 1], kUnbounded);
}

// Bounds a new ranking, and returns the hosts within that.
std::span<WasteIndex::Entry> WasteIndex::keep_best(Ranking& ranking, std::span<Entry> hosts) {
    if (hosts.size() < 2 * ranking.depth) return hosts;
    const Waste bound = ranking.bound = bound_for(hosts, ranking.depth);
    size_t kept = 0;
    for_each_passing(
        0, hosts.size(), [&](size_t i) { return hosts[i].waste <= bound; },
        [&](uint32_t i) { hosts[kept++] = hosts[i]; });
    return hosts.first(kept);
}

void WasteIndex::catch_up(Ranking& ranking, const Shape& shape) {
    const bool is_new = ranking.seen == 0 && ranking.front_bound == 0 && ranking.bound == kUnbounded;
    std::span<Entry> hosts = list_hosts(shape, std::exchange(ranking.seen, static_cast<uint32_t>(owners_.size())));
    valuer_.waste_of_rows(rooms_.data(), fullness_.data(), ranking.tasks, hosts);
    auto &front = ranking.front, &rest = ranking.rest;
    if (is_new) hosts = keep_best(ranking, hosts);
    if (rest.empty()) rest.reserve(hosts.size());
    for (const Entry& host : hosts) {
        if (host.waste < ranking.front_bound) {
            front.insert(std::ranges::upper_bound(front, host.waste, std::greater{}, &Entry::waste), host);
            if (front.size() >= 2 * ranking.front_depth) trim_front(ranking);
        } else if (host.waste <= ranking.bound) {
            rest.push_back(host);
        }
    }
    if (rest.size() >= std::max(2 * ranking.depth, kWorthTrimming)) trim_rest(ranking);
    while (!front.empty() && !is_live(front.back())) front.pop_back();
}

void WasteIndex::trim_front(Ranking& ranking) const {
    auto& front = ranking.front;
    std::erase_if(front, [&](const Entry& entry) { return !is_live(entry); });
    if (front.size() <= ranking.front_depth) return;
    ranking.front_bound = front[front.size() - ranking.front_depth - 1].waste;
    const auto kept = std::ranges::upper_bound(front, ranking.front_bound, std::greater{}, &Entry::waste);
    ranking.rest.insert(ranking.rest.end(), front.begin(), kept);
    front.erase(front.begin(), kept);
}

void WasteIndex::trim_rest(Ranking& ranking) const {
    auto& rest = ranking.rest;
    std::erase_if(rest, [&](const Entry& entry) { return !is_live(entry); });
    if (rest.size() <= ranking.depth) return;
    std::ranges::nth_element(rest, rest.begin() + ranking.depth, {}, &Entry::waste);
    ranking.bound = rest[ranking.depth].waste;
    std::erase_if(rest, [&](const Entry& entry) { return entry.waste > ranking.bound; });
    ranking.depth = std::max(ranking.depth, rest.size());  // equals stay together
    rest.shrink_to_fit();
}

// Moves the best of the rest to the front; more of them, the longer that is.
void WasteIndex::advance(Ranking& ranking) {
    auto &front = ranking.front, &rest = ranking.rest;
    std::erase_if(front, [&](const Entry& entry) { return !is_live(entry); });
    const size_t count = std::max({kLeastDepth, rest.size() / kPartOrdered, 2 * front.size()});
    ranking.front_bound = (count < rest.size() ? bound_for(rest, count) : ranking.bound) + 1;
    std::vector<uint32_t>& best = rows_;  // positions in the rest
    best.clear();
    for_each_passing(
        0, rest.size(), [&](size_t i) { return rest[i].waste < ranking.front_bound; },
        [&](uint32_t i) { best.push_back(i); });
    auto last = front.insert(front.begin(), best.size(), Entry{});
    for (auto i = best.rbegin(); i != best.rend(); ++i) {
        *last++ = std::exchange(rest[*i], rest.back());
        rest.pop_back();
    }
    std::ranges::sort(front.begin(), last, std::greater{}, &Entry::waste);
    ranking.front_depth = std::max(front.size(), kLeastDepth);
}

// Do its neighbours keep the shape off every node of the row? If not, a group's `first_open` is one that they allow.
bool WasteIndex::is_ruled_out(uint32_t row, const Shape& shape) {
    const auto is_open = [&](const Node* node) {
        const bool allows(evaluate(shape, *node, kNeighbours));
        refusals_ += !allows;
        return allows;
    };
    if (const Node* lone = lone_nodes_[row]) {
        if (!is_open(lone)) marks_[row] = mark_;
        return marks_[row] == mark_;
    }
    Group& group = *owners_[row];
    if (std::exchange(marks_[row], mark_) != mark_) group.first_open = group.nodes.begin();
    return (group.first_open = std::find_if(group.first_open, group.nodes.end(), is_open)) == group.nodes.end();
}

Node* WasteIndex::first_that_takes(Ranking& ranking, const Shape& shape, const NodeFilter* filter) {
    Node* best = nullptr;
    Waste least = kDoesNotFit;
    const uint64_t domain_bits = shape.rules ? open_domain_bits(shape) : kAnyNodeBit;
    for (auto entry = ranking.front.rbegin(); entry != ranking.front.rend() && entry->waste <= least; ++entry) {
        if (shape.minds_neighbours && marks_[entry->row] == mark_ && lone_nodes_[entry->row]) {
            refusals_ += (entry - ranking.front.rbegin()) % 32 == 0;
            continue;
        }
        constexpr ptrdiff_t kAhead = 3;
        if (ranking.front.rend() - entry > kAhead) prefetch<3 * kCacheLine>(lone_nodes_[entry[kAhead].row]);
        if (entry->refused_in == round_ || !(selector_bits_[entry->row] & domain_bits) || !is_live(*entry)) continue;
        if (shape.minds_neighbours && is_ruled_out(entry->row, shape)) continue;
        const Group* group = owners_[entry->row];
        // A node that is skipped might pass it, and be open later in the round.
        bool passes_filter = group && shape.minds_neighbours && group->first_open != group->nodes.begin();
        const auto settles = [&](Node* node) {
            if (best && node->name_rank > best->name_rank) return true;
            ++refusals_;
            if (filter && !(*filter)(*node)) return false;
            passes_filter = true;
            if (!evaluate(shape, *node, kNow)) return false;
            --refusals_;
            best = node;
            least = entry->waste;
            return true;
        };
        if (group) {
            std::any_of(shape.minds_neighbours ? group->first_open : group->nodes.begin(), group->nodes.end(), settles);
        } else {
            settles(lone_nodes_[entry->row]);
        }
        if (!passes_filter && !best) entry->refused_in = round_;
    }
    return best;
}

Node* WasteIndex::find(const Shape& shape, const NodeFilter* filter) {
    if (!floor_ || !fits(*floor_, shape.size)) lower_floor(shape.size);
    refresh();
    const std::pair sought{shape.serial, filter ? filter->identity : FilterIdentity{}};
    if ((std::exchange(sought_, sought) != sought || !sought.second[0]) && ++round_ == 0) {
        rankings_.clear();
        round_ = 1;
    }
    if (shape.minds_neighbours) {
        uint64_t& own = cursor_of(shape).waste_mark;
        if (!own || own != mark_) own = ++mark_;
    }
    Ranking& ranking = ranking_of(shape);
    for (;;) {
        catch_up(ranking, shape);
        for (;; advance(ranking)) {
            if (Node* node = first_that_takes(ranking, shape, filter)) return node;
            if (ranking.rest.empty()) break;
        }
        if (ranking.bound == kUnbounded) return nullptr;
        ranking = {.tasks = std::move(ranking.tasks), .depth = std::max(4 * ranking.depth, live_rows_ / kPartKept)};
    }
}

bool WasteIndex::is_in_place(const Node& node) {
    refresh();
    const auto& [group, _, lone_row] = memberships_[node.slot];
    if (lone_row) {
        const uint32_t row = *lone_row;
        const Amount room = room_for_one_task(node, state_.resources);
        const auto is_valued_right = [&](Row size) {
            return valuer_.waste(rooms_.data() + row * valuer_.models(), fullness_[row], valuer_.tasks_of(size)) ==
                   valuer_.waste(size, node);
        };
        for (size_t r = 0; r < room.size(); ++r) {
            if (rough_free(row, r) != rough(room[r])) return false;
        }
        return lone_nodes_[row] == &node && is_of_use(node) && !(node.selector_bits & ~selector_bits_[row]) &&
               (!is_appraised(row) || (is_valued_right(*floor_) && is_valued_right(room)));
    }
    if (!group || !is_of_use(node)) return !group && !is_of_use(node);
    read_key(node);
    const NodeState& key = group->key;
    // A node keeps its group when a selector goes.
    return std::equal(key_.begin(), key_.end() - 1, key.begin(), key.end() - 1) && !(key_.back() & ~key.back());
}

}  // namespace yk
