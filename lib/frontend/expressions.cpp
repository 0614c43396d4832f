// Lowers names, constants, members and conversions, and sends every other expression to its own file.
#include <clang/AST/DeclOpenMP.h>

#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"
#include "frontend/nesting.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;

namespace {

// Whether a call may be left inside a larger expression: nothing has to be ordered or saved around it.
bool stays_inline(const ExprPtr& call) {
  const ir::Function& callee = *call->callee;
  if (!callee.is_pure || ir::holds_handles(call->type)) return false;
  return callee.is_formula() || !ir::reaches_reals(call->type) ||
         !(callee.is_transparent() || callee.has_rule());
}

bool may_carry_derivative(const ExprPtr& expr) {
  return ir::reaches_reals(expr->type) && ir::any_node(expr, [](const ExprPtr& node) {
           return node->variable && ir::reaches_reals(node->type);
         });
}

const Expr* unwrap(const Expr* source) {
  if (const auto* e = dyn_cast<ParenExpr>(source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<FullExpr>(source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<CXXBindTemporaryExpr>(source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<MaterializeTemporaryExpr>(source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<CXXDefaultArgExpr>(source)) return e->getExpr();
  if (const auto* e = dyn_cast<CXXDefaultInitExpr>(source)) return e->getExpr();
  if (const auto* e = dyn_cast<SubstNonTypeTemplateParmExpr>(source)) return e->getReplacement();
  if (const auto* e = dyn_cast<CXXRewrittenBinaryOperator>(source)) return e->getSemanticForm();
  if (const auto* e = dyn_cast<CompoundLiteralExpr>(source)) return e->getInitializer();
  return nullptr;
}

}  // namespace

ExprPtr nothing() {
  return ir::literal(ir::void_type(), "");
}

ExprPtr load(const ExprPtr& place) {
  if (place->kind != ExprKind::kDeref || place->operands[0]->kind != ExprKind::kSelect) return place;
  const std::vector<ExprPtr>& parts = place->operands[0]->operands;
  return ir::select(parts[0], load(ir::deref(parts[1])), load(ir::deref(parts[2])));
}

ExprPtr field_of(ExprPtr record, const ir::Field* field) {
  const ExprPtr held = ir::member(std::move(record), field);
  return field->is_reference && ir::is_pointer(held->type) ? ir::deref(held) : held;
}

ExprPtr raw_pointer(const ExprPtr& pointer) {
  if (pointer->type->wrapper.empty()) return pointer;
  const ExprPtr owner = pointer->kind == ExprKind::kMove ? pointer->operands[0] : pointer;
  return ir::cast("get", ir::pointer_to(pointer->type->element, pointer->type->const_element), owner);
}

ExprPtr without_move(const ExprPtr& value) {
  return ir::rewrite(
      value, [](const ExprPtr& node) { return node->kind == ExprKind::kMove ? node->operands[0] : nullptr; });
}

ExprPtr sliced(const ExprPtr& object) {
  const ExprPtr pointer =
      object->kind == ExprKind::kDeref && ir::is_record(object->type) ? object->operands[0] : nullptr;
  if (!pointer || pointer->kind != ExprKind::kCast || !pointer->text.empty()) return object;
  return ir::deref(ir::cast("static_cast", pointer->type, pointer->operands[0]));
}

ExprPtr located(const ExprPtr& expr, SourceLocation where) {
  ir::Expr copy = *expr;
  copy.where = encode(where);
  return ir::make(std::move(copy));
}

ExprPtr Body::operand(const Expr* source) {
  return hoist(value(source));
}

ExprPtr Body::hoist(ExprPtr expr) {
  if (!ir::is_call(expr) || stays_inline(expr)) return expr;
  if (ir::is_void(expr->type)) {
    emit(ir::evaluate(std::move(expr)));
    return nothing();
  }
  return ir::moved(spill(std::move(expr)));
}

ExprPtr Body::spill(ExprPtr expr, const std::string& name) {
  ir::Variable* temporary = module_.temporary(name.empty() ? ir::describe(expr) : name, expr->type);
  temporary->is_reference = ir::is_call(expr) && expr->callee->returns_reference;
  emit(ir::declare(temporary, std::move(expr)));
  return ir::use(temporary);
}

ExprPtr Body::as_place(ExprPtr expr, const std::string& name) {
  if (expr->kind == ExprKind::kMove) return expr->operands[0];
  return ir::is_place(expr) ? expr : spill(std::move(expr), name);
}

ExprPtr Body::address(const Expr* source, const std::string& name) {
  ExprPtr bound = operand(source);
  // A reference that binds to a temporary must not become one to the variable that it was copied from.
  const auto* temporary = dyn_cast<MaterializeTemporaryExpr>(source->IgnoreParenNoopCasts(unit_.ast));
  const ir::Variable* root = ir::root_variable(bound->kind == ExprKind::kMove ? bound->operands[0] : bound);
  const bool is_fresh = root != nullptr && root->is_temporary;
  if (temporary != nullptr && !is_fresh && (ir::is_place(bound) || bound->kind == ExprKind::kMove)) {
    return ir::address_of(spill(bound, name));
  }
  const bool is_only_read = source->getType().isConstQualified() && !ir::holds_real_pointers(bound->type);
  if (!ir::is_place(bound) && bound->kind != ExprKind::kMove && is_only_read &&
      !may_carry_derivative(bound) && !ir::is_record(bound->type)) {
    return ir::address_of(bound);
  }
  if (bound->kind == ExprKind::kConstruct && is_only_read && !may_carry_derivative(bound))
    return ir::address_of(bound);
  return ir::address_of(as_place(bound, name));
}

void Body::discard(const Expr* source) {
  if (assertion(source)) return;
  source = source->IgnoreParens();
  if (const auto* full = dyn_cast<FullExpr>(source)) return discard(full->getSubExpr());
  const auto* cast = dyn_cast<CastExpr>(source);
  if (cast != nullptr && cast->getCastKind() == CK_ToVoid) return discard(cast->getSubExpr());
  if (const auto* op = dyn_cast<BinaryOperator>(source); op != nullptr && op->isCommaOp()) {
    discard(op->getLHS());
    return discard(op->getRHS());
  }
  discarded_ = source;
  const auto* step = dyn_cast<UnaryOperator>(source);
  const ExprPtr result = step != nullptr ? unary(step, true) : value(source);
  if (ir::is_call(result) && !result->callee->is_pure) emit(ir::evaluate(result));
}

// Lowers operands that C++ evaluates from left to right: each is held before a later one can change it.
std::vector<ExprPtr> Body::in_order(std::size_t count, const std::function<ExprPtr(std::size_t)>& lower) {
  std::vector<ExprPtr> values;
  for (std::size_t i = 0; i < count; ++i) {
    ExprPtr next;
    ir::Block effects = capture([&] { next = lower(i); });
    const bool writes = llvm::any_of(effects, [](const ir::Statement& s) {
      return s.kind != ir::StatementKind::kDeclare || (ir::is_call(s.value) && !s.value->callee->is_pure);
    });
    for (ExprPtr& earlier : values) {
      const auto may_change = [](const ExprPtr& node) {
        return node->kind == ExprKind::kDeref ||
               (node->variable != nullptr && !node->variable->is_temporary && !node->variable->is_const);
      };
      if (writes && earlier->kind != ExprKind::kAddressOf && ir::any_node(earlier, may_change)) {
        earlier = ir::moved(spill(earlier));
      }
    }
    ir::append(*block_, std::move(effects));
    values.push_back(std::move(next));
  }
  return values;
}

ExprPtr Body::value(const Expr* source) {
  while (const Expr* inner = unwrap(source)) source = inner;
  const llvm::SaveAndRestore<int> nesting(depth_, depth_ + 1);
  if (source->isPRValue() && source->getType()->isRecordType()) check_destructor(source);
  limit_depth(depth_, source);
  return dispatch(source);
}

ExprPtr Body::dispatch(const Expr* source) {
  if (const auto found = stand_ins_.find(source); found != stand_ins_.end()) return found->second;
  if (ExprPtr known = unit_.ast.getLangOpts().CUDA ? cuda_expression(source) : nullptr) return known;
  if (const auto* e = dyn_cast<DeclRefExpr>(source)) return name(e);
  if (const auto* e = dyn_cast<MemberExpr>(source)) return member(e);
  if (const auto* e = dyn_cast<CastExpr>(source)) return conversion(e);
  if (const auto* e = dyn_cast<UnaryOperator>(source)) return unary(e, false);
  if (const auto* e = dyn_cast<BinaryOperator>(source)) return binary(e);
  if (const auto* e = dyn_cast<BinaryConditionalOperator>(source)) {
    const Expr* tested = e->getCommon();
    stand_ins_[e->getOpaqueValue()] =
        tested->isGLValue() ? ir::deref(address(tested)) : spill(operand(tested), "tested");
  }
  if (const auto* e = dyn_cast<AbstractConditionalOperator>(source)) return conditional(e);
  if (const auto* e = dyn_cast<UserDefinedLiteral>(source); e != nullptr && e->getNumArgs() == 1) {
    // The token of the number has the suffix too.
    const ExprPtr number =
        isa<IntegerLiteral, FloatingLiteral>(e->getArg(0)) ? constant(e->getArg(0)) : nullptr;
    if (number && number->text.ends_with(e->getUDSuffix()->getName())) {
      stand_ins_[e->getArg(0)] = ir::literal(
          number->type, number->text.substr(0, number->text.size() - e->getUDSuffix()->getLength()) +
                            (ir::is_real(number->type) ? "L" : "ULL"));
    }
  }
  if (const auto* e = dyn_cast<CallExpr>(source)) return call(e);
  if (const auto* e = dyn_cast<CXXConstructExpr>(source)) return construction(e);
  if (const auto* e = dyn_cast<LambdaExpr>(source)) return closure(e);
  if (const auto* e = dyn_cast<CXXNewExpr>(source)) return allocation(e);
  if (const auto* e = dyn_cast<CXXThrowExpr>(source)) return throw_expression(e);
  if (const auto* e = dyn_cast<ArraySubscriptExpr>(source); e && e->getBase()->getType()->isPointerType()) {
    const ExprPtr base = operand(e->getBase());
    return ir::subscript(ir::offset(base, ir::without_conversions(operand(e->getIdx()))));
  }
  if (const auto* e = dyn_cast<InitListExpr>(source)) {
    if (e->isTransparent()) return value(e->getInit(0));
    return initializer_list(e, e->inits(), e->getArrayFiller());
  }
  if (const auto* e = dyn_cast<CXXParenListInitExpr>(source)) {
    return initializer_list(e, e->getInitExprs(), e->getArrayFiller());
  }
  if (const auto* e = dyn_cast<CXXStdInitializerListExpr>(source)) {
    const ExprPtr items = operand(e->getSubExpr());
    if (!may_carry_derivative(items)) return construct(type(source), items->operands);
    // The list is built from copies of an array, and the derivative follows the array.
    const ExprPtr array = spill(items, "items");
    const auto [first, count] = elements(array);
    std::vector<ExprPtr> operands = {first, count};
    std::vector<const ir::Field*> fields = type(source)->fields;
    std::string list;
    for (std::size_t i = 0; i < array->type->length; ++i) {
      list += (i > 0 ? ", " : "") + ir::hole(ir::Hole::kValue, operands.size());
      operands.push_back(ir::element(array, ir::integer(static_cast<std::int64_t>(i))));
      fields.push_back(nullptr);
    }
    return construct(type(source), std::move(operands), std::move(fields), '{' + list + '}');
  }
  if (const auto* e = dyn_cast<CXXDeleteExpr>(source)) {
    const std::string keyword = e->isArrayForm() ? "delete[] " : "delete ";
    return release(operand(e->getArgument()), keyword + ir::hole(ir::Hole::kTightValue, 0));
  }
  if (const auto* e = dyn_cast<ArrayInitLoopExpr>(source))
    return operand(e->getCommonExpr()->getSourceExpr());
  if (isa<CXXThisExpr>(source) && this_) return this_;
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr>(source)) {
    if (ir::is_void(type(source))) return nothing();
    const bool is_number = ir::is_real(type(source)) || type(source)->kind == ir::TypeKind::kDiscrete;
    return is_number ? ir::cast("static_cast", type(source), ir::integer(0)) : ir::zero(type(source));
  }
  if (const auto* e = dyn_cast<StmtExpr>(source); e != nullptr && !e->getSubStmt()->body_empty() &&
                                                  !source->getType()->isVoidType() &&
                                                  isa<Expr>(e->getSubStmt()->body_back())) {
    for (const Stmt* child : llvm::drop_end(e->getSubStmt()->body())) statement(child);
    return value(cast<Expr>(e->getSubStmt()->body_back()));
  }
  if (ExprPtr fixed = constant(source)) return fixed;
  return as_text(source, "this expression",
                 "write it with plain arithmetic, or move it into a function with an AD_RULE");
}

ExprPtr Body::constant(const Expr* source) {
  const SourceManager& sources = unit_.ast.getSourceManager();
  const auto token_at = [&](SourceLocation where) {
    llvm::SmallString<32> buffer;
    return Lexer::getSpelling(sources.getSpellingLoc(where), buffer, sources, unit_.ast.getLangOpts()).str();
  };
  if (isa<FloatingLiteral, IntegerLiteral, CharacterLiteral>(source) && source->getBeginLoc().isValid()) {
    // The literal that stands for a template argument has the place of the parameter's name.
    const std::string token = token_at(source->getBeginLoc());
    const bool is_literal =
        !token.empty() && (llvm::isDigit(token[0]) || token[0] == '.' || token.back() == '\'');
    const std::string written = token_at(sources.getExpansionLoc(source->getBeginLoc()));
    const bool is_math_macro = written.starts_with("M_") && sources.isInSystemMacro(source->getBeginLoc());
    if (is_literal) return ir::literal(type(source), is_math_macro ? written : token);
  }
  if (const auto* name = dyn_cast<PredefinedExpr>(source);
      name != nullptr && name->getFunctionName() != nullptr) {
    source = name->getFunctionName();
  }
  if (const auto* string = dyn_cast<StringLiteral>(source)) {
    std::string text;
    llvm::raw_string_ostream out(text);
    string->outputString(out);
    return ir::literal(type(source), text);
  }
  if (isa<CXXNullPtrLiteralExpr, GNUNullExpr>(source)) return ir::literal(type(source), "nullptr");
  if (const auto* size = dyn_cast<UnaryExprOrTypeTraitExpr>(source); size && size->getKind() == UETT_SizeOf) {
    if (size->getTypeOfArgument()->isVariablyModifiedType())
      refuse(source, "the size of an array of variable length",
             "multiply its length by the size of an element");
    return ir::literal(type(source), "sizeof(" + unit_.spelling.type(size->getTypeOfArgument()) + ")");
  }
  Expr::EvalResult result;
  if (source->isValueDependent() || !source->EvaluateAsRValue(result, unit_.ast) || result.HasSideEffects)
    return nullptr;
  if (result.Val.isFloat() && result.Val.getFloat().isFinite()) {
    llvm::SmallString<32> digits;
    result.Val.getFloat().toString(digits, 0, 0);
    return ir::cast("static_cast", type(source), ir::literal(type(source), digits.str().str() + 'L'));
  }
  if (!result.Val.isInt()) return nullptr;
  const llvm::APSInt& number = result.Val.getInt();
  if (type(source) == ir::bool_type())
    return ir::literal(ir::bool_type(), number.isZero() ? "false" : "true");
  const bool is_huge = number.isUnsigned() && number.getActiveBits() >= 64;
  const std::string digits = llvm::toString(number, 10) + (is_huge ? "U" : "");
  const ExprPtr written = number.isNegative() ? ir::unary("-", ir::literal(ir::int_type(), digits.substr(1)))
                                              : ir::literal(ir::int_type(), digits);
  return type(source) == ir::int_type() ? written : ir::cast("static_cast", type(source), written);
}

ExprPtr Body::name(const DeclRefExpr* source) {
  const ValueDecl* decl = source->getDecl();
  if (const auto found = places_.find(decl); found != places_.end()) return found->second;
  if (const auto* field = dyn_cast<OMPCapturedExprDecl>(decl)) return operand(field->getInit());
  if (const auto* variable = dyn_cast<VarDecl>(decl)) {
    const bool is_hidden = variable->isStaticDataMember() && variable->getAccess() != AS_public;
    const bool is_closure =
        variable->getType()->isRecordType() && variable->getType()->getAsCXXRecordDecl()->isLambda();
    // A lambda uses the constants around it without capturing them.
    const bool is_constant = unit_.ast.getBaseElementType(variable->getType()).isConstQualified();
    const bool is_copied = variable->isLocalVarDeclOrParm() || is_hidden || is_closure ||
                           (is_constant && unit_.may_hide_lambda(variable->getType()));
    const Expr* init = variable->getAnyInitializer();
    // Another name for global memory.
    const bool is_fixed =
        variable->getType()->isReferenceType() || (is_constant && variable->getType()->isPointerType());
    if (is_fixed && variable->hasGlobalStorage() && ir::reaches_reals(unit_.type(variable->getType())) &&
        init != nullptr && init->isConstantInitializer(unit_.ast, variable->getType()->isReferenceType()) &&
        !any_child(init, [](const Stmt* node) { return isa<MaterializeTemporaryExpr, CallExpr>(node); }))
      return operand(init);
    if (!is_copied || variable->hasExternalStorage()) return ir::named(unit_.global(variable));
    const bool is_stateless = is_closure && variable->getType()->getAsCXXRecordDecl()->isEmpty();
    if (init != nullptr && (is_stateless || is_constant)) return operand(init);
    refuse(source, "a use of '" + name_of(decl) + "', which the generated code cannot reach",
           "move it to namespace scope");
    return spill(ir::zero(type(source)));
  }
  if (const auto* function = dyn_cast<FunctionDecl>(decl)) {
    std::string spelled = unit_.spelling.name(function);
    if (const TemplateArgumentList* arguments = function->getTemplateSpecializationArgs()) {
      spelled += unit_.spelling.arguments(arguments->asArray());
    }
    const bool is_overloaded =
        unit_.spelling.lookup(function->getDeclContext(), "", function->getDeclName()).size() > 1;
    const ExprPtr pointer = ir::literal(type(source), '&' + spelled);
    return is_overloaded ? ir::cast("static_cast", type(source), pointer) : pointer;
  }
  const bool is_nameable = isa<EnumConstantDecl>(decl) && decl->getParentFunctionOrMethod() == nullptr &&
                           cast<Decl>(decl->getDeclContext())->getAccess() != AS_private;
  if (is_nameable) return ir::literal(type(source), unit_.spelling.name(decl));
  if (ExprPtr fixed = constant(source)) return fixed;
  return as_text(source, "this name", "pass the value as an argument");
}

ExprPtr Body::member(const MemberExpr* source) {
  if (const auto* shared = dyn_cast<VarDecl>(source->getMemberDecl())) return ir::named(unit_.global(shared));
  const auto* decl = dyn_cast<FieldDecl>(source->getMemberDecl());
  if (decl == nullptr) {
    if (ExprPtr fixed = constant(source)) return fixed;
    return as_text(source, "this member", "use an ordinary field");
  }
  ExprPtr object = object_address(source->getBase());
  if (decl->isMutable() && object->type->const_element)
    object = ir::cast("const_cast", ir::pointer_to(object->type->element), object);
  if (const ir::Field* field = unit_.field(decl)) return field_of(as_place(ir::deref(object)), field);
  if (decl->isAnonymousStructOrUnion()) return ir::deref(object);
  const ir::Type* owner = unit_.type(type_of(decl->getParent()));
  return unknown_operation(source, ir::hole(ir::Hole::kMember, 0) + ir::escape_pattern(name_of(decl)),
                           {object}, "a member of '" + owner->name + "'", owner->obstacle);
}

ExprPtr Body::checked_downcast(const CXXDynamicCastExpr* source) {
  const bool is_pointer = source->getType()->isPointerType();
  const Expr* from = source->getSubExpr();
  const auto class_of = [&](const Expr* e) {
    return (is_pointer ? e->getType()->getPointeeType() : e->getType())->getAsCXXRecordDecl();
  };
  if (class_of(source) == nullptr || !class_of(source)->isDerivedFrom(class_of(from)) ||
      class_of(source)->getNumVBases() > 0)
    return nullptr;
  const ExprPtr pointer = is_pointer ? operand(from) : address(from);
  const ir::Type* target =
      is_pointer ? type(source) : ir::pointer_to(type(source), source->getType().isConstQualified());
  const std::string spelled =
      ir::escape_pattern(ir::declarator(target->element, is_pointer ? "*" : "&", true));
  const std::string attempt = "dynamic_cast<" + spelled + ">(" +
                              ir::hole(is_pointer ? ir::Hole::kValue : ir::Hole::kPointee, 0) + ')';
  const ExprPtr derived = ir::cast("static_cast", target, pointer);
  if (!is_pointer) {
    emit(ir::evaluate(unknown({.name = "check", .is_constant = true, .is_ignored = true},
                              "static_cast<void>(" + attempt + ')', {pointer})));
    return ir::deref(derived);
  }
  const ExprPtr fits =
      spill(unknown({.name = "fits", .result = ir::bool_type(), .is_pure = true, .is_constant = true},
                    '(' + attempt + " != nullptr)", {pointer}),
            "is_" + ir::snake_case(target->element->name));
  return ir::select(fits, derived, ir::zero(target));
}

ExprPtr Body::conversion(const CastExpr* source) {
  const Expr* from = source->getSubExpr();
  const ir::Type* to = type(source);
  const bool is_written = isa<ExplicitCastExpr>(source);
  const auto converted = [&](const ir::Type* target, const ExprPtr& inner) {
    if (inner->type == target) return inner;
    return is_written ? ir::cast("static_cast", target, inner) : ir::convert(target, inner);
  };
  switch (source->getCastKind()) {
    case CK_LValueToRValue:
      return load(operand(from));
    case CK_ConstructorConversion:
    case CK_UserDefinedConversion:
    case CK_FunctionToPointerDecay:
    case CK_BuiltinFnToFnPtr:
      return value(from);
    case CK_NoOp: {
      const ExprPtr inner = value(from);
      if (is_written && source->isXValue()) return ir::moved(inner);
      if (isa<CXXConstCastExpr, CStyleCastExpr>(source) && source->isGLValue() &&
          !source->getType().isConstQualified()) {
        return ir::deref(ir::cast("const_cast", ir::pointer_to(to), ir::address_of(as_place(hoist(inner)))));
      }
      if (is_written && ir::is_pointer(to) && !to->const_element && inner->type->const_element) {
        return ir::cast("const_cast", to, hoist(inner));
      }
      // Clang hangs the real conversion below a written cast as an implicit one.
      const bool is_spelled = is_written && inner->kind == ExprKind::kCast && inner->text.empty();
      if (is_spelled) return ir::cast("static_cast", to, inner->operands[0]);
      return !is_written && source->isXValue() && from->isLValue() ? ir::moved(inner) : inner;
    }
    case CK_ToVoid:
      discard(from);
      return nothing();
    case CK_ArrayToPointerDecay: {
      const ExprPtr array = operand(from);
      if (array->kind == ExprKind::kLiteral) return ir::literal(to, array->text);
      if (!ir::is_sequence(array->type)) break;
      return elements(as_place(array)).first;
    }
    case CK_NullToPointer:
    case CK_NullToMemberPointer:
      return ir::literal(to, "nullptr");
    case CK_Dynamic:
      if (ExprPtr derived = checked_downcast(cast<CXXDynamicCastExpr>(source))) return derived;
      break;
    case CK_IntegralCast:
    case CK_IntegralToBoolean:
    case CK_IntegralToFloating:
    case CK_FloatingToIntegral:
    case CK_FloatingToBoolean:
    case CK_FloatingCast:
    case CK_PointerToBoolean:
    case CK_MemberPointerToBoolean:
      if (from->getType()->isCharType()) unit_.text_flow.note_character_read();
      return converted(to, operand(from));
    case CK_DerivedToBase:
    case CK_UncheckedDerivedToBase:
    case CK_BaseToDerived: {
      const bool is_pointer = source->getType()->isPointerType();
      if (!is_pointer && ir::is_pointer(type(from)) && !type(from)->wrapper.empty()) return value(from);
      const ExprPtr pointer = is_pointer ? operand(from) : ir::address_of(as_place(operand(from)));
      // From here on, a reference to the base may lead to more than the base's own fields.
      if (source->getCastKind() == CK_BaseToDerived)
        const_cast<ir::Type*>(pointer->type->element)->hides_reals = true;
      const ir::Type* target = ir::pointer_to(is_pointer ? to->element : to, pointer->type->const_element);
      const bool is_private =
          source->getCastKind() != CK_BaseToDerived &&
          llvm::any_of(source->path(), [](auto* base) { return base->getAccessSpecifier() != AS_public; });
      const ExprPtr result =
          is_private ? ir::cast("ad::detail::to_base", target, pointer) : converted(target, pointer);
      return is_pointer ? result : ir::deref(result);
    }
    case CK_BitCast:
      if (ExprPtr memory = typed_allocation(source)) return memory;
      break;
    default:
      break;
  }
  const bool by_address = source->isGLValue() || source->getCastKind() == CK_LValueToRValueBitCast;
  const ExprPtr inner = by_address ? address(from) : operand(from);
  const std::string spelled =
      ir::escape_pattern(unit_.spelling.type(source->getType())) + (source->isGLValue() ? "&" : "");
  const std::string given = ir::hole(by_address ? ir::Hole::kPointee : ir::Hole::kValue, 0);
  std::string pattern = "((" + spelled + ")(" + given + "))";
  if (const auto* keyword = dyn_cast<CXXNamedCastExpr>(source)) {
    pattern = std::string(keyword->getCastName()) + '<' + spelled + ">(" + given + ')';
  } else if (source->getCastKind() == CK_LValueToRValueBitCast) {
    pattern = "__builtin_bit_cast(" + spelled + ", " + given + ')';
  }
  const bool is_erased = source->getType()->isVoidPointerType() || from->getType()->isVoidPointerType();
  return unknown_operation(
      source, pattern, {inner}, "this cast",
      is_erased ? "no derivative follows a 'void*'" : "it reads a value as another type");
}

}  // namespace adtool::frontend
