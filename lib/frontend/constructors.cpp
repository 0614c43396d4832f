// Lowers the use of a constructor. C++ builds the object, and then the constructor's body runs on it again,
// as a function that can be differentiated.
#include <utility>

#include "adtool/ir/text.h"
#include "frontend/body.h"
#include "frontend/copies.h"
#include "frontend/generated_code.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;

namespace {

std::size_t written_arguments(const CXXConstructExpr* source, const std::vector<ExprPtr>& lowered) {
  return count_written({source->getArgs(), source->getNumArgs()}, lowered);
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

// Whether the place is a local one, or in the very object that one of `owners` points to.
bool is_within(const ExprPtr& place, llvm::ArrayRef<const ir::Variable*> owners) {
  if (place->kind == ExprKind::kVariable) return place->variable->storage != ir::Storage::kGlobal;
  if (place->kind != ExprKind::kDeref) return !ir::is_place(place) || is_within(place->operands[0], owners);
  ExprPtr pointer = place->operands[0];
  while (pointer->kind == ExprKind::kBinary || pointer->kind == ExprKind::kCast)
    pointer = pointer->operands[0];
  return pointer->kind == ExprKind::kAddressOf ? is_within(pointer->operands[0], owners)
                                               : llvm::is_contained(owners, pointer->variable);
}

// Whether the function only writes what `owners` point to, so that it does no harm to run it twice.
bool can_run_twice(const ir::Function& function, llvm::ArrayRef<const ir::Variable*> owners, int depth = 0) {
  constexpr int kDeepestCall = 8;
  bool is_harmless = depth < kDeepestCall;
  const auto check_call = [&](const ExprPtr& call) {
    const ir::Function* callee = call->callee;
    if (!is_harmless || !ir::is_call(call) || callee->is_pure || callee->is_ignored ||
        callee->name == "assert")
      return;
    is_harmless = callee->has_body && can_run_twice(*callee, callee->parameters, depth + 1) &&
                  llvm::all_of(call->operands, [&](const ExprPtr& operand) {
                    return !ir::is_pointer(operand->type) || operand->type->const_element ||
                           !operand->type->wrapper.empty() || is_within(ir::deref(operand), owners);
                  });
  };
  ir::for_each_statement(function.body, [&](const ir::Statement& statement) {
    if (statement.target && statement.kind != ir::StatementKind::kLoop)
      is_harmless = is_harmless && is_within(statement.target, owners);
    if (statement.kind == ir::StatementKind::kSwap)
      is_harmless = is_harmless && is_within(statement.value, owners);
    ir::for_each_node(statement.value, check_call);
  });
  return is_harmless;
}

// Whether zero bytes are an object of the class, for the body of a constructor to fill.
bool has_blank(const CXXRecordDecl* record) {
  const auto is_assignable = [](const FieldDecl* f) { return !f->getType()->isReferenceType(); };
  return record->isTriviallyCopyable() && llvm::all_of(record->fields(), is_assignable);
}

bool is_move_only(QualType type) {
  const CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  if (record == nullptr || type->isLValueReferenceType()) return false;
  return library_class(type) == "unique_ptr" ||
         (library_class(type) == "vector" && is_move_only(type_argument(type)));
}

// Whether the constructor does nothing with the parameter but hand it to a member, which it leaves alone.
bool only_stores(const CXXConstructorDecl* constructor, unsigned index) {
  const ParmVarDecl* parameter = constructor->getParamDecl(index);
  std::vector<const ValueDecl*> watched = {parameter};
  const auto is_use = [&](const Stmt* node) {
    const auto* name = dyn_cast<DeclRefExpr>(node);
    const auto* member = dyn_cast<MemberExpr>(node);
    return (name != nullptr && llvm::is_contained(watched, name->getDecl())) ||
           (member != nullptr && (isa<CXXMethodDecl>(member->getMemberDecl()) ||
                                  llvm::is_contained(watched, member->getMemberDecl())));
  };
  for (const CXXCtorInitializer* initializer : constructor->inits()) {
    if (!any_child(initializer->getInit(), is_use)) continue;
    const auto* built = dyn_cast<CXXConstructExpr>(initializer->getInit()->IgnoreImplicit());
    const auto* moved = built != nullptr && built->getNumArgs() == 1
                            ? dyn_cast<CallExpr>(built->getArg(0)->IgnoreImplicit())
                            : nullptr;
    if (watched.size() > 1 || !initializer->isMemberInitializer() || moved == nullptr ||
        !moved->isCallToStdMove())
      return false;
    watched.push_back(initializer->getMember());
  }
  return !any_child(constructor->getBody(), is_use);
}

}  // namespace

// A constructor that only stores its arguments and constants is as good as an aggregate's braces.
ExprPtr Body::simple_construction(const CXXConstructExpr* source) {
  const auto* constructor = dyn_cast_or_null<CXXConstructorDecl>(source->getConstructor()->getDefinition());
  if (constructor == nullptr || !constructor->hasTrivialBody() || constructor->isVariadic() ||
      constructor->isInheritingConstructor() || constructor->getAccess() != AS_public)
    return nullptr;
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
        (is_empty || (!init->isValueDependent() && !init->getType()->isPointerType() &&
                      !unit_.may_hide_lambda(init->getType()) && init->isEvaluatable(unit_.ast))))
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
  const auto is_by_address = [&](std::size_t i) { return fields[i] != nullptr && fields[i]->is_reference; };
  const std::vector<ExprPtr> operands = in_order(source->getNumArgs(), [&](std::size_t i) {
    return is_by_address(i) ? address(source->getArg(i)) : operand(source->getArg(i));
  });
  std::string list;
  for (std::size_t i = 0; i < written_arguments(source, operands); ++i)
    list += (i > 0 ? ", " : "") + ir::hole(is_by_address(i) ? Hole::kPointee : Hole::kValue, i);
  return construct(type(source), operands, std::move(fields), list.empty() ? "{}" : '(' + list + ')');
}

ExprPtr Body::construction(const CXXConstructExpr* source) {
  const CXXConstructorDecl* constructor = source->getConstructor();
  const ir::Type* built = type(source);
  if (constructor->isCopyOrMoveConstructor() && is_memberwise(constructor)) {
    const ExprPtr original = sliced(load(operand(source->getArg(0))));
    if (original->type != built && ir::is_record(built))
      return ir::deref(ir::convert(ir::pointer_to(built, true), ir::address_of(as_place(original))));
    return constructor->isMoveConstructor()    ? ir::moved(original)
           : original->kind == ExprKind::kMove ? original->operands[0]
                                               : original;
  }
  if (source->getNumArgs() == 0 &&
      (constructor->isTrivial() || is_redefined(constructor->getParent()) ||
       (in_system_header(constructor) && built->kind != ir::TypeKind::kOpaque))) {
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
  const std::string spelled = ir::escape_pattern(built->spelling);
  if (is_rerun) {
    const auto create = [&](std::vector<ExprPtr> operands, const std::string& arguments) {
      real.parameters.resize(std::min(real.parameters.size(), operands.size()));
      return ir::address_of(spill(unknown(real, spelled + arguments, std::move(operands)), real.name));
    };
    return ir::moved(ir::deref(build(source, create, 0)));
  }
  std::vector<ExprPtr> arguments = pass(*body, {source->getArgs(), source->getNumArgs()}, false);
  const bool is_braced = source->isListInitialization() && !source->isStdInitListInitialization();
  const std::string pattern =
      spelled + argument_list(*body, arguments, written_arguments(source, arguments), is_braced);
  return located(unknown(std::move(real), pattern, std::move(arguments)), source->getLocation());
}

const ir::Function* Body::constructor_body(const CXXConstructorDecl* constructor) {
  const bool is_only_run = isa<CXXConstructorDecl>(decl_) && !function_.is_constructor;
  return is_only_run ? unit_.builder(constructor) : unit_.function(constructor);
}

ExprPtr Body::build(const CXXConstructExpr* source,
                    const std::function<ExprPtr(std::vector<ExprPtr>, const std::string&)>& create,
                    std::size_t first_hole) {
  const CXXConstructorDecl* constructor = source->getConstructor();
  const CXXRecordDecl* record = constructor->getParent();
  const ir::Function* body = unit_.function(constructor);
  std::vector<ExprPtr> arguments = pass(*body, {source->getArgs(), source->getNumArgs()}, false);
  std::vector<ExprPtr> copies;
  std::ranges::transform(arguments, std::back_inserter(copies), without_move);
  const bool is_braced = source->isListInitialization() && !source->isStdInitListInitialization();
  std::string pattern =
      argument_list(*body, arguments, written_arguments(source, arguments), is_braced, first_hole);

  const auto* definition = dyn_cast_or_null<CXXConstructorDecl>(constructor->getDefinition());
  const bool is_repeatable =
      !body->has_body || can_run_twice(*body, llvm::ArrayRef(body->parameters).take_front());
  // Then the body is all that builds the object, and runs whether or not a derivative reaches it.
  bool must_run = body->has_body && unit_.may_hide_lambda(source->getType());
  if (body->has_body && has_blank(record) &&
      (must_run || !is_repeatable || constructor->getAccess() != AS_public)) {
    copies.clear();
    pattern = "(ad::detail::blank<" + ir::escape_pattern(type(source)->spelling) + ">())";
    must_run = true;
  } else if (definition != nullptr) {
    for (unsigned i = 0; i < source->getNumArgs(); ++i) {
      const QualType given = definition->getParamDecl(i)->getType();
      if (!is_move_only(given) || !only_stores(definition, i)) continue;
      const ExprPtr empty = construct(unit_.type(given.getNonReferenceType()), {});
      copies[i] = given->isReferenceType() ? ir::address_of(empty) : empty;
      must_run = true;
    }
    pattern = argument_list(*body, copies, written_arguments(source, arguments), is_braced, first_hole);
    if (must_run && !is_repeatable) {
      refuse(source, body->display + ": it does more than set the object's members",
             "move its other effects into a method or a function that builds the object");
    }
  }
  const ExprPtr object = create(std::move(copies), pattern);
  arguments.insert(arguments.begin(), object);
  emit(ir::evaluate(located(ir::call(must_run ? unit_.builder(constructor) : body, std::move(arguments)),
                            source->getLocation())));
  return object;
}

// When a constructor's body runs again, `member = new T[n]` keeps the memory that the member already has.
ExprPtr Body::adopt(const ExprPtr& member, const Expr* source) {
  const auto* made = dyn_cast<CXXNewExpr>(source->IgnoreImplicit());
  const bool is_own = function_.is_constructor && member->field != nullptr &&
                      ir::equal(member->operands[0], ir::deref(this_));
  if (!is_own || !source->getType()->isPointerType() || !ir::is_pointer(member->type) ||
      !member->type->wrapper.empty())
    return nullptr;
  ExprPtr count;
  bool is_zeroed = false;
  if (made != nullptr) {
    const auto* list = dyn_cast_or_null<InitListExpr>(made->getInitializer());
    if (!made->isArray() || !made->getAllocatedType()->isArithmeticType() ||
        made->getNumPlacementArgs() > 0 || (list != nullptr && list->getNumInits() > 0))
      return nullptr;
    count = ir::without_conversions(operand(*made->getArraySize()));
    is_zeroed = made->hasInitializer();
  } else {
    const auto* typed = dyn_cast<ExplicitCastExpr>(source->IgnoreImplicit());
    const ExprPtr request = typed != nullptr && source->getType()->getPointeeType()->isArithmeticType()
                                ? typed_allocation(typed)
                                : nullptr;
    if (!request) return nullptr;
    count = request->operands[0];
    is_zeroed = request->text.find("calloc") != std::string::npos;
  }
  const ExprPtr memory = spill(allocate(member->type, {count, member}, ir::hole(Hole::kValue, 1)));
  const_cast<ir::Function*>(block_->back().value->callee)->name = "adopted";
  if (is_zeroed)
    repeat(count, [&](const ExprPtr& i) {
      emit(ir::assign(ir::deref(ir::offset(memory, i)), ir::zero(member->type->element)));
    });
  return memory;
}

// Gives an object that already exists the value that `source` would have built it with.
void Body::initialize(const ExprPtr& place, const Expr* source) {
  if (const auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(source->IgnoreImplicit())) {
    std::vector<ExprPtr> arguments = {ir::address_of(place)};
    for (const ir::Variable* parameter : llvm::drop_begin(function_.parameters))
      arguments.push_back(ir::use(parameter));
    emit(ir::evaluate(located(ir::call(constructor_body(inherited->getConstructor()), std::move(arguments)),
                              inherited->getLocation())));
    return;
  }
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
    emit(ir::evaluate(
        located(ir::call(constructor_body(constructor), std::move(arguments)), built->getLocation())));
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
      const auto is_hidden = [&](const CXXBaseSpecifier& base) {
        return unit_.type(base.getType()) == type(init) && base.getAccessSpecifier() != AS_public;
      };
      const ir::Type* part = ir::pointer_to(type(init));
      const bool needs_cast = llvm::any_of(constructor->getParent()->bases(), is_hidden);
      initialize(
          ir::deref(needs_cast ? ir::cast("ad::detail::to_base", part, this_) : ir::convert(part, this_)),
          init);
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

}  // namespace adtool::frontend
