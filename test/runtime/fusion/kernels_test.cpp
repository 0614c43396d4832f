// Hand-written kernels, right and with one fault each, against their declared references.
#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "tested.h"

using ad::Tensor;
using tested::expect;
using tested::report_of;

namespace {

enum class Fault {
  kNone,
  kOtherFormula,
  kDropsTail,
  kWritesPastEnd,
  kChangesInput,
  kRoundsToBFloat16,
  kCachesByAddress,
  kReusesResult,
  kRefusesOddWidths,
  kAssumesContiguousSeed,
  kAssumesContiguousAdjoint,
  kOverwritesAdjoint,
  kIgnoresSharing,
  kNoMeanTerm,
  kNoSpreadTerm,
  kAssumesUnitSeed,
  kCountsIgnored,
  kNoMaximum,
  kDividesByZero,
};
Fault fault = Fault::kNone;

Tensor floats(const Tensor& x) {
  return contiguous(to(x, ad::kFloat32));
}

Tensor gate(const Tensor& x, const Tensor& y) {
  return x * sigmoid(y);
}

Tensor fused_gate(const Tensor& x, const Tensor& y) {
  FUSION(fused_gate, gate, x, y)
  if (fault == Fault::kRefusesOddWidths && x.size(-1) % 8 != 0)
    throw std::invalid_argument("the width is odd");
  static const void* last_address = nullptr;
  static Tensor last_result;
  const bool fits = last_result.defined() && last_result.shape() == x.shape();
  if (fault == Fault::kCachesByAddress && fits && x.raw_data() == last_address) return clone(last_result);

  Tensor a = floats(x);
  const Tensor b = floats(expand(y, x.shape()));
  Tensor result = fault == Fault::kReusesResult && fits ? last_result : ad::empty(x.shape(), ad::kFloat32);
  auto* out = result.mutable_data<float>();
  std::int64_t count = x.numel();
  if (fault == Fault::kDropsTail) count -= count % 16;
  for (std::int64_t i = 0; i < count; ++i) {
    const float slope = fault == Fault::kOtherFormula ? 1.001F : 1;
    out[i] = a.data<float>()[i] / (1 + std::exp(-slope * b.data<float>()[i]));
  }
  if (fault == Fault::kWritesPastEnd && count % 2 != 0) out[count] = 0;
  if (fault == Fault::kChangesInput) a.mutable_data<float>()[0] = 0;
  if (fault == Fault::kRoundsToBFloat16) result = to(result, ad::kBFloat16);
  last_address = x.raw_data();
  last_result = fault == Fault::kCachesByAddress || fault == Fault::kReusesResult ? result : Tensor();
  return to(result, x.dtype());
}

tested::verify::Report check_gate(Fault with, ad::DType dtype = ad::kFloat32, std::uint64_t seed = 0) {
  const auto call = [&] {
    fault = Fault::kNone;
    fused_gate(ad::randn({4, 32}, dtype), ad::randn({4, 32}, dtype));
    fault = with;
  };
  return report_of(call, seed);
}

void add_term(Tensor& adjoint, const Tensor& term) {
  const bool in_place = fault == Fault::kAssumesContiguousAdjoint ||
                        (fault == Fault::kIgnoresSharing && adjoint.defined() && adjoint.is_contiguous());
  if (fault == Fault::kOverwritesAdjoint) {
    adjoint = term;
  } else if (in_place && adjoint.defined()) {
    if (fault == Fault::kAssumesContiguousAdjoint && adjoint.is_contiguous()) adjoint = clone(adjoint);
    for (std::int64_t i = 0; i < term.numel(); ++i) adjoint.mutable_data<float>()[i] += term.data<float>()[i];
  } else {
    accumulate(adjoint, term);
  }
}

Tensor scaled_norm(const Tensor& x, const Tensor& weight) {
  return layer_norm(x, weight);
}

void norm_backward(const Tensor& x, const Tensor& weight, const Tensor& d_result, Tensor& d_x,
                   ad::Adjoint d_weight) {
  DERIVATIVE(norm_backward, scaled_norm, (x, weight, d_result, d_x, d_weight), (x, weight))
  const std::int64_t width = x.size(-1);
  if (x.dtype() == ad::kBFloat16 && width != 768) throw std::invalid_argument("the width is not 768");
  const bool misreads = fault == Fault::kAssumesContiguousSeed && d_result.stride(0) == 1;
  const Tensor xs = floats(x);
  const Tensor ws = floats(weight);
  const Tensor seeds = misreads ? d_result : floats(d_result);
  Tensor x_term = ad::empty(x.shape(), ad::kFloat32);
  Tensor weight_term = ad::zeros({width}, ad::kFloat32);
  const auto count = static_cast<float>(width);
  const auto* w = ws.data<float>();
  auto* d_w = weight_term.mutable_data<float>();
  for (std::int64_t start = 0; start < x.numel(); start += width) {
    const float* row = xs.data<float>() + start;
    const float* seed = seeds.data<float>() + start;
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      for (std::int64_t i = 0; i < width; ++i) sum += term(i);
      return static_cast<float>(sum) / count;
    };
    const float mean = mean_of([&](std::int64_t i) { return row[i]; });
    const float scale =
        1 / std::sqrt(mean_of([&](std::int64_t i) { return (row[i] - mean) * (row[i] - mean); }) + 1e-5F);
    const auto normed = [&](std::int64_t i) { return (row[i] - mean) * scale; };
    const float d_mean =
        fault == Fault::kNoMeanTerm ? 0 : mean_of([&](std::int64_t i) { return seed[i] * w[i]; });
    const float d_spread = fault == Fault::kNoSpreadTerm
                               ? 0
                               : mean_of([&](std::int64_t i) { return seed[i] * w[i] * normed(i); });
    float* out = x_term.mutable_data<float>() + start;
    for (std::int64_t i = 0; i < width; ++i) {
      out[i] = scale * (seed[i] * w[i] - d_mean - normed(i) * d_spread);
      d_w[i] += seed[i] * normed(i);
    }
  }
  add_term(d_x, to(x_term, x.dtype()));
  if (d_weight) accumulate(*d_weight, to(weight_term, x.dtype()));
}

// In bfloat16 the kernel takes only a width at which a missing term is at its smallest.
tested::verify::Report check_norm(Fault with, ad::DType dtype = ad::kFloat32, std::uint64_t seed = 0) {
  fault = with;
  const std::int64_t width = dtype == ad::kBFloat16 ? 768 : 32;
  const auto call = [&] {
    Tensor d_x;
    Tensor d_weight;
    norm_backward(ad::randn({4, width}, dtype), ad::ones({width}, dtype), ad::randn({4, width}, dtype), d_x,
                  d_weight);
  };
  return report_of(call, seed);
}

Tensor mean_loss(const Tensor& logits, const Tensor& target) {
  return cross_entropy(logits, target);
}

void loss_backward(const Tensor& logits, const Tensor& target, const Tensor& d_result, Tensor& d_logits) {
  DERIVATIVE(loss_backward, mean_loss, (logits, target, d_result, d_logits), (logits, target))
  const std::vector<std::int64_t> targets = ad::to_vector<std::int64_t>(target);
  const std::int64_t ignored = fault == Fault::kCountsIgnored ? 0 : std::ranges::count(targets, -100);
  const double seed = fault == Fault::kAssumesUnitSeed ? 1 : d_result.item();
  const auto scale = static_cast<float>(seed / static_cast<double>(target.numel() - ignored));
  Tensor term = clone(floats(logits));
  const std::int64_t classes = logits.size(1);
  for (std::size_t r = 0; r < targets.size(); ++r) {
    float* row = term.mutable_data<float>() + (r * classes);
    const float maximum = fault == Fault::kNoMaximum ? 0 : *std::max_element(row, row + classes);
    double sum = 0;
    for (std::int64_t i = 0; i < classes; ++i) sum += row[i] = std::exp(row[i] - maximum);
    for (std::int64_t i = 0; i < classes; ++i) {
      row[i] =
          targets[r] < 0 ? 0 : scale * (row[i] / static_cast<float>(sum) - (i == targets[r] ? 1.0F : 0.0F));
    }
  }
  accumulate(d_logits, to(term, logits.dtype()));
}

tested::verify::Report check_loss(Fault with, ad::DType dtype = ad::kFloat32, std::uint64_t seed = 0) {
  fault = with;
  const auto call = [&] {
    Tensor d_logits;
    loss_backward(ad::randn({12, 20}, dtype), ad::randint(20, {12}), ad::ones({}, dtype), d_logits);
  };
  return report_of(call, seed);
}

Tensor masked_softmax(const Tensor& scores, const Tensor& allowed) {
  return where(allowed, softmax(where(allowed, scores, -1e30), -1), 0);
}

Tensor fused_softmax(const Tensor& scores, const Tensor& allowed) {
  FUSION(fused_softmax, masked_softmax, scores, allowed)
  Tensor result = clone(floats(scores));
  const Tensor mask = contiguous(expand(allowed, scores.shape()));
  const std::int64_t width = scores.size(-1);
  for (std::int64_t start = 0; start < scores.numel(); start += width) {
    float* row = result.mutable_data<float>() + start;
    const bool* keeps = mask.data<bool>() + start;
    float maximum = -std::numeric_limits<float>::infinity();
    for (std::int64_t i = 0; i < width; ++i) maximum = keeps[i] ? std::max(maximum, row[i]) : maximum;
    double sum = 0;
    for (std::int64_t i = 0; i < width; ++i) sum += row[i] = keeps[i] ? std::exp(row[i] - maximum) : 0;
    if (sum == 0 && fault != Fault::kDividesByZero) continue;
    for (std::int64_t i = 0; i < width; ++i) row[i] /= static_cast<float>(sum);
  }
  return to(result, scores.dtype());
}

tested::verify::Report check_softmax(Fault with, ad::DType dtype = ad::kFloat32, std::uint64_t seed = 0) {
  fault = with;
  return report_of([&] { fused_softmax(ad::randn({2, 24, 24}, dtype), ad::rand({24, 24}) < 0.9); }, seed);
}

Tensor attend(const Tensor& x, const Tensor& mask) {
  return scaled_dot_product_attention(x, x, x, {.scale = 1}, mask);
}

Tensor fused_attend(const Tensor& x, const Tensor& mask) {
  FUSION(fused_attend, attend, x, mask)
  const Tensor weights = softmax(matmul(x, transpose(x, -1, -2)) + mask, -1);
  return matmul(fault == Fault::kDividesByZero ? weights : where(isnan(weights), 0, weights), x);
}

tested::verify::Report check_attention(Fault with) {
  fault = with;
  const Tensor mask =
      where(tril(ad::ones({6, 6})) > 0, ad::zeros({6, 6}), -std::numeric_limits<double>::infinity());
  return report_of([&] { fused_attend(ad::randn({2, 6, 4}), mask); });
}

}  // namespace

TEST_CASE("right kernels pass") {
  expect(check_gate(Fault::kNone), "structural",
         {"prime sizes", "size 1", "part of a tile", "non-contiguous", "misaligned", "large magnitudes",
          "same addresses"});
  expect(check_norm(Fault::kNone), "structural", {"biased seeds", "non-zero adjoints", "shared adjoints"});
  expect(check_loss(Fault::kNone, ad::kBFloat16), "structural", {"ignored targets", "float32"});
  expect(check_softmax(Fault::kNone), "structural", {"a fully masked row"});
}

TEST_CASE("right kernels pass on many seeds" * doctest::test_suite("long")) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    for (const ad::DType dtype : {ad::kFloat32, ad::kBFloat16, ad::kFloat16}) {
      CAPTURE(seed);
      for (const auto check : {check_gate, check_norm, check_loss, check_softmax}) {
        expect(check(Fault::kNone, dtype, seed), "structural");
      }
    }
  }
}

TEST_CASE("a kernel that disagrees with its reference is named, with its place, its call and the element") {
  expect(check_gate(Fault::kOtherFormula), "different",
         {"fused_gate (", "kernels_test.cpp:", "x float32[4, 32]", "element [", "the calls seen"});
}

TEST_CASE("a dropped tail tile shows, though the example has none") {
  expect(check_gate(Fault::kDropsTail), "different", {"is NaN", "prime sizes"});
}

TEST_CASE("a write past the end shows") {
  expect(check_gate(Fault::kWritesPastEnd), "different", {"wrote past the end"});
}

TEST_CASE("a changed input shows") {
  expect(check_gate(Fault::kChangesInput), "different", {"storage of x", "changes this input"});
}

TEST_CASE("a quiet drop in precision shows") {
  expect(check_gate(Fault::kRoundsToBFloat16), "different");
}

TEST_CASE("state kept from one call to the next shows") {
  expect(check_gate(Fault::kCachesByAddress), "different");
  expect(check_gate(Fault::kReusesResult), "different", {"previous call"});
}

TEST_CASE("a kernel may refuse a shape, and is still tested on the others") {
  expect(check_gate(Fault::kRefusesOddWidths), "structural", {"the width is odd", "part of a tile"});
}

TEST_CASE("a missing term in layer norm shows") {
  for (const ad::DType dtype : {ad::kFloat32, ad::kBFloat16}) {
    expect(check_norm(Fault::kNoMeanTerm, dtype), "different", {"different in d_x"});
    expect(check_norm(Fault::kNoSpreadTerm, dtype), "different", {"different in d_x"});
  }
}

TEST_CASE("a non-contiguous adjoint that is read as contiguous shows") {
  expect(check_norm(Fault::kAssumesContiguousSeed), "different",
         {"d_result float32[4, 32] with strides [1, 4]"});
  expect(check_norm(Fault::kAssumesContiguousAdjoint), "different",
         {"d_x float32[4, 32] with strides [1, 4]"});
}

TEST_CASE("= for += shows") {
  expect(check_norm(Fault::kOverwritesAdjoint), "different", {"non-zero adjoints"});
  expect(check_norm(Fault::kOverwritesAdjoint, ad::kBFloat16), "different", {"non-zero adjoints"});
}

TEST_CASE("adding in place into a shared adjoint shows") {
  expect(check_norm(Fault::kIgnoresSharing), "different", {"another handle shares the storage"});
}

TEST_CASE("faults of a loss that its example hides show") {
  expect(check_loss(Fault::kAssumesUnitSeed), "different");
  expect(check_loss(Fault::kCountsIgnored), "different", {"ignored targets"});
  expect(check_loss(Fault::kNoMaximum), "different", {"large magnitudes"});
}

TEST_CASE("NaN from a fully masked row shows") {
  expect(check_softmax(Fault::kDividesByZero), "different", {"is NaN and the reference gives 0"});
  expect(check_attention(Fault::kDividesByZero), "different", {"is NaN and the reference gives 0"});
  expect(check_attention(Fault::kNone), "structural", {"a fully masked row"});
}
