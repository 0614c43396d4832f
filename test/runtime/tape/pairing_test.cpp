#include "tape/pairing.h"

#include <ad/ad.h>

#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <random>
#include <vector>

using ad::Tensor;
using ad::detail::Graph;
using Function = std::function<Tensor(const Tensor&)>;

namespace {

// The gradient of `function` at `point`, with its nodes in the order of `other`'s.
double gradient(const Function& function, const Function& other, double point = 1) {
  Tensor x = ad::tensor({point}, ad::kFloat64);
  Tensor d_x;
  const auto record = [&](Graph& graph, const Function& recorded) {
    graph.watch(x, d_x);
    Tensor result = recorded(x);
    graph.stop();
    return result;
  };
  Graph other_graph;
  const std::array other_results{other_graph.slot_of(record(other_graph, other))};
  Graph graph;
  const Tensor result = record(graph, function);
  graph.seed(result, ones_like(result));
  graph.run_backward(
      backward_order_like(graph, std::array{graph.slot_of(result)}, other_graph, other_results));
  return d_x.item();
}

// Its gradient is 1 if the large term is added first, and 1 + 2^-52 if last.
Function three_terms(bool large_term_first, bool with_copies) {
  return [=](const Tensor& x) {
    const auto term = [&](double factor) { return with_copies ? Tensor(x) * factor : x * factor; };
    Tensor large;
    if (large_term_first) large = term(1);
    const Tensor small = term(0x1p-53);
    const Tensor other_small = term(0x1p-53);
    if (!large_term_first) large = term(1);
    return large + (small + other_small);
  };
}

// Sums and products of small integers, so that every order gives the exact gradient.
Function random_program(unsigned seed) {
  return [seed](const Tensor& x) {
    std::mt19937 random(seed);
    std::vector<Tensor> values{x};
    values.reserve(9);
    for (int i = 0; i < 8; ++i) {
      const Tensor& a = values[values.size() - 1 - random() % 2 % values.size()];
      const Tensor& b = values[random() % values.size()];
      const unsigned kind = random() % 8;
      values.push_back(kind == 0 ? a * x : kind < 4 ? a : a + b);
    }
    return values.back();
  };
}

}  // namespace

TEST_CASE("the order comes from the other graph, whatever copies either side makes") {
  for (const bool ours : {false, true}) {
    for (const bool our_copies : {false, true}) {
      for (const bool their_copies : {false, true}) {
        CHECK(gradient(three_terms(ours, our_copies), three_terms(true, their_copies)) == 1 + 0x1p-52);
        CHECK(gradient(three_terms(ours, our_copies), three_terms(false, their_copies)) == 1);
      }
    }
  }
}

TEST_CASE("a graph with other operators lends nothing") {
  const Function other = [](const Tensor& x) { return tanh(x); };
  CHECK(gradient(three_terms(true, false), other) == 1 + 0x1p-52);
  CHECK(gradient(three_terms(false, false), other) == 1);
}

TEST_CASE("no other graph can change a gradient") {
  const Function unrelated = [](const Tensor& x) { return tanh(x); };
  for (unsigned seed = 0; seed < 40; ++seed) {
    const double expected = gradient(random_program(seed), unrelated, 2);
    for (unsigned other = 0; other < 40; ++other) {
      REQUIRE(gradient(random_program(seed), random_program(other), 2) == expected);
    }
  }
}
