// A growing int64 matrix whose storage numpy can share.
#pragma once

#include <memory>

#include "base/amounts.hpp"
#include "base/pages.hpp"

namespace yk {

class Matrix {
  public:
    Matrix() { reallocate(16, kLanes); }

    MutableRow operator[](size_t row) { return {block_.get() + row * width_, width_}; }
    Row operator[](size_t row) const { return {block_.get() + row * width_, width_}; }
    size_t rows() const { return rows_; }
    size_t width() const { return width_; }

    // Growth moves to a new block; a view that shares the old one stays valid, and stops changing.
    const std::shared_ptr<int64_t>& block() const { return block_; }

    void include(size_t row) {
        if (row >= capacity_) reallocate(4 * row, width_);
        for (; rows_ <= row; ++rows_) clear((*this)[rows_]);
    }
    void remap(const ColumnMap& columns) { reallocate(capacity_, columns.size(), &columns); }

  private:
    [[gnu::noinline]] void reallocate(size_t capacity, size_t width, const ColumnMap* columns = nullptr) {
        const size_t bytes = whole_pages(capacity * width * sizeof(int64_t));
        std::shared_ptr<int64_t> grown(static_cast<int64_t*>(allocate_pages(bytes)),
                                       [bytes](int64_t* block) { free_pages(block, bytes); });
        if (!columns) std::copy_n(block_.get(), rows_ * width, grown.get());
        for (size_t row = 0; columns && row < rows_; ++row)
            copy_columns<int64_t>((*this)[row], *columns, grown.get() + row * width);
        block_ = std::move(grown);
        capacity_ = bytes / (width * sizeof(int64_t));
        width_ = width;
    }

    std::shared_ptr<int64_t> block_;
    size_t rows_ = 0, capacity_ = 0, width_ = 0;
};

}  // namespace yk
