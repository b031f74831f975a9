// Resource vectors: one int64 for each resource column, padded to whole lanes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace yk {

using Time = int64_t;  // nanoseconds
inline constexpr Time kSecond = 1'000'000'000;
inline constexpr Time kNever = std::numeric_limits<Time>::max();
inline constexpr Time kLongAgo = -1;

inline Time after(Time start, Time delay) { return delay > kNever - std::max<Time>(start, 0) ? kNever : start + delay; }

inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();
inline constexpr size_t kLanes = 4;

using Row = std::span<const int64_t>;
using MutableRow = std::span<int64_t>;

// A column of a new layout: the one of the old that it takes over, or -1, and a change of its unit.
struct NewColumn {
    NewColumn(int old = -1) : from(old) {}

    // Whole numbers round up, and a limit stays one.
    int64_t convert(int64_t cell) const {
        if (times > 1) return cell > (kUnlimited - 1) / times ? kUnlimited - 1 : cell * times;
        return over > 1 ? cell / over + (cell % over > 0) : cell;
    }
    double convert(double cell) const { return cell * times / over; }

    int from;
    int32_t times = 1, over = 1;
};
using ColumnMap = std::vector<NewColumn>;

template <class Cell>
void copy_columns(std::span<const Cell> from, const ColumnMap& columns, Cell* to, Cell missing = 0) {
    for (const NewColumn& column : columns) {
        const Cell cell = column.from >= 0 && column.from < std::ssize(from) ? from[column.from] : missing;
        *to++ = cell == missing ? cell : column.convert(cell);
    }
}

inline void remap(std::vector<double>& row, const ColumnMap& columns) {
    if (row.empty()) return;
    const std::vector<double> old = std::exchange(row, std::vector<double>(columns.size()));
    copy_columns<double>(old, columns, row.data());
}

// For a row or two, these beat the calls of memmove and memset that the standard ones become.
inline void copy(Row from, MutableRow to) {
    for (size_t r = 0; r < from.size(); r += kLanes) std::memcpy(&to[r], &from[r], kLanes * sizeof(int64_t));
}
inline void clear(MutableRow row) {
    static constexpr int64_t kZeros[kLanes] = {};
    copy(kZeros, row);
    if (row.size() > kLanes) std::ranges::fill(row, 0);
}

inline bool are_equal(Row left, Row right) {
    int64_t differences = left.size() != right.size();
    for (size_t r = 0; r < left.size() && !differences; r += kLanes) {
        for (size_t i = r; i < r + kLanes; ++i) differences |= left[i] ^ right[i];
    }
    return !differences;
}

// `Missing` is what a resource that nobody named counts as.
template <int64_t Missing>
class Vector {
  public:
    Vector() = default;
    explicit Vector(size_t width) {
        if (width != kLanes) [[unlikely]] {
            widen(width);
        } else {
            std::fill_n(inline_, width_ = kLanes, Missing);
        }
    }
    explicit Vector(Row row) : Vector(row.size()) { assign(row); }
    Vector(const Vector& other) : Vector(Row(other)) {}
    Vector& operator=(const Vector& other) {
        if (this != &other) assign(other);
        return *this;
    }
    ~Vector() { release(); }

    void widen(size_t width) {
        if (width > width_) grow(width);
    }
    [[gnu::noinline]] void grow(size_t width) {
        if (width > kInline) {
            auto* wider = new int64_t[width];
            std::copy_n(cells_, width_, wider);
            release();
            cells_ = wider;
        }
        std::fill(cells_ + width_, cells_ + width, Missing);
        width_ = width;
    }
    void assign(Row row) {
        widen(row.size());
        copy(row, *this);
    }
    void remap(const ColumnMap& columns) {
        const Vector old = *this;
        release();
        cells_ = inline_;
        width_ = 0;
        widen(columns.size());
        copy_columns<int64_t>(old, columns, cells_, Missing);
    }
    void reset() { std::fill_n(cells_, width_, Missing); }

    size_t size() const { return width_; }
    bool names(size_t r) const { return cells_[r] != Missing; }
    bool names_any() const {
        return std::any_of(cells_, cells_ + width_, [](int64_t cell) { return cell != Missing; });
    }
    int64_t& operator[](size_t r) { return cells_[r]; }
    int64_t operator[](size_t r) const { return cells_[r]; }
    operator Row() const { return {cells_, width_}; }
    operator MutableRow() { return {cells_, width_}; }
    bool operator==(const Vector& other) const { return are_equal(*this, other); }

  private:
    static constexpr size_t kInline = 8;
    void release() {
        if (cells_ != inline_) delete[] cells_;
    }

    int64_t* cells_ = inline_;
    size_t width_ = 0;
    int64_t inline_[kInline];
};

using Amount = Vector<0>;
using Limit = Vector<kUnlimited>;

enum Sign : int { kRefund = -1, kCharge = 1 };

inline void add(MutableRow total, Row part, int sign = kCharge) {
    for (size_t r = 0; r < part.size(); r += kLanes) {
        int64_t sums[kLanes];  // read whole before writing, so that the compiler may use vector registers
        for (size_t i = 0; i < kLanes; ++i) sums[i] = total[r + i] + sign * part[r + i];
        std::copy_n(sums, kLanes, &total[r]);
    }
}

inline void subtract(MutableRow total, Row part) { add(total, part, kRefund); }

inline void lower_to(MutableRow least, Row row) {
    for (size_t r = 0; r < row.size(); ++r) least[r] = std::min(least[r], row[r]);
}

// Zero stands for none, on either side.
inline void lower_to_nonzero(MutableRow least, Row amounts) {
    for (size_t r = 0; r < least.size(); ++r)
        least[r] = static_cast<int64_t>(
            std::min(static_cast<uint64_t>(least[r]) - 1, static_cast<uint64_t>(amounts[r]) - 1) + 1);
}

inline void raise_to(MutableRow most, Row row) {
    for (size_t r = 0; r < row.size(); ++r) most[r] = std::max(most[r], row[r]);
}

// An overdrawn resource blocks only those who ask for it.
inline bool fits(Row size, Row room) {
    bool fit = true;
    for (size_t r = 0; r < size.size(); r += kLanes) {
        for (size_t i = r; i < r + kLanes; ++i) fit &= size[i] <= std::max<int64_t>(room[i], 0);
    }
    return fit;
}

inline bool fits_under(Row size, const Limit& limit, Row used) {
    bool fit = true;
    for (size_t r = 0; r < size.size(); r += kLanes) {
        for (size_t i = r; i < r + kLanes; ++i) fit &= size[i] <= std::max<int64_t>(limit[i] - used[i], 0);
    }
    return fit;
}

inline bool names_any_of(const Limit& limit, Row resources) {
    for (size_t r = 0; r < resources.size(); ++r) {
        if (resources[r] > 0 && limit.names(r)) return true;
    }
    return false;
}

inline std::vector<int64_t> cells(Row row) { return {row.begin(), row.end()}; }

inline bool is_zero(Row row) {
    return std::ranges::all_of(row, [](int64_t cell) { return cell == 0; });
}

inline bool share_a_resource(Row left, Row right) {
    for (size_t r = 0; r < left.size(); ++r) {
        if (left[r] > 0 && right[r] > 0) return true;
    }
    return false;
}

// The largest fraction that `part` is of `whole` in any resource; a resource that `whole` lacks counts as one unit.
inline double dominant_share(Row part, Row whole) {
    double largest = 0;
    for (size_t r = 0; r < part.size(); ++r) {
        largest = std::max(largest, static_cast<double>(part[r]) / static_cast<double>(std::max<int64_t>(whole[r], 1)));
    }
    return largest;
}

// What `room` lacks for `size`.
inline Amount shortfall(Row size, Row room) {
    Amount lack(size.size());
    for (size_t r = 0; r < size.size(); ++r) {
        if (size[r] > 0 && size[r] > room[r]) lack[r] = size[r] - room[r];
    }
    return lack;
}

}  // namespace yk
