#include <ad/fused.h>

#include <cmath>

#include "compare.h"
#include "fused/operands.h"

namespace {

using ad::Tensor;
namespace fused = ad::fused;

struct Sizes {
  std::int64_t rows, in, out;
};

// The last is large enough for CUDA to time its algorithms.
void for_each_case(
    const std::function<void(const Sizes&, const std::function<Tensor(const ad::Shape&)>&)>& check) {
  std::vector<Sizes> cases = {{3, 5, 7}, {130, 64, 136}, {0, 8, 8}};
  if (ad::default_device() == ad::kCuda) cases.insert(cases.end(), {{257, 250, 131}, {1024, 512, 768}});
  for (const Sizes& sizes : cases) {
    for (const ad::DType dtype : kRealTypes) {
      INFO(sizes.rows, " x ", sizes.in, " x ", sizes.out, " in ", std::string(name_of(dtype)));
      check(sizes, [&](const ad::Shape& shape) { return 0.25 * ad::randn(shape, dtype); });
    }
  }
}

struct SmallSlices : OnTestDevice {
  SmallSlices() { ad::detail::logit_slice_bytes = 40'000; }
  SmallSlices(const SmallSlices&) = delete;
  SmallSlices& operator=(const SmallSlices&) = delete;
  ~SmallSlices() { ad::detail::logit_slice_bytes = usual; }

  std::size_t usual = ad::detail::logit_slice_bytes;
};

Tensor loss_and_backward(const Tensors& in, const Tensor& target, ad::Reduction reduction, const Tensor& seed,
                         Tensors& d) {
  fused::LinearCrossEntropySaved saved;
  Tensor loss = fused::linear_cross_entropy(in[0], in[1], in[2], target, 2, reduction, saved);
  fused::linear_cross_entropy_backward(in[0], in[1], in[2], target, std::move(saved), seed, d[0], d[1], d[2]);
  return loss;
}

void check_feed_forward(const Tensors& inputs) {
  check_against_plain(
      inputs,
      [](const Tensors& in) {
        return in[5] + linear(gelu(linear(in[0], in[1], in[2]), ad::Gelu::kTanh), in[3], in[4]);
      },
      [](const Tensors& in, const Tensor& seed, Tensors& d) {
        fused::FeedForwardSaved saved;
        Tensor result = fused::feed_forward(in[0], in[1], in[2], in[3], in[4], in[5], saved);
        fused::feed_forward_backward(in[0], in[1], in[2], in[3], in[4], in[5], std::move(saved), seed, d[0],
                                     d[1], d[2], d[3], d[4], d[5]);
        return result;
      });
}

TEST_CASE_FIXTURE(OnTestDevice, "linear adds its addend") {
  for_each_case([](const Sizes& n, const auto& noise) {
    for (const Tensor& bias : {noise({n.out}), Tensor()}) {
      for (const Tensor& addend : {noise({n.rows, n.out}), noise({n.rows, 1}), noise({2, n.rows, n.out})}) {
        check_against_plain(
            {noise({n.rows, n.in}), noise({n.out, n.in}), bias, addend},
            [](const Tensors& in) { return in[3] + linear(in[0], in[1], in[2]); },
            [](const Tensors& in, const Tensor& seed, Tensors& d) {
              fused::linear_backward(in[0], in[1], in[2], in[3], seed, d[0], d[1], d[2], d[3]);
              return fused::linear(in[0], in[1], in[2], in[3]);
            });
      }
    }
  });
}

TEST_CASE_FIXTURE(OnTestDevice, "linear_relu is the ReLU of linear") {
  for_each_case([](const Sizes& n, const auto& noise) {
    // Whole numbers, so that no rounding moves a value across zero.
    const auto whole = [&](const ad::Shape& shape) { return sign(noise(shape)); };
    check_against_plain(
        {whole({n.rows, n.in}), whole({n.out, n.in}), whole({n.out})},
        [](const Tensors& in) { return relu(linear(in[0], in[1], in[2])); },
        [](const Tensors& in, const Tensor& seed, Tensors& d) {
          Tensor result = fused::linear_relu(in[0], in[1], in[2]);
          fused::linear_relu_backward(in[0], in[1], in[2], result, seed, d[0], d[1], d[2]);
          return result;
        });
  });
}

TEST_CASE_FIXTURE(OnTestDevice, "linear_relu passes a NaN on") {
  for_each_case([](const Sizes& n, const auto& noise) {
    const Tensor result =
        fused::linear_relu(noise({n.rows, n.in}) * NAN, noise({n.out, n.in}), noise({n.out}));
    CHECK(all(isnan(result)).item() == 1);
  });
}

TEST_CASE_FIXTURE(OnTestDevice, "feed_forward is two products around a GELU") {
  for_each_case([](const Sizes& n, const auto& noise) {
    for (const Tensor& bias : {noise({n.out}), Tensor()}) {
      check_feed_forward({noise({2, n.rows, n.in}), noise({n.out, n.in}), bias, noise({n.in, n.out}),
                          noise({n.in}), noise({2, n.rows, n.in})});
    }
    check_feed_forward({noise({n.rows, n.in}), transpose(noise({n.in, n.out}), 0, 1), noise({n.out}),
                        transpose(noise({n.out, n.in}), 0, 1), noise({n.in}), noise({n.rows, n.in})});
  });
}

TEST_CASE_FIXTURE(OnTestDevice, "a weight that linear takes transposed gets a contiguous adjoint") {
  const Tensor x = ad::randn({5, 3});
  const Tensor weight = ad::randn({3, 4});
  const Tensor seed = ad::randn({5, 4});
  Tensor d_transposed;
  Tensor d_weight;
  fused::linear_backward(x, transpose(weight, 0, 1), Tensor(), Tensor(), seed, ad::unused, d_transposed,
                         ad::unused, ad::unused);
  transpose_backward(0, 1, d_transposed, d_weight);
  CHECK(d_weight.is_contiguous());
  CHECK(sum(abs(d_weight - matmul(transpose(x, 0, 1), seed))).item() < 1e-4);
}

TEST_CASE_FIXTURE(OnTestDevice, "feed_forward on enough tiles to fill a GPU, the last of them partly") {
  if (ad::default_device() != ad::kCuda) return;
  for (const std::int64_t hidden : {1280, 1408}) {
    const auto noise = [](const ad::Shape& shape) { return 0.25 * ad::randn(shape, ad::kBFloat16); };
    for (const Tensor& bias : {noise({hidden}), Tensor()})
      check_feed_forward({noise({5001, 72}), noise({hidden, 72}), bias, noise({40, hidden}), noise({40}),
                          noise({5001, 40})});
    check_feed_forward({noise({5001, 72}), transpose(noise({72, hidden}), 0, 1), noise({hidden}),
                        transpose(noise({hidden, 40}), 0, 1), noise({40}), noise({5001, 40})});
  }
}

TEST_CASE_FIXTURE(SmallSlices, "the loss over as many classes as a language has") {
  const Tensor target = ad::randint(50304, {5});
  for (const ad::DType dtype : kRealTypes) {
    const Tensor unlikely =
        masked_fill(ad::randn({50304}, dtype), ad::arange(50304) < amin(target), -HUGE_VAL);
    check_against_plain(
        {ad::randn({5, 8}, dtype), ad::randn({50304, 8}, dtype), unlikely},
        [&](const Tensors& in) { return cross_entropy(linear(in[0], in[1], in[2]), target, 2); },
        [&](const Tensors& in, const Tensor& seed, Tensors& d) {
          return loss_and_backward(in, target, ad::Reduction::kMean, seed, d);
        });
  }
}

TEST_CASE_FIXTURE(SmallSlices, "the loss in slices is the loss of the whole") {
  for_each_case([](const Sizes& n, const auto& noise) {
    if (n.rows == 0) return;
    const Tensor target = ad::randint(n.out, {3 * n.rows});
    for (const ad::Reduction reduction : {ad::Reduction::kMean, ad::Reduction::kSum, ad::Reduction::kNone}) {
      for (const Tensor& bias : {noise({n.out}), Tensor()}) {
        const Tensors inputs = {noise({3 * n.rows, n.in}), noise({n.out, n.in}), bias};
        const Plain plain = [&](const Tensors& in) {
          return cross_entropy(linear(in[0], in[1], in[2]), target, 2, reduction);
        };
        check_against_plain(inputs, plain, [&](const Tensors& in, const Tensor& seed, Tensors& d) {
          Tensor loss = loss_and_backward(in, target, reduction, seed, d);
          CHECK(allclose(fused::linear_cross_entropy(in[0], in[1], in[2], target, 2, reduction), loss, 0.01));
          return loss;
        });
      }
    }
  });
}

TEST_CASE_FIXTURE(SmallSlices, "the classes that pad an odd number of them do not show") {
  for (const ad::DType dtype : {ad::kBFloat16, ad::kFloat16}) {
    for (const std::int64_t classes : {5, 99, 1001}) {
      const std::int64_t rows = 40'000 / classes;
      const Tensor target = ad::randint(classes, {rows});
      for (const Tensor& bias : {ad::randn({classes}, dtype), Tensor()}) {
        const Tensors inputs = {ad::randn({rows, 8}, dtype), 0.25 * ad::randn({classes, 8}, dtype), bias};
        check_against_plain(
            inputs, [&](const Tensors& in) { return cross_entropy(linear(in[0], in[1], in[2]), target, 2); },
            [&](const Tensors& in, const Tensor& seed, Tensors& d) {
              return loss_and_backward(in, target, ad::Reduction::kMean, seed, d);
            });
        Tensors d(3);
        CHECK_THROWS_WITH(
            loss_and_backward(inputs, ad::full({rows}, static_cast<double>(classes), ad::kInt64),
                              ad::Reduction::kMean, ad::ones({}, dtype), d)
                .item(),
            doctest::Contains("is out of range"));
      }
    }
  }
}

TEST_CASE_FIXTURE(SmallSlices, "the loss never holds all its logits") {
  const Tensors in = {ad::randn({4096, 4}), ad::randn({4096, 4}), {}};
  Tensors d(3);
  ad::reset_peak_memory_stats();
  const std::size_t before = ad::memory_allocated();
  loss_and_backward(in, ad::randint(4096, {4096}), ad::Reduction::kMean, ad::ones({}), d);
  CHECK(ad::max_memory_allocated() - before < std::size_t{4096} * 4096 * sizeof(float));
}

TEST_CASE_FIXTURE(SmallSlices, "with every target ignored, the mean is NaN and its adjoints are zeros") {
  Tensors d(3);
  const Tensor loss =
      loss_and_backward({ad::randn({300, 8}), ad::randn({96, 8}), ad::randn({96})},
                        ad::full({300}, 2, ad::kInt64), ad::Reduction::kMean, ad::ones({}), d);
  CHECK(std::isnan(loss.item()));
  for (const Tensor& adjoint : d) CHECK(equal(adjoint, zeros_like(adjoint)));
}

TEST_CASE_FIXTURE(SmallSlices, "a bad target is reported at its place in the whole") {
  std::vector<std::int64_t> target(300);
  target[290] = 96;
  Tensors d(3);
  CHECK_THROWS_WITH(loss_and_backward({ad::randn({300, 8}), ad::randn({96, 8}), {}},
                                      ad::tensor(target, {300}), ad::Reduction::kMean, ad::ones({}), d)
                        .item(),
                    doctest::Contains(" 96 at position 290"));
}

}  // namespace
