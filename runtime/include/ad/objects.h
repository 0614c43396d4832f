// What generated code uses to reach into objects as the model's own functions do.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "ad/annotations.h"

namespace ad {

// The parts of a std::complex as places. The standard guarantees this layout.
template <class Complex>
auto& real(Complex& z) {
  using Part = std::conditional_t<std::is_const_v<Complex>, const typename Complex::value_type,
                                  typename Complex::value_type>;
  return reinterpret_cast<Part(&)[2]>(z)[0];
}

template <class Complex>
auto& imag(Complex& z) {
  return (&ad::real(z))[1];
}

template <class T>
T copy(const T& value) {
  return value;
}

// Assigns a braced list to an array.
template <class T, std::size_t N>
void assign(T (&array)[N], const std::type_identity_t<T[N]>& values) {
  for (std::size_t i = 0; i < N; ++i) {
    if constexpr (std::is_array_v<T>) {
      ad::assign(array[i], values[i]);
    } else {
      array[i] = values[i];
    }
  }
}

namespace detail {

// An object for the body of a constructor to fill.
template <class T>
T blank() {
  return std::bit_cast<T>(std::array<std::byte, sizeof(T)>{});
}

template <std::size_t N, class T>
auto& array_at(T* first) {
  return *reinterpret_cast<T(*)[N]>(first);
}

// The adjoint behind a pointer that is always null, in a branch that is never taken.
template <class T>
T& nowhere() {
  throw std::logic_error("a derivative followed a null pointer");
}

// Gives an object that cannot be assigned its default value.
template <class T>
void renew(T& object) {
  std::destroy_at(&object);
  std::construct_at(&object);
}

// Only this kind of cast reaches a private base.
template <class Base, class Derived>
Base to_base(Derived&& object) {
  return (Base)object;  // NOLINT(google-readability-casting)
}

// Access to a private type, in the manner of `Expose` below.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
template <class Key>
struct TypeKey {
  friend constexpr auto exposed_type(TypeKey);
};
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

template <class Key, class T>
struct ExposeType {
  friend constexpr auto exposed_type(TypeKey<Key>) { return std::type_identity<T>(); }
};

template <class Key>
using Exposed = typename decltype(exposed_type(TypeKey<Key>()))::type;

}  // namespace detail

// A virtual call becomes a choice between the classes that adtool saw.
template <class Class, class Base>
AD_CONST bool has_type(const Base& object) {
  return typeid(object) == typeid(Class);
}

[[noreturn]] inline void unknown_target(const char* caller) {
  throw std::logic_error(std::string("a call in '") + caller +
                         "' reached a function that adtool did not see: include its definition in the model "
                         "and generate again");
}

// Access to a private field: `template struct ad::Expose<Key, &Class::field_>;` makes
// `ad::field<Key>(object)` name it. The arguments of an explicit instantiation are exempt from access
// control.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
template <class Key>
struct FieldKey {
  friend constexpr auto exposed_member(FieldKey);
};
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

template <class Key, auto Member>
struct Expose {
  friend constexpr auto exposed_member(FieldKey<Key>) { return Member; }
};

template <class Key, class Object>
auto& field(Object& object) {
  return object.*exposed_member(FieldKey<Key>());
}

}  // namespace ad
