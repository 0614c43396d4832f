// Softmax and cross-entropy. Both find a row's maximum and its sum of exponentials in one read.
#include "cuda/cuda_backend.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

template <class W>
struct Exponentials {
  W maximum;
  W sum;  // of exp(x - maximum)
};

// While all elements are -infinity, subtracting their maximum would give a NaN.
template <class W>
__device__ W shift_for(W maximum) {
  return maximum == -kInfinity<W> ? 0 : maximum;
}

template <class T, class W = Wide<T>>
__device__ __forceinline__ Exponentials<W> sum_exponentials(const Row<T>& row, const T* elements) {
  W maximum = -kInfinity<W>;
  W sum = 0;
  row.read(elements, [&]<int N>(const Pack<W, N>& x, int64_t) {
    const W previous = maximum;
#pragma unroll
    for (int i = 0; i < N; ++i) maximum = fmax(maximum, x[i]);
    const W shift = shift_for(maximum);
    sum *= Math<T>::exp(previous - shift);
#pragma unroll
    for (int i = 0; i < N; ++i) sum += Math<T>::exp(x[i] - shift);
  });
  const W row_maximum = combine_team(maximum, [](W a, W b) { return fmax(a, b); });
  return {row_maximum, sum_team(sum * Math<T>::exp(maximum - shift_for(row_maximum)))};
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    softmax_rows(Predecessor predecessor, const SoftmaxCall call, bool packed) {
  predecessor.wait();
  if (team_number() >= call.rows) return;
  const int64_t start = team_number() * call.width;
  const Row<T> row(start, call.width, packed);
  const T* in = static_cast<const T*>(call.in) + start;
  const Exponentials<W> total = sum_exponentials(row, in);
  const W normalizer = call.logarithm ? std::log(total.sum) : 1 / total.sum;
  row.read(in, [&]<int N>(Pack<W, N> x, int64_t column) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const W shifted = x[i] - total.maximum;
      x[i] = call.logarithm ? shifted - normalizer : Math<T>::exp(shifted) * normalizer;
    }
    store<T>(call.out, start + column, x);
  });
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    softmax_backward_rows(Predecessor predecessor, const SoftmaxCall call, bool packed) {
  predecessor.wait();
  if (team_number() >= call.rows) return;
  const int64_t start = team_number() * call.width;
  const Row<T> row(start, call.width, packed);
  const T* d_result = static_cast<const T*>(call.d_result) + start;
  W total = 0;
  row.read(d_result, [&]<int N>(const Pack<W, N>& d_y, int64_t column) {
    Pack<W, N> y{};
    if (!call.logarithm) y = load<N, T>(call.in, start + column);
#pragma unroll
    for (int i = 0; i < N; ++i) total += call.logarithm ? d_y[i] : d_y[i] * y[i];
  });
  total = sum_team(total);
  row.read(d_result, [&]<int N>(Pack<W, N> d, int64_t column) {
    const auto y = load<N, T>(call.in, start + column);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      d[i] = call.logarithm ? d[i] - Math<T>::exp(y[i]) * total : y[i] * (d[i] - total);
    }
    store<T>(call.out, start + column, d);
  });
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    cross_entropy_rows(Predecessor predecessor, const CrossEntropyCall call, bool packed, const char* name,
                       BadIndexSlot bad_index) {
  predecessor.wait();
  const int64_t number = team_number();
  if (number >= call.rows) return;
  const int64_t target = call.target[number];
  const T* logits = static_cast<const T*>(call.logits) + number * call.classes;
  W maximum = 0, log_sum = 0, loss = 0;
  const bool ignored = target == call.ignore_index;
  const int64_t classes = call.classes - call.padding;
  if (!ignored && (target < 0 || target >= classes)) {
    if (threadIdx.x == 0) report_bad_index(bad_index, {name, target, call.first_row + number, classes});
    // So that nothing computed before the error is thrown looks right.
    maximum = log_sum = loss = NAN;
  } else if (!ignored) {
    const W chosen = static_cast<W>(logits[target]);
    const auto total = sum_exponentials(Row<T>(number * call.classes, call.classes, packed), logits);
    maximum = total.maximum;
    log_sum = std::log(total.sum);
    loss = log_sum - (chosen - maximum);
  }
  if (threadIdx.x != 0) return;
  static_cast<W*>(call.losses)[number] = loss;
  static_cast<W*>(call.statistics)[2 * number] = maximum;
  static_cast<W*>(call.statistics)[2 * number + 1] = log_sum;
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    cross_entropy_backward_rows(Predecessor predecessor, const CrossEntropyCall call, bool packed) {
  predecessor.wait();
  const int64_t number = team_number();
  if (number >= call.rows) return;
  const int64_t target = call.target[number];
  const int64_t start = number * call.classes;
  const Row<T> row(start, call.classes, packed);
  if (target == call.ignore_index) {
    row.sweep(
        [&](auto length, int64_t column) { store<T>(call.d_logits, start + column, Pack<W, length()>{}); });
    return;
  }
  const W maximum = static_cast<const W*>(call.statistics)[2 * number];
  const W log_sum = static_cast<const W*>(call.statistics)[2 * number + 1];
  const W d_loss = static_cast<const W*>(call.d_losses)[number * call.d_losses_stride];
  row.read(static_cast<const T*>(call.logits) + start, [&]<int N>(Pack<W, N> x, int64_t column) {
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] = Math<T>::exp(x[i] - maximum - log_sum);
    if (target >= column && target < column + N) {
#pragma unroll
      for (int i = 0; i < N; ++i) x[i] -= column + i == target ? 1 : 0;
    }
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] *= d_loss;
    store<T>(call.d_logits, start + column, x);
  });
}

}  // namespace

void CudaBackend::softmax(const SoftmaxCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_teams("softmax", softmax_rows<T>, call.rows, ceil_div(call.width, kPackSize<T>), call,
                 aligned(call.in, call.out.data, call.out.addend));
  });
}

void CudaBackend::softmax_backward(const SoftmaxCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_teams("softmax", softmax_backward_rows<T>, call.rows, ceil_div(call.width, kPackSize<T>), call,
                 aligned(call.in, call.d_result, call.out.data, call.out.addend));
  });
}

void CudaBackend::cross_entropy(const CrossEntropyCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_teams("cross_entropy", cross_entropy_rows<T>, call.rows, ceil_div(call.classes, kPackSize<T>),
                 call, aligned(call.logits), "cross_entropy", context().bad_index);
  });
}

void CudaBackend::cross_entropy_backward(const CrossEntropyCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_teams("cross_entropy", cross_entropy_backward_rows<T>, call.rows,
                 ceil_div(call.classes, kPackSize<T>), call,
                 aligned(call.logits, call.d_logits.data, call.d_logits.addend));
  });
}

}  // namespace ad::detail::cuda
