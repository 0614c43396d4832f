#include "by_hand.h"

namespace by_hand {
namespace {

constexpr int kThreads = kColumns / 4;
constexpr int kRowBlocks = 1056;  // 8 for each multiprocessor of an H100
constexpr int kTile = 16, kBodies = 128;

struct alignas(16) Quad {
  float at[4];
};

__device__ Quad load(const float* array, int quad) {
  return reinterpret_cast<const Quad*>(array)[quad];
}

__device__ void store(float* array, int quad, const Quad& value) {
  reinterpret_cast<Quad*>(array)[quad] = value;
}

__device__ Quad take(float* array, int quad, bool clears) {
  const Quad value = load(array, quad);
  // A store that does not wait for the load is three times slower.
  if (clears && (value.at[0] != 0 || value.at[1] != 0 || value.at[2] != 0 || value.at[3] != 0))
    store(array, quad, {});
  return value;
}

__device__ int global_index() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

int blocks_for(int count) {
  return (count + kThreads - 1) / kThreads;
}

// Two sums over the block, in every thread.
__device__ float2 block_sums(float2 value) {
  __shared__ float2 partial[kThreads / 32];
  for (int bit = 16; bit > 0; bit /= 2)
    value = {value.x + __shfl_xor_sync(~0U, value.x, bit), value.y + __shfl_xor_sync(~0U, value.y, bit)};
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = {};
  for (const float2 each : partial) value = {value.x + each.x, value.y + each.y};
  return value;
}

__global__ void swiglu_kernel(const float* __restrict gate, const float* __restrict up, int quads,
                              float* __restrict d_gate, float* __restrict d_up, float* __restrict d_y,
                              bool clears) {
  const int i = global_index();
  if (i >= quads) return;
  const Quad g = load(gate, i);
  const Quad u = load(up, i);
  Quad d_g = load(d_gate, i);
  Quad d_u = load(d_up, i);
  const Quad seed = take(d_y, i, clears);
  for (int k = 0; k < 4; ++k) {
    const float sigmoid = __frcp_rn(1 + __expf(-g.at[k]));
    d_g.at[k] += seed.at[k] * u.at[k] * sigmoid * (1 + g.at[k] * (1 - sigmoid));
    d_u.at[k] += seed.at[k] * g.at[k] * sigmoid;
  }
  store(d_gate, i, d_g);
  store(d_up, i, d_u);
}

__global__ void bias_kernel(const float* __restrict y, int rows, float* __restrict d_x,
                            float* __restrict d_bias, float* __restrict d_y, bool clears) {
  Quad sums = {};
  for (int i = global_index(); i < rows * kThreads; i += kRowBlocks * kThreads) {
    const Quad out = load(y, i);
    Quad adjoint = load(d_x, i);
    const Quad seed = take(d_y, i, clears);
    for (int k = 0; k < 4; ++k) {
      const float term = seed.at[k] * (1 - out.at[k] * out.at[k]);
      adjoint.at[k] += term;
      sums.at[k] += term;
    }
    store(d_x, i, adjoint);
  }
  for (int k = 0; k < 4; ++k) atomicAdd(&d_bias[4 * threadIdx.x + k], sums.at[k]);
}

__global__ void dot_kernel(const float* __restrict a, const float* __restrict b, int quads,
                           float* __restrict d_a, float* __restrict d_b, const float* __restrict d_result) {
  const int i = global_index();
  if (i >= quads) return;
  const Quad left = load(a, i);
  const Quad right = load(b, i);
  Quad d_left = load(d_a, i);
  Quad d_right = load(d_b, i);
  for (int k = 0; k < 4; ++k) {
    d_left.at[k] += *d_result * right.at[k];
    d_right.at[k] += *d_result * left.at[k];
  }
  store(d_a, i, d_left);
  store(d_b, i, d_right);
}

__global__ void softmax_kernel(const float* __restrict y, float* __restrict d_x, float* __restrict d_y,
                               bool clears) {
  const int i = global_index();
  const Quad out = load(y, i);
  Quad adjoint = load(d_x, i);
  const Quad seed = take(d_y, i, clears);
  float mean = 0;
  for (int k = 0; k < 4; ++k) mean += out.at[k] * seed.at[k];
  mean = block_sums({mean, 0}).x;
  for (int k = 0; k < 4; ++k) adjoint.at[k] += out.at[k] * (seed.at[k] - mean);
  store(d_x, i, adjoint);
}

// Each block takes many rows, and keeps its sums for the parameters in registers.
template <bool kCentres>
__global__ void norm_kernel(const float* __restrict x, const float* __restrict weight, int rows,
                            float* __restrict d_x, float* __restrict d_weight, float* __restrict d_bias,
                            float* __restrict d_y, bool clears) {
  const Quad gain = load(weight, static_cast<int>(threadIdx.x));
  Quad d_gain = {};
  Quad d_shift = {};
  for (int i = global_index(); i < rows * kThreads; i += kRowBlocks * kThreads) {
    Quad in = load(x, i);
    Quad adjoint = load(d_x, i);
    const Quad seed = take(d_y, i, clears);
    float2 means = {};
    if constexpr (kCentres) {
      for (int k = 0; k < 4; ++k)
        means = {means.x + in.at[k] / kColumns, means.y + seed.at[k] * gain.at[k] / kColumns};
      means = block_sums(means);
    }
    float2 moments = {};
    for (int k = 0; k < 4; ++k) {
      in.at[k] -= means.x;
      moments = {moments.x + in.at[k] * in.at[k] / kColumns,
                 moments.y + seed.at[k] * gain.at[k] * in.at[k] / kColumns};
    }
    moments = block_sums(moments);
    const float scale = rsqrtf(moments.x + 1e-5F);
    for (int k = 0; k < 4; ++k) {
      adjoint.at[k] += scale * (seed.at[k] * gain.at[k] - means.y - in.at[k] * scale * scale * moments.y);
      d_gain.at[k] += seed.at[k] * in.at[k] * scale;
      d_shift.at[k] += seed.at[k];
    }
    store(d_x, i, adjoint);
  }
  for (int k = 0; k < 4; ++k) {
    atomicAdd(&d_weight[4 * threadIdx.x + k], d_gain.at[k]);
    if constexpr (kCentres) atomicAdd(&d_bias[4 * threadIdx.x + k], d_shift.at[k]);
  }
}

__global__ void rotary_kernel(int quads, int pairs, float* __restrict d_x, float* __restrict d_y,
                              bool clears) {
  const int i = global_index();
  if (i >= quads) return;
  Quad adjoint = load(d_x, i);
  const Quad seed = take(d_y, i, clears);
  const int position = 2 * i / pairs;
  for (int k = 0; k < 4; k += 2) {
    float sine = 0;
    float cosine = 0;
    sincosf(position * exp2f(-8.0F * (2 * i % pairs + k / 2) / pairs), &sine, &cosine);
    adjoint.at[k] += seed.at[k] * cosine + seed.at[k + 1] * sine;
    adjoint.at[k + 1] += seed.at[k + 1] * cosine - seed.at[k] * sine;
  }
  store(d_x, i, adjoint);
}

// A gather, with no atomics.
__global__ void stencil_kernel(const float* __restrict u, int n, float* __restrict d_u,
                               const float* __restrict d_next) {
  const int i = global_index();
  const int first = 4 * i;
  if (first >= n) return;
  const Quad in = load(u, i);
  const Quad seed = load(d_next, i);
  Quad adjoint = load(d_u, i);
  const bool has_left = first > 0;
  const bool has_right = first + 4 < n;
  const float values[] = {has_left ? u[first - 1] : 0, in.at[0], in.at[1], in.at[2], in.at[3],
                          has_right ? u[first + 4] : 0};
  const float seeds[] = {
      has_left ? d_next[first - 1] : 0, has_left ? seed.at[0] : 0,        seed.at[1], seed.at[2],
      has_right ? seed.at[3] : 0,       has_right ? d_next[first + 4] : 0};
  for (int k = 0; k < 4; ++k) {
    adjoint.at[k] += seeds[k + 1] * (0.5F - 0.1F * (values[k + 2] - values[k])) +
                     seeds[k] * (0.25F - 0.1F * values[k]) + seeds[k + 2] * (0.25F + 0.1F * values[k + 2]);
  }
  store(d_u, i, adjoint);
}

__global__ void gather_kernel(const int* __restrict ids, int quads, int width, float* __restrict d_table,
                              float* __restrict d_y, bool clears) {
  const int i = global_index();
  if (i >= quads) return;
  const Quad seed = take(d_y, i, clears);
  float* to = d_table + ids[4 * i / width] * width + 4 * i % width;
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(to), float4{seed.at[0], seed.at[1], seed.at[2], seed.at[3]});
#else
  for (int k = 0; k < 4; ++k) atomicAdd(to + k, seed.at[k]);
#endif
}

// out += left * right with one of the two transposed, tiled as the forward kernel is.
template <bool kTransposesLeft>
__global__ void product_kernel(const float* __restrict left, const float* __restrict right, int size,
                               float* __restrict out) {
  __shared__ float left_tile[kTile][kTile + 1];
  __shared__ float right_tile[kTile][kTile + 1];
  const unsigned tx = threadIdx.x;
  const unsigned ty = threadIdx.y;
  float sum = 0;
  for (int start = 0; start < size; start += kTile) {
    if constexpr (kTransposesLeft) {
      left_tile[tx][ty] = left[(start + ty) * size + blockIdx.y * kTile + tx];
      right_tile[ty][tx] = right[(start + ty) * size + blockIdx.x * kTile + tx];
    } else {
      left_tile[ty][tx] = left[(blockIdx.y * kTile + ty) * size + start + tx];
      right_tile[tx][ty] = right[(blockIdx.x * kTile + ty) * size + start + tx];
    }
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += left_tile[ty][i] * right_tile[i][tx];
    __syncthreads();
  }
  out[(blockIdx.y * kTile + ty) * size + blockIdx.x * kTile + tx] += sum;
}

// Each thread works out both sides of its pairs, and so needs no atomics.
__global__ void forces_kernel(const float4* __restrict bodies, int n, float* __restrict d_bodies,
                              const float3* __restrict d_forces) {
  __shared__ float4 tile[kBodies];
  __shared__ float3 seeds[kBodies];
  const int i = global_index();
  const float4 own = bodies[i];
  const float3 seed = d_forces[i];
  Quad sums = load(d_bodies, i);
  for (int start = 0; start < n; start += kBodies) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    seeds[threadIdx.x] = d_forces[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < kBodies; ++j) {
      const float3 d = {tile[j].x - own.x, tile[j].y - own.y, tile[j].z - own.z};
      const float3 both = {seeds[j].x * own.w - seed.x * tile[j].w, seeds[j].y * own.w - seed.y * tile[j].w,
                           seeds[j].z * own.w - seed.z * tile[j].w};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.1F);
      const float cube = inverse * inverse * inverse;
      const float along = 3 * inverse * inverse * (both.x * d.x + both.y * d.y + both.z * d.z);
      sums.at[0] += cube * (both.x - along * d.x);
      sums.at[1] += cube * (both.y - along * d.y);
      sums.at[2] += cube * (both.z - along * d.z);
      sums.at[3] -= cube * (seeds[j].x * d.x + seeds[j].y * d.y + seeds[j].z * d.z);
    }
    __syncthreads();
  }
  store(d_bodies, i, sums);
}

}  // namespace

void swiglu(const float* gate, const float* up, int n, float* d_gate, float* d_up, float* d_y, bool clears) {
  swiglu_kernel<<<blocks_for(n / 4), kThreads>>>(gate, up, n / 4, d_gate, d_up, d_y, clears);
}

void bias(const float* y, int rows, float* d_x, float* d_bias, float* d_y, bool clears) {
  bias_kernel<<<kRowBlocks, kThreads>>>(y, rows, d_x, d_bias, d_y, clears);
}

void dot(const float* a, const float* b, int n, float* d_a, float* d_b, const float* d_result) {
  dot_kernel<<<blocks_for(n / 4), kThreads>>>(a, b, n / 4, d_a, d_b, d_result);
}

void softmax(const float* y, int rows, float* d_x, float* d_y, bool clears) {
  softmax_kernel<<<rows, kThreads>>>(y, d_x, d_y, clears);
}

void norm(const float* x, const float* weight, int rows, float* d_x, float* d_weight, float* d_bias,
          float* d_y, bool clears) {
  const auto kernel = d_bias != nullptr ? norm_kernel<true> : norm_kernel<false>;
  kernel<<<kRowBlocks, kThreads>>>(x, weight, rows, d_x, d_weight, d_bias, d_y, clears);
}

void rotary(int positions, int pairs, float* d_x, float* d_y, bool clears) {
  rotary_kernel<<<blocks_for(positions * pairs / 2), kThreads>>>(positions * pairs / 2, pairs, d_x, d_y,
                                                                 clears);
}

void stencil(const float* u, int n, float* d_u, float* d_next, bool clears) {
  stencil_kernel<<<blocks_for(n / 4), kThreads>>>(u, n, d_u, d_next);
  if (clears) cudaMemsetAsync(d_next + 1, 0, (n - 2) * sizeof(float));
}

void gather(const int* ids, int count, int width, float* d_table, float* d_y, bool clears) {
  gather_kernel<<<blocks_for(count * width / 4), kThreads>>>(ids, count * width / 4, width, d_table, d_y,
                                                             clears);
}

void product(const float* a, const float* b, int size, float* d_a, float* d_b, float* d_c, bool clears) {
  const dim3 grid(size / kTile, size / kTile);
  product_kernel<false><<<grid, dim3(kTile, kTile)>>>(d_c, b, size, d_a);
  product_kernel<true><<<grid, dim3(kTile, kTile)>>>(a, d_c, size, d_b);
  if (clears) cudaMemsetAsync(d_c, 0, sizeof(float) * size * size);
}

void forces(const float* bodies, int n, float* d_bodies, float* d_forces, bool clears) {
  forces_kernel<<<n / kBodies, kBodies>>>(reinterpret_cast<const float4*>(bodies), n, d_bodies,
                                          reinterpret_cast<const float3*>(d_forces));
  if (clears) cudaMemsetAsync(d_forces, 0, 3 * sizeof(float) * n);
}

}  // namespace by_hand
