// The snake activation, with a frequency for each column, as a CUDA kernel.
#include <ad/annotations.h>

__global__ void snake_kernel(const double* x, const double* frequency, double* y, int count, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double wave = sin(frequency[i % columns] * x[i]);
  y[i] = x[i] + wave * wave / frequency[i % columns];
}

AD_DIFFERENTIABLE void snake(const double* x, const double* frequency, double* y, int count, int columns,
                             cudaStream_t stream) {
  snake_kernel<<<(count + 127) / 128, 128, 0, stream>>>(x, frequency, y, count, columns);
}
