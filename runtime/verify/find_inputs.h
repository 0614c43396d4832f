// Searches for made inputs that a function accepts, by running it on them.
#pragma once

#include <optional>
#include <string>

#include "ad/detail/verify/check.h"

namespace ad::detail::verify {

// The function ends on them, stays inside them, and gives finite numbers. Each pointer has just the elements
// that the function touches.
std::optional<Recipe> find_recipe(const Example& example, std::uint64_t seed);

std::string recipe_text(const Example& example, const Recipe& recipe);

}  // namespace ad::detail::verify
