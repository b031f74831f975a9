// Reads the columns that _records.pyx packs.
#pragma once

#include <cstring>

#include "guarded.hpp"

namespace yk::bindings {

template <size_t N>
using Packed = std::array<std::string_view, N>;

// A single text stands for every row.
class TextColumn {
  public:
    explicit TextColumn(std::string_view packed) : rest_(packed), repeats_(rest_.find(kEndOfRow) + 1 == rest_.size()) {}
    [[gnu::always_inline]] std::string_view next() {
        return repeats_ ? rest_.substr(0, rest_.size() - 1) : take_until(rest_, kEndOfRow);
    }

  private:
    std::string_view rest_;
    bool repeats_;
};

// A packed int64 matrix with a row for each row of the batch, or one for them all.
class NumberColumns {
  public:
    NumberColumns(std::string_view packed, size_t rows, size_t width)
        : packed_(packed),
          width_(width),
          stride_(packed.size() == width * sizeof(int64_t) ? 0 : width * sizeof(int64_t)) {
        if (stride_ && packed.size() != rows * stride_) throw py::value_error("a packed matrix has the wrong size");
    }

    void read(size_t row, int64_t* cells) const {
        for (size_t i = 0; i < width_; ++i)
            std::memcpy(cells + i, &packed_[row * stride_ + i * sizeof(int64_t)], sizeof(int64_t));
    }

  private:
    std::string_view packed_;
    size_t width_, stride_;
};

class AmountColumns {
  public:
    AmountColumns(std::vector<std::string> names, std::string_view matrix, size_t rows)
        : cells_(matrix, rows, names.size()), row_{std::move(names), {}, {}} {}

    const NamedAmounts& operator[](size_t row) {
        row_.values.resize(row_.names.size());
        cells_.read(row, row_.values.data());
        return row_;
    }

  private:
    NumberColumns cells_;
    NamedAmounts row_;
};

template <size_t N>
class TextColumns {
  public:
    explicit TextColumns(const Packed<N>& packed)
        : columns_(std::apply([](const auto&... column) { return std::array{TextColumn(column)...}; }, packed)) {}

    std::array<std::string_view, N> next() {
        return std::apply([](auto&... column) { return std::array{column.next()...}; }, columns_);
    }

  private:
    std::array<TextColumn, N> columns_;
};

class AskColumns {
  public:
    AskColumns(Names names, std::string_view amounts, std::string_view numbers, size_t rows)
        : sizes_(std::move(names), amounts, rows), options_(numbers, rows, kOptions) {}

    AskRequest request(size_t row, std::span<const std::string_view> texts) {
        AskRequest request{texts[0], texts[1], texts[2], texts[3], texts[4], texts[5], sizes_[row]};
        int64_t cells[kOptions], *cell = cells;
        options_.read(row, cells);
        std::apply([&]<class... T>(T&... option) { ((option = static_cast<T>(*cell++)), ...); },
                   request.options.fields());
        return request;
    }

  private:
    static constexpr size_t kOptions = std::tuple_size_v<decltype(AskOptions().fields())>;
    AmountColumns sizes_;
    NumberColumns options_;
};

// A batch sends each set of rules once, and its rows say which is theirs.
using RuleTexts = std::vector<std::string>;

inline Traits traits_of(std::string_view labels, std::string_view rules_number, const RuleTexts& rules) {
    if (rules_number.empty()) return {labels, {}};
    return {labels, rules.at(static_cast<size_t>(whole_number(rules_number).value()))};
}

}  // namespace yk::bindings
