#include <ad/ad.h>
#include <ad/tape.h>

#include <doctest/doctest.h>

#include <string>
#include <thread>
#include <vector>

using ad::Tape;
using ad::Tensor;
using Numbers = std::vector<double>;

namespace {

struct Layers {
  std::vector<Tensor> weights;
  Tensor unused;
};

Tensor doubles(const Numbers& values) {
  return ad::tensor(values, ad::kFloat64);
}

std::string escape_of(void (*use)(Tensor& x)) {
  Tensor x = doubles({1});
  Tensor d_x;
  Tape tape;
  tape.watch(x, d_x);
  use(x);
  return tape.escape() != nullptr ? tape.escape() : "none";
}

}  // namespace

template <>
struct ad::Fields<Layers> {
  static void parameters(auto&& visit, auto&... s) {
    visit("weights", s.weights...);
    visit("unused", s.unused...);
  }
};

TEST_CASE("backward adds into an adjoint that is not empty, and leaves its old storage alone") {
  Tensor x = doubles({1, 2, 3});
  const Tensor start = doubles({10, 20, 30});
  Tensor d_x = start;
  Tape tape;
  tape.watch(x, d_x);
  tape.backward(sum(x * x));
  CHECK(to_vector(d_x) == Numbers{12, 24, 36});
  CHECK(to_vector(start) == Numbers{10, 20, 30});
}

TEST_CASE("a struct's adjoint grows, and what the result does not use stays empty") {
  Layers w{{doubles({2}), doubles({3})}, doubles({4})};
  Layers d_w;
  Tape tape;
  tape.watch(w, d_w);
  const Layers copy = w;
  tape.backward(copy.weights[0] * w.weights[1], doubles({5}));
  CHECK(to_vector(d_w.weights[0]) == Numbers{15});
  CHECK(to_vector(d_w.weights[1]) == Numbers{10});
  CHECK_FALSE(d_w.unused.defined());
}

TEST_CASE("a copy sums its own adjoint first, and a move does not") {
  // With u = 2^-53, (1 + u) + u is 1 and 1 + (u + u) is not.
  const auto gradient = [](bool copy) {
    Tensor x = doubles({1});
    Tensor d_x = doubles({1});
    Tape tape;
    tape.watch(x, d_x);
    const Tensor y = copy ? Tensor(x) : ad::take(x);
    tape.backward(y * 0x1p-53 + y * 0x1p-53);
    return d_x.item();
  };
  CHECK(gradient(true) == 1 + 0x1p-52);
  CHECK(gradient(false) == 1);
}

TEST_CASE("several results and several operands") {
  Tensor x = doubles({1, 2, 3});
  Tensor d_x;
  Tape tape;
  tape.watch(x, d_x);
  const auto [a, b, c] = ad::chunk<3>(x, 0);
  tape.backward(ad::cat({c, doubles({7}), a, c}), doubles({1, 10, 100, 1000}));
  CHECK(to_vector(d_x) == Numbers{100, 0, 1001});
}

TEST_CASE("tied tensors may share one adjoint") {
  std::vector<Tensor> tied{doubles({1}), doubles({1})};
  Tensor d_tied = doubles({100});
  Tape tape;
  tape.watch(tied[0], d_tied);
  tape.watch(tied[1], d_tied);
  tape.backward(ad::cat(tied), doubles({1, 10}));
  CHECK(d_tied.item() == 111);
}

TEST_CASE("a result may be a vector, and may hold an input") {
  Tensor x = doubles({2});
  Tensor d_x;
  Tape tape;
  tape.watch(x, d_x);
  tape.backward(std::vector{x, x * x, x}, std::vector{doubles({1}), doubles({10}), Tensor()});
  CHECK(d_x.item() == 41);
}

TEST_CASE("a mark from a finished tape is a constant on the next") {
  Tensor x = doubles({3});
  Tensor old;
  Tensor d_old;
  {
    Tape tape;
    tape.watch(x, d_old);
    old = x * x;
  }
  Tensor y = doubles({5});
  Tensor d_y;
  Tape tape;
  tape.watch(y, d_y);
  CHECK(old.item() == 9);
  tape.backward(old * y + Tensor(x));
  CHECK(d_y.item() == 9);
  CHECK_FALSE(d_old.defined());
  CHECK(tape.escape() == nullptr);
}

TEST_CASE("a value that leaves the tape is noticed") {
  CHECK(escape_of([](Tensor& x) { (x * 2.0).item(); }) == "item");
  CHECK(escape_of([](Tensor& x) { x.data<double>(); }) == "data");
  CHECK(escape_of([](Tensor& x) { to_vector(x); }) != "none");
  CHECK(escape_of([](Tensor& x) { copy_(x, doubles({2})); }) != "none");
  CHECK(escape_of([](Tensor& x) {
          Tensor other = doubles({2});
          copy_(other, x);
        }) != "none");
  CHECK(escape_of([](Tensor& x) { std::thread([&] { tanh(x); }).join(); }) == "another thread");
}

TEST_CASE("what carries no derivative does not count as leaving") {
  CHECK(escape_of([](Tensor& x) { detach(x).item(); }) == "none");
  CHECK(escape_of([](Tensor& x) { (x > 0.0).item(); }) == "none");
  CHECK(escape_of([](Tensor& x) { argmax(x).item(); }) == "none");
  CHECK(escape_of([](Tensor& x) { to(x, ad::kInt64).item(); }) == "none");
  CHECK(escape_of([](Tensor& x) { zeros_like(x).item(); }) == "none");
  CHECK(escape_of([](Tensor& x) { to_string(x); }) == "none");
}

TEST_CASE("recording goes on after an operator throws") {
  Tensor x = doubles({1, 2});
  Tensor d_x;
  Tape tape;
  tape.watch(x, d_x);
  CHECK_THROWS_AS(x + doubles({1, 2, 3}), ad::Error);
  tape.backward(sum(x * 3.0));
  CHECK(to_vector(d_x) == Numbers{3, 3});
  CHECK(tape.escape() == nullptr);
}

TEST_CASE("backward releases what the nodes hold") {
  Tensor x = ad::ones({1000}, ad::kFloat64);
  Tensor d_x;
  const std::size_t before = ad::memory_allocated();
  Tape tape;
  tape.watch(x, d_x);
  Tensor y = x;
  for (int i = 0; i < 20; ++i) y = tanh(y);
  y = sum(y);
  CHECK(ad::memory_allocated() - before >= 20 * 8000);
  tape.backward(y);
  CHECK(ad::memory_allocated() - before < 2 * 8000);
}

TEST_CASE("a long tape neither runs nor frees itself by recursion") {
  constexpr int kLength = 200'000;
  for (const bool run : {true, false}) {
    Tensor x = doubles({1});
    Tensor d_x;
    Tape tape;
    tape.watch(x, d_x);
    Tensor y = x;
    for (int i = 0; i < kLength; ++i) y = y + x;
    if (!run) continue;
    tape.backward(y);
    CHECK(d_x.item() == kLength + 1);
  }
}

TEST_CASE("threads have tapes of their own") {
  Numbers gradients(2);
  const auto work = [&](int index) {
    for (int i = 0; i < 200; ++i) {
      Tensor x = doubles({index + 1.0});
      Tensor d_x;
      Tape tape;
      tape.watch(x, d_x);
      tape.backward(x * x);
      gradients[index] += tape.escape() == nullptr ? d_x.item() : 0;
    }
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  CHECK(gradients == Numbers{400, 800});
}

TEST_CASE("misuse is refused") {
  Tensor x = doubles({1, 2});
  Tensor d_x;
  Tensor wrong = doubles({1});
  Tape tape;
  CHECK_THROWS_WITH(Tape(), doctest::Contains("another tape"));
  CHECK_THROWS_WITH(tape.watch(x, wrong), doctest::Contains("its adjoint is float64[1]"));
  tape.watch(x, d_x);
  CHECK_THROWS_WITH(tape.watch(x, d_x), doctest::Contains("already on this tape"));
  CHECK_THROWS_WITH(tape.backward(x * x, wrong), doctest::Contains("the result is float64[2]"));
  CHECK_THROWS_WITH(tape.backward(sum(x)), doctest::Contains("already run"));
}
