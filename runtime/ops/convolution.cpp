#include "ad/ops/convolution.h"

#include <algorithm>

#include "ad/ops/product.h"
#include "ad/ops/slice.h"
#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/matrices.h"
#include "ops/operator.h"
#include "ops/reduction.h"
#include "ops/window.h"
#include "tensor/body.h"

namespace ad {

using namespace detail;

namespace {

// Columns are many times the size of their images, so a batch goes in parts of about this many elements.
constexpr std::int64_t kColumnBudget = std::int64_t{1} << 24;

Window checked_window(const Tensor& x, const Tensor& weight, const Conv2dOptions& options) {
  require_same_type("x", x, "the weight", weight);
  if (x.dim() < 3 || weight.dim() != 4 || options.groups < 1 || x.size(-3) % options.groups != 0 ||
      weight.size(0) % options.groups != 0 || x.size(-3) / options.groups != weight.size(1)) {
    fail({"x of shape ", x.shape(), " does not fit a weight of shape ", weight.shape(), " in ",
          options.groups, " groups; they must be [N, C, H, W] and [out, C / groups, height, width]"});
  }
  return {x, {weight.size(2), weight.size(3)}, options.stride, options.padding, options.dilation};
}

// A convolution as one product for each image and group: filters [outputs, depth] by columns [depth,
// positions].
struct Convolution {
  Convolution(const Tensor& x, const Tensor& weight, const Conv2dOptions& options)
      : window(checked_window(x, weight, options)),
        images(x.dim() == 3 ? unsqueeze(x, 0) : x),
        groups(options.groups),
        outputs(weight.size(0) / groups),
        depth(weight.size(1) * window.pixels()),
        filters(reshape(weight, {groups, outputs, depth})),
        result(window.result_shape(weight.size(0)), x.dtype(), x.device()) {}

  // Calls `visit(start, count)` for each part of the batch.
  template <class Visit>
  void for_each_part(Visit visit) const {
    const std::int64_t per_image = groups * depth * std::max(window.positions(), outputs);
    const std::int64_t step = std::max<std::int64_t>(1, kColumnBudget / std::max<std::int64_t>(1, per_image));
    for (std::int64_t start = 0; start < images.size(0); start += step) {
      visit(start, std::min(step, images.size(0) - start));
    }
  }

  Tensor columns(std::int64_t start, std::int64_t count) const {
    return reshape(window.unfold(narrow(images, 0, start, count), 0),
                   {count, groups, depth, window.positions()});
  }

  Tensor grouped(const Tensor& like_result) const {
    return reshape(like_result, {images.size(0), groups, outputs, window.positions()});
  }

  Window window;
  Tensor images;
  std::int64_t groups, outputs, depth;
  Tensor filters;
  Spec result;
};

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const Conv2dOptions& options) {
  Operator record("conv2d", x, weight, bias);
  const Convolution convolution(x, weight, options);
  if (bias.defined()) require_spec("the bias", bias, {weight.size(0), x.dtype(), x.device()});
  Tensor result = allocate(convolution.result);
  convolution.for_each_part([&](std::int64_t start, std::int64_t count) {
    const Shape batch = {count, convolution.groups};
    const Tensor out = narrow(convolution.grouped(result), 0, start, count);
    if (bias.defined()) copy_into(out, reshape(bias, {convolution.groups, convolution.outputs, 1}));
    multiply({data_of(out), bias.defined() ? data_of(out) : nullptr}, Matrices(convolution.filters, batch),
             Matrices(convolution.columns(start, count), batch));
  });
  return record(result, conv2d_backward, x, weight, bias, options);
}

void conv2d_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Conv2dOptions& options,
                     const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Convolution convolution(x, weight, options);
  require_spec("d_result", d_result, convolution.result);
  const Tensor seed = convolution.grouped(packed(d_result));
  if (d_x) {
    const Tensor d_images = allocate(spec_of(convolution.images));
    convolution.for_each_part([&](std::int64_t start, std::int64_t count) {
      convolution.window.fold({data_of(narrow(d_images, 0, start, count))},
                              matmul(transpose(convolution.filters, 1, 2), narrow(seed, 0, start, count)));
    });
    accumulate(*d_x, reshape(d_images, x.shape()));
  }
  if (d_weight) {
    const Tensor& filters = convolution.filters;
    Tensor d_filters = filled({filters.shape(), accumulation_dtype(x.dtype()), x.device()}, 0);
    convolution.for_each_part([&](std::int64_t start, std::int64_t count) {
      add_reduced(d_filters, d_filters,
                  matmul(narrow(seed, 0, start, count), transpose(convolution.columns(start, count), 2, 3)));
    });
    accumulate(*d_weight, cast(reshape(d_filters, weight.shape()), x.dtype()));
  }
  if (wants(d_bias, bias)) {
    accumulate(*d_bias,
               reshape(reduce(Reducer::kSum, seed, dim_set({0, 3}, seed.shape()), false), bias.shape));
  }
}

}  // namespace ad
