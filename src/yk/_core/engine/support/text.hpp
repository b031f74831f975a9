// Lists of texts cross the boundary as one string, each text ended by a control character that no name may hold.
#pragma once

#include <string_view>
#include <vector>

namespace yk {

inline constexpr char kEndOfRow = '\0', kEndOfItem = '\1', kEndOfTerm = '\2';

// Removes and returns the first text.
inline std::string_view take_until(std::string_view& texts, char end) {
    const size_t length = std::min(texts.find(end), texts.size());
    const std::string_view first = texts.substr(0, length);
    texts.remove_prefix(std::min(length + 1, texts.size()));
    return first;
}

inline std::vector<std::string_view> split(std::string_view texts, char end) {
    std::vector<std::string_view> items;
    while (!texts.empty()) items.push_back(take_until(texts, end));
    return items;
}

}  // namespace yk
