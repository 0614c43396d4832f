#include <ad/ad.h>
#include <ad/optim.h>
#include <doctest/doctest.h>

namespace {

using ad::Tensor;
using Values = std::vector<double>;

struct Model {
  std::vector<Tensor> weights;
  double gain = 0;
};

}  // namespace

template <>
struct ad::Fields<Model> {
  static void parameters(auto&& visit, auto&... s) {
    visit("weights", s.weights...);
    visit("gain", s.gain...);
  }
};

namespace {

TEST_CASE("a step moves tensors and numbers, and skips empty adjoints") {
  Model model{{ad::tensor({1., 2.}), ad::tensor({3.})}, 4};
  Model d_model{{ad::tensor({2., -2.}), {}}, 8};
  ad::Sgd({.learning_rate = 0.5, .weight_decay = 1}).step(model, d_model);
  CHECK(to_vector(model.weights[0]) == Values{-0.5, 2});
  CHECK(to_vector(model.weights[1]) == Values{3});
  CHECK(model.gain == -2);
}

TEST_CASE("views work as parameters and as adjoints") {
  Model model{{expand(ad::zeros({1}), {2, 2})}};
  Model d_model{{transpose(ad::tensor({1., 2., 3., 4.}, {2, 2}), 0, 1)}};
  ad::Sgd({.learning_rate = 1}).step(model, d_model);
  CHECK(to_vector(model.weights[0]) == Values{-1, -3, -2, -4});
}

TEST_CASE("steps too small for bfloat16 add up") {
  Tensor weight = ad::ones({1}, ad::kBFloat16), d_weight = ad::ones({1}, ad::kBFloat16);
  ad::Sgd optimizer({.learning_rate = 1.0 / 4096});
  for (int step = 0; step < 1024; ++step) optimizer.step(weight, d_weight);
  CHECK(weight.item() == 0.75);
}

TEST_CASE("a resumed optimizer goes on bit for bit") {
  Model model{{ad::randn({9}), ad::randn({9}, ad::kBFloat16)}, 1};
  Model d_model{{ad::randn({9}), ad::randn({9}, ad::kBFloat16)}, 2};
  ad::AdamW optimizer({.learning_rate = 0.1}), resumed(optimizer.options);
  optimizer.step(model, d_model);

  Model copy{{clone(model.weights[0]), clone(model.weights[1])}, model.gain};
  resumed.load_state_dict(optimizer.state_dict());
  d_model = {{ad::randn({9}), ad::randn({9}, ad::kBFloat16)}, -3};
  optimizer.step(model, d_model);
  resumed.step(copy, d_model);
  CHECK(equal(copy.weights[0], model.weights[0]));
  CHECK(equal(copy.weights[1], model.weights[1]));
  CHECK(copy.gain == model.gain);

  ad::StateDict state = optimizer.state_dict();
  CHECK_THROWS_WITH(ad::Sgd().load_state_dict(state), doctest::Contains("'gain.exp_avg'"));
  state.erase("gain.exp_avg");
  CHECK_THROWS_WITH(resumed.load_state_dict(state), doctest::Contains("'gain' is incomplete"));
}

TEST_CASE("bad arguments are named, and change nothing") {
  Model model{{ad::ones({2}), ad::ones({3})}};
  Model d_model{{ad::ones({2}), ad::ones({3})}};
  ad::AdamW optimizer;
  const char* cause = nullptr;
  SUBCASE("the adjoint's shape") {
    d_model.weights[1] = ad::ones({1});
    cause = "'weights.1' is float32[3] on cpu, but its adjoint is float32[1]";
  }
  SUBCASE("a parameter that changed its shape") {
    Model earlier{{ad::ones({2}), ad::ones({4})}}, d_earlier{{ad::ones({2}), ad::ones({4})}};
    optimizer.step(earlier, d_earlier);
    cause = "state for it is float32[4]";
  }
  SUBCASE("shared storage") {
    model.weights[0] = narrow(model.weights[1], 0, 1, 2);
    cause = "'weights.1' and 'weights.0' share storage";
  }
  SUBCASE("an option") {
    optimizer.options.beta2 = 1;
    cause = "AdamW: beta2 is 1, outside [0, 1)";
  }
  CHECK_THROWS_WITH_AS(optimizer.step(model, d_model), doctest::Contains(cause), ad::Error);
  CHECK(to_vector(model.weights[0]) == Values{1, 1});
}

TEST_CASE("bad options are refused at once") {
  CHECK_THROWS_WITH(ad::AdamW({.learning_rate = __builtin_nan("")}), doctest::Contains("learning_rate"));
  CHECK_THROWS_WITH(ad::Sgd({.nesterov = true}), doctest::Contains("momentum"));
}

}  // namespace
