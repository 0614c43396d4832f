// A short list of sizes, strides or dimensions that never allocates.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

namespace ad {

inline constexpr int kMaxRank = 8;

namespace detail {

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

[[noreturn]] void throw_too_many_dimensions();

}  // namespace detail

class Shape {
 public:
  constexpr Shape() = default;
  template <detail::Integer... Sizes>
  constexpr Shape(Sizes... sizes) : items_{static_cast<std::int64_t>(sizes)...}, size_(sizeof...(Sizes)) {
    static_assert(sizeof...(Sizes) <= kMaxRank, "a tensor has at most 8 dimensions");
  }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr std::int64_t operator[](int i) const { return items_[i]; }
  constexpr std::int64_t& operator[](int i) { return items_[i]; }
  constexpr const std::int64_t* begin() const { return items_; }
  constexpr const std::int64_t* end() const { return items_ + size_; }

  void push_back(std::int64_t item) {
    if (size_ >= kMaxRank) detail::throw_too_many_dimensions();
    items_[size_++] = item;
  }

  // The product of the sizes.
  constexpr std::int64_t numel() const {
    std::int64_t product = 1;
    for (const std::int64_t item : *this) product *= item;
    return product;
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a.items_[i] != b.items_[i]) return false;
    }
    return true;
  }

 private:
  std::int64_t items_[kMaxRank] = {};
  int size_ = 0;
};

// Dimensions, such as `-1` or `{0, 2}`.
using Dims = Shape;

// "[2, 3]"
std::string to_string(const Shape& shape);

}  // namespace ad
