// Lowers C++ types.
#include <set>

#include "adtool/ir/text.h"
#include "frontend/copies.h"
#include "frontend/generated_code.h"
#include "frontend/local_classes.h"
#include "frontend/marks.h"
#include "frontend/nesting.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;
using ir::TypeKind;

namespace {

bool any_part(QualType type, const std::function<bool(QualType)>& test, bool follows_pointers,
              std::set<const void*>& seen) {
  type = type.getCanonicalType();
  if (!seen.insert(type.getTypePtr()).second) return false;
  if (test(type)) return true;
  const auto look_at = [&](QualType part) { return any_part(part, test, follows_pointers, seen); };
  if (type->isPointerType() || type->isReferenceType())
    return follows_pointers && look_at(type->getPointeeType());
  if (type->isArrayType()) return look_at(type->getAsArrayTypeUnsafe()->getElementType());
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr) return false;
  if (const llvm::StringRef name = library_class(type); !name.empty()) {
    const std::function<bool(const TemplateArgument&)> has = [&](const TemplateArgument& argument) {
      if (argument.getKind() == TemplateArgument::Pack) return llvm::any_of(argument.pack_elements(), has);
      return argument.getKind() == TemplateArgument::Type && look_at(argument.getAsType());
    };
    const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
    const bool is_pointer = name.ends_with("_ptr") || name == "span";
    return instance != nullptr && (follows_pointers || !is_pointer) &&
           llvm::any_of(instance->getTemplateArgs().asArray(), has);
  }
  return record->hasDefinition() &&
         (llvm::any_of(record->fields(), [&](auto* field) { return look_at(field->getType()); }) ||
          llvm::any_of(record->bases(), [&](auto& base) { return look_at(base.getType()); }));
}

bool hides_reals(QualType type) {
  return leads_to(type, [](QualType part) {
    const CXXRecordDecl* record = part->getAsCXXRecordDecl();
    return part->isRealFloatingType() || part->isAnyComplexType() || part->isVectorType() ||
           (record != nullptr && (record->getName() == "__half" || record->getName() == "__nv_bfloat16")) ||
           library_class(part) == "function" || library_class(part) == "any" ||
           (record != nullptr && has_mark(record, "ad.handle"));
  });
}

// A cudaStream_t is a name for a queue, and no way to memory.
bool is_stream(QualType type) {
  const CXXRecordDecl* record = type->isPointerType() ? type->getPointeeCXXRecordDecl() : nullptr;
  return record != nullptr && record->getName() == "CUstream_st";
}

// Why the fields of a class cannot be followed one by one.
std::string layout_obstacle(const CXXRecordDecl* record) {
  if (record->isUnion()) return "it is a union";
  if (record->getNumVBases() > 0) return "it has a virtual base";
  if (llvm::any_of(record->fields(), [](const FieldDecl* f) { return f->isAnonymousStructOrUnion(); })) {
    return "it has an anonymous struct or union";
  }
  const auto is_endless = [&](const FieldDecl* f) { return embeds(f->getType(), type_of(record)); };
  if (llvm::any_of(record->fields(), is_endless)) return "it holds a container of its own type";
  if (in_system_header(record) && !record->isAggregate() && !record->isEmpty() &&
      !record->getDeclContext()->isFunctionOrMethod()) {
    return "it is a library class that adtool does not know";
  }
  return "";
}

bool is_own_member(const Expr* expr) {
  const auto* member = dyn_cast<MemberExpr>(expr->IgnoreParenImpCasts());
  return member != nullptr && isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts()) &&
         !member->getMemberDecl()->getType()->isReferenceType();
}

// Destructors are not lowered, so one that writes to other objects would change them unseen.
bool destructor_writes_elsewhere(const Stmt* body) {
  return any_child(body, [](const Stmt* node) {
    const Expr* written = nullptr;
    if (const auto* op = dyn_cast<BinaryOperator>(node); op != nullptr && op->isAssignmentOp()) {
      written = op->getLHS();
    } else if (const auto* step = dyn_cast<UnaryOperator>(node); step && step->isIncrementDecrementOp()) {
      written = step->getSubExpr();
    } else if (const auto* call = dyn_cast<CallExpr>(node)) {
      const FunctionDecl* callee = call->getDirectCallee();
      if (callee == nullptr || !is_library(callee)) return true;
      const auto* method = dyn_cast<CXXMemberCallExpr>(call);
      if (method != nullptr && !method->getMethodDecl()->isConst())
        written = method->getImplicitObjectArgument();
      if (const auto* op = dyn_cast<CXXOperatorCallExpr>(call); op && op->isAssignmentOp())
        written = op->getArg(0);
    }
    if (written == nullptr || is_own_member(written)) return false;
    const auto* name = dyn_cast<DeclRefExpr>(written->IgnoreParenImpCasts());
    const auto* variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    return variable == nullptr || !variable->hasLocalStorage() || variable->getType()->isReferenceType();
  });
}

bool is_default_constructible(Sema& sema, const CXXRecordDecl* record) {
  const CXXConstructorDecl* constructor = sema.LookupDefaultConstructor(const_cast<CXXRecordDecl*>(record));
  return constructor != nullptr && !constructor->isDeleted() && constructor->getAccess() == AS_public &&
         !record->isAbstract();
}

// Whether every part of the record can hold its own adjoint. A pointee may still lack its fields, so `source`
// answers for it.
bool parts_are_plain(const ir::Type* type, QualType source) {
  if (ir::is_pointer(type)) return !ir::reaches_reals(type) && !hides_reals(source);
  if (ir::is_sequence(type)) return parts_are_plain(type->element, source);
  return type->is_plain;
}

}  // namespace

bool leads_to(QualType type, const std::function<bool(QualType)>& test) {
  std::set<const void*> seen;
  return any_part(type, test, true, seen);
}

bool embeds(QualType type, QualType part) {
  std::set<const void*> seen;
  return any_part(
      type, [&](QualType each) { return each.getTypePtr() == part.getCanonicalType().getTypePtr(); }, false,
      seen);
}

QualType type_argument(QualType type, unsigned index) {
  const auto* record =
      cast<ClassTemplateSpecializationDecl>(type.getNonReferenceType()->getAsCXXRecordDecl());
  return record->getTemplateArgs()[index].getAsType();
}

ir::Type Unit::describe_type(QualType type) {
  const bool is_sized = !type->isIncompleteType() && type->isConstantSizeType() && !type->isFunctionType();
  ir::Type lowered{
      .spelling = spelling.type(type),
      .global_spelling = spelling.type(type, Seen::kFromGlobalScope),
      .name = "value",
      .bytes = is_sized ? static_cast<std::size_t>(ast.getTypeSizeInChars(type).getQuantity()) : 0,
      .is_unsigned = type->isUnsignedIntegerOrEnumerationType(),
      .is_enumeration = type->isEnumeralType(),
      .is_trivial = is_sized && type.isTriviallyCopyableType(ast)};
  if (const TagDecl* tag = type->getAsTagDecl()) {
    lowered.is_in_source = ast.getSourceManager().isInMainFile(tag->getLocation());
  }
  if (type->isRealFloatingType()) lowered.kind = TypeKind::kReal;
  if (type->isIntegralOrEnumerationType() || type->isFunctionPointerType() || type->isMemberPointerType() ||
      type->isNullPtrType() || is_stream(type)) {
    lowered.kind = TypeKind::kDiscrete;
  }
  if (is_stream(type) && ast.getLangOpts().CUDA) lowered.spelling = "cudaStream_t";
  return lowered;
}

const ir::Type* Unit::type(QualType type) {
  type = type.getCanonicalType();
  if (type->isFunctionType()) type = ast.getPointerType(type);
  if (type->isReferenceType() ||
      (type->isPointerType() && !type->isFunctionPointerType() && !is_stream(type))) {
    const QualType pointee = type->getPointeeType();
    if (pointee->isFunctionType()) return this->type(pointee);
    return ir::pointer_to(this->type(pointee), ast.getBaseElementType(pointee).isConstQualified());
  }
  Qualifiers ignored;
  type = ast.getUnqualifiedArrayType(type, ignored).getCanonicalType();
  if (type->isVoidType()) return ir::void_type();
  if (type == ast.BoolTy) return ir::bool_type();
  if (type == ast.IntTy) return ir::int_type();
  if (type == ast.FloatTy) return ir::float_type();
  if (type == ast.DoubleTy) return ir::double_type();
  if (ast.hasSameType(type, ast.getSizeType())) return ir::size_type();
  const llvm::StringRef library = library_class(type);
  if (library == "__normal_iterator" || library == "__wrap_iter") return this->type(type_argument(type));

  if (library == "shared_ptr" && type->getAsCXXRecordDecl()->getName() != library) {
    const auto found = llvm::find_if(types_, [&](const auto& known) {
      return known.second->wrapper == "std::shared_ptr" &&
             ast.hasSameType(type_argument(QualType::getFromOpaquePtr(known.first)), type_argument(type));
    });
    if (found != types_.end()) return found->second;
  }
  const void* key = type.getTypePtr();
  // The class may lead back to its pointer or its container, which then must not be half made.
  if (!types_.contains(key) && (library.ends_with("_ptr") || library == "vector" || library == "array"))
    this->type(ast.getBaseElementType(type_argument(type)));
  // The reverse iterators over one kind of element are all one type, as the iterators are.
  if (library == "reverse_iterator" && ir::is_pointer(this->type(type_argument(type))))
    key = this->type(type_argument(type));

  if (const auto found = types_.find(key); found != types_.end()) return found->second;
  if (type->isRecordType()) sema.isCompleteType(type->getAsRecordDecl()->getLocation(), type);
  ir::Type& lowered = *module.add(describe_type(type));
  types_[key] = &lowered;
  if (const ConstantArrayType* array = ast.getAsConstantArrayType(type)) {
    lowered.kind = TypeKind::kArray;
    lowered.length = array->getSize().getZExtValue();
    lowered.element = this->type(array->getElementType());
    lowered.starts_at_zero = lowered.element->starts_at_zero;
  } else if (const VariableArrayType* varying = ast.getAsVariableArrayType(type)) {
    if (!varying->getElementType()->isArrayType())
      lowered = *vector_of(this->type(varying->getElementType()));
  } else if (const CXXRecordDecl* record = type->getAsCXXRecordDecl(); record && record->hasDefinition()) {
    lower_class(lowered, record->getDefinition());
  }
  if (lowered.kind == TypeKind::kOpaque) {
    lowered.hides_reals = hides_reals(type);
    if (lowered.obstacle.empty()) lowered.obstacle = "adtool does not know this type";
  }
  return &lowered;
}

void Unit::lower_class(ir::Type& lowered, const CXXRecordDecl* record) {
  const Level level(Level::Of::kTypes, record->getLocation());
  const bool is_local = record->isLambda() || record->getDeclContext()->isFunctionOrMethod();
  lowered.name = is_local ? lowered.spelling : record->getIdentifier() ? record->getName().str() : "value";
  lowered.is_default_constructible = is_default_constructible(sema, record);
  if (has_mark(record, "ad.handle")) {
    lowered.kind = TypeKind::kHandle;
    for (const NamedDecl* spec :
         ast.getLangOpts().CUDA ? spelling.lookup(record, "ad::Spec") : std::vector<const NamedDecl*>())
      module.spec_type = type(type_of(cast<TagDecl>(spec)));
    return;
  }
  if (record->isLambda()) {
    lower_closure(lowered, record);
    return;
  }
  if (lower_cuda_class(lowered, record) || lower_library_class(lowered, record)) return;
  if (library_class(type_of(record)) == "function") {
    lower_std_function(lowered, record);
    return;
  }
  if (is_redefined(record)) {
    lower_redefined(lowered, record);
    return;
  }
  lowered.obstacle =
      is_simplified(record) ? "the code that fills it is not visible" : layout_obstacle(record);
  if (is_local) {
    lowered.is_generated = true;
    lowered.definition = local_class_definition(spelling, record, lowered.spelling);
  }
  if (lowered.obstacle.empty()) lower_fields(lowered, record);
}

void Unit::lower_fields(ir::Type& lowered, const CXXRecordDecl* record) {
  lowered.kind = TypeKind::kRecord;
  lowered.is_plain = lowered.is_default_constructible || lowered.is_trivial;
  lowered.starts_at_zero = record->isAggregate() || record->hasTrivialDefaultConstructor();
  // A small parameter that only const methods see is otherwise taken to keep its value.
  if (record->hasMutableFields()) lowered.is_trivial = false;
  for (const CXXBaseSpecifier& base : record->bases()) {
    const ir::Type* inherited = type(base.getType());
    lowered.bases.push_back(inherited);
    lowered.fields.insert(lowered.fields.end(), inherited->fields.begin(), inherited->fields.end());
    lowered.is_plain = lowered.is_plain && inherited->is_plain && base.getAccessSpecifier() == AS_public;
    lowered.starts_at_zero = lowered.starts_at_zero && inherited->starts_at_zero;
    lowered.has_destructor = lowered.has_destructor || inherited->has_destructor;
    if (inherited->has_destructor && lowered.obstacle.empty()) lowered.obstacle = inherited->obstacle;
    if ((inherited->hides_reals && !ir::is_record(inherited)) || ir::is_sequence(inherited) ||
        ir::is_handle(inherited)) {
      lowered.kind = TypeKind::kOpaque;
      lowered.obstacle = "it derives from a library class";
      return;
    }
  }
  for (const FieldDecl* decl : record->fields()) {
    const ir::Field* field =
        module.add_field(lowered, {.name = name_of(decl),
                                   .type = type(decl->getType()),
                                   .is_constant = has_mark(decl, "ad.const"),
                                   .is_reference = decl->getType()->isReferenceType(),
                                   .is_read_only = ast.getBaseElementType(decl->getType()).isConstQualified(),
                                   .is_private = decl->getAccess() != AS_public,
                                   .stored_name = mark_argument(decl, "ad.name").value_or("")});
    fields_[decl] = field;
    lowered.is_plain = lowered.is_plain && !field->is_private && !field->is_reference &&
                       !field->is_read_only && parts_are_plain(field->type, decl->getType());
    // `is_default_constructible` also promises that the object can be assigned afterwards.
    if (field->is_reference || field->is_read_only) lowered.is_default_constructible = false;
    const Expr* start = decl->getInClassInitializer();
    llvm::APFloat value(0.0);
    const bool is_zero = !decl->hasInClassInitializer() ||
                         (start != nullptr && !start->isValueDependent() && ir::is_real(field->type) &&
                          start->EvaluateAsFloat(value, ast) && value.isZero());
    if (ir::holds_reals(field->type) && !field->is_constant && !(is_zero && field->type->starts_at_zero)) {
      lowered.starts_at_zero = false;
    }
    lowered.has_destructor = lowered.has_destructor || field->type->has_destructor;
    if (field->type->has_destructor && lowered.obstacle.empty()) lowered.obstacle = field->type->obstacle;
  }
  if (record->isPolymorphic()) {
    lowered.is_plain = false;
    lowered.hides_reals = true;
  }
  if (hides_reals(type_of(record)) && !copy_equals_original(sema, record)) {
    lowered.has_destructor = true;  // like one, it gives the object's lifetime a meaning
    lowered.obstacle = "its copies may differ from their original";
  }
  CXXDestructorDecl* destructor = record->getDestructor();
  if (destructor == nullptr || !destructor->isUserProvided()) return;
  if (!destructor->hasBody() && destructor->isImplicitlyInstantiable()) {
    sema.InstantiateFunctionDefinition(record->getLocation(), destructor);
  }
  if (destructor->hasTrivialBody()) return;
  lowered.has_destructor = true;
  lowered.is_plain = false;
  if (destructor_writes_elsewhere(destructor->getBody()))
    lowered.obstacle = "its destructor changes other objects";
}

void Unit::lower_redefined(ir::Type& lowered, const CXXRecordDecl* record) {
  lowered.name = lowered.spelling;
  lowered.is_generated = true;
  lower_fields(lowered, record);
  // adtool gives the fields of its structs no other initial value than zero.
  for (const ir::Field* field : lowered.fields) {
    if (field->type->is_default_constructible)
      const_cast<ir::Field*>(field)->initializer = ir::zero(field->type);
  }
}

void Unit::lower_closure(ir::Type& lowered, const CXXRecordDecl* record) {
  lowered.kind = TypeKind::kRecord;
  lowered.is_generated = true;
  lowered.is_default_constructible = true;
  auto decl = record->field_begin();
  for (const LambdaCapture& capture : record->captures()) {
    std::string name = capture.capturesVariable() ? name_of(capture.getCapturedVar()) : "self";
    while (llvm::any_of(lowered.fields, [&](const ir::Field* other) { return other->name == name; }))
      name += '_';
    const ir::Field* field = module.add_field(lowered, {.name = name, .type = type(decl->getType())});
    lowered.is_plain = lowered.is_plain && parts_are_plain(field->type, decl->getType());
    fields_[*decl++] = field;
    lowered.starts_at_zero = lowered.starts_at_zero && field->type->starts_at_zero;
    lowered.is_default_constructible =
        lowered.is_default_constructible && field->type->is_default_constructible;
  }
}

bool Unit::lower_library_class(ir::Type& lowered, const CXXRecordDecl* record) {
  const QualType whole = type_of(record);
  const llvm::StringRef name = library_class(whole);
  const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  if (name.empty() || instance == nullptr) return false;
  const auto add = [&](std::string field, QualType part, std::string access) {
    const ir::Field* added = module.add_field(lowered, {.name = std::move(field),
                                                        .type = type(part),
                                                        .access = std::move(access),
                                                        .is_reference = part->isReferenceType(),
                                                        .is_read_only = part.isConstQualified()});
    lowered.kind = TypeKind::kRecord;
    lowered.is_library = true;
    lowered.is_plain = lowered.is_plain && !added->is_read_only && parts_are_plain(added->type, part);
    lowered.starts_at_zero = lowered.starts_at_zero && added->type->starts_at_zero;
    return added;
  };
  const std::string whole_value = ir::hole(ir::Hole::kValue, 0);
  if (name == "array" || (name == "vector" && !type_argument(whole)->isBooleanType())) {
    lowered.kind = name == "array" ? TypeKind::kArray : TypeKind::kVector;
    lowered.wrapper = "std::" + name.str();
    lowered.element = type(type_argument(whole));
    if (name == "array") {
      lowered.length = instance->getTemplateArgs()[1].getAsIntegral().getZExtValue();
      lowered.starts_at_zero = lowered.element->starts_at_zero;
    }
  } else if (name == "shared_ptr" ||
             (name == "unique_ptr" && library_class(type_argument(whole, 1)) == "default_delete")) {
    const QualType owned = type_argument(whole);
    const ArrayType* array = ast.getAsArrayType(owned);
    lowered.kind = TypeKind::kPointer;
    lowered.wrapper = "std::" + name.str();
    lowered.element = type(array != nullptr ? array->getElementType() : owned);
    lowered.const_element = ast.getBaseElementType(owned).isConstQualified();
  } else if (name == "reverse_iterator" && ir::is_pointer(type(type_argument(whole)))) {
    const ir::Type* base =
        add("base", type_argument(whole), ir::hole(ir::Hole::kTightValue, 0) + ".base()")->type;
    lowered.spelling = "std::reverse_iterator<" + ir::spell(base) + '>';
    lowered.global_spelling = "std::reverse_iterator<" + ir::spell(base, true) + '>';
    lowered.is_trivial = true;
  } else if (name == "span" || name == "initializer_list") {
    const QualType item = name == "span" ? type_argument(whole) : type_argument(whole).withConst();
    add("data", ast.getPointerType(item), "std::data(" + whole_value + ")");
    add("size", ast.getSizeType(), ir::hole(ir::Hole::kTightValue, 0) + ".size()");
    lowered.is_view = true;
    lowered.wrapper = "std::" + name.str();
  } else if (name == "reference_wrapper" && !type_argument(whole)->isFunctionType()) {
    add("referent", ast.getLValueReferenceType(type_argument(whole)),
        ir::hole(ir::Hole::kTightValue, 0) + ".get()");
  } else if (name == "complex") {
    add("real", type_argument(whole), "ad::real(" + whole_value + ")");
    add("imag", type_argument(whole), "ad::imag(" + whole_value + ")");
  } else if (name == "pair") {
    for (const FieldDecl* decl : record->fields()) fields_[decl] = add(name_of(decl), decl->getType(), "");
    if (lowered.fields.empty()) return false;
  } else if (name == "tuple" && instance->getTemplateArgs()[0].pack_size() > 0) {
    for (const TemplateArgument& item : instance->getTemplateArgs()[0].pack_elements()) {
      const std::string index = std::to_string(lowered.fields.size());
      add("item_" + index, item.getAsType(), ir::concat("std::get<", index, ">(", whole_value, ')'));
    }
  } else if (name == "optional") {
    add("value", type_argument(whole), "(*" + ir::hole(ir::Hole::kTightValue, 0) + ")");
    add("has_value", ast.BoolTy, ir::hole(ir::Hole::kTightValue, 0) + ".has_value()");
    lowered.is_plain = false;
    lowered.wrapper = "std::optional";
  } else {
    return false;
  }
  return true;
}

const ir::Type* Unit::vector_of(const ir::Type* element) {
  return module.add(ir::Type{.kind = TypeKind::kVector,
                             .spelling = "std::vector<" + ir::spell(element) + '>',
                             .global_spelling = "std::vector<" + ir::spell(element, true) + '>',
                             .name = "vector",
                             .wrapper = "std::vector",
                             .element = element,
                             .is_trivial = false});
}

const ir::Field* Unit::field(const FieldDecl* decl) {
  if (type(type_of(decl->getParent()))->kind != TypeKind::kRecord) return nullptr;
  const auto found = fields_.find(decl);
  return found == fields_.end() ? nullptr : found->second;
}

ir::Variable* Unit::variable(std::string name, QualType type, ir::Storage storage) {
  const bool is_reference = type->isReferenceType() && !type->getPointeeType()->isFunctionType();
  return module.add(ir::Variable{.name = std::move(name),
                                 .type = this->type(type),
                                 .storage = storage,
                                 .is_reference = is_reference,
                                 .is_rvalue_reference = is_reference && type->isRValueReferenceType(),
                                 .is_const = ast.getBaseElementType(type).isConstQualified(),
                                 .is_restrict = type.isRestrictQualified()});
}

}  // namespace adtool::frontend
