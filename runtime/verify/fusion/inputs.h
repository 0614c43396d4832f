// The arguments of one call of a fusion, kept so that it can be run again and varied.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ad/detail/verify/fusion.h"

namespace ad::detail::verify {

// A tensor, an adjoint or a Spec among the arguments.
struct Operand {
  enum class Role { kInput, kSeed, kAdjoint, kResult, kSpec };

  std::string name;
  std::size_t part = 0;
  Role role = Role::kInput;
  Passing passing = Passing::kConstReference;
  // A run gets a replica, so nothing ever changes it.
  Tensor value;
  Spec spec;                            // for Role::kSpec
  bool is_shared = false;               // the caller has another handle to the storage
  std::optional<std::size_t> twin;      // an earlier operand that is the same view of the same storage
  std::optional<std::size_t> variable;  // an earlier operand that is the same handle
  bool is_saved = false;                // as in FusionPart
  std::optional<int> tiled_dim;

  [[nodiscard]] Spec described() const { return role == Role::kSpec ? spec : Spec(value); }
  [[nodiscard]] bool is_floating() const { return value.defined() && value.is_floating_point(); }
};

struct FusionInputs {
  // Copies the arguments, with their layouts and what they share. They must be copyable.
  explicit FusionInputs(FusionCall& call);

  // The operands' types and shapes, and the numbers.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t most_elements() const;
  // Of the narrowest floating-point operand.
  [[nodiscard]] double epsilon() const;

  std::shared_ptr<FusionCall> prototype;  // has all but the operands
  std::vector<Operand> operands;
  std::vector<std::int64_t> integers;
  TensorOptions defaults;
  Device device = kCpu;
  std::int64_t tiles = 1;  // how often each operand repeats along its `tiled_dim`
};

// Two calls with the same signature differ only in the values of their tensors.
std::string signature_of(FusionCall& call);
// Two with the same form may also differ in sizes, layouts, numbers and which adjoints are empty.
std::string form_of(const FusionInputs& inputs);

// A copy in new storage, with the same strides and alignment.
Tensor replica(const Tensor& x);

// Zero for an integer type.
double epsilon_of(DType dtype);

}  // namespace ad::detail::verify
