// The type that holds the adjoint, or the tangent, of each type.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "adtool/ir/module.h"

namespace adtool::transform {

// A type is its own adjoint type where that works, and always where a caller has to supply one. For any other
// class, the output defines a struct with just the fields that reach floating-point data.
class AdjointTypes {
 public:
  // A tangent is read where its primal is read, so it keeps the primal's const and is passed the same way.
  AdjointTypes(ir::Module& module, bool are_tangents);

  [[nodiscard]] bool are_tangents() const { return are_tangents_; }

  const ir::Type* of(const ir::Type* type);
  const ir::Field* of(const ir::Field* field);
  // The parameter that takes the adjoint of `parameter`.
  ir::Variable* parameter(const ir::Variable* parameter);

  ir::ExprPtr zero(const ir::Type* adjoint);
  // Notes that the runtime has to walk the fields of this adjoint type.
  void walk(const ir::Type* adjoint);
  [[nodiscard]] const std::vector<const ir::Type*>& walked() const { return walked_; }

 private:
  void keep(const ir::Type* type);
  [[nodiscard]] bool is_kept(const ir::Type* type) const;
  const ir::Type* sequence(const ir::Type* type);
  const ir::Type* wrapper(const ir::Type* type);
  const ir::Type* record(const ir::Type* type);

  ir::Module& module_;
  bool are_tangents_;
  std::set<const ir::Type*> kept_;
  std::map<const ir::Type*, const ir::Type*> types_;
  std::map<const ir::Field*, const ir::Field*> fields_;
  std::vector<const ir::Type*> walked_;
};

const ir::Type* vector_of(ir::Module& module, const ir::Type* element);

}  // namespace adtool::transform
