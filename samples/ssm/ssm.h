// A selective state-space model of bytes. Its norm, its convolution and its recurrence are all spelled out.
#pragma once

#include <ad/ad.h>

#include <cmath>
#include <cstdint>
#include <vector>

namespace ssm {

using ad::Tensor;

struct Layer {
  Tensor norm, input, gate, step, output;
  Tensor taps;      // [3, inner]
  Tensor log_rate;  // [inner]
};

struct Model {
  Tensor wte;
  std::vector<Layer> layers;
  Tensor norm;
};

inline Tensor normalize(const Tensor& x, const Tensor& gain) {
  Tensor power = mean(x * x, -1, true);
  return x * rsqrt(power + 1e-5) * gain;
}

// Each channel over the last three times. `x` is [time, batch, inner].
inline Tensor convolve(const Tensor& x, const Tensor& taps) {
  const std::int64_t length = x.size(0);
  Tensor padded = ad::cat({ad::zeros({2, x.size(1), x.size(2)}, x.options()), x});
  Tensor mixed = narrow(padded, 0, 0, length) * select(taps, 0, 0) +
                 narrow(padded, 0, 1, length) * select(taps, 0, 1) + x * select(taps, 0, 2);
  return silu(mixed);
}

inline Tensor scan(const Tensor& decay, const Tensor& drive) {
  std::vector<Tensor> decays = unbind(decay);
  std::vector<Tensor> drives = unbind(drive);
  std::vector<Tensor> states;
  Tensor state = zeros_like(drives[0]);
  for (std::size_t t = 0; t < drives.size(); ++t) {
    state = decays[t] * state + drives[t];
    states.push_back(state);
  }
  return ad::stack(states);
}

inline Tensor layer(const Layer& w, const Tensor& x) {
  Tensor normed = normalize(x, w.norm);
  Tensor signal = convolve(linear(normed, w.input), w.taps);
  Tensor step = softplus(linear(normed, w.step));
  Tensor decay = exp(-step * exp(w.log_rate));
  Tensor drive = (1 - decay) * signal;
  Tensor states = scan(decay, drive);
  Tensor gated = states * silu(linear(normed, w.gate));
  return x + linear(gated, w.output);
}

// `tokens` and `targets` are [time, batch].
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& tokens,
                                     AD_CONST const Tensor& targets) {
  Tensor x = embedding(tokens, w.wte);
  for (const Layer& each : w.layers) x = layer(each, x);
  Tensor rows = flatten(normalize(x, w.norm), 0, 1);
  return cross_entropy(linear(rows, w.wte), flatten(targets));
}

inline Model random_model(int vocabulary, int width, int inner, int layers) {
  const auto dense = [](int in, int out) { return ad::randn({out, in}) / std::sqrt(in); };
  const auto gain = [&] { return 1 + 0.1 * ad::randn({width}); };
  Model w{dense(width, vocabulary), {}, gain()};
  for (int i = 0; i < layers; ++i) {
    w.layers.push_back({gain(), dense(width, inner), dense(width, inner), dense(width, inner),
                        dense(inner, width), 0.5 * ad::randn({3, inner}), ad::randn({inner}) - 1});
  }
  return w;
}

AD_EXAMPLE(loss) auto loss_example() {
  return std::tuple{random_model(20, 8, 16, 2), ad::randint(20, {5, 3}), ad::randint(20, {5, 3})};
}

}  // namespace ssm
