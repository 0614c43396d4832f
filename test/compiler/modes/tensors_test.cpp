#include <doctest/doctest.h>

#include "../check_case.h"
#include "tensors.ad.h"

using namespace tensors;

Tensor tensors::cube(const Tensor& x) {
  return x * x * x;
}

TEST_CASE("numbers, tensors and a user's tangent rule mix in every mode") {
  check::run(
      {"mixed", mixed, mixed_grad, mixed_jvp, mixed_hvp, {{0.7, -1.3, 0.4, 0.9}}, {}, [] { return 0L; }});
  CHECK(check::failures == 0);
}
