#include "values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <stdexcept>

#include "tensor_support.h"

namespace ad::detail::verify {
namespace {

std::string bracketed(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += (text.empty() ? "[" : ", ") + std::to_string(number);
  return text.empty() ? text : text + "]";
}

Layout number_layout(const char* type, std::size_t count, double epsilon) {
  Layout layout{type, {}, "cpu", epsilon};
  if (count != 1) layout.shape.push_back(static_cast<std::int64_t>(count));
  return layout;
}

}  // namespace

std::size_t Layout::size() const {
  std::size_t count = defined() ? 1 : 0;
  for (const std::int64_t extent : shape) count *= static_cast<std::size_t>(extent);
  return count;
}

std::string Layout::text() const {
  return defined() ? type + bracketed(shape) : "empty";
}

std::string Layout::index_text(std::size_t element) const {
  std::vector<std::int64_t> index(shape.size());
  auto rest = static_cast<std::int64_t>(element);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return bracketed(index);
}

TensorSupport& LeafAccess::require_tensors() const {
  if (tensors_ == nullptr) throw std::logic_error("the example holds a tensor, but the function uses none");
  return *tensors_;
}

Layout LeafAccess::layout(const Leaf& leaf) const {
  switch (leaf.kind) {
    case Leaf::Kind::kTensor:
      return require_tensors().layout(leaf);
    case Leaf::Kind::kFloat:
      return number_layout("float", leaf.elements.size(), std::numeric_limits<float>::epsilon());
    case Leaf::Kind::kDouble:
      return number_layout("double", leaf.elements.size(), std::numeric_limits<double>::epsilon());
    case Leaf::Kind::kInteger:
      return number_layout("integer", leaf.integers.size(), 0);
    case Leaf::Kind::kOpaque:
      break;
  }
  return {};
}

Values LeafAccess::read(const Leaf& leaf) const {
  if (leaf.kind == Leaf::Kind::kTensor) return require_tensors().read(leaf);
  Values values = leaf.integers;
  values.reserve(leaf.elements.size());
  for (const void* element : leaf.elements) {
    values.push_back(leaf.kind == Leaf::Kind::kFloat ? *static_cast<const float*>(element)
                                                     : *static_cast<const double*>(element));
  }
  return values;
}

void LeafAccess::write(const Leaf& leaf, std::span<const double> values) const {
  if (values.size() != layout(leaf).size()) {
    throw std::runtime_error("'" + leaf.name + "' changes its size from one run of the reference to another");
  }
  if (leaf.kind == Leaf::Kind::kTensor) {
    require_tensors().write(leaf, values);
    return;
  }
  for (std::size_t i = 0; i < leaf.elements.size(); ++i) {
    if (leaf.kind == Leaf::Kind::kFloat) {
      *static_cast<float*>(leaf.elements[i]) = static_cast<float>(values[i]);
    } else {
      *static_cast<double*>(leaf.elements[i]) = values[i];
    }
  }
}

void LeafAccess::clear(const Leaf& leaf) const {
  if (leaf.kind == Leaf::Kind::kTensor) {
    require_tensors().clear(leaf);
  } else {
    write(leaf, Values(layout(leaf).size()));
  }
}

Values random_values(std::size_t count, double epsilon, std::uint64_t seed, const std::string& stream) {
  std::vector<std::uint32_t> words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)};
  for (const char letter : stream) words.push_back(static_cast<unsigned char>(letter));
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937_64 engine(sequence);

  const auto steps = static_cast<std::uint64_t>(1 / epsilon);  // a power of two
  Values values(count);
  for (double& value : values) {
    const std::uint64_t bits = engine();
    const double magnitude = 0.5 + static_cast<double>(bits & (steps - 1)) * epsilon;
    value = (bits >> 63) != 0 ? -magnitude : magnitude;
  }
  return values;
}

double largest_finite_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

double power_of_two_near(double magnitude) {
  return magnitude > 0 ? std::ldexp(1.0, std::ilogb(magnitude)) : 1;
}

std::string number_text(double value, double epsilon) {
  if (std::isnan(value)) return "NaN";
  const int digits = epsilon > 0 ? 1 + static_cast<int>(std::ceil(-std::log10(epsilon))) : 17;
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%.*g", digits, value);
  return text.data();
}

}  // namespace ad::detail::verify
