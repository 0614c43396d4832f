// Stand-ins for <complex>, for finite values. See library_models.h.
#pragma once

#include <cmath>
#include <type_traits>

namespace ad::detail::library_models {

template <template <class> class C, class T>
C<T> complex_add(const C<T>& a, const C<T>& b) {
  return {a.real() + b.real(), a.imag() + b.imag()};
}

template <template <class> class C, class T>
C<T> complex_add(const C<T>& a, const T& b) {
  return {a.real() + b, a.imag()};
}

template <template <class> class C, class T>
C<T> complex_add(const T& a, const C<T>& b) {
  return {a + b.real(), b.imag()};
}

template <template <class> class C, class T>
C<T> complex_subtract(const C<T>& a, const C<T>& b) {
  return {a.real() - b.real(), a.imag() - b.imag()};
}

template <template <class> class C, class T>
C<T> complex_subtract(const C<T>& a, const T& b) {
  return {a.real() - b, a.imag()};
}

template <template <class> class C, class T>
C<T> complex_subtract(const T& a, const C<T>& b) {
  return {a - b.real(), -b.imag()};
}

template <template <class> class C, class T>
C<T> complex_multiply(const C<T>& a, const C<T>& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <template <class> class C, class T>
C<T> complex_multiply(const C<T>& a, const T& b) {
  return {a.real() * b, a.imag() * b};
}

template <template <class> class C, class T>
C<T> complex_multiply(const T& a, const C<T>& b) {
  return {a * b.real(), a * b.imag()};
}

// Dividing by the modulus twice keeps its square from overflowing.
template <template <class> class C, class T>
C<T> complex_divide(const C<T>& a, const C<T>& b) {
  const T size = std::hypot(b.real(), b.imag());
  const T cosine = b.real() / size;
  const T sine = b.imag() / size;
  return {(a.real() * cosine + a.imag() * sine) / size, (a.imag() * cosine - a.real() * sine) / size};
}

template <template <class> class C, class T>
C<T> complex_divide(const C<T>& a, const T& b) {
  return {a.real() / b, a.imag() / b};
}

template <template <class> class C, class T>
C<T> complex_divide(const T& a, const C<T>& b) {
  return C<T>(a) / b;
}

template <class C, class Other>
C& complex_add_assign(C& self, const Other& other) {
  self = self + other;
  return self;
}

template <class C, class Other>
C& complex_subtract_assign(C& self, const Other& other) {
  self = self - other;
  return self;
}

template <class C, class Other>
C& complex_multiply_assign(C& self, const Other& other) {
  self = self * other;
  return self;
}

template <class C, class Other>
C& complex_divide_assign(C& self, const Other& other) {
  self = self / other;
  return self;
}

template <template <class> class C, class T>
C<T>& complex_assign(C<T>& self, const T& real) {
  self = C<T>(real);
  return self;
}

template <template <class> class C, class T>
C<T> complex_plus(const C<T>& z) {
  return z;
}

template <template <class> class C, class T>
C<T> complex_negate(const C<T>& z) {
  return {-z.real(), -z.imag()};
}

template <template <class> class C, class T>
C<T> complex_conj(const C<T>& z) {
  return {z.real(), -z.imag()};
}

template <template <class> class C, class T>
T complex_norm(const C<T>& z) {
  return z.real() * z.real() + z.imag() * z.imag();
}

template <template <class> class C, class T>
T complex_abs(const C<T>& z) {
  return std::hypot(z.real(), z.imag());
}

template <template <class> class C, class T>
T complex_arg(const C<T>& z) {
  return std::atan2(z.imag(), z.real());
}

template <template <class> class C, class T>
C<T> complex_exp(const C<T>& z) {
  const T size = std::exp(z.real());
  return {size * std::cos(z.imag()), size * std::sin(z.imag())};
}

template <template <class> class C, class T>
C<T> complex_log(const C<T>& z) {
  return {std::log(abs(z)), arg(z)};
}

template <template <class> class C, class T>
C<T> complex_sqrt(const C<T>& z) {
  const T size = std::sqrt(abs(z));
  const T angle = arg(z) / 2;
  return {size * std::cos(angle), size * std::sin(angle)};
}

template <template <class> class C, class T>
C<T> complex_sin(const C<T>& z) {
  return {std::sin(z.real()) * std::cosh(z.imag()), std::cos(z.real()) * std::sinh(z.imag())};
}

template <template <class> class C, class T>
C<T> complex_cos(const C<T>& z) {
  return {std::cos(z.real()) * std::cosh(z.imag()), -std::sin(z.real()) * std::sinh(z.imag())};
}

template <template <class> class C, class T>
C<T> complex_sinh(const C<T>& z) {
  return {std::sinh(z.real()) * std::cos(z.imag()), std::cosh(z.real()) * std::sin(z.imag())};
}

template <template <class> class C, class T>
C<T> complex_cosh(const C<T>& z) {
  return {std::cosh(z.real()) * std::cos(z.imag()), std::sinh(z.real()) * std::sin(z.imag())};
}

template <template <class> class C, class T>
C<T> complex_tan(const C<T>& z) {
  return sin(z) / cos(z);
}

template <template <class> class C, class T>
C<T> complex_tanh(const C<T>& z) {
  return sinh(z) / cosh(z);
}

template <template <class> class C, class T>
C<T> complex_log10(const C<T>& z) {
  return log(z) / std::log(T(10));
}

template <template <class> class C, class T>
C<T> complex_pow(const T& base, const C<T>& exponent) {
  return exp(exponent * log(C<T>(base)));
}

template <template <class> class C, class T, class Exponent>
C<T> complex_pow(const C<T>& z, const Exponent& exponent) {
  if constexpr (std::is_integral_v<Exponent>) {
    C<T> power(1);
    for (Exponent i = 0; i < (exponent < 0 ? -exponent : exponent); ++i) power *= z;
    if (exponent < 0) return T(1) / power;
    return power;
  } else {
    return exp(exponent * log(z));
  }
}

// `Result` is the type that the real function returns.
template <class Result, class T>
Result polar(const T& size, const T& angle) {
  return {size * std::cos(angle), size * std::sin(angle)};
}

}  // namespace ad::detail::library_models
