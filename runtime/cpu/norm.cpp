// Layer norm and RMS norm.
#include <algorithm>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

// The parameters' adjoints are summed over fixed groups of rows, and then over the groups.
constexpr std::int64_t kRowsInGroup = 32;

template <class T>
struct Rows {
  explicit Rows(const NormCall& call)
      : call(call),
        x(call.dtype, call.x, call.rows * call.width),
        weight(call.dtype, call.weight, call.width) {}

  NormRow<T> operator[](std::int64_t row) const {
    return {call.centered, call.width, x.data() + row * call.width, weight.data(),
            static_cast<T*>(call.statistics) + 2 * row};
  }

  const NormCall& call;
  WideInput<T> x;
  WideInput<T> weight;
};

}  // namespace

void CpuBackend::norm(const NormCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto normalize = kernels<T>().norm;
    const Rows<T> rows(call);
    const WideInput<T> bias(call.dtype, call.bias, call.width);
    const WideOutput<T> result(call.dtype, {call.result}, call.rows * call.width);
    parallel_each(call.rows, 3 * call.width, [&](std::int64_t row) {
      normalize(rows[row], bias.data(), static_cast<T>(call.eps), result.data(row * call.width));
    });
    result.finish();
  });
}

void CpuBackend::norm_backward(const NormCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const auto differentiate = kernels<T>().norm_backward;
    const std::int64_t width = call.width;
    const std::int64_t groups = divide_up(call.rows, kRowsInGroup);
    const Rows<T> rows(call);
    const WideInput<T> d_result(call.dtype, call.d_result, call.rows * width);
    const WideOutput<T> d_x(call.dtype, call.d_x, call.rows * width);
    const Scratch weight_sums(call.d_weight.data != nullptr ? groups * width * sizeof(T) : 0);
    const Scratch bias_sums(call.d_bias.data != nullptr ? groups * width * sizeof(T) : 0);
    parallel_each(groups, 4 * kRowsInGroup * width, [&](std::int64_t group) {
      const auto zeroed = [&](const Scratch& sums) {
        return sums.as<T>() != nullptr ? std::fill_n(sums.as<T>() + group * width, width, 0) - width
                                       : nullptr;
      };
      T* d_weight = zeroed(weight_sums);
      T* d_bias = zeroed(bias_sums);
      for (std::int64_t row = group * kRowsInGroup; row < std::min(call.rows, (group + 1) * kRowsInGroup);
           ++row) {
        const std::int64_t at = row * width;
        differentiate(rows[row], d_result.data() + at, d_x.data(at), d_x.addend(at), d_weight, d_bias);
      }
    });
    d_x.finish();
    const auto add_groups = [&](const Scratch& sums, Output out) {
      if (out.data == nullptr) return;
      reduce({Reducer::kSum, DTypeOf<T>::kValue, call.dtype, 1, groups, width, sums.as<T>(), out, 1});
    };
    add_groups(weight_sums, call.d_weight);
    add_groups(bias_sums, call.d_bias);
  });
}

}  // namespace ad::detail::cpu
