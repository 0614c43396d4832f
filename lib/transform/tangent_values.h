// The tangents of expressions.
#pragma once

#include "transform/directions.h"
#include "transform/shadows.h"

namespace adtool::transform {

// All of it is evaluated in front of `statement`, and may add statements to `out`.
class TangentValues {
 public:
  TangentValues(Workshop& workshop, const analysis::Instance& instance, const Directions& directions)
      : workshop_(workshop), instance_(instance), directions_(directions), shadows_(workshop, instance) {}

  void begin(const ir::Statement& statement) { statement_ = &statement; }
  Shadows& shadows() { return shadows_; }

  ir::ExprPtr place(const ir::ExprPtr& primal, ir::Block& out) {
    return shadows_.forward_place(primal, *statement_, out);
  }
  ir::ExprPtr of(const ir::ExprPtr& value, ir::Block& out);
  // Null for zero. `result` holds the value, if that is already computed.
  ir::ExprPtr of_number(const ir::ExprPtr& value, ir::Block& out, const ir::ExprPtr& result = {});
  // Gives each costly call in a number a variable, so that the value and its tangent share it.
  ir::ExprPtr share_calls(const ir::ExprPtr& value, ir::Block& out, bool is_top = true);
  void assign(const ir::ExprPtr& tangent, const ir::ExprPtr& value, ir::Block& out);
  // Changes the tangent of the place `primal`.
  void store(const ir::ExprPtr& primal, const ir::ExprPtr& tangent, ir::Block& out,
             const std::string& op = "=");
  // Gives the vectors in a zero tangent the lengths of those in `primal`.
  void shape(const ir::ExprPtr& tangent, const ir::ExprPtr& primal, ir::Block& out);
  void clear(const ir::ExprPtr& tangent, ir::Block& out);
  ir::ExprPtr zero(const ir::Type* tangent);
  ir::ExprPtr hold(const std::string& name, const ir::Type* type, const ir::ExprPtr& value, ir::Block& out);
  // A zero for a callee to leave the tangent of its result in.
  ir::ExprPtr hold_result(const ir::Statement& call, const ir::Type* type, ir::Block& out);

  [[nodiscard]] bool is_direction(const ir::ExprPtr& place) const;
  [[nodiscard]] bool leads_to_direction(const ir::ExprPtr& value) const;
  void refuse_direction(const std::string& reason);
  void refuse(const std::string& text, const std::string& advice) {
    shadows_.refuse(*statement_, text, advice);
  }

 private:
  ir::ExprPtr load(const ir::ExprPtr& primal, ir::Block& out);
  void copy_numbers(const ir::ExprPtr& primal, const ir::ExprPtr& own, bool is_store, ir::Block& out);
  void build(const ir::ExprPtr& tangent, const ir::ExprPtr& value, ir::Block& out);

  Workshop& workshop_;
  const analysis::Instance& instance_;
  const Directions& directions_;
  Shadows shadows_;
  const ir::Statement* statement_ = nullptr;
  std::map<const ir::Expr*, ir::ExprPtr> shared_;  // a call's variable
};

}  // namespace adtool::transform
