// The pooling operators of convolution.h, as reductions over a window's columns.
#include <limits>

#include "ad/factories.h"
#include "ad/ops/convert.h"
#include "ad/ops/convolution.h"
#include "ad/ops/index.h"
#include "ad/ops/reduce.h"
#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/operator.h"
#include "ops/window.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

struct Pool {
  Pool(const Spec& x, Size2d kernel, Size2d stride, Size2d padding)
      : window(x, kernel, stride.height == 0 && stride.width == 0 ? kernel : stride, padding, 1),
        result(window.result_shape(x.shape[x.shape.size() - 3]), x.dtype, x.device),
        columns({part(x.shape, 0, x.shape.size() - 2).numel(), window.pixels(), window.positions()}, x.dtype,
                x.device) {
    if (2 * padding.height > kernel.height || 2 * padding.width > kernel.width) {
      fail({"the padding, ", Shape(padding.height, padding.width),
            ", must be at most half of the kernel's size, ", Shape(kernel.height, kernel.width)});
    }
  }

  // [planes, 1, positions]
  Tensor seed(const Tensor& d_result) const {
    require_spec("d_result", d_result, result);
    return reshape(d_result, with_item(columns.shape, 1, 1));
  }

  void add_columns(Tensor& d_x, const Spec& x, const Tensor& d_columns) const {
    Addition addition(d_x, x);
    window.fold(addition.output(), d_columns);
    addition.commit();
  }

  Window window;
  Spec result;
  Spec columns;
};

}  // namespace

Tensor max_pool2d(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding) {
  MaxPoolSaved saved;
  return max_pool2d_forward(x, kernel_size, stride, padding, saved);
}

Tensor max_pool2d_forward(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding,
                          MaxPoolSaved& saved) {
  Operator record("max_pool2d", x);
  const Pool pool(x, kernel_size, stride, padding);
  const Tensor columns = pool.window.unfold(x, -std::numeric_limits<double>::infinity());
  saved.positions = argmax(columns, 1, true);
  return record(reshape(gather(columns, 1, saved.positions), pool.result.shape), max_pool2d_backward, x,
                kernel_size, stride, padding, saved);
}

void max_pool2d_backward(const Spec& x, Size2d kernel_size, Size2d stride, Size2d padding,
                         const MaxPoolSaved& saved, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Pool pool(x, kernel_size, stride, padding);
  Tensor d_columns;
  gather_backward(pool.columns, 1, saved.positions, pool.seed(d_result), d_columns);
  pool.add_columns(d_x, x, d_columns);
}

Tensor detail::max_pool2d_pixels(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding) {
  const PauseRecording pause;
  MaxPoolSaved saved;
  max_pool2d_forward(x, kernel_size, stride, padding, saved);
  const Tensor plane = arange(x.size(-2) * x.size(-1), {kFloat64, x.device()});
  const Tensor pixels = expand(reshape(plane, {x.size(-2), x.size(-1)}), x.shape());
  const Pool pool(pixels, kernel_size, stride, padding);
  return reshape(to(gather(pool.window.unfold(pixels, 0), 1, saved.positions), kInt64), pool.result.shape);
}

Tensor avg_pool2d(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding) {
  Operator record("avg_pool2d", x);
  const Pool pool(x, kernel_size, stride, padding);
  return record(reshape(mean(pool.window.unfold(x, 0), 1), pool.result.shape), avg_pool2d_backward, x,
                kernel_size, stride, padding);
}

void avg_pool2d_backward(const Spec& x, Size2d kernel_size, Size2d stride, Size2d padding,
                         const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Pool pool(x, kernel_size, stride, padding);
  Tensor d_columns;
  mean_backward(pool.columns, 1, pool.seed(d_result), d_columns);
  pool.add_columns(d_x, x, d_columns);
}

}  // namespace ad
