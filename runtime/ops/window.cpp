#include "ops/window.h"

#include <algorithm>

#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"

namespace ad::detail {
namespace {

// No product of two such numbers overflows.
constexpr std::int64_t kMaxWindowSize = std::int64_t{1} << 30;

void require_at_least(std::int64_t least, const char* role, Size2d size) {
  if (std::min(size.height, size.width) < least || std::max(size.height, size.width) > kMaxWindowSize) {
    fail(
        {role, " must be from ", least, " to ", kMaxWindowSize, ", but is ", Shape(size.height, size.width)});
  }
}

}  // namespace

Window::Window(const Spec& image, Size2d kernel, Size2d stride, Size2d padding, Size2d dilation)
    : image_(image.shape) {
  const int rank = image_.size();
  if ((rank != 3 && rank != 4) || !is_floating_point(image.dtype) || image_[rank - 2] == 0 ||
      image_[rank - 1] == 0) {
    fail({"x must be floating-point images [N, C, H, W] or [C, H, W], but is ", image});
  }
  require_at_least(1, "the kernel's size", kernel);
  require_at_least(1, "the stride", stride);
  require_at_least(0, "the padding", padding);
  require_at_least(1, "the dilation", dilation);
  const std::int64_t height = image_[rank - 2];
  const std::int64_t width = image_[rank - 1];
  const std::int64_t room_h = height + 2 * padding.height - dilation.height * (kernel.height - 1) - 1;
  const std::int64_t room_w = width + 2 * padding.width - dilation.width * (kernel.width - 1) - 1;
  if (room_h < 0 || room_w < 0) {
    fail({"a kernel of ", Shape(kernel.height, kernel.width), " with dilation ",
          Shape(dilation.height, dilation.width), " does not fit an image of ", Shape(height, width),
          " with padding ", Shape(padding.height, padding.width)});
  }
  call_ = {.dtype = image.dtype,
           .planes = 0,
           .height = height,
           .width = width,
           .out_h = room_h / stride.height + 1,
           .out_w = room_w / stride.width + 1,
           .kernel_h = kernel.height,
           .kernel_w = kernel.width,
           .stride_h = stride.height,
           .stride_w = stride.width,
           .padding_h = padding.height,
           .padding_w = padding.width,
           .dilation_h = dilation.height,
           .dilation_w = dilation.width,
           .in = nullptr,
           .out = {},
           .fill = 0};
}

Shape Window::result_shape(std::int64_t channels) const {
  return joined(part(image_, 0, image_.size() - 3), {channels, call_.out_h, call_.out_w});
}

Tensor Window::unfold(const Tensor& planes, double fill) const {
  const Tensor source = packed(planes);
  WindowCall call = call_;
  call.planes = planes.numel() / (call.height * call.width);
  Tensor columns = allocate({{call.planes, pixels(), positions()}, planes.dtype(), planes.device()});
  call.in = data_of(source);
  call.out = {data_of(columns)};
  call.fill = fill;
  if (call.planes > 0) backend_of(planes.device()).unfold(call);
  return columns;
}

void Window::fold(Output planes, const Tensor& columns) const {
  const Tensor source = packed(columns);
  WindowCall call = call_;
  call.planes = columns.numel() / (pixels() * positions());
  call.in = data_of(source);
  call.out = planes;
  if (call.planes > 0) backend_of(columns.device()).fold(call);
}

}  // namespace ad::detail
