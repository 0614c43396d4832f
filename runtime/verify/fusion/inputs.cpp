#include "inputs.h"

#include <algorithm>
#include <cstdlib>

#include "ad/factories.h"
#include "ad/host.h"
#include "ad/ops/convert.h"
#include "parts.h"
#include "tensor/body.h"
#include "verify/values.h"

namespace ad::detail::verify {
namespace {

using Kind = FusionPart::Kind;
using Role = Operand::Role;

constexpr std::int64_t kAlignment = 256;

std::int64_t misalignment(const Tensor& x) {
  return storage_offset(x) % (kAlignment / static_cast<std::int64_t>(element_size(x.dtype())));
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() && a.numel() > 0 && data_of(a) == data_of(b) && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

Role role_of(const FusionPart& part, Passing passing, bool is_derivative) {
  if (part.kind == Kind::kSpec) return Role::kSpec;
  if (part.kind == Kind::kAdjoint) return Role::kAdjoint;
  if (is_derivative && is_within(part, "result")) return Role::kResult;
  if (!part.name.starts_with("d_")) return Role::kInput;
  return passing == Passing::kMutableReference && !is_within(part, "d_result") ? Role::kAdjoint : Role::kSeed;
}

// All but their values.
std::vector<Operand> operands_of(const FusionCall& call, const std::vector<FusionPart>& parts) {
  std::vector<Operand> operands;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const FusionPart& part = parts[i];
    const Tensor* handle = handle_of(part);
    if (handle == nullptr && part.kind != Kind::kSpec) continue;
    Operand operand;
    operand.name = part.name;
    operand.part = i;
    operand.is_saved = part.is_saved;

    operand.passing = part.kind == Kind::kAdjoint ? Passing::kMutableReference : call.passing(part.parameter);
    operand.role = role_of(part, operand.passing, call.site().is_derivative);
    operand.spec = handle != nullptr ? Spec(*handle) : *static_cast<Spec*>(part.address);
    operand.is_shared = handle != nullptr && handle->defined() &&
                        (operand.passing == Passing::kConstReference || !is_sole_owner(*handle));
    const bool can_be_redirected = part.kind == Kind::kAdjoint || part.name.find('.') == std::string::npos;
    for (std::size_t j = operands.size(); handle != nullptr && j-- > 0;) {
      const Tensor* other = handle_of(parts[operands[j].part]);
      if (other == handle && can_be_redirected) operand.variable = j;
      if (other != nullptr && is_same_view(*other, *handle)) operand.twin = j;
    }
    // Only where one of the two may be written does it matter that they are one variable.
    if (operand.variable && operand.passing == Passing::kConstReference &&
        operands[*operand.variable].passing == Passing::kConstReference) {
      operand.variable.reset();
    }
    operands.push_back(std::move(operand));
  }
  return operands;
}

std::string scalar_text(const FusionPart& part) {
  if (part.kind == Kind::kInteger) return std::to_string(part.integer);
  if (part.kind == Kind::kFloat) return number_text(*static_cast<float*>(part.address), 1e-8);
  if (part.kind == Kind::kDouble) return number_text(*static_cast<double*>(part.address), 1e-14);
  if (part.kind == Kind::kAdjoint && handle_of(part) == nullptr) return "unused";
  return part.setting;
}

std::string layout_text(const Tensor& x) {
  std::string text;
  if (!x.defined()) return text;
  if (!x.is_contiguous()) text += " with strides " + to_string(x.strides());
  if (misalignment(x) != 0) text += " at offset " + std::to_string(misalignment(x));
  return text;
}

std::string spec_text(const Spec& spec) {
  return spec.defined ? name_of(spec.dtype) + to_string(spec.shape) : "empty";
}

}  // namespace

FusionInputs::FusionInputs(FusionCall& call) {
  const std::vector<FusionPart> parts = call.arguments();
  operands = operands_of(call, parts);
  for (Operand& operand : operands) {
    if (operand.role != Role::kSpec) operand.value = replica(*handle_of(parts[operand.part]));
    if (operand.spec.defined && operand.spec.device != kCpu) device = operand.spec.device;
  }
  prototype = call.copy();
  static Tensor wanted;
  for (const FusionPart& part : prototype->arguments()) {
    if (part.kind == Kind::kInteger) integers.push_back(part.integer);
    if (handle_of(part) == nullptr) continue;
    if (part.kind == Kind::kAdjoint) {
      *static_cast<Adjoint*>(part.address) = wanted;
    } else {
      *handle_of(part) = Tensor();
    }
  }
}

std::string FusionInputs::text() const {
  std::string text;
  const auto append = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  for (const Operand& operand : operands) {
    Spec spec = operand.described();
    if (operand.tiled_dim) spec.shape[*operand.tiled_dim] *= tiles;
    append(operand.name + ' ' + spec_text(spec) + layout_text(operand.value));
  }
  for (const FusionPart& part : prototype->arguments()) {
    if (const std::string value = scalar_text(part); !value.empty()) append(part.name + " = " + value);
  }
  return text;
}

std::int64_t FusionInputs::most_elements() const {
  std::int64_t most = 0;
  for (const Operand& operand : operands) most = std::max(most, operand.described().shape.numel());
  return most;
}

double FusionInputs::epsilon() const {
  double epsilon = 0;
  for (const Operand& operand : operands) {
    if (operand.is_floating()) epsilon = std::max(epsilon, epsilon_of(operand.value.dtype()));
  }
  return epsilon;
}

std::string signature_of(FusionCall& call) {
  const std::vector<FusionPart> parts = call.arguments();
  std::string signature;
  for (const FusionPart& part : parts) signature += part.name + '=' + scalar_text(part) + ';';
  for (const Operand& operand : operands_of(call, parts)) {
    signature += describe(operand.spec) + (operand.is_shared ? " shared" : "");
    if (operand.role != Role::kSpec) signature += layout_text(*handle_of(parts[operand.part]));
    if (operand.twin) signature += " twin " + std::to_string(*operand.twin);
    if (operand.variable) signature += " variable " + std::to_string(*operand.variable);
    signature += ';';
  }
  return signature;
}

std::string form_of(const FusionInputs& inputs) {
  std::string form = name_of(inputs.device);
  for (const FusionPart& part : inputs.prototype->arguments()) {
    const bool may_be_dimension =
        part.kind == Kind::kInteger && part.integer >= -kMaxRank && part.integer <= kMaxRank;
    if (may_be_dimension || part.kind == Kind::kSetting || part.kind == Kind::kAdjoint) {
      form += ';' + scalar_text(part);
    }
  }
  for (const Operand& operand : inputs.operands) {
    const Spec spec = operand.described();
    if (operand.role == Role::kAdjoint || !spec.defined) continue;
    form += ';' + operand.name + name_of(spec.dtype) + std::to_string(spec.shape.size());
  }
  return form;
}

Tensor replica(const Tensor& x) {
  if (!x.defined()) return x;
  if (x.numel() == 0) return empty_like(x);
  std::int64_t extent = 1;
  for (int d = 0; d < x.dim(); ++d) extent += (x.size(d) - 1) * x.stride(d);
  const std::int64_t offset = misalignment(x);
  const Tensor storage = empty({offset + extent}, x.options());
  Tensor span = make_view(storage, {extent}, {1}, offset);
  copy_(span, make_view(x, {extent}, {1}));
  return make_view(storage, x.shape(), x.strides(), offset);
}

double epsilon_of(DType dtype) {
  if (dtype == kBFloat16) return 0x1p-7;
  if (dtype == kFloat16) return 0x1p-10;
  if (dtype == kFloat32) return 0x1p-23;
  return dtype == kFloat64 ? 0x1p-52 : 0;
}

}  // namespace ad::detail::verify
