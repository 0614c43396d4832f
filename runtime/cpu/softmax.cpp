// Softmax, and the cross-entropy that is built on its statistics.
#include <algorithm>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "tensor/errors.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kCostPerElement = 4;

void check_targets(const CrossEntropyCall& call) {
  const std::int64_t classes = call.classes - call.padding;
  for (std::int64_t row = 0; row < call.rows; ++row) {
    const std::int64_t target = call.target[row];
    if (target != call.ignore_index && (target < 0 || target >= classes)) {
      fail({"target ", target, " at position ", call.first_row + row, " is out of range for ", classes,
            " classes"});
    }
  }
}

}  // namespace

void CpuBackend::softmax(const SoftmaxCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const Kernels<T>& loops = kernels<T>();
    const MapKernel<T> affine = loops.map(Formula::kAffine);
    const std::int64_t width = call.width;
    const WideInput<T> in(call.dtype, call.in, call.rows * width);
    const WideOutput<T> out(call.dtype, call.out, call.rows * width);
    parallel_each(call.rows, kCostPerElement * width, [&](std::int64_t row) {
      const T* x = in.data() + row * width;
      T* result = out.data(row * width);
      const T largest = loops.max(x, width);
      const double sum = loops.sum_exp(call.logarithm ? nullptr : result, x, width, largest);
      if (call.logarithm) {
        affine(result, x, nullptr, nullptr, width, 1, -largest);
        affine(result, result, nullptr, nullptr, width, 1, static_cast<T>(-std::log(sum)));
      } else {
        affine(result, result, nullptr, nullptr, width, static_cast<T>(1 / sum), 0);
      }
    });
    out.finish();
  });
}

void CpuBackend::softmax_backward(const SoftmaxCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const Kernels<T>& loops = kernels<T>();
    const std::int64_t width = call.width;
    const WideInput<T> result(call.dtype, call.in, call.rows * width);
    const WideInput<T> d_result(call.dtype, call.d_result, call.rows * width);
    const WideOutput<T> out(call.dtype, call.out, call.rows * width);
    parallel_each(call.rows, kCostPerElement * width, [&](std::int64_t row) {
      const std::int64_t at = row * width;
      if (call.logarithm) {
        loops.log_softmax_backward(out.data(at), out.addend(at), result.data() + at, d_result.data() + at,
                                   width);
      } else {
        loops.softmax_backward(out.data(at), out.addend(at), result.data() + at, d_result.data() + at, width,
                               1);
      }
    });
    out.finish();
  });
}

void CpuBackend::cross_entropy(const CrossEntropyCall& call) {
  check_targets(call);
  visit_wide(call.dtype, [&]<class T>(T) {
    const Kernels<T>& loops = kernels<T>();
    const WideInput<T> logits(call.dtype, call.logits, call.rows * call.classes);
    parallel_each(call.rows, kCostPerElement * call.classes, [&](std::int64_t row) {
      T* statistics = static_cast<T*>(call.statistics) + 2 * row;
      T& loss = static_cast<T*>(call.losses)[row];
      statistics[0] = statistics[1] = loss = 0;
      if (call.target[row] == call.ignore_index) return;
      const T* x = logits.data() + row * call.classes;
      statistics[0] = loops.max(x, call.classes);
      statistics[1] = static_cast<T>(std::log(loops.sum_exp(nullptr, x, call.classes, statistics[0])));
      loss = statistics[1] - (x[call.target[row]] - statistics[0]);
    });
  });
}

void CpuBackend::cross_entropy_backward(const CrossEntropyCall& call) {
  check_targets(call);
  visit_wide(call.dtype, [&]<class T>(T) {
    const Kernels<T>& loops = kernels<T>();
    const WideInput<T> logits(call.dtype, call.logits, call.rows * call.classes);
    const WideOutput<T> out(call.dtype, call.d_logits, call.rows * call.classes);
    parallel_each(call.rows, kCostPerElement * call.classes, [&](std::int64_t row) {
      T* d_x = out.data(row * call.classes);
      const T* addend = out.addend(row * call.classes);
      if (call.target[row] == call.ignore_index) {
        if (addend == nullptr) std::fill_n(d_x, call.classes, 0);
        if (addend != nullptr && addend != d_x) std::copy_n(addend, call.classes, d_x);
        return;
      }
      const T* statistics = static_cast<const T*>(call.statistics) + 2 * row;
      const T d_loss = static_cast<const T*>(call.d_losses)[row * call.d_losses_stride];
      loops.scaled_exp(d_x, addend, logits.data() + row * call.classes, call.classes, statistics[0],
                       statistics[1], d_loss);
      d_x[call.target[row]] -= d_loss;
    });
    out.finish();
  });
}

}  // namespace ad::detail::cpu
