// Comparisons, which give bool tensors, and the operators that choose elements by them.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

AD_CONST Tensor operator==(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator==(const Tensor& x, double scalar);
AD_CONST Tensor operator==(double scalar, const Tensor& y);
AD_CONST Tensor operator!=(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator!=(const Tensor& x, double scalar);
AD_CONST Tensor operator!=(double scalar, const Tensor& y);
AD_CONST Tensor operator<(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator<(const Tensor& x, double scalar);
AD_CONST Tensor operator<(double scalar, const Tensor& y);
AD_CONST Tensor operator<=(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator<=(const Tensor& x, double scalar);
AD_CONST Tensor operator<=(double scalar, const Tensor& y);
AD_CONST Tensor operator>(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator>(const Tensor& x, double scalar);
AD_CONST Tensor operator>(double scalar, const Tensor& y);
AD_CONST Tensor operator>=(const Tensor& a, const Tensor& b);
AD_CONST Tensor operator>=(const Tensor& x, double scalar);
AD_CONST Tensor operator>=(double scalar, const Tensor& y);

AD_CONST Tensor logical_and(const Tensor& a, const Tensor& b);
AD_CONST Tensor logical_or(const Tensor& a, const Tensor& b);
AD_CONST Tensor logical_not(const Tensor& x);
AD_CONST Tensor isnan(const Tensor& x);
AD_CONST Tensor isfinite(const Tensor& x);

// Whether the shapes and all elements are equal, or close. They wait for the device.
AD_CONST bool equal(const Tensor& a, const Tensor& b);
AD_CONST bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8);

Tensor where(AD_CONST const Tensor& condition, const Tensor& a, const Tensor& b);
AD_RULE(where)
void where_backward(const Tensor& condition, const Spec& a, const Spec& b, const Tensor& d_result,
                    Adjoint d_a, Adjoint d_b);

Tensor where(AD_CONST const Tensor& condition, const Tensor& x, double scalar);
AD_RULE(where)
void where_scalar_backward(const Tensor& condition, const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor where(AD_CONST const Tensor& condition, double scalar, const Tensor& y);
AD_RULE(where)
void scalar_where_backward(const Tensor& condition, const Spec& y, const Tensor& d_result, Tensor& d_y);

Tensor masked_fill(const Tensor& x, AD_CONST const Tensor& mask, double value);
AD_RULE(masked_fill)
void masked_fill_backward(const Spec& x, const Tensor& mask, const Tensor& d_result, Tensor& d_x);

// Zero above, or below, a diagonal of the last two dimensions.
Tensor tril(const Tensor& x, std::int64_t diagonal = 0);
AD_RULE(tril) void tril_backward(std::int64_t diagonal, const Tensor& d_result, Tensor& d_x);

Tensor triu(const Tensor& x, std::int64_t diagonal = 0);
AD_RULE(triu) void triu_backward(std::int64_t diagonal, const Tensor& d_result, Tensor& d_x);

}  // namespace ad
