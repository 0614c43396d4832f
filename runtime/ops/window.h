// A window that slides over images, and the columns of pixels that it sees.
#pragma once

#include "ad/ops/convolution.h"
#include "backend/backend.h"

namespace ad::detail {

class Window {
 public:
  // `image` is [N, C, H, W] or [C, H, W].
  Window(const Spec& image, Size2d kernel, Size2d stride, Size2d padding, Size2d dilation);

  // The image's shape, with the sizes of the output and with `channels`.
  Shape result_shape(std::int64_t channels) const;
  std::int64_t pixels() const { return call_.kernel_h * call_.kernel_w; }
  std::int64_t positions() const { return call_.out_h * call_.out_w; }

  // Any number of whole planes, to [planes, pixels, positions].
  Tensor unfold(const Tensor& planes, double fill) const;
  // Sums [planes, pixels, positions] into contiguous planes.
  void fold(Output planes, const Tensor& columns) const;

 private:
  Shape image_;
  WindowCall call_;
};

}  // namespace ad::detail
