// Flattens a fusion's arguments and result into their tensors and numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ad/fields.h"
#include "ad/ops/attention.h"
#include "ad/ops/loss.h"
#include "ad/ops/normalize.h"

namespace ad::detail::verify {

// It points into the value that was walked.
struct FusionPart {
  enum class Kind { kTensor, kAdjoint, kSpec, kFloat, kDouble, kInteger, kSetting, kVector, kOpaque };

  std::string name;
  Kind kind = Kind::kOpaque;
  std::size_t parameter = 0;
  void* address = nullptr;
  std::int64_t integer = 0;  // its value, or a vector's length
  std::string setting = {};  // a bool, an enumerator or a string, as text
  bool constant = false;     // a field marked AD_CONST
  bool is_saved = false;     // in one of the runtime's Saved structs, whose rules take it to be contiguous
  void (*resize)(void* vector, std::size_t length) = nullptr;
};

template <class Derived>
struct AnyBase {
  template <class T>
    requires std::is_base_of_v<T, Derived> && (!std::is_same_v<T, Derived>)
  operator T() const;
};

// Neither of these has a reference in it, which a copy would not own.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && std::is_move_assignable_v<T> &&
                      !requires { T{AnyBase<T>()}; };

template <class T>
concept PlainTuple = std::is_default_constructible_v<T> && requires { std::tuple_size<T>::value; };

// Calls `visit` with all the fields, or returns false. Empty braces count an array as one field.
template <PlainStruct T, class Visit>
bool visit_fields(T& value, Visit visit) {
  // clang-format off
  if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}; }) return false;
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g, h, i, j, k, l] = value; return visit(a, b, c, d, e, f, g, h, i, j, k, l); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g, h, i, j, k] = value; return visit(a, b, c, d, e, f, g, h, i, j, k); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g, h, i, j] = value; return visit(a, b, c, d, e, f, g, h, i, j); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g, h, i] = value; return visit(a, b, c, d, e, f, g, h, i); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g, h] = value; return visit(a, b, c, d, e, f, g, h); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f, g] = value; return visit(a, b, c, d, e, f, g); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e, f] = value; return visit(a, b, c, d, e, f); }
  else if constexpr (requires { T{{}, {}, {}, {}, {}}; })
    { auto& [a, b, c, d, e] = value; return visit(a, b, c, d, e); }
  else if constexpr (requires { T{{}, {}, {}, {}}; }) { auto& [a, b, c, d] = value; return visit(a, b, c, d); }
  else if constexpr (requires { T{{}, {}, {}}; }) { auto& [a, b, c] = value; return visit(a, b, c); }
  else if constexpr (requires { T{{}, {}}; }) { auto& [a, b] = value; return visit(a, b); }
  else if constexpr (!std::is_empty_v<T> && std::is_default_constructible_v<T>)
    { auto& [a] = value; return visit(a); }
  else return std::is_empty_v<T>;
  // clang-format on
}

class PartCollector {
 public:
  template <class T>
  void add(const std::string& name, std::size_t parameter, T& value) {
    parameter_ = parameter;
    walk(name, value);
  }

  std::vector<FusionPart> take() { return std::move(parts_); }

 private:
  using Kind = FusionPart::Kind;

  FusionPart& part(const std::string& name, Kind kind, void* address = nullptr);

  void walk(const std::string& name, Tensor& value) { part(name, Kind::kTensor, &value); }
  void walk(const std::string& name, Adjoint& value) { part(name, Kind::kAdjoint, &value); }
  void walk(const std::string& name, Spec& value) { part(name, Kind::kSpec, &value); }
  void walk(const std::string& name, Specs& value) { walk(name, value.items); }
  void walk(const std::string& name, float& value) { part(name, Kind::kFloat, &value); }
  void walk(const std::string& name, double& value) { part(name, Kind::kDouble, &value); }
  void walk(const std::string& name, std::string& value) { part(name, Kind::kSetting).setting = value; }
  void walk(const std::string& name, Shape& value);
  void walk(const std::string& name, TensorOptions& value);
  void walk(const std::string& name, NormSaved& value);
  void walk(const std::string& name, CrossEntropySaved& value);
  void walk(const std::string& name, AttentionOptions& value);
  void walk(const std::string& name, AttentionSaved& value);

  template <class T>
  void walk(const std::string& name, std::optional<T>& value) {
    if (value) walk(name, *value);
  }

  template <class T>
    requires std::is_default_constructible_v<T> && (!std::is_same_v<T, bool>)
  void walk(const std::string& name, std::vector<T>& value) {
    FusionPart& whole = part(name, Kind::kVector, &value);
    whole.integer = static_cast<std::int64_t>(value.size());
    whole.resize = [](void* vector, std::size_t length) {
      static_cast<std::vector<T>*>(vector)->resize(length);
    };
    for (std::size_t i = 0; i < value.size(); ++i) walk(dotted(name, std::to_string(i)), value[i]);
  }

  template <class T>
  void walk(const std::string& name, T& value) {
    if constexpr (std::is_const_v<T>) {
      walk(name, const_cast<std::remove_const_t<T>&>(value));
    } else if constexpr (std::is_same_v<T, bool> || std::is_enum_v<T>) {
      part(name, Kind::kSetting).setting = std::to_string(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      part(name, Kind::kInteger).integer = static_cast<std::int64_t>(value);
    } else if constexpr (std::is_array_v<T>) {
      for (std::size_t i = 0; i < std::extent_v<T>; ++i) walk(dotted(name, std::to_string(i)), value[i]);
    } else if constexpr (PlainTuple<T>) {
      std::apply([&](auto&... elements) { walk_fields(name, value, elements...); }, value);
    } else if constexpr (PlainStruct<T>) {
      const auto descend = [&](auto&... fields) { return walk_fields(name, value, fields...); };
      if (!visit_fields(value, descend)) part(name, Kind::kOpaque);
    } else {
      part(name, Kind::kOpaque);
    }
  }

  template <class T, class... Members>
  bool walk_fields([[maybe_unused]] const std::string& name, [[maybe_unused]] T& whole, Members&... fields) {
    [[maybe_unused]] std::size_t index = 0;
    (walk_field(name, whole, fields, index++), ...);
    return true;
  }

  // A field goes by its position, unless a generated header has its name.
  template <class T, class Member>
  void walk_field(const std::string& name, [[maybe_unused]] T& whole, Member& field, std::size_t index) {
    std::string field_name = std::to_string(index);
    const bool was_constant = constant_;
    if constexpr (HasFields<T>) {
      bool in_constants = false;
      const auto match = [&](const char* known, auto& other) {
        if (static_cast<const void*>(&other) != &field) return;
        field_name = known;
        constant_ = constant_ || in_constants;
      };
      Fields<T>::parameters(match, whole);
      in_constants = true;
      if constexpr (requires { Fields<T>::constants(match, whole); }) Fields<T>::constants(match, whole);
    }
    walk(dotted(name, field_name), field);
    constant_ = was_constant;
  }

  std::vector<FusionPart> parts_;
  std::size_t parameter_ = 0;
  bool constant_ = false;
};

}  // namespace ad::detail::verify
