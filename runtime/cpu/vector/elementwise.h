// The loops of the element-wise formulas and of the optimizers.
#pragma once

#include "cpu/kernels.h"
#include "cpu/vector/functions.h"

namespace ad::detail::cpu::AD_KERNEL_NAMESPACE {

template <class F, class T>
void map_loop(T* out, const T* a, const T* b, const T* c, Index count, T p, T q) {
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
