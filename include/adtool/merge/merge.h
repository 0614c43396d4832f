// Merges an edited file with a newly generated one, from the version that both started as.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "adtool/merge/source.h"

namespace adtool::merge {

// For each declaration of two versions of a file, the position of its counterpart in the other.
struct Pairing {
  std::vector<std::optional<std::size_t>> of_base, of_other;
};

// By name; overloads by their parameters, or else by likeness. With `renames`, what is left by likeness too.
Pairing pair_declarations(const Source& base, const Source& other, bool renames);

// Plain text, with git's conflict markers where both sides changed one statement in different ways.
std::string merge(const Source& base, const Source& yours, const Source& generated);

struct Conflicts {
  std::vector<unsigned> lines;  // where each starts
  std::string your_side;        // the plain text, with the markers and the other side as empty lines
};

Conflicts find_conflicts(std::string_view text);

std::string unified_diff(const std::string& name, const std::string& before, const std::string& after);

// The file with only what `text_for` returns for each declaration, which has its white space before it.
// Scopes that are left empty are left out.
std::string rewrite(const Source& source,
                    const std::function<std::optional<std::string>(const Declaration&)>& text_for);

}  // namespace adtool::merge
