// <cmath> for the recording scalar. Unchanged code calls these as `std::sin` or `::sin`, so they are declared
// in both namespaces, which the standard reserves but every library allows.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "ad/detail/scalar/scalar.h"
#include "ad/special.h"

// Also declares the forms for float and long double.
#define AD_DETAIL_PUBLISH(name)             \
  namespace ad::detail::scalar::cmath {     \
  template <class... T>                     \
    requires Operands<T...>                 \
  auto name##f(T... x) {                    \
    return name(Scalar<float>(x)...);       \
  }                                         \
  template <class... T>                     \
    requires Operands<T...>                 \
  auto name##l(T... x) {                    \
    return name(Scalar<long double>(x)...); \
  }                                         \
  }                                         \
  namespace std {                           \
  using ad::detail::scalar::cmath::name;    \
  using ad::detail::scalar::cmath::name##f; \
  using ad::detail::scalar::cmath::name##l; \
  }                                         \
  using ad::detail::scalar::cmath::name;    \
  using ad::detail::scalar::cmath::name##f; \
  using ad::detail::scalar::cmath::name##l

// The partial derivatives are formulas in the arguments `x` and `y` and the result `r`.
#define AD_DETAIL_UNARY(name, by_x)                         \
  namespace ad::detail::scalar::cmath {                     \
  template <class T>                                        \
  Scalar<T> name(Scalar<T> a) {                             \
    const T result = std::name(a.value);                    \
    [[maybe_unused]] const double x = a.value, r = result;  \
    return recorded(result, term(a, [&] { return by_x; })); \
  }                                                         \
  }                                                         \
  AD_DETAIL_PUBLISH(name)

#define AD_DETAIL_BINARY(name, by_x, by_y)                                                 \
  namespace ad::detail::scalar::cmath {                                                    \
  template <class A, class B>                                                              \
    requires Operands<A, B>                                                                \
  auto name(A a, B b) {                                                                    \
    const auto result = std::name(value_of(a), value_of(b));                               \
    [[maybe_unused]] const double x = value_of(a), y = value_of(b), r = result;            \
    return recorded(result, term(a, [&] { return by_x; }), term(b, [&] { return by_y; })); \
  }                                                                                        \
  }                                                                                        \
  AD_DETAIL_PUBLISH(name)

// No derivative flows through it.
#define AD_DETAIL_FLAT(name, Result)    \
  namespace ad::detail::scalar::cmath { \
  template <class T>                    \
  Result name(Scalar<T> a) {            \
    return std::name(a.value);          \
  }                                     \
  }                                     \
  AD_DETAIL_PUBLISH(name)

// NOLINTBEGIN(cert-dcl58-cpp)
AD_DETAIL_UNARY(sin, std::cos(x));
AD_DETAIL_UNARY(cos, -std::sin(x));
AD_DETAIL_UNARY(tan, std::pow(std::cos(x), -2));
AD_DETAIL_UNARY(asin, std::pow((1 - x) * (1 + x), -0.5));
AD_DETAIL_UNARY(acos, -std::pow((1 - x) * (1 + x), -0.5));
AD_DETAIL_UNARY(atan, std::pow(std::hypot(1, x), -2));
AD_DETAIL_UNARY(sinh, std::cosh(x));
AD_DETAIL_UNARY(cosh, std::sinh(x));
AD_DETAIL_UNARY(asinh, 1 / std::hypot(1, x));
AD_DETAIL_UNARY(acosh, 1 / std::sqrt(x - 1) / std::sqrt(x + 1));
AD_DETAIL_UNARY(atanh, 1 / (1 - x) / (1 + x));
AD_DETAIL_UNARY(exp, r);
AD_DETAIL_UNARY(exp2, std::log(2.0) * r);
AD_DETAIL_UNARY(expm1, std::exp(x));
AD_DETAIL_UNARY(log, 1 / x);
AD_DETAIL_UNARY(log2, 1 / x / std::log(2.0));
AD_DETAIL_UNARY(log10, 1 / x / std::log(10.0));
AD_DETAIL_UNARY(log1p, 1 / (1 + x));
AD_DETAIL_UNARY(sqrt, 0.5 / r);
AD_DETAIL_UNARY(cbrt, std::pow(r, -2) / 3);
AD_DETAIL_UNARY(erf, std::exp(-(x* x)) * 2 / std::sqrt(std::numbers::pi));
AD_DETAIL_UNARY(erfc, std::exp(-(x* x)) * -2 / std::sqrt(std::numbers::pi));
AD_DETAIL_UNARY(lgamma, ad::digamma(x));
AD_DETAIL_UNARY(tgamma, ad::digamma(x) * r);
AD_DETAIL_UNARY(fabs, x == 0 ? 0 : std::copysign(1, x));
AD_DETAIL_UNARY(abs, x == 0 ? 0 : std::copysign(1, x));

AD_DETAIL_BINARY(atan2, y / std::hypot(x, y) / std::hypot(x, y), -x / std::hypot(x, y) / std::hypot(x, y));
AD_DETAIL_BINARY(pow, y == 0 ? 0 : y * std::pow(x, y - 1), r == 0 ? 0 : r * std::log(x));
AD_DETAIL_BINARY(copysign, std::copysign(1, x) * std::copysign(1, y), 0);
AD_DETAIL_BINARY(fmax, r == x, r != x);
AD_DETAIL_BINARY(fmin, r == x, r != x);
AD_DETAIL_BINARY(fdim, x > y, x > y ? -1 : 0);
AD_DETAIL_BINARY(fmod, 1, std::round((r - x) / y));
AD_DETAIL_BINARY(remainder, 1, std::round((r - x) / y));
AD_DETAIL_BINARY(nextafter, 1, 0);
AD_DETAIL_BINARY(ldexp, std::exp2(y), 0);
AD_DETAIL_BINARY(scalbn, std::exp2(y), 0);

AD_DETAIL_FLAT(floor, Scalar<T>);
AD_DETAIL_FLAT(ceil, Scalar<T>);
AD_DETAIL_FLAT(trunc, Scalar<T>);
AD_DETAIL_FLAT(round, Scalar<T>);
AD_DETAIL_FLAT(rint, Scalar<T>);
AD_DETAIL_FLAT(nearbyint, Scalar<T>);
AD_DETAIL_FLAT(logb, Scalar<T>);
AD_DETAIL_FLAT(lround, long);
AD_DETAIL_FLAT(llround, long long);
AD_DETAIL_FLAT(lrint, long);
AD_DETAIL_FLAT(ilogb, int);
AD_DETAIL_FLAT(isnan, bool);
AD_DETAIL_FLAT(isinf, bool);
AD_DETAIL_FLAT(isfinite, bool);
AD_DETAIL_FLAT(isnormal, bool);
AD_DETAIL_FLAT(signbit, bool);

namespace ad::detail::scalar::cmath {

// The derivative of a formula, with the value that the library's function gives.
template <class T, class U>
Scalar<T> valued(T value, Scalar<U> formula) {
  return recorded(value, {formula.node, 1});
}

// As two terms, so that the tape's noise allows for their cancelling, as they do in the usual formula.
template <class T>
Scalar<T> tanh(Scalar<T> x) {
  const T result = std::tanh(x.value);
  return recorded(result, {x.node, 1}, {x.node, -static_cast<double>(result) * static_cast<double>(result)});
}

template <class A, class B>
  requires Operands<A, B>
auto hypot(A x, B y) {
  const auto r = std::hypot(value_of(x), value_of(y));
  return recorded(r, term(x, [&] { return r == 0 ? 0 : value_of(x) / r; }),
                  term(y, [&] { return r == 0 ? 0 : value_of(y) / r; }));
}

template <class A, class B, class C>
  requires Operands<A, B, C>
auto hypot(A x, B y, C z) {
  using T = decltype(value_of(x + y + z));
  return valued(std::hypot(value_of(x), value_of(y), value_of(z)), hypot(hypot(Scalar<T>(x), y), z));
}

template <class A, class B, class C>
  requires Operands<A, B, C>
auto fma(A x, B y, C z) {
  return valued(std::fma(value_of(x), value_of(y), value_of(z)), x * y + z);
}

template <class A, class B, class C>
  requires Operands<A, B, C>
auto lerp(A a, B b, C t) {
  using T = decltype(value_of(a + b + t));
  return valued(std::lerp(T(value_of(a)), T(value_of(b)), T(value_of(t))), a + t * (b - a));
}

template <class T>
Scalar<T> midpoint(Scalar<T> a, Scalar<T> b) {
  return recorded(std::midpoint(a.value, b.value), {a.node, 0.5}, {b.node, 0.5});
}

template <class T>
Scalar<T> modf(Scalar<T> x, Scalar<T>* whole) {
  *whole = 0;
  return recorded(std::modf(x.value, &whole->value), {x.node, 1});
}

template <class T>
Scalar<T> frexp(Scalar<T> x, int* exponent) {
  const T fraction = std::frexp(x.value, exponent);
  return recorded(fraction, {x.node, std::ldexp(1.0, -*exponent)});
}

}  // namespace ad::detail::scalar::cmath

AD_DETAIL_PUBLISH(tanh);
AD_DETAIL_PUBLISH(hypot);
AD_DETAIL_PUBLISH(fma);
AD_DETAIL_PUBLISH(modf);
AD_DETAIL_PUBLISH(frexp);

namespace std {
using ad::detail::scalar::cmath::lerp;
using ad::detail::scalar::cmath::midpoint;
}  // namespace std
// NOLINTEND(cert-dcl58-cpp)

template <class T>
struct std::numeric_limits<ad::detail::scalar::Scalar<T>> : numeric_limits<T> {
  using Scalar = ad::detail::scalar::Scalar<T>;

  static constexpr Scalar min() { return numeric_limits<T>::min(); }
  static constexpr Scalar max() { return numeric_limits<T>::max(); }
  static constexpr Scalar lowest() { return numeric_limits<T>::lowest(); }
  static constexpr Scalar epsilon() { return numeric_limits<T>::epsilon(); }
  static constexpr Scalar infinity() { return numeric_limits<T>::infinity(); }
  static constexpr Scalar quiet_NaN() { return numeric_limits<T>::quiet_NaN(); }
  static constexpr Scalar denorm_min() { return numeric_limits<T>::denorm_min(); }
};

#undef AD_DETAIL_FLAT
#undef AD_DETAIL_BINARY
#undef AD_DETAIL_UNARY
#undef AD_DETAIL_PUBLISH
