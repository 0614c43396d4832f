// Runs the reference and the implementation on one set of inputs, through each entry point.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "side_effects.h"
#include "variations.h"
#include "verify/comparison.h"

namespace ad::detail::verify {

// The reference fails on a variation, or gives what cannot be compared.
struct Unsuitable {};

// The largest element of each gradient, by its name.
using GradientSizes = std::map<std::string, double>;

class Trials {
 public:
  // For the example itself, `variation` has no text and `usual` is empty.
  Trials(const Subject& subject, const Variation& variation, const GradientSizes& usual);

  // Throws what either side does, but Unsuitable for the reference on a variation.
  void run();

  Findings outputs;
  Findings gradients;
  GradientSizes sizes;
  const char* escape = nullptr;

 private:
  void run_forward();
  void compare(const Trial& trial);
  void run_reference(const Trial& trial, std::optional<Comparison>& comparison);
  Attempt run_derivative(const Trial& trial);
  [[nodiscard]] double negligible_error(const Leaf& input) const;

  const Subject& subject_;
  const Variation& variation_;
  const GradientSizes& usual_;
  SideEffects side_effects_;
  std::vector<Leaf> active_;  // the inputs that have tensor gradients
  std::optional<Attempt> forward_;
};

// Whether the gradients are finite and the outputs are not NaN.
bool is_comparable(const Subject& subject, const Results& results);

Trial with_scaled_seeds(Trial trial, double scale);

}  // namespace ad::detail::verify
