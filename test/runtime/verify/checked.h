// Runs the verifier in this process, on a function whose body and derivative a test supplies.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "verify/check_example.h"

namespace checked {

namespace verify = ad::detail::verify;

// `Result f(const Input& x)`, bound as `adtool verify` binds a model's function.
template <class Input, class Result>
struct Function {
  using Body = std::function<Result(const Input& x)>;
  using Vjp = std::function<Result(const Input& x, const Result& d_result, Input& d_x)>;
  static inline Body body;
  static inline Vjp derivative;
  static inline Input point;

  static constexpr const char* kName = "f";
  static constexpr const char* kResultName = "result";
  static constexpr bool kHasGrad = false;
  static constexpr std::array<verify::Parameter, 1> kParameters{{{"x", true, false}}};
  using Types = verify::ParameterTypes<const Input&>;
  struct Saved {};

  static Result reference(auto& a) { return body(std::get<0>(a)); }
  static Result forward(auto& a, Saved& /*saved*/) { return reference(a); }
  static Result vjp(auto& a, auto& seed, auto& d) { return derivative(std::get<0>(a), seed, std::get<0>(d)); }
  static auto example() { return std::tuple{point}; }

  // `Bound` may be a derived class with entries of its own.
  template <class Bound = Function>
  static verify::ExampleReport check(const Input& x, const Body& f, const Vjp& f_vjp,
                                     verify::TensorSupport* tensors = nullptr,
                                     const verify::Placement& placement = {}, std::uint64_t seed = 0) {
    point = x;
    body = f;
    derivative = f_vjp;
    const verify::Example bound = verify::example<Bound, example>("example");
    verify::ExampleReport report;
    check_example({bound, verify::LeafAccess(tensors), seed, [](const verify::Stage&) {}}, placement, report);
    point = Input();
    return report;
  }
};

// The long run of these tests looks for rare false verdicts.
inline std::uint64_t seed_count(std::uint64_t few, std::uint64_t many) {
  return std::getenv("MANY_SEEDS") != nullptr ? many : few;
}

inline std::string verdict(const verify::ExampleReport& report) {
  return to_string(report.verdict());
}

inline std::string text(const verify::ExampleReport& report) {
  return verify::Report{0, {report}}.text();
}

inline verify::Finding finding(const verify::ExampleReport& report, const std::string& name) {
  const verify::Finding* found = report.findings.find(name);
  if (found == nullptr) throw std::runtime_error("no '" + name + "' in:\n" + text(report));
  return *found;
}

// Takes the report's text along, to show it on a failure.
inline void expect(const verify::ExampleReport& report, const std::string& expected, const char* words = "") {
  const std::string shown = text(report);
  INFO(shown);
  CHECK(verdict(report) == expected);
  CHECK(shown.find(words) != std::string::npos);
}

}  // namespace checked
