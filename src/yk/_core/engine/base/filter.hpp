// Tests of a node's or a task's labels, read from the words that yk/_codec/constraints.py packs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/text.hpp"

namespace yk {

using LabelView = std::pair<std::string_view, std::string_view>;

// Only a damaged checkpoint can hold malformed words; they throw std::invalid_argument.
class Words {
  public:
    explicit Words(std::string_view text) : rest_(text) {}

    std::string_view rest() const { return rest_; }
    std::string_view next();
    char letter(std::string_view choices);
    int64_t number();

  private:
    std::string_view rest_;
};

std::optional<int64_t> whole_number(std::string_view text);

// Sorted. A name comes once for each of its values.
std::vector<LabelView> task_labels(std::string_view packed);

// It points into the text that it was read from.
struct Filter {
    enum Op : char {
        kAll = '&',
        kAny = '|',
        kIn = '=',
        kNotIn = '!',
        kExists = '+',
        kAbsent = '-',
        kGreater = '>',
        kLess = '<',
        kOnly = '*',
    };
    using Cost = std::function<size_t(const LabelView&)>;

    static Filter read(Words& words, int depth = 0);

    // `labels` are sorted. The label with the empty name has the value `name`, if that is not empty.
    template <class Labels>
    bool passes(const Labels& labels, std::string_view name = {}) const {
        const auto part_passes = [&](const Filter& part) { return part.passes(labels, name); };
        if (op == kAll) return std::ranges::all_of(parts, part_passes);
        if (op == kAny) return std::ranges::any_of(parts, part_passes);
        const auto name_of = [](const auto& entry) { return std::string_view(entry.first); };
        auto entry = std::ranges::lower_bound(labels, label, {}, name_of);
        if (op == kOnly) {
            for (; entry != labels.end() && entry->first.starts_with(label); ++entry) {
                if (!excuses(name_of(*entry).substr(label.size()), entry->second)) return false;
            }
            return true;
        }
        bool found = label.empty() && !name.empty() && accepts(name);
        for (; !found && entry != labels.end() && entry->first == label; ++entry) found = accepts(entry->second);
        return found != (op == kNotIn || op == kAbsent);
    }

    // What it costs to try on one node or task, as a multiple of a simple filter.
    size_t weight() const { return 1 + tests() / 5; }
    size_t tests() const;

    // The cheapest labels of which whatever passes must have one; nothing if there are no such.
    std::optional<std::vector<LabelView>> anchors(const Cost& cost) const;

    Op op = kAll;
    std::string_view text, label;
    std::vector<std::string_view> values;  // sorted
    std::vector<Filter> parts;

  private:
    bool accepts(std::string_view value) const;
    bool excuses(std::string_view name, std::string_view value) const;
};

}  // namespace yk
