// Walks over the numbers and tensors inside values of one type, side by side.
#pragma once

#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ad/adjoint.h"
#include "ad/annotations.h"
#include "ad/objects.h"

namespace ad::detail {

inline void require_same_length(std::size_t wanted, std::size_t given) {
  if (given == wanted) return;
  throw std::invalid_argument("a sequence has " + std::to_string(given) + " elements instead of " +
                              std::to_string(wanted));
}

// Calls `visit(leaf, others...)` in the order of declaration. Pointers are not followed.
template <class Visit, class First, class... Rest>
void for_each_leaf(const Visit& visit, First& first, Rest&... rest) {
  using T = std::remove_cv_t<First>;
  if constexpr (std::is_floating_point_v<T> || Handle<T>) {
    visit(first, rest...);
  } else if constexpr (HasFields<T>) {
    const auto descend = [&](const char*, auto&... parts) { detail::for_each_leaf(visit, parts...); };
    Fields<T>::parameters(descend, first, rest...);
  } else if constexpr (Complex<T>) {
    visit(ad::real(first), ad::real(rest)...);
    visit(ad::imag(first), ad::imag(rest)...);
  } else if constexpr (Optional<T>) {
    if ((first && ... && rest)) detail::for_each_leaf(visit, *first, *rest...);
  } else if constexpr (TupleLike<T>) {
    const auto descend = [&]<std::size_t I>(std::integral_constant<std::size_t, I>) {
      detail::for_each_leaf(visit, std::get<I>(first), std::get<I>(rest)...);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (descend(std::integral_constant<std::size_t, I>()), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (Indexable<T>) {
    if constexpr (!std::is_integral_v<std::iter_value_t<decltype(std::cbegin(first))>>) {
      (require_same_length(std::size(first), std::size(rest)), ...);
      for (std::size_t i = 0; i < std::size(first); ++i) detail::for_each_leaf(visit, first[i], rest[i]...);
    }
  }
}

// Throws unless the tangent has the lengths of the value, and each of its tensors is empty or like the
// value's. A shorter vector would be read past its end, and a smaller tensor broadcast.
template <class Value, class Tangent>
AD_CONST void check_tangent(const char* name, const Value& value, const Tangent& tangent) {
  const auto check = []<class Leaf>([[maybe_unused]] const Leaf& leaf, [[maybe_unused]] const Leaf& d_leaf) {
    if constexpr (Handle<Leaf>) {
      const bool fits = !d_leaf.defined() || (leaf.defined() && d_leaf.shape() == leaf.shape() &&
                                              d_leaf.dtype() == leaf.dtype() && d_leaf.is_floating_point());
      if (!fits) throw std::invalid_argument("a tensor is " + describe(d_leaf) + " for " + describe(leaf));
    }
  };
  try {
    detail::for_each_leaf(check, value, tangent);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("the tangent of '") + name + "' does not fit: " + error.what());
  }
}

}  // namespace ad::detail
