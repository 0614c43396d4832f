// What a fusion's reference does on some inputs, and whether its kernel did the same up to rounding.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "run.h"
#include "variants.h"
#include "verify/report.h"

namespace ad::detail::verify {

struct Leeway {
  // The inputs are chosen to break indexing or to overflow. Terms may cancel in them that a right kernel
  // rounds in another way, so an error passes that is small beside the inputs.
  bool is_ill_conditioned = false;
  double least_epsilon = 0;
};

class Expectation {
 public:
  // Runs the reference, and throws if that does.
  Expectation(FusionInputs inputs, Variants& variants, Leeway leeway = {});

  [[nodiscard]] const FusionInputs& inputs() const { return rounded_->inputs; }
  [[nodiscard]] const FusionRun& reference() const { return rounded_->run; }
  [[nodiscard]] bool is_finite() const;

  // One for each output and adjoint, and for each argument whose storage either side changed.
  std::vector<Finding> judge(const FusionRun& kernel);
  // `actual` has the shape of the reference's effect of that name.
  Finding judge_values(const std::string& name, const Tensor& actual);

 private:
  struct ReferenceRun {
    explicit ReferenceRun(FusionInputs given);

    FusionInputs inputs;
    FusionRun run;
  };

  struct Sample {
    std::unique_ptr<ReferenceRun> rounded, precise;
  };

  [[nodiscard]] static std::unique_ptr<ReferenceRun> run_precisely(const FusionInputs& inputs);
  const Sample& sample(std::size_t index);
  std::optional<Finding> judge(const Effect& expected, const Effect& actual);
  [[nodiscard]] double cancellation_allowance(const Values& precise) const;

  Variants& variants_;
  Leeway leeway_;
  std::unique_ptr<ReferenceRun> rounded_;
  std::unique_ptr<ReferenceRun> precise_;  // null where there is no wider type to run in
  std::vector<Sample> samples_;            // on inputs a few roundings away
};

Layout layout_of(const Spec& spec);

}  // namespace ad::detail::verify
