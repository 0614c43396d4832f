// Kernels of the shapes that people write, each with the host function that launches it.
#include <ad/annotations.h>

namespace shapes {

constexpr int kThreads = 128;
constexpr int kTile = 16;
constexpr unsigned kWholeWarp = 0xffffffff;

inline int blocks_for(int count, int threads = kThreads) {
  return (count + threads - 1) / threads;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(kWholeWarp, value, offset);
  return value;
}

// Every thread gets the sum.
__device__ float block_sum(float value) {
  __shared__ float partial[32];
  __shared__ float total;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  value = warp_sum(value);
  if (lane == 0) partial[warp] = value;
  __syncthreads();
  if (warp == 0) {
    value = warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.0F);
    if (lane == 0) total = value;
  }
  __syncthreads();
  return total;
}

__global__ void swiglu_kernel(const float* gate, const float* up, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] = gate[i] / (1.0F + __expf(-gate[i])) * up[i];
}

AD_DIFFERENTIABLE void swiglu(const float* gate, const float* up, float* y, int n) {
  swiglu_kernel<<<blocks_for(n), kThreads>>>(gate, up, y, n);
}

__global__ void bias_kernel(const float* x, const float* bias, float* y, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns) return;
  for (int row = blockIdx.y; row < rows; row += gridDim.y)
    y[row * columns + column] = tanhf(x[row * columns + column] + bias[column]);
}

AD_DIFFERENTIABLE void bias(const float* x, const float* bias, float* y, int rows, int columns) {
  const dim3 grid(blocks_for(columns), blocks_for(rows, 8));
  bias_kernel<<<grid, kThreads>>>(x, bias, y, rows, columns);
}

__global__ void tree_kernel(const float* x, float* sums, int n) {
  extern __shared__ float partial[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < n ? x[i] * x[i] : 0.0F;
  __syncthreads();
  for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

AD_DIFFERENTIABLE void tree(const float* x, float* sums, int n) {
  tree_kernel<<<blocks_for(n), kThreads, kThreads * sizeof(float)>>>(x, sums, n);
}

__global__ void dot_kernel(const float* a, const float* b, float* result, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

AD_DIFFERENTIABLE void dot(const float* a, const float* b, float* result, int n) {
  dot_kernel<<<blocks_for(n, 4 * kThreads), kThreads>>>(a, b, result, n);
}

__global__ void softmax_kernel(const float* x, float* y, int columns) {
  __shared__ float largest[kThreads];
  const float* in = x + blockIdx.x * columns;
  float* out = y + blockIdx.x * columns;
  float top = -INFINITY;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) top = fmaxf(top, in[c]);
  largest[threadIdx.x] = top;
  __syncthreads();
  for (int stride = kThreads / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride)
      largest[threadIdx.x] = fmaxf(largest[threadIdx.x], largest[threadIdx.x + stride]);
    __syncthreads();
  }
  top = largest[0];
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += expf(in[c] - top);
  const float scale = 1 / block_sum(sum);
  for (int c = threadIdx.x; c < columns; c += blockDim.x) out[c] = expf(in[c] - top) * scale;
}

AD_DIFFERENTIABLE void softmax(const float* x, float* y, int rows, int columns) {
  softmax_kernel<<<rows, kThreads>>>(x, y, columns);
}

__global__ void layer_norm_kernel(const float* x, const float* weight, const float* bias, float* y,
                                  int columns) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += x[c];
  const float mean = block_sum(sum) / columns;
  float squares = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) squares += (x[c] - mean) * (x[c] - mean);
  const float scale = rsqrtf(block_sum(squares) / columns + 1e-5F);
  for (int c = threadIdx.x; c < columns; c += blockDim.x) y[c] = (x[c] - mean) * scale * weight[c] + bias[c];
}

AD_DIFFERENTIABLE void layer_norm(const float* x, const float* weight, const float* bias, float* y, int rows,
                                  int columns) {
  layer_norm_kernel<<<rows, kThreads>>>(x, weight, bias, y, columns);
}

// A warp for each row.
__global__ void rms_norm_kernel(const float* x, const float* weight, float* y, int rows, int columns) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float squares = 0;
  for (int c = threadIdx.x; c < columns; c += 32) squares += x[row * columns + c] * x[row * columns + c];
  for (int bit = 16; bit > 0; bit >>= 1) squares += __shfl_xor_sync(kWholeWarp, squares, bit);
  const float scale = rsqrtf(squares / columns + 1e-5F);
  for (int c = threadIdx.x; c < columns; c += 32)
    y[row * columns + c] = x[row * columns + c] * scale * weight[c];
}

AD_DIFFERENTIABLE void rms_norm(const float* x, const float* weight, float* y, int rows, int columns) {
  rms_norm_kernel<<<blocks_for(rows, 4), dim3(32, 4)>>>(x, weight, y, rows, columns);
}

__global__ void rotary_kernel(const float2* x, float2* y, int positions, int pairs) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= positions * pairs) return;
  float sine;
  float cosine;
  sincosf(i / pairs * exp2f(-8.0F * (i % pairs) / pairs), &sine, &cosine);
  const float2 pair = x[i];
  y[i] = make_float2(pair.x * cosine - pair.y * sine, pair.x * sine + pair.y * cosine);
}

AD_DIFFERENTIABLE void rotary(const float* x, float* y, int positions, int pairs) {
  rotary_kernel<<<blocks_for(positions * pairs), kThreads>>>(reinterpret_cast<const float2*>(x),
                                                             reinterpret_cast<float2*>(y), positions, pairs);
}

__global__ void product_kernel(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int tx = threadIdx.x;
  const int ty = threadIdx.y;
  const int row = blockIdx.y * kTile + ty;
  const int column = blockIdx.x * kTile + tx;
  float sum = 0;
  for (int start = 0; start < k; start += kTile) {
    a_tile[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0.0F;
    if (column < n && start + ty < k) {
      b_tile[ty][tx] = b[(start + ty) * n + column];
    } else {
      b_tile[ty][tx] = 0;
    }
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += a_tile[ty][i] * b_tile[i][tx];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

AD_DIFFERENTIABLE void product(const float* a, const float* b, float* c, int m, int n, int k) {
  product_kernel<<<dim3(blocks_for(n, kTile), blocks_for(m, kTile)), dim3(kTile, kTile)>>>(a, b, c, m, n, k);
}

__global__ void stencil_kernel(const float* u, float* next, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1)
    next[i] = u[i] + 0.25F * (u[i - 1] - 2 * u[i] + u[i + 1]) - 0.1F * u[i] * (u[i + 1] - u[i - 1]);
}

AD_DIFFERENTIABLE void stencil(const float* u, float* next, int n) {
  stencil_kernel<<<blocks_for(n), kThreads>>>(u, next, n);
}

__global__ void gather_kernel(const float* table, const int* ids, float* y, int count, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count * width) y[i] = table[ids[i / width] * width + i % width];
}

AD_DIFFERENTIABLE void gather(const float* table, const int* ids, float* y, int count, int width) {
  gather_kernel<<<blocks_for(count * width), kThreads>>>(table, ids, y, count, width);
}

__global__ void scatter_kernel(const float* x, const int* bins, float* totals, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    atomicAdd(&totals[bins[i]], __sinf(x[i]));
}

AD_DIFFERENTIABLE void scatter(const float* x, const int* bins, float* totals, int n) {
  scatter_kernel<<<2, kThreads>>>(x, bins, totals, n);
}

// A body is its position and its mass.
__global__ void forces_kernel(const float4* bodies, float* forces, int n) {
  __shared__ float4 tile[kThreads];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 own = i < n ? bodies[i] : make_float4(0, 0, 0, 0);
  float3 force = {0, 0, 0};
  for (int start = 0; start < n; start += kThreads) {
    if (start + threadIdx.x < n) tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < min(kThreads, n - start); ++j) {
      const float3 d = {tile[j].x - own.x, tile[j].y - own.y, tile[j].z - own.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.1F);
      const float pull = tile[j].w * inverse * inverse * inverse;
      force.x += d.x * pull;
      force.y += d.y * pull;
      force.z += d.z * pull;
    }
    __syncthreads();
  }
  if (i >= n) return;
  forces[3 * i] = force.x;
  forces[3 * i + 1] = force.y;
  forces[3 * i + 2] = force.z;
}

AD_DIFFERENTIABLE void forces(const float* bodies, float* forces, int n) {
  forces_kernel<<<blocks_for(n), kThreads>>>(reinterpret_cast<const float4*>(bodies), forces, n);
}

// A damped pendulum swings until it has lost most of its energy.
__global__ void pendulum_kernel(const double* start, double damping, double* angles, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double angle = start[i];
  double speed = 0;
  while (angle * angle + speed * speed > 0.01) {
    speed -= 0.02 * (sin(angle) + damping * speed);
    angle += 0.02 * speed;
  }
  angles[i] = angle;
}

AD_DIFFERENTIABLE void pendulum(const double* start, double damping, double* angles, int n) {
  pendulum_kernel<<<blocks_for(n), kThreads>>>(start, damping, angles, n);
}

// The running products of each block's part.
__global__ void scan_kernel(const float* x, float* y, int n) {
  __shared__ float buffers[2][kThreads];
  const int t = threadIdx.x;
  const int i = blockIdx.x * kThreads + t;
  int now = 0;
  buffers[now][t] = i < n ? 1 + x[i] / 8 : 1;
  __syncthreads();
  for (int offset = 1; offset < kThreads; offset *= 2) {
    buffers[1 - now][t] = t >= offset ? buffers[now][t] * buffers[now][t - offset] : buffers[now][t];
    now = 1 - now;
    __syncthreads();
  }
  if (i < n) y[i] = buffers[now][t];
}

AD_DIFFERENTIABLE void scan(const float* x, float* y, int n) {
  scan_kernel<<<blocks_for(n), kThreads>>>(x, y, n);
}

// From the host's memory to a number on the host.
AD_DIFFERENTIABLE float chained(const float* gate, const float* up, int n, cudaStream_t stream) {
  const size_t bytes = n * sizeof(float);
  float* inputs = nullptr;
  float* hidden = nullptr;
  float* total = nullptr;
  cudaMalloc(&inputs, 2 * bytes);
  cudaMalloc(&hidden, bytes);
  cudaMalloc(&total, sizeof(float));
  cudaMemcpyAsync(inputs, gate, bytes, cudaMemcpyHostToDevice, stream);
  cudaMemcpyAsync(inputs + n, up, bytes, cudaMemcpyHostToDevice, stream);
  cudaMemsetAsync(total, 0, sizeof(float), stream);
  swiglu_kernel<<<blocks_for(n), kThreads, 0, stream>>>(inputs, inputs + n, hidden, n);
  dot_kernel<<<2, kThreads, 0, stream>>>(hidden, hidden, total, n);
  float result = 0;
  cudaMemcpyAsync(&result, total, sizeof(float), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  cudaFree(inputs);
  cudaFree(hidden);
  cudaFree(total);
  return sqrtf(result);
}

}  // namespace shapes
