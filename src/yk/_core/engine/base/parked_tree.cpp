#include "base/parked_tree.hpp"

namespace yk {

namespace {

// SplitMix64's finaliser: weights that look random, and are the same in every run.
uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
    return x ^ (x >> 31);
}

}  // namespace

void ParkedTree::summarise(Parked& top) {
    if (std::exchange(top.is_loose, false) && top.parent) top.parent->is_loose = true;
    top.all = top.own;
    top.all_checked = top.checked;
    for (const Parked* child : {top.left, top.right}) {
        if (!child) continue;
        top.all.merge(child->all);
        top.all_checked = std::min(top.all_checked, child->all_checked);
    }
}

Parked*& ParkedTree::place_of(Parked& parked) {
    if (!parked.parent) return root_;
    return parked.parent->left == &parked ? parked.parent->left : parked.parent->right;
}

void ParkedTree::rotate_up(Parked& parked) {
    Parked& parent = *parked.parent;
    const bool from_left = parent.left == &parked;
    Parked*& inner = from_left ? parked.right : parked.left;
    place_of(parent) = &parked;
    parked.parent = parent.parent;
    (from_left ? parent.left : parent.right) = inner;
    if (inner) inner->parent = &parent;
    inner = &parent;
    parent.parent = &parked;
    parked.all = parent.all;
    parked.is_loose |= parent.is_loose;
    parked.all_checked = parent.all_checked;
    summarise(parent);
}

void ParkedTree::attach(Parked& parked, Parked* parent, Parked*& place) {
    found_ = nullptr;
    place = &parked;
    parked.parent = parent;
    parked.left = parked.right = nullptr;
    parked.weight = static_cast<uint32_t>(scramble(weights_ += 0x9E3779B97F4A7C15u));
    summarise(parked);
    for (Parked* above = parent; above; above = above->parent) {
        above->all.merge(parked.own);
        above->all_checked = std::min(above->all_checked, parked.checked);
    }
    while (parked.parent && parked.weight > parked.parent->weight) rotate_up(parked);
}

void ParkedTree::erase(Parked& parked) {
    found_ = nullptr;
    parked.is_loose = true;
    while (parked.left && parked.right) {
        rotate_up(parked.left->weight > parked.right->weight ? *parked.left : *parked.right);
    }
    Parked* child = parked.left ? parked.left : parked.right;
    place_of(parked) = child;
    if (child) child->parent = parked.parent;
    if (parked.parent) parked.parent->is_loose = true;
}

}  // namespace yk
