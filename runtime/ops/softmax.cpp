// The softmax operators of normalize.h.
#include "ad/ops/normalize.h"
#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"

namespace ad {

using namespace detail;

namespace {

bool is_last(int dim, const Tensor& x) {
  return wrap_dim(dim, x.shape()) >= x.dim() - 1;
}

// Swaps `dim` with the last dimension, and so undoes itself.
Tensor swapped(const Tensor& x, int dim) {
  return is_last(dim, x) ? x : transpose(x, dim, -1);
}

SoftmaxCall softmax_call(bool logarithm, const Tensor& rows, Output out) {
  const std::int64_t width = rows.dim() == 0 ? 1 : rows.size(-1);
  return {logarithm, rows.dtype(), rows.numel() / width, width, data_of(rows), nullptr, out};
}

Tensor normalized(bool logarithm, const Tensor& x, int dim) {
  require_floating("the operand", x);
  const Tensor rows = packed(swapped(x, dim));
  const Tensor result = allocate(spec_of(rows));
  if (x.numel() > 0) backend_of(x.device()).softmax(softmax_call(logarithm, rows, {data_of(result)}));
  return swapped(result, dim);
}

void softmax_rule(bool logarithm, int dim, const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  require_spec("d_result", d_result, spec_of(result));
  const Tensor rows = packed(swapped(result, dim));
  const Tensor d_rows = packed(swapped(d_result, dim));
  Tensor term;
  Addition addition(is_last(dim, result) ? d_x : term, spec_of(rows));
  if (rows.numel() > 0) {
    SoftmaxCall call = softmax_call(logarithm, rows, addition.output());
    call.d_result = data_of(d_rows);
    backend_of(rows.device()).softmax_backward(call);
  }
  addition.commit();
  if (term.defined()) accumulate(d_x, swapped(term, dim));
}

}  // namespace

Tensor softmax(const Tensor& x, int dim) {
  Operator record("softmax", x);
  Tensor result = normalized(false, x, dim);
  return record(result, softmax_backward, dim, result);
}

void softmax_backward(int dim, const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  softmax_rule(false, dim, result, d_result, d_x);
}

Tensor log_softmax(const Tensor& x, int dim) {
  Operator record("log_softmax", x);
  Tensor result = normalized(true, x, dim);
  return record(result, log_softmax_backward, dim, result);
}

void log_softmax_backward(int dim, const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  softmax_rule(true, dim, result, d_result, d_x);
}

}  // namespace ad
