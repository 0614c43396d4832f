// Lowers std::function. It stays what it is in the output; to the IR it is a struct with a field for each
// type of callable that the translation unit puts into it, and a call is a choice between these.
#include <utility>

#include "adtool/ir/text.h"
#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::Hole;

namespace {

// Every way into a std::function goes through its one constructor template.
std::vector<QualType> wrapped_types(const CXXRecordDecl* wrapper) {
  const ASTContext& ast = wrapper->getASTContext();
  std::vector<QualType> types;
  for (const Decl* member : wrapper->decls()) {
    const auto* pattern = dyn_cast<FunctionTemplateDecl>(member);
    if (pattern == nullptr || !isa<CXXConstructorDecl>(pattern->getTemplatedDecl())) continue;
    for (const FunctionDecl* instance : pattern->specializations()) {
      const QualType given = instance->getParamDecl(0)->getType().getNonReferenceType().getUnqualifiedType();
      const QualType held = ast.getCanonicalType(given->isFunctionType() ? ast.getPointerType(given) : given);
      if (instance->isUsed() && !llvm::is_contained(types, held)) types.push_back(held);
    }
  }
  return types;
}

bool changes_when_called(QualType callable) {
  const CXXRecordDecl* record = callable->getAsCXXRecordDecl();
  if (record == nullptr || record->isEmpty()) return false;
  return llvm::any_of(record->decls(),
                      [](const Decl* member) {
                        const auto* method = dyn_cast_or_null<CXXMethodDecl>(member->getAsFunction());
                        return method != nullptr && method->getOverloadedOperator() == OO_Call &&
                               !method->isConst();
                      }) ||
         record->hasMutableFields();
}

// Whether code that the output does not replace may put a lambda of its own into such a function.
bool is_filled_outside(Unit& unit, QualType wrapper) {
  const auto holds_one = [&](QualType type) {
    return leads_to(type, [&](QualType part) { return unit.ast.hasSameUnqualifiedType(part, wrapper); });
  };
  bool is_outside = unit.comes_from_elsewhere(wrapper);
  for (const FunctionDecl* entry : unit.entries) {
    const auto* method = dyn_cast<CXXMethodDecl>(entry);
    is_outside =
        is_outside || holds_one(entry->getReturnType()) ||
        (method != nullptr && holds_one(type_of(method->getParent()))) ||
        llvm::any_of(entry->parameters(), [&](auto* parameter) { return holds_one(parameter->getType()); });
  }
  for_each_declaration(unit.ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    if (in_system_header(decl) || decl->isTemplated()) return;
    const auto* global = dyn_cast<VarDecl>(decl);
    if (global != nullptr && global->isReferenced() &&
        !unit.ast.getBaseElementType(global->getType()).isConstQualified())
      is_outside = is_outside || holds_one(global->getType());
  });
  return is_outside;
}

ir::ExprPtr question(ir::Module& module, const std::string& pattern, const ir::ExprPtr& wrapper,
                     const std::string& name) {
  ir::Expr test = *ir::call(
      module.add(ir::Function{.name = name, .result = ir::bool_type(), .is_pure = true, .is_constant = true}),
      {ir::address_of(wrapper)});
  test.text = pattern;
  return ir::make(std::move(test));
}

std::string stored_type(const Unit::Callable& callable, const ir::Type* type) {
  return ir::escape_pattern(callable.box != nullptr ? "ad::detail::Boxed<" + ir::spell(type) + '>'
                                                    : ir::spell(type));
}

}  // namespace

void Unit::lower_std_function(ir::Type& lowered, const CXXRecordDecl* record) {
  const QualType wrapper = type_of(record);
  const std::vector<QualType> types = wrapped_types(record);
  // One that holds such a function itself would make the struct endless.
  const auto needs_box = [&](QualType held) {
    const CXXRecordDecl* object = held->getAsCXXRecordDecl();
    if (object == nullptr) return false;
    return embeds(held, wrapper) || (!object->isLambda() && !object->hasDefaultConstructor());
  };
  // The copies of a box share what is inside.
  const auto shares_state = [&](QualType held) {
    return needs_box(held) &&
           (changes_when_called(held) || (embeds(held, wrapper) && llvm::any_of(types, changes_when_called)));
  };
  if (types.empty() || is_filled_outside(*this, wrapper)) {
    lowered.obstacle = "what it holds may come from outside the differentiated function";
    return;
  }
  if (llvm::any_of(types, shares_state)) {
    lowered.obstacle = "it may hold a callable with state that cannot be copied along";
    return;
  }
  lowered.kind = ir::TypeKind::kRecord;
  lowered.is_library = lowered.hides_reals = true;
  lowered.is_plain = false;
  std::vector<Callable>& known = callables_[&lowered];
  for (const QualType held : types) {
    const ir::Type* object = type(held);
    Callable callable{held};
    if (needs_box(held)) {
      callable.box =
          module.add(ir::Type{.kind = ir::TypeKind::kPointer,
                              .spelling = "std::shared_ptr<" + object->spelling + '>',
                              .global_spelling = "std::shared_ptr<" + object->global_spelling + '>',
                              .name = object->name,
                              .wrapper = "std::shared_ptr",
                              .element = object,
                              .bytes = 2 * sizeof(void*),
                              .is_trivial = false});
    }
    std::string name = held->isPointerType() ? "pointer" : ir::snake_case(object->name);
    while (llvm::any_of(lowered.fields, [&](const ir::Field* other) { return other->name == name; }))
      name += '_';
    module.add_field(lowered, {.name = name,
                               .type = callable.box != nullptr ? callable.box : object,
                               .access = ir::concat("ad::detail::held<", stored_type(callable, object), ">(",
                                                    ir::hole(Hole::kValue, 0),
                                                    callable.box != nullptr ? ").pointer" : ")")});
    known.push_back(callable);
  }
}

const std::vector<Unit::Callable>& Unit::callables(QualType wrapper) {
  return callables_.at(type(wrapper));
}

ExprPtr Body::wrap_callable(QualType wrapper, const Expr* callable) {
  const ir::Type* built = unit_.type(wrapper);
  if (callable->getType()->isNullPtrType()) return construct(built, {});
  const std::vector<Unit::Callable>& known = unit_.callables(wrapper);
  const auto found = llvm::find_if(
      known, [&](const Unit::Callable& each) { return unit_.type(each.type) == type(callable); });
  if (found == known.end()) return nullptr;
  const ir::Field* field = built->fields[found - known.begin()];
  ExprPtr given = load(operand(callable));
  // A pointer to a `noexcept` function would be held as another type.
  if (found->type->isPointerType() && given->kind != ir::ExprKind::kCast)
    given = ir::cast("static_cast", field->type, given);
  if (found->box == nullptr) return construct(built, {given}, {field}, '(' + ir::hole(Hole::kValue, 0) + ')');
  given = ir::moved(as_place(given));
  const ExprPtr memory = spill(allocate(
      ir::pointer_to(given->type), {ir::integer(1), without_move(given)},
      ir::concat("new ", ir::escape_pattern(ir::spell(given->type)), '(', ir::hole(Hole::kValue, 1), ')')));
  emit(ir::assign(ir::deref(memory), without_move(given)));
  return construct(built, {ir::cast("static_cast", found->box, memory)}, {field},
                   ir::concat('(', stored_type(*found, given->type), '{', ir::hole(Hole::kValue, 0), "})"));
}

ExprPtr Body::function_call(const CallSite& site, QualType wrapper) {
  const SourceLocation where = site.expr->getExprLoc();
  const ExprPtr function = ir::deref(object_address(site.arguments[0]));
  std::vector<const Expr*> arguments;
  for (const Expr* argument : Arguments(site.arguments).drop_front())
    arguments.push_back(evaluated_once(argument));
  const std::vector<Unit::Callable>& known = unit_.callables(wrapper);
  const std::string whole = ir::hole(Hole::kPointee, 0);
  std::vector<ExprPtr> tests;
  tests.reserve(known.size());
  for (const Unit::Callable& callable : known) {
    const ir::Type* held = unit_.type(callable.type);
    tests.push_back(question(module_,
                             ir::concat("ad::detail::holds<", stored_type(callable, held), ">(", whole, ')'),
                             function, "is_" + function->type->fields[tests.size()]->name));
  }
  const auto call_one = [&](std::size_t i) {
    ExprPtr held = ir::member(function, function->type->fields[i]);
    if (known[i].box != nullptr) held = ir::deref(raw_pointer(held));
    // A const std::function calls what it holds as if that were not const.
    const bool changes = changes_when_called(known[i].type);
    if (changes && ir::address_of(held)->type->const_element)
      held = ir::deref(ir::cast("const_cast", ir::pointer_to(held->type), ir::address_of(held)));
    Expr* call = call_of(stand_for(held, known[i].type, VK_LValue, where), arguments, where);
    const QualType result = site.callee->getReturnType();
    if (call != nullptr && result->isVoidType()) {
      discard(call);
      return nothing();
    }
    if (call != nullptr && !unit_.ast.hasSameType(call->getType(), site.expr->getType()))
      call = converted_to(result, call);
    if (call != nullptr) return site.expr->isGLValue() ? value(call) : load(value(call));
    refuse(site.expr, "a call of a std::function that may hold a '" + ir::spell(held->type) + "'",
           "wrap that in a lambda");
    return ir::zero(type(site.expr));
  };
  const std::string caller = ir::escape_pattern(display_name(decl_));
  return choose_callee(site, tests, call_one,
                       unknown({.name = "unknown_target", .is_constant = true, .is_ignored = true},
                               ir::concat("ad::detail::cannot_call(", whole, ", \"", caller, "\")"),
                               {ir::address_of(function)}));
}

ExprPtr Body::function_operation(const CallSite& site, QualType wrapper) {
  if (site.name == "operator()") return function_call(site, wrapper);
  if (site.name == "operator bool" || site.name == "operator==") {
    const ExprPtr is_set = question(module_, "static_cast<bool>(" + ir::hole(Hole::kPointee, 0) + ')',
                                    ir::deref(object_address(site.arguments[0])), "is_set");
    return site.has_object ? is_set : ir::unary("!", is_set);
  }
  ExprPtr given = site.name == "operator=" ? wrap_callable(wrapper, site.arguments[1]) : nullptr;
  return given ? assignment(site.arguments[0], [&] { return given; }, "=") : nullptr;
}

}  // namespace adtool::frontend
