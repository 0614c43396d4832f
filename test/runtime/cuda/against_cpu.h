// Checks a function's value and gradients on CUDA against the CPU's in float64.
#pragma once

#include <ad/ad.h>
#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <vector>

using Tensors = std::vector<ad::Tensor>;

inline constexpr std::array kRealTypes{ad::kFloat64, ad::kFloat32, ad::kBFloat16, ad::kFloat16};

// Ends the program as skipped if there is no GPU. Otherwise resets the settings and the random stream.
struct Gpu {
  Gpu();
};

// The largest difference over the largest expected magnitude; infinite if only one side is finite somewhere.
double relative_error(const ad::Tensor& actual, const ad::Tensor& expected);

// A few roundings of the dtype, or for the wide types the error of a long sum.
double tolerance(ad::DType dtype);

// `inputs` are on CUDA, and the first has the dtype under test. Gradients are taken for the floating-point
// ones: into empty adjoints, twice, for the same bits in deterministic mode, and into adjoints that hold
// values.
void check_against_cpu(const Tensors& inputs, const std::function<ad::Tensor(const Tensors&)>& function);

// The same values, at an address that is not a multiple of 16.
ad::Tensor misaligned(const ad::Tensor& x);
