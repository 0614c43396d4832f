// Reads and writes a leaf as doubles on the host, which hold every narrower floating-point type exactly.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ad/detail/verify/leaves.h"

namespace ad::detail::verify {

class TensorSupport;

using Values = std::vector<double>;

struct Layout {
  std::string type;  // empty for an empty tensor
  std::vector<std::int64_t> shape;
  std::string device = "cpu";
  double epsilon = 0;  // zero unless it is of a floating-point type

  bool operator==(const Layout&) const = default;
  [[nodiscard]] bool defined() const { return !type.empty(); }
  [[nodiscard]] bool floating() const { return epsilon > 0; }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string text() const;                           // float32[3, 4]
  [[nodiscard]] std::string index_text(std::size_t element) const;  // [2, 1]
};

class LeafAccess {
 public:
  explicit LeafAccess(TensorSupport* tensors) : tensors_(tensors) {}

  [[nodiscard]] TensorSupport* tensors() const { return tensors_; }
  [[nodiscard]] Layout layout(const Leaf& leaf) const;
  [[nodiscard]] Values read(const Leaf& leaf) const;
  // Keeps the layout. A tensor gets new storage.
  void write(const Leaf& leaf, std::span<const double> values) const;
  // Empties a tensor, and zeroes numbers.
  void clear(const Leaf& leaf) const;

 private:
  [[nodiscard]] TensorSupport& require_tensors() const;

  TensorSupport* tensors_;
};

// Of either sign and between 0.5 and 1.5 in size, so none hides a term, and exact in a type with that
// `epsilon`. They depend on `seed` and `stream` alone, on every platform.
Values random_values(std::size_t count, double epsilon, std::uint64_t seed, const std::string& stream);

double largest_finite_magnitude(std::span<const double> values);

// The largest power of two up to `magnitude`, or 1 if that is zero.
double power_of_two_near(double magnitude);

// With enough digits to tell two values of a type with that `epsilon` apart.
std::string number_text(double value, double epsilon = 1e-1);

}  // namespace ad::detail::verify
