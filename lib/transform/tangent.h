// The forward transform: one instance of a function becomes a function that also computes tangents,
//   R f_jvp(parameters..., tangents..., [R& d_result])
// Its output is ordinary IR, so the reverse transform of it gives second derivatives.
#pragma once

#include <map>
#include <vector>

#include "transform/directions.h"
#include "transform/hooks.h"
#include "transform/shadows.h"

namespace adtool::transform {

class Tangents {
 public:
  Tangents(Workshop& workshop, const analysis::Activity& activity, const Hooks& hooks,
           const Directions& directions)
      : workshop_(workshop), activity_(activity), hooks_(hooks), directions_(directions) {}

  void transform_entries();
  // Transforms the instance on first use.
  ir::Function* of(const analysis::Instance& instance);
  [[nodiscard]] Workshop& workshop() const { return workshop_; }
  [[nodiscard]] const Hooks& hooks() const { return hooks_; }
  [[nodiscard]] const std::vector<ir::Function*>& finished() const { return finished_; }

 private:
  class Writer;

  void add_prologue(const analysis::Instance& entry);

  Workshop& workshop_;
  const analysis::Activity& activity_;
  const Hooks& hooks_;
  const Directions& directions_;
  std::map<const analysis::Instance*, ir::Function*> functions_;
  std::vector<ir::Function*> finished_;
  bool allocates_ = false;
};

}  // namespace adtool::transform
