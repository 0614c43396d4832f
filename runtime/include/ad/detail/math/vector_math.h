// Float functions without branches or calls, so that loops over them vectorise. Each is within a few units in
// the last place. The polynomials are Taylor's, or interpolate at Chebyshev points; double keeps the standard
// library's functions. All are forced inline, so each caller compiles them for its own instruction set.
#pragma once

#include <cstdint>

#include "ad/detail/math/formulas.h"

namespace ad::detail {

// The coefficients run from the constant term up.
template <class... Rest>
AD_HOST_DEVICE float polynomial([[maybe_unused]] float x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return polynomial(x, rest...) * x + constant;
  }
}

struct VectorMath : StandardMath {
  using StandardMath::cos;
  using StandardMath::erf;
  using StandardMath::exp;
  using StandardMath::expm1;
  using StandardMath::log;
  using StandardMath::log1p;
  using StandardMath::sigmoid;
  using StandardMath::sin;
  using StandardMath::tanh;

  static constexpr float kInfinity = __builtin_inff();
  // The first part has so few bits that its product with any exponent is exact.
  static constexpr float kLog2High = 0.693359375F;
  static constexpr float kLog2Low = -2.12194440e-4F;

  // Results under 2.5e-38 become zero.
  static AD_HOST_DEVICE float exp(float x) {
    constexpr float kLowest = -86.6F;
    constexpr float kRounder = 0x1.8p23F;
    const float shifted = x * 1.44269504F + kRounder;
    const float exponent = shifted - kRounder;
    const float r = x - exponent * kLog2High - exponent * kLog2Low;
    // Twice the fraction times half of the power, since 2^128 is not a float.
    const float twice =
        polynomial(r, 2.0F, 2.0F, 1.0F, 0.333331526F, 0.0833331122F, 0.016726356F, 0.00278523634F);
    const auto half_power =
        __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, shifted) + 126) << 23);
    const float bounded = x > 89 ? kInfinity : twice * half_power;
    return x < kLowest ? 0 : bounded;
  }

  static AD_HOST_DEVICE float expm1(float x) {
    const float near = x + x * x *
                               polynomial(x, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720,
                                          1.0F / 5040, 1.0F / 40320, 1.0F / 362880);
    const float far = exp(x) - 1;
    return __builtin_fabsf(x) < 0.7F ? near : far;
  }

  static AD_HOST_DEVICE float log(float x) {
    constexpr std::uint32_t kRootOfHalf = 0x3f3504f3;
    const bool is_subnormal = x < 0x1p-126F;
    const std::uint32_t bits =
        __builtin_bit_cast(std::uint32_t, is_subnormal ? x * 0x1p23F : x) - kRootOfHalf;
    const float exponent =
        static_cast<float>(static_cast<std::int32_t>(bits) >> 23) - (is_subnormal ? 23.0F : 0.0F);
    const auto fraction = __builtin_bit_cast(float, (bits & 0x7fffffU) + kRootOfHalf);
    // log(f) = 2 atanh((f - 1) / (f + 1))
    const float s = (fraction - 1) / (fraction + 1);
    const float tail = s * s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    const float value = exponent * kLog2High + (2 * s + (tail + exponent * kLog2Low));
    const float outside = x == 0 ? -kInfinity : __builtin_nanf("");
    const float inside = x == kInfinity ? x : value;
    return x > 0 ? inside : outside;
  }

  static AD_HOST_DEVICE float log1p(float x) {
    const float sum = 1 + x;
    const float corrected = log(sum) * (x / (sum - 1));
    const float finite = sum == 1 ? x : corrected;
    return x == kInfinity ? x : finite;
  }

  static AD_HOST_DEVICE float tanh(float x) {
    const float size = __builtin_fabsf(x);
    const float u = x * x;
    const float near =
        size +
        size * u * polynomial(u, -0.333333284F, 0.133327693F, -0.0538509078F, 0.0209971797F, -0.00609671418F);
    const float far = 1 - 2 / (exp(2 * size) + 1);
    return __builtin_copysignf(size < 0.625F ? near : far, x);
  }

  static AD_HOST_DEVICE float erf(float x) {
    const float size = __builtin_fabsf(x);
    const float near = size * polynomial(x * x, 1.12837911F, -0.37612626F, 0.112835944F, -0.0268542115F,
                                         0.00518908724F, -0.00080168643F, 7.87587487e-05F);
    const float log_erfc =
        polynomial((size > 4 ? 4 : size) - 1, -1.84960556F, -2.63896775F, -0.84310472F, -0.041575741F,
                   0.0100778081F, -0.00205430086F, 0.000320239575F, -3.29608301e-05F, 1.6371514e-06F);
    const float far = 1 - exp(log_erfc);
    return __builtin_copysignf(size < 1 ? near : far, x);
  }

  static AD_HOST_DEVICE float sigmoid(float x) { return 1 / (1 + exp(-x)); }

  // Beyond this angle, sin and cos lose digits.
  static constexpr float kLargestAngle = 0x1p20F;
  static AD_HOST_DEVICE float sin(float x) { return shifted_sin(x, 0); }
  static AD_HOST_DEVICE float cos(float x) { return shifted_sin(x, 0.5); }

  // sin(x + shift pi), from the distance to the nearest multiple of pi.
  static AD_HOST_DEVICE float shifted_sin(double x, double shift) {
    constexpr double kRounder = 0x1.8p52;
    const double rounded = x * 0.31830988618379067 + shift + kRounder;
    const double turns = rounded - kRounder - shift;
    const double r = x - turns * 0x1.921fb544p1 - turns * 0x1.0b4611a626331p-33;
    const auto angle = static_cast<float>(__builtin_bit_cast(
        double, __builtin_bit_cast(std::uint64_t, r) ^ __builtin_bit_cast(std::uint64_t, rounded) << 63));
    const float u = angle * angle;
    return angle + angle * u *
                       polynomial(u, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880, -1.0F / 39916800,
                                  1.0F / 6227020800.0F);
  }
};

}  // namespace ad::detail
