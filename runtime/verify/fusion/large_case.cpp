#include "large_case.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "ad/ad.h"
#include "device_faults.h"

namespace ad::detail::verify {
namespace {

constexpr const char* kWhat = "over 2^31 elements";
constexpr std::int64_t kLimit = std::int64_t{1} << 31;
constexpr double kGiB = 1 << 30;
constexpr double kMostCpuBytes = 10 * kGiB;
// A sum over that many rows has a rounding error that no small run can measure.
constexpr double kEpsilonOfSums = 1.0 / 32;

// The one dimension that is twice as long in `two`.
std::optional<int> doubled_dim(const Shape& one, const Shape& two) {
  for (int d = 0; d < one.size(); ++d) {
    Shape doubled = one;
    doubled[d] *= 2;
    if (doubled == two) return d;
  }
  return std::nullopt;
}

// Marks the dimensions that follow `size`. Returns the most elements that an operand has in one tile, or zero
// if the call cannot be tiled that way.
std::int64_t mark_tiles(FusionInputs& inputs, const FusionInputs& seen, const SizePlan& plan,
                        std::int64_t size) {
  const SizeMap doubled = plan.complete({{size, 2 * size}});
  std::int64_t most = 0;
  for (std::size_t i = 0; i < inputs.operands.size(); ++i) {
    Operand& operand = inputs.operands[i];
    operand.is_shared = false;
    operand.tiled_dim.reset();
    if (!operand.described().defined) continue;
    const Shape before = seen.operands[i].described().shape;
    const Shape after = mapped(before, doubled);
    if (after == before) continue;
    operand.tiled_dim = doubled_dim(before, after);
    if (!operand.tiled_dim) return 0;
    most = std::max(most, operand.described().shape.numel());
  }
  return most;
}

// The free size whose tiles are outermost in the largest operand.
std::int64_t mark_outermost_tiles(FusionInputs& inputs, const FusionInputs& seen, const SizePlan& plan) {
  std::optional<std::pair<int, std::int64_t>> best;
  for (const auto& [size, prime] : plan.primes()) {
    const std::int64_t most = mark_tiles(inputs, seen, plan, size);
    for (const Operand& operand : inputs.operands) {
      if (most != inputs.most_elements() || !operand.tiled_dim || operand.described().shape.numel() != most)
        continue;
      const std::pair choice(*operand.tiled_dim, size);
      best = best ? std::min(*best, choice) : choice;
    }
  }
  return best ? mark_tiles(inputs, seen, plan, best->second) : 0;
}

FusionInputs with_tiles(FusionInputs inputs, std::int64_t tiles) {
  inputs.tiles = tiles;
  return inputs;
}

// How an output depends on the number of tiles: it repeats along `dim`, if any, and scales by that power.
struct Growth {
  std::string name;
  std::optional<int> dim;
  std::int64_t length = 0;
  int power = 0;

  [[nodiscard]] Tensor tile(const Tensor& x, std::int64_t index, std::int64_t tiles) const {
    Tensor part = dim ? narrow(x, *dim, index * length, length) : x;
    if (power == 0) return part;
    return to(to(part, kFloat64) * std::pow(static_cast<double>(tiles), -power), x.dtype());
  }
};

// Learnt from the reference on two tiles. An output that follows no such law is left out.
std::vector<Growth> find_growths(Expectation& one, const FusionRun& two) {
  std::vector<Growth> growths;
  for (const Effect& effect : one.reference().effects()) {
    const Effect* doubled = two.find(effect.name);
    if (!effect.tensor.defined() || doubled == nullptr || !doubled->tensor.defined()) continue;
    const Shape& shape = effect.tensor.shape();
    const std::optional<int> dim = doubled_dim(shape, doubled->tensor.shape());
    if (!dim && shape != doubled->tensor.shape()) continue;
    for (const int power : {0, dim ? -1 : 1}) {
      // Float16 has not the range for it.
      if (power != 0 && (!effect.tensor.is_floating_point() || effect.tensor.dtype() == kFloat16)) break;
      const Growth growth{effect.name, dim, dim ? shape[*dim] : 0, power};
      const Finding finding = one.judge_values(effect.name, growth.tile(doubled->tensor, 1, 2));
      if (finding.verdict == Verdict::kDifferent || finding.empty) continue;
      growths.push_back(growth);
      break;
    }
  }
  return growths;
}

std::optional<double> peak_bytes(KernelTest& test, const FusionInputs& inputs) {
  reset_peak_memory_stats(inputs.device);
  const std::size_t before = memory_allocated(inputs.device);
  if (!test.run_kernel(kWhat, inputs)) return std::nullopt;
  return static_cast<double>(max_memory_allocated(inputs.device) - before);
}

void compare_tiles(KernelTest& test, Expectation& one, Expectation& sums, const std::vector<Growth>& growths,
                   const FusionInputs& large, const FusionRun& run) {
  std::vector<Finding> findings;
  for (const Growth& growth : growths) {
    const Effect* actual = run.find(growth.name);
    Spec spec = one.reference().find(growth.name)->tensor;
    if (growth.dim) spec.shape[*growth.dim] *= large.tiles;
    if (actual == nullptr || layout_of(actual->tensor) != layout_of(spec)) {
      test.fail(kWhat, large, "'" + growth.name + "' is not " + describe(spec));
    }
    for (const std::int64_t index : {std::int64_t{0}, large.tiles / 2, large.tiles - 2, large.tiles - 1}) {
      Finding finding = (growth.dim ? one : sums)
                            .judge_values(growth.name, growth.tile(actual->tensor, index, large.tiles));
      const bool differs = finding.verdict == Verdict::kDifferent;
      if (differs && growth.dim) {
        finding.element.reset();
        finding.reason += ", counting from " + std::to_string(index * growth.length) + " in dimension " +
                          std::to_string(*growth.dim);
      }
      if (differs || growth.dim) findings.push_back(std::move(finding));
      if (differs || !growth.dim) break;
    }
  }
  test.record(kWhat, large, std::move(findings));
}

// Returns what stood in the way, if anything.
std::string try_large_case(KernelTest& test, const FusionInputs& seen, const SizePlan& plan,
                           const SizeMap& working) {
  FusionInputs inputs =
      with_right_result(with_empty_adjoints(test.variants().renewed(seen, plan.complete(working))));
  const std::int64_t tile_elements = mark_outermost_tiles(inputs, seen, plan);
  if (tile_elements == 0) return "no dimension of its largest operand can be repeated";
  std::optional<Expectation> one = test.expect([&] { return inputs; }, {.is_ill_conditioned = true});
  std::optional<Expectation> sums =
      test.expect([&] { return inputs; }, {.is_ill_conditioned = true, .least_epsilon = kEpsilonOfSums});
  if (!one || !sums) return test.last_error();
  const FusionInputs twice = with_tiles(inputs, 2);
  FusionRun two(twice);
  two.run_reference();
  const std::vector<Growth> growths = find_growths(*one, two);
  if (growths.empty()) return "its outputs do not follow from those of a part of the rows";

  const FusionInputs large = with_tiles(inputs, (kLimit / tile_elements) + 3);
  const std::optional<double> bytes = peak_bytes(test, twice);
  const std::optional<double> more_bytes = peak_bytes(test, with_tiles(inputs, 3));
  if (!bytes || !more_bytes) return "it throws \"" + test.last_error() + '"';
  const double needed = (*more_bytes - *bytes) * static_cast<double>(large.tiles);
  empty_cache(seen.device);
  const double most =
      seen.device == kCpu ? kMostCpuBytes : 0.8 * static_cast<double>(free_device_bytes(seen.device));
  if (needed > most) {
    return "it would take " + number_text(needed / kGiB, 1e-2) + " GiB, and may take " +
           number_text(most / kGiB, 1e-2);
  }
  if (const std::optional<FusionRun> run = test.run_kernel(kWhat, large)) {
    compare_tiles(test, *one, *sums, growths, large, *run);
  }
  return "";
}

}  // namespace

void run_large_case(KernelTest& test, const FusionInputs& seen, const SizePlan& plan,
                    const SizeMap& working) {
  if (!test.context().large && seen.device == kCpu) return;
  std::string obstacle;
  try {
    obstacle = try_large_case(test, seen, plan, working);
  } catch (const std::exception& error) {
    obstacle = error.what();
  }
  empty_cache(seen.device);
  if (obstacle.empty()) return;
  const std::string text = std::string("it was not tested on ") + kWhat + ": " + obstacle;
  if (test.context().large) test.end(Verdict::kUndecided, text);
  test.note(text);
}

}  // namespace ad::detail::verify
