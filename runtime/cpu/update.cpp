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
    if (call.master == nullptr) {
      return step(static_cast<T*>(call.parameter) + start, static_cast<const T*>(call.gradient) + start,
                  start, count);
    }
    T gradient[kPiece];
    T* master = static_cast<T*>(call.master) + start;
    load(gradient, call.dtype, advanced(call.gradient, call.dtype, start), 1, count);
    step(master, gradient, start, count);
    store(call.dtype, advanced(call.parameter, call.dtype, start), 1, master, count);
  });
}

}  // namespace

void CpuBackend::adamw(const UpdateCall& call, const AdamWStep<double>& step) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto kernel = kernels<T>().adamw;
    const AdamWStep<T> narrowed = step.as<T>();
    update_pieces<T>(call, [&](T* parameter, const T* gradient, std::int64_t start, std::int64_t count) {
      kernel(parameter, gradient, static_cast<T*>(call.first) + start, static_cast<T*>(call.second) + start,
             count, narrowed);
    });
  });
}

void CpuBackend::sgd(const UpdateCall& call, const SgdStep<double>& step) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto kernel = kernels<T>().sgd;
    const SgdStep<T> narrowed = step.as<T>();
    update_pieces<T>(call, [&](T* parameter, const T* gradient, std::int64_t start, std::int64_t count) {
      kernel(parameter, gradient, call.first != nullptr ? static_cast<T*>(call.first) + start : nullptr,
             count, narrowed);
    });
  });
}

}  // namespace ad::detail::cpu
