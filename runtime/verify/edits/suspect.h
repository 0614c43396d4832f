// Names the edit that is most likely to cause a divergence. An edit to a save, or to where an adjoint goes,
// runs no operation itself, so the first one that diverges may be far from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../report.h"

namespace ad::detail::verify::edits {

// `files` are the edited ones, which are read now. It is a hint, and decides no verdict.
std::optional<SourceLine> likely_edit(const Divergence& divergence, const std::string& generated,
                                      const std::vector<std::string>& files);

}  // namespace ad::detail::verify::edits
