// `--optimize`: rewrites a model's tensor code before it is differentiated, and completes the output after.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "adtool/ir/kernel.h"
#include "adtool/ir/output.h"

namespace adtool::optimize {

struct Changes {
  std::set<const ir::Function*> reached;  // with a derivative
  std::set<const ir::Function*> rewritten;
  std::map<const ir::Function*, std::vector<ir::Decision>> decisions;
  std::vector<std::shared_ptr<const ir::Kernel>> kernels;
};

// Changes nothing in a model that is refused, so that its errors are those of the source.
Changes fuse(ir::Module& module);

// Where the passes call a rewritten function of the model as it is, they call a rewritten copy instead.
void call_rewritten_copies(ir::Module& module, const Changes& changes,
                           const std::vector<const ir::Function*>& passes);

// Adds the kernels, headers and decisions, and frees the forward passes' tensors at their last use.
void complete(const Changes& changes, ir::Output& output);

}  // namespace adtool::optimize
