// Stand-ins for functions of the standard library. Where a derivative flows through `std::name`, adtool
// differentiates the template `name` from here that takes the same arguments; elsewhere the real call stays.
// A method `Class::name` is `class_name` with the object first. Nothing else includes this file.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace ad::detail::library_models {

template <class It>
using Item = std::remove_cvref_t<decltype(*std::declval<It>())>;

// <numeric>

template <class It, class T>
T accumulate(It first, It last, T sum) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) sum = sum + first[i];
  return sum;
}

template <class It, class T, class Combine>
T accumulate(It first, It last, T total, Combine combine) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) total = combine(total, first[i]);
  return total;
}

}  // namespace ad::detail::library_models
