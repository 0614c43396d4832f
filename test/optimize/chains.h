// Formulas that --optimize turns into kernels. `y` and `w` broadcast to `x`, whose last size is even.
#pragma once

#include <ad/ad.h>

#include <vector>

namespace chains {

using ad::Tensor;

AD_DIFFERENTIABLE inline Tensor arithmetic(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor ratio = (x - y) / (2 + w * w);
  return 1 - ratio * 3 + -x / 4 + 2 / (3 + square(y));
}

AD_DIFFERENTIABLE inline Tensor functions(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor positive = abs(x) + 0.5;
  Tensor logs = log(positive) + log1p(positive) * sin(y) - expm1(0.1 * x) * cos(w);
  return logs + sqrt(positive) * erf(y) + rsqrt(positive) + reciprocal(positive) + pow(positive, 1.5) +
         pow(x, 3) / 9;
}

AD_DIFFERENTIABLE inline Tensor activations(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor smooth = gelu(x) * sigmoid(y) + gelu(x, ad::Gelu::kTanh) * tanh(w) + silu(x) + softplus(x, 2, 3);
  return smooth + relu(x) * y + leaky_relu(x, 0.25) + elu(x, 1.5) * w;
}

AD_DIFFERENTIABLE inline Tensor choices(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor chosen = where(x > y, x * w, y) + masked_fill(x, logical_and(x < 0.5, w >= 0), 2);
  Tensor bounded = clamp(x, -0.5, 1) + clamp_min(x, 0.25) * clamp_max(y, 0.5);
  return chosen + bounded + maximum(x, y) - minimum(x, w) * sign(x) + detach(x) * floor(y);
}

AD_DIFFERENTIABLE inline Tensor layer_norm_by_hand(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor centred = x - mean(x, -1, true);
  return centred * rsqrt(var(x, -1, 0, true) + 0.1) * w + y;
}

AD_DIFFERENTIABLE inline Tensor softmax_by_hand(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor weights = exp(x - amax(x, -1, true));
  return weights / sum(weights, -1, true) * w + amin(x, -1, true) * y;
}

AD_DIFFERENTIABLE inline Tensor row_totals(const Tensor& x, const Tensor& y, const Tensor& w) {
  return mean(tanh(x * w + y), -1);
}

AD_DIFFERENTIABLE inline Tensor rotation(const Tensor& x, const Tensor& y, const Tensor& w) {
  auto [angle, gain] = ad::chunk<2>(expand(y + w, x.shape()), -1);
  auto [low, high] = ad::chunk<2>(x, -1);
  return ad::cat({low * cos(angle) - high * sin(angle), high * cos(angle) + low * gain}, -1);
}

// One chunk is not used, and gets zeros.
AD_DIFFERENTIABLE inline Tensor half_used(const Tensor& x, const Tensor& y, const Tensor& w) {
  auto [first, second] = ad::chunk<2>(x + y + w, -1);
  return tanh(second) * second;
}

// The kernel has two results, and the last pass uses only one.
AD_DIFFERENTIABLE inline Tensor recurrence(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor h = x;
  Tensor c = x;
  for (int t = 0; t < 3; ++t) {
    c = sigmoid(h) * c + y / (t + 1);
    h = tanh(c) * w;
  }
  return h;
}

inline Tensor mish(const Tensor& x) {
  return x * tanh(softplus(x));
}

AD_DIFFERENTIABLE inline Tensor through_helpers(const Tensor& x, const Tensor& y, const Tensor& w) {
  return mish(x + y) * mish(w);
}

AD_DIFFERENTIABLE inline Tensor widened(const Tensor& x, const Tensor& y, const Tensor& w) {
  const ad::DType wide = x.dtype() == ad::kFloat64 ? ad::kFloat64 : ad::kFloat32;
  Tensor precise = to(x, wide);
  Tensor normed = precise * rsqrt(mean(square(precise), -1, true) + 0.1);
  return to(normed, x.dtype()) * w + y;
}

// Both adjoints of the sum are the same value.
AD_DIFFERENTIABLE inline Tensor shared_adjoint(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor scaled = tanh(x + y) * w;
  return softmax(scaled, -1) + x + y;
}

AD_CHECKPOINT inline Tensor noisy_layer(const Tensor& x, const Tensor& w, int seed) {
  return silu(dropout(tanh(x * w), 0.25, seed) + x) * w;
}

AD_DIFFERENTIABLE inline Tensor checkpointed(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor h = x + y;
  for (int layer = 0; layer < 3; ++layer) h = noisy_layer(h, w, layer);
  return h;
}

AD_DIFFERENTIABLE inline Tensor checkpointed_loop(const Tensor& x, const Tensor& y, const Tensor& w) {
  Tensor h = x;
  AD_CHECKPOINT for (int t = 0; t < 7; ++t)
    h = tanh(0.5 * dropout(h, 0.25, t) * sigmoid(w) + y);
  return h;
}

}  // namespace chains
