// Where `f_jvp` may touch a direction of `f_hvp` that lies behind a pointer. Such a direction can have no
// adjoint in memory, so its tangents are read and written through the calls of <ad/detail/directions.h>.
#pragma once

#include <map>
#include <set>

#include "adtool/analysis/activity.h"

namespace adtool::transform {

class Directions {
 public:
  Directions() = default;
  // `parameters` are of the entries of `activity`.
  Directions(const analysis::Activity& activity, const std::set<const ir::Variable*>& parameters);

  [[nodiscard]] bool may_include(const analysis::Instance& instance, const analysis::Locations& places) const;
  [[nodiscard]] bool is_empty() const { return objects_.empty(); }
  [[nodiscard]] bool are_written() const { return are_written_; }

  // Calls on one number. `tangent` and `value` are places.
  ir::ExprPtr read(ir::Module& module, const ir::ExprPtr& tangent, const ir::ExprPtr& value) const;
  static ir::ExprPtr write(ir::Module& module, const ir::ExprPtr& tangent, const ir::ExprPtr& value,
                           const ir::ExprPtr& given);

 private:
  std::map<const analysis::Instance*, analysis::Locations> objects_;
  bool are_written_ = false;
};

}  // namespace adtool::transform
