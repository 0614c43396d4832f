// Images to columns and back.
#include <algorithm>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

std::int64_t plane_size(const WindowCall& call) {
  return call.height * call.width;
}

std::int64_t columns_size(const WindowCall& call) {
  return call.kernel_h * call.kernel_w * call.out_h * call.out_w;
}

// Calls `visit(column, pixel, count)` for each run of a plane's columns that lies inside the image. The run's
// pixels are stride_w apart.
template <class Visit>
void for_each_run(const WindowCall& call, Visit visit) {
  for (std::int64_t i = 0; i < call.kernel_h; ++i) {
    for (std::int64_t j = 0; j < call.kernel_w; ++j) {
      const std::int64_t left = j * call.dilation_w - call.padding_w;
      const std::int64_t begin = left < 0 ? divide_up(-left, call.stride_w) : 0;
      const std::int64_t end = std::min(call.out_w, divide_up(call.width - left, call.stride_w));
      for (std::int64_t y = 0; y < call.out_h && begin < end; ++y) {
        const std::int64_t row = y * call.stride_h - call.padding_h + i * call.dilation_h;
        if (row < 0 || row >= call.height) continue;
        visit(((i * call.kernel_w + j) * call.out_h + y) * call.out_w + begin,
              row * call.width + left + begin * call.stride_w, end - begin);
      }
    }
  }
}

}  // namespace

void CpuBackend::unfold(const WindowCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> in(call.dtype, call.in, call.planes * plane_size(call));
    const WideOutput<T> out(call.dtype, call.out, call.planes * columns_size(call));
    const std::int64_t stride = call.stride_w;
    parallel_each(call.planes, columns_size(call), [&](std::int64_t plane) {
      const T* image = in.data() + plane * plane_size(call);
      T* columns = out.data(plane * columns_size(call));
      if (call.padding_h > 0 || call.padding_w > 0)
        std::fill_n(columns, columns_size(call), static_cast<T>(call.fill));
      for_each_run(call, [&](std::int64_t column, std::int64_t pixel, std::int64_t count) {
        for (std::int64_t x = 0; x < count; ++x) columns[column + x] = image[pixel + x * stride];
      });
    });
    out.finish();
  });
}

void CpuBackend::fold(const WindowCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> in(call.dtype, call.in, call.planes * columns_size(call));
    const WideOutput<T> out(call.dtype, call.out, call.planes * plane_size(call));
    const std::int64_t stride = call.stride_w;
    parallel_each(call.planes, columns_size(call), [&](std::int64_t plane) {
      const T* columns = in.data() + plane * columns_size(call);
      T* image = out.data(plane * plane_size(call));
      const T* addend = out.addend(plane * plane_size(call));
      if (addend == nullptr) std::fill_n(image, plane_size(call), 0);
      if (addend != nullptr && addend != image) std::copy_n(addend, plane_size(call), image);
      for_each_run(call, [&](std::int64_t column, std::int64_t pixel, std::int64_t count) {
        for (std::int64_t x = 0; x < count; ++x) image[pixel + x * stride] += columns[column + x];
      });
    });
    out.finish();
  });
}

}  // namespace ad::detail::cpu
