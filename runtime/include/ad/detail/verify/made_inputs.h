// Makes arguments for a function that has no example, from the types of its parameters.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ad/detail/verify/leaves.h"

namespace ad::detail::verify {

struct Recipe {
  static constexpr std::size_t kMostPointers = 32;

  std::uint64_t seed = 0;
  double least = 0, greatest = 0;  // of the numbers' magnitudes
  bool has_negatives = false;
  int integer = 0;  // the value of every integer, or zero to make them differ
  std::size_t vector_length = 0;
  std::array<std::size_t, kMostPointers> pointer_lengths{};
};

// The choices that one set of arguments takes, in the order that they are made.
class InputMaker {
 public:
  // With `pads`, each vector's spare capacity is NaN, which shows a read past its end.
  explicit InputMaker(const Recipe& recipe, bool pads = false)
      : recipe_(recipe), state_(recipe.seed), pads_(pads) {}

  double real();
  bool truth();
  int integer();
  [[nodiscard]] std::size_t vector_length() const;
  std::size_t pointer_length();
  // For the elements of one sequence, so that its length changes no other value.
  InputMaker inside();

  [[nodiscard]] bool pads() const { return pads_; }
  [[nodiscard]] const std::vector<int>& integers() const { return integers_; }
  [[nodiscard]] std::size_t pointer_count() const { return pointer_count_; }
  [[nodiscard]] bool made_vectors() const { return made_vectors_; }
  void note_vector() { made_vectors_ = true; }

 private:
  std::uint64_t next();

  const Recipe& recipe_;
  std::uint64_t state_;
  bool pads_;
  int depth_ = 0;
  std::vector<int> integers_;
  std::size_t pointer_count_ = 0;
  bool made_vectors_ = false;
};

// Memory that ends where a page that faults begins.
void* allocate_guarded(std::size_t bytes);
void free_guarded(void* memory, std::size_t bytes);

template <class T>
struct GuardedAllocator {
  using value_type = T;

  GuardedAllocator() = default;
  template <class U>
  explicit GuardedAllocator(GuardedAllocator<U> /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_guarded(count * sizeof(T))); }
  void deallocate(T* items, std::size_t count) { free_guarded(items, count * sizeof(T)); }
  bool operator==(const GuardedAllocator&) const = default;
};

// A type of the same layout that a container can hold.
template <class T>
struct Boxed {
  using Type = T;
};
template <class T, std::size_t N>
struct Boxed<T[N]> {
  using Type = std::array<T, N>;
};
template <>
struct Boxed<bool> {
  using Type = unsigned char;
};

// What a pointer points to.
template <class T>
struct Pointees : std::vector<typename Boxed<T>::Type, GuardedAllocator<typename Boxed<T>::Type>> {
  T* data() { return reinterpret_cast<T*>(&this->front()); }
};

// What holds the argument for a parameter of type T.
template <class T>
struct Holder {
  using Type = std::conditional_t<std::is_array_v<T>, typename Boxed<T>::Type, T>;
};
template <class T>
  requires std::copyable<typename Boxed<std::remove_cv_t<T>>::Type>
struct Holder<T*> {
  using Type = Pointees<std::remove_cv_t<T>>;
};
template <class T, std::size_t N>
struct Holder<std::span<T, N>> {
  using Type = std::array<std::remove_cv_t<T>, N>;
};
template <class T>
struct Holder<std::span<T>> {
  using Type = std::vector<std::remove_cv_t<T>>;
};

template <class Declared>
using HolderOf = typename Holder<std::remove_cvref_t<Declared>>::Type;

template <class T>
concept Makeable = std::default_initializable<T> && std::copy_constructible<T> && !std::is_pointer_v<T>;

template <class T>
T make_input(InputMaker& maker);

// Initialises any one field of an aggregate, which lets its fields be counted and filled without their names.
struct AnyField {
  InputMaker* maker;

  template <class T>
    requires std::default_initializable<T> && std::copy_constructible<T>
  operator T() const {
    return make_input<T>(*maker);
  }
};

template <class T, std::size_t... I>
constexpr bool takes_fields(std::index_sequence<I...> /*fields*/) {
  return requires { T{(static_cast<void>(I), AnyField())...}; };
}

// Each element of an array counts as a field. Those past the limit stay zero.
template <class T, std::size_t Least = 0, std::size_t Most = 256>
constexpr std::size_t field_count() {
  constexpr std::size_t kMiddle = (Least + Most + 1) / 2;
  if constexpr (Least == Most) {
    return Least;
  } else if constexpr (takes_fields<T>(std::make_index_sequence<kMiddle>())) {
    return field_count<T, kMiddle, Most>();
  } else {
    return field_count<T, Least, kMiddle - 1>();
  }
}

template <class T>
void fill_input(T& value, InputMaker& maker);

template <class Sequence>
void fill_elements(Sequence& sequence, InputMaker& maker) {
  InputMaker inside = maker.inside();
  for (auto& element : sequence) fill_input(element, inside);
}

template <class T, std::size_t N>
void fill_input(std::array<T, N>& array, InputMaker& maker) {
  fill_elements(array, maker);
}

template <class T>
void fill_input(Pointees<T>& pointees, InputMaker& maker) {
  pointees.resize(maker.pointer_length());
  fill_elements(pointees, maker);
}

template <Makeable T>
void fill_input(std::vector<T>& vector, InputMaker& maker) {
  constexpr std::size_t kPadding = 1024;
  const std::size_t length = maker.vector_length();
  maker.note_vector();
  if constexpr (std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>) {
    if (maker.pads()) {
      vector.resize(length + kPadding);
      std::memset(static_cast<void*>(vector.data() + length), 0xff, kPadding * sizeof(T));
    }
  }
  while (vector.size() > length) vector.pop_back();
  while (vector.size() < length) vector.emplace_back();
  if constexpr (!std::is_same_v<T, bool>) fill_elements(vector, maker);
}

template <Makeable T>
void fill_input(std::optional<T>& optional, InputMaker& maker) {
  fill_input(optional.emplace(), maker);
}

// What it does not know, such as an enumeration or a string, keeps its default value.
template <class T>
void fill_input(T& value, InputMaker& maker) {
  if constexpr (std::is_same_v<T, bool>) {
    value = maker.truth();
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(maker.integer());
  } else if constexpr (std::is_floating_point_v<typename Untaped<T>::Type>) {
    value = static_cast<T>(maker.real());
  } else if constexpr (std::is_array_v<T>) {
    fill_elements(value, maker);
  } else if constexpr (Complex<T>) {
    fill_elements(parts_of(value), maker);
  } else if constexpr (std::is_aggregate_v<T> && Makeable<T> && std::is_move_assignable_v<T>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      value = T{(static_cast<void>(I), AnyField{&maker})...};
    }(std::make_index_sequence<field_count<T>()>());
  } else if constexpr (HasFields<T>) {
    Fields<T>::parameters([&](const char* /*name*/, auto& field) { fill_input(field, maker); }, value);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... element) { (fill_input(element, maker), ...); }, value);
  }
}

template <class T>
T make_input(InputMaker& maker) {
  T value{};
  fill_input(value, maker);
  return value;
}

}  // namespace ad::detail::verify
