// Images to columns and back, for convolution and pooling. A thread owns one output, so nothing races.
#include "cuda/cuda_backend.h"
#include "cuda/element.cuh"
#include "cuda/launch.cuh"

namespace ad::detail::cuda {
namespace {

// A thread copies the whole window of one output position.
template <class T>
__global__ void __launch_bounds__(kBlock)
    unfold_windows(Predecessor predecessor, const WindowCall call, Divisor by_out_w, Divisor by_out_h) {
  predecessor.wait();
  int64_t plane = thread_number();
  const int64_t x = by_out_w.peel(plane);
  const int64_t y = by_out_h.peel(plane);
  if (plane >= call.planes) return;
  const int64_t positions = call.out_h * call.out_w;
  const T fill = static_cast<T>(static_cast<Wide<T>>(call.fill));
  const T* image = static_cast<const T*>(call.in) + plane * call.height * call.width;
  T* out =
      static_cast<T*>(call.out.data) + plane * call.kernel_h * call.kernel_w * positions + y * call.out_w + x;
  for (int64_t i = 0; i < call.kernel_h; ++i) {
    const int64_t row = y * call.stride_h - call.padding_h + i * call.dilation_h;
    for (int64_t j = 0; j < call.kernel_w; ++j, out += positions) {
      const int64_t column = x * call.stride_w - call.padding_w + j * call.dilation_w;
      const bool inside = row >= 0 && row < call.height && column >= 0 && column < call.width;
      *out = inside ? image[row * call.width + column] : fill;
    }
  }
}

// The output position whose window starts at `start`, or -1.
__device__ int64_t window_at(int64_t start, const Divisor& by_stride, int64_t positions) {
  return start >= 0 && by_stride.peel(start) == 0 && start < positions ? start : -1;
}

struct FoldDivisors {
  Divisor width, height, stride_w, stride_h;
};

template <class T>
__global__ void __launch_bounds__(kBlock)
    fold_windows(Predecessor predecessor, const WindowCall call, const FoldDivisors by) {
  predecessor.wait();
  int64_t plane = thread_number();
  const int64_t column = by.width.peel(plane);
  const int64_t row = by.height.peel(plane);
  if (plane >= call.planes) return;
  Pack<Wide<T>, 1> sum{};
  for (int64_t i = 0; i < call.kernel_h; ++i) {
    const int64_t y = window_at(row + call.padding_h - i * call.dilation_h, by.stride_h, call.out_h);
    if (y < 0) continue;
    for (int64_t j = 0; j < call.kernel_w; ++j) {
      const int64_t x = window_at(column + call.padding_w - j * call.dilation_w, by.stride_w, call.out_w);
      const int64_t tap = (plane * call.kernel_h + i) * call.kernel_w + j;
      if (x >= 0) sum[0] += load<1, T>(call.in, (tap * call.out_h + y) * call.out_w + x)[0];
    }
  }
  store<T>(call.out, thread_number(), sum);
}

}  // namespace

void CudaBackend::unfold(const WindowCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_threads("unfold", unfold_windows<T>, call.planes * call.out_h * call.out_w, call,
                   Divisor(call.out_w), Divisor(call.out_h));
  });
}

void CudaBackend::fold(const WindowCall& call) {
  const FoldDivisors by{Divisor(call.width), Divisor(call.height), Divisor(call.stride_w),
                        Divisor(call.stride_h)};
  visit_real(call.dtype, [&]<class T>(T) {
    launch_threads("fold", fold_windows<T>, call.planes * call.height * call.width, call, by);
  });
}

}  // namespace ad::detail::cuda
