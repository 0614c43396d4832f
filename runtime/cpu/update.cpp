// The optimizers' steps.
#include <algorithm>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kPiece = 2048;

// Calls `step(parameter, gradient, start, count)` for each piece, with both as T.
template <class T, class Step>
void update_pieces(const UpdateCall& call, Step step) {
  parallel_each(divide_up(call.count, kPiece), 4 * kPiece, [&](std::int64_t piece) {
    const std::int64_t start = piece * kPiece;
    const std::int64_t count = std::min(kPiece, call.count - start);
    T converted[kPiece];
    const DType dtype = call.has_wide_gradient ? DTypeOf<T>::kValue : call.dtype;
    const auto* gradient = static_cast<const T*>(advanced(call.gradient, dtype, start));
    if (dtype != DTypeOf<T>::kValue) {
      load(converted, dtype, gradient, 1, count);
      gradient = converted;
    }
    T* values = static_cast<T*>(call.master != nullptr ? call.master : call.parameter) + start;
    step(values, gradient, start, count);
    if (call.master != nullptr)
      store(call.dtype, advanced(call.parameter, call.dtype, start), 1, values, count);
  });
}

template <class Step>
Step clipped(Step step, const UpdateCall& call) {
  if (call.clipping != nullptr) step.gradient_scale *= *call.clipping;
  return step;
}

}  // namespace

void CpuBackend::adamw(const UpdateCall& call, const AdamWStep<double>& step) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto kernel = kernels<T>().adamw;
    const AdamWStep<T> narrowed = clipped(step, call).template as<T>();
    update_pieces<T>(call, [&](T* parameter, const T* gradient, std::int64_t start, std::int64_t count) {
      kernel(parameter, gradient, static_cast<T*>(call.first) + start, static_cast<T*>(call.second) + start,
             count, narrowed);
    });
  });
}

void CpuBackend::sgd(const UpdateCall& call, const SgdStep<double>& step) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto kernel = kernels<T>().sgd;
    const SgdStep<T> narrowed = clipped(step, call).template as<T>();
    update_pieces<T>(call, [&](T* parameter, const T* gradient, std::int64_t start, std::int64_t count) {
      kernel(parameter, gradient, call.first != nullptr ? static_cast<T*>(call.first) + start : nullptr,
             count, narrowed);
    });
  });
}

}  // namespace ad::detail::cpu
