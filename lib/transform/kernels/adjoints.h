// The variables, pointers and shared arrays that hold a kernel's adjoints.
#pragma once

#include "transform/kernels/memories.h"

namespace adtool::transform::kernels {

class Adjoints {
 public:
  // The adjoints of the memories in `wide` are floats, though their numbers have 16 bits.
  Adjoints(ir::Module& module, Memories& memories, const Variables& wide)
      : module_(module), memories_(memories), wide_(wide) {}

  const ir::Variable* of(const ir::Variable* variable);
  // Of a place or a pointer. Indices and conditions pass through `primal`.
  ir::ExprPtr of(const ir::ExprPtr& expr, const std::function<ir::ExprPtr(const ir::ExprPtr&)>& primal);
  [[nodiscard]] ir::ExprPtr zero(const ir::Type* type) const;

  // Puts beside each statement that sets a pointer to active memory one that sets its adjoint. From then on
  // those are variables of the kernel like any other.
  void mirror_pointers(ir::Block& block, const Variables& active);

 private:
  const ir::Type* type_for(const ir::Type* type, bool is_wide);

  ir::Module& module_;
  Memories& memories_;
  const Variables& wide_;
  std::map<const ir::Variable*, const ir::Variable*> variables_;
};

}  // namespace adtool::transform::kernels
