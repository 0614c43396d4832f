// The forward transform: one instance of a function becomes a function that also computes tangents,
//   R f_jvp(parameters..., tangents..., [R& d_result])
// Its output is ordinary IR, so the reverse transform of it gives second derivatives.
#pragma once

#include <map>
#include <vector>

#include "transform/shadows.h"

namespace adtool::transform {

class Tangents {
 public:
  Tangents(Workshop& workshop, const analysis::Activity& activity)
      : workshop_(workshop), activity_(activity) {}

  // Transforms the instance on first use.
  ir::Function* of(const analysis::Instance& instance);
  // Sets up, at the start of an entry's function, the tangents of globals and of the heap.
  void add_prologue(const analysis::Instance& entry);
  [[nodiscard]] const std::vector<ir::Function*>& finished() const { return finished_; }

 private:
  class Writer;

  Workshop& workshop_;
  const analysis::Activity& activity_;
  std::map<const analysis::Instance*, ir::Function*> functions_;
  std::vector<ir::Function*> finished_;
  bool allocates_ = false;
};

}  // namespace adtool::transform
