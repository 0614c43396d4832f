#include "ops/matrices.h"

#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad::detail {
namespace {

thread_local bool are_measured = false;

}  // namespace

MeasuredProducts::MeasuredProducts() : outer_(std::exchange(are_measured, !deterministic())) {}

MeasuredProducts::~MeasuredProducts() {
  are_measured = outer_;
}

Matrices::Matrices(const Tensor& x)
    : dtype_(x.dtype()),
      device_(x.device()),
      batch_(1),
      rows_(part(x.shape(), 0, x.dim() - 1).numel()),
      columns_(x.size(-1)) {
  if (!x.is_contiguous()) {
    const auto strides = reshaped_strides(x.shape(), x.strides(), {1, rows_, columns_});
    if (strides && adopt(x, *strides)) return;
    copy_ = packed(x);
  }
  layout_ = {data_of(copy_.defined() ? copy_ : x), false, columns_, 0};
}

Matrices::Matrices(const Tensor& x, const Shape& batch)
    : dtype_(x.dtype()), device_(x.device()), batch_(batch.numel()), rows_(x.size(-2)), columns_(x.size(-1)) {
  const Shape shape = joined(batch, {rows_, columns_});
  const auto adopts = [&](const Tensor& source) {
    const Tensor whole = expand(source, shape);
    const auto strides = reshaped_strides(shape, whole.strides(), {batch_, rows_, columns_});
    return strides && adopt(whole, *strides);
  };
  if (shape.numel() == 0 || adopts(x)) return;
  copy_ = packed(x);
  if (adopts(copy_)) return;
  copy_ = packed(expand(copy_, shape));
  adopts(copy_);
}

// `strides` are those of [batch, rows, columns]. That of a dimension of size 1 means nothing.
bool Matrices::adopt(const Tensor& x, const Shape& strides) {
  const std::int64_t batch_stride = batch_ == 1 ? 0 : strides[0];
  if ((columns_ == 1 || strides[2] == 1) && (rows_ == 1 || strides[1] >= columns_)) {
    layout_ = {data_of(x), false, rows_ == 1 ? columns_ : strides[1], batch_stride};
    return true;
  }
  if ((rows_ == 1 || strides[1] == 1) && (columns_ == 1 || strides[2] >= rows_)) {
    layout_ = {data_of(x), true, columns_ == 1 ? rows_ : strides[2], batch_stride};
    return true;
  }
  return false;
}

Matrices Matrices::transposed() const {
  Matrices result = *this;
  std::swap(result.rows_, result.columns_);
  result.layout_.column_major = !layout_.column_major;
  return result;
}

ProductCall product_call(Output out, const Matrices& a, const Matrices& b, const Tensor& bias) {
  return {a.dtype_,  a.batch_,  a.rows_,       b.columns_, a.columns_,
          a.layout_, b.layout_, data_of(bias), out,        are_measured};
}

void multiply(Output out, const Matrices& a, const Matrices& b, const Tensor& bias) {
  const std::int64_t rows = a.batch_ * a.rows_;
  if (rows == 0 || b.columns_ == 0) return;
  Backend& backend = backend_of(a.device_);
  if (a.columns_ > 0) return backend.product(product_call(out, a, b, bias));
  MapCall call{};
  call.formula = bias.defined() ? Formula::kCopy : Formula::kFill;
  call.input_dtype = call.output_dtype = a.dtype_;
  call.rank = 2;
  call.sizes[0] = rows;
  call.sizes[1] = call.out_strides[0] = b.columns_;
  call.out_strides[1] = call.input_strides[0][1] = 1;
  call.inputs[0] = data_of(bias);
  call.out = out;
  backend.map(call);
}

void add_product(Tensor& adjoint, const Spec& spec, const Matrices& a, const Matrices& b) {
  Addition addition(adjoint, spec);
  multiply(addition.output(), a, b);
  addition.commit();
}

}  // namespace ad::detail
