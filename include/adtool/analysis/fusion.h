// Finds the loops and calls that can be reversed as soon as they have run, so that they save nothing. That
// takes knowing their adjoints beforehand: all that they leave behind is sums, in which the result is linear.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/function.h"

namespace adtool::analysis {

class Activity;
struct Instance;
struct Location;

// A fused function is one function for both passes. Its body, and each body of a fused statement, is a
// region: a block whose own backward pass follows it at once.
struct Fusion {
  // The adjoint of `sum`, from `seed` and the adjoints of the sums around it. Factors are kPrimal.
  struct Weight {
    const ir::Variable* sum;
    ir::ExprPtr adjoint;
  };

  struct Fused {
    std::vector<Weight> weights;
    std::vector<const Location*> scratch;  // written before it is read, and not read afterwards
  };

  const ir::Variable* seed = nullptr;  // null if the function is not fused
  std::map<const ir::Statement*, Fused> statements;
  std::set<const ir::Statement*>
      deferred;  // the last `continue` or `return`, which waits for the backward pass
  std::set<const ir::Variable*> reshaped;                 // scratch vectors that change their length
  std::map<const ir::Statement*, std::string> obstacles;  // for the loops that are not fused
};

void plan_fusion(const Activity& activity);

// The first call because of which a second run on the same memory may differ, or be noticed outside that
// memory.
ir::ExprPtr find_unrepeatable(const ir::Function& function);

}  // namespace adtool::analysis
