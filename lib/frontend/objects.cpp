// Lowers what creates and destroys objects: initialiser lists, lambdas, `new` and `delete`.
#include <utility>

#include "frontend/body.h"
#include "frontend/copies.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;

namespace {

bool uses_this(const Expr* expr) {
  if (const auto* given = dyn_cast<CXXDefaultInitExpr>(expr)) expr = given->getExpr();
  return any_child(expr, [](const Stmt* node) { return isa<CXXThisExpr>(node); });
}

bool is_left_out(const Expr* value, const ASTContext& ast) {
  if (isa<ImplicitValueInitExpr>(value)) return true;
  const auto* given = dyn_cast<CXXDefaultInitExpr>(value);
  if (given == nullptr) return false;
  const bool has_lambda = any_child(given->getExpr(), [](const Stmt* node) { return isa<LambdaExpr>(node); });
  return uses_this(given) || (!has_lambda && given->getExpr()->isEvaluatable(ast));
}

}  // namespace

ExprPtr construct(const ir::Type* type, std::vector<ExprPtr> operands, std::vector<const ir::Field*> fields,
                  std::string pattern) {
  return ir::make({.kind = ExprKind::kConstruct,
                   .type = type,
                   .operands = std::move(operands),
                   .text = std::move(pattern),
                   .fields = std::move(fields)});
}

ExprPtr Body::initializer_list(const Expr* source, Arguments values, const Expr* filler) {
  const ir::Type* built = type(source);
  if (ir::is_record(built)) return aggregate(source, values);
  if (!ir::is_sequence(built)) {
    if (built->kind == ir::TypeKind::kOpaque)
      return as_text(source, "a '" + built->name + "'", "use a struct with named fields");
    return values.empty() ? ir::cast("static_cast", built, ir::zero(built)) : value(values[0]);
  }
  if (!ir::is_c_array(built)) {  // std::array wraps a C array
    const ExprPtr inner = values.empty() ? nullptr : operand(values[0]);
    return construct(built, inner ? inner->operands : std::vector<ExprPtr>{});
  }
  if (values.size() == 1 && isa<StringLiteral>(values[0]->IgnoreParens())) return value(values[0]);
  if (filler != nullptr && !filler->isEvaluatable(unit_.ast) && ir::is_record(built->element) &&
      !built->element->starts_at_zero) {
    return as_text(source, "an array of objects that are built by default", "give every element a value");
  }
  return construct(built, in_order(values.size(), [&](std::size_t i) { return operand(values[i]); }));
}

ExprPtr Body::aggregate(const Expr* source, Arguments values) {
  const ir::Type* built = type(source);
  const Arguments all = values;
  const auto reads_members = [](const Expr* value) {
    return isa<CXXDefaultInitExpr>(value) && uses_this(value);
  };
  const auto has_effects = [&](const Expr* value) {
    return reads_members(value) && cast<CXXDefaultInitExpr>(value)->getExpr()->HasSideEffects(unit_.ast);
  };
  if (llvm::any_of(values, has_effects))
    return as_text(source, "a default member initialiser that reads other members",
                   "give that member a value here");
  const auto* list = dyn_cast<InitListExpr>(source);
  const InitListExpr* written = list != nullptr ? list->getSyntacticForm() : nullptr;
  const bool is_designated =
      written != nullptr && written->getNumInits() > 0 && isa<DesignatedInitExpr>(written->getInit(0));
  while (!values.empty() && is_left_out(values.back(), unit_.ast)) values = values.drop_back();
  const std::size_t bases = built->bases.size();
  const std::size_t inherited =
      llvm::count_if(built->fields, [&](const ir::Field* f) { return f->owner != built; });
  const auto field_at = [&](std::size_t i) { return built->fields[inherited + i - bases]; };
  const std::vector<ExprPtr> lowered = in_order(values.size(), [&](std::size_t i) {
    if (reads_members(values[i])) return ir::zero(type(values[i]));
    return i >= bases && field_at(i)->is_reference ? address(values[i]) : operand(values[i]);
  });

  std::vector<ExprPtr> operands;
  std::vector<const ir::Field*> fields;
  std::string pattern;
  for (std::size_t i = 0; i < lowered.size(); ++i) {
    if (is_designated && is_left_out(values[i], unit_.ast)) continue;
    const ir::Field* field = i < bases ? nullptr : field_at(i);
    pattern += pattern.empty() ? "" : ", ";
    if (is_designated && field != nullptr) pattern += '.' + ir::escape_pattern(field->name) + " = ";
    pattern +=
        ir::hole(field != nullptr && field->is_reference ? Hole::kPointee : Hole::kValue, operands.size());
    operands.push_back(field != nullptr ? lowered[i] : as_place(lowered[i]));
    fields.push_back(field);
    if (field != nullptr) continue;
    const ExprPtr base = operands.back();
    for (const ir::Field* part : base->type->fields) {
      operands.push_back(ir::member(base, part));
      fields.push_back(part);
    }
  }
  ExprPtr whole = construct(built, std::move(operands), std::move(fields), '{' + pattern + '}');
  if (llvm::none_of(all, reads_members)) return whole;
  const ExprPtr object = spill(whole, ir::snake_case(built->name));
  const llvm::SaveAndRestore<ExprPtr> self(this_, ir::address_of(object));
  for (std::size_t i = bases; i < all.size(); ++i) {
    if (reads_members(all[i])) initialize(ir::member(object, field_at(i)), all[i]);
  }
  return ir::moved(object);
}

void Body::check_destructor(const Expr* object) {
  const ir::Type* built = type(object);
  if (!built->has_destructor || built->obstacle.empty()) return;
  refuse(object, "a function with a '" + built->spelling + "': " + built->obstacle,
         "do that work in a function that is called explicitly");
}

ExprPtr Body::closure(const LambdaExpr* source) {
  const ir::Type* built = type(source);
  std::vector<const FieldDecl*> decls(source->getLambdaClass()->field_begin(),
                                      source->getLambdaClass()->field_end());
  const std::vector<ExprPtr> captures = in_order(decls.size(), [&](std::size_t i) {
    const Expr* init = source->capture_init_begin()[i];
    const bool by_address = decls[i]->getType()->isReferenceType() && ir::is_pointer(built->fields[i]->type);
    ExprPtr captured = by_address ? ir::address_of(as_place(operand(init))) : operand(init);
    if (!ir::is_c_array(captured->type)) return captured;
    std::vector<ExprPtr> items;
    items.reserve(captured->type->length);
    for (std::size_t k = 0; k < captured->type->length; ++k)
      items.push_back(ir::element(captured, ir::integer(k)));
    return construct(captured->type, std::move(items));
  });
  // Library code may call it without this function ever doing so.
  if (const FunctionTemplateDecl* pattern = source->getDependentCallOperator()) {
    const std::vector<const FunctionDecl*> instances(pattern->spec_begin(), pattern->spec_end());
    for (const FunctionDecl* instance : instances) unit_.function(instance);
  } else {
    unit_.function(source->getCallOperator());
  }
  return construct(built, captures, built->fields);
}

ExprPtr Body::allocate(const ir::Type* pointer, std::vector<ExprPtr> operands, const std::string& pattern) {
  return unknown(
      {.name = "memory", .display = "new", .result = pointer, .allocates = true, .is_ignored = true}, pattern,
      std::move(operands));
}

ExprPtr Body::release(const ExprPtr& pointer, const std::string& pattern) {
  return unknown({.name = "release", .display = "delete", .is_constant = true, .frees = true}, pattern,
                 {pointer});
}

ExprPtr Body::allocation(const CXXNewExpr* source) {
  if (source->getNumPlacementArgs() > 0 &&
      library_class(source->getPlacementArg(0)->getType()) != "nothrow_t")
    return as_text(source, "placement new", "use a plain 'new' or a variable");
  if (isa_and_nonnull<CXXMethodDecl>(source->getOperatorNew()) && !in_system_header(source->getOperatorNew()))
    return as_text(source, "a class's own 'operator new'", "use the global one, or a variable");
  const ir::Type* pointer = type(source);
  const std::string spelled = (source->getNumPlacementArgs() > 0 ? "new (std::nothrow) " : "new ") +
                              ir::escape_pattern(unit_.spelling.type(source->getAllocatedType()));
  const Expr* init = source->getInitializer();
  const auto* built = dyn_cast_or_null<CXXConstructExpr>(init);
  if (built != nullptr) check_destructor(built);
  if (source->isArray()) {
    const ExprPtr count = ir::without_conversions(operand(*source->getArraySize()));
    const auto* list = dyn_cast_or_null<InitListExpr>(init);
    const bool is_inert = built == nullptr || built->getConstructor()->isTrivial() ||
                          !ir::holds_real_pointers(pointer->element);
    if (!is_inert)
      return as_text(source, "an array of objects with a constructor", "use a std::vector and push_back");
    const std::size_t bounds = spelled.find('[');
    const std::string pattern =
        spelled.substr(0, bounds) + '[' + ir::hole(Hole::kValue, 0) + ']' +
        (bounds == std::string::npos ? "" : spelled.substr(bounds)) +
        (source->hasInitializer() && (built == nullptr || built->requiresZeroInitialization()) ? "()" : "");
    ExprPtr memory = allocate(pointer, {count}, pattern);
    if (list == nullptr || list->getNumInits() == 0) return memory;
    memory = spill(memory);
    for (unsigned i = 0; i < list->getNumInits(); ++i)
      initialize(ir::deref(ir::offset(memory, i)), list->getInit(i));
    return memory;
  }
  const bool is_copy = built != nullptr && built->getConstructor()->isCopyOrMoveConstructor() &&
                       is_memberwise(built->getConstructor());
  if (built != nullptr && !is_copy && !in_system_header(built->getConstructor()) &&
      !built->getConstructor()->isTrivial()) {
    const auto create = [&](std::vector<ExprPtr> operands, const std::string& arguments) {
      operands.insert(operands.begin(), ir::integer(1));
      return spill(allocate(pointer, std::move(operands), spelled + arguments));
    };
    return build(built, create, 1);
  }
  if (init == nullptr) return allocate(pointer, {ir::integer(1)}, spelled);
  const ExprPtr start = operand(init);
  if (!unit_.ast.getBaseElementType(source->getAllocatedType()).isTriviallyCopyableType(unit_.ast) &&
      pointer->element->is_default_constructible && ir::is_record(pointer->element) &&
      pointer->element->starts_at_zero) {
    // It may not be possible to copy the value.
    const ExprPtr memory = spill(allocate(pointer, {ir::integer(1)}, spelled + "()"));
    emit(ir::assign(ir::deref(memory), start));
    return memory;
  }
  const ExprPtr memory = spill(allocate(pointer, {ir::integer(1), without_move(start)},
                                        spelled + '(' + ir::hole(Hole::kValue, 1) + ')'));
  if (ir::reaches_reals(pointer->element) || ir::holds_pointers(pointer->element))
    emit(ir::assign(ir::deref(memory), start));
  return memory;
}

}  // namespace adtool::frontend
