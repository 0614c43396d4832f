#include "find_inputs.h"

#include <algorithm>
#include <cmath>

#include "child_process.h"
#include "subject.h"

namespace ad::detail::verify {
namespace {

struct Sizes {
  int integer;
  std::size_t vector_length;
};

struct Range {
  double least, greatest;
  bool has_negatives;
};

// In the order that they are tried.
constexpr std::array<Sizes, 8> kSizes{{{0, 4}, {4, 4}, {3, 3}, {0, 16}, {0, 64}, {0, 256}, {2, 2}, {1, 1}}};
constexpr std::array<Range, 4> kRanges{
    {{0.1, 2, true}, {0.1, 2, false}, {0.05, 0.95, false}, {1.1, 3, false}}};

constexpr std::size_t kLongestPointer = 1 << 14;
constexpr int kSeconds = 2;
constexpr int kMostTimeouts = 3;

Fate try_recipe(const Example& example, const Recipe& recipe) {
  return run_in_child(kSeconds, [&] {
    InputMaker maker(recipe, /*pads=*/true);
    std::unique_ptr<Call> call = example.make_up(maker);
    call->run(Entry::kReference);
    const Results results(std::move(call), false);
    return std::ranges::all_of(results.outputs(), [](const Leaf& output) {
      return std::ranges::all_of(LeafAccess(nullptr).read(output), [](double x) { return std::isfinite(x); });
    });
  });
}

InputMaker choices_of(const Example& example, const Recipe& recipe) {
  InputMaker maker(recipe);
  example.make_up(maker);
  return maker;
}

// Returns the shortest length that works.
std::size_t bisect_length(const Example& example, Recipe recipe, std::size_t pointer) {
  std::size_t too_short = 0;
  std::size_t enough = recipe.pointer_lengths[pointer];
  while (too_short + 1 < enough) {
    std::size_t& length = recipe.pointer_lengths[pointer];
    length = std::min(2 * too_short + 4, (too_short + enough) / 2);
    (try_recipe(example, recipe) == Fate::kSucceeded ? enough : too_short) = length;
  }
  return enough;
}

}  // namespace

std::optional<Recipe> find_recipe(const Example& example, std::uint64_t seed) {
  int timeouts = 0;
  for (const Sizes& sizes : kSizes) {
    for (const Range& range : kRanges) {
      Recipe recipe{seed,          range.least,        range.greatest, range.has_negatives,
                    sizes.integer, sizes.vector_length};
      recipe.pointer_lengths.fill(kLongestPointer);
      const Fate fate = try_recipe(example, recipe);
      if (fate == Fate::kTimedOut && ++timeouts == kMostTimeouts) return std::nullopt;
      if (fate != Fate::kSucceeded) continue;
      const std::size_t pointers = choices_of(example, recipe).pointer_count();
      for (std::size_t i = 0; i < pointers; ++i)
        recipe.pointer_lengths[i] = bisect_length(example, recipe, i);
      return recipe;
    }
  }
  return std::nullopt;
}

std::string recipe_text(const Example& example, const Recipe& recipe) {
  const InputMaker choices = choices_of(example, recipe);
  std::string text = "the numbers are random, from " +
                     number_text(recipe.has_negatives ? -recipe.greatest : recipe.least) + " to " +
                     number_text(recipe.greatest);
  const char* separator = "; the integers are ";
  for (const int integer : choices.integers())
    text.append(std::exchange(separator, ", ")) += std::to_string(integer);
  if (choices.made_vectors()) text += "; vectors have " + std::to_string(recipe.vector_length) + " elements";
  if (choices.pointer_count() > 0) text += "; pointers have the elements that the function touches";
  return text;
}

}  // namespace ad::detail::verify
