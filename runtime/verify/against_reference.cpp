#include "against_reference.h"

#include <optional>
#include <utility>

#include "comparison.h"

namespace ad::detail::verify {

void check_against_reference(const Subject& subject, Findings& outputs, TapeFindings& by_tape) {
  if (TensorSupport* tensors = subject.context().access.tensors()) {
    tensors->check_against_tape(subject, outputs, by_tape);
    return;
  }
  std::optional<Attempt> forward;
  if (std::optional<Results> results = subject.run_forward()) {
    forward = {*std::move(results), subject.call_name(Trial{Entry::kForward, {}, {}})};
  }
  for (const Trial& trial : make_trials(subject)) {
    Comparison comparison(subject, trial);
    Attempt derivative{subject.run_derivative(trial), subject.call_name(trial)};
    for (Finding& finding : comparison.judge_outputs(forward, derivative)) outputs.add(std::move(finding));
  }
}

}  // namespace ad::detail::verify
