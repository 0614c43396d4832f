#include "ad/ops/activation.h"

#include <limits>

#include "backend/random.h"
#include "graph/replayed.h"
#include "ops/operator.h"
#include "ops/unary.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

// out += x, dropped out. The derivative is the same map.
void add_dropped(Tensor& out, const Tensor& x, double p, std::uint64_t seed) {
  require_floating("the operand", x);
  if (p != p || p < 0 || p > 1) fail({"the probability must be between 0 and 1, but is ", p});
  if (p == 0) return accumulate(out, x);
  refuse_if_replayed(x.device(), "mask");
  const Tensor source = packed(x);
  Addition addition(out, spec_of(x));
  if (x.numel() > 0) {
    backend_of(x.device())
        .dropout({x.dtype(), x.numel(), data_of(source), addition.output(), random_bits(seed, 0),
                  static_cast<std::uint64_t>(p * 0x1p32), p < 1 ? 1 / (1 - p) : 0});
  }
  addition.commit();
}

}  // namespace

Tensor tanh(const Tensor& x) {
  Operator record("tanh", x);
  Tensor result = evaluate({kTanh, real(x)});
  return record(result, tanh_backward, result);
}

void tanh_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kTanhBackward, result, d_result, d_x);
}

Tensor sigmoid(const Tensor& x) {
  Operator record("sigmoid", x);
  Tensor result = evaluate({kSigmoid, real(x)});
  return record(result, sigmoid_backward, result);
}

void sigmoid_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kSigmoidBackward, result, d_result, d_x);
}

Tensor relu(const Tensor& x) {
  Operator record("relu", x);
  Tensor result = x.is_floating_point() ? evaluate({kClamp, x, 0, std::numeric_limits<double>::infinity()})
                                        : evaluate({kMaximum, x, filled({{}, x.dtype(), x.device()}, 0)});
  return record(result, relu_backward, result);
}

void relu_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kReluBackward, result, d_result, d_x);
}

Tensor silu(const Tensor& x) {
  Operator record("silu", x);
  return record(evaluate({kSilu, x}), silu_backward, x);
}

void silu_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kSiluBackward, x, d_result, d_x);
}

Tensor gelu(const Tensor& x, Gelu approximate) {
  Operator record("gelu", x);
  return record(evaluate({approximate == Gelu::kTanh ? kGeluTanh : kGelu, x}), gelu_backward, x, approximate);
}

void gelu_backward(const Tensor& x, Gelu approximate, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, approximate == Gelu::kTanh ? kGeluTanhBackward : kGeluBackward, x, d_result, d_x);
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  Operator record("leaky_relu", x);
  return record(evaluate({kLeakyRelu, x, negative_slope}), leaky_relu_backward, x, negative_slope);
}

void leaky_relu_backward(const Tensor& x, double negative_slope, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kLeakyReluBackward, x, d_result, d_x, negative_slope);
}

Tensor elu(const Tensor& x, double alpha) {
  Operator record("elu", x);
  return record(evaluate({kElu, x, alpha}), elu_backward, x, alpha);
}

void elu_backward(const Tensor& x, double alpha, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kEluBackward, x, d_result, d_x, alpha);
}

Tensor softplus(const Tensor& x, double beta, double threshold) {
  Operator record("softplus", x);
  return record(evaluate({kSoftplus, x, beta, threshold}), softplus_backward, x, beta, threshold);
}

void softplus_backward(const Tensor& x, double beta, double threshold, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kSoftplusBackward, x, d_result, d_x, beta, threshold);
}

Tensor dropout(const Tensor& x, double p, std::uint64_t seed) {
  Operator record("dropout", x);
  Tensor result;
  add_dropped(result, x, p, seed);
  return record(result, dropout_backward, p, seed);
}

void dropout_backward(double p, std::uint64_t seed, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_dropped(d_x, d_result, p, seed);
}

}  // namespace ad
