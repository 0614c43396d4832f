#include "ad/ops/product.h"

#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/matrices.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

// The operands of a matmul, each with at least two dimensions.
struct Factors {
  Factors(const Tensor& a, const Tensor& b) {
    require_same_type("the left operand", a, "the right", b);
    require_floating("each operand", a);
    if (a.dim() == 0 || b.dim() == 0 || a.size(-1) != b.size(b.dim() == 1 ? 0 : -2)) {
      fail({"cannot multiply shapes ", a.shape(), " and ", b.shape()});
    }
    left = a.dim() == 1 ? unsqueeze(a, 0) : a;
    right = b.dim() == 1 ? unsqueeze(b, 1) : b;
    batch = broadcast_shapes(part(left.shape(), 0, left.dim() - 2), part(right.shape(), 0, right.dim() - 2));
    result = {batch, a.dtype(), a.device()};
    if (a.dim() > 1) result.shape.push_back(a.size(-2));
    if (b.dim() > 1) result.shape.push_back(b.size(-1));
  }

  // With one right matrix, the batch of left ones is a single tall matrix.
  Matrices matrices(const Tensor& x) const { return right.dim() == 2 ? Matrices(x) : Matrices(x, batch); }

  Tensor left;
  Tensor right;
  Shape batch;
  Spec result;
};

// adjoint += a b, summed over the dimensions along which the operand was broadcast.
void add_batched_product(Tensor& adjoint, const Tensor& operand, const Shape& product_shape,
                         const Matrices& a, const Matrices& b) {
  if (product_shape.numel() == operand.numel()) return add_product(adjoint, spec_of(operand), a, b);
  const Tensor product = allocate({product_shape, operand.dtype(), operand.device()});
  multiply({data_of(product)}, a, b);
  add_reduced(adjoint, spec_of(operand), product);
}

// adjoint += a b. That of a transposed view is made transposed, so that the weight's own is contiguous.
void add_weight_product(Tensor& adjoint, const Tensor& weight, const Matrices& a, const Matrices& b) {
  if (weight.dim() != 2 || weight.is_contiguous() || weight.stride(0) != 1)
    return add_product(adjoint, spec_of(weight), a, b);
  if (adjoint.defined()) require_spec("the adjoint", adjoint, spec_of(weight));
  Tensor flipped = adjoint.defined() ? transpose(take(adjoint), 0, 1) : Tensor();
  add_product(flipped, {{weight.size(1), weight.size(0)}, weight.dtype(), weight.device()}, b.transposed(),
              a.transposed());
  adjoint = transpose(flipped, 0, 1);
}

Spec linear_result(const Tensor& x, const Tensor& weight) {
  require_same_type("x", x, "the weight", weight);
  require_floating("x", x);
  if (x.dim() == 0 || weight.dim() != 2 || x.size(-1) != weight.size(1)) {
    fail({"x of shape ", x.shape(), " does not fit a weight of shape ", weight.shape(),
          "; they must be [..., in] and [out, in]"});
  }
  return {with_item(x.shape(), x.dim() - 1, weight.size(0)), x.dtype(), x.device()};
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  Operator record("matmul", a, b);
  const Factors factors(a, b);
  Tensor result = allocate(factors.result);
  multiply({data_of(result)}, factors.matrices(factors.left), factors.matrices(factors.right));
  return record(result, matmul_backward, a, b);
}

void matmul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Factors factors(a, b);
  require_spec("d_result", d_result, factors.result);
  const std::int64_t m = factors.left.size(-2);
  const std::int64_t k = factors.left.size(-1);
  const std::int64_t n = factors.right.size(-1);
  const Tensor seed_tensor = reshape(d_result, joined(factors.batch, {m, n}));
  const Matrices seed = factors.matrices(seed_tensor);
  if (d_a) {
    add_batched_product(*d_a, a, joined(factors.batch, {m, k}), seed,
                        factors.matrices(factors.right).transposed());
  }
  if (!d_b) return;
  const Matrices left = factors.matrices(factors.left);
  if (b.dim() > 2) {
    add_batched_product(*d_b, b, joined(factors.batch, {k, n}), left.transposed(), seed);
  } else {
    add_weight_product(*d_b, b, left.transposed(), seed);
  }
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  Operator record("linear", x, weight, bias);
  const Spec spec = linear_result(x, weight);
  if (bias.defined()) require_spec("the bias", bias, {weight.size(0), x.dtype(), x.device()});
  Tensor result = allocate(spec);
  multiply({data_of(result)}, Matrices(x), Matrices(weight).transposed(),
           bias.defined() ? packed(bias) : Tensor());
  return record(result, linear_backward, x, weight, bias);
}

void linear_backward(const Tensor& x, const Tensor& weight, const Spec& bias, const Tensor& d_result,
                     Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_spec("d_result", d_result, linear_result(x, weight));
  // First, while the cache still has the seed.
  add_reduced(d_bias, bias, d_result);
  const Matrices seed(d_result);
  if (d_x) add_product(*d_x, spec_of(x), seed, Matrices(weight));
  if (d_weight) add_weight_product(*d_weight, weight, seed.transposed(), Matrices(x));
}

void linear_input_backward(const Tensor& weight, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_same_type("d_result", d_result, "the weight", weight);
  if (weight.dim() != 2 || d_result.size(-1) != weight.size(0)) {
    fail({"d_result, ", d_result, ", does not fit a weight of shape ", weight.shape()});
  }
  const Spec x(with_item(d_result.shape(), d_result.dim() - 1, weight.size(1)), weight.dtype(),
               weight.device());
  add_product(d_x, x, Matrices(d_result), Matrices(weight));
}

}  // namespace ad
