// What a model needs once `adtool verify` has rewritten it for the recording scalar.
#pragma once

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

}  // namespace ad::detail::scalar

namespace ad {

template <class T>
constexpr detail::scalar::Scalar<T> detach(detail::scalar::Scalar<T> x) {
  return detail::scalar::stopped(x);
}

}  // namespace ad
