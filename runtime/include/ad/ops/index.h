// Operators that pick elements by int64 or int32 indices, none of which may be negative.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

Tensor embedding(AD_CONST const Tensor& indices, const Tensor& weight);
AD_RULE(embedding)
void embedding_backward(const Tensor& indices, const Spec& weight, const Tensor& d_result, Tensor& d_weight);

Tensor index_select(const Tensor& x, int dim, AD_CONST const Tensor& index);
AD_RULE(index_select)
void index_select_backward(const Spec& x, int dim, const Tensor& index, const Tensor& d_result, Tensor& d_x);

Tensor gather(const Tensor& x, int dim, AD_CONST const Tensor& index);
AD_RULE(gather)
void gather_backward(const Spec& x, int dim, const Tensor& index, const Tensor& d_result, Tensor& d_x);

// A copy of `x` with slice i of `source` added to slice `index[i]`.
Tensor index_add(const Tensor& x, int dim, AD_CONST const Tensor& index, const Tensor& source);
AD_RULE(index_add)
void index_add_backward(int dim, const Tensor& index, const Tensor& d_result, Adjoint d_x, Adjoint d_source);

}  // namespace ad
