// Operators that show the same elements under another shape, with no copy where strides allow.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// One size may be -1. `view` throws where `reshape` would copy.
Tensor reshape(const Tensor& x, const Shape& shape);
AD_RULE(reshape) void reshape_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor view(const Tensor& x, const Shape& shape);
AD_RULE(view) void view_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor flatten(const Tensor& x, int start_dim = 0, int end_dim = -1);
AD_RULE(flatten) void flatten_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor unflatten(const Tensor& x, int dim, const Shape& sizes);
AD_RULE(unflatten) void unflatten_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

// Drops those of `dims` that have size 1; by default, all that do.
Tensor squeeze(const Tensor& x, const Dims& dims = {});
AD_RULE(squeeze) void squeeze_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor unsqueeze(const Tensor& x, int dim);
AD_RULE(unsqueeze) void unsqueeze_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

Tensor transpose(const Tensor& x, int dim0, int dim1);
AD_RULE(transpose) void transpose_backward(int dim0, int dim1, const Tensor& d_result, Tensor& d_x);

Tensor permute(const Tensor& x, const Dims& dims);
AD_RULE(permute) void permute_backward(const Dims& dims, const Tensor& d_result, Tensor& d_x);

// A size of -1 keeps the operand's.
Tensor expand(const Tensor& x, const Shape& shape);
AD_RULE(expand) void expand_backward(const Spec& x, const Tensor& d_result, Tensor& d_x);

}  // namespace ad
