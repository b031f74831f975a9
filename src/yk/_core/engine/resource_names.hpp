// Resource names and the columns that they stand for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "amounts.hpp"

namespace yk {

class ResourceNames {
  public:
    static constexpr int kUnknown = -1;

    int find(std::string_view name) const {
        const auto found = columns_.find(name);
        return found == columns_.end() ? kUnknown : found->second;
    }
    int add(const std::string& name) {
        columns_[name] = static_cast<int>(names_.size());
        names_.push_back(name);
        by_name_.clear();
        for (const auto& [_, column] : columns_) by_name_.push_back(column);
        return columns_[name];
    }

    size_t count() const { return names_.size(); }
    size_t width() const { return std::max(kLanes, (count() + kLanes - 1) / kLanes * kLanes); }
    const std::vector<std::string>& names() const { return names_; }

    // Sums of floats and tie-breaks go in this order, so that no decision depends on which name was seen first.
    const std::vector<uint32_t>& by_name() const { return by_name_; }

  private:
    std::map<std::string, int, std::less<>> columns_;
    std::vector<std::string> names_;
    std::vector<uint32_t> by_name_;
};

}  // namespace yk
