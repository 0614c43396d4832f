// Prints the kernels of optimised output.
#pragma once

#include <string>

#include "adtool/emit/print.h"
#include "adtool/ir/output.h"

namespace adtool::emit {

// The part of the source that nvcc compiles too, and that needs nothing of the model. `name` is for
// AD_KERNELS.
std::string kernel_bodies(const ir::Output& output, const std::string& name, PrivateFields& private_fields);

// Their plain forms, and the functions that launch them.
std::string kernel_launches(const ir::Output& output, PrivateFields& private_fields);

}  // namespace adtool::emit
