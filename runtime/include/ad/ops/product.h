// Matrix products. The 16-bit types accumulate in float32.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// Takes vectors, matrices and broadcast batches of matrices.
Tensor matmul(const Tensor& a, const Tensor& b);
AD_RULE(matmul)
void matmul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

// x [..., in] times the transpose of weight [out, in], plus bias [out].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});
AD_RULE(linear)
void linear_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Tensor& d_result,
                     Adjoint d_x, Adjoint d_weight, Adjoint d_bias);
AD_RULE(linear) void linear_input_backward(const Tensor& weight, const Tensor& d_result, Tensor& d_x);

}  // namespace ad
