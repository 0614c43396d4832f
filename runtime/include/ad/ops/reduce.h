// Reductions over `dims`, or over every dimension where none is given.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

Tensor sum(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_RULE(sum) void sum_backward(const Spec& x, const Dims& dims, const Tensor& d_result, Tensor& d_x);

Tensor mean(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_RULE(mean) void mean_backward(const Spec& x, const Dims& dims, const Tensor& d_result, Tensor& d_x);

// Ties share the adjoint equally.
Tensor amax(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_RULE(amax)
void amax_backward(const Tensor& x, const Dims& dims, const Tensor& result, const Tensor& d_result,
                   Tensor& d_x);

Tensor amin(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_RULE(amin)
void amin_backward(const Tensor& x, const Dims& dims, const Tensor& result, const Tensor& d_result,
                   Tensor& d_x);

// The sum of squared deviations over `count - correction`.
Tensor var(const Tensor& x, const Dims& dims = {}, std::int64_t correction = 1, bool keepdim = false);
AD_RULE(var)
void var_backward(const Tensor& x, const Dims& dims, std::int64_t correction, const Tensor& d_result,
                  Tensor& d_x);

Tensor logsumexp(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_RULE(logsumexp)
void logsumexp_backward(const Tensor& x, const Dims& dims, const Tensor& d_result, Tensor& d_x);

// The first position of the extreme value, counted in row-major order over `dims`.
AD_CONST Tensor argmax(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_CONST Tensor argmin(const Tensor& x, const Dims& dims = {}, bool keepdim = false);

AD_CONST Tensor any(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
AD_CONST Tensor all(const Tensor& x, const Dims& dims = {}, bool keepdim = false);

}  // namespace ad
