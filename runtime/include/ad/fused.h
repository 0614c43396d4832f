// Products with their neighbours fused in, which `adtool generate --optimize` calls. Each computes what its
// comment says, with fewer roundings. On CUDA they time the library's algorithms, unless deterministic().
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/ops/loss.h"
#include "ad/tensor.h"

namespace ad::fused {

Tensor matmul(const Tensor& a, const Tensor& b);
void matmul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

// addend + linear(x, weight, bias). The bias and the addend may be empty.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {}, const Tensor& addend = {});
void linear_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Spec& addend,
                     const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias, Adjoint d_addend);

// relu(linear(x, weight, bias))
Tensor linear_relu(const Tensor& x, const Tensor& weight, const Tensor& bias = {});
void linear_relu_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Tensor& result,
                          const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias);

struct FeedForwardSaved {
  Tensor hidden, activated;
};

// addend + linear(gelu(linear(x, weight_1, bias_1), Gelu::kTanh), weight_2, bias_2)
Tensor feed_forward(const Tensor& x, const Tensor& weight_1, const Tensor& bias_1, const Tensor& weight_2,
                    const Tensor& bias_2 = {}, const Tensor& addend = {});
Tensor feed_forward(const Tensor& x, const Tensor& weight_1, const Tensor& bias_1, const Tensor& weight_2,
                    const Tensor& bias_2, const Tensor& addend, FeedForwardSaved& saved);
void feed_forward_backward(const Tensor& x, const Tensor& weight_1, const Spec& bias_1,
                           const Tensor& weight_2, const Spec& bias_2, const Spec& addend,
                           FeedForwardSaved saved, const Tensor& d_result, Adjoint d_x, Adjoint d_weight_1,
                           Adjoint d_bias_1, Adjoint d_weight_2, Adjoint d_bias_2, Adjoint d_addend);

// Either the logits, if they are few, or the adjoints that a seed of 1 for each row's loss gives.
struct LinearCrossEntropySaved {
  Tensor logits;
  CrossEntropySaved loss;
  Tensor d_x, d_weight, d_bias;
};

// cross_entropy(linear(x, weight, bias), target, ignore_index, reduction). Over 200 MiB of logits are made a
// slice at a time, and each slice is differentiated at once.
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
                            std::int64_t ignore_index, Reduction reduction);
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
                            std::int64_t ignore_index, Reduction reduction, LinearCrossEntropySaved& saved);
void linear_cross_entropy_backward(const Tensor& x, const Tensor& weight, const Spec& bias,
                                   const Tensor& target, LinearCrossEntropySaved saved,
                                   const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias);

}  // namespace ad::fused
