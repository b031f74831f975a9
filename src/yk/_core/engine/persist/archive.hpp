// The two streams of a checkpoint. One function lists a record's fields for both writing and reading.
#pragma once

#include <bit>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/amounts.hpp"
#include "base/text.hpp"

namespace yk {

struct BadCheckpoint : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Streams {
    std::vector<int64_t> numbers;
    std::string texts;
};

class Writer {
  public:
    template <class... Fields>
    void operator()(const Fields&... fields) {
        (put(fields), ...);
    }
    void append(const Streams& more) {
        streams_.numbers.insert(streams_.numbers.end(), more.numbers.begin(), more.numbers.end());
        streams_.texts += more.texts;
    }
    size_t numbers_written() const { return streams_.numbers.size(); }

    Streams take() { return std::move(streams_); }
    // The same in no more memory than it needs, and the writer keeps its own for the next.
    Streams take_copy() {
        Streams copy = streams_;
        streams_.numbers.clear();
        streams_.texts.clear();
        return copy;
    }

    static constexpr int version = INT32_MAX;  // whichever is the latest

  private:
    template <class Number>
        requires std::is_integral_v<Number> || std::is_enum_v<Number>
    void put(Number number) {
        streams_.numbers.push_back(static_cast<int64_t>(number));
    }
    void put(unsigned __int128 number) { (*this)(static_cast<uint64_t>(number >> 64), static_cast<uint64_t>(number)); }
    void put(double number) { put(std::bit_cast<int64_t>(number)); }
    void put(std::string_view text) { streams_.texts.append(text).push_back(kEndOfRow); }
    template <int64_t Missing>
    void put(const Vector<Missing>& amounts) {
        for (const int64_t amount : Row(amounts)) put(amount);
    }
    template <class A, class B>
    void put(const std::pair<A, B>& pair) {
        (*this)(pair.first, pair.second);
    }
    template <class T>
    void put(const std::vector<T>& items) {
        put(items.size());
        for (const T& item : items) put(item);
    }

    Streams streams_;
};

class Reader {
  public:
    Reader(const Streams& streams, int of_version)
        : version(of_version), numbers_(streams.numbers), texts_(streams.texts) {}

    static void require(bool condition) {
        if (!condition) throw BadCheckpoint("its records do not fit together");
    }

    template <class... Fields>
    void operator()(Fields&... fields) {
        (get(fields), ...);
    }
    template <class T>
    T next() {
        T value{};
        get(value);
        return value;
    }
    Amount amount(size_t width) {
        Amount amount(width);
        get(amount);
        return amount;
    }
    std::string name() {
        std::string name = next<std::string>();
        require(!name.empty());
        return name;
    }
    // A text that may hold the separators of text.hpp.
    std::string packed() {
        require(!texts_.empty());
        return std::string(take_until(texts_, kEndOfRow));
    }
    size_t count() {
        const auto count = next<size_t>();
        require(count <= numbers_.size() + texts_.size());
        return count;
    }
    bool finished() const { return numbers_.empty() && texts_.empty(); }

    const int version;

  private:
    template <class Number>
        requires std::is_integral_v<Number> || std::is_enum_v<Number>
    void get(Number& number) {
        require(!numbers_.empty());
        number = static_cast<Number>(numbers_.front());
        numbers_ = numbers_.subspan(1);
    }
    void get(unsigned __int128& number) {
        number = next<uint64_t>();
        number = number << 64 | next<uint64_t>();
    }
    void get(double& number) { number = std::bit_cast<double>(next<int64_t>()); }
    void get(std::string& text) {
        text = packed();
        require(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; }));
    }
    template <int64_t Missing>
    void get(Vector<Missing>& amounts) {
        for (int64_t& amount : MutableRow(amounts)) {
            get(amount);
            require(amount >= 0);
        }
    }
    template <class A, class B>
    void get(std::pair<A, B>& pair) {
        (*this)(pair.first, pair.second);
    }
    template <class T>
    void get(std::vector<T>& items) {
        items.resize(count());
        for (T& item : items) get(item);
    }

    std::span<const int64_t> numbers_;
    std::string_view texts_;
};

}  // namespace yk
