// One run of a fusion's kernel or of its reference, on replicas of some inputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inputs.h"

namespace ad::detail::verify {

// Something that the caller can see after the call.
struct Effect {
  enum class Kind {
    kOutput,
    kAdjoint,  // empty is zero
    kStorage,  // of an argument, through a handle that the caller kept
  };

  std::string name;
  Kind kind = Kind::kOutput;
  Tensor tensor;
  std::string setting;  // for what is no tensor and no real number
  bool is_opaque = false;
  const Operand* operand = nullptr;  // for kStorage
};

class FusionRun {
 public:
  // `inputs` must outlive it. With `earlier`, the constant inputs overwrite that run's, where they lie.
  explicit FusionRun(const FusionInputs& inputs, const FusionRun* earlier = nullptr);

  // One of these may be called, once.
  void run_kernel();
  void run_reference();

  // For a derivative, runs the function that it differentiates and gives that one's result.
  std::vector<FusionPart> run_primal();

  [[nodiscard]] const std::vector<Effect>& effects() const { return effects_; }
  [[nodiscard]] const Effect* find(const std::string& name) const;
  // Whether it is a view of an argument to which the caller has a handle.
  [[nodiscard]] bool is_borrowed(const Tensor& x) const;

 private:
  void collect();

  const FusionInputs* inputs_;
  std::unique_ptr<FusionCall> call_;
  std::vector<Tensor> adjoints_;  // by operand: what each ad::Adjoint refers to
  std::vector<Tensor> kept_;      // by operand: the caller's other handle
  std::vector<Effect> effects_;
};

// Whether the shapes and values are the same, with NaN equal to NaN.
bool is_identical(const Tensor& a, const Tensor& b);

}  // namespace ad::detail::verify
