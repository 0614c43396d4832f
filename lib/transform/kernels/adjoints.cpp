#include "transform/kernels/adjoints.h"

namespace adtool::transform::kernels {

using namespace ir;

const Type* Adjoints::type_for(const Type* type, bool is_wide) {
  if (is_pointer(type)) return pointer_to(type_for(type->element, is_wide));
  if (!is_wide || !is_c_array(type)) return is_wide && is_narrow(type) ? float_type() : type;
  return module_.add(
      Type{.kind = TypeKind::kArray, .element = type_for(type->element, true), .length = type->length});
}

const Variable* Adjoints::of(const Variable* variable) {
  if (const auto found = variables_.find(variable); found != variables_.end()) return found->second;
  const Variable* memory = memories_.of(variable);
  const bool is_own = !is_pointer(variable->type) && !variable->is_shared;
  const Type* type =
      type_for(variable->type,
               is_own ? is_narrow(variable->type) && !memories_.is_cast(variable) : wide_.contains(memory));
  const bool is_part = is_own && variable->storage == Storage::kParameter;
  Variable* adjoint = module_.local("d_" + describe(use(variable)) + (is_part ? "_part" : ""),
                                    is_dynamic_shared(variable) ? pointer_to(type->element) : type);
  adjoint->is_shared = variable->is_shared && !is_dynamic_shared(variable);
  adjoint->is_aligned = !is_pointer(adjoint->type) && memories_.is_cast(variable);
  if (variable->storage == Storage::kParameter && !is_own) adjoint->storage = Storage::kParameter;
  variables_[variable] = adjoint;
  if (memory != variable) memories_.join(of(memory), adjoint);
  return adjoint;
}

ExprPtr Adjoints::of(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& primal) {
  const std::vector<ExprPtr>& operands = expr->operands;
  if (expr->kind == ExprKind::kVariable) return use(of(expr->variable));
  if (expr->kind == ExprKind::kLiteral) return expr;
  if (expr->kind == ExprKind::kSelect)
    return select(primal(operands[0]), of(operands[1], primal), of(operands[2], primal));
  ExprPtr base = of(operands[0], primal);
  switch (expr->kind) {
    case ExprKind::kField:
      return member(base, expr->field);
    case ExprKind::kElement:
      return is_pointer(base->type) ? subscript(offset(base, primal(operands[1])))
                                    : element(base, primal(operands[1]));
    case ExprKind::kBinary:
      return binary(base->type, expr->text, base, primal(operands[1]));
    case ExprKind::kCast:
      if (!is_pointer(operands[0]->type) || expr->type->element == operands[0]->type->element) return base;
      return cast(expr->text, pointer_to(expr->type->element), base);
    case ExprKind::kAddressOf:
      return is_dynamic_shared(operands[0]->variable) ? base : address_of(base);
    default:
      return with_operands(expr, {base});
  }
}

ExprPtr Adjoints::zero(const Type* type) const {
  if (type->starts_at_zero && type->is_default_constructible) return ir::zero(type);
  return helper("zero<" + spell(type) + '>', type, "", {});
}

void Adjoints::mirror_pointers(Block& block, const Variables& active) {
  Block out;
  for (Statement& each : block) {
    mirror_pointers(each.body, active);
    mirror_pointers(each.otherwise, active);
    if (const ExprPtr to = destination(each);
        to && is_pointer(to->type) && active.contains(memories_.of(to))) {
      const Variable* adjoint = of(to->variable);
      const ExprPtr value =
          each.value && is_pointer(each.value->type) ? of(each.value, std::identity()) : each.value;
      out.push_back(each.target ? assign(use(adjoint), value, each.op) : declare(adjoint, value));
      out.back().origin = each.origin;
    }
    out.push_back(std::move(each));
  }
  block = std::move(out);
}

}  // namespace adtool::transform::kernels
