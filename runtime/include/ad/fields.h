// Walks over the fields of a model's structs, with their dotted names.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace ad {

// A generated header specialises this for each struct that holds floating-point data:
//
//   template <> struct ad::Fields<Mlp> {
//     static void parameters(auto&& visit, auto&... s) { visit("up", s.up...); }
//     static void constants(auto&& visit, auto&... s) { visit("mask", s.mask...); }  // AD_CONST, if any
//   };
template <class T>
struct Fields;

namespace detail {

template <class T>
concept HasFields = requires { sizeof(Fields<std::remove_cv_t<T>>); };

template <class T>
concept Indexable = !HasFields<T> && requires(T& sequence) {
  std::size(sequence);
  sequence[0];
};

inline std::string dotted(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + '.' + name;
}

template <class T>
void require_length(const std::string& name, T& sequence, std::size_t length) {
  if constexpr (requires { sequence.resize(length); }) {
    if (sequence.empty()) sequence.resize(length);
  }
  if (std::size(sequence) != length) {
    throw std::invalid_argument("'" + name + "' has " + std::to_string(length) +
                                " elements in one struct and " + std::to_string(std::size(sequence)) +
                                " in another");
  }
}

template <bool WithConstants, class Visit, class First, class... Rest>
void walk(const std::string& name, Visit& visit, First& first, Rest&... rest) {
  if constexpr (HasFields<First>) {
    using List = Fields<std::remove_cv_t<First>>;
    const auto descend = [&](const char* field, auto&... members) {
      walk<WithConstants>(dotted(name, field), visit, members...);
    };
    List::parameters(descend, first, rest...);
    if constexpr (WithConstants && requires { List::constants(descend, first, rest...); }) {
      List::constants(descend, first, rest...);
    }
  } else if constexpr (Indexable<First>) {
    (require_length(name, rest, std::size(first)), ...);
    for (std::size_t i = 0; i < std::size(first); ++i) {
      walk<WithConstants>(dotted(name, std::to_string(i)), visit, first[i], rest[i]...);
    }
  } else {
    visit(name, first, rest...);
  }
}

}  // namespace detail

// Calls `visit("blocks.0.up", model.blocks[0].up, others.blocks[0].up...)` for each tensor or number that
// has an adjoint. An empty vector in one of `others` first grows to the length that it has in `model`.
template <class Visit, class Model, class... Others>
void for_each_parameter(Visit&& visit, Model& model, Others&... others) {
  detail::walk<false>("", visit, model, others...);
}

// The same, with the fields marked AD_CONST too.
template <class Visit, class Model, class... Others>
void for_each_field(Visit&& visit, Model& model, Others&... others) {
  detail::walk<true>("", visit, model, others...);
}

}  // namespace ad
