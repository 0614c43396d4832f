// Forward mode and Hessian-vector products of whole models against the tape.
#include <ad/tape.h>
#include <doctest/doctest.h>

#include "samples.ad.h"

using ad::Tensor;

namespace {

template <class Model>
double dot(const Model& a, const Model& b) {
  double total = 0;
  ad::for_each_parameter(
      [&](const std::string&, const Tensor& x, const Tensor& y) { total += sum(x * y).item(); }, a, b);
  return total;
}

template <class Model>
Model random_like(Model model) {
  ad::for_each_parameter([](const std::string&, Tensor& x) { x = randn_like(x); }, model);
  return model;
}

template <class Model>
void check(std::tuple<Model, Tensor, Tensor> (*example)()) {
  constexpr double kStep = 1e-7;
  ad::set_default_dtype(ad::kFloat64);
  ad::manual_seed(1);
  Model model;
  Tensor x;
  Tensor y;
  std::tie(model, x, y) = example();
  ad::set_default_dtype(ad::kFloat32);
  const Model direction = random_like(model);
  const auto gradient = [&](double step) {
    Model near = model;
    ad::for_each_parameter([&](const std::string&, Tensor& w, const Tensor& d_w) { w = w + step * d_w; },
                           near, direction);
    Model adjoint{};
    ad::Tape tape;
    tape.watch(near, adjoint);
    tape.backward(loss(near, x, y));
    return adjoint;
  };
  Tensor slope;
  CHECK(equal(loss_jvp(model, x, y, direction, slope), loss(model, x, y)));
  CHECK(slope.item() == doctest::Approx(dot(gradient(0), direction)).epsilon(1e-10));

  Model product{};
  loss_hvp(model, x, y, direction, product);
  const Model probe = random_like(model);
  const double expected = (dot(gradient(kStep), probe) - dot(gradient(-kStep), probe)) / (2 * kStep);
  CHECK(dot(product, probe) == doctest::Approx(expected).epsilon(1e-6));
}

}  // namespace

TEST_CASE("the samples have tangents and Hessian-vector products") {
  check(gpt2::loss_example);
  check(llama::loss_example);
  check(lstm::loss_example);
  check(mlp::loss_example);
}
