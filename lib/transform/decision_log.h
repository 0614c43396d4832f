// Notes each choice that is made for one derivative, with its reason in the user's terms.
#pragma once

#include "adtool/analysis/availability.h"
#include "adtool/ir/decision.h"

namespace adtool::transform {

class DecisionLog {
 public:
  using Kind = ir::Decision::Kind;

  DecisionLog(const ir::Module& module, const analysis::Instance& instance, ir::Decisions& decisions)
      : module_(module), instance_(instance), timeline_(instance.timeline), decisions_(decisions) {}

  // The result stays valid until the next one.
  ir::Decision& add(Kind kind, const ir::Statement& statement, ir::ExprPtr value, std::string reason);
  // Something of `type` that the function, or else each iteration of `loop`, stores.
  ir::Decision& stored(Kind kind, const ir::Statement& statement, ir::ExprPtr value, std::string reason,
                       const ir::Type* type, const ir::Statement* loop);
  // The fused and checkpointed statements, the loops that are not fused, and the arrays that are rewound.
  void add_plans();

  [[nodiscard]] std::string why_saved(const ir::ExprPtr& value, ir::Point point) const;

 private:
  [[nodiscard]] ir::SourceLocation where(const ir::Statement* statement) const;
  [[nodiscard]] std::string why_lost(const analysis::Location* location, ir::Point point) const;

  const ir::Module& module_;
  const analysis::Instance& instance_;
  const analysis::Timeline& timeline_;
  ir::Decisions& decisions_;
};

}  // namespace adtool::transform
