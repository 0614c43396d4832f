#include "field.h"

#include <algorithm>
#include <cmath>

namespace ad::detail::verify::structure {
namespace {

constexpr Residue kHalfMask = (Residue{1} << 31) - 1;
constexpr int kRounds = 4;
constexpr std::size_t kMostIrrationals = 64;

// Keeps the hashes of different things apart. The operations use their own numbers.
enum Tag : std::uint64_t { kMaskedTag = 100, kDatumTag, kRoundTag };

Residue power(Residue base, Residue exponent) {
  Residue result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

struct Fraction {
  Residue numerator, denominator;
};

// The first convergent of a number's continued fraction that is within a few roundings of it.
std::optional<Fraction> simple_fraction(double value) {
  if (value <= 0x1p53 && value == std::floor(value)) return Fraction{static_cast<Residue>(value), 1};
  double numerator = 1, denominator = 0, old_numerator = 0, old_denominator = 1;
  for (long double rest = value;; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<double>(std::floor(rest));
    old_numerator = std::exchange(numerator, whole * numerator + old_numerator);
    old_denominator = std::exchange(denominator, whole * denominator + old_denominator);
    if (!(std::max(numerator, 1.0) * denominator <= 0x1p40)) return std::nullopt;
    if (std::abs(numerator / denominator - value) <= 0x1p-50 * value) {
      return Fraction{static_cast<Residue>(numerator), static_cast<Residue>(denominator)};
    }
  }
}

}  // namespace

Field::Field(std::uint64_t seed) : key_(mix(seed, 0)), masked_(random(kMaskedTag, 0)) {}

// A random permutation that commutes with negation: a Feistel network on 62 bits, which runs again until it
// lands in the lower half of the field.
Residue Field::shuffled(Residue a, bool is_undone) const {
  if (a > kPrime / 2) return negated(shuffled(negated(a), is_undone));
  if (a == 0) return 0;
  do {
    for (int round = 0; round < kRounds; ++round) {
      const Residue high = a >> 31;
      const Residue low = a & kHalfMask;
      a = is_undone ? ((low ^ mix(key_ + kRoundTag + kRounds - 1 - round, high)) & kHalfMask) << 31 | high
                    : low << 31 | ((high ^ mix(key_ + kRoundTag + round, low)) & kHalfMask);
    }
  } while (a == 0 || a > kPrime / 2);
  return a;
}

// With s the permutation, exp(a) is (1 + s(a)) / (1 - s(a)). So exp(0) is 1, exp(-a) is 1 / exp(a), and the
// logarithm undoes it.
void Field::apply_to_all(Op op, std::vector<Residue>& values) const {
  if (op == Op::kInverse) return invert(values);
  std::vector<Residue> divisors(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Residue a = values[i];
    const Residue s = op == Op::kExp ? shuffled(a, false) : negated(a);
    divisors[i] = plus(1, negated(s));
    values[i] = op == Op::kExp && a == masked_ ? 0 : plus(1, s);
  }
  invert(divisors);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = times(values[i], divisors[i]);
    if (op == Op::kLog) values[i] = shuffled(negated(values[i]), true);
  }
}

// That of zero is infinity.
Residue Field::inverse(Residue a) const {
  return a == 0 ? negated(masked_) : power(a, kPrime - 2);
}

// One inversion of the product serves them all.
void Field::invert(std::vector<Residue>& values) const {
  std::vector<Residue> before(values.size());
  Residue product = 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    before[i] = product;
    if (values[i] != 0) product = times(product, values[i]);
  }
  product = inverse(product);
  for (std::size_t i = values.size(); i-- > 0;) {
    const Residue value = values[i];
    values[i] = value == 0 ? inverse(0) : times(product, before[i]);
    if (value != 0) product = times(product, value);
  }
}

std::optional<Residue> Field::fraction(double value) const {
  const std::optional<Fraction> simple = simple_fraction(value);
  if (!simple) return std::nullopt;
  return simple->denominator == 1 ? simple->numerator
                                  : times(simple->numerator, inverse(simple->denominator));
}

// Each small prime has one fixed root, so that products of roots are what they should be.
std::optional<Residue> Field::root_of_fraction(double value) const {
  const std::optional<Fraction> square = simple_fraction(value * value);
  if (!square || square->numerator == 0) return std::nullopt;
  Residue rest = square->numerator * square->denominator;
  Residue root = inverse(square->denominator);
  for (const Residue factor : {2, 3, 5, 7, 11, 13}) {
    for (; rest % factor == 0; rest /= factor) root = times(root, power(factor, (kPrime + 1) / 4));
  }
  return rest == 1 ? std::optional(root) : std::nullopt;
}

Residue Field::datum(double value) const {
  if (std::isinf(value)) return value < 0 ? masked_ : negated(masked_);
  if (value < 0) return negated(datum(-value));
  return fraction(value).value_or(random(kDatumTag, std::bit_cast<std::uint64_t>(value)));
}

Residue Field::constant(double value) {
  if (!std::isfinite(value)) return datum(value);
  if (value < 0) return negated(constant(-value));
  const auto [place, is_new] = constants_.try_emplace(std::bit_cast<std::uint64_t>(value));
  Residue& residue = place->second;
  if (!is_new) return residue;
  if (const std::optional<Residue> simple = fraction(value)) return residue = *simple;
  if (const std::optional<Residue> root = root_of_fraction(value)) return residue = *root;
  for (const auto& [other, symbol] : irrationals_) {
    const auto ratio = [&](double x) { return x > 0 ? fraction(x) : std::nullopt; };
    if (const std::optional<Residue> factor = ratio(value * other))
      return residue = times(*factor, inverse(symbol));
    if (const std::optional<Residue> factor = ratio(value / other)) return residue = times(*factor, symbol);
  }
  residue = datum(value);
  if (irrationals_.size() < kMostIrrationals) irrationals_.emplace_back(value, residue);
  return residue;
}

Residue Field::apply(Op op, Residue a, Residue b, Residue c) const {
  const auto tag = static_cast<std::uint64_t>(op);
  switch (op) {
    case Op::kAdd:
      return a == masked_ || b == masked_ ? masked_ : plus(a, b);
    case Op::kMul:
      return times(a, b);
    case Op::kInverse:
      return inverse(a);
    case Op::kSelect:
      return plus(c, times(a, plus(b, negated(c))));
    case Op::kEqual:
      return random(mix(tag, std::min(a, b)), std::max(a, b));
    case Op::kLess:
    case Op::kPow:
      return random(mix(tag, a), b);
    case Op::kExp:
    case Op::kLog: {
      std::vector<Residue> one{a};
      apply_to_all(op, one);
      return one[0];
    }
    default:
      return random(tag, a);
  }
}

Residue Field::choose(Op op, const Residue* values, Count length) const {
  const auto tag = static_cast<std::uint64_t>(op);
  Residue total = 0;
  for (Count i = 0; i < length; ++i) {
    if (values[i] != masked_) total = plus(total, random(op == Op::kMax ? tag : mix(tag, i), values[i]));
  }
  return random(tag, total);
}

}  // namespace ad::detail::verify::structure
