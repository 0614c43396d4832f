// Which of ATen's operators share storage with an operand, and which do not even read it.
#pragma once

#include "importer/program.h"

namespace adtool::importer {

// `add` for `add_`. Empty for one that does not write in place.
std::string functional_name(const std::string& op);

// Whether it may return a view of its first operand, or that operand itself.
bool is_view(const std::string& op);

// Whether its result is a constant, whatever its operand, as that of `zeros_like`.
bool is_factory(const std::string& op);

const Value* first_operand(const Node& node);

// The operand whose storage the result at `position` may share, or null.
const Value* viewed_operand(const Node& node, std::size_t position);

}  // namespace adtool::importer
