// Prints the gradient of the new gain along a random direction, and the loss's slope along it.
#include <cstdio>

#include "gpt2.ad.h"

// A template, so that this compiles before the model has a gain.
template <class Model>
void compare(Model w, const ad::Tensor& tokens) {
  if constexpr (requires { w.h[0].mlp.gain; }) {
    Model d_w;
    gpt2::loss_grad(w, tokens, tokens, d_w);
    const ad::Tensor gain = w.h[0].mlp.gain;
    const ad::Tensor direction = ad::randn(gain.shape());
    const auto loss_at = [&](double step) {
      w.h[0].mlp.gain = gain + step * direction;
      return gpt2::loss(w, tokens, tokens).item();
    };
    std::printf("%.17g %.17g\n", sum(d_w.h[0].mlp.gain * direction).item(),
                (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5);
  }
}

int main() {
  ad::set_default_dtype(ad::kFloat64);
  compare(gpt2::random_model({.vocabulary = 31, .positions = 8, .width = 16, .heads = 2, .layers = 2}, 0.3),
          ad::randint(31, {2, 8}));
}
