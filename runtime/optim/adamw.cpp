#include <cmath>

#include "ad/optim.h"
#include "ops/update.h"

namespace ad {

AdamW::AdamW(const AdamWOptions& options) : Optimizer("AdamW", {"exp_avg", "exp_avg_sq"}), options(options) {
  check_options();
}

void AdamW::check_options() const {
  check_option("learning_rate", options.learning_rate);
  check_option("beta1", options.beta1, 1);
  check_option("beta2", options.beta2, 1);
  check_option("eps", options.eps);
  check_option("weight_decay", options.weight_decay);
  check_option("gradient_scale", options.gradient_scale);
  check_option("max_grad_norm", options.max_grad_norm);
}

void AdamW::update(Tensor& value, const Tensor& gradient, const Tensor& clipping, State& state) const {
  const auto step = static_cast<double>(state.step);
  detail::adamw_update(value, gradient, state.master, state.moments[0], state.moments[1],
                       {.gradient_scale = options.gradient_scale,
                        .decay = 1 - options.learning_rate * options.weight_decay,
                        .beta1 = options.beta1,
                        .one_minus_beta1 = 1 - options.beta1,
                        .beta2 = options.beta2,
                        .one_minus_beta2 = 1 - options.beta2,
                        .step_size = options.learning_rate / (1 - std::pow(options.beta1, step)),
                        .second_correction = 1 / std::sqrt(1 - std::pow(options.beta2, step)),
                        .eps = options.eps},
                       clipping);
}

}  // namespace ad
