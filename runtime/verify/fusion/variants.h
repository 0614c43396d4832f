// Derives other inputs from those of a call that was seen. The reference may reject any of them.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "inputs.h"

namespace ad::detail::verify {

// A size that is not in it stays.
using SizeMap = std::map<std::int64_t, std::int64_t>;

Shape mapped(const Shape& shape, const SizeMap& sizes);

enum class Arrangement { kTransposed, kSpaced, kPaddedRows, kMisaligned, kBroadcast };

class Variants {
 public:
  explicit Variants(std::uint64_t seed) : engine_(seed) {}

  // New values, in the range of the old ones so that they stay in the reference's domain, and random seeds.
  // The operands are contiguous, and none is another's twin.
  FusionInputs renewed(FusionInputs inputs, const SizeMap& sizes = {});
  // Each adjoint starts at random values, about as large as its gradient so that neither hides the other.
  FusionInputs with_starting_adjoints(const FusionInputs& inputs, bool shared);
  // Random seeds nearly cancel in a row's sums. These have a mean, and follow the inputs of their shape.
  FusionInputs with_biased_seeds(FusionInputs inputs);
  // Every real number a few roundings away.
  FusionInputs nudged(FusionInputs inputs);
  // About a third of an integer operand's elements, and its last one, become `value`.
  FusionInputs with_planted(FusionInputs inputs, std::size_t operand, std::int64_t value);

 private:
  Tensor uniform(const Tensor& like, double low, double high);
  Tensor normal(const Tensor& like);
  Tensor picks(std::int64_t count, std::int64_t bound, Device device);
  Tensor renewed_reals(const Tensor& x, Operand::Role role);
  Tensor renewed_integers(const Tensor& x, std::int64_t bound);

  std::mt19937_64 engine_;
};

// A derivative's `result` gets the reference's value on the other arguments.
FusionInputs with_right_result(FusionInputs inputs);
FusionInputs with_empty_adjoints(FusionInputs inputs);
// The floating-point operands that are narrower than `dtype` get it.
FusionInputs widened(FusionInputs inputs, DType dtype);
// Large enough to overflow an exponential in float32.
FusionInputs magnified(FusionInputs inputs, std::size_t operand);
FusionInputs with_first_row(FusionInputs inputs, std::size_t operand, double value);
// Nothing, if the operand's shape does not allow the arrangement.
std::optional<FusionInputs> rearranged(FusionInputs inputs, std::size_t operand, Arrangement arrangement);

// The values that would mask a row of it: both for bools, and -infinity if it has one.
std::vector<double> masking_values(const Tensor& x);
// Of its finite elements.
double largest_magnitude(const Tensor& x);

}  // namespace ad::detail::verify
