// The last steps on a backward kernel: spelling what the sweep only marks, and making it read well.
#pragma once

#include "transform/kernels/memories.h"

namespace adtool::transform::kernels {

const ir::Type* offset_type();

// `code` starts with the declarations of its shared memory, the clearing of their adjoints, and a barrier.
void finish(const Memories& memories, const Variables& exchanged, ir::Block& code);

void tidy_kernel(ir::Function& kernel, const Memories& memories);

// Sends the atomic sums for an adjoint to an ad::cuda::Copies.
void add_to_copies(ir::Block& code, const Memories& memories, const ir::Variable* adjoint,
                   const ir::Variable* copies);

}  // namespace adtool::transform::kernels
