// Builds a table from a list of records, a few at a time, so that each is fetched from memory once for all columns.
#pragma once

#include <functional>

#include "base/table.hpp"

namespace yk {

template <class Record>
class Columns {
  public:
    explicit Columns(const std::vector<const Record*>& records) : records_(records) { table_.rows = records.size(); }

    template <class Kind, class Get>
    Columns& add(const char* name, Get get) {
        Kind& column = table_.add<Kind>(name);
        column.reserve(records_.size());
        fillers_.emplace_back([&column, get](Block block) {
            for (const Record* record : block) column.push_back(std::invoke(get, *record));
        });
        return *this;
    }
    Table done() {
        constexpr size_t kRecords = 64;
        for (size_t start = 0; start < records_.size(); start += kRecords) {
            for (const auto& fill : fillers_)
                fill(records_.subspan(start, std::min(kRecords, records_.size() - start)));
        }
        return std::move(table_);
    }

  private:
    using Block = std::span<const Record* const>;

    Block records_;
    Table table_;
    std::vector<std::function<void(Block)>> fillers_;
};

}  // namespace yk
