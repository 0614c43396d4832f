#include <cmath>

#include "against_cpu.h"
#include "ops/update.h"

using namespace ad;

TEST_CASE_FIXTURE(Gpu, "every formula gives the same bits in packs as one element at a time") {
  const std::vector<Tensor (*)(const Tensor&, const Tensor&)> functions{
      [](const Tensor& a, const Tensor& b) { return a * b + 2; },
      [](const Tensor& a, const Tensor& b) { return a / (1 + abs(b)); },
      [](const Tensor& a, const Tensor& b) { return pow(1 + abs(a), tanh(b)); },
      [](const Tensor& a, const Tensor& b) { return gelu(a) - gelu(b, Gelu::kTanh); },
      [](const Tensor& a, const Tensor& b) { return silu(a) + sigmoid(b); },
      [](const Tensor& a, const Tensor& b) { return softplus(a) + elu(b); },
      [](const Tensor& a, const Tensor& b) { return exp(a) + erf(b); },
      [](const Tensor& a, const Tensor& b) { return sin(a) + cos(b); },
      [](const Tensor& a, const Tensor& b) { return where(a < b, relu(a), maximum(a, b)); }};
  for (const DType dtype : kRealTypes) {
    const Tensor a = randn({40, 104}, dtype);
    const Tensor b = randn({40, 104}, dtype);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      CAPTURE(i);
      check_against_cpu({a, b}, [&](const Tensors& x) { return functions[i](x[0], x[1]); });
      CHECK(equal(functions[i](a, b), functions[i](misaligned(a), misaligned(b))));
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "the approximate exponential keeps the limits of 16-bit activations") {
  for (const DType dtype : {kBFloat16, kFloat16}) {
    const Tensor x = tensor({-6e4, -100.0, -88.0, -20.0, 0.0, 20.0, 100.0, 6e4}, dtype);
    check_against_cpu({x}, [](const Tensors& in) { return sigmoid(in[0]); });
    check_against_cpu({x}, [](const Tensors& in) { return silu(in[0]); });
    check_against_cpu({x}, [](const Tensors& in) { return gelu(in[0], Gelu::kTanh); });
  }
}

TEST_CASE_FIXTURE(Gpu, "maps over broadcast, strided and ragged operands") {
  const auto product = [](const Tensors& x) { return x[0] * x[1]; };
  for (const DType dtype : kRealTypes) {
    const Tensor x = randn({3, 5, 7, 48}, dtype);
    for (const Shape& shape : {Shape{48}, Shape{7, 1}, Shape{5, 1, 48}, Shape{3, 1, 7, 1}}) {
      check_against_cpu({x, randn(shape, dtype)}, product);
    }
    check_against_cpu({slice(x, 3, 8, 24), slice(x, 3, 3, 19)}, product);
    check_against_cpu({transpose(x, 1, 2), randn({5, 48}, dtype)}, product);
    check_against_cpu({slice(x, 3, 0, 48, 2), randn({24}, dtype)}, product);
    check_against_cpu({randn({2, 3, 2, 3, 2, 8}, dtype), randn({3, 1, 3, 1, 8}, dtype)}, product);
    check_against_cpu({randn({(1 << 18) + 13}, dtype), randn({(1 << 18) + 13}, dtype)}, product);
    check_against_cpu({x, x * 2}, [](const Tensors& in) { return cat({in[0], in[1]}, 3); });
  }
}

TEST_CASE_FIXTURE(Gpu, "copies between all dtypes, and transposed ones, are exact") {
  const std::array all_types{kBool, kInt32, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64};
  for (const DType from : all_types) {
    const Tensor x = to(randn({3, 70, 136}, kFloat32) * 3, from);
    const Tensor on_cpu = to(x, kCpu);
    INFO(describe(x));
    for (const DType dtype : all_types) CHECK(equal(to(to(x, dtype), kCpu), to(on_cpu, dtype)));
    for (const Dims& order : {Dims{0, 2, 1}, Dims{2, 0, 1}, Dims{2, 1, 0}, Dims{1, 2, 0}}) {
      CHECK(equal(to(contiguous(permute(x, order)), kCpu), permute(on_cpu, order)));
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "random streams and dropout are the CPU's") {
  const auto draw = [](Device device) {
    manual_seed(7);
    return Tensors{rand({1001}, {kFloat32, device}), randn({1001}, {kFloat64, device}),
                   randint(-5, 1000, {1001}, device), arange(9, -2000, -3, device)};
  };
  const Tensors expected = draw(kCpu);
  const Tensors drawn = draw(kCuda);
  for (std::size_t i = 0; i < drawn.size(); ++i) CHECK(relative_error(drawn[i], expected[i]) <= 1e-14);
  for (const DType dtype : kRealTypes) {
    const Tensor x = randn({4099}, dtype);
    for (const Tensor& input : {x, misaligned(x)}) {
      check_against_cpu({input}, [](const Tensors& in) { return dropout(in[0], 0.3, 11); });
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "the optimizers' steps are the CPU's") {
  const detail::AdamWStep<double> adamw{0.5, 0.99, 0.9, 0.1, 0.95, 0.05, 0.1, 2, 1e-3};
  const detail::SgdStep<double> momentum{0.5, 0.1, 0.01, 0.9, true};
  const detail::SgdStep<double> plain{1, 0.1, 0, 0, false};
  for (const DType dtype : kRealTypes) {
    const Tensor start = randn({1003}, dtype);
    const Tensor gradient = randn({1003}, dtype);
    const auto train = [&](Tensor parameter, const Tensor& d_parameter) {
      Tensor master, first, second, velocity, no_velocity;
      for (int step = 0; step < 3; ++step) {
        detail::adamw_update(parameter, d_parameter, master, first, second, adamw);
        detail::sgd_update(parameter, d_parameter, master, velocity, momentum);
        detail::sgd_update(parameter, d_parameter, master, no_velocity, plain);
      }
      return parameter;
    };
    const Tensor expected = train(to(to(start, kCpu), kFloat64), to(to(gradient, kCpu), kFloat64));
    CHECK(relative_error(train(clone(start), gradient), expected) <= tolerance(dtype));
    CHECK(relative_error(train(misaligned(start), gradient), expected) <= tolerance(dtype));
  }
}

TEST_CASE_FIXTURE(Gpu, "convolution and pooling") {
  for (const DType dtype : kRealTypes) {
    const Tensor image = randn({3, 4, 19, 23}, dtype);
    check_against_cpu({image, randn({6, 2, 3, 2}, dtype), randn({6}, dtype)}, [](const Tensors& x) {
      return conv2d(x[0], x[1], x[2], {.stride = {2, 3}, .padding = {2, 1}, .dilation = {2, 1}, .groups = 2});
    });
    check_against_cpu({image}, [](const Tensors& x) { return max_pool2d(x[0], 3, 2, 1); });
    check_against_cpu({image}, [](const Tensors& x) { return avg_pool2d(x[0], {2, 3}, 1, 1); });
  }
}
