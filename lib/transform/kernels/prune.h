// A sweep runs everything again and puts everything back. These remove what turns out to be needless.
#pragma once

#include "transform/kernels/memories.h"

namespace adtool::transform::kernels {

struct Pruning {
  const Memories& memories;
  Variables outputs = {};  // memory whose writes always count
  Variables olds = {};     // variables that only hold a value until it is put back
};

// Removes what neither the outputs nor the variables in `live` depend on. Returns those whose values on entry
// matter. A declaration of shared memory says that its contents do not.
Variables prune(const Pruning& pruning, ir::Block& block, const Variables& live);

// Removes those declarations, and each barrier of the block that orders no two accesses to `exchanged`
// memory.
void prune_barriers(const Memories& memories, const Variables& exchanged, ir::Block& kernel);

}  // namespace adtool::transform::kernels
