#include "variants.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ad/ad.h"
#include "parts.h"
#include "run.h"
#include "tensor/body.h"
#include "verify/values.h"

namespace ad::detail::verify {
namespace {

using Role = Operand::Role;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool holds(const Tensor& condition) {
  return condition.numel() > 0 && any(condition).item() != 0;
}

// An index may be into any dimension that is longer than its largest value. Zero if none of those changes.
std::int64_t new_index_bound(const Tensor& indices, const SizeMap& sizes) {
  const double largest = amax(indices).item();
  std::int64_t bound = std::numeric_limits<std::int64_t>::max();
  bool changes = false;
  for (const auto& [before, after] : sizes) {
    if (static_cast<double>(before) <= largest) continue;
    bound = std::min(bound, after);
    changes = changes || before != after;
  }
  return changes ? bound : 0;
}

bool is_mask_of_zeros_and_ones(const Tensor& x) {
  return holds(x == 0) && holds(x == 1) && !holds(logical_and(x != 0, x != 1));
}

}  // namespace

Shape mapped(const Shape& shape, const SizeMap& sizes) {
  Shape result;
  for (const std::int64_t size : shape) result.push_back(sizes.contains(size) ? sizes.at(size) : size);
  return result;
}

Tensor Variants::uniform(const Tensor& like, double low, double high) {
  manual_seed(engine_());
  return low + (high - low) * rand(like.shape(), {kFloat64, like.device()});
}

Tensor Variants::normal(const Tensor& like) {
  manual_seed(engine_());
  return randn(like.shape(), {kFloat64, like.device()});
}

Tensor Variants::picks(std::int64_t count, std::int64_t bound, Device device) {
  manual_seed(engine_());
  return randint(bound, {count}, {kInt64, device});
}

Tensor Variants::renewed_reals(const Tensor& x, Role role) {
  const double largest = largest_magnitude(x);
  if (role == Role::kSeed) {
    const Tensor size = uniform(x, 0.5, 1.5) * power_of_two_near(largest);
    return to(where(normal(x) < 0, -size, size), x.dtype());
  }
  if (!masking_values(x).empty() || is_mask_of_zeros_and_ones(x)) return clone(x);
  return to(largest == 0 ? normal(x) : to(x, kFloat64) * uniform(x, 0.5, 1), x.dtype());
}

Tensor Variants::renewed_integers(const Tensor& x, std::int64_t bound) {
  const Tensor shuffled =
      reshape(index_select(flatten(x), 0, picks(x.numel(), x.numel(), x.device())), x.shape());
  if (bound == 0) return clone(shuffled);
  return where(shuffled < 0, shuffled,
               to(reshape(picks(x.numel(), bound, x.device()), x.shape()), x.dtype()));
}

FusionInputs Variants::renewed(FusionInputs inputs, const SizeMap& sizes) {
  for (Operand& operand : inputs.operands) {
    operand.twin.reset();
    operand.spec.shape = mapped(operand.spec.shape, sizes);
    Tensor& x = operand.value;
    if (!x.defined()) continue;
    const Shape shape = mapped(x.shape(), sizes);
    if (x.numel() == 0) {
      x = empty(shape, x.options());
      continue;
    }
    const bool is_index = !x.is_floating_point() && x.dtype() != kBool;
    const std::int64_t bound = is_index ? new_index_bound(x, sizes) : 0;
    for (int d = 0; d < x.dim(); ++d) {
      if (shape[d] != x.size(d)) x = index_select(x, d, picks(shape[d], x.size(d), x.device()));
    }
    x = contiguous(x.is_floating_point() ? renewed_reals(x, operand.role) : renewed_integers(x, bound));
  }
  return inputs;
}

FusionInputs Variants::with_starting_adjoints(const FusionInputs& inputs, bool shared) {
  const FusionInputs emptied = with_empty_adjoints(inputs);
  FusionRun run(emptied);
  run.run_reference();
  FusionInputs started = inputs;
  for (Operand& operand : started.operands) {
    const Effect* gradient = operand.role == Role::kAdjoint ? run.find(operand.name) : nullptr;
    if (gradient == nullptr || !gradient->tensor.defined() || !gradient->tensor.is_floating_point()) continue;
    const double size = power_of_two_near(largest_magnitude(gradient->tensor)) / 2;
    operand.value = to(uniform(gradient->tensor, -size, size), gradient->tensor.dtype());
    operand.is_shared = shared;
  }
  return started;
}

FusionInputs Variants::with_biased_seeds(FusionInputs inputs) {
  for (Operand& seed : inputs.operands) {
    if (seed.role != Role::kSeed || !seed.is_floating()) continue;
    Tensor values = normal(seed.value) + 1;
    for (const Operand& input : inputs.operands) {
      if (input.role != Role::kInput || !input.is_floating() || input.value.shape() != values.shape() ||
          input.value.device() != values.device()) {
        continue;
      }
      const Tensor finite = where(isfinite(input.value), to(input.value, kFloat64), 0);
      values = values + finite * (2 / power_of_two_near(largest_magnitude(finite)));
    }
    seed.value = to(values, seed.value.dtype());
  }
  return inputs;
}

FusionInputs Variants::nudged(FusionInputs inputs) {
  for (Operand& operand : inputs.operands) {
    if (!operand.is_floating() || is_mask_of_zeros_and_ones(operand.value)) continue;
    const double step = 4 * epsilon_of(operand.value.dtype());
    operand.value =
        to(to(operand.value, kFloat64) * uniform(operand.value, 1 - step, 1 + step), operand.value.dtype());
  }
  return inputs;
}

FusionInputs Variants::with_planted(FusionInputs inputs, std::size_t operand, std::int64_t value) {
  Tensor& x = inputs.operands[operand].value;
  const Tensor position = reshape(arange(x.numel(), {kInt64, x.device()}), x.shape());
  const Tensor chosen = logical_or(uniform(x, 0, 3) < 1, position == static_cast<double>(x.numel() - 1));
  x = masked_fill(x, chosen, static_cast<double>(value));
  return inputs;
}

FusionInputs with_right_result(FusionInputs inputs) {
  if (std::ranges::count(inputs.operands, Role::kResult, &Operand::role) == 0) return inputs;
  FusionRun run(inputs);
  const std::vector<FusionPart> results = run.run_primal();
  for (Operand& operand : inputs.operands) {
    const FusionPart* result = operand.role == Role::kResult ? find_part(results, operand.name) : nullptr;
    if (result == nullptr || handle_of(*result) == nullptr || !operand.value.defined()) continue;
    const Tensor& right = *handle_of(*result);
    // The layout that it was given stays, unless its elements overlap.
    const bool keeps_layout =
        right.shape() == operand.value.shape() && std::ranges::count(operand.value.strides(), 0) == 0;
    operand.value = replica(keeps_layout ? operand.value : right);
    if (keeps_layout) copy_(operand.value, right);
  }
  return inputs;
}

FusionInputs with_empty_adjoints(FusionInputs inputs) {
  for (Operand& operand : inputs.operands) {
    if (operand.role == Role::kAdjoint) operand.value = Tensor();
  }
  return inputs;
}

FusionInputs widened(FusionInputs inputs, DType dtype) {
  const auto is_narrower = [&](DType other) { return epsilon_of(other) > epsilon_of(dtype); };
  for (Operand& operand : inputs.operands) {
    if (is_narrower(operand.spec.dtype)) operand.spec.dtype = dtype;
    if (operand.is_floating() && is_narrower(operand.value.dtype())) operand.value = to(operand.value, dtype);
  }
  if (is_narrower(inputs.defaults.dtype)) inputs.defaults.dtype = dtype;
  return inputs;
}

FusionInputs magnified(FusionInputs inputs, std::size_t operand) {
  Tensor& x = inputs.operands[operand].value;
  x = x * (256 / power_of_two_near(largest_magnitude(x)));
  return inputs;
}

FusionInputs with_first_row(FusionInputs inputs, std::size_t operand, double value) {
  Tensor& x = inputs.operands[operand].value;
  x = clone(x);
  Tensor row = x;
  while (row.dim() > 1) row = select(row, 0, 0);
  copy_(row, full({}, value, {kFloat64, x.device()}));
  return inputs;
}

std::optional<FusionInputs> rearranged(FusionInputs inputs, std::size_t operand, Arrangement arrangement) {
  Tensor& x = inputs.operands[operand].value;
  if (!x.defined() || x.numel() == 0 || inputs.operands[operand].variable) return std::nullopt;
  if (arrangement == Arrangement::kBroadcast) {
    if (inputs.operands[operand].role != Role::kSeed || x.numel() == 1) return std::nullopt;
    x = expand(select(flatten(x), 0, 0), x.shape());
    return inputs;
  }
  const bool needs_rows = arrangement == Arrangement::kTransposed || arrangement == Arrangement::kPaddedRows;
  if (arrangement != Arrangement::kMisaligned && (x.dim() < 1 || (x.dim() > 1) != needs_rows))
    return std::nullopt;

  Shape strides = x.shape();
  std::int64_t extent = arrangement == Arrangement::kSpaced ? 2 : 1;
  for (int i = 0; i < x.dim(); ++i) {
    const int d = arrangement == Arrangement::kTransposed ? i : x.dim() - 1 - i;
    strides[d] = extent;
    extent *= x.size(d) + (arrangement == Arrangement::kPaddedRows && i == 0 ? 8 : 0);
  }
  const std::int64_t offset = arrangement == Arrangement::kMisaligned ? 1 : 0;
  // The gaps hold NaN, or an index that is safe to follow.
  const Tensor storage = full({offset + extent}, x.is_floating_point() ? std::nan("") : 0, x.options());
  Tensor view = make_view(storage, x.shape(), strides, offset);
  copy_(view, x);
  x = view;
  return inputs;
}

std::vector<double> masking_values(const Tensor& x) {
  if (!x.defined() || x.numel() == 0) return {};
  if (x.dtype() == kBool) return {0, 1};
  if (x.is_floating_point() && holds(x == -kInfinity)) return {-kInfinity};
  return {};
}

double largest_magnitude(const Tensor& x) {
  return x.numel() == 0 ? 0 : amax(where(isfinite(x), abs(x), 0)).item();
}

}  // namespace ad::detail::verify
