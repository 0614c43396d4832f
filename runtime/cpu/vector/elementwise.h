// The loops of the element-wise formulas and of the optimizers.
#pragma once

#include <type_traits>

#include "cpu/kernels.h"
#include "cpu/vector/lanes.h"

namespace ad::detail::cpu::AD_KERNEL_NAMESPACE {

template <class F>
inline constexpr bool kTakesAngle =
    std::is_same_v<F, formulas::Sin> || std::is_same_v<F, formulas::Cos> ||
    std::is_same_v<F, formulas::SinBackward> || std::is_same_v<F, formulas::CosBackward>;

AD_HOST_DEVICE bool has_large_angle(const float* angles, Index count) {
  int large = 0;
  for (Index i = 0; i < count; ++i)
    large |= static_cast<int>(__builtin_fabsf(angles[i]) > Math::kLargestAngle);
  return large != 0;
}

template <class F, class T>
void map_loop(T* out, const T* a, const T* b, const T* c, Index count, T p, T q) {
  if constexpr (kTakesAngle<F> && std::is_same_v<T, float>) {
    const float* angles = F::kInputs == 1 ? a : b;
    if (has_large_angle(angles, count)) {
      for (Index i = 0; i < count; ++i) out[i] = F::template apply<StandardMath, T>(a[i], angles[i], 0, p, q);
      return;
    }
  }
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    out[i] = F::template apply<Math, T>(F::kInputs > 0 ? a[i] : 0, F::kInputs > 1 ? b[i] : 0,
                                        F::kInputs > 2 ? c[i] : 0, p, q);
  }
}

template <class T>
MapKernel<T> map(Formula formula) {
  return visit_formula(formula, [](auto functor) -> MapKernel<T> { return map_loop<decltype(functor), T>; });
}

template <class T>
void adamw(T* parameter, const T* gradient, T* first, T* second, Index count, const AdamWStep<T>& given) {
  const AdamWStep<T> step = given;
#pragma omp simd
  for (Index i = 0; i < count; ++i) parameter[i] = step(parameter[i], gradient[i], first[i], second[i]);
}

template <class T>
void sgd(T* parameter, const T* gradient, T* velocity, Index count, const SgdStep<T>& given) {
  const SgdStep<T> step = given;
  if (velocity != nullptr) {
    for (Index i = 0; i < count; ++i) parameter[i] = step(parameter[i], gradient[i], velocity[i]);
    return;
  }
  for (Index i = 0; i < count; ++i) {
    T at_rest = 0;
    parameter[i] = step(parameter[i], gradient[i], at_rest);
  }
}

}  // namespace ad::detail::cpu::AD_KERNEL_NAMESPACE
