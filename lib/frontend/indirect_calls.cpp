// Lowers uses of virtual methods, function pointers and member pointers to choices between their targets.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::Hole;

// Emits `if (tests[0]) target 0; else if ... else throw`, and returns the result.
ExprPtr Body::choose_callee(const CallSite& site, const std::vector<ExprPtr>& tests,
                            const std::function<ExprPtr(std::size_t)>& lower, ExprPtr otherwise) {
  const bool by_address = site.expr->isGLValue();
  const ir::Type* held =
      by_address ? ir::pointer_to(type(site.expr), site.expr->getType().isConstQualified()) : type(site.expr);
  const ir::Variable* result = ir::is_void(held) ? nullptr : module_.temporary("called", held);
  if (result != nullptr) emit(ir::declare(result, ir::zero(held)));
  const std::string where = display_name(decl_);
  if (!otherwise) {
    otherwise = unknown({.name = "unknown_target", .is_constant = true},
                        "ad::unknown_target(\"" + ir::escape_pattern(where) + "\")", {});
  }
  ir::Block chain = capture([&] { emit(ir::evaluate(otherwise)); });
  for (std::size_t i = tests.size(); i-- > 0;) {
    ir::Block taken = capture([&] {
      const ExprPtr returned = lower(i);
      if (result == nullptr) {
        hoist(returned);
      } else {
        emit(ir::assign(ir::use(result), by_address ? ir::address_of(as_place(hoist(returned))) : returned));
      }
    });
    chain = capture([&] { emit(ir::branch(tests[i], std::move(taken), std::move(chain))); });
  }
  ir::append(*block_, std::move(chain));
  if (result == nullptr) return nothing();
  return by_address ? ir::deref(ir::use(result)) : ir::moved(ir::use(result));
}

ExprPtr Body::virtual_call(const CallSite& site) {
  const auto* method = cast<CXXMethodDecl>(site.callee);
  const std::vector<const CXXRecordDecl*> classes = unit_.classes_derived_from(method->getParent());
  const ir::Function* declared = unit_.function(method);
  const std::vector<ExprPtr> arguments = pass(*declared, site.arguments, true);
  // The output has its own copy of a local class, and only an entry is sure to be replaced by the output.
  const auto is_out_of_reach = [&](const CXXRecordDecl* record) {
    const FunctionDecl* owner = record->isLocalClass();
    return owner != nullptr && !llvm::is_contained(unit_.entries, owner->getCanonicalDecl());
  };
  if (classes.empty() && !method->hasBody()) return direct_call(site, method, arguments, false);
  if (classes.empty() || llvm::any_of(classes, is_out_of_reach) ||
      unit_.comes_from_elsewhere(type_of(method->getParent()))) {
    ir::Function description{
        .name = declared->name,
        .display = declared->display,
        .parameters = declared->parameters,
        .result = unit_.type(method->getReturnType()),
        .returns_reference = site.expr->isGLValue(),
        .is_constant = declared->is_constant,
        .touches_globals = !declared->is_constant,
        .obstacle = "the object may be of a class that is not visible here",
        .advice = "include the code that makes the object, with its class at namespace scope"};
    const std::string pattern = pattern_for(site, method, description, arguments, false);
    const ExprPtr result =
        located(unknown(std::move(description), pattern, arguments), site.expr->getExprLoc());
    return site.expr->isGLValue() ? ir::deref(hoist(result)) : result;
  }
  std::vector<ExprPtr> tests;
  tests.reserve(classes.size());
  for (const CXXRecordDecl* record : classes) {
    tests.push_back(unknown({.name = "is_" + ir::snake_case(name_of(record)),
                             .result = ir::bool_type(),
                             .is_pure = true,
                             .is_constant = true},
                            "ad::has_type<" + ir::escape_pattern(unit_.spelling.name(record)) + ">(" +
                                ir::hole(Hole::kPointee, 0) + ')',
                            {arguments[0]}));
  }
  return choose_callee(site, tests, [&](std::size_t i) {
    const CXXMethodDecl* target = method->getCorrespondingMethodInClass(classes[i]);
    std::vector<ExprPtr> passed = arguments;
    const ir::Type* object =
        ir::pointer_to(unit_.type(type_of(target->getParent())), arguments[0]->type->const_element);
    if (object != passed[0]->type) passed[0] = ir::cast("static_cast", object, passed[0]);
    return direct_call(site, target, std::move(passed), true);
  });
}

ExprPtr Body::pointer_call(const CallSite& site) {
  const auto* access = dyn_cast<BinaryOperator>(site.expr->getCallee()->IgnoreParens());
  if (access != nullptr && access->isPtrMemOp()) return pointed_method_call(site, access);
  const QualType pointer_type = site.expr->getCallee()->getType();
  if (!pointer_type->isFunctionPointerType() || !pointer_type->getPointeeType()->isFunctionProtoType()) {
    return as_text(site.expr, "this call", "call the function by its name");
  }
  const auto* signature = pointer_type->getPointeeType()->castAs<FunctionProtoType>();
  ir::Function description{.name = "called",
                           .display = "a call through a pointer",
                           .result = unit_.type(signature->getReturnType()),
                           .returns_reference = signature->getReturnType()->isReferenceType(),
                           .touches_globals = true,
                           .obstacle = "the functions that it may point to are not all visible",
                           .advice = "call the function by its name, or pass a lambda to a template"};
  for (const QualType parameter : signature->param_types()) {
    description.parameters.push_back(unit_.variable("argument", parameter, ir::Storage::kParameter));
  }
  const ExprPtr pointer = operand(site.expr->getCallee());
  std::vector<ExprPtr> arguments = pass(description, site.arguments, false);
  const std::vector<const FunctionDecl*> targets = unit_.pointer_targets(pointer_type->getPointeeType());
  const bool may_matter = ir::reaches_reals(description.result) ||
                          llvm::any_of(arguments, [](auto& a) { return ir::reaches_reals(a->type); });
  if (targets.empty() || !may_matter) {
    const std::string pattern = ir::hole(Hole::kTightValue, arguments.size()) +
                                ir::call_pattern("", description, 0, arguments.size());
    arguments.push_back(pointer);
    const bool returns_reference = description.returns_reference;
    const ExprPtr result =
        located(unknown(std::move(description), pattern, std::move(arguments)), site.expr->getExprLoc());
    return returns_reference ? ir::deref(hoist(result)) : result;
  }
  const auto closure_of = [&](const FunctionDecl* target) -> ExprPtr {
    const auto* method = dyn_cast<CXXMethodDecl>(target);
    return method != nullptr && method->getParent()->isLambda()
               ? construct(unit_.type(type_of(method->getParent())), {})
               : nullptr;
  };
  std::vector<ExprPtr> tests;
  for (const FunctionDecl* target : targets) {
    const DeclRefExpr reference(unit_.ast, const_cast<FunctionDecl*>(target), false, target->getType(),
                                VK_LValue, target->getLocation());
    const ExprPtr closure = closure_of(target);
    if (closure) unit_.function(target);
    tests.push_back(ir::compare(
        "==", pointer, closure ? ir::cast("static_cast", pointer->type, closure) : name(&reference)));
  }
  return choose_callee(site, tests, [&](std::size_t i) {
    std::vector<ExprPtr> passed = arguments;
    if (const ExprPtr closure = closure_of(targets[i]))
      passed.insert(passed.begin(), ir::address_of(closure));
    return direct_call(site, targets[i], std::move(passed), true);
  });
}

ExprPtr Body::member_pointer(const ValueDecl* member, const ir::Type* type) {
  const ExprPtr pointer =
      ir::literal(type, '&' + unit_.spelling.name(cast<CXXRecordDecl>(member->getDeclContext())) +
                            "::" + name_of(member));
  const bool is_overloaded = !member->getDeclContext()->lookup(member->getDeclName()).isSingleResult();
  return is_overloaded ? ir::cast("static_cast", type, pointer) : pointer;
}

ExprPtr Body::pointed_field(const BinaryOperator* source) {
  const QualType whole = source->getLHS()->getType();
  const CXXRecordDecl* record =
      (whole->isPointerType() ? whole->getPointeeType() : whole)->getAsCXXRecordDecl();
  std::vector<const FieldDecl*> fields;
  for (const FieldDecl* field : record->fields()) {
    if (unit_.type(field->getType()) == type(source) && !field->isBitField()) fields.push_back(field);
  }
  const auto is_reachable = [&](const FieldDecl* f) {
    return f->getAccess() == AS_public && unit_.field(f) != nullptr;
  };
  if (fields.empty() || record->getNumBases() > 0 || !llvm::all_of(fields, is_reachable))
    return as_text(source, "this pointer to a member", "name the member");
  const ExprPtr object = ir::deref(object_address(source->getLHS()));
  const ExprPtr pointer = operand(source->getRHS());
  ExprPtr chosen;
  for (const FieldDecl* field : llvm::reverse(fields)) {
    const ExprPtr place = ir::address_of(ir::member(object, unit_.field(field)));
    chosen = chosen
                 ? ir::select(ir::compare("==", pointer, member_pointer(field, pointer->type)), place, chosen)
                 : place;
  }
  return ir::deref(chosen);
}

ExprPtr Body::pointed_method_call(const CallSite& site, const BinaryOperator* access) {
  const auto* pointer_type = access->getRHS()->getType()->castAs<MemberPointerType>();
  const CXXRecordDecl* record = pointer_type->getMostRecentCXXRecordDecl()->getDefinition();
  std::vector<const CXXMethodDecl*> methods;
  for (const CXXMethodDecl* method : record->methods()) {
    if (method->isInstance() && method->isReferenced() &&
        unit_.ast.hasSameFunctionTypeIgnoringExceptionSpec(method->getType(), pointer_type->getPointeeType()))
      methods.push_back(method);
  }
  const auto is_reachable = [](const CXXMethodDecl* m) {
    return m->getAccess() == AS_public && !m->isVirtual();
  };
  if (methods.empty() || record->getNumBases() > 0 || !llvm::all_of(methods, is_reachable))
    return as_text(site.expr, "this call through a pointer to a method", "call the method by its name");
  CallSite named = site;
  named.has_object = true;
  named.arguments.insert(named.arguments.begin(), access->getLHS());
  const ExprPtr pointer = operand(access->getRHS());
  const std::vector<ExprPtr> arguments = pass(*unit_.function(methods[0]), named.arguments, true);
  std::vector<ExprPtr> tests;
  tests.reserve(methods.size());
  for (const CXXMethodDecl* method : methods)
    tests.push_back(ir::compare("==", pointer, member_pointer(method, pointer->type)));
  return choose_callee(named, tests,
                       [&](std::size_t i) { return direct_call(named, methods[i], arguments, false); });
}

}  // namespace adtool::frontend
