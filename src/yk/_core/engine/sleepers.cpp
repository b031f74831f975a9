#include "sleepers.hpp"

namespace yk {

namespace {

// SplitMix64's finaliser: weights that look random, and are the same in every run.
uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
    return x ^ (x >> 31);
}

}  // namespace

void Sleepers::summarise(Sleeper& top) {
    top.all = top.own;
    top.all_checked = top.checked;
    for (const Sleeper* child : {top.left, top.right}) {
        if (!child) continue;
        top.all.merge(child->all);
        top.all_checked = std::min(top.all_checked, child->all_checked);
    }
}

Sleeper*& Sleepers::place_of(Sleeper& sleeper) {
    if (!sleeper.parent) return root_;
    return sleeper.parent->left == &sleeper ? sleeper.parent->left : sleeper.parent->right;
}

void Sleepers::rotate_up(Sleeper& sleeper) {
    Sleeper& parent = *sleeper.parent;
    const bool from_left = parent.left == &sleeper;
    Sleeper*& inner = from_left ? sleeper.right : sleeper.left;
    place_of(parent) = &sleeper;
    sleeper.parent = parent.parent;
    (from_left ? parent.left : parent.right) = inner;
    if (inner) inner->parent = &parent;
    inner = &parent;
    parent.parent = &sleeper;
    sleeper.all = parent.all;
    sleeper.all_checked = parent.all_checked;
    summarise(parent);
}

void Sleepers::attach(Sleeper& sleeper, Sleeper* parent, Sleeper*& place) {
    place = &sleeper;
    sleeper.parent = parent;
    sleeper.left = sleeper.right = nullptr;
    sleeper.weight = scramble(weights_ += 0x9E3779B97F4A7C15u);
    summarise(sleeper);
    for (Sleeper* above = parent; above; above = above->parent) {
        above->all.merge(sleeper.own);
        above->all_checked = std::min(above->all_checked, sleeper.checked);
    }
    while (sleeper.parent && sleeper.weight > sleeper.parent->weight) rotate_up(sleeper);
}

void Sleepers::erase(Sleeper& sleeper) {
    while (sleeper.left && sleeper.right) {
        rotate_up(sleeper.left->weight > sleeper.right->weight ? *sleeper.left : *sleeper.right);
    }
    Sleeper* child = sleeper.left ? sleeper.left : sleeper.right;
    place_of(sleeper) = child;
    if (child) child->parent = sleeper.parent;
}

}  // namespace yk
