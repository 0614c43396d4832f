// Models for `adtool verify` whose kernels name no reference, so that differences decide.
#pragma once

#include <ad/ad.h>
#include <ad/cuda.h>

#include <tuple>

static __global__ void mix_kernel(const float* x, const float* gain, float* y, int n) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) y[i] = sinf(x[i]) * x[(i + 1) % n] * *gain;
}

inline ad::Tensor mix(const ad::Tensor& x, const ad::Tensor& gain) {
  const auto n = static_cast<int>(x.numel());
  const ad::Tensor dense = contiguous(x);
  ad::Tensor y = empty_like(dense);
  mix_kernel<<<(n + 63) / 64, 64, 0, ad::cuda::stream()>>>(dense.data<float>(), gain.data<float>(),
                                                           y.mutable_data<float>(), n);
  return y;
}

AD_DIFFERENTIABLE inline ad::Tensor twice(const ad::Tensor& x, const ad::Tensor& gain) {
  return mix(mix(x, gain) + x, gain);
}

AD_EXAMPLE(twice) auto twice_example() {
  return std::tuple{ad::randn({3, 29}), ad::randn({1})};
}
