// Resource names and the columns that they stand for.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "amounts.hpp"

namespace yk {

using Names = std::vector<std::string>;

class ResourceNames {
  public:
    static constexpr int kUnknown = -1;

    int find(std::string_view name) const {
        const auto found = columns_.find(name);
        return found == columns_.end() ? kUnknown : found->second;
    }
    int add(const std::string& name) {
        columns_[name] = static_cast<int>(count_++);
        auto longer = std::make_shared<Names>(*names_);
        longer->push_back(name);
        names_ = std::move(longer);
        width_ = (count_ + kLanes - 1) / kLanes * kLanes;
        by_name_.clear();
        for (const auto& [_, column] : columns_) by_name_.push_back(column);
        return columns_[name];
    }

    size_t count() const { return count_; }
    size_t width() const { return width_; }
    const Names& names() const { return *names_; }
    std::shared_ptr<const Names> shared_names() const { return names_; }  // safe to read outside the lock

    // Sums of floats and tie-breaks go in this order, so that no decision depends on which name was seen first.
    const std::vector<uint32_t>& by_name() const { return by_name_; }

  private:
    std::map<std::string, int, std::less<>> columns_;
    size_t count_ = 0, width_ = kLanes;
    std::shared_ptr<const Names> names_ = std::make_shared<Names>();
    std::vector<uint32_t> by_name_;
};

}  // namespace yk
