// A model's function with its derivative, as one that takes and gives named tensors. `adtool bind` and
// `adtool verify --against` write the code that lists them.
#pragma once

#include <memory>
#include <optional>

#include "ad/cuda.h"
#include "ad/detail/binding/values.h"
#include "ad/detail/verify/call.h"
#include "ad/factories.h"
#include "ad/ops/convert.h"

namespace ad::detail::binding {

enum class Kind : std::uint8_t {
  kTensor,
  kMemory,
  kReal,
  kInteger,
  kBool,
  kNumbers,
  kStruct,
  kStream,
  kNothing
};

struct Slot {
  const char* name;
  Kind kind;
  bool has_adjoint = false, written = false;
  DType dtype = kFloat64;  // of memory, or of a number
  bool is_on_device = false;
};

// A forward pass that has run. The results are what the function returns, and then what it has written.
class Pass {
 public:
  virtual ~Pass() = default;

  // Seeds have the names of results, and gradients those of arguments. It runs once.
  virtual Named backward(const StateDict& seeds) = 0;

  Named results;
};

struct Function {
  const char* name;
  std::vector<Slot> parameters;
  Slot result;
  std::unique_ptr<Pass> (*forward)(Source& arguments);
};

// The written code defines it.
const std::vector<Function>& functions();

// The main program of `adtool verify --against`.
int check_against(int argc, const char* const* argv);

// The stream of the runtime, or null if there is no GPU.
CUstream_st* stream_if_any();

template <class T>
struct Holding {
  using Type = T;
};
template <class T>
struct Holding<T*> {
  using Type = Memory<std::remove_const_t<T>>;
};
template <class T>
struct Holding<std::span<T>> : Holding<T*> {};
template <>
struct Holding<CUstream_st*> {
  using Type = CUstream_st*;
};

template <class Declared>
using Held = typename Holding<std::remove_cvref_t<Declared>>::Type;

template <class Declared, class Plain = std::remove_cvref_t<Declared>>
constexpr bool kCanBeWritten =
    std::is_lvalue_reference_v<Declared> && !std::is_const_v<std::remove_reference_t<Declared>>;
template <class Declared, class T>
constexpr bool kCanBeWritten<Declared, T*> = !std::is_const_v<T>;
template <class Declared, class T>
constexpr bool kCanBeWritten<Declared, std::span<T>> = !std::is_const_v<T>;

template <class T>
concept IsMemory = std::is_same_v<T, Memory<typename T::Element>>;

template <class T>
Slot slot_for(const verify::Parameter& parameter, bool is_on_device) {
  Slot slot{parameter.name, Kind::kStruct, parameter.has_adjoint, parameter.written, kFloat64, is_on_device};
  if constexpr (IsMemory<T>) {
    static_assert(sizeof(typename T::Element) == element_size(dtype_of<typename T::Element>()),
                  "no tensor has elements of this size");
    slot.kind = Kind::kMemory;
    slot.dtype = dtype_of<typename T::Element>();
  } else if constexpr (Number<T>) {
    slot.kind = std::is_floating_point_v<T> ? Kind::kReal
                : std::is_same_v<T, bool>   ? Kind::kBool
                                            : Kind::kInteger;
    slot.dtype = std::is_floating_point_v<T> ? dtype_of<T>() : kInt64;
  } else if constexpr (std::is_same_v<T, Tensor> || Numbers<T>) {
    slot.kind = Numbers<T> ? Kind::kNumbers : Kind::kTensor;
  } else if constexpr (std::is_same_v<T, CUstream_st*> || std::is_same_v<T, verify::NoResult>) {
    slot.kind = std::is_pointer_v<T> ? Kind::kStream : Kind::kNothing;
  }
  return slot;
}

// `F` is written as for the verifier.
template <class F, class... Declared>
class PassOf final : public Pass {
  using Arguments = std::tuple<Held<Declared>...>;
  using Saved = typename F::Saved;
  using Result = decltype(F::reference(std::declval<Arguments&>()));
  static constexpr bool kHasHalves = requires(Arguments& a, Saved& saved, Result& seed) {
    F::forward(a, saved);
    F::backward(a, saved, seed, a);
  };

 public:
  static std::vector<Slot> slots() {
    [[maybe_unused]] std::size_t i = 0;
    std::vector<Slot> all;
    ((all.push_back(slot_for<Held<Declared>>(F::kParameters[i], F::kIsOnDevice[i])), ++i), ...);
    // The analysis errs towards "written".
    i = 0;
    ((all[i].written = all[i].written && kCanBeWritten<Declared>, ++i), ...);
    return all;
  }

  static Slot result_slot() { return slot_for<Result>({F::kResultName, true, false}, false); }

  explicit PassOf(Source& source) {
    for_each(arguments_, [&]<class T>(const Slot& slot, T& argument) {
      if constexpr (IsMemory<T>) {
        argument.tensor = source.elements(slot.name, slot.dtype, slot.is_on_device ? kCuda : kCpu);
      } else if constexpr (std::is_pointer_v<T>) {
        argument = stream_if_any();
      } else {
        read<Fields::kAll>(slot.name, argument, source);
      }
    });
    if constexpr (kHasHalves) {
      own_written_memory(arguments_);
      result_.emplace(F::forward(arguments_, saved_));
      write_results(arguments_);
    } else {
      Arguments copy = arguments_;
      own_written_memory(copy);
      result_.emplace(F::reference(copy));
      write_results(copy);
    }
  }

  Named backward(const StateDict& seeds) override {
    Source source(seeds);
    Result& seed = *result_;
    ad::clear(seed);
    read<Fields::kWithAdjoints>(F::kResultName, seed, source);
    Arguments adjoints = arguments_;
    for_each(adjoints, [&]<class T>(const Slot& slot, T& adjoint) {
      if constexpr (IsMemory<T>) {
        const Tensor given = slot.written ? source.find(slot.name) : Tensor();
        if (slot.has_adjoint)
          adjoint.tensor =
              given.defined() ? clone(given) : zeros(adjoint.tensor.shape(), adjoint.tensor.options());
      } else if constexpr (!std::is_pointer_v<T>) {
        ad::clear(adjoint);
        if (slot.written) read<Fields::kWithAdjoints>(slot.name, adjoint, source);
      }
    });
    if constexpr (kHasHalves) {
      F::backward(arguments_, saved_, seed, adjoints);
    } else {
      own_written_memory(arguments_);
      F::vjp(arguments_, seed, adjoints);
    }
    Named gradients;
    write_each<Fields::kWithAdjoints>(adjoints, &Slot::has_adjoint, gradients);
    return gradients;
  }

 private:
  template <class Visit>
  static void for_each(Arguments& values, const Visit& visit) {
    static const std::vector<Slot> all = slots();
    [[maybe_unused]] std::size_t i = 0;
    std::apply([&](auto&... each) { (visit(all[i++], each), ...); }, values);
  }

  // The caller's tensors are never changed.
  static void own_written_memory(Arguments& values) {
    for_each(values, []<class T>([[maybe_unused]] const Slot& slot, [[maybe_unused]] T& value) {
      if constexpr (IsMemory<T>) {
        if (slot.written) value.tensor = clone(value.tensor);
      }
    });
  }

  template <Fields kWhich>
  static void write_each(Arguments& values, bool Slot::* is_wanted, Named& out) {
    for_each(values, [&]<class T>(const Slot& slot, [[maybe_unused]] T& value) {
      if (!(slot.*is_wanted)) return;
      if constexpr (IsMemory<T>) {
        out.emplace_back(slot.name, value.tensor);
      } else if constexpr (!std::is_pointer_v<T>) {
        write<kWhich>(slot.name, value, out);
      }
    });
  }

  void write_results(Arguments& finished) {
    write<Fields::kAll>(F::kResultName, *result_, results);
    write_each<Fields::kAll>(finished, &Slot::written, results);
  }

  Arguments arguments_{};
  Saved saved_{};
  std::optional<Result> result_;
};

template <class F, class... Declared>
Function bound(verify::ParameterTypes<Declared...> /*types*/) {
  using Bound = PassOf<F, Declared...>;
  return {F::kName, Bound::slots(), Bound::result_slot(),
          [](Source& arguments) -> std::unique_ptr<Pass> { return std::make_unique<Bound>(arguments); }};
}

}  // namespace ad::detail::binding
