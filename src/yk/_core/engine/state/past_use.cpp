#include "state/past_use.hpp"

#include <cmath>
#include <numbers>

namespace yk {

namespace {

double in_seconds(Time time) { return static_cast<double>(time) / kSecond; }

// 2 to the power of -x, by a series: the C library's result differs in the last bit from one processor to the next.
double halved(double x) {
    if (x > 1000) return 0;
    const double whole = std::floor(x), rest = (whole - x) * std::numbers::ln2;
    // The even and the odd terms apart, so that neither waits for the other.
    double even = 1, odd = 1;
#pragma GCC unroll 8
    for (int n = 16; n > 0; n -= 2) {
        even = 1 + even * (rest * rest * (1.0 / (n * (n - 1))));
        odd = 1 + odd * (rest * rest * (1.0 / (n * (n + 1))));
    }
    const double sum = even + rest * odd;
    return std::ldexp(sum, -static_cast<int>(whole));
}

void add_held(ResourceSeconds& total, Row held, double seconds) {
    total.resize(held.size());
    for (size_t r = 0; r < held.size(); ++r) total[r] += seconds * static_cast<double>(held[r]);
}

}  // namespace

double PastUse::horizon_s() const { return in_seconds(half_life) / std::numbers::ln2; }

void PastUse::fade(Time now, ResourceSeconds& total) const {
    total.resize(held.size());
    if (!half_life) return void(std::ranges::fill(total, 0));
    const double left = halved(in_seconds(now - accrued_at) / in_seconds(half_life));
    for (size_t r = 0; r < total.size(); ++r) total[r] = r < seconds.size() ? seconds[r] * left : 0;
    add_held(total, held, horizon_s() * (1 - left));
}

ResourceSeconds PastUse::faded(Time now) const {
    ResourceSeconds total;
    fade(now, total);
    return total;
}

ResourceSeconds PastUse::spent(Time now) const {
    ResourceSeconds total(held.size());
    const Time start = now - period, length = slice_length();
    for (const auto& [number, slice] : slices) {
        const double inside =
            std::clamp(static_cast<double>(number * length - start) / static_cast<double>(length) + 1, 0.0, 1.0);
        for (size_t r = 0; r < slice.size(); ++r) total[r] += slice[r] * inside;
    }
    add_held(total, held, in_seconds(now - std::max(accrued_at, start)));
    return total;
}

void PastUse::accrue(Time now) {
    if (now == accrued_at) return;
    fade(now, seconds);
    const Time length = slice_length();
    for (Time from = std::max(accrued_at, now - period); from < now;) {
        const Time to = std::min(after(from - from % length, length), now);
        add_held(slices[from / length], held, in_seconds(to - from));
        from = to;
    }
    slices.erase(slices.begin(), period ? slices.lower_bound((now - period) / length - (now < period)) : slices.end());
    accrued_at = now;
}

void PastUse::replace_spent(const ResourceSeconds& amounts) {
    slices.clear();
    if (!period) return;
    const int64_t latest = accrued_at / slice_length();
    ResourceSeconds part = amounts, given(amounts.size());
    for (double& amount : part) amount /= kBudgetSlices;
    for (int64_t number = latest - kBudgetSlices + 1; number <= latest; ++number) {
        // The last takes the rest, so that they add up exactly.
        for (size_t r = 0; r < part.size(); ++r)
            given[r] += part[r] = number == latest ? amounts[r] - given[r] : part[r];
        slices[number] = part;
    }
}

void PastUse::change_period(Time new_period) {
    const Time old_length = slice_length();
    period = new_period;
    for (const auto& [number, old] : std::exchange(slices, {})) {
        const Time middle = std::min(after(number * old_length, old_length / 2), accrued_at);
        if (!period || middle < accrued_at - period) continue;
        ResourceSeconds& slice = slices[middle / slice_length()];
        slice.resize(std::max(slice.size(), old.size()));
        for (size_t r = 0; r < old.size(); ++r) slice[r] += old[r];
    }
}

void PastUse::remap(const ColumnMap& columns) {
    held.remap(columns);
    yk::remap(seconds, columns);
    yk::remap(average, columns);
    for (auto& [_, slice] : slices) yk::remap(slice, columns);
}

}  // namespace yk
