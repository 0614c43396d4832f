// Moves a model's values to and from tensors under dotted names. A run of numbers is one tensor.
#pragma once

#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ad/adjoint.h"
#include "ad/state_dict.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace ad::detail {

// `adtool bind` specialises it with `walk(visit, s)`, for the integer fields that ad::Fields leaves out.
template <class T>
struct Settings;

}  // namespace ad::detail

namespace ad::detail::binding {

using Named = std::vector<std::pair<std::string, Tensor>>;

// The tensors of one call.
class Source {
 public:
  explicit Source(const StateDict& tensors) : tensors_(tensors) {}

  // Empty if it is not there.
  Tensor find(const std::string& name);
  Tensor require(const std::string& name);
  // Contiguous, and of that type. Only integers are converted.
  Tensor elements(const std::string& name, DType dtype, Device device);
  // One more than the highest N of the names `name.N` and `name.N.*`.
  [[nodiscard]] std::size_t length(const std::string& name) const;
  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

 private:
  const StateDict& tensors_;
  std::set<std::string> used_;
};

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Numbers = Indexable<T> && Number<std::remove_cvref_t<decltype(*std::begin(std::declval<T&>()))>>;

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>) {
    return std::is_same_v<T, __half> ? kFloat16 : kBFloat16;
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
    return DTypeOf<T>::kValue;
  } else {
    static_assert(Number<T>, "a pointer or a span must lead to numbers, for a tensor to stand for it");
    return sizeof(T) == 4 ? kInt32 : kInt64;
  }
}

enum class Fields : std::uint8_t { kAll, kWithAdjoints };

// Calls `visit(name, leaf)` for tensors, numbers and runs of numbers. With a source, vectors first get its
// lengths.
template <Fields kWhich, class T, class Visit>
void walk_values(const std::string& name, T& value, const Visit& visit, const Source* source = nullptr) {
  const auto descend = [&](const std::string& part_name, auto& part) {
    walk_values<kWhich>(name + '.' + part_name, part, visit, source);
  };
  if constexpr (std::is_same_v<T, Tensor> || Number<T> || Numbers<T>) {
    visit(name, value);
  } else if constexpr (HasFields<T>) {
    ad::Fields<T>::parameters(descend, value);
    if constexpr (kWhich == Fields::kAll && requires { ad::Fields<T>::constants(descend, value); })
      ad::Fields<T>::constants(descend, value);
    if constexpr (kWhich == Fields::kAll && requires { sizeof(Settings<T>); })
      Settings<T>::walk(descend, value);
  } else if constexpr (Indexable<T>) {
    if constexpr (requires { value.resize(0); }) {
      if (source != nullptr) value.resize(source->length(name));
    }
    for (std::size_t i = 0; i < std::size(value); ++i) descend(std::to_string(i), value[i]);
  } else {
    static_assert(TupleLike<T>,
                  "a bound function takes and returns tensors, numbers, and structs, vectors, arrays and "
                  "tuples of them");
    [[maybe_unused]] int index = 0;
    std::apply([&](auto&... parts) { (descend(std::to_string(index++), parts), ...); }, value);
  }
}

[[noreturn]] void throw_wrong_length(const std::string& name, std::int64_t given, std::size_t wanted);

// A tensor field and an integer field that the source lacks stay as they are.
template <Fields kWhich, class T>
void read(const std::string& whole, T& value, Source& source) {
  const auto read_leaf = [&]<class Leaf>(const std::string& name, Leaf& leaf) {
    constexpr bool kIsTensor = std::is_same_v<Leaf, Tensor>;
    const bool may_lack = kWhich == Fields::kWithAdjoints ||
                          (name != whole && (kIsTensor || (Number<Leaf> && !std::is_floating_point_v<Leaf>)));
    const Tensor given = may_lack ? source.find(name) : source.require(name);
    if (!given.defined()) return;
    if constexpr (kIsTensor) {
      leaf = given;
    } else if constexpr (Number<Leaf>) {
      if (given.numel() != 1) throw_wrong_length(name, given.numel(), 1);
      detail::assign(leaf, given);
    } else {
      using Element = std::iter_value_t<decltype(std::begin(leaf))>;
      const std::vector<StoredAs<Element>> numbers = to_vector<StoredAs<Element>>(given);
      if constexpr (requires { leaf.resize(0); }) leaf.resize(numbers.size());
      if (numbers.size() != std::size(leaf)) throw_wrong_length(name, given.numel(), std::size(leaf));
      for (std::size_t i = 0; i < numbers.size(); ++i) leaf[i] = static_cast<Element>(numbers[i]);
    }
  };
  walk_values<kWhich>(whole, value, read_leaf, kWhich == Fields::kAll ? &source : nullptr);
}

template <class Element, class Iterator>
Tensor tensor_of(Iterator first, Iterator end, const Shape& shape) {
  return tensor(std::vector<StoredAs<Element>>(first, end), shape,
                {std::is_floating_point_v<Element> ? dtype_of<Element>() : kInt64, kCpu});
}

// Empty tensors are left out.
template <Fields kWhich, class T>
void write(const std::string& whole, T& value, Named& out) {
  walk_values<kWhich>(whole, value, [&]<class Leaf>(const std::string& name, Leaf& leaf) {
    if constexpr (std::is_same_v<Leaf, Tensor>) {
      if (leaf.defined()) out.emplace_back(name, leaf);
    } else if constexpr (Number<Leaf>) {
      const auto number = static_cast<StoredAs<Leaf>>(leaf);
      out.emplace_back(name, tensor_of<Leaf>(&number, &number + 1, {}));
    } else if constexpr (!std::is_enum_v<std::iter_value_t<decltype(std::begin(leaf))>>) {
      out.emplace_back(name, tensor_of<std::iter_value_t<decltype(std::begin(leaf))>>(
                                 std::begin(leaf), std::end(leaf), std::size(leaf)));
    }
  });
}

// What stands behind a pointer or a span: a tensor's own memory.
template <class T>
struct Memory {
  [[nodiscard]] T* data() const {
    return tensor.defined() ? static_cast<T*>(const_cast<void*>(tensor.raw_data())) : nullptr;
  }
  // NOLINTBEGIN(google-explicit-constructor)
  operator std::span<T>() const { return {data(), static_cast<std::size_t>(tensor.numel())}; }
  operator std::span<const T>() const { return {data(), static_cast<std::size_t>(tensor.numel())}; }
  // NOLINTEND(google-explicit-constructor)

  using Element = T;
  Tensor tensor;
};

}  // namespace ad::detail::binding
