// Runs a case on inputs of several sizes and layouts.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>

#include "cases.h"

namespace op_cases {

enum class Layout { kContiguous, kReversed, kStepped };

using Tensors = std::array<Tensor, 4>;

struct Variant {
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool has_input(const char* kind) const;

  // In the default dtype and on the default device. They are the same for every call.
  [[nodiscard]] Tensors inputs() const;
  [[nodiscard]] Tensor run(const Tensors& inputs) const;
  // A random seed for `result`, in this layout. Empty if the result is not real.
  [[nodiscard]] Tensor seed_for(const Tensor& result) const;
  // Adds into `adjoints` on the tape.
  void differentiate(Tensors inputs, const Tensor& seed, Tensors& adjoints) const;

  const Case* test;
  std::map<char, std::int64_t> sizes;
  Layout layout;
  bool is_large;
  bool is_empty;
};

// Each case with small sizes, with each size in turn 1 and 0, and with sizes that need vectors and threads.
void for_each_variant(const std::function<void(const Variant&)>& visit);

// The same values: with the dimensions reversed in memory, or with a gap after every element.
Tensor with_layout(const Tensor& x, Layout layout);

// The device that the environment's AD_TEST_DEVICE names becomes the default.
void use_test_device();

}  // namespace op_cases
