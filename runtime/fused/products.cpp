// The products of ad/fused.h.
#include "ad/fused.h"
#include "ad/ops/activation.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/product.h"
#include "backend/fused_kernels.h"
#include "fused/operands.h"
#include "ops/addition.h"
#include "ops/matrices.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"

namespace ad::fused {

using namespace detail;

namespace {

Spec linear_spec(const Tensor& x, const Tensor& weight) {
  return {with_item(x.shape(), x.dim() - 1, weight.size(0)), x.dtype(), x.device()};
}

bool is_packed_as(const Tensor& x, const Spec& spec) {
  return x.shape() == spec.shape && x.dtype() == spec.dtype && x.device() == spec.device && x.is_contiguous();
}

bool try_linear(FusedKernels& kernels, Output out, const Tensor& x, const Tensor& weight, const Tensor& bias,
                const Epilogue& epilogue) {
  const Matrices left(x);
  const Matrices right = Matrices(weight).transposed();
  const Tensor row = bias.defined() ? packed(bias) : Tensor();
  return kernels.product(product_call(out, left, right, row), epilogue);
}

// Takes the addend's part, and returns the adjoint of the product that it was added to.
Tensor product_adjoint(const Spec& product, const Spec& addend, const Tensor& d_result, Adjoint d_addend) {
  if (!addend.defined) return d_result;
  Tensor d_product;
  add_backward(addend, product, d_result, d_addend, d_product);
  return d_product;
}

// Empty if the backend declines.
Tensor try_hidden_adjoint(const Tensor& hidden, const Tensor& weight, const Tensor& d_result,
                          const Spec& bias, Adjoint& d_bias) {
  FusedKernels* kernels = kernels_for_linear(hidden, weight, {});
  if (kernels == nullptr || !hidden.is_contiguous()) return {};
  const Scope scope("feed_forward_backward");
  Tensor d_hidden = allocate(spec_of(hidden));
  const Matrices left(d_result);
  const Matrices right(weight);
  const ProductCall call = product_call({data_of(d_hidden)}, left, right);
  const Epilogue epilogue{Epilogue::Kind::kGeluBackward, data_of(hidden)};
  if (wants(d_bias, bias)) {
    const Tensor sums =
        allocate({{(call.m - 1) / Epilogue::kRowsInSum + 1, call.n}, kFloat32, hidden.device()});
    if (kernels->product(call, {epilogue.kind, epilogue.hidden, data_of(sums)})) {
      add_reduced(std::exchange(d_bias, unused), bias, sums);
      return d_hidden;
    }
  }
  return kernels->product(call, epilogue) ? d_hidden : Tensor();
}

// The adjoint of `hidden`, where `d_result` is that of linear(gelu(hidden), weight). If it also adds that of
// the bias in `hidden`, it sets `d_bias` to unused.
Tensor hidden_adjoint(const Tensor& hidden, const Tensor& weight, const Tensor& d_result, const Spec& bias,
                      Adjoint& d_bias) {
  Tensor d_hidden = try_hidden_adjoint(hidden, weight, d_result, bias, d_bias);
  if (d_hidden.defined()) return d_hidden;
  Tensor d_activated;
  linear_input_backward(weight, d_result, d_activated);
  gelu_backward(hidden, Gelu::kTanh, d_activated, d_hidden);
  return d_hidden;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const MeasuredProducts measured;
  return ad::matmul(a, b);
}

void matmul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  const MeasuredProducts measured;
  ad::matmul_backward(a, b, d_result, d_a, d_b);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& addend) {
  const MeasuredProducts measured;
  if (!addend.defined()) return ad::linear(x, weight, bias);
  FusedKernels* kernels = kernels_for_linear(x, weight, bias);
  if (kernels == nullptr || MarkAccess::of(addend) || !is_packed_as(addend, linear_spec(x, weight)))
    return addend + ad::linear(x, weight, bias);
  const Scope scope("linear");
  Tensor result = allocate(spec_of(addend));
  const Output sum{data_of(result), data_of(addend)};
  if (!bias.defined()) {
    multiply(sum, Matrices(x), Matrices(weight).transposed());
  } else if (!try_linear(*kernels, sum, x, weight, bias, {})) {
    evaluate_into(result, {Formula::kAdd, addend, bias});
    multiply({sum.data, sum.data}, Matrices(x), Matrices(weight).transposed());
  }
  return result;
}

void linear_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Spec& addend,
                     const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias,
                     Adjoint d_addend) {
  if (!d_result.defined()) return;
  const MeasuredProducts measured;
  const Tensor d_product = product_adjoint(linear_spec(x, weight), addend, d_result, d_addend);
  ad::linear_backward(x, weight, bias, d_product, d_x, d_weight, d_bias);
}

Tensor linear_relu(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const MeasuredProducts measured;
  if (FusedKernels* kernels = kernels_for_linear(x, weight, bias)) {
    const Scope scope(__func__);
    Tensor result = allocate(linear_spec(x, weight));
    if (try_linear(*kernels, {data_of(result)}, x, weight, bias, {Epilogue::Kind::kRelu})) return result;
  }
  return relu(ad::linear(x, weight, bias));
}

void linear_relu_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Tensor& result,
                          const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  const MeasuredProducts measured;
  Tensor d_product;
  relu_backward(result, d_result, d_product);
  ad::linear_backward(x, weight, bias, d_product, d_x, d_weight, d_bias);
}

Tensor feed_forward(const Tensor& x, const Tensor& weight_1, const Tensor& bias_1, const Tensor& weight_2,
                    const Tensor& bias_2, const Tensor& addend) {
  FeedForwardSaved saved;
  return feed_forward(x, weight_1, bias_1, weight_2, bias_2, addend, saved);
}

Tensor feed_forward(const Tensor& x, const Tensor& weight_1, const Tensor& bias_1, const Tensor& weight_2,
                    const Tensor& bias_2, const Tensor& addend, FeedForwardSaved& saved) {
  const MeasuredProducts measured;
  saved = {};
  if (FusedKernels* kernels = kernels_for_linear(x, weight_1, bias_1)) {
    const Scope scope(__func__);
    saved = {allocate(linear_spec(x, weight_1)), allocate(linear_spec(x, weight_1))};
    if (!try_linear(*kernels, {data_of(saved.activated)}, x, weight_1, bias_1,
                    {Epilogue::Kind::kGelu, data_of(saved.hidden)}))
      saved = {};
  }
  if (!saved.hidden.defined()) {
    saved.hidden = ad::linear(x, weight_1, bias_1);
    saved.activated = gelu(saved.hidden, Gelu::kTanh);
  }
  return linear(saved.activated, weight_2, bias_2, addend);
}

void feed_forward_backward(const Tensor& x, const Tensor& weight_1, const Spec& bias_1,
                           const Tensor& weight_2, const Spec& bias_2, const Spec& addend,
                           FeedForwardSaved saved, const Tensor& d_result, Adjoint d_x, Adjoint d_weight_1,
                           Adjoint d_bias_1, Adjoint d_weight_2, Adjoint d_bias_2, Adjoint d_addend) {
  if (!d_result.defined()) return;
  const MeasuredProducts measured;
  const Tensor d_product =
      product_adjoint(linear_spec(saved.activated, weight_2), addend, d_result, d_addend);
  ad::linear_backward(take(saved.activated), weight_2, bias_2, d_product, unused, d_weight_2, d_bias_2);
  if (!d_x && !d_weight_1 && !d_bias_1) return;
  const Tensor d_hidden = hidden_adjoint(take(saved.hidden), weight_2, d_product, bias_1, d_bias_1);
  ad::linear_backward(x, weight_1, bias_1, d_hidden, d_x, d_weight_1, d_bias_1);
}

}  // namespace ad::fused
