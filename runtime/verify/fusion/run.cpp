#include "run.h"

#include <algorithm>

#include "ad/ad.h"
#include "derivative.h"
#include "fusions.h"
#include "parts.h"
#include "tensor/body.h"

namespace ad::detail::verify {
namespace {

using Kind = FusionPart::Kind;

Tensor tiled(const Tensor& x, int dim, std::int64_t tiles) {
  const Tensor one = unsqueeze(x, dim);
  Shape shape = one.shape();
  shape[dim] = tiles;
  return flatten(clone(expand(one, shape)), dim, dim + 1);
}

Tensor fresh_value(const Operand& operand, std::int64_t tiles) {
  return operand.tiled_dim ? tiled(operand.value, *operand.tiled_dim, tiles) : replica(operand.value);
}

std::optional<Effect> effect_of(const FusionPart& part, bool is_adjoint) {
  Effect effect;
  effect.name = part.name;
  effect.kind = is_adjoint ? Effect::Kind::kAdjoint : Effect::Kind::kOutput;
  switch (part.kind) {
    case Kind::kTensor:
    case Kind::kAdjoint:
      if (handle_of(part) == nullptr) return std::nullopt;
      effect.tensor = *handle_of(part);
      if (part.is_saved && effect.tensor.defined() && !effect.tensor.is_contiguous()) {
        effect.setting = "not contiguous";
      }

      break;
    case Kind::kFloat:
      effect.tensor = full({}, *static_cast<float*>(part.address), {kFloat32, kCpu});
      break;
    case Kind::kDouble:
      effect.tensor = full({}, *static_cast<double*>(part.address), {kFloat64, kCpu});
      break;
    case Kind::kSpec:
      effect.setting = describe(*static_cast<Spec*>(part.address));
      break;
    case Kind::kVector:
      if (is_adjoint) return std::nullopt;
      effect.setting = "a vector of " + std::to_string(part.integer);
      break;
    case Kind::kInteger:
      effect.setting = std::to_string(part.integer);
      break;
    case Kind::kSetting:
      effect.setting = '"' + part.setting + '"';
      break;
    case Kind::kOpaque:
      effect.is_opaque = true;
      break;
  }
  return effect;
}

// Both sides start from the same random numbers, and make new tensors where the real call did.
void restore_settings(const FusionInputs& inputs) {
  manual_seed(0);
  set_default_dtype(inputs.defaults.dtype);
  set_default_device(inputs.defaults.device);
}

}  // namespace

FusionRun::FusionRun(const FusionInputs& inputs, const FusionRun* earlier)
    : inputs_(&inputs),
      call_(inputs.prototype->copy()),
      adjoints_(inputs.operands.size()),
      kept_(inputs.operands.size()) {
  std::vector<FusionPart> parts = call_->arguments();
  for (std::size_t i = 0; i < inputs.operands.size(); ++i) {
    const Operand& operand = inputs.operands[i];
    FusionPart& part = parts[operand.part];
    if (part.kind == Kind::kSpec) {
      Spec& spec = *static_cast<Spec*>(part.address) = operand.spec;
      if (operand.tiled_dim) spec.shape[*operand.tiled_dim] *= inputs.tiles;
      continue;
    }
    Tensor* same = operand.variable ? handle_of(parts[inputs.operands[*operand.variable].part]) : nullptr;
    if (part.kind == Kind::kAdjoint) {
      *static_cast<Adjoint*>(part.address) = same != nullptr ? *same : adjoints_[i];
    } else if (same != nullptr) {
      part.address = call_->address(part.parameter) = same;
    }
    if (same != nullptr || !operand.value.defined()) continue;

    Tensor& handle = *handle_of(part);
    if (operand.twin) {
      handle = *handle_of(parts[inputs.operands[*operand.twin].part]);
    } else if (earlier != nullptr && operand.passing == Passing::kConstReference &&
               earlier->kept_[i].defined()) {
      handle = earlier->kept_[i];
      copy_(handle, operand.value);
    } else {
      handle = fresh_value(operand, inputs.tiles);
    }
    if (operand.is_shared) kept_[i] = handle;
  }
}

void FusionRun::run_kernel() {
  restore_settings(*inputs_);
  {
    const KernelRun run;
    call_->run_kernel();
  }
  collect();
}

void FusionRun::run_reference() {
  restore_settings(*inputs_);
  const ExpandFusions expand;
  if (call_->site().is_derivative) {
    run_derivative_of_reference(*call_);
  } else {
    call_->run_reference();
  }
  collect();
  // A bad index is reported only by a wait.
  synchronize(inputs_->device);
}

std::vector<FusionPart> FusionRun::run_primal() {
  restore_settings(*inputs_);
  const ExpandFusions expand;
  call_->run_reference();
  return call_->result();
}

void FusionRun::collect() {
  const auto add = [&](const FusionPart& part, bool is_adjoint) {
    if (std::optional<Effect> effect = effect_of(part, is_adjoint)) effects_.push_back(*std::move(effect));
  };
  for (const FusionPart& part : call_->result()) add(part, false);
  for (const FusionPart& part : call_->arguments()) {
    if (part.kind != Kind::kAdjoint && call_->passing(part.parameter) != Passing::kMutableReference) continue;
    add(part, part.kind == Kind::kAdjoint || part.name.starts_with("d_"));
  }
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    if (!kept_[i].defined()) continue;
    const Operand& operand = inputs_->operands[i];
    effects_.push_back({"storage of " + operand.name, Effect::Kind::kStorage, kept_[i], "", false, &operand});
  }
}

const Effect* FusionRun::find(const std::string& name) const {
  const auto found = std::ranges::find(effects_, name, &Effect::name);
  return found == effects_.end() ? nullptr : &*found;
}

bool FusionRun::is_borrowed(const Tensor& x) const {
  return std::ranges::any_of(kept_,
                             [&](const Tensor& kept) { return kept.defined() && shares_storage(kept, x); });
}

bool is_identical(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  if (a.shape() != b.shape() || a.dtype() != b.dtype() || a.device() != b.device()) return false;
  if (a.numel() == 0 || equal(a, b)) return true;
  return a.is_floating_point() && all(logical_or(a == b, logical_and(isnan(a), isnan(b)))).item() != 0;
}

}  // namespace ad::detail::verify
