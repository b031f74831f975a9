// Parked work, kept in scheduling order.
//
// Each sleeper says what it waits for, and each subtree keeps the weakest of those demands. When room appears, a
// search goes straight to the first sleeper that could use it, and the thousands behind it are never touched.
#pragma once

#include <utility>

#include "amounts.hpp"

namespace yk {

// A necessary condition for a blocked ask, or any of a group of them, to move. It may be too hopeful, never too strict.
struct Wait {
    explicit Wait(size_t width) : floor(width) {}

    bool empty() const { return !(nodes | gates); }
    void merge(const Wait& other) {
        lower_to(floor, other.floor);
        nodes |= other.nodes;
        gates |= other.gates;
        shortest = std::min(shortest, other.shortest);
        may_reserve |= other.may_reserve;
    }

    Limit floor;               // no ask is smaller than this in any resource
    uint64_t nodes = 0;        // bits of the selectors whose nodes would help
    uint64_t gates = 0;        // bits of the quotas that would help
    Time shortest = kNever;    // the least estimate among those that a hold has refused
    bool may_reserve = false;  // a node helps if its capacity is enough, whatever is free
};

struct Sleeper {
    Sleeper(void* item, const Wait& wait, uint64_t now)
        : item(item), own(wait), all(wait), checked(now), all_checked(now) {}

    void* item;
    Sleeper *parent = nullptr, *left = nullptr, *right = nullptr;
    uint64_t weight = 0;
    Wait own, all;
    uint64_t checked, all_checked;  // no opening up to this number helps
};

// A treap. It does not own its sleepers.
class Sleepers {
  public:
    const Sleeper* root() const { return root_; }
    Sleeper* first() const { return outermost(&Sleeper::left); }
    Sleeper* last() const { return outermost(&Sleeper::right); }

    template <class GoesBefore>
    void insert(Sleeper& sleeper, GoesBefore goes_before) {
        Sleeper* parent = nullptr;
        Sleeper** place = &root_;
        while (*place) {
            parent = *place;
            place = goes_before(*parent) ? &parent->left : &parent->right;
        }
        attach(sleeper, parent, *place);
    }
    void erase(Sleeper& sleeper);

    // The first sleeper for which helps(wait, checked) holds. Those passed over count as checked up to `now`.
    template <class Helps>
    Sleeper* find(uint64_t now, const Helps& helps) {
        return root_ && root_->all_checked < now ? find_below(root_, now, helps) : nullptr;
    }

    // Empties the tree, handing each sleeper to `take` in order.
    template <class Take>
    void drain(Take take) {
        drain_below(std::exchange(root_, nullptr), take);
    }

  private:
    template <class Helps>
    static Sleeper* find_below(Sleeper* top, uint64_t now, const Helps& helps) {
        if (!top || top->all_checked >= now) return nullptr;
        if (!helps(top->all, top->all_checked)) {
            top->all_checked = now;
            return nullptr;
        }
        if (Sleeper* found = find_below(top->left, now, helps)) return found;
        if (top->checked < now && helps(top->own, top->checked)) return top;
        top->checked = now;
        if (Sleeper* found = find_below(top->right, now, helps)) return found;
        summarise(*top);  // erase() leaves summaries too hopeful; a wasted search is when to mend them
        return nullptr;
    }

    template <class Take>
    static void drain_below(Sleeper* top, Take& take) {
        if (!top) return;
        Sleeper* right = top->right;
        drain_below(top->left, take);
        take(*top);
        drain_below(right, take);
    }

    Sleeper* outermost(Sleeper* Sleeper::* side) const {
        Sleeper* sleeper = root_;
        while (sleeper && sleeper->*side) sleeper = sleeper->*side;
        return sleeper;
    }

    static void summarise(Sleeper& top);
    void attach(Sleeper& sleeper, Sleeper* parent, Sleeper*& place);
    void rotate_up(Sleeper& sleeper);
    Sleeper*& place_of(Sleeper& sleeper);

    Sleeper* root_ = nullptr;
    uint64_t weights_ = 0;
};

}  // namespace yk
