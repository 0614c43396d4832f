#include "kernel_test.h"

#include <algorithm>
#include <exception>

#include "ad/ops/convert.h"
#include "device_faults.h"
#include "fusions.h"
#include "verify/numeric/guarded_memory.h"

namespace ad::detail::verify {
namespace {

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

std::string joined(const std::vector<std::string>& list) {
  std::string text;
  for (const std::string& item : list) text += (text.empty() ? "" : ", ") + item;
  return text;
}

// What the next operator on the runtime's stream would read.
std::vector<Tensor> snapshot(const FusionRun& run) {
  std::vector<Tensor> copies;
  for (const Effect& effect : run.effects()) {
    copies.push_back(effect.tensor.defined() ? clone(effect.tensor) : Tensor());
  }
  return copies;
}

// A start that is already there makes any adjoint look non-zero.
bool started_empty(const FusionInputs& inputs, const std::string& name) {
  return std::ranges::none_of(inputs.operands, [&](const Operand& operand) {
    return operand.name == name && operand.role == Operand::Role::kAdjoint && operand.value.defined();
  });
}

}  // namespace

KernelTest::KernelTest(const Context& context, const FusionSite& site, ExampleReport& report)
    : context_(context),
      report_(report),
      variants_(context.seed),
      place_(report.function + " (" + site.file + ':' + std::to_string(site.line) + ')') {}

std::string KernelTest::call_text(const std::string& what, const FusionInputs& inputs) const {
  return place_ + " on " + what + " (" + inputs.text() + ')';
}

KernelTest::Outcome KernelTest::run_case(const std::string& what, const std::function<FusionInputs()>& make,
                                         Leeway leeway) {
  std::optional<Expectation> expected = expect(make, leeway);
  if (!expected) return Outcome::kInvalid;
  const std::optional<FusionRun> run = run_kernel(what, expected->inputs());
  if (!run) return Outcome::kRefused;
  record(what, expected->inputs(), expected->judge(*run));
  return Outcome::kAgrees;
}

std::optional<Expectation> KernelTest::expect(const std::function<FusionInputs()>& make, Leeway leeway) {
  context_.enter({Verdict::kUndecided, "the reference of " + place_});
  std::optional<Expectation> expected;
  try {
    expected.emplace(make(), variants_, leeway);
  } catch (const CannotExpand& error) {
    end(Verdict::kUndecided, error.what());
  } catch (const std::exception& error) {
    last_error_ = error.what();
    return std::nullopt;
  }
  for (const Effect& effect : expected->reference().effects()) {
    if (effect.is_opaque)
      end(Verdict::kUndecided, "cannot see the tensors in '" + effect.name + "' of " + place_);
  }
  return expected;
}

std::optional<FusionRun> KernelTest::run_kernel(const std::string& what, const FusionInputs& inputs,
                                                const FusionRun* earlier, bool holds_back) {
  GuardedMemory memory(inputs.device);
  if (holds_back) hold_back_stream(inputs.device);
  std::optional<FusionRun> run(std::in_place, inputs, earlier);
  context_.enter({Verdict::kDifferent, call_text(what, inputs)});
  std::vector<Tensor> at_return;
  std::optional<std::string> refusal;
  try {
    run->run_kernel();
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  try {
    if (!refusal && inputs.device != kCpu && inputs.tiles == 1) at_return = snapshot(*run);
    if (const auto fault = device_fault(inputs.device)) fail(what, inputs, *fault);
    if (const auto breach = memory.breach()) fail(what, inputs, "it " + *breach);
  } catch (const std::exception& error) {
    fail(what, inputs, error.what());
  }
  context_.enter({Verdict::kUndecided, "the test of " + place_});
  if (refusal) {
    last_error_ = *refusal;
    if (refused_.empty()) first_refusal_ = *refusal;
    add_once(refused_, what);
    return std::nullopt;
  }
  for (std::size_t i = 0; i < at_return.size(); ++i) {
    const Effect& effect = run->effects()[i];
    if (!is_identical(at_return[i], effect.tensor)) {
      fail(what, inputs, "it left work on another stream, which went on to change '" + effect.name + "'");
    }
  }
  return run;
}

void KernelTest::record(const std::string& what, const FusionInputs& inputs, std::vector<Finding> findings) {
  bool differs = false;
  for (Finding& finding : findings) {
    if (finding.verdict == Verdict::kDifferent) {
      finding.reason += ", from " + call_text(what, inputs);
      report_.findings.add(finding);
      differs = true;
      continue;
    }
    bool& shows = shows_something_[finding.name];
    shows = shows || (!finding.empty && started_empty(inputs, finding.name));
    // The cases differ in scale, so a line gives the figures of the call that was seen.
    if (findings_.find(finding.name) == nullptr) findings_.add(std::move(finding));
  }
  if (differs) throw TestEnded();
  add_once(covered_, what);
  ++case_count_;
}

void KernelTest::note(const std::string& text) {
  add_once(report_.notes, text);
}

void KernelTest::end(Verdict verdict, const std::string& reason) {
  report_.failure = verdict;
  report_.reason = reason;
  throw TestEnded();
}

void KernelTest::fail(const std::string& what, const FusionInputs& inputs, const std::string& fault) {
  end(Verdict::kDifferent, fault + ", in " + call_text(what, inputs));
}

void KernelTest::finish(bool has_only_empty_seeds) {
  bool shows_something = false;
  for (Finding finding : findings_.all()) {
    finding.empty = !shows_something_[finding.name];
    shows_something = shows_something || !finding.empty;
    report_.findings.add(std::move(finding));
  }
  note(place_ + " agrees with its reference in " + std::to_string(case_count_) +
       " cases: " + joined(covered_));
  if (!refused_.empty()) {
    note("it throws on some cases of " + joined(refused_) + ", first with \"" + first_refusal_ + '"');
  }
  if (has_only_empty_seeds) {
    note("this example gives it only empty seeds, so all that is shown is that it then adds nothing");
  } else if (!shows_something) {
    end(Verdict::kUndecided,
        "the reference of " + place_ + " gives only zeros or NaN, so the test shows nothing");
  }
}

}  // namespace ad::detail::verify
