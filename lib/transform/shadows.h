// Maps each place and pointer of a function to its shadow: the memory that holds its adjoint or tangent.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "adtool/analysis/availability.h"
#include "adtool/transform/adjoint_types.h"

namespace adtool::transform {

// What the derivatives of all functions share.
struct Workshop {
  ir::Module& module;
  AdjointTypes types;
  std::map<const ir::Variable*, const ir::Variable*> global_shadows = {};
  std::vector<const ir::Variable*> globals = {};  // those with a shadow, in order of first use

  const ir::Variable* shadow_of_global(const ir::Variable* global);
};

// What the names of an instance's derivatives start with, such that each of `suffixes` gives a new one.
std::string claim_stem(ir::Module& module, const analysis::Activity& activity,
                       const analysis::Instance& instance, const std::vector<std::string>& suffixes);

// Refuses a call of a constructor's body that could not run a second time unnoticed.
void check_constructor(ir::Module& module, const analysis::Instance& caller, const ir::ExprPtr& call);

// Most shadow addresses are worked out in the backward pass from variables and indices. Where a pointer is
// chosen at run time, the forward pass keeps a shadow pointer beside it and saves that. What such a pointer
// can reach is pinned: its shadow lives in the saved struct from the forward pass on.
class Shadows {
 public:
  Shadows(Workshop& workshop, const analysis::Instance& instance);

  const ir::Variable* variable(const ir::Variable* primal);
  void set(const ir::Variable* primal, const ir::Variable* shadow) { variables_[primal] = shadow; }

  // In the backward pass, for a place or pointer as it was at `point`.
  ir::ExprPtr adjoint(const ir::ExprPtr& place, ir::Point point);
  ir::ExprPtr adjoint_pointer(const ir::ExprPtr& pointer, ir::Point point);

  // In the forward pass, in front of `statement`. They may first have to grow a vector, in `out`.
  ir::ExprPtr forward_place(const ir::ExprPtr& place, const ir::Statement& statement, ir::Block& out);
  ir::ExprPtr forward_pointer(const ir::ExprPtr& pointer, const ir::Statement& statement, ir::Block& out);
  // Gives the pointers in `shadow` the shadows of those in `value`.
  void mirror(const ir::ExprPtr& shadow, const ir::ExprPtr& value, const ir::Statement& statement,
              ir::Block& out);

  // Gives the vectors in `shadow` the lengths of those in `model`, which is a primal or another shadow.
  void fit(const ir::ExprPtr& shadow, const ir::ExprPtr& model, ir::Block& out, bool only_grows = false);
  ir::Statement resized(const ir::ExprPtr& shadow, const ir::ExprPtr& length, bool only_grows = false);

  [[nodiscard]] bool is_in_forward(const ir::Variable* primal) const { return in_forward_.contains(primal); }
  [[nodiscard]] bool is_in_backward(const ir::Variable* primal) const {
    return in_backward_.contains(primal);
  }

  // The statement that sets a span for good, if the backward pass can make its adjoint again; or null.
  [[nodiscard]] const ir::Statement* fixed_view(const ir::Variable* variable) const;

  void refuse(const ir::Statement& statement, const std::string& text, const std::string& advice);

  // Places whose terms the backward pass adds to a variable for now.
  std::vector<std::pair<ir::ExprPtr, ir::ExprPtr>> redirected;

 private:
  struct Site {
    ir::Point point;
    ir::Block* forward;  // null in the backward pass
  };

  [[nodiscard]] ir::ExprPtr redirection(const ir::ExprPtr& primal, const Site& site) const;
  ir::ExprPtr place(const ir::ExprPtr& primal, const Site& site);
  ir::ExprPtr pointer(const ir::ExprPtr& primal, const Site& site);
  ir::ExprPtr static_variable(const ir::ExprPtr& primal, const Site& site);
  ir::ExprPtr loaded_pointer(const ir::ExprPtr& primal, const Site& site);
  [[nodiscard]] analysis::Locations buffers_behind(const ir::ExprPtr& pointer) const;

  Workshop& workshop_;
  const analysis::Instance& instance_;
  analysis::Availability availability_;
  std::map<const ir::Variable*, const ir::Variable*> variables_;
  std::set<const ir::Variable*> in_forward_, in_backward_;
};

// `for (i = 0; i < sequence.size(); ++i) body(i)`
ir::Statement for_each_index(ir::Module& module, const ir::ExprPtr& sequence,
                             const std::function<ir::Block(const ir::ExprPtr&)>& body);

}  // namespace adtool::transform
