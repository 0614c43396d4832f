// Runs one case of test_nan_operators.py: nan_operators DEVICE CASE.
#include <ad/ad.h>
#include <ad/debug.h>
#include <ad/optim.h>
#include <ad/tape.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <thread>

namespace {

using ad::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor infinite(const ad::Shape& shape, double sign = 1) {
  return ad::full(shape, sign * kInfinity);
}

void logarithm(ad::DType dtype) {
  const Tensor x = ad::tensor({1.0, -1.0, -2.0}, dtype);
  const Tensor y = log(x);
}

// Each of these adds an infinity into its opposite, in storage that exists already.
void accumulation() {
  Tensor d_x = infinite({2});
  accumulate(d_x, infinite({2}, -1));
}

void product() {
  Tensor d_x = infinite({1, 1});
  linear_input_backward(ad::ones({1, 1}), infinite({1, 1}, -1), d_x);
}

void scatter() {
  Tensor d_table = infinite({2, 1});
  embedding_backward(ad::arange(1), d_table, infinite({1, 1}, -1), d_table);
}

void step() {
  Tensor x = infinite({2});
  Tensor d_x = infinite({2});
  ad::Sgd().step(x, d_x);
}

// The adjoint takes the place of the logits.
void overwritten_logits() {
  Tensor logits = ad::tensor({0.0, -kInfinity}, {1, 2});
  const Tensor target = ad::arange(1);
  ad::CrossEntropySaved saved;
  cross_entropy_forward(logits, target, -100, ad::Reduction::kMean, saved);
  Tensor d_logits;
  cross_entropy_backward(std::move(logits), target, saved, infinite({}), d_logits);
}

void tape() {
  Tensor x = ad::zeros({2});
  Tensor d_x;
  ad::Tape tape;
  tape.watch(x, d_x);
  tape.backward(sum(sqrt(x) * 0));
}

void masks() {
  Tensor x = ad::randn({1, 2, 5, 8});
  Tensor d_x;
  const Tensor hidden = triu(ad::ones({5, 5})) > 0;  // the first query sees no key
  ad::Tape tape;
  tape.watch(x, d_x);
  const Tensor scores = masked_fill(matmul(x, transpose(x, 2, 3)), triu(hidden, 1), -kInfinity);
  const Tensor seen = scaled_dot_product_attention(x, x, x, {}, logical_not(hidden));
  const Tensor dropped = scaled_dot_product_attention(x, x, x, {.dropout_p = 0.5}, logical_not(hidden));
  tape.backward(sum(matmul(softmax(scores, -1), seen + dropped)) + sum(logsumexp(scores, -1)));
}

void recycled_memory() {
  for (const int size : {16, 1 << 16}) {
    ad::full({size}, std::nan(""));
    const ad::StopAtNan stop;
    const Tensor cache = ad::empty({size});
    ad::cat({cache, cache});
  }
}

void after_an_error() {
  try {
    matmul(ad::ones({2, 3}), ad::ones({2, 3}));
  } catch (const ad::Error& error) {
    std::puts(error.what());
  }
  logarithm(ad::kFloat32);
}

void number() {
  const volatile double infinity = sum(infinite({2})).item();
  std::printf("%g\n", infinity * 0);
}

std::function<void()> watched(const std::function<void()>& body) {
  return [body] {
    const ad::StopAtNan stop;
    body();
  };
}

void after_the_watch() {
  watched(watched(masks))();
  logarithm(ad::kFloat32);
  number();
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const ad::Device device = std::string(arguments[1]) == "cuda" ? ad::kCuda : ad::kCpu;
  if (!is_available(device)) return 77;
  set_default_device(device);
  const std::map<std::string, std::function<void()>> cases = {
      {"unwatched", [] { logarithm(ad::kFloat32); }},
      {"float16", watched([] { logarithm(ad::kFloat16); })},
      {"bfloat16", watched([] { logarithm(ad::kBFloat16); })},
      {"float64", watched([] { logarithm(ad::kFloat64); })},
      {"thread", watched([] { std::thread(logarithm, ad::kFloat32).join(); })},
      {"accumulation", watched(accumulation)},
      {"product", watched(product)},
      {"scatter", watched(scatter)},
      {"step", watched(step)},
      {"overwritten_logits", watched(overwritten_logits)},
      {"tape", watched(tape)},
      {"after_an_error", watched(after_an_error)},
      {"number", watched(number)},
      {"masks", watched(masks)},
      {"recycled_memory", recycled_memory},
      {"after_the_watch", after_the_watch}};
  cases.at(arguments[2])();
}
