// The layer and RMS norms of normalize.h.
#include <limits>

#include "ad/ops/normalize.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

Tensor packed_if_defined(const Tensor& x) {
  return x.defined() ? packed(x) : Tensor();
}

// Contiguous operands, cut into rows of the last `dims` dimensions.
struct Rows {
  Rows(const Tensor& input, const Tensor& scale, int dims) {
    require_floating("x", input);
    if (dims < 1 || dims > input.dim()) fail({"x, ", input, ", has no rows of ", dims, " dimensions"});
    row = {part(input.shape(), input.dim() - dims, input.dim()), input.dtype(), input.device()};
    count = part(input.shape(), 0, input.dim() - dims).numel();
    if (scale.defined()) require_spec("the weight", scale, row);
    x = packed(input);
    weight = packed_if_defined(scale);
  }

  Spec statistics() const { return {{count, 2}, accumulation_dtype(row.dtype), row.device}; }

  NormCall call(bool centered, const NormSaved& saved) const {
    NormCall call{};
    call.centered = centered;
    call.dtype = row.dtype;
    call.rows = count;
    call.width = row.shape.numel();
    call.x = data_of(x);
    call.weight = data_of(weight);
    call.statistics = data_of(saved.statistics);
    return call;
  }

  Spec row;
  std::int64_t count;
  Tensor x;
  Tensor weight;
};

Tensor normalize(bool centered, const Tensor& x, const Tensor& weight, const Tensor& bias, double eps,
                 NormSaved& saved) {
  const Tensor& parameter = weight.defined() ? weight : bias;
  saved.dims = parameter.defined() ? parameter.dim() : 1;
  const Rows rows(x, weight, saved.dims);
  if (bias.defined()) require_spec("the bias", bias, rows.row);
  const Tensor shift = packed_if_defined(bias);
  saved.statistics = allocate(rows.statistics());
  Tensor result = allocate(spec_of(x));
  NormCall call = rows.call(centered, saved);
  call.bias = data_of(shift);
  call.eps = eps;
  call.result = data_of(result);
  if (x.numel() > 0) backend_of(x.device()).norm(call);
  return result;
}

bool are_one(Adjoint a, Adjoint b) {
  return a && b && &*a == &*b;
}

void norm_rule(bool centered, const Tensor& x, const Tensor& weight, const NormSaved& saved,
               const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  require_spec("d_result", d_result, spec_of(x));
  const Rows rows(x, weight, saved.dims);
  require_spec("the saved statistics", saved.statistics, rows.statistics());
  if (!weight.defined()) d_weight = unused;
  if (x.numel() == 0) {
    if (d_x) make_writable(*d_x, spec_of(x));
    if (d_weight) make_writable(*d_weight, rows.row);
    if (d_bias) make_writable(*d_bias, rows.row);
    return;
  }
  // A row of one element is its own mean. The kernel would magnify its rounding errors by 1 / sqrt(eps).
  if (d_x && centered && rows.row.shape.numel() == 1) {
    make_writable(*d_x, spec_of(x));
    d_x = unused;
  }
  if (!d_x && !d_weight && !d_bias) return;

  // One kernel writes all three, so an adjoint that was passed twice takes its second term afterwards.
  Tensor weight_term;
  Tensor bias_term;
  Addition into_x(d_x, spec_of(x));
  Addition into_weight(are_one(d_weight, d_x) ? weight_term : d_weight, rows.row);
  Addition into_bias(are_one(d_bias, d_x) || are_one(d_bias, d_weight) ? bias_term : d_bias, rows.row);
  const Tensor seed = packed(d_result);
  NormCall call = rows.call(centered, saved);
  call.d_result = data_of(seed);
  call.d_x = into_x.output();
  call.d_weight = into_weight.output();
  call.d_bias = into_bias.output();
  backend_of(x.device()).norm_backward(call);
  into_x.commit();
  into_weight.commit();
  into_bias.commit();
  if (weight_term.defined()) accumulate(*d_weight, take(weight_term));
  if (bias_term.defined()) accumulate(*d_bias, take(bias_term));
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  NormSaved saved;
  return layer_norm_forward(x, weight, bias, eps, saved);
}

Tensor layer_norm_forward(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps,
                          NormSaved& saved) {
  Operator record("layer_norm", x, weight, bias);
  Tensor result = normalize(true, x, weight, bias, eps, saved);
  return record(result, layer_norm_backward, x, weight, bias, saved);
}

void layer_norm_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const NormSaved& saved,
                         const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  norm_rule(true, x, weight, saved, d_result, d_x, d_weight, bias.defined ? d_bias : unused);
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double eps) {
  NormSaved saved;
  return rms_norm_forward(x, weight, eps, saved);
}

Tensor rms_norm_forward(const Tensor& x, const Tensor& weight, double eps, NormSaved& saved) {
  Operator record("rms_norm", x, weight);
  if (eps < 0) {
    eps = x.dtype() == kFloat64 ? std::numeric_limits<double>::epsilon()
                                : std::numeric_limits<float>::epsilon();
  }
  Tensor result = normalize(false, x, weight, {}, eps, saved);
  return record(result, rms_norm_backward, x, weight, saved);
}

void rms_norm_backward(const Tensor& x, const Tensor& weight, const NormSaved& saved, const Tensor& d_result,
                       Adjoint d_x, Adjoint d_weight) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  norm_rule(false, x, weight, saved, d_result, d_x, d_weight, unused);
}

}  // namespace ad
