// Strided maps from the positions 0, 1, 2, ... to the elements of an array, and how they compose.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace ad::detail::verify::structure {

using Count = std::int64_t;

struct Mode {
  Count size;
  Count stride;
  bool operator==(const Mode&) const = default;
};

// A position is written in the modes' sizes, the last fastest, and each digit is weighed by its stride.
// Modes are merged wherever they can be, so two that are the same function compare equal.
class Indexing {
 public:
  Indexing() = default;
  Indexing(Count offset, const std::vector<Mode>& modes);
  static Indexing identity(Count count) { return {0, {{count, 1}}}; }

  [[nodiscard]] Count offset() const { return offset_; }
  [[nodiscard]] const std::vector<Mode>& modes() const { return modes_; }
  [[nodiscard]] Count count() const;
  [[nodiscard]] Count last() const;  // the largest element that it reaches
  [[nodiscard]] bool is_identity_on(Count elements) const;
  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const Indexing&) const = default;

  // Calls `visit(element)` for each position in turn.
  template <class Visit>
  void for_each(Visit&& visit) const {
    walk(0, offset_, visit);
  }

 private:
  template <class Visit>
  void walk(std::size_t mode, Count element, Visit& visit) const {
    if (mode == modes_.size()) return visit(element);
    const auto [size, stride] = modes_[mode];
    if (mode + 1 == modes_.size()) {
      for (Count i = 0; i < size; ++i) visit(element + i * stride);
    } else {
      for (Count i = 0; i < size; ++i) walk(mode + 1, element + i * stride, visit);
    }
  }

  Count offset_ = 0;
  std::vector<Mode> modes_;
};

// `outer(inner(position))`, where that is strided.
std::optional<Indexing> compose(const Indexing& outer, const Indexing& inner);

// Parts the positions by whether `position % period < boundary`.
struct Cut {
  Count period;
  Count boundary;

  // Of one part's positions among all `count`.
  [[nodiscard]] Indexing part(bool is_first, Count count) const;
};

// Where the elements that an indexing reaches lie, relative to a region of the same array.
struct Overlap {
  enum class Kind { kInside, kOutside, kUnclear };

  Kind kind = Kind::kUnclear;
  Indexing inside = {};         // into the region's positions
  std::optional<Cut> cut = {};  // of an unclear one, into parts that may be clearer
};

// The strides of `region` are positive and fall.
Overlap overlap(const Indexing& region, const Indexing& indexing);

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const auto scramble = [](std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
  };
  return scramble(scramble(a + 0x9e3779b97f4a7c15U) + b);
}

}  // namespace ad::detail::verify::structure
