// ad::on_backward: code in the forward function that runs in the backward pass.
//
// To the analyses and the transforms, each call is one of a function that overwrites its variable, and whose
// rule reads what the hook captured. Afterwards the hook's code takes the place of that rule.
#pragma once

#include <map>
#include <string>

#include "adtool/analysis/activity.h"
#include "adtool/transform/adjoint_types.h"

namespace adtool::transform {

class Hooks {
 public:
  // Rewrites the module's calls of ad::on_backward.
  explicit Hooks(ir::Module& module);

  // Refuses a hook that points to what will be gone when it runs, or that `types` has no adjoint for.
  void check(const analysis::Activity& activity, AdjointTypes& types) const;
  // Refuses a hook that changes its adjoint, which no tangent can follow.
  void check_for_tangents(const analysis::Activity& activity) const;
  [[nodiscard]] bool is_marker(const ir::ExprPtr& call) const;
  // Takes the calls out of the module's functions, and writes the hooks into its backward passes.
  void finish() const;

 private:
  struct Hook {
    const ir::Function* code = nullptr;  // takes the captures, and then the adjoint
    bool changes_adjoint = false;
  };

  void lower(const ir::Statement& source, const ir::Function& owner, ir::Block& out);
  void for_each_call(
      const analysis::Activity& activity,
      const std::function<void(const analysis::Instance&, const ir::ExprPtr&, const Hook&)>& visit) const;
  [[nodiscard]] ir::Block expand(const ir::Function& code, const ir::Statement& rule_call) const;

  ir::Module& module_;
  std::map<const ir::Function*, Hook> markers_;
  std::map<std::string, ir::Function*> by_rule_;
};

}  // namespace adtool::transform
