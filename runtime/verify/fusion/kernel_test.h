// Runs one fusion's kernel beside its reference, case by case, and keeps the report of it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expectation.h"
#include "verify/subject.h"

namespace ad::detail::verify {

// Ends a fusion's test. The report says why.
struct TestEnded {};

class KernelTest {
 public:
  enum class Outcome { kAgrees, kRefused, kInvalid };

  KernelTest(const Context& context, const FusionSite& site, ExampleReport& report);

  [[nodiscard]] const Context& context() const { return context_; }
  Variants& variants() { return variants_; }

  // `what` completes "tested on". `make` and the reference may throw, and then the case is invalid.
  Outcome run_case(const std::string& what, const std::function<FusionInputs()>& make, Leeway leeway = {});

  // The steps of a case. The first gives nothing if the case is invalid, and the second if the kernel throws.
  std::optional<Expectation> expect(const std::function<FusionInputs()>& make, Leeway leeway = {});
  std::optional<FusionRun> run_kernel(const std::string& what, const FusionInputs& inputs,
                                      const FusionRun* earlier = nullptr, bool holds_back = false);
  void record(const std::string& what, const FusionInputs& inputs, std::vector<Finding> findings);

  void note(const std::string& text);
  [[noreturn]] void end(Verdict verdict, const std::string& reason);
  [[noreturn]] void fail(const std::string& what, const FusionInputs& inputs, const std::string& fault);
  // Says what was covered.
  void finish(bool has_only_empty_seeds);

  // What the last invalid or refused case threw.
  [[nodiscard]] const std::string& last_error() const { return last_error_; }

 private:
  [[nodiscard]] std::string call_text(const std::string& what, const FusionInputs& inputs) const;

  const Context& context_;
  ExampleReport& report_;
  Variants variants_;
  std::string place_;
  Findings findings_;
  std::map<std::string, bool> shows_something_;  // by finding
  std::vector<std::string> covered_, refused_;
  int case_count_ = 0;
  std::string first_refusal_, last_error_;
};

}  // namespace ad::detail::verify
