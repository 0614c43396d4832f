// Adding, clearing and sizing the adjoints of structs, arrays and vectors, part by part.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ad/fields.h"

namespace ad {

namespace detail {

template <class T>
concept Complex = requires(T z) { z.imag(z.real()); };

template <class T>
concept Optional = requires(T value) {
  value.has_value();
  value.emplace();
};

template <class T>
concept TupleLike = !Indexable<T> && !Complex<T> && requires { std::tuple_size<T>::value; };

// A view such as std::span. Its elements are someone else's.
template <class T>
concept View = requires { typename T::element_type; };

template <class T>
concept Composite = HasFields<T> || Indexable<T> || Complex<T> || Optional<T> || TupleLike<T>;

// A tensor, whose own `accumulate` is found through its namespace.
template <class T>
concept Handle = std::is_class_v<T> && !Composite<T> && requires(T& adjoint, const T& term) {
  adjoint.defined();
  accumulate(adjoint, term);
};

}  // namespace detail

// Sets every number to zero and empties every tensor. Lengths and pointers stay.
template <class T>
void clear(T& adjoint) {
  if constexpr (std::is_floating_point_v<T> || detail::Complex<T> || detail::Handle<T>) {
    adjoint = T();
  } else if constexpr (detail::HasFields<T>) {
    Fields<T>::parameters([](const char*, auto& part) { ad::clear(part); }, adjoint);
  } else if constexpr (detail::Optional<T>) {
    if (adjoint) ad::clear(*adjoint);
  } else if constexpr (detail::Indexable<T> && !detail::View<T>) {
    for (auto&& part : adjoint) ad::clear(part);
  } else if constexpr (detail::TupleLike<T>) {
    std::apply([](auto&... parts) { (ad::clear(parts), ...); }, adjoint);
  }
}

// The zero adjoint of a type whose default value is not zero, or that has none.
template <class T>
T zero() {
  if constexpr (std::is_default_constructible_v<T>) {
    T adjoint{};
    ad::clear(adjoint);
    return adjoint;
  } else {
    return std::bit_cast<T>(std::array<std::byte, sizeof(T)>{});
  }
}

// Makes an adjoint vector at least `length` long.
template <class Vector>
void grow(Vector& adjoint, std::size_t length) {
  using Item = typename Vector::value_type;
  if constexpr (std::is_class_v<Item>) {
    if (adjoint.empty()) adjoint.reserve(length);
    while (adjoint.size() < length) adjoint.push_back(ad::zero<Item>());
  } else if (adjoint.size() < length) {
    adjoint.resize(length);
  }
}

template <class Vector>
void resize(Vector& adjoint, std::size_t length) {
  while (adjoint.size() > length) adjoint.pop_back();
  ad::grow(adjoint, length);
}

// The adjoint of an optional's value, which starts as zero.
template <detail::Optional T>
auto& engaged(T& adjoint) {
  return adjoint ? *adjoint : adjoint.emplace(ad::zero<typename T::value_type>());
}

template <detail::Optional T>
auto engaged(const T& adjoint) {
  return adjoint ? *adjoint : ad::zero<typename T::value_type>();
}

// `adjoint += term`, for each number and tensor inside.
template <detail::Composite T>
void accumulate(T& adjoint, const std::type_identity_t<T>& term) {
  const auto add = []<class Part>(Part& to, const Part& from) {
    if constexpr (std::is_floating_point_v<Part>) {
      to += from;
    } else if constexpr (detail::Composite<Part> || detail::Handle<Part>) {
      accumulate(to, from);
    }
  };
  if constexpr (detail::Complex<T>) {
    adjoint += term;
  } else if constexpr (detail::HasFields<T>) {
    Fields<T>::parameters([&](const char*, auto& to, const auto& from) { add(to, from); }, adjoint, term);
  } else if constexpr (detail::Optional<T>) {
    if (term) add(ad::engaged(adjoint), *term);
  } else if constexpr (detail::TupleLike<T>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (add(std::get<I>(adjoint), std::get<I>(term)), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (!detail::View<T>) {
    if constexpr (requires { adjoint.pop_back(); }) ad::grow(adjoint, term.size());
    for (std::size_t i = 0; i < std::size(term); ++i) add(adjoint[i], term[i]);
  }
}

// Returns the adjoint and leaves zero in its place.
template <class T>
T take(T& adjoint) {
  T taken = std::move(adjoint);
  ad::clear(adjoint);
  return taken;
}

}  // namespace ad
