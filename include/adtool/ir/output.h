// What the generated files define.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/decision.h"
#include "adtool/ir/module.h"

namespace adtool::ir {

struct Output {
  // What the caller of one entry's derivatives sees.
  struct Interface {
    const Entry* entry = nullptr;
    const Type* saved = nullptr;
    std::vector<const Variable*> adjoints;  // for each parameter, or null
    std::vector<bool> is_written;
    std::vector<bool> is_on_device = {};
    bool has_grad = false;
    bool uses_tensors = false;
  };

  std::vector<const Function*> functions = {};       // apart from cycles, callees first
  std::vector<const Function*> call_operators = {};  // those of them that closures need as operator()
  std::vector<std::shared_ptr<const Kernel>> kernels = {};
  std::vector<Decisions> decisions = {};  // callees first
  std::vector<const Variable*> globals = {};
  std::vector<const Type*> walked = {};  // the structs that get an ad::Fields
  std::vector<Interface> interfaces = {};
  std::set<std::string> headers = {};  // of the runtime, that only the source includes
  bool is_optimized = false;           // nvcc reads the source too
  bool calls_fused = false;            // it needs <ad/fused.h>, for its structs too
  bool is_cuda = false;                // the source is for nvcc
};

}  // namespace adtool::ir
