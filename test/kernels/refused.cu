// Each kernel is refused at the line that says so, in those words.
#include <ad/annotations.h>
#include <cooperative_groups.h>
#include <mma.h>

AD_DIFFERENTIABLE __global__ void assembly(const float* x, float* y) {
  float result;
  asm("ex2.approx.f32 %0, %1;" : "=f"(result) : "f"(x[threadIdx.x]));  // refused: assembly
  y[threadIdx.x] = result;
}

AD_DIFFERENTIABLE __global__ void tensor_cores(const __half* x, float* y) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, x, 16);                  // refused: load_matrix_sync
  mma_sync(c, a, b, c);                        // refused: mma_sync
  store_matrix_sync(y, c, 16, mem_row_major);  // refused: store_matrix_sync
}

AD_DIFFERENTIABLE __global__ void whole_grid(float* x) {
  x[threadIdx.x] *= 2;
  cooperative_groups::this_grid().sync();  // refused: threads do together
}

AD_DIFFERENTIABLE __global__ void racing_sum(const float* x, float* y) {
  y[0] += x[threadIdx.x];  // refused: use atomicAdd
}

AD_DIFFERENTIABLE __global__ void racing_store(const float* x, float* y) {
  y[blockIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];  // refused: let one thread write it
}

AD_DIFFERENTIABLE __global__ void smoothing_in_place(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + 1 < n) x[i] = x[i] * x[i + 1];  // refused: write to another array
}

AD_DIFFERENTIABLE __global__ void missing_barrier(const float* x, float* y) {
  __shared__ float tile[65];
  tile[threadIdx.x] = x[threadIdx.x];
  y[threadIdx.x] = tile[threadIdx.x + 1];  // refused: put a __syncthreads() between the two
}

AD_DIFFERENTIABLE __global__ void divergent_barrier(const float* x, float* y, int n) {
  __shared__ float tile[64];
  if (threadIdx.x >= n) return;
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();  // refused: only some threads
  y[threadIdx.x] = tile[0];
}

AD_DIFFERENTIABLE __global__ void divergent_shuffle(const float* x, float* y) {
  const float own = x[threadIdx.x];
  if (own > 0) y[threadIdx.x] = __shfl_down_sync(0xffffffff, own, 1);  // refused: only some of its lanes
}

AD_DIFFERENTIABLE __global__ void lockstep(const float* x, float* y) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  volatile float* shared = tile;  // refused: volatile
  y[threadIdx.x] = shared[threadIdx.x ^ 1];
}

__device__ float gain;

AD_DIFFERENTIABLE __global__ void global_variable(const float* x, float* y) {
  y[threadIdx.x] = x[threadIdx.x] * gain;  // refused: pass it as a parameter
}

AD_DIFFERENTIABLE __global__ void bits(const float* x, float* y) {
  const int word = reinterpret_cast<const int*>(x)[threadIdx.x];  // refused: another type
  y[threadIdx.x] = word;
}

AD_DIFFERENTIABLE __global__ void as_integer(const float* x, float* y) {
  y[threadIdx.x] = __int_as_float(__float_as_int(x[threadIdx.x]) & 0x7fffffff);  // refused: _as_
}

AD_DIFFERENTIABLE __global__ void running_total(const float* x, float* total, float* y) {
  y[threadIdx.x] = atomicAdd(total, x[threadIdx.x]);  // refused: the order in which threads run
}

AD_DIFFERENTIABLE __global__ void last_one_wins(const float* x, float* y) {
  atomicExch(y, x[threadIdx.x]);  // refused: the order in which threads run
}

__device__ float power(float x, int n) {
  return n == 0 ? 1 : x * power(x, n - 1);  // refused: recursion
}

AD_DIFFERENTIABLE __global__ void recursive(const float* x, float* y, int n) {
  y[threadIdx.x] = power(x[threadIdx.x], n);
}

AD_DIFFERENTIABLE __global__ void rows(float* const* table) {
  table[blockIdx.x][threadIdx.x] *= 2;  // refused: pointer
}
