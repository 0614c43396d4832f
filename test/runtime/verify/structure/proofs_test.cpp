// What the two methods prove, and that they prove nothing false.
#include <ad/ad.h>
#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "verify/structure/prover.h"

using namespace ad;
using namespace ad::detail::verify::structure;

namespace {

struct Symbols {
  Tensor tensor(const Shape& shape) {
    return capture.symbolic(empty(shape), std::to_string(graph.size()), nullptr);
  }

  // The method that proves them equal, or "none".
  std::string method(const Tensor& a, const Tensor& b) {
    REQUIRE(a.shape() == b.shape());
    const Id first = capture.values_of(a);
    const Id second = capture.values_of(b);
    Prover prover(graph, 0);
    return prover.are_equal(first, second) ? prover.method() : "none";
  }

  Graph graph;
  Capture capture{graph, true};
};

Tensor flipped(const Tensor& x) {
  return transpose(x, -2, -1);
}

}  // namespace

TEST_CASE_FIXTURE(Symbols, "normal forms prove rearrangements at sizes that could never be evaluated") {
  const Tensor x = tensor({16384, 768}), y = tensor({16384, 768}), z = tensor({16384, 768});
  const Tensor u = tensor({3072, 768}), v = tensor({3072, 768}), bias = tensor({3072});
  const std::string proved = "normal forms";

  CHECK(method(tanh(x) * y, tanh(clone(x)) * y) == "identity");
  CHECK(method((x + y) + z, x + (z + y)) == proved);
  CHECK(method(x * (y - z) / 3, (x * y - z * x) * (1.0 / 3)) == proved);
  CHECK(method(x / std::sqrt(32.0), x * 0.25 * std::sqrt(0.5)) == proved);
  CHECK(method(linear(x, u, bias), flipped(matmul(u, flipped(x))) + bias) == proved);
  CHECK(method(silu(flipped(contiguous(flipped(x)))), x * sigmoid(x)) == proved);
  CHECK(method(gelu(x, Gelu::kTanh),
               0.5 * x * (1 + tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * pow(x, 3))))) == proved);

  CHECK(method(sigmoid(-x), 1 - sigmoid(x)) == proved);
  CHECK(method(log(exp(x) / exp(y - y)), exp(log(x))) == proved);
  CHECK(method(exp(x), exp(-x)) == "none");

  const Tensor both = linear(x, cat({u, v}));
  CHECK(method(narrow(both, 1, 3072, 3072), linear(x, v)) == proved);
  CHECK(method(both, cat({linear(x, u), linear(x, v)}, 1)) == proved);
  CHECK(method(linear(cat({x, y}, 1), cat({u, v}, 1)), linear(y, v) + linear(x, u)) == proved);
  CHECK(method(softmax(linear(x, u), 1), cat({softmax(linear(narrow(x, 0, 0, 100), u), 1),
                                              softmax(linear(slice(x, 0, 100), u), 1)})) == proved);

  const Tensor halves = cat({linear(x, narrow(u, 0, 0, 1536)), linear(x, narrow(u, 0, 1536, 1536))}, 1);
  CHECK(method(layer_norm(softmax(halves, 1)), layer_norm(softmax(linear(x, u), 1))) == proved);
  const auto quarter = [&](int i) {
    return matmul(flipped(narrow(x, 0, 4096 * i, 4096)), narrow(y, 0, 4096 * i, 4096));
  };
  CHECK(method(matmul(flipped(x), y), quarter(3) + quarter(1) + quarter(0) + quarter(2)) == proved);

  CHECK(method(matmul(flipped(x), y), quarter(3) + quarter(1) + quarter(0) + quarter(0)) == "none");
  CHECK(method(narrow(both, 1, 3071, 3072), linear(x, v)) == "none");
  CHECK(method(linear(cat({x, y}, 1), cat({u, v}, 1)), linear(y, u) + linear(x, v)) == "none");
  CHECK(method(x * 1.000000001, x) == "none");
}

TEST_CASE_FIXTURE(Symbols, "the field proves what needs the laws of sums") {
  const Tensor a = tensor({5, 7}), b = tensor({7, 3}), c = tensor({3, 4}), d = tensor({7, 3});
  const std::string proved = "prime field";
  CHECK(method(matmul(matmul(a, b), c), matmul(a, matmul(b, c))) == proved);
  CHECK(method(matmul(a, b + d) * 2, matmul(2 * a, b) + matmul(a, d + d)) == proved);
  CHECK(method(sum(a), sum(sum(a, 0))) == proved);
  CHECK(method(var(a, 1, 0), mean(a * a, 1) - square(mean(a, 1))) == proved);

  const Tensor square = tensor({5, 5});
  CHECK(method(sum(square, 0), sum(square, 1)) == "none");
  CHECK(method(matmul(square, flipped(square)), matmul(flipped(square), square)) == "none");
  CHECK(method(amax(square, 0), amax(square, 1)) == "none");
  CHECK(method(tril(square), tril(square, -1)) == "none");
  CHECK(method(dropout(a, 0.5, 1), dropout(a, 0.5, 2)) == "none");
  CHECK(method(empty({5, 7}) - empty({5, 7}), zeros({5, 7})) == "none");
}

TEST_CASE_FIXTURE(Symbols, "attention equals its spelled-out form, with the same mask only") {
  const Tensor q = tensor({2, 3, 5, 4}), k = tensor({2, 3, 5, 4}), v = tensor({2, 3, 5, 6});
  const auto spelled = [&](int diagonal) {
    const Tensor scores = matmul(q / 2, flipped(k));
    return matmul(softmax(masked_fill(scores, triu(ones({5, 5}, kBool), diagonal), -INFINITY), -1), v);
  };
  const Tensor fused = scaled_dot_product_attention(q, k, v, {.is_causal = true});
  CHECK(method(fused, spelled(1)) == "prime field");
  CHECK(method(fused, spelled(2)) == "none");
}

TEST_CASE_FIXTURE(Symbols, "a polynomial that could wrap around the field is not proved") {
  const Tensor x = tensor({2}), y = tensor({2}), z = tensor({2});
  Tensor a = (x + y) + z;
  Tensor b = x + (y + z);
  for (int i = 0; i < 62; ++i) {
    a = a * a;
    b = b * b;
  }
  CHECK(method(a, b) == "none");
}

// Few symbols and operators make many pairs that are equal, and many that nearly are.
TEST_CASE("among random expressions, what normal forms call equal is equal in every element") {
  int proved = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Symbols symbols;
    std::mt19937 random(seed);
    std::vector<Tensor> pool{symbols.tensor({4, 4}), symbols.tensor({4, 4})};
    while (pool.size() < 90) {
      const auto pick = [&] { return pool[random() % (1 + random() % pool.size())]; };
      const Tensor a = pick();
      const Tensor b = pick();
      const int dim = static_cast<int>(random() % 2);
      const auto cut = static_cast<Count>(1 + random() % 3);
      const std::array choices{a + b,
                               a - b,
                               a * b,
                               matmul(a, b),
                               contiguous(flipped(a)),
                               exp(a),
                               softmax(a, dim),
                               expand(sum(a, dim, true), {4, 4}),
                               cat({narrow(a, dim, 0, cut), slice(b, dim, cut)}, dim),
                               cat({slice(a, dim, cut), narrow(a, dim, 0, cut)}, dim),
                               reshape(transpose(reshape(a, {2, 2, 4}), dim, 2), {4, 4})};
      pool.push_back(choices[random() % choices.size()]);
    }
    std::vector<Id> arrays;
    arrays.reserve(pool.size());
    for (const Tensor& x : pool) arrays.push_back(symbols.capture.values_of(x));
    Field field(seed);
    NormalForms forms(symbols.graph, field);
    Evaluation<Residue> elements(symbols.graph, &field);
    elements.prepare(arrays);
    for (const Id a : arrays) {
      for (const Id b : arrays) {
        if (a >= b || !forms.are_equal(a, b)) continue;
        ++proved;
        REQUIRE(elements[a] == elements[b]);
      }
    }
  }
  CHECK(proved > 100);
}
