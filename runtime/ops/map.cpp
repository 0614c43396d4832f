#include "ops/map.h"

#include <algorithm>

#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"
#include "tensor/observer.h"

namespace ad::detail {
namespace {

Domain domain_of(Formula formula) {
  return visit_formula(formula, [](auto functor) { return decltype(functor)::kDomain; });
}

// The stride of `input` along dimension `d` of a broadcast to `rank` dimensions.
std::int64_t broadcast_stride(const TensorBody& input, int rank, int d) {
  const int own = d - (rank - input.spec.shape.size());
  return own < 0 || input.spec.shape[own] == 1 ? 0 : input.strides[own];
}

// Sorts the dimensions by the output's strides, and merges those that every operand walks as one.
void describe_box(MapCall& call, const TensorBody& out, const Expression& expression) {
  const Shape& shape = out.spec.shape;
  call.rank = 0;
  for (const std::int64_t dim : stride_order(out.strides)) {
    const int d = static_cast<int>(dim);
    if (shape[d] == 1) continue;
    const int last = call.rank - 1;
    bool merges = last >= 0 && call.out_strides[last] == out.strides[d] * shape[d];
    std::int64_t strides[3];
    for (int i = 0; i < expression.count; ++i) {
      strides[i] = broadcast_stride(TensorAccess::body(*expression.inputs[i]), shape.size(), d);
      merges = merges && call.input_strides[i][last] == strides[i] * shape[d];
    }
    const int place = merges ? last : call.rank++;
    call.sizes[place] = merges ? call.sizes[last] * shape[d] : shape[d];
    call.out_strides[place] = out.strides[d];
    for (int i = 0; i < expression.count; ++i) call.input_strides[i][place] = strides[i];
  }
}

int kind_of(DType dtype) {
  if (is_floating_point(dtype)) return 2;
  return dtype == kBool ? 0 : 1;
}

}  // namespace

Spec Expression::spec() const {
  const Domain domain = domain_of(formula);
  const Tensor& last = *inputs[count - 1];
  Spec result = spec_of(*inputs[0]);
  for (int i = 0; i < count; ++i) {
    const Tensor& input = *inputs[i];
    require_same_device(input, last);
    if (input.dtype() != last.dtype() && (i > 0 || domain != Domain::kSelect)) {
      fail({"the operands must have one dtype, but are ", input, " and ", last});
    }
    if (input.shape() != result.shape) result.shape = broadcast_shapes(result.shape, input.shape());
  }
  if (domain == Domain::kReal) require_floating("the operand", last);
  result.dtype = domain == Domain::kCompare ? kBool : last.dtype();
  return result;
}

Shape Expression::strides(const Shape& shape) const {
  for (int i = 0; i < count; ++i) {
    const Tensor& input = *inputs[i];
    if (input.shape() != shape) continue;
    if (input.is_contiguous()) break;
    if (!is_expanded(shape, input.strides())) return strides_like(shape, shape, input.strides());
  }
  return contiguous_strides(shape);
}

Tensor evaluate(const Expression& expression) {
  const Spec spec = expression.spec();
  Tensor result = allocate(spec, expression.strides(spec.shape));
  evaluate_into(result, expression);
  return result;
}

void evaluate_into(const Tensor& out, const Expression& expression, const void* addend) {
  const TensorBody& body = TensorAccess::body(out);
  if (body.numel == 0) return;
  note_writing(out);
  MapCall call{};
  call.formula = expression.formula;
  call.output_dtype = body.spec.dtype;
  call.input_dtype =
      expression.count > 0 ? expression.inputs[expression.count - 1]->dtype() : body.spec.dtype;
  call.out = {body.data, addend};
  call.p = expression.p;
  call.q = expression.q;
  call.rank = 1;
  call.sizes[0] = body.numel;
  call.out_strides[0] = 1;
  bool is_flat = body.contiguous;
  for (int i = 0; i < expression.count; ++i) {
    const TensorBody& input = TensorAccess::body(*expression.inputs[i]);
    call.inputs[i] = input.data;
    call.input_strides[i][0] = 1;
    is_flat = is_flat && input.contiguous && input.numel == body.numel;
  }
  if (!is_flat) describe_box(call, body, expression);
  backend_of(body.spec.device).map(call);
}

void copy_into(const Tensor& out, const Tensor& source) {
  evaluate_into(out, {Formula::kCopy, source});
}

void fill(const Tensor& out, double value) {
  if (out.dtype() == kBool) {
    value = value != 0 ? 1 : 0;
  } else if (!out.is_floating_point()) {
    const double limit = out.dtype() == kInt32 ? 0x1p31 : 0x1p63;
    if (value != value || value < -limit || value >= limit) fail({value, " does not fit in ", out.dtype()});
    value = std::trunc(value);
  }
  evaluate_into(out, {Formula::kFill, value});
}

Tensor filled(const Spec& spec, double value) {
  Tensor result = allocate(spec);
  fill(result, value);
  return result;
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor result = allocate({x.shape(), dtype, x.device()}, strides_like(x.shape(), x.shape(), x.strides()));
  copy_into(result, x);
  return result;
}

Tensor packed(const Tensor& x) {
  return packed(x, x.dtype());
}

Tensor packed(const Tensor& x, DType dtype) {
  if (x.is_contiguous() && x.dtype() == dtype) return x;
  Tensor result = allocate({x.shape(), dtype, x.device()});
  copy_into(result, x);
  return result;
}

Tensor real(const Tensor& x) {
  return x.is_floating_point() ? x : cast(x, default_dtype());
}

DType promoted(DType a, DType b) {
  if (std::min(a, b) == kFloat16 && std::max(a, b) == kBFloat16) return kFloat32;
  return std::max(a, b);
}

DType promoted(const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 && b.dim() > 0 && kind_of(a.dtype()) <= kind_of(b.dtype())) return b.dtype();
  if (b.dim() == 0 && a.dim() > 0 && kind_of(b.dtype()) <= kind_of(a.dtype())) return a.dtype();
  return promoted(a.dtype(), b.dtype());
}

Tensor evaluate_as(DType dtype, Formula formula, const Tensor& a, const Tensor& b) {
  if (a.dtype() == dtype && b.dtype() == dtype) return evaluate({formula, a, b});
  return evaluate({formula, cast(a, dtype), cast(b, dtype)});
}

bool is_whole(double value) {
  return std::abs(value) < 0x1p63 && value == std::trunc(value);
}

}  // namespace ad::detail
