// The forward transform of a call whose callee has hand-written rules.
#pragma once

#include <functional>
#include <set>

#include "transform/tangent_values.h"

namespace adtool::transform {

// Rules are called as ordinary functions, so that they can be differentiated in turn.
class RuleTangent {
 public:
  RuleTangent(Workshop& workshop, const analysis::Instance& instance, TangentValues& values,
              const ir::Statement& source);

  // Writes the statement with its rules. Returns the variable with the result's tangent, or null.
  ir::ExprPtr write(ir::Block& out);

 private:
  using Give = std::function<ir::ExprPtr(const ir::Rule::Binding&, const ir::Type*)>;

  [[nodiscard]] const ir::Rule* best_tangent_rule() const;
  [[nodiscard]] bool has_partials() const;
  [[nodiscard]] ir::ExprPtr argument(std::size_t index) const;
  ir::ExprPtr tangent_of(std::size_t index, ir::Block& out);
  [[nodiscard]] ir::ExprPtr call(const ir::Rule& rule, const Give& give) const;
  ir::ExprPtr compute(const ir::ExprPtr& value, ir::Block& out,
                      const std::function<ir::ExprPtr(const ir::ExprPtr&)>& derive);
  ir::ExprPtr replace_call(const ir::Rule& rule, ir::Block& out);
  ir::ExprPtr follow_call(const ir::Rule& rule, ir::Block& out);
  ir::ExprPtr from_partials(ir::Block& out);
  void add_products(const ir::ExprPtr& sum, const ir::ExprPtr& partial, const ir::ExprPtr& tangent,
                    ir::Block& out);
  ir::ExprPtr refuse(const std::string& reason, const std::string& advice, ir::Block& out);

  Workshop& workshop_;
  const analysis::Instance& instance_;
  TangentValues& values_;
  const ir::Statement& source_;
  const ir::Function& callee_;
  ir::ExprPtr kept_;  // the call, without moves: a rule reads the arguments after it
  std::set<std::size_t> wanted_;
};

}  // namespace adtool::transform
