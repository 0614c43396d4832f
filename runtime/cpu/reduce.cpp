// Sums and extremes along the middle dimension of [outer, length, inner].
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kColumns = 512;      // reduced side by side
constexpr std::int64_t kRowsInRun = 64;     // summed in T before they go into a double
constexpr std::int64_t kSegment = 1 << 15;  // of a long row, for one thread

// Calls `body(first, result, count)` for each block of columns: the offset of its first input and first
// output.
template <class Body>
void for_each_block(const ReduceCall& call, Body body) {
  const std::int64_t blocks = divide_up(call.inner, kColumns);
  parallel_each(call.outer * blocks, call.length * std::min(call.inner, kColumns), [&](std::int64_t task) {
    const std::int64_t outer = task / blocks;
    const std::int64_t column = task % blocks * kColumns;
    body(outer * call.length * call.inner + column, outer * call.inner + column,
         std::min(kColumns, call.inner - column));
  });
}

void store_sums(const ReduceCall& call, std::int64_t result, double* sums, std::int64_t count) {
  const DType dtype = call.output_dtype;
  for (std::int64_t i = 0; i < count; ++i) sums[i] *= call.scale;
  if (call.out.addend != nullptr) {
    double addend[kColumns];
    load(addend, dtype, advanced(call.out.addend, dtype, result), 1, count);
    for (std::int64_t i = 0; i < count; ++i) sums[i] += addend[i];
  }
  store(dtype, advanced(call.out.data, dtype, result), 1, sums, count);
}

template <class T>
void sum_rows(const ReduceCall& call, const T* in) {
  const auto sum = kernels<T>().sum;
  const std::int64_t segments = divide_up(call.length, kSegment);
  const Scratch scratch(call.outer * segments * sizeof(double));
  auto* partial = scratch.as<double>();
  parallel_each(call.outer * segments, std::min(call.length, kSegment), [&](std::int64_t task) {
    const std::int64_t start = task % segments * kSegment;
    partial[task] = sum(in + task / segments * call.length + start, std::min(kSegment, call.length - start));
  });
  for (std::int64_t row = 0; row < call.outer && segments > 1; ++row) {
    partial[row] = kernels<double>().sum(partial + row * segments, segments);
  }
  for (std::int64_t row = 0; row < call.outer; row += kColumns) {
    store_sums(call, row, partial + row, std::min(kColumns, call.outer - row));
  }
}

template <class T>
void sum_columns(const ReduceCall& call, const T* in) {
  const MapKernel<T> add = kernels<T>().map(Formula::kAdd);
  for_each_block(call, [&](std::int64_t first, std::int64_t result, std::int64_t count) {
    alignas(64) T run[kColumns];
    double sums[kColumns];
    std::fill_n(sums, count, 0);
    for (std::int64_t start = 0; start < call.length; start += kRowsInRun) {
      std::copy_n(in + first + start * call.inner, count, run);
      for (std::int64_t row = start + 1; row < std::min(start + kRowsInRun, call.length); ++row) {
        add(run, run, in + first + row * call.inner, nullptr, count, 0, 0);
      }
      for (std::int64_t i = 0; i < count; ++i) sums[i] += run[i];
    }
    store_sums(call, result, sums, count);
  });
}

void sum_integers(const ReduceCall& call) {
  const auto* in = static_cast<const std::int64_t*>(call.in);
  for_each_block(call, [&](std::int64_t first, std::int64_t result, std::int64_t count) {
    std::int64_t* sums = static_cast<std::int64_t*>(call.out.data) + result;
    std::fill_n(sums, count, 0);
    for (std::int64_t row = 0; row < call.length; ++row) {
      for (std::int64_t i = 0; i < count; ++i) sums[i] += in[first + row * call.inner + i];
    }
  });
}

template <class T>
void find_extremes(const ReduceCall& call, const T* in) {
  const bool largest = call.reducer == Reducer::kMax || call.reducer == Reducer::kArgMax;
  const bool wants_values = call.reducer == Reducer::kMax || call.reducer == Reducer::kMin;
  const DType dtype = call.output_dtype;
  if constexpr (std::is_floating_point_v<T>) {
    if (wants_values && call.inner == 1) {
      const auto extreme = largest ? kernels<T>().max : kernels<T>().min;
      return parallel_each(call.outer, call.length, [&](std::int64_t row) {
        const T best = extreme(in + row * call.length, call.length);
        store(dtype, advanced(call.out.data, dtype, row), 1, &best, 1);
      });
    }
    if (wants_values) {
      const MapKernel<T> better = kernels<T>().map(largest ? Formula::kMaximum : Formula::kMinimum);
      return for_each_block(call, [&](std::int64_t first, std::int64_t result, std::int64_t count) {
        T best[kColumns];
        std::copy_n(in + first, count, best);
        for (std::int64_t row = 1; row < call.length; ++row) {
          better(best, best, in + first + row * call.inner, nullptr, count, 0, 0);
        }
        store(dtype, advanced(call.out.data, dtype, result), 1, best, count);
      });
    }
  }
  for_each_block(call, [&](std::int64_t first, std::int64_t result, std::int64_t count) {
    T best[kColumns];
    std::int64_t positions[kColumns];
    std::copy_n(in + first, count, best);
    std::fill_n(positions, count, 0);
    for (std::int64_t row = 1; row < call.length; ++row) {
      for (std::int64_t i = 0; i < count; ++i) {
        const T x = in[first + row * call.inner + i];
        const bool stays = largest ? x <= best[i] : x >= best[i];
        const bool wins = !stays & !std::isnan(best[i]);
        positions[i] += wins * (row - positions[i]);
        const T choices[2] = {best[i], x};
        best[i] = choices[wins];
      }
    }
    void* out = advanced(call.out.data, dtype, result);
    if (wants_values) {
      store(dtype, out, 1, best, count);
    } else {
      store(dtype, out, 1, positions, count);
    }
  });
}

}  // namespace

void CpuBackend::reduce(const ReduceCall& call) {
  if (call.dtype == kInt64) {
    if (call.reducer == Reducer::kSum) return sum_integers(call);
    return find_extremes(call, static_cast<const std::int64_t*>(call.in));
  }
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> in(call.dtype, call.in, call.outer * call.length * call.inner);
    if (call.reducer != Reducer::kSum) return find_extremes(call, in.data());
    if (call.inner == 1) return sum_rows(call, in.data());
    sum_columns(call, in.data());
  });
}

}  // namespace ad::detail::cpu
