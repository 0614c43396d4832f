#include "variations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <exception>
#include <utility>

#include "ad/factories.h"
#include "ad/host.h"
#include "ad/ops/convert.h"
#include "target_watch.h"
#include "tensor/body.h"
#include "verify/fusion/fusions.h"
#include "verify/rounding_error.h"

namespace ad::detail::verify {
namespace {

constexpr std::size_t kMostOfAKind = 4;
constexpr double kMaskedScore = -1e3;  // any lower one leaves nothing of a softmax's term

bool has_same_outputs(const Subject& example, const Subject& other) {
  const LeafAccess& access = example.context().access;
  return std::ranges::all_of(example.first_run().outputs(), [&](const Leaf& output) {
    const Values values = access.read(output);
    const Values others = other.read(other.first_run(), output.name, values.size());
    return std::ranges::none_of(others, [](double x) { return std::isnan(x); }) &&
           distance(values, others).size <=
               std::sqrt(access.layout(output).epsilon) * largest_finite_magnitude(values);
  });
}

Tensor with_rows_moved(const Tensor& x) {
  Values values = to_vector<double>(x);
  const std::int64_t* rows = std::ranges::find_if(x.shape(), [](std::int64_t size) { return size > 1; });
  if (rows != x.shape().end()) std::ranges::rotate(values, values.begin() + x.numel() / *rows);
  return with_values(x, values);
}

std::vector<double> masking_values(const Tensor& x, const Values& values) {
  if (std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; })) return {0, 1};
  const double lowest = std::ranges::min(values);
  return x.is_floating_point() && lowest <= kMaskedScore ? std::vector{lowest} : std::vector<double>();
}

}  // namespace

Tensor arranged(const Tensor& x, Arrangement arrangement) {
  if (!x.defined() || x.numel() == 0) return x;
  // Rows of a wider matrix, or every other element of such rows.
  const bool has_gaps = arrangement == Arrangement::kStrided || arrangement == Arrangement::kOffset;
  Shape strides = x.shape();
  std::int64_t extent = arrangement == Arrangement::kStrided ? 2 : 1;
  for (int i = 0; i < x.dim(); ++i) {
    const int dim = arrangement == Arrangement::kTransposed ? i : x.dim() - 1 - i;
    strides[dim] = extent;
    extent = (extent * x.size(dim)) + (has_gaps && i == 0 ? 1 : 0);
  }
  const std::int64_t offset = arrangement == Arrangement::kOffset ? 1 : 0;
  const Tensor storage = full({offset + extent}, x.is_floating_point() ? NAN : 0, x.options());
  Tensor copy = make_view(storage, x.shape(), strides, offset);
  copy_(copy, x);
  return copy;
}

Variation rearranged(const Subject& example, Arrangement arrangement) {
  constexpr std::array kNames{"contiguous", "transposed", "strided", "offset"};
  const std::string name = kNames[static_cast<std::size_t>(arrangement)];
  Variation variation{name + " tensors", inputs_of(example), arrangement};
  for (Tensor& input : variation.inputs) input = arranged(input, arrangement);
  const auto takes_them = [&] {
    try {
      return has_same_outputs(example, with_inputs(example, variation.inputs, variation.text));
    } catch (const std::exception&) {
      return false;
    }
  };
  return takes_them() ? variation : Variation{name + " seeds and adjoints", inputs_of(example), arrangement};
}

Inputs with_new_data(const Subject& example, const Inputs& on_host) {
  Inputs inputs = on_host;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Leaf& leaf = example.inputs()[i];
    if (!inputs[i].defined() || !example.is_differentiable(leaf)) continue;
    Values values = to_vector<double>(inputs[i]);
    const Values factors = random_values(values.size(), 0x1p-20, example.context().seed, "new " + leaf.name);
    for (std::size_t j = 0; j < values.size(); ++j) values[j] *= std::abs(factors[j]);
    inputs[i] = with_values(inputs[i], values);
  }
  Inputs moved = inputs;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (moved[i].defined() && !example.is_differentiable(example.inputs()[i]))
      moved[i] = with_rows_moved(moved[i]);
  }
  if (reference_accepts(example, moved)) return moved;
  return reference_accepts(example, inputs) ? inputs : Inputs();
}

std::vector<Variation> with_ignored_targets(const Subject& example, const Inputs& on_host) {
  const Inputs originals = inputs_of(example);
  std::vector<Variation> variations;
  for (std::size_t i = 0; i < on_host.size() && variations.size() < kMostOfAKind; ++i) {
    if (!on_host[i].defined() || on_host[i].is_floating_point() || on_host[i].dtype() == kBool) continue;
    TargetsSeen before;
    watch_targets(originals[i].device(), before, [&] {
      const ExpandFusions expanded;
      with_inputs(example, originals, "");
    });
    for (const std::int64_t ignore_index : before.ignore_indices) {
      Values targets = to_vector<double>(on_host[i]);
      for (std::size_t j = 1; j < targets.size(); j += 3) targets[j] = static_cast<double>(ignore_index);
      Inputs inputs = on_host;
      inputs[i] = with_values(inputs[i], targets);
      TargetsSeen after;
      bool are_targets = false;
      watch_targets(kCpu, after, [&] {
        are_targets = reference_accepts(example, inputs, [&] { return after.ignored > before.ignored; });
      });
      if (are_targets) {
        variations.push_back({"ignored targets in '" + example.inputs()[i].name + "'", std::move(inputs)});
      }
    }
  }
  return variations;
}

std::vector<Variation> with_masked_rows(const Subject& example, const Inputs& on_host) {
  std::vector<Variation> variations;
  for (std::size_t i = 0; i < on_host.size() && variations.size() < kMostOfAKind; ++i) {
    const Tensor& mask = on_host[i];
    if (!mask.defined() || mask.dim() == 0 || mask.numel() == 0) continue;
    const Values values = to_vector<double>(mask);
    for (const double masked : masking_values(mask, values)) {
      if (masked >= 0 && example.is_differentiable(example.inputs()[i])) continue;
      Values changed = values;
      std::fill(changed.end() - mask.size(-1), changed.end(), masked);
      Inputs inputs = on_host;
      inputs[i] = with_values(mask, changed);
      if (changed == values || !reference_accepts(example, inputs)) continue;
      variations.push_back(
          {"a whole row of " + number_text(masked) + " in '" + example.inputs()[i].name + "'",
           std::move(inputs)});
    }
  }
  return variations;
}

}  // namespace ad::detail::verify
