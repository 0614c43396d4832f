#include "against_cpu.h"

using namespace ad;

TEST_CASE_FIXTURE(Gpu, "linear layers of awkward sizes and alignments") {
  const auto layer = [](const Tensors& x) { return linear(x[0], x[1], x[2]); };
  for (const DType dtype : kRealTypes) {
    for (const Shape& sizes :
         {Shape{1, 1, 1}, Shape{1, 40, 24}, Shape{24, 40, 1}, Shape{7, 1, 9}, Shape{33, 67, 129},
          Shape{256, 192, 320}, Shape{30, 1000, 50}, Shape{300, 250, 333}, Shape{16, 20000, 8},
          Shape{1, 1100, 24}, Shape{24, 1100, 1}, Shape{601, 1, 603}, Shape{520, 1032, 1040}}) {
      const Tensor x = randn({sizes[0], sizes[1]}, dtype);
      const Tensor weight = randn({sizes[2], sizes[1]}, dtype);
      const Tensor bias = randn({sizes[2]}, dtype);
      check_against_cpu({x, weight, bias}, layer);
      check_against_cpu({misaligned(x), weight, bias}, layer);
      check_against_cpu({x, misaligned(weight), misaligned(bias)}, layer);
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "batches of transposed, padded and repeated matrices") {
  const auto product = [](const Tensors& x) { return matmul(x[0], x[1]); };
  for (const DType dtype : kRealTypes) {
    const Tensor a = randn({5, 24, 40}, dtype);
    check_against_cpu({a, randn({5, 40, 17}, dtype)}, product);
    check_against_cpu({transpose(a, 1, 2), transpose(randn({5, 16, 24}, dtype), 1, 2)}, product);
    check_against_cpu({slice(a, 2, 8, 24), slice(randn({5, 16, 35}, dtype), 2, 1, 33)}, product);
    check_against_cpu({randn({8, 24}, dtype), a}, product);
    check_against_cpu({view(slice(randn({5, 65}, dtype), 1, 0, 64), {5, 8, 8}), randn({5, 8, 8}, dtype)},
                      product);
    // The same layouts in batches that are too large for the small kernel.
    const Tensor many = randn({600, 24, 40}, dtype);
    check_against_cpu({transpose(many, 1, 2), transpose(randn({600, 17, 24}, dtype), 1, 2)}, product);
    check_against_cpu({slice(many, 2, 8, 32), slice(randn({600, 24, 35}, dtype), 2, 1, 33)}, product);
    check_against_cpu({randn({32, 24}, dtype), many}, product);
    check_against_cpu(
        {view(slice(randn({1200, 65}, dtype), 1, 0, 64), {1200, 8, 8}), randn({1200, 8, 8}, dtype)}, product);
    check_against_cpu({randn({70001, 2, 3}, dtype), randn({70001, 3, 2}, dtype)}, product);
  }
}

TEST_CASE_FIXTURE(Gpu, "large 16-bit products whose rows are not aligned") {
  check_against_cpu({randn({2101, 264}, kBFloat16), randn({2203, 264}, kBFloat16), randn({2203}, kBFloat16)},
                    [](const Tensors& x) { return linear(x[0], x[1], x[2]); });
  const auto product = [](const Tensors& x) { return matmul(x[0], x[1]); };
  const Tensor b = randn({40, 299, 304}, kFloat16);
  check_against_cpu({transpose(randn({40, 299, 301}, kFloat16), 1, 2), misaligned(b)}, product);
  check_against_cpu({randn({304, 299}, kFloat16), b}, product);
}

TEST_CASE_FIXTURE(Gpu, "adding a product gives the same bits in place and out of place") {
  for (const DType dtype : kRealTypes) {
    for (const int depth : {48, 30000}) {
      const Tensor weight = randn({depth, 64}, dtype);
      const Tensor d_result = randn({32, depth}, dtype);
      const Tensor start = randn({32, 64}, dtype);
      Tensor shared = start;
      Tensor alone = clone(start);
      linear_input_backward(weight, d_result, shared);
      linear_input_backward(weight, d_result, alone);
      CHECK(equal(shared, alone));
      CHECK(!equal(shared, start));
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "float32 products keep all their bits, and 16-bit ones sum in float32") {
  const Tensor x = randn({1024, 1024}, kFloat32);
  CHECK(equal(matmul(x, eye(1024, kFloat32)), x));
  // In bfloat16, a sum of ones stops growing at 256.
  CHECK(all(matmul(ones({16, 65536}, kBFloat16), ones({65536, 16}, kBFloat16)) == 65536).item() == 1);
}
