// What a model needs once `adtool verify` has rewritten it for the recording scalar.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "ad/detail/scalar/cmath.h"

using TapedFloat = ad::detail::scalar::Scalar<float>;
using TapedDouble = ad::detail::scalar::Scalar<double>;
using TapedLongDouble = ad::detail::scalar::Scalar<long double>;

namespace ad::detail::scalar {

// What a function marked AD_CONST returns.
template <class T>
constexpr std::decay_t<T> stopped(T&& x) {
  if constexpr (kIsScalar<std::decay_t<T>>) {
    if (x.node != 0) tape.note_stop();
    return x.value;
  } else {
    return std::forward<T>(x);
  }
}

template <class T>
concept Scalars =
    kIsScalar<T> || kIsScalar<std::remove_reference_t<decltype(*std::data(std::declval<T&>()))>>;

template <Scalars T>
auto scalars_in(T& x) {
  if constexpr (kIsScalar<T>) {
    return std::span(&x, 1);
  } else {
    return std::span(std::data(x), std::size(x));
  }
}

}  // namespace ad::detail::scalar

namespace ad {

template <class T>
constexpr detail::scalar::Scalar<T> detach(detail::scalar::Scalar<T> x) {
  return detail::scalar::stopped(x);
}

template <class T, class Hook>
  requires detail::scalar::Scalars<T>
void on_backward(T& x, Hook hook) {
  using detail::scalar::scalars_in, detail::scalar::tape;
  for (auto& each : scalars_in(x)) each.node = tape.record({each.node, 1}, {}, 0);
  // The hook sees the adjoints in a copy of `x`.
  tape.record_hook(scalars_in(x).size(), [x, hook](std::span<long double> adjoints) mutable {
    const auto given = scalars_in(x);
    std::ranges::copy(adjoints, given.begin());
    hook(x);
    for (std::size_t i = 0; i < adjoints.size(); ++i) {
      if (given[i].value == static_cast<decltype(given[i].value)>(adjoints[i])) continue;
      adjoints[i] = given[i].value;
      tape.note_stop();
    }
  });
}

}  // namespace ad
