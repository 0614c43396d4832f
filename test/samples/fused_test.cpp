// The edited GPT-2 of samples/fused against the generated one, at sizes that its example does not reach.
#include <doctest/doctest.h>

#include <cstdlib>
#include <string>

#include "gpt2.ad.h"

using ad::Tensor;

namespace gpt2 {
Tensor edited_loss_grad(const Model& w, const Tensor& tokens, const Tensor& targets, Model& d_w);
}  // namespace gpt2

namespace {

gpt2::Model converted(gpt2::Model w, ad::DType dtype) {
  ad::for_each_parameter([&](const std::string& /*name*/, Tensor& x) { x = to(x, dtype); }, w);
  return w;
}

double distance(const Tensor& x, const Tensor& precise) {
  return sqrt(sum(square(to(x, ad::kFloat64) - precise))).item();
}

}  // namespace

TEST_CASE("the fused gradients are as close to float64's as the generated ones") {
  if (!ad::is_available(ad::kCuda)) std::exit(77);
  ad::set_default_device(ad::kCuda);
  for (const int vocabulary : {50257, 50304}) {
    for (const ad::DType dtype : {ad::kBFloat16, ad::kFloat32}) {
      const gpt2::Config config{
          .vocabulary = vocabulary, .positions = 1024, .width = 768, .heads = 12, .layers = 2};
      const gpt2::Model w = converted(gpt2::random_model(config), dtype);
      const Tensor tokens = ad::randint(vocabulary, {3, 1024});
      const Tensor targets = masked_fill(ad::randint(vocabulary, {3, 1024}), ad::rand({3, 1024}) < 0.1, -100);
      gpt2::Model precise;
      gpt2::Model generated;
      gpt2::Model fused;
      const double loss = loss_grad(converted(w, ad::kFloat64), tokens, targets, precise).item();
      loss_grad(w, tokens, targets, generated);
      CHECK(edited_loss_grad(w, tokens, targets, fused).item() ==
            doctest::Approx(loss).epsilon(dtype == ad::kFloat32 ? 1e-6 : 0x1p-8));
      ad::for_each_parameter(
          [](const std::string& name, const Tensor& exact, const Tensor& plain, const Tensor& edited) {
            CAPTURE(name);
            CHECK(distance(edited, exact) <= 2 * distance(plain, exact));
          },
          precise, generated, fused);
    }
  }
}
