// Named columns: the form in which everything leaves the engine. Filled under the lock, formatted outside it.
#pragma once

#include <numeric>
#include <stdexcept>
#include <tuple>
#include <variant>

#include "base/amounts.hpp"
#include "base/buffer.hpp"
#include "base/text.hpp"

namespace yk {

struct Texts {
    void reserve(size_t rows) { bytes.reserve(16 * rows); }
    [[gnu::always_inline]] void push_back(std::string_view text) {
        char* out = bytes.extend(text.size() + 1);
        const size_t size = text.size();
        // Most names are this short, and two overlapping moves beat a call of memcpy.
        const auto copy_ends = [&]<size_t Bytes>() {
            std::memcpy(out, text.data(), Bytes);
            std::memcpy(out + size - Bytes, text.data() + size - Bytes, Bytes);
        };
        if (size >= 8 && size <= 16) {
            copy_ends.operator()<8>();
        } else if (size > 16 && size <= 32) {
            copy_ends.operator()<16>();
        } else if (size >= 4 && size < 8) {
            copy_ends.operator()<4>();
        } else if (size) {
            std::memcpy(out, text.data(), size);
        }
        out[size] = kEndOfRow;
    }

    Buffer<char> bytes;
};

using Numbers = Buffer<int64_t>;

template <class Cell>
struct Grid {
    void reserve(size_t rows) { cells.reserve(rows * width); }
    void push_back(std::span<const Cell> row) {
        if (row.size() > width) widen(row.size());
        Cell* out = cells.extend(width);
        for (size_t r = 0; r < width; r += kLanes) std::copy_n(&row[r], kLanes, out + r);
    }
    void widen(size_t wider) {
        if (wider <= width) return;
        ColumnMap columns(wider);
        std::iota(columns.begin(), columns.end(), 0);
        remap(columns);
    }
    void remap(const ColumnMap& columns) {
        Buffer<Cell> laid_out;
        for (size_t start = 0; start < cells.size(); start += width)
            copy_columns<Cell>({cells.data() + start, width}, columns, laid_out.extend(columns.size()));
        cells = std::move(laid_out);
        width = columns.size();
    }

    Buffer<Cell> cells;
    size_t width = kLanes;
};

using Amounts = Grid<int64_t>;
using Reals = Grid<double>;

struct Table {
    Table() = default;
    Table(Table&&) = default;
    Table& operator=(Table&&) = default;

    using Column = std::variant<Texts, Numbers, Amounts, Reals>;

    static constexpr size_t kMostColumns = 24;

    template <class Kind>
    Kind& add(const char* name, Kind column = {}) {
        columns.reserve(kMostColumns);
        if (columns.size() == kMostColumns) throw std::logic_error("the columns returned earlier would move");
        return std::get<Kind>(columns.emplace_back(name, std::move(column)).second);
    }

    Column* find(std::string_view name) {
        const auto found =
            std::ranges::find(columns, name, [](const auto& column) { return std::string_view(column.first); });
        return found == columns.end() ? nullptr : &found->second;
    }

    std::vector<std::pair<const char*, Column>> columns;
    size_t rows = 0;
};

// Fills a table a row at a time.
template <class... Kinds>
class RowWriter {
  public:
    size_t size() const { return rows_; }
    template <class Kind>
    Kind& column() {
        return std::get<Kind>(columns_);
    }
    void append(const auto&... cells) {
        std::apply([&](Kinds&... column) { (column.push_back(cells), ...); }, columns_);
        ++rows_;
    }
    Table take(const std::array<const char*, sizeof...(Kinds)>& names) {
        Table table;
        auto name = names.begin();
        if (!(table.rows = std::exchange(rows_, 0))) return table;
        table.columns.reserve(names.size());
        std::apply([&](Kinds&... column) { (table.columns.emplace_back(*name++, std::move(column)), ...); }, columns_);
        return table;
    }

  private:
    std::tuple<Kinds...> columns_;
    size_t rows_ = 0;
};

// A text of a record that may be missing.
template <class T>
std::string_view text_of(const T* record, std::string T::* text) {
    return record ? std::string_view(record->*text) : "";
}

}  // namespace yk
