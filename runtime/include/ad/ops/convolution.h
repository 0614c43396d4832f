// Convolution and pooling over images [N, C, H, W] or [C, H, W].
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// One number for both directions, or `{height, width}`.
struct Size2d {
  constexpr Size2d(std::int64_t both = 0) : height(both), width(both) {}
  constexpr Size2d(std::int64_t height, std::int64_t width) : height(height), width(width) {}

  std::int64_t height;
  std::int64_t width;
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  std::int64_t groups = 1;
};

// weight [out_channels, C / groups, height, width], bias [out_channels].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const Conv2dOptions& options = {});
AD_RULE(conv2d)
void conv2d_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Conv2dOptions& options,
                     const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias);

struct MaxPoolSaved {
  Tensor positions;  // of each maximum within its window
};

// A stride of 0 stands for the kernel's size. The first maximum of a window takes the adjoint.
Tensor max_pool2d(const Tensor& x, Size2d kernel_size, Size2d stride = 0, Size2d padding = 0);
AD_RULE(max_pool2d)
Tensor max_pool2d_forward(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding,
                          MaxPoolSaved& saved);
AD_RULE(max_pool2d)
void max_pool2d_backward(const Spec& x, Size2d kernel_size, Size2d stride, Size2d padding,
                         const MaxPoolSaved& saved, const Tensor& d_result, Tensor& d_x);

namespace detail {
// For each element of the result, the row-major position in its plane of the pixel that it is.
AD_CONST Tensor max_pool2d_pixels(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding);
}  // namespace detail

// The padding counts as zeros.
Tensor avg_pool2d(const Tensor& x, Size2d kernel_size, Size2d stride = 0, Size2d padding = 0);
AD_RULE(avg_pool2d)
void avg_pool2d_backward(const Spec& x, Size2d kernel_size, Size2d stride, Size2d padding,
                         const Tensor& d_result, Tensor& d_x);

}  // namespace ad
