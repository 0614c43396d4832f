// How an operator puts itself on the tape:
//
//   Tensor tanh(const Tensor& x) {
//     detail::Recording record("tanh", x);
//     Tensor result = ...;
//     return record(result, tanh_backward, result);
//   }
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ad/detail/mark.h"

namespace ad {
class Tensor;
}

namespace ad::detail {

// The adjoints around one node. An operand that is not on the tape has a null one.
struct NodeAdjoints {
  Tensor* const* operands;
  std::size_t operand_count;
  Tensor* const* results;
  std::size_t result_count;
  Tensor* discarded;  // for a rule that insists on an adjoint which nobody wants
};

// A rule, bound to the values that it reads. It runs at most once.
class BoundRule {
 public:
  BoundRule() = default;
  BoundRule(const BoundRule&) = delete;
  BoundRule& operator=(const BoundRule&) = delete;
  virtual ~BoundRule() = default;

  virtual void run(const NodeAdjoints& adjoints) = 0;
};

template <class T>
concept TensorList = requires(T& list) { list.begin(); } && !std::is_same_v<std::remove_cv_t<T>, Tensor>;

// Moves adjoints off the tape into a Tensor, an array or a vector.
template <class T>
T take_adjoints(Tensor* const* adjoints, [[maybe_unused]] std::size_t count) {
  if constexpr (TensorList<T>) {
    T list;
    if constexpr (requires { list.resize(count); }) list.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (auto* adjoint = static_cast<typename T::value_type*>(adjoints[i])) list[i] = std::move(*adjoint);
    }
    return list;
  } else {
    return std::move(*adjoints[0]);
  }
}

template <class Parameter>
Parameter adjoint_argument(const NodeAdjoints& adjoints, std::size_t operand) {
  Tensor* adjoint = adjoints.operands[operand];
  if constexpr (std::is_reference_v<Parameter>) {
    return adjoint != nullptr ? *adjoint : *adjoints.discarded;
  } else {
    return adjoint != nullptr ? Parameter(*adjoint) : Parameter();
  }
}

template <class Signature, class ReadIndices, class AdjointIndices>
class BoundRuleOf;

template <class... Parameters, std::size_t... Reads, std::size_t... Adjoints>
class BoundRuleOf<void(Parameters...), std::index_sequence<Reads...>, std::index_sequence<Adjoints...>> final
    : public BoundRule {
  template <std::size_t I>
  using Parameter = std::tuple_element_t<I, std::tuple<Parameters...>>;
  template <std::size_t I>
  using Value = std::remove_cvref_t<Parameter<I>>;
  static constexpr std::size_t kSeed = sizeof...(Reads);

 public:
  template <class... Arguments>
  explicit BoundRuleOf(void (*rule)(Parameters...), const Arguments&... reads)
      : rule_(rule), reads_(reads...) {}

  void run(const NodeAdjoints& adjoints) override {
    auto seed = take_adjoints<Value<kSeed>>(adjoints.results, adjoints.result_count);
    if constexpr (TensorList<Value<kSeed + 1>>) {
      auto list = take_adjoints<Value<kSeed + 1>>(adjoints.operands, adjoints.operand_count);
      rule_(std::move(std::get<Reads>(reads_))..., std::move(seed), list);
      for (std::size_t i = 0; i < list.size(); ++i) {
        using Element = std::remove_reference_t<decltype(list[i])>;
        auto* adjoint = static_cast<Element*>(adjoints.operands[i]);
        if (adjoint != nullptr) accumulate(*adjoint, std::move(list[i]));  // two may be the same tensor
      }
    } else {
      rule_(std::move(std::get<Reads>(reads_))..., std::move(seed),
            adjoint_argument<Parameter<kSeed + 1 + Adjoints>>(adjoints, Adjoints)...);
    }
  }

 private:
  void (*rule_)(Parameters...);
  std::tuple<Value<Reads>...> reads_;
};

// Lives for the whole of an operator's body, in which nothing else is recorded. An operator that returns
// without calling it counts as an escape.
class Recording {
 public:
  // `operands` are those that have an adjoint, in the order of the rule's adjoints: tensors, or one list.
  template <class... Operands>
  explicit Recording(const char* name, const Operands&... operands) {
    if ((is_marked(operands) || ...)) [[unlikely]] {
      open(name);
      (add_operands(operands), ...);
    }
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (graph_ != nullptr) [[unlikely]] {
      close();
    }
  }

  // Records `rule(reads..., d_result, adjoints...)` and moves `result` out, marked. Each of `reads` is kept
  // as the type of its parameter, so a `const Spec&` holds no storage, and none may be a span or a view.
  template <class Result, class... Parameters, class... Reads>
  std::remove_reference_t<Result> operator()(Result&& result, void (*rule)(Parameters...),
                                             const Reads&... reads) {
    static_assert(!std::is_const_v<std::remove_reference_t<Result>>, "the result is moved out");
    if (graph_ != nullptr) [[unlikely]] {
      constexpr std::size_t kAdjoints = sizeof...(Parameters) - sizeof...(Reads) - 1;
      using Bound = BoundRuleOf<void(Parameters...), std::index_sequence_for<Reads...>,
                                std::make_index_sequence<kAdjoints>>;
      add_node(std::unique_ptr<BoundRule>(new Bound(rule, reads...)), kAdjoints);
      if constexpr (TensorList<std::remove_reference_t<Result>>) {
        for (auto& element : result) add_result(element);
      } else {
        add_result(result);
      }
    }
    return std::move(result);  // NOLINT(bugprone-move-forwarding-reference): an lvalue is moved on purpose
  }

 private:
  template <class Operand>
  static bool is_marked(const Operand& operand) {
    if constexpr (TensorList<const Operand>) {
      bool marked = false;
      for (const auto& element : operand) marked = marked || is_marked(element);
      return marked;
    } else {
      return static_cast<bool>(MarkAccess::of(operand));
    }
  }

  template <class Operand>
  void add_operands(const Operand& operand) {
    if constexpr (TensorList<const Operand>) {
      takes_list_ = true;
      for (const auto& element : operand) add_operand(MarkAccess::of(element));
    } else {
      add_operand(MarkAccess::of(operand));
    }
  }

  void open(const char* name);
  void add_operand(const Mark& mark);
  void add_node(std::unique_ptr<BoundRule> rule, std::size_t adjoint_count);
  void add_result(Tensor& result);
  void close() noexcept;

  Graph* graph_ = nullptr;
  bool takes_list_ = false;
};

}  // namespace ad::detail
