// The members of one queue or application, kept in the order in which they are to be visited.
//
// A member is awake (to be visited), parked (blocked, see parked_tree.hpp) or out. Awake members that arrive in order,
// as most do, form a linked line; the rest go to a heap. A pass never holds an iterator: it asks for the first member
// again after every step, so no change can make it skip or repeat one.
#pragma once

#include <array>

#include "base/heap.hpp"
#include "base/parked_tree.hpp"

namespace yk {

// Each scheduling step tries these in turn; a queue or an application has a place in each.
// Under backfill an application also stands in its queue's line, which is part of the ordinary pass.
enum Pass : uint8_t { kReservedPass, kSwapPass, kOrdinaryPass, kLinePass };
inline constexpr Pass kPasses[] = {kReservedPass, kSwapPass, kOrdinaryPass};

template <class T>
struct Turn {
    enum Place : uint8_t { kOut, kLine, kHeap, kParked };

    bool awake() const { return place == kLine || place == kHeap; }
    bool is_parked() const { return place == kParked; }

    union {
        T* previous = nullptr;
        Parked* parked;
    };
    T* next = nullptr;
    uint32_t position = 0;
    Place place = kOut;
};

// T has turn(pass) and a static before(a, b, pass), a strict total order. With two `Trees` those whose `Wait` is
// restless are parked apart, since they would make every subtree that has one look worth a search.
template <class T, size_t Trees = 1>
class Order {
  public:
    Order(Pass pass) : heap_(Rules{pass}) {}
    Order(const Order&) = delete;
    ~Order() {
        for (ParkedTree& tree : parked_) tree.drain([](Parked& parked) { delete &parked; });
    }

    size_t size() const { return size_; }

    T* first_awake() const {
        if (heap_.empty()) return line_first_;
        return line_first_ && before(*line_first_, *heap_.top()) ? line_first_ : heap_.top();
    }
    T* first() const {
        T* first = first_awake();
        for (const ParkedTree& tree : parked_) {
            if (tree.root() && !(first && before(*first, *item_of(*tree.first())))) first = item_of(*tree.first());
        }
        return first;
    }
    bool has_parked_after(const T& item) const {
        return std::ranges::any_of(
            parked_, [&](const ParkedTree& tree) { return tree.root() && before(item, *item_of(*tree.last())); });
    }

    // The first member worth a visit: awake, or parked on something that has since opened. One whose turn has yet to
    // come stays parked, since those before it mostly use up what has opened.
    template <class Helps>
    T* next(uint64_t now, const Helps& helps) {
        T* first = first_awake();
        for (ParkedTree& tree : parked_) {
            if (!tree.root()) continue;
            const auto is_first = [&](const Parked* parked) { return !first || before(*item_of(*parked), *first); };
            if (const Parked* known = tree.last_found(now); known && !is_first(known)) continue;
            if (const Parked* parked = tree.find(now, helps); parked && is_first(parked)) first = item_of(*parked);
        }
        if (first && turn(*first).is_parked()) wake(*first);
        return first;
    }

    // For an order whose pass stops early, and so would never test the parked members further on.
    template <class Helps>
    void wake_helped(uint64_t now, const Helps& helps) {
        for (ParkedTree& tree : parked_) {
            while (Parked* parked = tree.find(now, helps)) wake(*item_of(*parked));
        }
    }

    // Adds what the parked members wait for.
    void merge_into(Wait& wait) const {
        for (const ParkedTree& tree : parked_) {
            if (tree.root()) wait.merge(tree.root()->all);
        }
    }

    void wake(T& item) {
        if (turn(item).awake()) return;
        erase(item);
        ++size_;
        push_awake(item);
    }
    void wake_all() {
        for (ParkedTree& tree : parked_) {
            tree.drain([this](Parked& parked) {
                push_awake(*item_of(parked));
                delete &parked;
            });
        }
    }

    void park(T& item, const Wait& wait, uint64_t now) {
        erase(item);
        ++size_;
        turn(item).parked = new Parked(&item, wait, now);
        turn(item).place = Turn<T>::kParked;
        insert_parked(item);
    }

    void erase(T& item) {
        Turn<T>& place = turn(item);
        switch (place.place) {
            case Turn<T>::kOut:
                return;
            case Turn<T>::kLine:
                unlink(place);
                break;
            case Turn<T>::kHeap:
                heap_.erase(place.position);
                break;
            case Turn<T>::kParked:
                tree_of(*place.parked).erase(*place.parked);
                delete place.parked;
                break;
        }
        place.place = Turn<T>::kOut;
        --size_;
    }

    void clear() {
        wake_all();
        for (T* item : heap_.entries()) turn(*item).place = Turn<T>::kOut;
        for (T* item = line_first_; item; item = turn(*item).next) turn(*item).place = Turn<T>::kOut;
        heap_.clear();
        line_first_ = line_last_ = nullptr;
        size_ = 0;
    }

    // Call after the key of this member, and of no other, has changed.
    void reorder(T& item) {
        Turn<T>& place = turn(item);
        if (place.place == Turn<T>::kOut || size_ == 1) return;
        if (place.place == Turn<T>::kHeap) {
            heap_.restore(place.position);
        } else if (place.place == Turn<T>::kParked) {
            tree_of(*place.parked).erase(*place.parked);
            insert_parked(item);
        } else if ((place.next && before(*place.next, item)) || (place.previous && before(item, *place.previous))) {
            unlink(place);
            push_awake(item);
        }
    }

    // For the audit: is every member where its key puts it?
    bool is_ordered() const {
        const auto& heap = heap_.entries();
        for (size_t i = 1; i < heap.size(); ++i) {
            if (before(*heap[i], *heap[(i - 1) / 2])) return false;
        }
        for (T* item = line_first_; item && turn(*item).next; item = turn(*item).next) {
            if (before(*turn(*item).next, *item)) return false;
        }
        return std::ranges::all_of(parked_, [&](const ParkedTree& tree) {
            const T* previous = nullptr;
            return is_ordered_below(tree.root(), previous);
        });
    }

  private:
    struct Rules {
        Pass pass;
        bool before(const T* a, const T* b) const { return T::before(*a, *b, pass); }
        void moved(T* item, uint32_t position) const { item->turn(pass).position = position; }
    };

    static T* item_of(const Parked& parked) { return static_cast<T*>(parked.item); }
    bool before(const T& a, const T& b) const { return heap_.rules().before(&a, &b); }
    Turn<T>& turn(T& item) const { return item.turn(heap_.rules().pass); }

    ParkedTree& tree_of(const Parked& parked) { return parked_[Trees > 1 && parked.own.is_restless]; }

    void push_awake(T& item) {
        Turn<T>& place = turn(item);
        if (line_last_ && before(item, *line_last_)) {
            place.place = Turn<T>::kHeap;
            heap_.push(&item);
            return;
        }
        place.place = Turn<T>::kLine;
        place.previous = line_last_;
        place.next = nullptr;
        (line_last_ ? turn(*line_last_).next : line_first_) = &item;
        line_last_ = &item;
    }
    void unlink(const Turn<T>& place) {
        (place.previous ? turn(*place.previous).next : line_first_) = place.next;
        (place.next ? turn(*place.next).previous : line_last_) = place.previous;
    }
    void insert_parked(T& item) {
        tree_of(*turn(item).parked).insert(*turn(item).parked, [&](const Parked& other) {
            return before(item, *item_of(other));
        });
    }
    bool is_ordered_below(const Parked* top, const T*& previous) const {
        if (!top) return true;
        if (!is_ordered_below(top->left, previous) || (previous && before(*item_of(*top), *previous))) return false;
        previous = item_of(*top);
        return is_ordered_below(top->right, previous);
    }

    T* line_first_ = nullptr;
    T* line_last_ = nullptr;
    Heap<T*, Rules> heap_;
    size_t size_ = 0;
    std::array<ParkedTree, Trees> parked_;
};

}  // namespace yk
