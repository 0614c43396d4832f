// The cross-entropy and its gradient from one read of the logits. A block holds a row in shared memory.

#include <ad/storage.h>
#include <cuda_pipeline.h>

#include <cmath>
#include <limits>

#include "fusions.h"
#include "launch.cuh"
#include "packs.cuh"

namespace fused {
namespace {

constexpr int kThreads = 512;
constexpr int kWarps = kThreads / kWarp;
constexpr int kStaticSharedBytes = 1024;  // at least what the kernel declares

template <class T>
struct Rows {
  const T* logits;
  const std::int64_t* target;
  const float* scale;  // the seed over the number of targets that count
  T* d_logits;         // may be `logits`
  float* losses;
  int classes;
};

// Of the whole row, from each thread's own maximum and its sum of exponentials relative to that.
__device__ void combine_over_block(float& maximum, float& sum) {
  __shared__ float maxima[kWarps], sums[kWarps];
  const auto combine_over_warp = [&] {
    const float own = maximum;
    maximum = max_over_warp(own);
    sum = sum_over_warp(own == maximum ? sum : sum * expf(own - maximum));
  };
  const int lane = threadIdx.x % kWarp;
  combine_over_warp();
  if (lane == 0) {
    maxima[threadIdx.x / kWarp] = maximum;
    sums[threadIdx.x / kWarp] = sum;
  }
  __syncthreads();
  maximum = lane < kWarps ? maxima[lane] : -INFINITY;
  sum = lane < kWarps ? sums[lane] : 0;
  combine_over_warp();
}

template <class T>
__device__ float exponential(float x) {
  return sizeof(T) == sizeof(float) ? expf(x) : __expf(x);
}

// With packs of one element, which fit any row, the row stays where it is and is read three times.
template <class T, int N>
__global__ void __launch_bounds__(kThreads) rows_kernel(const Rows<T> a) {
  wait_for_predecessor();
  extern __shared__ uint4 held[];

  const std::int64_t start = static_cast<std::int64_t>(blockIdx.x) * a.classes;
  const int packs = a.classes / N;
  const auto* row = reinterpret_cast<const Pack<T, N>*>(a.logits + start);
  auto* d_row = reinterpret_cast<Pack<T, N>*>(a.d_logits + start);
  if constexpr (N > 1) {
    for (int p = threadIdx.x; p < packs; p += kThreads)
      __pipeline_memcpy_async(held + p, row + p, sizeof(uint4));
    __pipeline_commit();
    row = reinterpret_cast<const Pack<T, N>*>(held);
  }
  const std::int64_t target = a.target[blockIdx.x];
  const float scale = *a.scale;
  const bool is_class = target >= 0 && target < a.classes;
  const float chosen = is_class ? static_cast<float>(a.logits[start + target]) : NAN;
  // A thread reads only the packs that it copied itself.
  if constexpr (N > 1) __pipeline_wait_prior(0);
  if (target == kIgnoreIndex) {
    for (int p = threadIdx.x; p < packs; p += kThreads) d_row[p] = {};
    if (threadIdx.x == 0) a.losses[blockIdx.x] = 0;
    return;
  }

  float maximum = -INFINITY;
  for (int p = threadIdx.x; p < packs; p += kThreads) {
    const Pack<T, N> x = row[p];
#pragma unroll
    for (int i = 0; i < N; ++i) maximum = fmaxf(maximum, x[i]);
  }
  const float shift = maximum == -INFINITY ? 0 : maximum;
  float sum = 0;
  for (int p = threadIdx.x; p < packs; p += kThreads) {
    const Pack<T, N> x = row[p];
#pragma unroll
    for (int i = 0; i < N; ++i) sum += exponential<T>(x[i] - shift);
  }
  combine_over_block(maximum, sum);
  if (threadIdx.x == 0) a.losses[blockIdx.x] = logf(sum) - (chosen - maximum);

  const float factor = is_class ? scale / sum : NAN;
  const int target_pack = is_class ? static_cast<int>(target / N) : -1;
  for (int p = threadIdx.x; p < packs; p += kThreads) {
    const Pack<T, N> x = row[p];
    float d_x[N];
#pragma unroll
    for (int i = 0; i < N; ++i) d_x[i] = exponential<T>(x[i] - maximum) * factor;
    if (p == target_pack) {
#pragma unroll
      for (int i = 0; i < N; ++i) d_x[i] -= i == target % N ? scale : 0;
    }
    d_row[p] = rounded<T>(d_x);
  }
}

template <class T>
void launch_rows(const Tensor& logits, const Tensor& target, const Tensor& scale, Tensor& d_logits,
                 Tensor& losses) {
  constexpr int kPack = sizeof(uint4) / sizeof(T);
  static const int most_bytes = [] {
    const int bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kStaticSharedBytes;
    check(cudaFuncSetAttribute(rows_kernel<T, kPack>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
  }();
  const Rows<T> rows{static_cast<const T*>(logits.raw_data()),
                     target.data<std::int64_t>(),
                     scale.data<float>(),
                     static_cast<T*>(d_logits.mutable_raw_data()),
                     losses.mutable_data<float>(),
                     static_cast<int>(logits.size(1))};
  const auto blocks = static_cast<unsigned>(logits.size(0));
  const std::size_t bytes = rows.classes * sizeof(T);
  if (rows.classes % kPack == 0 && bytes <= static_cast<std::size_t>(most_bytes)) {
    launch(rows_kernel<T, kPack>, blocks, kThreads, rows, bytes);
  } else {
    launch(rows_kernel<T, 1>, blocks, kThreads, rows);
  }
}

bool has_kernel(const Tensor& logits, const Tensor& target, const Tensor& d_result) {
  constexpr std::int64_t kMostSize = std::numeric_limits<int>::max() - kThreads;
  return has_kernel_type(logits) && logits.dim() == 2 && logits.size(0) <= kMostSize &&
         logits.size(1) <= kMostSize && matches(target, {logits.size(0)}, {ad::kInt64, ad::kCuda}) &&
         matches(d_result, {}, logits.options());
}

}  // namespace

Tensor loss_and_backward(Tensor logits, const Tensor& target, const Tensor& d_result, Tensor& d_logits) {
  if (!has_kernel(logits, target, d_result)) {
    return plain_loss_and_backward(std::move(logits), target, d_result, d_logits);
  }
  logits = packed(logits);
  Tensor term = is_shared(logits) ? ad::empty(logits.shape(), logits.options()) : logits;
  Tensor losses = ad::empty(target.shape(), {ad::kFloat32, ad::kCuda});
  const Tensor count = sum(to(target != kIgnoreIndex, ad::kFloat32));
  const auto run = logits.dtype() == ad::kFloat32 ? launch_rows<float> : launch_rows<__nv_bfloat16>;
  run(logits, contiguous(target), to(d_result, ad::kFloat32) / count, term, losses);
  accumulate(d_logits, std::move(term));
  return to(sum(losses) / count, logits.dtype());
}

void mean_loss_backward(Tensor logits, const Tensor& target, const Tensor& d_result, Tensor& d_logits) {
  loss_and_backward(std::move(logits), target, d_result, d_logits);
}

}  // namespace fused
