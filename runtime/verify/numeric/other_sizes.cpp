#include "other_sizes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "ad/host.h"
#include "ad/ops/convert.h"
#include "ad/ops/slice.h"

namespace ad::detail::verify {
namespace {

constexpr std::size_t kMostSizesOfOne = 4;
constexpr std::int64_t kLargestFactor = 16;  // such as a number of heads, which must still divide a size

struct Axis {
  std::size_t input;
  int dim;
  bool is_parameter;  // its tensor is no field of a struct, so it is more likely data than a weight
  std::int64_t original;
  std::int64_t size;

  [[nodiscard]] bool is_changed() const { return size != original; }
};
using Axes = std::vector<Axis>;

// Which axes change along with a size.
enum class Reach { kEqual, kEqualInParameters, kMultiples };

bool is_prime(std::int64_t n) {
  for (std::int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return false;
  }
  return n > 1;
}

// The largest multiple of `factor` and a prime that is below `size` and that no axis has.
std::optional<std::int64_t> awkward_below(std::int64_t size, std::int64_t factor, const Axes& axes) {
  for (std::int64_t prime = (size - 1) / factor; prime > 1; --prime) {
    if (is_prime(prime) && std::ranges::find(axes, factor * prime, &Axis::size) == axes.end()) {
      return factor * prime;
    }
  }
  return std::nullopt;
}

std::string sizes_text(const Axes& axes) {
  std::set<std::pair<std::int64_t, std::int64_t>> changes;
  for (const Axis& axis : axes) {
    if (axis.is_changed()) changes.emplace(axis.original, axis.size);
  }
  std::string text;
  for (const auto& [from, to] : changes) {
    text += (text.empty() ? "" : ", ") + std::to_string(to) + " for " + std::to_string(from);
  }
  return (changes.size() == 1 ? "size " : "sizes ") + text;
}

// Integers are taken to index the shortest axis that they fit.
Tensor in_range(const Tensor& part, const Tensor& whole, const Axes& axes) {
  const double largest = largest_finite_magnitude(to_vector<double>(whole));
  std::optional<std::pair<std::int64_t, std::int64_t>> indexed;
  for (const Axis& axis : axes) {
    const std::pair sizes{axis.original, axis.size};
    if (static_cast<double>(axis.original) > largest) indexed = std::min(indexed.value_or(sizes), sizes);
  }
  if (!indexed) return part;
  Values values = to_vector<double>(part);
  for (double& value : values) {
    if (value > 0) value = std::fmod(value, static_cast<double>(indexed->second));
  }
  return with_values(part, values);
}

class Resizer {
 public:
  Resizer(const Subject& example, const Inputs& inputs) : example_(example), inputs_(inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const bool is_parameter = example.inputs()[i].name.find('.') == std::string::npos;
      for (int dim = 0; inputs[i].defined() && dim < inputs[i].dim(); ++dim) {
        original_.push_back({i, dim, is_parameter, inputs[i].size(dim), inputs[i].size(dim)});
        if (inputs[i].size(dim) > 1) sizes_.insert(inputs[i].size(dim));
      }
    }
  }

  // From the largest down, so that a size which is a multiple of another only by chance has moved away by
  // then.
  [[nodiscard]] std::optional<Variation> primes() const {
    Axes axes = original_;
    for (const std::int64_t size : sizes_ | std::views::reverse) {
      if (is_prime(size)) continue;
      while (std::optional<Axes> next = with_awkward(axes, size)) axes = *std::move(next);
    }
    if (std::ranges::none_of(axes, &Axis::is_changed)) return std::nullopt;
    return variation(axes);
  }

  [[nodiscard]] std::vector<Variation> ones() const {
    std::vector<Variation> variations;
    for (const std::int64_t size : sizes_) {
      if (variations.size() == kMostSizesOfOne) break;
      if (const std::optional<Axes> axes = with_size(original_, size, 1))
        variations.push_back(variation(*axes));
    }
    return variations;
  }

 private:
  [[nodiscard]] std::optional<Axes> with_awkward(const Axes& axes, std::int64_t size) const {
    const auto is_left = [&](const Axis& axis) { return axis.original == size && !axis.is_changed(); };
    if (std::ranges::none_of(axes, is_left)) return std::nullopt;
    for (std::int64_t factor = 1; factor <= kLargestFactor; ++factor) {
      const std::optional<std::int64_t> awkward =
          size % factor == 0 ? awkward_below(size, factor, axes) : std::nullopt;
      if (!awkward) continue;
      if (std::optional<Axes> next = with_size(axes, size, *awkward)) return next;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Axes> with_size(const Axes& axes, std::int64_t from, std::int64_t to) const {
    std::set<std::vector<std::size_t>> tried{{}};
    for (const Reach reach : {Reach::kEqual, Reach::kEqualInParameters, Reach::kMultiples}) {
      Axes next = axes;
      std::vector<std::size_t> moved;
      for (std::size_t i = 0; i < next.size(); ++i) {
        Axis& axis = next[i];
        const bool fits = reach == Reach::kMultiples ? axis.size % from == 0 : axis.size == from;
        if (axis.is_changed() || !fits || (reach == Reach::kEqualInParameters && !axis.is_parameter))
          continue;
        axis.size = axis.size / from * to;
        moved.push_back(i);
      }
      if (tried.insert(moved).second && reference_accepts(example_, cut(next))) return next;
    }
    return std::nullopt;
  }

  [[nodiscard]] Inputs cut(const Axes& axes) const {
    Inputs parts = inputs_;
    for (const Axis& axis : axes) parts[axis.input] = narrow(parts[axis.input], axis.dim, 0, axis.size);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].defined()) continue;
      const bool has_indices = !parts[i].is_floating_point() && parts[i].dtype() != kBool;
      parts[i] = clone(has_indices ? in_range(parts[i], inputs_[i], axes) : parts[i]);
    }
    return parts;
  }

  [[nodiscard]] Variation variation(const Axes& axes) const {
    return {.text = sizes_text(axes), .inputs = cut(axes), .is_resized = true};
  }

  const Subject& example_;
  const Inputs& inputs_;
  Axes original_;
  std::set<std::int64_t> sizes_;
};

}  // namespace

std::vector<Variation> other_sizes(const Subject& example, const Inputs& on_host) {
  const Resizer resizer(example, on_host);
  std::vector<Variation> variations = resizer.ones();
  if (std::optional<Variation> primes = resizer.primes())
    variations.insert(variations.begin(), *std::move(primes));
  return variations;
}

}  // namespace ad::detail::verify
