#include <ad/ad.h>
#include <ad/state_dict.h>
#include <doctest/doctest.h>

namespace {

using ad::Tensor;

struct Layer {
  Tensor weight, bias;
};

struct Model {
  std::vector<Layer> layers;
  double temperature = 0;
  Tensor mask;
};

}  // namespace

template <>
struct ad::Fields<Layer> {
  static void parameters(auto&& visit, auto&... s) {
    visit("weight", s.weight...);
    visit("bias", s.bias...);
  }
};

template <>
struct ad::Fields<Model> {
  static void parameters(auto&& visit, auto&... s) {
    visit("layers", s.layers...);
    visit("temperature", s.temperature...);
  }
  static void constants(auto&& visit, auto&... s) { visit("mask", s.mask...); }
};

namespace {

Model filled(double value, ad::DType dtype = ad::kFloat32) {
  const auto full = [&](const ad::Shape& shape) { return ad::full(shape, value, dtype); };
  return {{{full({2, 3}), full({2})}, {full({1, 2}), {}}}, value, ad::full({4}, value, ad::kInt64)};
}

TEST_CASE("a state dict has every field that holds something, under its dotted name") {
  std::string names;
  for (const auto& [name, tensor] : ad::state_dict(filled(1))) names += name + ' ';
  CHECK(names == "layers.0.bias layers.0.weight layers.1.weight mask temperature ");
}

TEST_CASE("loading keeps a field's dtype, and fills an empty field") {
  Model model = filled(1, ad::kFloat64);
  model.layers[0].bias = {};
  load_state_dict(model, ad::state_dict(filled(7)));
  CHECK(model.layers[1].weight.dtype() == ad::kFloat64);
  CHECK(to_vector(model.layers[1].weight) == std::vector<double>{7, 7});
  CHECK(model.layers[0].bias.dtype() == ad::kFloat32);
  CHECK(!model.layers[1].bias.defined());
  CHECK(to_vector(model.mask) == std::vector<double>(4, 7));
  CHECK(model.temperature == 7);
}

TEST_CASE("tensors that do not fit are named, and change nothing") {
  Model model = filled(1);
  ad::StateDict tensors = ad::state_dict(filled(7));
  const char* cause = nullptr;
  SUBCASE("missing") {
    tensors.erase("mask");
    cause = "no tensor for the field 'mask'";
  }
  SUBCASE("left over") {
    tensors["layers.2.weight"] = ad::zeros({1});
    cause = "no field 'layers.2.weight'";
  }
  SUBCASE("another shape") {
    tensors["layers.1.weight"] = ad::zeros({2, 1});
    cause = "'layers.1.weight' is float32[1, 2] on cpu and cannot take float32[2, 1]";
  }
  SUBCASE("real numbers for integers") {
    tensors["mask"] = ad::zeros({4});
    cause = "'mask' is int64[4]";
  }
  CHECK_THROWS_WITH_AS(load_state_dict(model, tensors), doctest::Contains(cause), ad::Error);
  CHECK(to_vector(model.layers[0].weight) == std::vector<double>(6, 1));
  CHECK(model.temperature == 1);
}

}  // namespace
