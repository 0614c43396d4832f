// What a fusion may take and return, and how it expands into its reference.
#include <ad/storage.h>

#include <array>
#include <optional>
#include <span>

#include "tested.h"

using ad::Tensor;
using tested::expect;
using tested::report_of;
namespace verify = tested::verify;

namespace {

int kernel_runs = 0;
double error = 0;

struct Layers {
  std::vector<Tensor> weights;
  std::optional<Tensor> bias;
  int repeats = 1;
};

struct Outputs {
  Tensor last;
  std::array<Tensor, 1> first;
};

Outputs scale_all(const Tensor& x, const Layers& w) {
  Tensor y = x;
  for (const Tensor& weight : w.weights) y = y * weight;
  return {w.bias ? y + *w.bias : y, {x * w.repeats}};
}

Outputs fused_scale_all(const Tensor& x, const Layers& w) {
  FUSION(fused_scale_all, scale_all, x, w)
  CHECK(verify::is_in_fusion());
  ++kernel_runs;
  Outputs outputs = scale_all(x, w);
  outputs.first[0] = outputs.first[0] + error;
  return outputs;
}

void scale_all_backward(const Tensor& x, const Layers& w, const Outputs& d_result, ad::Adjoint d_x,
                        Layers& d_w) {
  DERIVATIVE(scale_all_backward, scale_all, (x, w, d_result, d_x, d_w), (x, w))
  ++kernel_runs;
}

void fused_tanh_backward(const Tensor& x, const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  DERIVATIVE(fused_tanh_backward, ad::tanh, (x, result, d_result, d_x), (x))
  accumulate(d_x, d_result * (1 - result * result));
}

Tensor times(const Tensor& x, double factor) {
  return x * factor;
}

void times_backward(const Tensor& x, double factor, const Tensor& d_result, double& d_factor) {
  DERIVATIVE(times_backward, times, (x, factor, d_result, d_factor), (x, factor))
  d_factor += sum(x * d_result).item();
}

Tensor first_of(std::span<const Tensor> tensors) {
  return tensors[0];
}

Tensor fused_first_of(std::span<const Tensor> tensors) {
  FUSION(fused_first_of, first_of, tensors)
  return tensors[0];
}

Tensor fused_times(Tensor x, double factor) {
  FUSION(fused_times, times, x, factor)
  copy_(x, x * factor);
  return x;
}

Tensor rows_times(const Tensor& x, const Tensor& rows) {
  return flatten(x, 0, 1) * rows;
}

Tensor fused_rows_times(const Tensor& x, const Tensor& rows) {
  FUSION(fused_rows_times, rows_times, x, rows)
  return rows_times(x, rows) + (rows.size(0) == 35 ? 1 : 0);
}

void fused_norm_backward(const Tensor& x, const Tensor& weight, const ad::Spec& bias,
                         const ad::NormSaved& saved, const Tensor& d_result, ad::Adjoint d_x,
                         ad::Adjoint d_weight, ad::Adjoint d_bias) {
  FUSION(fused_norm_backward, ad::layer_norm_backward, x, weight, bias, saved, d_result, d_x, d_weight,
         d_bias)
  layer_norm_backward(x, weight, bias, saved, d_result, d_x, d_weight, error == 0 ? d_bias : ad::unused);
}

Tensor norm(const Tensor& x, ad::NormSaved& saved) {
  return layer_norm_forward(x, {}, {}, 1e-5, saved);
}

Tensor fused_norm(const Tensor& x, ad::NormSaved& saved) {
  FUSION(fused_norm, norm, x, saved)
  Tensor result = norm(x, saved);
  if (error != 0) saved.statistics = transpose(contiguous(transpose(saved.statistics, 0, 1)), 0, 1);
  return result;
}

Layers layers() {
  return {{ad::randn({6}), ad::randn({6})}, ad::randn({6}), 3};
}

}  // namespace

TEST_CASE("an expanded fusion runs its reference, and leaves nothing to test") {
  kernel_runs = 0;
  const Tensor x = ad::randn({4, 6});
  const verify::Report report = report_of([&] {
    const verify::ExpandFusions expand;
    CHECK(equal(fused_scale_all(x, layers()).first[0], x * 3));
    CHECK(verify::expanded_fusions() == std::vector<std::string>{"fused_scale_all"});
    CHECK(verify::expanded_fusions().empty());
  });
  CHECK(kernel_runs == 0);
  CHECK(report.examples.empty());
}

TEST_CASE("the tensors inside structs, vectors, optionals and arrays are compared") {
  const auto call = [] { fused_scale_all(ad::randn({4, 6}), layers()); };
  error = 0;
  expect(report_of(call), "structural", {"result.0", "result.1.0"});
  CHECK_FALSE(verify::is_in_fusion());
  error = 1e-3;
  expect(report_of(call), "different", {"different in result.1.0", "w.0.1 float32[6]", "w.2 = 3"});
}

TEST_CASE("a derivative expands into the tape of its reference, and grows the adjoint's vectors") {
  const Tensor x = ad::randn({6});
  Layers w = layers();
  w.bias.reset();
  const Tensor seed = ad::randn({6});
  Layers d_w;
  Tensor d_x = ad::ones({6});
  kernel_runs = 0;
  const verify::ExpandFusions expand;
  scale_all_backward(x, w, {seed, {seed}}, d_x, d_w);
  CHECK(kernel_runs == 0);
  CHECK(allclose(d_x, 1 + seed * (w.weights[0] * w.weights[1] + 3), 1e-4));
  REQUIRE(d_w.weights.size() == 2);
  CHECK(allclose(d_w.weights[1], seed * x * w.weights[0]));
}

TEST_CASE("a derivative that does nothing differs") {
  const auto call = [] {
    Layers d_w;
    scale_all_backward(ad::randn({6}), layers(), {ad::randn({6}), {}}, ad::unused, d_w);
  };
  expect(report_of(call), "different", {"d_w.0.0"});
}

TEST_CASE("a wrong result changes the expansion of a derivative") {
  const Tensor x = ad::randn({6});
  const Tensor seed = ad::randn({6});
  Tensor expected;
  tanh_backward(tanh(x), seed, expected);
  Tensor right;
  Tensor wrong;
  {
    const verify::ExpandFusions expand;
    fused_tanh_backward(x, tanh(x), seed, right);
    fused_tanh_backward(x, x, seed, wrong);
  }
  CHECK(equal(right, expected));
  CHECK_FALSE(allclose(wrong, expected));
  expect(report_of([&] { fused_tanh_backward(x, tanh(x), seed, right); }), "structural", {"prime sizes"});
}

TEST_CASE("what the verifier cannot see or differentiate is undecided") {
  const std::vector<Tensor> tensors{ad::randn({6})};
  expect(report_of([&] { fused_first_of(tensors); }), "undecided", {"cannot see the tensors in 'tensors'"});
  double d_factor = 0;
  const auto call = [&] { times_backward(tensors[0], 2, tensors[0], d_factor); };
  expect(report_of(call), "undecided", {"'d_factor' is not one"});
  const verify::ExpandFusions expand;
  CHECK_THROWS_AS(call(), verify::CannotExpand);
}

TEST_CASE("a comparison of zeros is undecided") {
  expect(report_of([] { fused_times(ad::randn({6}), 0); }), "undecided", {"shows nothing"});
}

TEST_CASE("a kernel may overwrite a tensor only if it is given the last handle") {
  expect(report_of([] { fused_times(ad::randn({6}), 2); }), "structural");
  const Tensor kept = ad::randn({6});
  expect(report_of([&] { fused_times(kept, 2); }), "different", {"another handle shares the storage"});
}

TEST_CASE("a copy or a view makes a tensor shared") {
  Tensor x = ad::randn({2, 3});
  CHECK_FALSE(is_shared(x));
  const Tensor view = flatten(x);
  CHECK(is_shared(x));
  CHECK(is_shared(view));
  x = Tensor();
  CHECK_FALSE(is_shared(x));
  CHECK_FALSE(is_shared(view));
  x = view;
  CHECK(is_shared(x));
}

TEST_CASE("a size that is the product of two others follows them") {
  expect(report_of([] { fused_rows_times(ad::randn({3, 4, 8}), ad::randn({12, 8})); }), "different",
         {"x float32[5, 7, 8], rows float32[35, 8]"});
}

TEST_CASE("a rule of the runtime may be the reference") {
  const auto call = [] {
    const Tensor x = ad::randn({3, 4, 8});
    const Tensor weight = ad::randn({8});
    ad::NormSaved saved;
    layer_norm_forward(x, weight, weight, 1e-5, saved);
    Tensor d_x;
    Tensor d_both;
    fused_norm_backward(x, weight, weight, saved, ad::randn({3, 4, 8}), d_x, d_both, d_both);
  };
  error = 0;
  expect(report_of(call), "structural", {"prime sizes", "fixes the sizes 2"});
  error = 1;
  expect(report_of(call), "different", {"d_bias"});
}

TEST_CASE("what a kernel saves for a rule of the runtime must be contiguous") {
  const auto call = [] {
    ad::NormSaved saved;
    fused_norm(ad::randn({4, 8}), saved);
  };
  error = 0;
  expect(report_of(call), "structural", {"saved.statistics"});
  error = 1;
  expect(report_of(call), "different", {"it is not contiguous"});
}
