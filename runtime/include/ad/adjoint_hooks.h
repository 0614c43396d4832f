// What a model can do to an adjoint from its forward code: stop it, look at it, or change it.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "ad/annotations.h"
#include "ad/detail/leaves.h"
#include "ad/detail/mark.h"

namespace ad {

class Tensor;

// The same value, through which no derivative flows.
template <std::floating_point T>
AD_CONST constexpr T detach(T x) {
  return x;
}

namespace detail {

// A hook as the tape holds it. It gets an adjoint for each of the tensors that it was recorded with.
class TapeHook {
 public:
  virtual ~TapeHook() = default;
  virtual void run(std::vector<Tensor>& adjoints) = 0;
};

void record_hook(const std::vector<Tensor*>& tensors, const std::shared_ptr<TapeHook>& hook);

template <class Leaf, class T, class Hook>
class TapeHookOn final : public TapeHook {
 public:
  TapeHookOn(const T& x, Hook hook) : adjoint_(x), hook_(std::move(hook)) { ad::clear(adjoint_); }

  static void record(T& x, Hook& hook) {
    std::shared_ptr<TapeHook> held;
    {
      const PauseRecording pause;
      held = std::make_shared<TapeHookOn>(x, std::move(hook));
    }
    record_hook(tensors_in(x), held);
  }

  void run(std::vector<Leaf>& adjoints) override {
    const std::vector<Leaf*> before = tensors_in(adjoint_);
    for (std::size_t i = 0; i < before.size(); ++i) *before[i] = std::move(adjoints[i]);
    hook_(adjoint_);
    const std::vector<Leaf*> after = tensors_in(adjoint_);
    require_same_length(before.size(), after.size());
    for (std::size_t i = 0; i < after.size(); ++i) adjoints[i] = std::move(*after[i]);
  }

 private:
  static std::vector<Leaf*> tensors_in(T& x) {
    std::vector<Leaf*> tensors;
    const auto add = [&]<class Part>([[maybe_unused]] Part& part) {
      if constexpr (std::is_same_v<Part, Leaf>) tensors.push_back(&part);
    };
    detail::for_each_leaf(add, x);
    return tensors;
  }

  T adjoint_;
  Hook hook_;
};

}  // namespace detail

// Leaves `x` as it is. In the backward pass, `hook(d_x)` runs here, and may change the adjoint that the later
// uses of `x` have added up. By then the function has returned, so the hook captures its variables by value.
template <class T, class Hook>
void on_backward(T& x, [[maybe_unused]] Hook hook) {
  static_assert(!std::is_const_v<T>,
                "ad::on_backward needs a variable that is not const: copy the value into one");
  // Only a type with tensors in it names the tape, so plain C++ has nothing to link.
  void (*record)(T&, Hook&) = nullptr;
  const auto look = [&]<class Leaf>([[maybe_unused]] Leaf& leaf) {
    if constexpr (detail::Handle<Leaf>) {
      if (detail::MarkAccess::of(leaf)) record = &detail::TapeHookOn<Leaf, T, Hook>::record;
    }
  };
  detail::for_each_leaf(look, x);
  if (record != nullptr) record(x, hook);
}

namespace detail {

// adtool writes this call, or the hook's own code, into the backward pass.
template <class T, class Hook>
AD_RULE(ad::on_backward)
void run_hook(Hook hook, T& d_x) {
  hook(d_x);
}

}  // namespace detail

}  // namespace ad
