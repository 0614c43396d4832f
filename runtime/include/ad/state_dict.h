// Turns a model's struct into tensors under their dotted names, and back.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <type_traits>

#include "ad/fields.h"
#include "ad/host.h"
#include "ad/tensor.h"

namespace ad {

using StateDict = std::map<std::string, Tensor>;

namespace detail {

template <class Number>
using StoredAs = std::conditional_t<std::is_floating_point_v<Number>, double, std::int64_t>;

// A number becomes a tensor with no dimensions.
template <class Field>
Tensor as_tensor(const Field& field) {
  if constexpr (std::is_same_v<Field, Tensor>) {
    return field;
  } else {
    static_assert(std::is_arithmetic_v<Field> || std::is_enum_v<Field>,
                  "a field must be a tensor or a number");
    const auto number = static_cast<StoredAs<Field>>(field);
    return from_host(&number, {}, DTypeOf<StoredAs<Field>>::kValue, kCpu);
  }
}

template <class Field>
void assign(Field& field, const Tensor& tensor) {
  if constexpr (std::is_same_v<Field, Tensor>) {
    field = tensor;
  } else {
    field = static_cast<Field>(to_vector<StoredAs<Field>>(tensor)[0]);
  }
}

// `source` in the dtypes and on the devices of `fields`. Throws unless the two fit.
StateDict fit(const StateDict& fields, const StateDict& source);

}  // namespace detail

// The tensors share storage with the model's. Empty ones are left out.
template <class Model>
StateDict state_dict(const Model& model) {
  StateDict tensors;
  for_each_field(
      [&](const std::string& name, const auto& field) {
        if (Tensor tensor = detail::as_tensor(field); tensor.defined()) tensors[name] = std::move(tensor);
      },
      model);
  return tensors;
}

// A field that holds a tensor needs one of the same shape, and keeps its dtype and device. An empty field
// takes what there is. Vectors keep their lengths. Throws, and changes nothing, if a tensor is missing, of
// another shape, or left over.
template <class Model>
void load_state_dict(Model& model, const StateDict& tensors) {
  StateDict fields;
  for_each_field([&](const std::string& name, auto& field) { fields[name] = detail::as_tensor(field); },
                 model);
  const StateDict fitted = detail::fit(fields, tensors);
  for_each_field(
      [&](const std::string& name, auto& field) {
        if (const auto found = fitted.find(name); found != fitted.end()) detail::assign(field, found->second);
      },
      model);
}

}  // namespace ad
