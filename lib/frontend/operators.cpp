// Lowers the built-in operators.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;

namespace {

bool is_plain_operand(const ir::Type* type) {
  return type->kind != ir::TypeKind::kOpaque;
}

// Whether no call can change which place this is.
bool has_no_index(const ExprPtr& place) {
  return !ir::any_node(place, [](const ExprPtr& node) {
    return node->kind == ExprKind::kElement ||
           (node->kind == ExprKind::kDeref &&
            !(node->operands[0]->variable && node->operands[0]->variable->is_reference));
  });
}

}  // namespace

ExprPtr Body::increment(const ExprPtr& place, bool is_down, bool returns_old) {
  ExprPtr result = returns_old ? spill(place, "old_" + ir::describe(place)) : place;
  emit(ir::assign(place, ir::integer(1), is_down ? "-=" : "+="));
  return result;
}

ExprPtr Body::unary(const UnaryOperator* source, bool is_discarded) {
  const Expr* inner = source->getSubExpr();
  if (source->isIncrementDecrementOp()) {
    return increment(operand(inner), source->isDecrementOp(), source->isPostfix() && !is_discarded);
  }
  switch (source->getOpcode()) {
    case UO_AddrOf:
      if (source->getType()->isMemberPointerType())
        return member_pointer(cast<DeclRefExpr>(inner)->getDecl(), type(source));
      return inner->getType()->isFunctionType() ? operand(inner) : ir::address_of(as_place(operand(inner)));
    case UO_Deref:
      return source->getType()->isFunctionType() ? operand(inner) : ir::deref(operand(inner));
    case UO_Plus:
    case UO_Extension:
      return operand(inner);
    case UO_Minus:
    case UO_Not:
    case UO_LNot:
      if (!is_plain_operand(type(inner))) break;
      return ir::unary(UnaryOperator::getOpcodeStr(source->getOpcode()).str(), operand(inner));
    default:
      break;
  }
  return as_text(source, "this operator", "write it with plain arithmetic");
}

ExprPtr Body::assignment(const Expr* left, const std::function<ExprPtr()>& right, const std::string& op) {
  // C++ evaluates the right side first.
  ExprPtr assigned = right();
  ExprPtr place;
  ir::Block effects = capture([&] { place = sliced(as_place(operand(left))); });
  if (!effects.empty() && assigned->kind != ExprKind::kLiteral) {
    assigned = ir::moved(spill(assigned));
  } else if (op != "=" || (ir::is_call(assigned) && !assigned->callee->is_pure && !has_no_index(place))) {
    assigned = hoist(assigned);
  }
  ir::append(*block_, std::move(effects));
  // The place is also the value of the assignment, and must stay the same place once it is written.
  const bool chooses =
      ir::any_node(place, [](const ExprPtr& node) { return node->kind == ExprKind::kSelect; });
  if (chooses) {
    const ExprPtr pointer = ir::address_of(place);
    const ir::Variable* chosen =
        module_.add(ir::Variable{.name = "chosen", .type = pointer->type, .is_reference = true});
    assigned = hoist(assigned);
    emit(ir::declare(chosen, pointer));
    place = ir::named(chosen);
  }
  emit(ir::assign(place, assigned, op));
  return place;
}

void Body::copy(const ExprPtr& to, const ExprPtr& from) {
  if (!ir::is_c_array(to->type)) {
    emit(ir::assign(to, from));
    return;
  }
  const ExprPtr source = ir::is_zero(from) ? nullptr : as_place(from);
  repeat(ir::integer(static_cast<std::int64_t>(to->type->length)), [&](const ExprPtr& i) {
    copy(ir::element(to, i), source ? ir::element(source, i) : ir::zero(to->type->element));
  });
}

ExprPtr Body::logical(const BinaryOperator* source) {
  const ExprPtr left = operand(source->getLHS());
  ExprPtr right;
  ir::Block effects = capture([&] { right = operand(source->getRHS()); });
  if (effects.empty()) return ir::compare(source->getOpcodeStr().str(), left, right);
  const ExprPtr holds = spill(ir::convert(ir::bool_type(), left), "holds");
  ir::append(effects, capture([&] { emit(ir::assign(holds, right)); }));
  emit(ir::branch(source->getOpcode() == BO_LAnd ? holds : ir::unary("!", holds), std::move(effects)));
  return holds;
}

ExprPtr Body::binary(const BinaryOperator* source) {
  const Expr* left = source->getLHS();
  const Expr* right = source->getRHS();
  const std::string op = source->getOpcodeStr().str();
  if (source->isCommaOp()) {
    discard(left);
    return value(right);
  }
  if (source->isLogicalOp()) return logical(source);
  if (source->getOpcode() == BO_Assign) {
    const auto assigned = [&] {
      const bool may_adopt = function_.is_constructor && isa<MemberExpr>(left) &&
                             isa<CXXThisExpr>(cast<MemberExpr>(left)->getBase());
      const ExprPtr adopted = may_adopt ? adopt(operand(left), right) : nullptr;
      return adopted ? adopted : value(right);
    };
    return assignment(left, assigned, op);
  }
  if (source->isPtrMemOp()) return pointed_field(source);
  if (!is_plain_operand(type(left)) || !is_plain_operand(type(right))) {
    return as_text(source, "this operator", "write it with plain arithmetic");
  }
  if (source->isAssignmentOp()) return assignment(left, [&] { return value(right); }, op);
  const ExprPtr a = operand(left);
  const ExprPtr b = operand(right);
  if (op == "+" && ir::is_pointer(type(source))) {
    return ir::is_pointer(a->type) ? ir::offset(a, ir::without_conversions(b))
                                   : ir::offset(b, ir::without_conversions(a));
  }
  return ir::binary(type(source), op, a, b);
}

ExprPtr Body::conditional(const AbstractConditionalOperator* source) {
  const ExprPtr condition = operand(source->getCond());
  const bool is_place = source->isGLValue() && !source->getType()->isFunctionType();
  ExprPtr values[2];
  ir::Block effects[2];
  for (const int i : {0, 1}) {
    const Expr* arm = i == 0 ? source->getTrueExpr() : source->getFalseExpr();
    effects[i] = capture([&] {
      values[i] = is_place && arm->isGLValue() ? ir::address_of(as_place(operand(arm))) : operand(arm);
    });
  }
  const bool has_value = !ir::is_void(values[0]->type) && !ir::is_void(values[1]->type);
  if (has_value && effects[0].empty() && effects[1].empty()) {
    const ExprPtr chosen = ir::select(condition, values[0], values[1]);
    return is_place ? ir::deref(chosen) : chosen;
  }
  if (source->getType()->isVoidType()) {
    emit(ir::branch(condition, std::move(effects[0]), std::move(effects[1])));
    return nothing();
  }
  // What an arm declares dies with it, so a place inside such an object is handed out as a copy.
  const auto is_local = [](const ExprPtr& pointer) {
    const ir::Variable* root =
        ir::is_pointer(pointer->type) ? ir::root_variable(ir::deref(pointer)) : nullptr;
    return root != nullptr && root->is_temporary;
  };
  const bool by_address = is_place && !is_local(values[0]) && !is_local(values[1]);
  const ir::Type* held =
      by_address ? ir::pointer_to(type(source), source->getType().isConstQualified()) : type(source);
  const ir::Variable* chosen = module_.temporary("chosen", held);
  emit(ir::declare(chosen, ir::is_real(held) || ir::is_pointer(held) ? ir::zero(held) : nullptr));
  for (const int i : {0, 1}) {
    if (ir::is_void(values[i]->type)) continue;
    const ExprPtr arm = is_place && !by_address ? ir::deref(values[i]) : values[i];
    ir::append(effects[i], capture([&] { emit(ir::assign(ir::use(chosen), arm)); }));
  }
  emit(ir::branch(condition, std::move(effects[0]), std::move(effects[1])));
  return by_address ? ir::deref(ir::use(chosen)) : ir::moved(ir::use(chosen));
}

}  // namespace adtool::frontend
