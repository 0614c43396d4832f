// A chain of tensor operators that the output runs as one kernel of <ad/kernel.h>.
#pragma once

#include <string>

#include "adtool/ir/function.h"

namespace adtool::ir {

struct Kernel {
  std::string name;  // of the struct that has the two bodies
  std::string description;
  const Function* forward = nullptr;
  const Function* backward = nullptr;

  const Function* plain = nullptr;  // the same in tensor operators
  const Function* launch = nullptr;
  const Function* launch_backward = nullptr;
};

}  // namespace adtool::ir
