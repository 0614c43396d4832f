// Activation functions, and dropout.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

Tensor tanh(const Tensor& x);
AD_RULE(tanh) void tanh_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor sigmoid(const Tensor& x);
AD_RULE(sigmoid) void sigmoid_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor relu(const Tensor& x);
AD_RULE(relu) void relu_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor silu(const Tensor& x);
AD_RULE(silu) void silu_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

// PyTorch's `approximate="none"` and `approximate="tanh"`.
enum class Gelu { kExact, kTanh };

Tensor gelu(const Tensor& x, Gelu approximate = Gelu::kExact);
AD_RULE(gelu) void gelu_backward(const Tensor& x, Gelu approximate, const Tensor& d_result, Tensor& d_x);

Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
AD_RULE(leaky_relu)
void leaky_relu_backward(const Tensor& x, double negative_slope, const Tensor& d_result, Tensor& d_x);

Tensor elu(const Tensor& x, double alpha = 1);
AD_RULE(elu) void elu_backward(const Tensor& x, double alpha, const Tensor& d_result, Tensor& d_x);

Tensor softplus(const Tensor& x, double beta = 1, double threshold = 20);
AD_RULE(softplus)
void softplus_backward(const Tensor& x, double beta, double threshold, const Tensor& d_result, Tensor& d_x);

// Zeroes each element with probability `p` and scales the rest by 1 / (1 - p). The mask depends only on the
// seed and the element's row-major position, so it is never stored. Give each call and step its own seed.
Tensor dropout(const Tensor& x, double p, std::uint64_t seed);
AD_RULE(dropout) void dropout_backward(double p, std::uint64_t seed, const Tensor& d_result, Tensor& d_x);

}  // namespace ad
