// Kernels on more than 2^31 elements.
#include <cstdint>

#include "tested.h"

using ad::Tensor;

namespace {

bool wraps = false;

// Bools, so that the test takes little memory.
Tensor fused_not(const Tensor& x) {
  FUSION(fused_not, ad::logical_not, x)
  const Tensor input = contiguous(x);
  Tensor result = ad::empty_like(input);
  const auto* in = input.data<bool>();
  auto* out = result.mutable_data<bool>();
  const std::int64_t width = x.size(1);
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    // A true 32-bit offset would be negative and crash the test. This is what is left of it without the sign.
    const std::int64_t start = wraps ? (row * width) & INT32_MAX : row * width;
    for (std::int64_t i = 0; i < width; ++i) out[(row * width) + i] = !in[start + i];
  }
  return result;
}

void call() {
  fused_not(ad::rand({3, 1000}) < 0.5);
}

}  // namespace

TEST_CASE("a 32-bit index overflow shows on request" * doctest::test_suite("long")) {
  wraps = true;
  tested::expect(tested::report_of(call), "structural");
  tested::expect(tested::report_of(call, 0, /*large=*/true), "different",
                 {"over 2^31 elements", "counting from"});
  wraps = false;
  tested::expect(tested::report_of(call, 0, /*large=*/true), "structural", {"over 2^31 elements"});
}
