// Tensor functions for test_operators.py.
#pragma once

#include <ad/ad.h>

#include <cstdint>
#include <tuple>
#include <vector>

struct Dense {
  ad::Tensor weight, bias;
};

struct Stack {
  std::vector<Dense> layers;
  double gain = 1;
  int repeats = 1;
};

struct Both {
  ad::Tensor result, input;
};

AD_DIFFERENTIABLE inline Both stack(const Stack& w, const ad::Tensor& x) {
  ad::Tensor y = x;
  for (int i = 0; i < w.repeats; ++i) {
    for (const Dense& layer : w.layers) y = tanh(linear(y, layer.weight, layer.bias));
  }
  return {y * w.gain, x};
}

inline std::int64_t call_count = 0;

AD_CONST inline std::int64_t address_of(const ad::Tensor& x) {
  return reinterpret_cast<std::int64_t>(x.raw_data());
}

AD_DIFFERENTIABLE inline std::tuple<std::int64_t, std::int64_t, ad::Tensor> calls(const ad::Tensor& x) {
  ++call_count;
  return {address_of(x), call_count, exp(x)};
}
