#include "base/filter.hpp"

#include <charconv>
#include <stdexcept>
#include <string>

namespace yk {

namespace {

constexpr int kDeepestFilter = 16;

void require_well_formed(bool condition) {
    if (!condition) throw std::invalid_argument("its constraints are malformed");
}

}  // namespace

std::string_view Words::next() {
    require_well_formed(!rest_.empty());
    return take_until(rest_, kEndOfItem);
}

char Words::letter(std::string_view choices) {
    const std::string_view word = next();
    require_well_formed(word.size() == 1 && choices.find(word[0]) != choices.npos);
    return word[0];
}

int64_t Words::number() {
    const std::optional<int64_t> number = whole_number(next());
    require_well_formed(number && *number >= 0);
    return *number;
}

std::optional<int64_t> whole_number(std::string_view text) {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::vector<LabelView> task_labels(std::string_view packed) {
    std::vector<LabelView> labels;
    while (!packed.empty()) {
        std::string_view values = take_until(packed, kEndOfTerm);
        const std::string_view name = take_until(values, kEndOfItem);
        while (!values.empty()) labels.emplace_back(name, take_until(values, kEndOfItem));
    }
    std::ranges::sort(labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    return labels;
}

size_t Filter::tests() const {
    size_t count = parts.empty();
    for (const Filter& part : parts) count += part.tests();
    return count;
}

Filter Filter::read(Words& words, int depth) {
    require_well_formed(depth < kDeepestFilter);
    const std::string_view start = words.rest();
    Filter filter;
    filter.op = Op(words.letter("&|=!+-><*"));
    if (filter.op == kAll || filter.op == kAny) {
        for (int64_t left = words.number(); left > 0; --left) filter.parts.push_back(read(words, depth + 1));
    } else {
        filter.label = words.next();
        for (int64_t left = words.number(); left > 0; --left) filter.values.push_back(words.next());
        std::ranges::sort(filter.values);
    }
    filter.text = start.substr(0, start.size() - words.rest().size());
    return filter;
}

bool Filter::accepts(std::string_view value) const {
    if (op == kExists || op == kAbsent) return true;
    if (op == kIn || op == kNotIn) return std::ranges::binary_search(values, value);
    const std::optional<int64_t> own = whole_number(value);
    const std::optional<int64_t> bound = values.size() == 1 ? whole_number(values[0]) : std::nullopt;
    return own && bound && (op == kGreater ? *own > *bound : *own < *bound);
}

bool Filter::excuses(std::string_view name, std::string_view value) const {
    return std::ranges::binary_search(values, name) ||
           std::ranges::binary_search(values, std::string_view(std::string(name).append("=").append(value)));
}

std::optional<std::vector<LabelView>> Filter::anchors(const Cost& cost) const {
    std::optional<std::vector<LabelView>> best;
    if (op == kIn || op == kAny) best.emplace();
    if (op == kIn) {
        for (const std::string_view value : values) best->emplace_back(label, value);
    }
    size_t least = SIZE_MAX;
    for (const Filter& part : parts) {
        std::optional<std::vector<LabelView>> own = part.anchors(cost);
        if (op == kAny) {
            if (!own) return std::nullopt;
            best->insert(best->end(), own->begin(), own->end());
        } else if (own) {
            size_t total = 0;
            for (const LabelView& anchor : *own) total += cost(anchor);
            if (total < least) std::tie(least, best) = std::pair(total, std::move(own));
        }
    }
    return best;
}

}  // namespace yk
