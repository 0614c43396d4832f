// The conditions on sizes under which the export took its path through the model, which it keeps as Python.
#pragma once

#include <optional>

#include "importer/program.h"

namespace adtool::importer {

// In SymPy's terms, as in `Equality(a, b)`. `arguments` has the model's inputs in order, with null for those
// that are no tensors. Nothing if the text is not understood.
std::optional<Size> parse_guard(const std::string& text, const std::vector<const Value*>& arguments);

}  // namespace adtool::importer
