// What the optimizers share: their state by parameter name, and the checks before a step.
#include <algorithm>
#include <sstream>
#include <utility>

#include "ad/error.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/math.h"
#include "ad/optim.h"
#include "graph/replayed.h"
#include "optim/norm.h"
#include "tensor/errors.h"

namespace ad {

Optimizer::Optimizer(const char* name, std::vector<std::string> moment_names)
    : name_(name), moment_names_(std::move(moment_names)) {}

void Optimizer::check_option(const char* option, double value, double limit) const {
  if (value >= 0 && value < limit) return;
  std::ostringstream message;
  message << name_ << ": " << option << " is " << value << ", outside [0, " << limit << ")";
  throw Error(message.str());
}

void Optimizer::check(const Parameter& parameter) const {
  const auto& [name, value, gradient] = parameter;
  const auto fail = [&](const char* other, const Tensor& tensor) {
    throw Error(name_ + ": '" + parameter.name + "' is " +
                (parameter.value.defined() ? describe(parameter.value) : "empty") + ", but " + other +
                " is " + describe(tensor));
  };
  if (!value.defined() || gradient.shape() != value.shape() || gradient.dtype() != value.dtype() ||
      gradient.device() != value.device()) {
    fail("its adjoint", gradient);
  }
  if (!value.is_floating_point())
    throw Error(name_ + ": '" + name + "' is " + describe(value) + " and cannot learn");

  const auto state = states_.find(name);
  if (state == states_.end()) return;
  const auto check_state = [&](const Tensor& tensor) {
    if (tensor.defined() && (tensor.shape() != parameter.value.shape() ||
                             tensor.dtype() != detail::accumulation_dtype(parameter.value.dtype()))) {
      fail("the optimizer's state for it", tensor);
    }
  };
  check_state(state->second.master);
  std::ranges::for_each(state->second.moments, check_state);
}

// Storage that two fields share would take two steps, each with a part of its gradient.
void Optimizer::check_distinct(const std::vector<Parameter>& parameters) const {
  struct Extent {
    std::uintptr_t begin, end;
    const std::string* name;
  };
  std::vector<Extent> extents;
  for (const auto& [name, value, gradient] : parameters) {
    if (!value.defined() || value.numel() == 0) continue;
    const auto begin = reinterpret_cast<std::uintptr_t>(value.raw_data());
    extents.push_back({begin, begin + value.numel() * element_size(value.dtype()), &name});
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  for (std::size_t i = 1; i < extents.size(); ++i) {
    if (extents[i].begin < extents[i - 1].end) {
      throw Error(name_ + ": '" + *extents[i - 1].name + "' and '" + *extents[i].name +
                  "' share storage; clone one of them, or tie them by using one field in both places");
    }
  }
}

void Optimizer::check_all(const std::vector<Parameter>& parameters) const {
  for (const Parameter& parameter : parameters) {
    if (parameter.gradient.defined()) check(parameter);
    if (!parameter.value.defined()) continue;
    const detail::Scope scope(name_.c_str());
    detail::refuse_if_replayed(parameter.value.device(), "count of steps and options");
    if (const auto sum = sums_.find(parameter.name); sum != sums_.end()) {
      const Tensor& value = parameter.value;
      detail::require_spec(("the accumulated gradient of '" + parameter.name + "'").c_str(), sum->second,
                           {value.shape(), detail::accumulation_dtype(value.dtype()), value.device()});
    }
  }
}

void Optimizer::add_to_sums(const std::vector<Parameter>& parameters) {
  for (const auto& [name, value, gradient] : parameters) {
    if (!gradient.defined()) continue;
    Tensor& sum = sums_[name];
    const DType wide = detail::accumulation_dtype(gradient.dtype());
    // A replayed step writes over its adjoints, so the sum never shares their storage.
    ad::accumulate(sum, wide == gradient.dtype() && !sum.defined() ? clone(gradient) : to(gradient, wide));
  }
}

void Optimizer::update_all(std::vector<Parameter>& parameters) {
  check_options();
  check_distinct(parameters);
  check_all(parameters);
  if (!sums_.empty()) {
    add_to_sums(parameters);
    for (auto& [name, value, gradient] : parameters)
      gradient = value.defined() ? take(sums_[name]) : Tensor();
    sums_.clear();
  }
  const auto [gradient_scale, max_grad_norm] = scaling();
  std::vector<Tensor> gradients;
  for (const Parameter& parameter : parameters) {
    if (max_grad_norm > 0 && parameter.gradient.defined()) gradients.push_back(parameter.gradient);
  }
  gradient_norm_ = gradients.empty() ? Tensor() : detail::joint_norm(gradients) * gradient_scale;
  // As PyTorch's clip_grad_norm_ has it.
  const Tensor clipping =
      gradients.empty() ? Tensor() : clamp_max(max_grad_norm / (gradient_norm_ + 1e-6), 1);
  for (auto& [name, value, gradient] : parameters) {
    if (!gradient.defined()) continue;
    State& state = states_[name];
    state.moments.resize(moment_names_.size());
    // State that was loaded from a file may be on another device.
    if (state.master.defined()) state.master = to(state.master, value.device());
    for (Tensor& moment : state.moments) {
      if (moment.defined()) moment = to(moment, value.device());
    }
    ++state.step;
    update(value, gradient, clipping.defined() ? to(clipping, value.device()) : Tensor(), state);
  }
}

StateDict Optimizer::state_dict() const {
  StateDict tensors;
  for (const auto& [name, state] : states_) {
    tensors[name + ".step"] = detail::as_tensor(state.step);
    if (state.master.defined()) tensors[name + ".master"] = state.master;
    for (std::size_t i = 0; i < state.moments.size(); ++i) {
      if (state.moments[i].defined()) tensors[name + '.' + moment_names_[i]] = state.moments[i];
    }
  }
  return tensors;
}

void Optimizer::load_state_dict(const StateDict& tensors) {
  std::map<std::string, State> states;
  for (const auto& [key, tensor] : tensors) {
    const std::size_t dot = key.rfind('.');
    const std::string part = dot == std::string::npos ? "" : key.substr(dot + 1);
    State& state = states[key.substr(0, dot)];
    state.moments.resize(moment_names_.size());
    if (const auto moment = std::ranges::find(moment_names_, part); moment != moment_names_.end()) {
      state.moments[moment - moment_names_.begin()] = clone(tensor);
    } else if (part == "master") {
      state.master = clone(tensor);
    } else if (part == "step" && tensor.dtype() == kInt64 && tensor.numel() == 1) {
      detail::assign(state.step, tensor);
    } else {
      throw Error(name_ + ": '" + key + "', " + describe(tensor) + ", is no part of its state");
    }
  }
  for (const auto& [name, state] : states) {
    const auto present = std::ranges::count_if(state.moments, &Tensor::defined);
    if (state.step < 1 || state.step == INT64_MAX || (present != 0 && present != std::ssize(state.moments))) {
      throw Error(name_ + ": the state of '" + name + "' is incomplete");
    }
  }
  states_ = std::move(states);
}

}  // namespace ad
