// The hook that `adtool verify` puts at the top of each function marked AD_FUSION_OF. Through it the verifier
// runs the reference in the kernel's place, or keeps the call to test the kernel on later.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ad/detail/verify/fusion_parts.h"

namespace ad::detail::verify {

struct FusionSite {
  const char* file;
  int line;
  const char* function;
  const char* reference;
  const char* parameters;  // their names, with commas between
  bool is_derivative;
};

enum class Passing { kByValue, kConstReference, kMutableReference };

// One call of a fusion, with its types erased.
class FusionCall {
 public:
  FusionCall(const FusionSite& site, std::vector<Passing> passing);
  FusionCall(const FusionCall&) = delete;
  FusionCall& operator=(const FusionCall&) = delete;
  virtual ~FusionCall() = default;

  // A call that owns copies of the arguments, or null if they cannot be copied.
  [[nodiscard]] virtual std::unique_ptr<FusionCall> copy() const = 0;
  virtual std::vector<FusionPart> arguments() = 0;
  // Each moves from the arguments that are passed by value. For a derivative, the reference is the function
  // that it differentiates.
  virtual void run_kernel() = 0;
  virtual void run_reference() = 0;
  virtual std::vector<FusionPart> result() = 0;

  [[nodiscard]] const FusionSite& site() const { return site_; }
  [[nodiscard]] Passing passing(std::size_t parameter) const { return passing_[parameter]; }
  [[nodiscard]] std::string parameter_name(std::size_t parameter) const;
  // Of the argument. Two references to one variable have the same.
  void*& address(std::size_t parameter) { return addresses_[parameter]; }
  [[nodiscard]] void* address(std::size_t parameter) const { return addresses_[parameter]; }

 private:
  FusionSite site_;
  std::vector<Passing> passing_;
  std::vector<void*> addresses_;
};

// A parameter's type as its function's type has it, without a `const` on a value.
template <class T>
using AsDeclared = std::remove_const_t<T>;

template <class Declared>
constexpr Passing passing_of() {
  if (std::is_const_v<std::remove_reference_t<Declared>>) return Passing::kConstReference;
  return std::is_lvalue_reference_v<Declared> ? Passing::kMutableReference : Passing::kByValue;
}

template <class Result, class ReferenceResult, class... Declared>
class FusionCallOf final : public FusionCall {
 public:
  using Kernel = Result (*)(Declared...);
  using Reference = ReferenceResult (*)(Declared...);

  FusionCallOf(const FusionSite& site, Kernel kernel, Reference reference)
      : FusionCall(site, {passing_of<Declared>()...}), kernel_(kernel), reference_(reference) {}

  void refer_to(const std::remove_cvref_t<Declared>&... values) {
    [[maybe_unused]] std::size_t i = 0;
    ((address(i++) = const_cast<std::remove_cvref_t<Declared>*>(std::addressof(values))), ...);
  }

  [[nodiscard]] std::unique_ptr<FusionCall> copy() const override {
    if constexpr ((std::copy_constructible<std::remove_cvref_t<Declared>> && ...)) {
      auto other = std::make_unique<FusionCallOf>(site(), kernel_, reference_);
      const auto own = [&](auto&... values) { other->owned_ = std::make_shared<Owned>(values...); };
      apply_to_arguments(own, Indices());
      std::apply([&](auto&... values) { other->refer_to(values...); },
                 *static_cast<Owned*>(other->owned_.get()));
      return other;
    } else {
      return nullptr;
    }
  }

  std::vector<FusionPart> arguments() override {
    PartCollector parts;
    const auto add = [&](auto&... values) {
      [[maybe_unused]] std::size_t i = 0;
      ((parts.add(parameter_name(i), i, values), ++i), ...);
    };
    apply_to_arguments(add, Indices());
    return parts.take();
  }

  void run_kernel() override { run(kernel_); }
  void run_reference() override { run(reference_); }

  std::vector<FusionPart> result() override {
    PartCollector parts;
    if (result_) parts.add("result", 0, *result_);
    return parts.take();
  }

 private:
  using Indices = std::index_sequence_for<Declared...>;
  using Owned = std::tuple<std::remove_cvref_t<Declared>...>;
  using Returned = std::conditional_t<std::is_void_v<Result>, ReferenceResult, Result>;
  using Kept = std::conditional_t<std::is_void_v<Returned>, std::tuple<>, std::remove_cvref_t<Returned>>;

  template <class Function, std::size_t... I>
  void apply_to_arguments(const Function& function, std::index_sequence<I...> /*indices*/) const {
    function(*static_cast<std::remove_cvref_t<Declared>*>(address(I))...);
  }

  template <class Value>
  void run(Value (*function)(Declared...)) {
    const auto call = [&](auto&... values) {
      if constexpr (std::is_void_v<Value>) {
        function(static_cast<Declared&&>(values)...);
      } else {
        result_.emplace(function(static_cast<Declared&&>(values)...));
      }
    };
    apply_to_arguments(call, Indices());
  }

  Kernel kernel_;
  Reference reference_;
  std::shared_ptr<void> owned_;  // an Owned, which not every list of parameters can form
  std::optional<Kept> result_;
};

// While one lives, the hooks on its thread let calls through to the functions' own bodies.
class KernelRun {
 public:
  KernelRun();
  KernelRun(const KernelRun&) = delete;
  KernelRun& operator=(const KernelRun&) = delete;
  ~KernelRun();

  static bool is_open();
};

// Whether this call is to run its reference. If so, it counts as expanded.
bool expands(const FusionSite& site);
void expand_derivative(FusionCall& call);
void remember(FusionCall& call);

// A derivative that has only the Spec of an operand claims not to depend on its values, so the reference gets
// zeros for them.
const Tensor& stand_in(const Spec& spec);

template <class T>
decltype(auto) for_reference(T& argument) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, Spec>) {
    return stand_in(argument);
  } else {
    return argument;
  }
}

template <bool IsDerivative, class Result, class ReferenceResult, class... Declared>
Result call_fusion(const FusionSite& site, Result (*kernel)(Declared...),
                   ReferenceResult (*reference)(Declared...), std::type_identity_t<Declared>&&... values) {
  static_assert(!IsDerivative || std::is_void_v<Result>, "a fusion that is a derivative must return void");
  static_assert(IsDerivative || std::is_convertible_v<ReferenceResult, Result>,
                "a fusion must return what its reference returns");
  FusionCallOf<Result, ReferenceResult, Declared...> call(site, kernel, reference);
  call.refer_to(values...);
  if (expands(site)) {
    if constexpr (IsDerivative) {
      return expand_derivative(call);
    } else {
      return reference(static_cast<Declared&&>(values)...);
    }
  }
  remember(call);
  const KernelRun run;
  return kernel(static_cast<Declared&&>(values)...);
}

}  // namespace ad::detail::verify

// `self` and `reference` are names, and `parameters` is a list of names, each in parentheses.
#define AD_DETAIL_FUSION(file, line, self, reference, parameters) \
  AD_DETAIL_HOOK(false, file, line, self, reference, parameters,  \
                 (AD_DETAIL_EACH(AD_DETAIL_FORWARD, parameters)))

// `arguments` lists the parameters that go to the reference, in its order.
#define AD_DETAIL_FUSED_DERIVATIVE(file, line, self, reference, parameters, arguments) \
  AD_DETAIL_HOOK(true, file, line, self, reference, parameters, arguments)

#define AD_DETAIL_HOOK(is_derivative, file, line, self, reference, parameters, arguments)      \
  if (!::ad::detail::verify::KernelRun::is_open())                                             \
    return ::ad::detail::verify::call_fusion<is_derivative>(                                   \
        {file, line, AD_DETAIL_TEXT self, AD_DETAIL_TEXT reference, AD_DETAIL_TEXT parameters, \
         is_derivative},                                                                       \
        +[](AD_DETAIL_EACH(AD_DETAIL_DECLARE, parameters)) -> decltype(auto) {                 \
          return AD_DETAIL_LIST self(AD_DETAIL_EACH(AD_DETAIL_FORWARD, parameters));           \
        },                                                                                     \
        +[](AD_DETAIL_EACH(AD_DETAIL_DECLARE, parameters)) -> decltype(auto) {                 \
          return AD_DETAIL_LIST reference arguments;                                           \
        },                                                                                     \
        AD_DETAIL_EACH(AD_DETAIL_FORWARD, parameters));

#define AD_DETAIL_TEXT(...) #__VA_ARGS__
#define AD_DETAIL_LIST(...) __VA_ARGS__
#define AD_DETAIL_DECLARE(name) [[maybe_unused]] ::ad::detail::verify::AsDeclared<decltype(name)> name
#define AD_DETAIL_FORWARD(name) const_cast<::ad::detail::verify::AsDeclared<decltype(name)>&&>(name)

// A macro cannot call itself, so each step is put off until the next scan. There are scans for over 32 names.
#define AD_DETAIL_EACH(macro, names) AD_DETAIL_SCAN(AD_DETAIL_FIRST_STEP(macro, AD_DETAIL_LIST names))
#define AD_DETAIL_FIRST_STEP(...) AD_DETAIL_STEP(__VA_ARGS__)
#define AD_DETAIL_STEP(macro, name, ...) \
  macro(name) __VA_OPT__(, AD_DETAIL_NEXT_STEP AD_DETAIL_LATER(macro, __VA_ARGS__))
#define AD_DETAIL_NEXT_STEP() AD_DETAIL_STEP
#define AD_DETAIL_LATER ()
#define AD_DETAIL_SCAN(...) AD_DETAIL_SCAN_13(AD_DETAIL_SCAN_13(AD_DETAIL_SCAN_13(__VA_ARGS__)))
#define AD_DETAIL_SCAN_13(...) AD_DETAIL_SCAN_4(AD_DETAIL_SCAN_4(AD_DETAIL_SCAN_4(__VA_ARGS__)))
#define AD_DETAIL_SCAN_4(...) AD_DETAIL_LIST(AD_DETAIL_LIST(AD_DETAIL_LIST(__VA_ARGS__)))
