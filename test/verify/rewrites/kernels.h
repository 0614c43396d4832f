// Hand-written CPU kernels, each with the reference that it is declared to compute.
#pragma once

#include <ad/ad.h>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace kernels {

using ad::Tensor;

// `formula` on each element in double precision, with the rest broadcast to the first.
template <class Formula, class... Rest>
Tensor each_element(const Formula& formula, const Tensor& first, const Rest&... rest) {
  const auto dense = [&](const Tensor& x) { return contiguous(to(expand(x, first.shape()), ad::kFloat64)); };
  Tensor result = ad::empty(first.shape(), {ad::kFloat64, ad::kCpu});
  auto* out = result.mutable_data<double>();
  const auto loop = [&](const auto&... x) {
    for (std::int64_t i = 0; i < first.numel(); ++i) out[i] = formula(x.template data<double>()[i]...);
  };
  loop(dense(first), dense(rest)...);
  return to(result, first.dtype());
}

inline double logistic(double x) {
  return 1 / (1 + std::exp(-x));
}

inline constexpr double kCubic = 0.044715;
inline constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

inline double gelu_tanh(double x) {
  return std::tanh(kRootOfTwoOverPi * (x + kCubic * x * x * x));
}

AD_FUSION_OF(ad::gelu_backward)
inline void fused_gelu_backward(const Tensor& x, ad::Gelu approximate, const Tensor& d_result, Tensor& d_x) {
  if (approximate != ad::Gelu::kTanh) throw ad::Error("only the tanh form has a kernel");
  const auto formula = [](double at, double d) {
    const double t = gelu_tanh(at);
    return d * (1 + t + at * (1 - t * t) * kRootOfTwoOverPi * (1 + 3 * kCubic * at * at)) / 2;
  };
  ad::accumulate(d_x, each_element(formula, x, d_result));
}

AD_FUSION_OF(ad::tanh_backward)
inline void fused_tanh_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  ad::accumulate(d_x, each_element([](double t, double d) { return d * (1 - t * t); }, result, d_result));
}

inline Tensor bias_gelu(const Tensor& x, const Tensor& bias) {
  return gelu(x + bias, ad::Gelu::kTanh);
}

AD_FUSION_OF(bias_gelu) inline Tensor fused_bias_gelu(const Tensor& x, const Tensor& bias) {
  return each_element([](double a, double b) { return (a + b) * (1 + gelu_tanh(a + b)) / 2; }, x, bias);
}

inline Tensor gating(const Tensor& gate, const Tensor& up) {
  return silu(gate) * up;
}

AD_FUSION_OF(gating) inline Tensor fused_gating(const Tensor& gate, const Tensor& up) {
  return each_element([](double g, double u) { return g * logistic(g) * u; }, gate, up);
}

AD_FUSION_OF(gating)
inline void fused_gating_backward(const Tensor& gate, const Tensor& up, const Tensor& d_result,
                                  Tensor& d_gate, Tensor& d_up) {
  const auto of_gate = [](double g, double u, double d) {
    return d * u * logistic(g) * (1 + g * logistic(-g));
  };
  ad::accumulate(d_gate, each_element(of_gate, gate, up, d_result));
  ad::accumulate(d_up, each_element([](double g, double d) { return d * g * logistic(g); }, gate, d_result));
}

inline Tensor cell(const Tensor& forget, const Tensor& previous, const Tensor& input,
                   const Tensor& candidate) {
  return forget * previous + input * candidate;
}

AD_FUSION_OF(cell)
inline Tensor fused_cell(const Tensor& forget, const Tensor& previous, const Tensor& input,
                         const Tensor& candidate) {
  return each_element([](double f, double c, double i, double g) { return f * c + i * g; }, forget, previous,
                      input, candidate);
}

}  // namespace kernels
