// Stand-ins for the functions of <cmath> that have a second result. See library_models.h.
#pragma once

#include <cmath>

#include "ad/special.h"

namespace ad::detail::library_models {

template <class T>
T modf(T x, T* whole) {
  const T truncated = std::trunc(x);
  *whole = truncated;
  return std::isinf(x) ? std::copysign(T(0), x) : x - truncated;
}

template <class T>
T frexp(T x, int* exponent) {
  *exponent = x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) + 1;
  return std::ldexp(x, -*exponent);
}

template <class T>
T remquo(T x, T y, int* quotient) {
  *quotient = quotient_bits(x, y);
  return std::remainder(x, y);
}

template <class T>
void sincos(T x, T* sine, T* cosine) {
  *sine = std::sin(x);
  *cosine = std::cos(x);
}

}  // namespace ad::detail::library_models
