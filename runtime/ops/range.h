// A run of positions along one dimension, and the view that it selects.
#pragma once

#include <cstdint>

#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad::detail {

struct Range {
  int dim;
  std::int64_t start;
  std::int64_t length;
  std::int64_t step = 1;
  bool drops_dim = false;  // for a length of 1

  Shape shape_in(const Shape& whole) const {
    return drops_dim ? erased(whole, dim) : with_item(whole, dim, length);
  }

  Tensor view_of(const Tensor& x) const {
    const std::int64_t stride = x.stride(dim);
    const Shape strides = drops_dim ? erased(x.strides(), dim)
                                    : with_item(x.strides(), dim, length > 1 ? stride * step : stride);
    return make_view(x, shape_in(x.shape()), strides, start * stride);
  }
};

}  // namespace ad::detail
