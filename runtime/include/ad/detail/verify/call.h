// One call of a model's function or of a derivative of it, with its types erased.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ad/detail/verify/leaves.h"

namespace ad::detail::verify {

enum class Entry { kReference, kForward, kVjp, kGrad };

enum class Part {
  kArguments,
  kResult,
  kSeed,
  kAdjoints,
};

// Owns the arguments, the result, the seed and the adjoints. It is run once.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  // A new call with copies of the arguments.
  [[nodiscard]] virtual std::unique_ptr<Call> fresh() const = 0;
  // Gives the seed and the adjoints their shapes, by copying the values that they belong to. `finished` has
  // run the reference on the same arguments.
  virtual void shape_adjoints(const Call& finished) = 0;
  virtual void empty_adjoint_vectors() = 0;
  // False where `f_forward` is not declared, or takes more than the arguments and its Saved struct.
  [[nodiscard]] virtual bool has_forward() const = 0;
  virtual void run(Entry entry) = 0;
  // Whether `run_in_halves` can run: `f_forward`, then `between`, then `f_backward` with the seed.
  [[nodiscard]] virtual bool has_backward() const = 0;
  virtual void run_in_halves(const std::function<void()>& between) = 0;
  virtual std::vector<Leaf> leaves(Part part) = 0;
};

// Lives while the model or the implementation runs, which starts its time limit and makes its branches count.
class Running {
 public:
  explicit Running(Entry entry);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();
};

struct Parameter {
  const char* name;
  bool has_adjoint;
  bool written;
};

// The result of a function that returns void.
using NoResult = std::tuple<>;

template <class... Declared>
struct ParameterTypes {};

// An element of an example's tuple, as the argument for a parameter of type `Declared`.
template <class Declared, class Stored>
decltype(auto) pass(Stored& stored) {
  using Plain = std::remove_cvref_t<Declared>;
  if constexpr (std::is_pointer_v<Plain> && !std::is_convertible_v<Stored&, Plain>) {
    if constexpr (std::is_convertible_v<Stored*, Plain>) {
      return &stored;
    } else {
      return stored.data();
    }
  } else if constexpr (std::is_array_v<Plain>) {
    return *reinterpret_cast<Plain*>(&stored);
  } else if constexpr (std::is_rvalue_reference_v<Declared>) {
    return std::move(stored);
  } else {
    return (stored);
  }
}

// `Function` is written by `adtool verify`: the parameters, and a forwarding function for each Entry.
template <class Function, class Arguments>
class CallOf final : public Call {
 public:
  explicit CallOf(Arguments arguments) : arguments_(std::move(arguments)) {}

  [[nodiscard]] std::unique_ptr<Call> fresh() const override {
    return std::unique_ptr<Call>(new CallOf(arguments_));
  }

  void shape_adjoints(const Call& finished) override {
    const auto& other = static_cast<const CallOf&>(finished);
    seed_.emplace(*other.result_);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      adjoints_.emplace(std::get<I>(Function::kParameters[I].written ? other.arguments_ : arguments_)...);
    }(kIndices);
  }

  void empty_adjoint_vectors() override { empty_adjoint_vectors(typename Function::Types(), kIndices); }

  [[nodiscard]] bool has_forward() const override { return kHasForward; }

  void run(Entry entry) override {
    const Running running(entry);
    if (entry == Entry::kReference) result_.emplace(Function::reference(arguments_));
    if constexpr (kHasForward) {
      if (entry == Entry::kForward) {
        Saved saved{};
        result_.emplace(Function::forward(arguments_, saved));
      }
    }
    if constexpr (!requires { Function::kIsReferenceOnly; }) {
      if constexpr (requires { Function::kLacksVjp; }) {
        if (entry == Entry::kVjp) throw std::logic_error("the implementation does not define it");
      } else if (entry == Entry::kVjp) {
        result_.emplace(Function::vjp(arguments_, *seed_, *adjoints_));
      }
      if constexpr (Function::kHasGrad) {
        if (entry == Entry::kGrad) result_.emplace(Function::grad(arguments_, *adjoints_));
      }
    }
  }

  [[nodiscard]] bool has_backward() const override { return kHasBackward; }

  void run_in_halves([[maybe_unused]] const std::function<void()>& between) override {
    if constexpr (kHasBackward) {
      Saved saved{};
      {
        const Running running(Entry::kForward);
        result_.emplace(Function::forward(arguments_, saved));
      }
      between();
      const Running running(Entry::kVjp);
      Function::backward(arguments_, saved, *seed_, *adjoints_);
    }
  }

  std::vector<Leaf> leaves(Part part) override {
    LeafCollector collector;
    if (part == Part::kResult || part == Part::kSeed) {
      collector.add(Function::kResultName, part == Part::kSeed ? *seed_ : *result_, false, false);
    } else {
      Arguments& values = part == Part::kArguments ? arguments_ : *adjoints_;
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (collector.add(Function::kParameters[I].name, std::get<I>(values),
                       !Function::kParameters[I].has_adjoint, Function::kParameters[I].written),
         ...);
      }(kIndices);
    }
    return collector.take();
  }

 private:
  using Result = decltype(Function::reference(std::declval<Arguments&>()));
  using Saved = typename Function::Saved;
  static constexpr bool kHasForward =
      requires(Arguments& arguments, Saved& saved) { Function::forward(arguments, saved); };
  static constexpr bool kHasBackward =
      kHasForward && requires(Arguments& arguments, Saved& saved, Result& seed) {
        Function::backward(arguments, saved, seed, arguments);
      };
  static constexpr std::make_index_sequence<std::tuple_size_v<Arguments>> kIndices{};

  // A vector that stands behind a pointer cannot grow again, and one that is written holds a seed.
  template <class... Declared, std::size_t... I>
  void empty_adjoint_vectors(ParameterTypes<Declared...> /*types*/, std::index_sequence<I...> /*indices*/) {
    LeafCollector collector;
    (collector.add("", std::get<I>(*adjoints_), false, false,
                   std::is_same_v<std::remove_cvref_t<Declared>, std::tuple_element_t<I, Arguments>> &&
                       !Function::kParameters[I].written),
     ...);
  }

  Arguments arguments_;
  std::optional<Arguments> adjoints_;
  std::optional<Result> result_;
  std::optional<Result> seed_;
};

// A number takes its parameter's type, so that `2` may stand for a double.
template <class Declared, class Given>
using Stored = std::conditional_t<std::is_arithmetic_v<typename Untaped<std::remove_cvref_t<Declared>>::Type>,
                                  std::remove_cvref_t<Declared>, std::remove_cvref_t<Given>>;

// Whether `pass` can make the argument.
template <class Declared, class Given>
constexpr bool fits_parameter() {
  using Plain = std::remove_cvref_t<Declared>;
  using Element = std::remove_cvref_t<Given>;
  if constexpr (std::is_array_v<Plain>) {
    return std::is_same_v<Element, std::array<std::remove_extent_t<Plain>, std::extent_v<Plain>>>;
  } else if constexpr (std::is_pointer_v<Plain> && !std::is_convertible_v<Element&, Plain>) {
    return std::is_convertible_v<Element*, Plain> ||
           requires(Element& element, Plain pointer) { pointer = element.data(); };
  } else {
    return std::is_convertible_v<Element&, Plain>;
  }
}

template <class... Declared, class... Given>
constexpr bool fits(ParameterTypes<Declared...> /*types*/, const std::tuple<Given...>* /*example*/) {
  if constexpr (sizeof...(Declared) == sizeof...(Given)) {
    return (fits_parameter<Declared, Given>() && ...) && std::is_copy_constructible_v<std::tuple<Given...>>;
  } else {
    return false;
  }
}

constexpr bool fits(const auto& /*types*/, const void* /*not a tuple*/) {
  return false;
}

template <class Function, class... Declared, class... Given>
std::unique_ptr<Call> make_call(ParameterTypes<Declared...> /*types*/, std::tuple<Given...> example) {
  using Arguments = std::tuple<Stored<Declared, Given>...>;
  return std::unique_ptr<Call>(new CallOf<Function, Arguments>(Arguments(std::move(example))));
}

}  // namespace ad::detail::verify
