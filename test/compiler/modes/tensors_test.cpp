#include <doctest/doctest.h>

#include "../check_case.h"
#include "tensors.ad.h"
#include "twice.ad.h"

using namespace tensors;

Tensor tensors::cube(const Tensor& x) {
  return x * x * x;
}

TEST_CASE("numbers, tensors and a user's tangent rule mix in every mode") {
  check::run(
      {"mixed", mixed, mixed_grad, mixed_jvp, mixed_hvp, {{0.7, -1.3, 0.4, 0.9}}, {}, [] { return 0L; }});
  CHECK(check::failures == 0);
}

TEST_CASE("the gradient of generated forward-mode code is the Hessian-vector product") {
  const auto random = [](const ad::Shape& shape) { return ad::randn(shape, ad::kFloat64); };
  const slopes::Layer w = {random({3, 3}), random({3})};
  const slopes::Layer direction = {random({3, 3}), random({3})};
  const Tensor x = random({2, 3});
  slopes::Layer product;
  slopes::Layer gradient;
  loss_hvp(w, x, direction, product);
  slope_grad(w, x, direction, gradient);
  CHECK(allclose(gradient.weight, product.weight, 1e-12, 1e-12));
  CHECK(allclose(gradient.bias, product.bias, 1e-12, 1e-12));
}
