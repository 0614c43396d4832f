#include "ad/error.h"
#include "ad/optim.h"
#include "ops/update.h"

namespace ad {

Sgd::Sgd(const SgdOptions& options) : Optimizer("Sgd", {"momentum_buffer"}), options(options) {
  check_options();
}

void Sgd::check_options() const {
  check_option("learning_rate", options.learning_rate);
  check_option("momentum", options.momentum);
  check_option("weight_decay", options.weight_decay);
  check_option("gradient_scale", options.gradient_scale);
  check_option("max_grad_norm", options.max_grad_norm);
  if (options.nesterov && options.momentum == 0) throw Error("Sgd: nesterov needs a momentum above 0");
}

void Sgd::update(Tensor& value, const Tensor& gradient, const Tensor& clipping, State& state) const {
  detail::sgd_update(value, gradient, state.master, state.moments[0],
                     {.gradient_scale = options.gradient_scale,
                      .learning_rate = options.learning_rate,
                      .weight_decay = options.weight_decay,
                      .momentum = options.momentum,
                      .nesterov = options.nesterov},
                     clipping);
}

}  // namespace ad
