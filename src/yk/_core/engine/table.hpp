// Named columns: the form in which everything leaves the engine. Filled under the lock, formatted outside it.
#pragma once

#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "amounts.hpp"
#include "support/text.hpp"

namespace yk {

struct Texts {
    std::string bytes;
    void push_back(std::string_view text) { bytes.append(text).push_back(kEndOfRow); }
};

using Numbers = std::vector<int64_t>;

template <class Cell>
struct Grid {
    std::vector<Cell> cells;
    size_t width = kLanes;

    void push_back(std::span<const Cell> row) {
        widen(row.size());
        cells.insert(cells.end(), row.begin(), row.end());
    }
    void widen(size_t wider) {
        if (wider <= width) return;
        std::vector<Cell> grown(cells.size() / width * wider);
        for (size_t i = 0; i < cells.size(); ++i) grown[i / width * wider + i % width] = cells[i];
        cells.swap(grown);
        width = wider;
    }
};

using Amounts = Grid<int64_t>;
using Reals = Grid<double>;

struct Table {
    using Column = std::variant<Texts, Numbers, Amounts, Reals>;

    template <class Kind>
    Kind& add(const char* name, Kind column = {}) {
        return std::get<Kind>(columns.emplace_back(name, std::move(column)).second);
    }

    std::deque<std::pair<const char*, Column>> columns;
    size_t rows = 0;
};

}  // namespace yk
