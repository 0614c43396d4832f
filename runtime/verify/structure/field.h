// The integers modulo a prime near 2^62, in which a rational identity holds exactly, with a random function
// in place of each function that is not rational.
#pragma once

#include <bit>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph.h"

namespace ad::detail::verify::structure {

using Residue = std::uint64_t;
__extension__ using Wide = unsigned __int128;

// The first such prime that is 3 modulo 4 and in which 2, 3, 5, 7, 11 and 13 have square roots.
inline constexpr Residue kShortfall = 5153;
inline constexpr Residue kPrime = (Residue{1} << 62) - kShortfall;

inline Residue reduced(Wide value) {
  constexpr Residue kLowBits = (Residue{1} << 62) - 1;
  value = (value >> 62) * kShortfall + (value & kLowBits);
  const Residue folded =
      static_cast<Residue>(value >> 62) * kShortfall + (static_cast<Residue>(value) & kLowBits);
  return folded >= kPrime ? folded - kPrime : folded;
}

inline Residue plus(Residue a, Residue b) {
  return a + b >= kPrime ? a + b - kPrime : a + b;
}

inline Residue negated(Residue a) {
  return a == 0 ? 0 : kPrime - a;
}

inline Residue times(Residue a, Residue b) {
  return reduced(static_cast<Wide>(a) * b);
}

// One choice of the random functions.
class Field {
 public:
  explicit Field(std::uint64_t seed);

  [[nodiscard]] Residue random(std::uint64_t a, std::uint64_t b) const {
    return mix(mix(key_, a), b) % kPrime;
  }

  // A double stands for the simple fraction that rounds to it, or the root of one, so that 1.0 / 3 undoes 3.
  // Failing that, it may be a simple multiple of an earlier constant or of its inverse, and otherwise it is a
  // symbol of its own.
  Residue constant(double value);
  // The same for one of many numbers, which is not compared with the constants.
  [[nodiscard]] Residue datum(double value) const;

  // An operation of kAdd and later.
  [[nodiscard]] Residue apply(Op op, Residue a, Residue b, Residue c) const;
  // The same for kInverse, kExp or kLog, at the cost of one division.
  void apply_to_all(Op op, std::vector<Residue>& values) const;
  // kMax or kArgMax.
  [[nodiscard]] Residue choose(Op op, const Residue* values, Count length) const;

 private:
  [[nodiscard]] Residue inverse(Residue a) const;
  [[nodiscard]] std::optional<Residue> fraction(double value) const;
  [[nodiscard]] std::optional<Residue> root_of_fraction(double value) const;
  [[nodiscard]] Residue shuffled(Residue a, bool is_undone) const;
  void invert(std::vector<Residue>& values) const;

  std::uint64_t key_;
  Residue masked_;  // -infinity, which swallows what is added to it and has an exponential of zero

  std::unordered_map<std::uint64_t, Residue> constants_;
  std::vector<std::pair<double, Residue>> irrationals_;
};

}  // namespace ad::detail::verify::structure
