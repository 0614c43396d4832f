// Replays a step on CUDA with one launch.
//
//   ad::StepGraph step([&](const Tensor& x, const Tensor& y) {
//     d_w = {};
//     return loss_grad(w, x, y, d_w);
//   });
//   Tensor loss = step(x, y);
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "ad/tensor.h"

namespace ad {
namespace detail {

class Replayer {
 public:
  using Step = std::function<Tensor(std::span<const Tensor>)>;

  Replayer();
  Replayer(Replayer&&) noexcept;
  Replayer& operator=(Replayer&&) noexcept;
  ~Replayer();

  Tensor run(std::span<const Tensor> arguments, const Step& step);
  [[nodiscard]] std::int64_t replays() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

// `Step` takes tensors and returns a tensor or nothing. The first call runs it, the second captures its
// kernels, and later ones replay those without running its C++. See docs/optimize.md for what a step may do.
template <class Step>
class StepGraph {
 public:
  explicit StepGraph(Step step) : step_(std::move(step)) {}

  template <std::same_as<Tensor>... Tensors>
  std::invoke_result_t<Step&, const Tensors&...> operator()(const Tensors&... arguments) {
    using Result = std::invoke_result_t<Step&, const Tensors&...>;
    static_assert(std::is_void_v<Result> || std::is_same_v<Result, Tensor>,
                  "a step returns a Tensor or nothing");
    const std::array<Tensor, sizeof...(Tensors)> given{arguments...};
    return static_cast<Result>(replayer_.run(given, [this](std::span<const Tensor> each) {
      return call(each, std::index_sequence_for<Tensors...>());
    }));
  }

  // How many calls did not run the step's C++.
  [[nodiscard]] std::int64_t replays() const { return replayer_.replays(); }

 private:
  template <std::size_t... I>
  Tensor call([[maybe_unused]] std::span<const Tensor> arguments, std::index_sequence<I...> /*indices*/) {
    if constexpr (std::is_void_v<decltype(step_(arguments[I]...))>) {
      step_(arguments[I]...);
      return {};
    } else {
      return step_(arguments[I]...);
    }
  }

  Step step_;
  detail::Replayer replayer_;
};

}  // namespace ad
