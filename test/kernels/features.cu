// Kernels that each use a part of the language, or a way to organise memory, that shapes.cu does not.
#include <ad/annotations.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <utility>

namespace features {

constexpr int kThreads = 64;

inline int blocks_for(int count) {
  return (count + kThreads - 1) / kThreads;
}

__device__ int global_index() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void scale_rows_kernel(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y,
                                  int n, int columns) {
  const int i = global_index();
  if (i < n) y[i] = __float2bfloat16(__bfloat162float(x[i]) * __bfloat162float(weight[i % columns]));
}

AD_DIFFERENTIABLE void scale_rows(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y,
                                  int n, int columns) {
  scale_rows_kernel<<<blocks_for(n), kThreads>>>(x, weight, y, n, columns);
}

__global__ void crowded_kernel(const float* x, const float* weight, float scale, float* y, int far) {
  y[global_index()] = x[global_index()] * weight[threadIdx.x] * scale + weight[far];
}

AD_DIFFERENTIABLE void crowded(const float* x, const float* weight, float scale, float* y, int blocks,
                               int far) {
  crowded_kernel<<<blocks, 32>>>(x, weight, scale, y, far);
}

__global__ void pairs_kernel(const __half* x, __half* y, int pairs) {
  const int i = global_index();
  if (i >= pairs) return;
  const __half2 both = reinterpret_cast<const __half2*>(x)[i];
  reinterpret_cast<__half2*>(y)[i] = __hadd2(__hmul2(both, both), __halves2half2(both.y, both.x));
}

AD_DIFFERENTIABLE void pairs(const __half* x, __half* y, int n) {
  pairs_kernel<<<blocks_for(n / 2), kThreads>>>(x, y, n / 2);
}

__global__ void product_kernel(const float* a, const float* b, float* y, int n) {
  for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) y[i] = a[i] * sinf(b[i]);
}

AD_DIFFERENTIABLE void in_place(float* x, const float* b, int n) {
  product_kernel<<<2, kThreads>>>(x, b, x, n);
  product_kernel<<<2, kThreads>>>(b, x, x, n);
}

AD_DIFFERENTIABLE void overlapping(const float* x, float* y, int n) {
  product_kernel<<<blocks_for(n), kThreads>>>(x, x + 1, y, n - 1);
}

// A thread for each row, which writes its output twice.
__global__ void normalize_kernel(const float* x, float* y, int rows, int columns) {
  const int row = global_index();
  if (row >= rows) return;
  float sum = 0;
  for (int c = 0; c < columns; ++c) {
    y[row * columns + c] = expf(x[row * columns + c]);
    sum += y[row * columns + c];
  }
  for (int c = 0; c < columns; ++c) y[row * columns + c] /= sum;
}

AD_DIFFERENTIABLE void normalize(const float* x, float* y, int rows, int columns) {
  normalize_kernel<<<blocks_for(rows), kThreads>>>(x, y, rows, columns);
}

struct Line {
  float slope, intercept;

  __device__ float operator()(float x) const { return slope * x + intercept; }
};

__device__ float huber(float x) {
  if (x < -0.5F) return -x - 0.25F;
  if (x > 0.5F) return x - 0.25F;
  return x * x;
}

template <class Step>
__device__ void repeat(int times, float& value, Step step) {
  for (int k = 0; k < times; ++k) value = step(value);
}

template <class T, int kTimes>
__global__ void generic_kernel(const T* x, Line line, T* y, int n) {
  const int i = global_index();
  if (i >= n) return;
  T value = x[i];
  repeat(kTimes, value, [&](T old) { return huber(line(old)) + x[i] * old / 2; });
  y[i] = value;
}

AD_DIFFERENTIABLE void generic(const float* x, float slope, float* y, int n) {
  generic_kernel<float, 3><<<blocks_for(n), kThreads>>>(x, Line{slope, slope * slope}, y, n);
}

__global__ void diffuse_kernel(const float* u, float* next, int height, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const int i = y * width + x;
  const float left = x > 0 ? u[i - 1] : 0.0F;
  const float right = x + 1 < width ? u[i + 1] : 0.0F;
  const float above = u[max(y - 1, 0) * width + x];
  const float below = u[min(y + 1, height - 1) * width + x];
  next[i] = u[i] + 0.1F * (left + right + above + below - 4 * u[i]) - 0.1F * u[i] * u[i] * u[i];
}

AD_DIFFERENTIABLE void diffuse(float* u, int height, int width, int steps) {
  const size_t bytes = sizeof(float) * height * width;
  float* spare = nullptr;
  cudaMalloc(&spare, bytes);
  float* from = u;
  float* to = spare;
  const dim3 block(16, 4);
  for (int step = 0; step < steps; ++step) {
    diffuse_kernel<<<dim3((width + 15) / 16, (height + 3) / 4), block>>>(from, to, height, width);
    std::swap(from, to);
  }
  if (from != u) cudaMemcpy(u, from, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(spare);
}

// Each block takes several rows, and all its threads store the row's result.
__global__ void row_products_kernel(const float* x, float* y, int rows, int columns) {
  __shared__ float partial[kThreads];
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    float product = 1;
    for (int c = threadIdx.x; c < columns; c += kThreads) product *= 1 + x[row * columns + c] / 8;
    partial[threadIdx.x] = product;
    __syncthreads();
    for (int stride = kThreads / 2; stride > 0; stride /= 2) {
      if (threadIdx.x < stride) partial[threadIdx.x] *= partial[threadIdx.x + stride];
      __syncthreads();
    }
    y[row] = partial[0];
    __syncthreads();
  }
}

AD_DIFFERENTIABLE void row_products(const float* x, float* y, int rows, int columns) {
  row_products_kernel<<<3, kThreads>>>(x, y, rows, columns);
}

// Running sums in groups of 16 lanes, times the group's last one, plus the next lane's.
__global__ void lanes_kernel(const float* x, float* y, int n) {
  const int i = global_index();
  float sum = i < n ? x[i] : 0.0F;
  for (int delta = 1; delta < 16; delta <<= 1) {
    const float before = __shfl_up_sync(0xffffffff, sum, delta, 16);
    if (threadIdx.x % 16 >= delta) sum += before;
  }
  const float last = __shfl_sync(0xffffffff, sum, 15, 16);
  const float next = __shfl_sync(0xffffffff, sum, (threadIdx.x + 1) % 16, 16);
  if (i < n) y[i] = sum * last + next;
}

AD_DIFFERENTIABLE void lanes(const float* x, float* y, int n) {
  lanes_kernel<<<(n + 47) / 48, 48>>>(x, y, n);
}

// An online log-sum-exp over the entries that a key lets in, up to the first key that ends the row.
__global__ void online_kernel(const float* x, const int* keys, float* y, int rows, int columns) {
  const int row = global_index();
  if (row >= rows) return;
  float top = -10;
  float sum = 1;
  for (int c = 0; c < columns; ++c) {
    if (keys[row * columns + c] % 3 == 1) continue;
    if (keys[row * columns + c] == 0) break;
    const float next = fmaxf(top, x[row * columns + c]);
    sum = sum * __expf(top - next) + __expf(x[row * columns + c] - next);
    top = next;
  }
  y[row] = top + __logf(sum);
}

AD_DIFFERENTIABLE void online(const float* x, const int* keys, float* y, int rows, int columns) {
  online_kernel<<<blocks_for(rows), kThreads>>>(x, keys, y, rows, columns);
}

// Four numbers at a time, in an array, and the largest of them.
__global__ void vectors_kernel(const float* x, const float* gain, float* y, int quads) {
  const int i = global_index();
  if (i >= quads) return;
  alignas(16) float values[4];
  *reinterpret_cast<float4*>(values) = reinterpret_cast<const float4*>(x)[i];
  float top = -2;
  for (int k = 0; k < 4; ++k) top = values[k] > top ? values[k] : top;
  for (int k = 0; k < 4; ++k) values[k] = values[k] * values[k] * *gain - top;
  for (int k = 1; k < 4; ++k) values[k] *= cosf(values[k - 1]);
  reinterpret_cast<float4*>(y)[i] = *reinterpret_cast<float4*>(values);
}

AD_DIFFERENTIABLE void vectors(const float* x, const float* gain, float* y, int n) {
  vectors_kernel<<<blocks_for(n / 4), kThreads>>>(x, gain, y, n / 4);
}

// A ring that lives in dynamic shared memory for many steps.
__global__ void ring_kernel(float* state, int steps) {
  extern __shared__ unsigned char raw[];
  float* now = reinterpret_cast<float*>(raw);
  float* next = now + blockDim.x;
  now[threadIdx.x] = state[global_index()];
  __syncthreads();
  for (int step = 0; step < steps; ++step) {
    next[threadIdx.x] =
        now[threadIdx.x] + 0.05F * sinf(now[(threadIdx.x + 1) % blockDim.x] - now[threadIdx.x]);
    __syncthreads();
    float* old = now;
    now = next;
    next = old;
  }
  state[global_index()] = now[threadIdx.x];
}

AD_DIFFERENTIABLE void ring(float* state, int rings, int length, int steps) {
  ring_kernel<<<rings, length, 2 * length * sizeof(float)>>>(state, steps);
}

__device__ float magnitude(float x) {
  return __int_as_float(__float_as_int(x) & 0x7fffffff);
}

AD_RULE(magnitude) __device__ void magnitude_backward(float x, float d_result, float& d_x) {
  d_x += x < 0 ? -d_result : d_result;
}

// The distance of a point from itself has no derivative, and is not used.
__global__ void distances_kernel(const float* x, float* y, int n) {
  const int i = global_index();
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < n; ++j) {
    const float distance = sqrtf((x[i] - x[j]) * (x[i] - x[j]) + (i - j) * (i - j));
    const float inverse = 1 / distance;
    const float square = inverse * inverse;
    if (j != i) sum += square;
  }
  y[i] = sum * magnitude(x[i]);
}

AD_DIFFERENTIABLE void distances(const float* x, float* y, int n) {
  distances_kernel<<<blocks_for(n), kThreads>>>(x, y, n);
}

AD_DIFFERENTIABLE float managed(const float* x, int n) {
  float* both = nullptr;
  float* y = nullptr;
  cudaMallocManaged(&both, 2 * n * sizeof(float));
  cudaMallocManaged(&y, n * sizeof(float));
  for (int i = 0; i < n; ++i) {
    both[i] = x[i] * x[i];
    both[n + i] = x[n - 1 - i];
  }
  product_kernel<<<1, kThreads>>>(both, both + n, y, n);
  cudaDeviceSynchronize();
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += y[i] * y[i];
  cudaFree(both);
  cudaFree(y);
  return sum;
}

AD_DIFFERENTIABLE void with_spare_dimension(const float* x, float* y, int n) {
  product_kernel<<<1, dim3(32, 2)>>>(x, x, y, n);
}

}  // namespace features
