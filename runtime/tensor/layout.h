// Arithmetic on shapes and strides.
#pragma once

#include <optional>

#include "ad/shape.h"

namespace ad::detail {

Shape contiguous_strides(const Shape& shape);
bool is_contiguous(const Shape& shape, const Shape& strides);

// Whether the elements fill an array with no gaps or overlaps, in some order of the dimensions.
bool is_dense(const Shape& shape, const Shape& strides);

// Whether several elements share an address through a stride of 0.
bool is_expanded(const Shape& shape, const Shape& strides);

// The dimensions, from the largest stride to the smallest.
Dims stride_order(const Shape& strides);

// Dense strides for `shape` that order the dimensions as a model of the same rank does. A model that is
// contiguous or expanded has no preference, and gives contiguous ones.
Shape strides_like(const Shape& shape, const Shape& model_shape, const Shape& model_strides);

// Strides that show the same elements as `new_shape`, if there are any.
std::optional<Shape> reshaped_strides(const Shape& shape, const Shape& strides, const Shape& new_shape);

Shape broadcast_shapes(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

Shape permuted(const Shape& items, const Dims& order);
Shape with_item(Shape items, int position, std::int64_t item);
Shape inserted(const Shape& items, int position, std::int64_t item);
Shape erased(const Shape& items, int position);
// Items `begin` up to `end`.
Shape part(const Shape& items, int begin, int end);
Shape joined(Shape front, const Shape& back);

}  // namespace ad::detail
