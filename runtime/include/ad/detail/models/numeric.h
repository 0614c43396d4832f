// Stand-ins for <numeric>. `accumulate`, `inner_product` and `partial_sum` also stand for `reduce`,
// `transform_reduce` and `inclusive_scan`. See library_models.h.
#pragma once

#include <cstddef>

#include "ad/detail/models/algorithm.h"

namespace ad::detail::library_models {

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

template <class It>
auto accumulate(It first, It last) {
  const std::ptrdiff_t count = last - first;
  Item<It> sum{};
  for (std::ptrdiff_t i = 0; i < count; ++i) sum = sum + first[i];
  return sum;
}

template <class It, class Other, class T>
T inner_product(It first, It last, Other other, T sum) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) sum = sum + first[i] * other[i];
  return sum;
}

template <class It, class Other, class T, class Combine, class Pair>
T inner_product(It first, It last, Other other, T total, Combine combine, Pair pair) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) total = combine(total, pair(first[i], other[i]));
  return total;
}

template <class It, class T, class Combine, class Map>
T inner_product(It first, It last, T total, Combine combine, Map map) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) total = combine(total, map(first[i]));
  return total;
}

template <class It, class Out, class... Combine>
  requires(sizeof...(Combine) <= 1)
Out partial_sum(It first, It last, Out out, Combine... combine) {
  const std::ptrdiff_t count = last - first;
  Item<It> total{};
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (i == 0) {
      total = first[0];
    } else if constexpr (sizeof...(combine) == 0) {
      total = total + first[i];
    } else {
      total = (combine(total, first[i]), ...);
    }
    out[i] = total;
  }
  return out + count;
}

template <class It, class Out, class Combine, class T>
Out partial_sum(It first, It last, Out out, Combine combine, T total) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    total = combine(total, first[i]);
    out[i] = total;
  }
  return out + count;
}

template <class It, class Out, class T, class... Combine>
Out exclusive_scan(It first, It last, Out out, T total, Combine... combine) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const T before = total;
    if constexpr (sizeof...(combine) == 0) {
      total = total + first[i];
    } else {
      total = (combine(total, first[i]), ...);
    }
    out[i] = before;
  }
  return out + count;
}

template <class It, class Out, class... Combine>
Out adjacent_difference(It first, It last, Out out, Combine... combine) {
  const std::ptrdiff_t count = last - first;
  Item<It> previous{};
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const Item<It> item = first[i];
    if (i == 0) {
      out[i] = item;
    } else if constexpr (sizeof...(combine) == 0) {
      out[i] = item - previous;
    } else {
      out[i] = (combine(item, previous), ...);
    }
    previous = item;
  }
  return out + count;
}

template <class It, class Vector, class... Combine>
void partial_sum_appending(It first, It last, Vector& out, Combine... combine) {
  const std::size_t start = out.size();
  out.resize(start + (last - first));
  library_models::partial_sum(first, last, out.data() + start, combine...);
}

template <class It, class T>
void iota(It first, It last, T value) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    first[i] = value;
    ++value;
  }
}

}  // namespace ad::detail::library_models
