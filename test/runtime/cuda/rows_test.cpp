#include <cmath>

#include "against_cpu.h"

using namespace ad;

namespace {

// Rows for part of a warp, a warp and a block; widths that fill packs, and that shift each row's alignment.
const std::array kRowShapes{Shape{301, 3},   Shape{70, 24},  Shape{33, 100},  Shape{2701, 64},
                            Shape{50, 768},  Shape{9, 1031}, Shape{13, 1600}, Shape{5, 4096},
                            Shape{11, 8200}, Shape{3, 50257}};

}  // namespace

TEST_CASE_FIXTURE(Gpu, "softmax and its logarithm") {
  for (const DType dtype : kRealTypes) {
    for (const Shape& shape : kRowShapes) {
      const Tensor x = randn(shape, dtype);
      check_against_cpu({3 * x}, [](const Tensors& in) { return softmax(in[0], 1); });
      check_against_cpu({x}, [](const Tensors& in) { return log_softmax(in[0], 1); });
    }
    const Tensor x = randn({6, 200}, dtype);
    const Tensor masked = masked_fill(x, arange(200) < unsqueeze(arange(0, 240, 40), 1), -INFINITY);
    check_against_cpu({misaligned(masked)}, [](const Tensors& in) { return softmax(in[0], 1); });
    check_against_cpu({masked}, [](const Tensors& in) { return softmax(in[0], 1); });
  }
}

TEST_CASE_FIXTURE(Gpu, "cross-entropy") {
  for (const DType dtype : kRealTypes) {
    for (const Shape& shape : kRowShapes) {
      const Tensor target = randint(shape[1], {shape[0]});
      const Tensor some_ignored = where(arange(shape[0]) == 1, full({}, -100, kInt64), target);
      for (const Reduction reduction : {Reduction::kMean, Reduction::kNone}) {
        check_against_cpu({3 * randn(shape, dtype), some_ignored},
                          [&](const Tensors& x) { return cross_entropy(x[0], x[1], -100, reduction); });
      }
    }
    check_against_cpu({misaligned(randn({9, 64}, dtype) + 1000), randint(64, {9})},
                      [](const Tensors& x) { return cross_entropy(x[0], x[1]); });
  }
}

TEST_CASE_FIXTURE(Gpu, "layer norm and RMS norm") {
  const auto layer = [](const Tensors& x) { return layer_norm(x[0], x[1], x[2]); };
  for (const DType dtype : kRealTypes) {
    for (const Shape& shape : kRowShapes) {
      const Tensor x = 2 + randn(shape, dtype);
      const Tensor weight = randn({shape[1]}, dtype);
      check_against_cpu({x, weight, randn_like(weight)}, layer);
      check_against_cpu({x, weight}, [](const Tensors& in) { return rms_norm(in[0], in[1], 1e-5); });
    }
    const Tensor x = randn({37, 64}, dtype);
    const Tensor weight = randn({64}, dtype);
    check_against_cpu({x}, [](const Tensors& in) { return layer_norm(in[0]); });
    check_against_cpu({x, weight}, [](const Tensors& in) { return layer_norm(detach(in[0]), in[1]); });
    check_against_cpu({misaligned(x), weight, weight}, layer);
    check_against_cpu({x, misaligned(weight), misaligned(weight)}, layer);
  }
}

TEST_CASE_FIXTURE(Gpu, "reductions along the middle of three dimensions") {
  for (const DType dtype : kRealTypes) {
    for (const Shape& shape : {Shape{1, 300007, 1}, Shape{3, 70001, 1}, Shape{700, 5, 1}, Shape{90, 777, 1},
                               Shape{1, 32, 1024}, Shape{1, 2000, 264}, Shape{2, 40000, 3}, Shape{5, 301, 77},
                               Shape{900, 2, 40}, Shape{1, 3, 30000}}) {
      const Tensor x = 0.125 + randn(shape, dtype);
      check_against_cpu({x / 16}, [](const Tensors& in) { return sum(in[0], 1); });
      INFO(describe(x));
      const Tensor on_cpu = to(to(x, kCpu), kFloat64);
      CHECK(relative_error(mean(misaligned(x), 1), mean(on_cpu, 1)) <= tolerance(dtype));
      CHECK(relative_error(amax(x, 1), amax(on_cpu, 1)) == 0);
      CHECK(relative_error(argmin(floor(x), 1), argmin(floor(on_cpu), 1)) == 0);
      const Tensor with_nans = masked_fill(x, x > 3, NAN);
      CHECK(relative_error(argmax(with_nans, 1), argmax(to(with_nans, kCpu), 1)) == 0);
      CHECK(relative_error(sum(x > 0, 1), sum(on_cpu > 0, 1)) == 0);
    }
  }
}
