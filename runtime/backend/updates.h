// The optimizers' steps for one element, written once for both devices. They follow PyTorch's.
#pragma once

#include <cmath>

#include "ad/detail/host_device.h"

namespace ad::detail {

template <class T>
struct AdamWStep {
  T gradient_scale;
  T decay;  // 1 - learning rate * weight decay
  T beta1, one_minus_beta1;
  T beta2, one_minus_beta2;
  T step_size;          // learning rate / (1 - beta1^step)
  T second_correction;  // 1 / sqrt(1 - beta2^step)
  T eps;

  template <class U>
  AdamWStep<U> as() const {
    return {U(gradient_scale),
            U(decay),
            U(beta1),
            U(one_minus_beta1),
            U(beta2),
            U(one_minus_beta2),
            U(step_size),
            U(second_correction),
            U(eps)};
  }

  // Returns the new parameter.
  AD_HOST_DEVICE T operator()(T parameter, T gradient, T& first, T& second) const {
    gradient *= gradient_scale;
    first = beta1 * first + one_minus_beta1 * gradient;
    second = beta2 * second + one_minus_beta2 * gradient * gradient;
    return parameter * decay - step_size * first / (std::sqrt(second) * second_correction + eps);
  }
};

template <class T>
struct SgdStep {
  T gradient_scale;
  T learning_rate;
  T weight_decay;
  T momentum;
  bool nesterov;

  template <class U>
  SgdStep<U> as() const {
    return {U(gradient_scale), U(learning_rate), U(weight_decay), U(momentum), nesterov};
  }

  // Returns the new parameter. `velocity` starts as zero, and without momentum need not be kept.
  AD_HOST_DEVICE T operator()(T parameter, T gradient, T& velocity) const {
    gradient = gradient * gradient_scale + weight_decay * parameter;
    velocity = momentum * velocity + gradient;
    return parameter - learning_rate * (nesterov ? gradient + momentum * velocity : velocity);
  }
};

}  // namespace ad::detail
