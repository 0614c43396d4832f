// A residual sum and the layer norm after it. A warp holds a row in its registers.

#include <algorithm>

#include "fusions.h"
#include "launch.cuh"
#include "packs.cuh"

namespace fused {
namespace {

constexpr int kPack = 8;
constexpr int kPacksPerLane = 3;
constexpr int kMostWidth = kWarp * kPacksPerLane * kPack;
constexpr int kForwardWarps = 4;
constexpr int kBackwardWarps = 12;
constexpr int kColumnSums = 3;  // for the weight, the bias and the branch's bias

template <class T>
using Columns = Pack<T, kPack>;

// `visit(j, pack)` for each of this lane's packs in a row.
template <class Visit>
__device__ __forceinline__ void for_each_pack(int packs, Visit visit) {
#pragma unroll
  for (int j = 0; j < kPacksPerLane; ++j) {
    if (const int pack = j * kWarp + threadIdx.x; pack < packs) visit(j, pack);
  }
}

__device__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

template <class T>
struct Forward {
  const Columns<T>*x, *branch, *weight, *bias;
  Columns<T>*sum, *normed;
  float2* statistics;
  std::int64_t rows, branch_rows;
  int packs;
};

template <class T>
__global__ void __launch_bounds__(kWarp* kForwardWarps) forward_kernel(const Forward<T> a) {
  wait_for_predecessor();

  const std::int64_t row = static_cast<std::int64_t>(blockIdx.x) * kForwardWarps + threadIdx.y;
  if (row >= a.rows) return;
  const std::int64_t start = row * a.packs;
  const std::int64_t branch_start = row < a.branch_rows ? start : row % a.branch_rows * a.packs;
  Columns<T> x[kPacksPerLane], branch[kPacksPerLane];
  for_each_pack(a.packs, [&](int j, int pack) {
    x[j] = a.x[start + pack];
    branch[j] = a.branch[branch_start + pack];
  });

  // The backward pass reads the rounded sum, so the statistics must be those of that.
  float total = 0;
  for_each_pack(a.packs, [&](int j, int pack) {
    float sum[kPack];
#pragma unroll
    for (int i = 0; i < kPack; ++i) sum[i] = x[j][i] + branch[j][i];
    a.sum[start + pack] = x[j] = rounded<T>(sum);
#pragma unroll
    for (int i = 0; i < kPack; ++i) total += x[j][i];
  });
  const float width = a.packs * kPack;
  const float mean = sum_over_warp(total) / width;
  float squares = 0;
  for_each_pack(a.packs, [&](int j, int) {
#pragma unroll
    for (int i = 0; i < kPack; ++i) squares += (x[j][i] - mean) * (x[j][i] - mean);
  });
  const float scale = 1 / sqrtf(sum_over_warp(squares) / width + static_cast<float>(kEps));
  if (threadIdx.x == 0) a.statistics[row] = {mean, scale};

  for_each_pack(a.packs, [&](int j, int pack) {
    const Columns<T> weight = a.weight[pack], bias = a.bias[pack];
    float normed[kPack];
#pragma unroll
    for (int i = 0; i < kPack; ++i) normed[i] = (x[j][i] - mean) * scale * weight[i] + bias[i];
    a.normed[start + pack] = rounded<T>(normed);
  });
}

template <class T>
struct Backward {
  const Columns<T>*sum, *weight, *d_normed;
  const float2* statistics;
  const Columns<T>* old_d_sum;  // null for zero
  Columns<T>* d_sum;
  float* partial_sums;  // [blocks, kColumnSums, width]
  std::int64_t rows;
  int packs;
};

template <class T>
__global__ void __launch_bounds__(kWarp* kBackwardWarps) backward_kernel(const Backward<T> a) {
  wait_for_predecessor();

  const int width = a.packs * kPack;
  float sums[kColumnSums][kPacksPerLane][kPack] = {};

  const int stride = gridDim.x * kBackwardWarps;
  for (std::int64_t row = threadIdx.y * gridDim.x + blockIdx.x; row < a.rows; row += stride) {
    const std::int64_t start = row * a.packs;
    Columns<T> x[kPacksPerLane], d_y[kPacksPerLane], old[kPacksPerLane] = {};
    for_each_pack(a.packs, [&](int j, int pack) {
      x[j] = a.sum[start + pack];
      d_y[j] = a.d_normed[start + pack];
      if (a.old_d_sum != nullptr) old[j] = a.old_d_sum[start + pack];
    });
    const float mean = a.statistics[row].x, scale = a.statistics[row].y;
    // The column sums leave no registers for a second row, so the next one waits in the cache.
    if (row + stride < a.rows) {
      for_each_pack(a.packs, [&](int, int pack) {
        const std::int64_t next = (row + stride) * a.packs + pack;
        prefetch(a.sum + next);
        prefetch(a.d_normed + next);
        if (a.old_d_sum != nullptr) prefetch(a.old_d_sum + next);
      });
    }

    float d_mean = 0, d_spread = 0;
    for_each_pack(a.packs, [&](int j, int pack) {
      const Columns<T> weight = a.weight[pack];
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        const float d_weight = d_y[j][i] * ((x[j][i] - mean) * scale);
        sums[0][j][i] += d_weight;
        sums[1][j][i] += d_y[j][i];
        d_mean += d_y[j][i] * weight[i];
        d_spread += d_weight * weight[i];
      }
    });
    d_mean = sum_over_warp(d_mean) / width;
    d_spread = sum_over_warp(d_spread) / width;

    for_each_pack(a.packs, [&](int j, int pack) {
      const Columns<T> weight = a.weight[pack];
      float d_x[kPack];

#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        d_x[i] = old[j][i] + scale * (d_y[j][i] * weight[i] - d_mean - (x[j][i] - mean) * scale * d_spread);
        sums[2][j][i] += d_x[i];
      }
      a.d_sum[start + pack] = rounded<T>(d_x);
    });
  }

  __shared__ Columns<float> by_warp[kBackwardWarps][kMostWidth / kPack];
#pragma unroll
  for (int k = 0; k < kColumnSums; ++k) {
    for_each_pack(a.packs, [&](int j, int pack) { by_warp[threadIdx.y][pack] = rounded<float>(sums[k][j]); });
    __syncthreads();
    for (int column = threadIdx.y * kWarp + threadIdx.x; column < width; column += kWarp * kBackwardWarps) {
      float total = 0;
#pragma unroll
      for (int warp = 0; warp < kBackwardWarps; ++warp)
        total += by_warp[warp][column / kPack][column % kPack];
      a.partial_sums[(blockIdx.x * kColumnSums + k) * width + column] = total;
    }
    __syncthreads();
  }
}

template <class T>
struct Totals {
  const float* partial_sums;
  int parts, width;
  T* of[kColumnSums];
};

// A block for each 32 columns of each sum. Its warps share out the partial sums.
template <class T>
__global__ void __launch_bounds__(kWarp* kWarp) totals_kernel(const __grid_constant__ Totals<T> a) {
  wait_for_predecessor();
  __shared__ float by_warp[kWarp][kWarp + 1];
  const int first = blockIdx.x * kWarp;
  float total = 0;
  for (int part = threadIdx.y; part < a.parts && first + threadIdx.x < a.width; part += kWarp) {
    total += a.partial_sums[(part * kColumnSums + blockIdx.y) * a.width + first + threadIdx.x];
  }
  by_warp[threadIdx.y][threadIdx.x] = total;
  __syncthreads();
  total = sum_over_warp(by_warp[threadIdx.x][threadIdx.y]);
  if (threadIdx.x == 0 && first + threadIdx.y < a.width) {
    a.of[blockIdx.y][first + threadIdx.y] = static_cast<T>(total);
  }
}

bool has_kernel(const Tensor& x, const Tensor& weight) {
  return has_kernel_type(x) && x.dim() >= 2 && x.size(-1) % kPack == 0 && x.size(-1) <= kMostWidth &&
         matches(weight, {x.size(-1)}, x.options());
}

// Whether `branch` has the last dimensions of `x`, and so repeats every so many rows.
bool repeats_over(const Tensor& branch, const Tensor& x) {
  const int extra = x.dim() - branch.dim();
  return extra >= 0 && branch.dim() > 0 && matches(branch, branch.shape(), x.options()) &&
         std::equal(branch.shape().begin(), branch.shape().end(), x.shape().begin() + extra);
}

template <class T>
const Columns<T>* read(const Tensor& x) {
  return x.defined() ? static_cast<const Columns<T>*>(x.raw_data()) : nullptr;
}

template <class T>
T* write(Tensor& x) {
  return static_cast<T*>(x.mutable_raw_data());
}

template <class T>
Normed launch_forward(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                      ad::NormSaved& saved) {
  const std::int64_t width = x.size(-1), rows = x.numel() / width;
  Normed result{ad::empty(x.shape(), x.options()), ad::empty(x.shape(), x.options())};
  saved = {ad::empty({rows, 2}, {ad::kFloat32, ad::kCuda})};
  const auto blocks = static_cast<unsigned>((rows + kForwardWarps - 1) / kForwardWarps);
  launch(forward_kernel<T>, blocks, dim3(kWarp, kForwardWarps),
         {read<T>(x), read<T>(branch), read<T>(weight), read<T>(bias), write<Columns<T>>(result.sum),
          write<Columns<T>>(result.normed), write<float2>(saved.statistics), rows, branch.numel() / width,
          static_cast<int>(width / kPack)});
  return result;
}

struct Terms {
  Tensor d_sum, d_weight, d_bias, d_branch_bias;
};

template <class T>
Terms launch_backward(const Tensor& sum, const Tensor& weight, const Tensor& statistics,
                      const Tensor& d_normed, const Tensor& old_d_sum) {
  static const int multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount);
  const auto width = static_cast<int>(sum.size(-1));
  const std::int64_t rows = sum.numel() / width;
  const auto blocks = static_cast<int>(std::min<std::int64_t>(multiprocessors, rows));
  const auto row = [&] { return ad::empty({width}, sum.options()); };
  Terms terms{ad::empty(sum.shape(), sum.options()), row(), row(), row()};
  Tensor partial_sums = ad::empty({blocks, kColumnSums, width}, statistics.options());
  launch(
      backward_kernel<T>, blocks, dim3(kWarp, kBackwardWarps),
      {read<T>(sum), read<T>(weight), read<T>(d_normed), static_cast<const float2*>(statistics.raw_data()),
       read<T>(old_d_sum), write<Columns<T>>(terms.d_sum), write<float>(partial_sums), rows, width / kPack});
  const dim3 grid((width + kWarp - 1) / kWarp, kColumnSums);
  launch(totals_kernel<T>, grid, dim3(kWarp, kWarp),
         {partial_sums.data<float>(),
          blocks,
          width,
          {write<T>(terms.d_weight), write<T>(terms.d_bias), write<T>(terms.d_branch_bias)}});
  return terms;
}

}  // namespace

Normed add_norm(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                ad::NormSaved& saved) {
  if (!has_kernel(x, weight) || !matches(bias, weight.shape(), x.options()) || !repeats_over(branch, x)) {
    return plain_add_norm(x, branch, weight, bias, saved);
  }
  const auto run = x.dtype() == ad::kFloat32 ? launch_forward<float> : launch_forward<__nv_bfloat16>;
  return run(packed(x), packed(branch), packed(weight), packed(bias), saved);
}

void add_norm_backward(const Tensor& sum, const Tensor& weight, const ad::NormSaved& saved,
                       const Tensor& d_normed, Tensor& d_sum, Tensor& d_weight, Tensor& d_bias,
                       ad::Adjoint d_branch_bias) {
  if (!has_kernel(sum, weight) || !matches(d_normed, sum.shape(), sum.options()) ||
      !matches(saved.statistics, {sum.numel() / sum.size(-1), 2}, {ad::kFloat32, ad::kCuda}) ||
      (d_sum.defined() && !matches(d_sum, sum.shape(), sum.options()))) {
    return plain_add_norm_backward(sum, weight, saved, d_normed, d_sum, d_weight, d_bias, d_branch_bias);
  }
  const auto run = sum.dtype() == ad::kFloat32 ? launch_backward<float> : launch_backward<__nv_bfloat16>;
  Terms terms = run(packed(sum), packed(weight), packed(saved.statistics), packed(d_normed),
                    d_sum.defined() ? packed(d_sum) : d_sum);
  d_sum = ad::take(terms.d_sum);
  accumulate(d_weight, ad::take(terms.d_weight));
  accumulate(d_bias, ad::take(terms.d_bias));
  if (d_branch_bias) accumulate(*d_branch_bias, ad::take(terms.d_branch_bias));
}

}  // namespace fused
