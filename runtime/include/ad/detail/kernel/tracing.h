// The host's side of a kernel. Each launch runs the body once on Values, and so learns the shapes and dtypes
// of its results and the program that the CPU runs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "ad/detail/kernel/language.h"
#include "ad/ops/accumulate.h"

namespace ad::detail::kernel {

// The result of an instruction in this thread's trace.
struct Value {
  static constexpr int kZero = -1;

  struct Team {
    static Value sum(Value x);
    static Value max(Value x);

    double width = 0;
  };

  template <class F>
  static Value map(Value a, Value b, Value c, double p, double q) {
    return record(F::kFormula, a, b, c, p, q);
  }
  static Value record(Formula formula, Value a, Value b, Value c, double p, double q);
  static Value rounded(Value x, DType dtype);

  int id = kZero;
};

// An argument of a launch.
struct Operand {
  Operand(const Tensor& tensor) : tensor(&tensor) {}
  Operand(const Spec& spec) : spec(&spec) {}
  Operand(DType dtype) : Operand(static_cast<int>(dtype)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number value) : number(static_cast<double>(value)) {
    if constexpr (std::is_integral_v<Number>) integer = static_cast<std::int64_t>(value);
  }

  template <class T>
  decltype(auto) as() const {
    if constexpr (std::is_same_v<T, Tensor>) {
      return *tensor;
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(number);
    } else {
      return static_cast<T>(integer);
    }
  }

  const Tensor* tensor = nullptr;
  const Spec* spec = nullptr;
  double number = 0;
  std::int64_t integer = 0;
};

// What one parameter of a body is given, or gives back.
struct Argument {
  Value pieces[kMostPieces];
  double number = 0;  // for a Row, its width
};

struct Body {
  std::span<const Parameter> parameters;
  void (*trace)(Argument* arguments);
};

struct Description {
  Body forward, backward;
  const void* (*cuda_entry)(int variant);
  std::span<const bool> takes_tensor;  // for each parameter of the plain form
  void (*plain)();
  void (*call_plain)(void (*plain)(), const Operand* operands, Tensor* results);
};

void run_forward(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> results);
void run_backward(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> seeds,
                  std::span<const Adjoint> adjoints);

inline std::span<Tensor> tensors_of(Tensor& tensor) {
  return {&tensor, 1};
}

template <std::size_t N>
std::span<Tensor> tensors_of(std::array<Tensor, N>& tensors) {
  return tensors;
}

template <class P, class Local>
void pass_in(const Argument& argument, Local& local) {
  if constexpr (kParameter<P>.role == Role::kRow) {
    local = Local({argument.number});
  } else if constexpr (std::is_enum_v<Local>) {
    local = static_cast<Local>(static_cast<int>(argument.number));
  } else if constexpr (kParameter<P>.role == Role::kNumber) {
    local = static_cast<Local>(argument.number);
  } else {
    for (int i = 0; i < kParameter<P>.pieces; ++i) pieces_of(local)[i] = argument.pieces[i];
  }
}

template <class P, class Local>
void pass_out([[maybe_unused]] Argument& argument, [[maybe_unused]] Local& local) {
  if constexpr (kParameter<P>.role == Role::kOutput) {
    for (int i = 0; i < kParameter<P>.pieces; ++i) argument.pieces[i] = pieces_of(local)[i];
  }
}

template <auto Function, class... P, int... I>
Body body_of(void (* /*function*/)(P...), std::integer_sequence<int, I...> /*indices*/) {
  static constexpr Parameter kParameters[] = {kParameter<P>...};
  return {kParameters, [](Argument* arguments) {
            Locals<Item<I, std::remove_cvref_t<P>>...> locals;
            (pass_in<P>(arguments[I], item<I>(locals)), ...);
            Function(item<I>(locals)...);
            (pass_out<P>(arguments[I], item<I>(locals)), ...);
          }};
}

template <auto Function, class... P>
Body body_of(void (*function)(P...)) {
  return body_of<Function>(function, std::make_integer_sequence<int, sizeof...(P)>());
}

template <class Kernel, class... All>
constexpr int position_of() {
  static_assert((std::is_same_v<Kernel, All> || ...), "add the kernel to AD_KERNELS");
  int position = 0;
  (void)((std::is_same_v<Kernel, All> || (++position, false)) || ...);
  return position;
}

// Finds the function that AD_KERNELS defines through the kernel's namespace.
template <class Kernel>
const void* cuda_entry([[maybe_unused]] int variant) {
#ifdef AD_CUDA_KERNELS
  return ad_cuda_entry(static_cast<Kernel*>(nullptr), variant);
#else
  return nullptr;
#endif
}

template <class Result, class... P>
void call_plain(void (*plain)(), const Operand* operands, Tensor* results) {
  Result result = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return reinterpret_cast<Result (*)(P...)>(plain)(operands[I].template as<std::remove_cvref_t<P>>()...);
  }(std::index_sequence_for<P...>());
  for (Tensor& tensor : tensors_of(result)) *results++ = std::move(tensor);
}

template <class Kernel, class Result, class... P>
Description describe(Result (*plain)(P...)) {
  static constexpr bool kTakesTensor[] = {std::is_same_v<std::remove_cvref_t<P>, Tensor>...};
  constexpr auto kForward = &Kernel::template forward<Value>;
  Description kernel{
      body_of<kForward>(kForward), {}, cuda_entry<Kernel>, kTakesTensor, reinterpret_cast<void (*)()>(plain),
      call_plain<Result, P...>};
  if constexpr (requires { &Kernel::template backward<Value>; }) {
    constexpr auto kBackward = &Kernel::template backward<Value>;
    kernel.backward = body_of<kBackward>(kBackward);
  }
  return kernel;
}

}  // namespace ad::detail::kernel
