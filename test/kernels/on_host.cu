// A model for `adtool verify` without tensors: it takes the host's memory.
#include <ad/annotations.h>

#include <tuple>
#include <vector>

__global__ void cubes_kernel(const double* x, double scale, double* total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(total, scale * x[i] * x[i] * x[i]);
}

AD_DIFFERENTIABLE double cubes(const std::vector<double>& x, double scale) {
  const int n = static_cast<int>(x.size());
  double* memory = nullptr;
  cudaMalloc(&memory, (n + 1) * sizeof(double));
  cudaMemset(memory, 0, sizeof(double));
  cudaMemcpy(memory + 1, x.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cubes_kernel<<<(n + 31) / 32, 32>>>(memory + 1, scale, memory, n);
  double total = 0;
  cudaMemcpy(&total, memory, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(memory);
  return total;
}

AD_EXAMPLE(cubes) auto cubes_example() {
  return std::tuple{std::vector{0.5, -1.0, 2.0, 0.25, 1.5}, 0.7};
}
