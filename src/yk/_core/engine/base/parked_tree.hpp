// Parked work, kept in scheduling order.
//
// Each member says what it waits for, and each subtree keeps the weakest of those demands. When room appears, a
// search goes straight to the first one that could use it, and the thousands behind it are never touched.
#pragma once

#include <utility>

#include "base/amounts.hpp"
#include "base/pages.hpp"

namespace yk {

// A necessary condition for a blocked ask, or any of a group of them, to move. It may be too hopeful, never too strict.
struct Wait {
    explicit Wait(size_t width) : floor(width), quota_floor(width) {}

    bool empty() const { return !(nodes | conditions); }
    void add_nodes(uint64_t bits, Row size, uint64_t of_shape) {
        lower_to(floor, size);
        if (bits) shape = !nodes || shape == of_shape ? of_shape : 0;
        nodes |= bits;
    }
    void merge(const Wait& other) {
        add_nodes(other.nodes, other.floor, other.shape);
        lower_to(quota_floor, other.quota_floor);
        conditions |= other.conditions;
        shortest = std::min(shortest, other.shortest);
        earliest = std::min(earliest, other.earliest);
        highest = std::max(highest, other.highest);
        may_reserve |= other.may_reserve;
    }

    uint64_t nodes = 0;              // bits of the selectors whose nodes would help
    uint64_t shape = 0;              // the serial of one that minds its neighbours, if all that wait for nodes have it
    uint64_t conditions = 0;         // bits of the wake conditions that would help
    Time shortest = kNever;          // the least estimate among those that a hold has refused
    uint64_t earliest = UINT64_MAX;  // the first arrival among those
    int32_t highest = INT32_MIN;     // the highest priority among those that a hold or a quota has refused
    bool may_reserve = false;        // a node helps if its capacity is enough, whatever is free
    bool is_restless = false;        // nearly any release may end it
    // No ask is smaller than this in any resource. Those that wait for a quota have a floor of their own, or one small
    // ask that waits for a node would make any room in the quota look enough.
    Limit floor, quota_floor;
};

struct Parked {
    Parked(void* item, const Wait& wait, uint64_t now)
        : item(item), checked(now), all_checked(now), all(wait), own(wait) {}

    void* item;
    Parked *parent = nullptr, *left = nullptr, *right = nullptr;
    uint64_t checked, all_checked;  // no opening up to this number helps
    uint32_t weight = 0;
    bool is_loose = false;  // `all` may still count members that have gone
    Wait all, own;
};

// A treap. It does not own its members.
class ParkedTree {
  public:
    const Parked* root() const { return root_; }
    Parked* first() const { return outermost(&Parked::left); }
    Parked* last() const { return outermost(&Parked::right); }

    template <class GoesBefore>
    void insert(Parked& parked, GoesBefore goes_before) {
        Parked* parent = nullptr;
        Parked** place = &root_;
        while (*place) {
            parent = *place;
            place = goes_before(*parent) ? &parent->left : &parent->right;
        }
        attach(parked, parent, *place);
    }
    void erase(Parked& parked);

    // The first member for which helps(wait, checked) holds. Those passed over count as checked up to `now`.
    template <class Helps>
    Parked* find(uint64_t now, const Helps& helps) {
        found_at_ = now;
        return found_ = root_ && root_->all_checked < now ? find_below(root_, now, helps) : nullptr;
    }
    // If not null, `find` would return nothing before it.
    const Parked* last_found(uint64_t now) const { return found_at_ == now ? found_ : nullptr; }

    // Empties the tree, handing each member to `take` in order.
    template <class Take>
    void drain(Take take) {
        found_ = nullptr;
        drain_below(std::exchange(root_, nullptr), take);
    }

  private:
    template <class Helps>
    static Parked* find_below(Parked* top, uint64_t now, const Helps& helps) {
        if (!top || top->all_checked >= now) return nullptr;
        prefetch<3 * kCacheLine>(top->left);
        prefetch<3 * kCacheLine>(top->right);
        if (!helps(top->all, top->all_checked)) {
            top->all_checked = now;
            return nullptr;
        }
        if (Parked* found = find_below(top->left, now, helps)) return found;
        if (top->checked < now && helps(top->own, top->checked)) return top;
        top->checked = now;
        if (Parked* found = find_below(top->right, now, helps)) return found;
        if (top->is_loose) summarise(*top);  // a wasted search is when to mend what erase() has left
        top->all_checked = now;
        return nullptr;
    }

    template <class Take>
    static void drain_below(Parked* top, Take& take) {
        if (!top) return;
        Parked* right = top->right;
        drain_below(top->left, take);
        take(*top);
        drain_below(right, take);
    }

    Parked* outermost(Parked* Parked::* side) const {
        Parked* parked = root_;
        while (parked && parked->*side) parked = parked->*side;
        return parked;
    }

    static void summarise(Parked& top);
    void attach(Parked& parked, Parked* parent, Parked*& place);
    void rotate_up(Parked& parked);
    Parked*& place_of(Parked& parked);

    Parked* root_ = nullptr;
    Parked* found_ = nullptr;
    uint64_t found_at_ = 0, weights_ = 0;
};

}  // namespace yk
