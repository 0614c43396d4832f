// How generated code looks into a std::function.
#pragma once

#include <memory>
#include <utility>

#include "ad/objects.h"

namespace ad::detail {

// Keeps a callable on the heap, so that the adjoint of one that holds a std::function has a finite size.
template <class Callable>
struct Boxed {
  std::shared_ptr<Callable> pointer;

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const
      -> decltype((*pointer)(std::forward<Arguments>(arguments)...)) {
    return (*pointer)(std::forward<Arguments>(arguments)...);
  }
};

template <class Callable, class Function>
bool holds(const Function& function) {
  return function.template target<Callable>() != nullptr;
}

// If the function holds something else, this is a blank that is only ever read.
template <class Callable, class Function>
Callable& held(const Function& function) {
  static Callable blank{};
  const Callable* target = function.template target<Callable>();
  return target != nullptr ? const_cast<Callable&>(*target) : blank;
}

template <template <class> class Function, class Result, class... Arguments>
[[noreturn]] void cannot_call(const Function<Result(Arguments...)>& function, const char* caller) {
  // An empty function throws as it would have in the model.
  if (!function) Function<void()>()();
  unknown_target(caller);
}

}  // namespace ad::detail
