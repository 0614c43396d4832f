// Flattens a model's values into named tensors and runs of numbers, so that the verifier needs no templates.
#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "ad/fields.h"

namespace ad {
class Tensor;
}

namespace ad::detail::scalar {
template <class T>
struct Scalar;
}

namespace ad::detail::verify {

// The number that a recording scalar stands for; any other type stays as it is.
template <class T>
struct Untaped {
  using Type = T;
};
template <class T>
struct Untaped<scalar::Scalar<T>> {
  using Type = T;
};

template <class T>
concept Real =
    std::is_same_v<typename Untaped<T>::Type, float> || std::is_same_v<typename Untaped<T>::Type, double>;

template <class T>
concept Complex = !HasFields<T> && requires(T z) {
  z.imag(z.real());
  requires sizeof(T) == 2 * sizeof(typename T::value_type);
};

// The standard guarantees this layout.
template <Complex T>
auto& parts_of(T& z) {
  return reinterpret_cast<typename T::value_type(&)[2]>(z);
}

// One tensor, or all the numbers that differ only in their indices: `x` for a vector of doubles,
// `bodies.*.mass` for a field in a vector of structs. It points into the value that was walked.
struct Leaf {
  enum class Kind { kTensor, kFloat, kDouble, kInteger, kOpaque };

  std::string name;
  Kind kind = Kind::kOpaque;
  bool constant = false;  // it has no adjoint
  bool written = false;
  std::vector<void*> elements;
  std::vector<double> integers;  // their values, since nothing ever writes them
  bool taped = false;            // the elements are recording scalars
};

class LeafCollector {
 public:
  // With `empty_vectors`, each vector that holds only tensors is cleared, as in a new adjoint struct.
  template <class T>
  void add(const char* name, T& value, bool constant, bool written, bool empty_vectors = false) {
    constant_ = constant;
    written_ = written;
    empty_vectors_ = empty_vectors;
    walk_field(name, value);
  }

  std::vector<Leaf> take() { return std::move(leaves_); }

 private:
  struct Step {
    const char* field;  // null for an index
    std::size_t index;
    bool in_sequence;
  };

  template <class T>
  void walk_field(const char* name, T& value) {
    path_.push_back({name, 0, false});
    walk(value);
    path_.pop_back();
  }

  template <class T>
  void walk_fields(T& value) {
    const auto visit = [this](const char* name, auto& field) { walk_field(name, field); };
    Fields<T>::parameters(visit, value);
    if constexpr (requires { Fields<T>::constants(visit, value); }) {
      const bool was_constant = constant_;
      constant_ = true;
      Fields<T>::constants(visit, value);
      constant_ = was_constant;
    }
  }

  template <class T>
  void walk_sequence(T& sequence) {
    using Element = std::remove_reference_t<decltype(sequence[0])>;
    if constexpr (Real<Element>) {
      Leaf& leaf = reals<Element>();
      for (std::size_t i = 0; i < std::size(sequence); ++i) leaf.elements.push_back(&sequence[i]);
    } else {
      const std::size_t numbers_before = number_visits_;
      for (std::size_t i = 0; i < std::size(sequence); ++i) {
        auto&& element = sequence[i];
        path_.push_back({nullptr, i, true});
        walk(element);
        path_.pop_back();
      }
      if constexpr (requires { sequence.clear(); }) {
        if (empty_vectors_ && number_visits_ == numbers_before) sequence.clear();
      }
    }
  }

  template <class T>
  void walk(T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      add_tensor(&value);
    } else if constexpr (Real<T>) {
      reals<T>().elements.push_back(&value);
    } else if constexpr (Complex<T>) {
      walk_sequence(parts_of(value));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      numbers(Leaf::Kind::kInteger).integers.push_back(static_cast<double>(value));
    } else if constexpr (HasFields<T> && !std::is_const_v<T>) {
      walk_fields(value);
    } else if constexpr (Indexable<T>) {
      walk_sequence(value);
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      path_.push_back({nullptr, 0, false});
      std::apply([this](auto&... element) { ((walk(element), ++path_.back().index), ...); }, value);
      path_.pop_back();
    } else if constexpr (requires { value.has_value() && &*value; }) {
      if (value.has_value()) walk(*value);
    } else {
      numbers(Leaf::Kind::kOpaque);
    }
  }

  template <class T>
  Leaf& reals() {
    Leaf& leaf =
        numbers(std::is_same_v<typename Untaped<T>::Type, float> ? Leaf::Kind::kFloat : Leaf::Kind::kDouble);
    leaf.taped = std::is_class_v<T>;
    return leaf;
  }

  [[nodiscard]] std::string name(bool with_indices) const;
  void add_tensor(Tensor* tensor);
  Leaf& numbers(Leaf::Kind kind);

  std::vector<Leaf> leaves_;
  std::unordered_map<std::string, std::size_t> number_leaves_;
  std::vector<Step> path_;
  std::size_t number_visits_ = 0;
  bool constant_ = false;
  bool written_ = false;
  bool empty_vectors_ = false;
};

}  // namespace ad::detail::verify
