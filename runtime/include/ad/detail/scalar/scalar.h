// A number that records what is done to it. Plain C++ runs on it to give the gradient that `adtool verify`
// compares with, so it shares nothing with the compiler. It never turns into a built-in floating-point
// number: code that would lose a derivative that way does not compile.
#pragma once

#include <compare>
#include <iosfwd>
#include <type_traits>

#include "ad/detail/scalar/tape.h"

namespace ad::detail::scalar {

template <class T>
struct Scalar;

template <class T>
constexpr bool kIsScalar = false;
template <class T>
constexpr bool kIsScalar<Scalar<T>> = true;

template <class T>
concept Builtin = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class... T>
concept Operands = (kIsScalar<T> || ...) && ((kIsScalar<T> || Builtin<T>) && ...);

// It copies as bytes, as the number that it stands for does, and starts with that number.
template <class T>
struct Scalar {
  T value;
  Node node;

  Scalar() = default;
  template <Builtin U>
  constexpr Scalar(U number) : value(static_cast<T>(number)), node(0) {}
  template <class U>
  constexpr Scalar(Scalar<U> other)
      : value(static_cast<T>(other.value)),
        node(other.node == 0 ? 0 : tape.record({other.node, 1}, {}, kEpsilon<T> + kEpsilon<U>)) {}

  template <Builtin U>
    requires(!std::is_floating_point_v<U>)
  constexpr explicit operator U() const {
    return static_cast<U>(value);
  }

  // Makes it an input.
  void watch() { node = tape.record({}, {}, kEpsilon<T>); }

  template <class U>
    requires Operands<Scalar, U>
  constexpr Scalar& operator+=(U other) {
    return *this = *this + other;
  }
  template <class U>
    requires Operands<Scalar, U>
  constexpr Scalar& operator-=(U other) {
    return *this = *this - other;
  }
  template <class U>
    requires Operands<Scalar, U>
  constexpr Scalar& operator*=(U other) {
    return *this = *this * other;
  }
  template <class U>
    requires Operands<Scalar, U>
  constexpr Scalar& operator/=(U other) {
    return *this = *this / other;
  }
  constexpr Scalar& operator++() { return *this += 1; }
  constexpr Scalar& operator--() { return *this -= 1; }
  constexpr Scalar operator++(int) {
    const Scalar old = *this;
    ++*this;
    return old;
  }
  constexpr Scalar operator--(int) {
    const Scalar old = *this;
    --*this;
    return old;
  }
};

template <class T>
constexpr auto value_of(T x) {
  if constexpr (kIsScalar<T>) {
    return x.value;
  } else {
    return x;
  }
}

// How a result depends on `x`. The partial derivative of a constant is not computed, and so may not exist.
template <class T, class Partial>
constexpr Term term([[maybe_unused]] T x, [[maybe_unused]] Partial partial) {
  if constexpr (kIsScalar<T>) {
    if (x.node != 0) return {x.node, static_cast<double>(partial())};
  }
  return {};
}

template <class T>
constexpr Scalar<T> recorded(T value, Term first, Term second = {}) {
  Scalar<T> result(value);
  if (first.node != 0 || second.node != 0) result.node = tape.record(first, second, kEpsilon<T>);
  return result;
}

template <class T>
constexpr Scalar<T> operator+(Scalar<T> x) {
  return x;
}

template <class T>
constexpr Scalar<T> operator-(Scalar<T> x) {
  return recorded(-x.value, {x.node, -1});
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator+(A a, B b) {
  return recorded(value_of(a) + value_of(b), term(a, [] { return 1; }), term(b, [] { return 1; }));
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator-(A a, B b) {
  return recorded(value_of(a) - value_of(b), term(a, [] { return 1; }), term(b, [] { return -1; }));
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator*(A a, B b) {
  return recorded(value_of(a) * value_of(b), term(a, [&] { return value_of(b); }),
                  term(b, [&] { return value_of(a); }));
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator/(A a, B b) {
  const auto quotient = value_of(a) / value_of(b);
  return recorded(quotient, term(a, [&] { return 1.0 / value_of(b); }),
                  term(b, [&] { return -quotient / value_of(b); }));
}

template <class A, class B>
  requires Operands<A, B>
constexpr bool operator==(A a, B b) {
  return value_of(a) == value_of(b);
}

template <class A, class B>
  requires Operands<A, B>
constexpr std::partial_ordering operator<=>(A a, B b) {
  using Common = decltype(value_of(a) + value_of(b));
  return static_cast<Common>(value_of(a)) <=> static_cast<Common>(value_of(b));
}

template <class Char, class Traits, class T>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, Scalar<T> x) {
  return out << x.value;
}

}  // namespace ad::detail::scalar
