// Lowers what creates and destroys objects: initialiser lists, constructors, lambdas, `new` and `delete`.
#include <utility>

#include "adtool/ir/text.h"
#include "frontend/body.h"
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
  return given != nullptr && given->getExpr()->isEvaluatable(ast);
}

std::size_t written_arguments(const CXXConstructExpr* source) {
  return llvm::count_if(source->arguments(),
                        [](const Expr* argument) { return !argument->isDefaultArgument(); });
}

std::string argument_list(const ir::Function& constructor, const std::vector<ExprPtr>& arguments,
                          std::size_t count, bool is_braced, std::size_t first_hole = 0) {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) {
    const ir::Variable* parameter = constructor.parameters[i + 1];
    std::string given = ir::hole(parameter->is_reference ? Hole::kPointee : Hole::kValue, first_hole + i);
    if (parameter->is_rvalue_reference && ir::is_place(ir::deref(arguments[i]))) {
      // The second construction needs the argument whole.
      given = ir::concat(constructor.has_body ? "ad::copy(" : "std::move(", given, ')');
    }
    list += (i > 0 ? ", " : "") + given;
  }
  return is_braced ? '{' + list + '}' : '(' + list + ')';
}

ExprPtr without_move(const ExprPtr& value) {
  return value->kind == ExprKind::kMove ? value->operands[0] : value;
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
  if (llvm::any_of(values,
                   [](const Expr* value) { return isa<CXXDefaultInitExpr>(value) && uses_this(value); })) {
    return as_text(source, "a default member initialiser that reads other members",
                   "give that member a value here");
  }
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
  return construct(built, std::move(operands), std::move(fields), '{' + pattern + '}');
}

// A constructor that only stores its arguments and constants is as good as an aggregate's braces.
ExprPtr Body::simple_construction(const CXXConstructExpr* source) {
  const auto* constructor = dyn_cast_or_null<CXXConstructorDecl>(source->getConstructor()->getDefinition());
  if (constructor == nullptr || !constructor->hasTrivialBody() || constructor->isVariadic()) return nullptr;
  std::vector<const ir::Field*> fields(source->getNumArgs());
  for (const CXXCtorInitializer* initializer : constructor->inits()) {
    const Expr* init = initializer->getInit();
    const auto* name = dyn_cast<DeclRefExpr>(init->IgnoreUnlessSpelledInSource());
    const auto* parameter = name != nullptr ? dyn_cast<ParmVarDecl>(name->getDecl()) : nullptr;
    const auto* nested = dyn_cast<CXXConstructExpr>(init);
    const bool is_empty =
        nested != nullptr && nested->getNumArgs() == 0 &&
        (nested->getConstructor()->isTrivial() || in_system_header(nested->getConstructor()) ||
         (!initializer->isDelegatingInitializer() && nested->getConstructor()->isDefaulted() &&
          nested->getType()->getAsCXXRecordDecl()->field_empty()));
    if (parameter == nullptr &&
        (is_empty ||
         (!init->isValueDependent() && !init->getType()->isPointerType() && init->isEvaluatable(unit_.ast))))
      continue;
    const FieldDecl* member = initializer->getMember();
    if (parameter == nullptr || member == nullptr || fields[parameter->getFunctionScopeIndex()] != nullptr)
      return nullptr;
    const QualType given = parameter->getType();
    const bool is_same =
        member->getType()->isReferenceType()
            ? given->isLValueReferenceType() &&
                  unit_.ast.hasSameUnqualifiedType(given->getPointeeType(),
                                                   member->getType()->getPointeeType())
            : unit_.ast.hasSameUnqualifiedType(given.getNonReferenceType(), member->getType());
    if (!is_same || given->isRValueReferenceType() ||
        (nested != nullptr && !is_memberwise(nested->getConstructor())))
      return nullptr;
    fields[parameter->getFunctionScopeIndex()] = unit_.field(member);
  }
  std::string list;
  const std::vector<ExprPtr> operands = in_order(source->getNumArgs(), [&](std::size_t i) {
    const bool by_address = fields[i] != nullptr && fields[i]->is_reference;
    if (i < written_arguments(source))
      list += (i > 0 ? ", " : "") + ir::hole(by_address ? Hole::kPointee : Hole::kValue, i);
    return by_address ? address(source->getArg(i)) : operand(source->getArg(i));
  });
  return construct(type(source), operands, std::move(fields), list.empty() ? "{}" : '(' + list + ')');
}

ExprPtr Body::construction(const CXXConstructExpr* source) {
  const CXXConstructorDecl* constructor = source->getConstructor();
  const ir::Type* built = type(source);
  if (constructor->isCopyOrMoveConstructor() && is_memberwise(constructor)) {
    const ExprPtr original = load(operand(source->getArg(0)));
    if (original->type != built && ir::is_record(built))
      return ir::deref(ir::convert(ir::pointer_to(built, true), ir::address_of(as_place(original))));
    return constructor->isMoveConstructor() ? ir::moved(original) : without_move(original);
  }
  if (source->getNumArgs() == 0 &&
      (constructor->isTrivial() || (in_system_header(constructor) && built->kind != ir::TypeKind::kOpaque))) {
    return ir::is_pointer(built) ? ir::literal(built, "nullptr") : construct(built, {});
  }
  if (ExprPtr known = library_construction(source)) return known;
  if (ir::is_c_array(built)) {
    const auto* definition = dyn_cast_or_null<CXXConstructorDecl>(constructor->getDefinition());
    const bool is_inert =
        definition != nullptr && definition->hasTrivialBody() && !ir::holds_real_pointers(built);
    if (!is_inert)
      refuse(source, "an array of objects with a constructor", "use a std::vector and push_back");
    return construct(built, {});
  }
  const ir::Function* body = unit_.function(constructor);
  if (ir::is_record(built) && body->has_body) {
    if (ExprPtr simple = simple_construction(source)) return simple;
  }

  std::vector<ExprPtr> arguments = pass(*body, {source->getArgs(), source->getNumArgs()}, false);
  const std::string pattern =
      ir::escape_pattern(built->spelling) +
      argument_list(*body, arguments, written_arguments(source),
                    source->isListInitialization() && !source->isStdInitListInitialization());
  const bool is_rerun = body->has_body && ir::is_record(built);
  ir::Function real{.name = ir::snake_case(built->name),
                    .display = "the construction of a '" + built->spelling + '\'',
                    .parameters = {body->parameters.begin() + 1, body->parameters.end()},
                    .result = built,
                    .is_pure = !body->has_body && built->is_trivial && in_system_header(constructor),
                    .is_constant = body->is_constant,
                    .touches_globals = !in_system_header(constructor) && !is_rerun,
                    .is_ignored = is_rerun,
                    .obstacle = built->obstacle.empty() ? "its constructor is not visible" : built->obstacle,
                    .advice = "keep differentiable values in numbers, tensors, structs, arrays and vectors"};
  real.is_cheap = real.is_pure;
  real.is_seeded = body->is_seeded;
  if (!is_rerun)
    return located(unknown(std::move(real), pattern, std::move(arguments)), source->getLocation());
  std::vector<ExprPtr> copies;
  std::ranges::transform(arguments, std::back_inserter(copies), without_move);
  const ExprPtr object =
      spill(unknown(std::move(real), pattern, std::move(copies)), ir::snake_case(built->name));
  arguments.insert(arguments.begin(), ir::address_of(object));
  emit(ir::evaluate(located(ir::call(body, std::move(arguments)), source->getLocation())));
  return ir::moved(object);
}

void Body::check_destructor(const Expr* object) {
  const ir::Type* built = type(object);
  if (!built->has_destructor || built->obstacle.empty()) return;
  refuse(object, "a function with a '" + built->spelling + "': " + built->obstacle,
         "do that work in a function that is called explicitly");
}

// When a constructor's body runs again, `member = new T[n]` keeps the memory that the member already has.
ExprPtr Body::adopt(const ExprPtr& member, const Expr* source) {
  const auto* made = dyn_cast<CXXNewExpr>(source->IgnoreImplicit());
  const bool is_own = function_.is_constructor && member->field != nullptr &&
                      ir::equal(member->operands[0], ir::deref(this_));
  if (!is_own || made == nullptr || !made->isArray() || !made->getAllocatedType()->isArithmeticType() ||
      made->getNumPlacementArgs() > 0)
    return nullptr;
  const auto* list = dyn_cast_or_null<InitListExpr>(made->getInitializer());
  if (list != nullptr && list->getNumInits() > 0) return nullptr;
  const ExprPtr count = ir::without_conversions(operand(*made->getArraySize()));
  const ExprPtr memory = spill(allocate(member->type, {count, member}, ir::hole(Hole::kValue, 1)));
  const_cast<ir::Function*>(block_->back().value->callee)->name = "adopted";
  if (made->hasInitializer())
    repeat(count, [&](const ExprPtr& i) {
      emit(ir::assign(ir::deref(ir::offset(memory, i)), ir::zero(member->type->element)));
    });
  return memory;
}

// Gives an object that already exists the value that `source` would have built it with.
void Body::initialize(const ExprPtr& place, const Expr* source) {
  const auto* built = dyn_cast<CXXConstructExpr>(source->IgnoreImplicit());
  const CXXConstructorDecl* constructor = built != nullptr ? built->getConstructor() : nullptr;
  if (constructor != nullptr && constructor->isTrivial() && built->getNumArgs() == 0 &&
      !built->requiresZeroInitialization())
    return;
  const bool is_copy =
      constructor != nullptr && constructor->isCopyOrMoveConstructor() && is_memberwise(constructor);
  if (constructor != nullptr && !is_copy && !constructor->isTrivial() && !in_system_header(constructor) &&
      ir::is_record(place->type)) {
    const ir::Function* body = unit_.function(constructor);
    std::vector<ExprPtr> arguments = pass(*body, {built->getArgs(), built->getNumArgs()}, false);
    arguments.insert(arguments.begin(), ir::address_of(place));
    emit(ir::evaluate(located(ir::call(body, std::move(arguments)), built->getLocation())));
    return;
  }
  ExprPtr start = adopt(place, source);
  if (!start) start = value(source);
  if (start->kind == ExprKind::kConstruct && ir::is_c_array(start->type) && !start->operands.empty()) {
    copy(place, spill(start));
  } else {
    copy(place, start);
  }
}

void Body::constructor_prologue(const CXXConstructorDecl* constructor) {
  const ExprPtr self = ir::deref(this_);
  for (const CXXCtorInitializer* initializer : constructor->inits()) {
    if (initializer->isWritten()) set_origin(initializer->getSourceRange());
    const Expr* init = initializer->getInit();
    if (!initializer->isAnyMemberInitializer()) {
      initialize(ir::deref(ir::convert(ir::pointer_to(type(init)), this_)), init);
      continue;
    }
    const ir::Field* field =
        initializer->getMember() != nullptr ? unit_.field(initializer->getMember()) : nullptr;
    if (field == nullptr) {
      discard(init);
    } else if (field->is_reference) {
      emit(ir::assign(ir::member(self, field), address(init)));
    } else {
      initialize(ir::member(self, field), init);
    }
  }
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
  if (source->getNumPlacementArgs() > 0)
    return as_text(source, "placement new", "use a plain 'new' or a variable");
  const ir::Type* pointer = type(source);
  const std::string spelled = "new " + ir::escape_pattern(unit_.spelling.type(source->getAllocatedType()));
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
    const ir::Function* body = unit_.function(built->getConstructor());
    std::vector<ExprPtr> arguments = pass(*body, {built->getArgs(), built->getNumArgs()}, false);
    std::vector<ExprPtr> operands = {ir::integer(1)};
    std::ranges::transform(arguments, std::back_inserter(operands), without_move);
    const ExprPtr memory = spill(allocate(
        pointer, operands, spelled + argument_list(*body, arguments, written_arguments(built), false, 1)));
    arguments.insert(arguments.begin(), memory);
    emit(ir::evaluate(located(ir::call(body, std::move(arguments)), built->getLocation())));
    return memory;
  }
  if (init == nullptr) return allocate(pointer, {ir::integer(1)}, spelled);
  const ExprPtr start = operand(init);
  const ExprPtr memory = spill(allocate(pointer, {ir::integer(1), without_move(start)},
                                        spelled + '(' + ir::hole(Hole::kValue, 1) + ')'));
  if (ir::reaches_reals(pointer->element) || ir::holds_pointers(pointer->element))
    emit(ir::assign(ir::deref(memory), start));
  return memory;
}

}  // namespace adtool::frontend
