// AdamW and SGD, as PyTorch defines them, over a model's struct and its adjoint.
//
//   ad::AdamW optimizer({.learning_rate = 3e-4});
//   Model d_model;
//   loss_grad(model, batch, d_model);
//   optimizer.step(model, d_model);
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "ad/fields.h"
#include "ad/ops/convert.h"
#include "ad/state_dict.h"

namespace ad {

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Changes the parameters' storage in place, which copies of their handles see. A parameter whose adjoint
  // is empty is skipped. A 16-bit one is updated through a float32 copy that the optimizer keeps. Bad
  // arguments throw before any value changes.
  template <class Model>
  void step(Model& model, Model& d_model) {
    std::vector<Parameter> parameters;
    for_each_parameter(
        [&]<class Field>(const std::string& name, Field& value, Field& adjoint) {
          if constexpr (std::is_same_v<Field, Tensor>) {
            if (value.defined() && !value.is_contiguous()) value = contiguous(value);
          }
          parameters.push_back({name, detail::as_tensor(value), detail::as_tensor(adjoint)});
        },
        model, d_model);
    update_all(parameters);
    std::size_t index = 0;
    for_each_parameter(
        [&](const std::string&, auto& value) { detail::assign(value, parameters[index++].value); }, model);
  }

  // Adds the adjoints into sums in float32 or float64. The next `step` adds the sums to the adjoints that it
  // is given, and forgets them. They are no part of state_dict().
  template <class Model>
  void accumulate(Model& model, Model& d_model) {
    std::vector<Parameter> parameters;
    for_each_parameter(
        [&](const std::string& name, auto& value, auto& adjoint) {
          parameters.push_back({name, detail::as_tensor(value), detail::as_tensor(adjoint)});
        },
        model, d_model);
    check_all(parameters);
    add_to_sums(parameters);
  }

  // The norm of the last step's whole gradient, scaled but not clipped. Empty unless that step had a
  // `max_grad_norm`.
  const Tensor& gradient_norm() const { return gradient_norm_; }

  // What it takes to resume: "NAME.step", "NAME.exp_avg" and so on. The options are not part of it.
  StateDict state_dict() const;
  void load_state_dict(const StateDict& tensors);

 protected:
  struct State {
    std::int64_t step = 0;
    Tensor master;
    std::vector<Tensor> moments;
  };

  struct Scaling {
    double gradient_scale, max_grad_norm;
  };

  Optimizer(const char* name, std::vector<std::string> moment_names);
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  // Throws unless 0 <= value < limit.
  void check_option(const char* option, double value, double limit = __builtin_inf()) const;

 private:
  struct Parameter {
    std::string name;
    Tensor value, gradient;
  };

  virtual void check_options() const = 0;
  virtual Scaling scaling() const = 0;
  virtual void update(Tensor& value, const Tensor& gradient, const Tensor& clipping, State& state) const = 0;

  void check(const Parameter& parameter) const;
  void check_distinct(const std::vector<Parameter>& parameters) const;
  void check_all(const std::vector<Parameter>& parameters) const;
  void add_to_sums(const std::vector<Parameter>& parameters);
  void update_all(std::vector<Parameter>& parameters);

  std::string name_;
  std::vector<std::string> moment_names_;
  std::map<std::string, State> states_;
  std::map<std::string, Tensor> sums_;
  Tensor gradient_norm_;
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0.01;
  double gradient_scale = 1;  // multiplies the gradient, before it is clipped
  double max_grad_norm = 0;   // of the whole gradient; 0 for no clipping
};

class AdamW final : public Optimizer {
 public:
  explicit AdamW(const AdamWOptions& options = {});

  AdamWOptions options;  // may change between steps

 private:
  void check_options() const override;
  Scaling scaling() const override { return {options.gradient_scale, options.max_grad_norm}; }
  void update(Tensor& value, const Tensor& gradient, const Tensor& clipping, State& state) const override;
};

struct SgdOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
  double gradient_scale = 1;
  double max_grad_norm = 0;
};

class Sgd final : public Optimizer {
 public:
  explicit Sgd(const SgdOptions& options = {});

  SgdOptions options;  // may change between steps

 private:
  void check_options() const override;
  Scaling scaling() const override { return {options.gradient_scale, options.max_grad_norm}; }
  void update(Tensor& value, const Tensor& gradient, const Tensor& clipping, State& state) const override;
};

}  // namespace ad
