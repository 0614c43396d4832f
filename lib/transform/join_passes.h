// Makes one function of the two passes of a fused one.
#pragma once

#include <string>
#include <vector>

#include "adtool/ir/module.h"

namespace adtool::transform {

// A part is a piece of the backward pass that belongs in the forward pass, which marks the place with an
// empty part of the same label. In the backward pass, the parts of a statement's regions lie in the one
// before it.
constexpr const char* kBeforeStatement = "before statement";
constexpr const char* kAfterRegion = "after region";

ir::Statement part(int label, const char* kind);

// Each part takes with it the declarations that it needs. The rest of the backward pass comes last.
ir::Block join_passes(ir::Module& module, ir::Block forward, ir::Block backward);

// A slot of a fused function, which needs no struct.
struct LocalSlot {
  ir::Statement declaration;
  int loop = 0;  // the label of the loop whose iterations each have one, or 0
};

// Declares each at its first use, in the innermost branch that has all its uses.
void declare_slots(ir::Block& body, const std::vector<LocalSlot>& slots);

}  // namespace adtool::transform
