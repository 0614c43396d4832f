// Brings a reduction over any set of dimensions into the one form that backends take.
#pragma once

#include "ad/tensor.h"
#include "backend/backend.h"

namespace ad::detail {

// Bit d stands for dimension d.
using DimSet = unsigned;

// No dimensions mean all of them.
DimSet dim_set(const Dims& dims, const Shape& shape);

Shape reduced_shape(const Shape& shape, DimSet dims, bool keepdim);

// How many elements go into each result.
std::int64_t reduced_count(const Shape& shape, DimSet dims);

// `out` is contiguous, with the dimensions that are kept. The dtypes are those that ReduceCall allows.
void reduce_into(Output out, DType output_dtype, Reducer reducer, const Tensor& x, DimSet dims,
                 double scale = 1);

Tensor reduce(Reducer reducer, const Tensor& x, DimSet dims, bool keepdim, double scale = 1);

}  // namespace ad::detail
