// Chooses the arrays that the backward pass steps back in time. It then saves each element that is
// overwritten, which pays where elements are read more often than they are written.
#pragma once

#include <map>

#include "adtool/analysis/location.h"
#include "adtool/ir/statement.h"

namespace adtool::analysis {

class Activity;
struct Instance;

// The writes to an object that are undone: those from a time on, which all lie in one region.
struct Rewound {
  int from = 0;
  const ir::Block* region = nullptr;
};

void plan_rewinding(const Activity& activity);

// The places that the statement overwrites itself, or lets a callee overwrite that does not undo it.
std::vector<ir::ExprPtr> overwritten_places(const Instance& instance, const ir::Statement& statement);

}  // namespace adtool::analysis
