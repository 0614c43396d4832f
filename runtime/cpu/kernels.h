// The inner loops, which are compiled once for each instruction set and chosen when the program runs.
//
// They take contiguous arrays of float or double and use one thread. Strides, 16-bit types and threads are
// the business of their callers.
#pragma once

#include <cstdint>

#include "ad/detail/math/formulas.h"
#include "backend/updates.h"

namespace ad::detail::cpu {

// `out` may be one of the inputs.
template <class T>
using MapKernel = void (*)(T* out, const T* a, const T* b, const T* c, std::int64_t count, T p, T q);

// A matrix with one stride of 1.
template <class T>
struct Strided {
  const T* data;
  std::int64_t row_stride, column_stride;

  AD_HOST_DEVICE const T* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  AD_HOST_DEVICE Strided transposed() const { return {data, column_stride, row_stride}; }
};

// out [m, n] = addend + a [m, k] b [k, n], with k >= 1. An addend with a row stride of 0 is a bias.
template <class T>
struct Product {
  std::int64_t m, n, k;
  Strided<T> a, b;
  T* out;
  std::int64_t out_stride;
  const T* addend = nullptr;
  std::int64_t addend_stride = 0;
};

inline constexpr std::int64_t kProductWorkspaceBytes = 320 << 10;

// A running sum that holds one large term rounds away the tiny ones after it. Over a sum longer than this,
// such as the adjoint of a softmax over a vocabulary, they add up to enough to matter, so the runs are kept
// short.
inline constexpr std::int64_t kLongSum = 8192;

// One row of a layer or RMS norm. A null weight or bias is left out.
template <class T>
struct NormRow {
  bool centered;
  std::int64_t width;
  const T* x;
  const T* weight;
  T* statistics;
};

// Wherever there is an `addend`, it is null or is added to the output, which it may be.
template <class T>
struct Kernels {
  MapKernel<T> (*map)(Formula formula);
  double (*sum)(const T* x, std::int64_t count);
  T (*max)(const T* x, std::int64_t count);
  T (*min)(const T* x, std::int64_t count);

  // The sum of exp(x - shift). The terms go to `terms` unless that is null.
  double (*sum_exp)(T* terms, const T* x, std::int64_t count, T shift);
  // out = exp(x - shift - log_sum) * factor
  void (*scaled_exp)(T* out, const T* addend, const T* x, std::int64_t count, T shift, T log_sum, T factor);
  void (*softmax_backward)(T* out, const T* addend, const T* result, const T* d_result, std::int64_t count,
                           T scale);
  void (*log_softmax_backward)(T* out, const T* addend, const T* result, const T* d_result,
                               std::int64_t count);

  void (*norm)(const NormRow<T>& row, const T* bias, T eps, T* result);
  // Adds into `d_weight` and `d_bias`. Any of the three outputs may be null.
  void (*norm_backward)(const NormRow<T>& row, const T* d_result, T* d_x, const T* addend, T* d_weight,
                        T* d_bias);

  // The bits of an element depend on neither m nor n, so a product may be cut among threads in any way.
  void (*product)(const Product<T>& product, void* workspace);

  void (*adamw)(T* parameter, const T* gradient, T* first, T* second, std::int64_t count,
                const AdamWStep<T>& step);
  void (*sgd)(T* parameter, const T* gradient, T* velocity, std::int64_t count, const SgdStep<T>& step);
};

struct KernelSet {
  Kernels<float> floats;
  Kernels<double> doubles;
};

extern const KernelSet kBaselineKernels;
extern const KernelSet kAvx2Kernels;
extern const KernelSet kAvx512Kernels;

// The widest set that the processor runs, or a narrower one if the environment's AD_CPU_KERNELS names it.
const KernelSet& chosen_kernels();

template <class T>
const Kernels<T>& kernels() {
  if constexpr (sizeof(T) == sizeof(float)) {
    return chosen_kernels().floats;
  } else {
    return chosen_kernels().doubles;
  }
}

}  // namespace ad::detail::cpu
