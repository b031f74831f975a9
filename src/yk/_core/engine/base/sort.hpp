// A stable sort for keys that are dear to work out.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace yk {

template <class Item, class Key, class Before = std::less<>>
void sort_by_key(std::vector<Item>& items, Key key_of, Before before = {}) {
    if (items.size() < 2) return;
    std::vector<std::pair<decltype(key_of(items[0])), Item*>> keyed;
    keyed.reserve(items.size());
    for (Item& item : items) keyed.emplace_back(key_of(item), &item);
    std::ranges::stable_sort(keyed, before, [](const auto& entry) -> auto& { return entry.first; });
    std::vector<Item> sorted;
    sorted.reserve(items.size());
    for (const auto& entry : keyed) sorted.push_back(std::move(*entry.second));
    items = std::move(sorted);
}

}  // namespace yk
