// Operators that normalise each row of a tensor.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

Tensor softmax(const Tensor& x, int dim);
AD_RULE(softmax) void softmax_backward(int dim, const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor log_softmax(const Tensor& x, int dim);
AD_RULE(log_softmax)
void log_softmax_backward(int dim, const Tensor& result, const Tensor& d_result, Tensor& d_x);

struct NormSaved {
  Tensor statistics;  // each row's mean and reciprocal standard deviation
  int dims = 1;       // how many dimensions make a row
};

// A row is the last dimension, or as many last dimensions as `weight` or `bias` has.
Tensor layer_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {}, double eps = 1e-5);
AD_RULE(layer_norm)
Tensor layer_norm_forward(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps,
                          NormSaved& saved);
AD_RULE(layer_norm)
void layer_norm_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const NormSaved& saved,
                         const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias);

// A negative `eps` stands for the machine epsilon of the type that the kernel computes in.
Tensor rms_norm(const Tensor& x, const Tensor& weight = {}, double eps = -1);
AD_RULE(rms_norm)
Tensor rms_norm_forward(const Tensor& x, const Tensor& weight, double eps, NormSaved& saved);
AD_RULE(rms_norm)
void rms_norm_backward(const Tensor& x, const Tensor& weight, const NormSaved& saved, const Tensor& d_result,
                       Adjoint d_x, Adjoint d_weight);

}  // namespace ad
