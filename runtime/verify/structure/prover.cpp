#include "prover.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ad::detail::verify::structure {
namespace {

constexpr double kLargestErrorChance = 1e-6;
constexpr const char* kByForms = "normal forms";
constexpr const char* kByField = "prime field";

// Sums of one sign do not cancel, so their first 28 bits hardly ever depend on rounding.
Signature signature_of(const std::vector<double>& values) {
  std::array<double, 2> plain{};
  std::array<double, 2> by_position{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    plain[values[i] < 0] += std::abs(values[i]);
    by_position[values[i] < 0] += std::abs(values[i]) * static_cast<double>(mix(0, i) % 1021 + 1);
  }
  const auto hash = [&](const std::array<double, 2>& sums) {
    const auto leading = [](double sum) { return (std::bit_cast<std::uint64_t>(sum) + 0x9e3779) >> 24; };
    return mix(mix(leading(sums[0] + sums[1]), leading(sums[0] + 3 * sums[1])), values.size());
  };
  return {hash(plain), hash(by_position), std::ranges::count(values, values[0]) == std::ssize(values)};
}

}  // namespace

// By the lemma of Schwartz and Zippel, a non-zero polynomial of degree d is zero at a random point with a
// chance of at most d / p. Each value computed may add a denominator, or a chance for two arguments to
// collide.
bool Prover::accept(const char* method, double values) {
  const double chance = values * graph_.highest_degree() / static_cast<double>(kPrime);
  if (!(chance <= kLargestErrorChance))
    throw OutOfReach{"the polynomials are of too high a degree for the field"};
  error_chance_ = std::max(error_chance_, chance);
  if (method_ != kByField) method_ = method;
  return true;
}

bool Prover::are_equal(Id a, Id b) {
  if (a == b) return true;
  try {
    if (forms_.are_equal(a, b)) return accept(kByForms, static_cast<double>(forms_.values_computed() + 1));
  } catch (const OutOfReach& limit) {
    limit_ = limit.reason;
  }
  try {
    residues_.prepare({a, b});
    return residues_[a] == residues_[b] && accept(kByField, residues_.values_computed());
  } catch (const OutOfReach& limit) {
    limit_ = limit.reason;
    return false;
  }
}

const std::vector<double>* Prover::values_of(Id array) {
  try {
    return &reals_[array];
  } catch (const OutOfReach&) {
    return nullptr;
  }
}

std::function<Signature(Id)> Prover::signatures(const Trace& a, const Trace& b, bool by_value) {
  std::vector<Id> arrays;
  for (const Trace* trace : {&a, &b}) {
    for (const Operation& operation : trace->operations) {
      arrays.insert(arrays.end(), operation.accesses.results.begin(), operation.accesses.results.end());
      if (!operation.accesses.results.empty()) continue;
      for (const Operation::View& view : operation.views) arrays.push_back(view.values);
    }
  }
  try {
    if (by_value) {
      reals_.prepare(arrays);
      return [this](Id array) { return signature_of(reals_[array]); };
    }
    residues_.prepare(arrays);
  } catch (const OutOfReach&) {
    return [this](Id array) { return Signature{forms_.hash(array), forms_.hash(array)}; };
  }
  return [this](Id array) {
    const std::vector<Residue>& elements = residues_[array];
    Signature signature{0, 0, std::ranges::count(elements, elements[0]) == std::ssize(elements)};
    for (const Residue element : elements) {
      signature.unordered += mix(0, element);
      signature.ordered = signature.ordered * 0x9e3779b97f4a7c15U + element;
    }
    return signature;
  };
}

}  // namespace ad::detail::verify::structure
