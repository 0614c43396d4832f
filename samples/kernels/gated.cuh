// A residual block whose gated RMS norm is a kernel of its own. Only the forward kernel is written.
#pragma once

#include <ad/ad.h>
#include <ad/cuda.h>

#include <tuple>

namespace gated {

using ad::Tensor;

constexpr int kRowsInBlock = 4;
constexpr float kEpsilon = 1e-5F;

// A warp for each row.
static __global__ void gated_norm_kernel(const float* x, const float* gate, const float* weight, float* y,
                                         long rows, int width) {
  const long row = static_cast<long>(blockIdx.x) * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  const long first = row * width;
  float squares = 0;
  for (int c = threadIdx.x; c < width; c += 32) squares += x[first + c] * x[first + c];
  for (int bit = 16; bit > 0; bit /= 2) squares += __shfl_xor_sync(0xffffffff, squares, bit);
  const float scale = rsqrtf(squares / width + kEpsilon);
  for (int c = threadIdx.x; c < width; c += 32)
    y[first + c] = x[first + c] * scale * weight[c] / (1 + expf(-gate[first + c]));
}

inline Tensor plain_gated_norm(const Tensor& x, const Tensor& gate, const Tensor& weight) {
  return rms_norm(x, weight, kEpsilon) * sigmoid(gate);
}

AD_FUSION_OF(plain_gated_norm)
inline Tensor gated_norm(const Tensor& x, const Tensor& gate, const Tensor& weight) {
  const Tensor rows_of_x = contiguous(x);
  const Tensor rows_of_gate = contiguous(expand(gate, x.shape()));
  const Tensor gains = contiguous(weight);
  const auto width = static_cast<int>(x.size(-1));
  const long rows = x.numel() / width;
  Tensor y = empty(x.shape(), x.options());
  gated_norm_kernel<<<(rows + kRowsInBlock - 1) / kRowsInBlock, dim3(32, kRowsInBlock), 0,
                      ad::cuda::stream()>>>(rows_of_x.data<float>(), rows_of_gate.data<float>(),
                                            gains.data<float>(), y.mutable_data<float>(), rows, width);
  return y;
}

struct Model {
  Tensor value, gate, gain, out;
};

AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& x,
                                     AD_CONST const Tensor& target) {
  Tensor value = linear(x, w.value);
  Tensor gate = linear(x, w.gate);
  Tensor hidden = gated_norm(value, gate, w.gain);
  return mse_loss(x + linear(hidden, w.out), target);
}

AD_EXAMPLE(loss) auto loss_example() {
  return std::tuple{Model{ad::randn({37, 6}), ad::randn({37, 6}), ad::randn({37}), ad::randn({6, 37})},
                    ad::randn({5, 6}), ad::randn({5, 6})};
}

}  // namespace gated
