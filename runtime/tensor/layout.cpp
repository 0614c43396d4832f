#include "tensor/layout.h"

#include <algorithm>

#include "tensor/errors.h"

namespace ad::detail {

Shape contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  std::int64_t stride = 1;
  for (int d = shape.size() - 1; d >= 0; --d) {
    strides[d] = stride;
    if (shape[d] > 1 && __builtin_mul_overflow(stride, shape[d], &stride)) {
      fail({"shape ", shape, " has too many elements"});
    }
  }
  return strides;
}

bool is_contiguous(const Shape& shape, const Shape& strides) {
  std::int64_t expected = 1;
  bool contiguous = true;
  for (int d = shape.size() - 1; d >= 0; --d) {
    if (shape[d] != 1 && strides[d] != expected) contiguous = false;
    expected *= shape[d];
  }
  return contiguous || expected == 0;
}

bool is_dense(const Shape& shape, const Shape& strides) {
  const Dims order = stride_order(strides);
  return is_contiguous(permuted(shape, order), permuted(strides, order));
}

bool is_expanded(const Shape& shape, const Shape& strides) {
  for (int d = 0; d < shape.size(); ++d) {
    if (shape[d] > 1 && strides[d] == 0) return true;
  }
  return false;
}

Dims stride_order(const Shape& strides) {
  Dims order = strides;
  for (int d = 0; d < strides.size(); ++d) {
    int position = d;
    for (; position > 0 && strides[static_cast<int>(order[position - 1])] < strides[d]; --position) {
      order[position] = order[position - 1];
    }
    order[position] = d;
  }
  return order;
}

Shape strides_like(const Shape& shape, const Shape& model_shape, const Shape& model_strides) {
  Shape strides = contiguous_strides(shape);
  if (is_contiguous(model_shape, model_strides) || is_expanded(model_shape, model_strides)) return strides;
  // A dimension of size 1 has an arbitrary stride, so it keeps its place and the others sort around it.
  Dims movable;
  for (const std::int64_t d : stride_order(model_strides)) {
    if (model_shape[static_cast<int>(d)] != 1) movable.push_back(d);
  }
  int remaining = movable.size();
  std::int64_t stride = 1;
  for (int place = shape.size() - 1; place >= 0; --place) {
    const int d = model_shape[place] == 1 ? place : static_cast<int>(movable[--remaining]);
    strides[d] = stride;
    stride *= std::max<std::int64_t>(shape[d], 1);
  }
  return strides;
}

std::optional<Shape> reshaped_strides(const Shape& shape, const Shape& strides, const Shape& new_shape) {
  if (is_contiguous(shape, strides)) return contiguous_strides(new_shape);
  // From the last dimension on, the new sizes use up runs of evenly spaced elements.
  Shape result = new_shape;
  int next = shape.size() - 1;
  std::int64_t left_in_run = 1;
  std::int64_t stride = 1;
  for (int d = new_shape.size() - 1; d >= 0; --d) {
    while (left_in_run % new_shape[d] != 0) {
      while (shape[next] == 1) --next;
      if (left_in_run == 1) {
        stride = strides[next];
      } else if (strides[next] != stride * left_in_run) {
        return std::nullopt;
      }
      left_in_run *= shape[next--];
    }
    result[d] = stride;
    stride *= new_shape[d];
    left_in_run /= new_shape[d];
  }
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const int offset = result.size() - shorter.size();
  for (int d = 0; d < shorter.size(); ++d) {
    std::int64_t& size = result[offset + d];
    if (size == 1) {
      size = shorter[d];
    } else if (shorter[d] != 1 && shorter[d] != size) {
      fail({"shapes ", a, " and ", b, " do not broadcast"});
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const int offset = to.size() - from.size();
  if (offset < 0) return false;
  for (int d = 0; d < from.size(); ++d) {
    if (from[d] != 1 && from[d] != to[offset + d]) return false;
  }
  return true;
}

Shape permuted(const Shape& items, const Dims& order) {
  Shape result;
  for (const std::int64_t d : order) result.push_back(items[static_cast<int>(d)]);
  return result;
}

Shape with_item(Shape items, int position, std::int64_t item) {
  items[position] = item;
  return items;
}

Shape inserted(const Shape& items, int position, std::int64_t item) {
  Shape result = part(items, 0, position);
  result.push_back(item);
  return joined(result, part(items, position, items.size()));
}

Shape erased(const Shape& items, int position) {
  return joined(part(items, 0, position), part(items, position + 1, items.size()));
}

Shape part(const Shape& items, int begin, int end) {
  Shape result;
  for (int d = begin; d < end; ++d) result.push_back(items[d]);
  return result;
}

Shape joined(Shape front, const Shape& back) {
  for (const std::int64_t item : back) front.push_back(item);
  return front;
}

}  // namespace ad::detail
