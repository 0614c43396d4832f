// Lowers the functions of the C and C++ libraries that are operations of the IR in their own right.
#include <llvm/ADT/StringSet.h>

#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;

namespace {

const Expr* without_void_cast(const Expr* pointer) {
  pointer = pointer->IgnoreParens();
  const auto* cast = dyn_cast<CastExpr>(pointer);
  const bool is_erased = cast != nullptr && pointer->getType()->isVoidPointerType() &&
                         cast->getSubExpr()->getType()->isPointerType();
  return is_erased ? without_void_cast(cast->getSubExpr()) : pointer;
}

llvm::StringRef without_builtin(llvm::StringRef name) {
  name.consume_front("__builtin_");
  return name;
}

bool is_pair_or_tuple(QualType type) {
  return library_class(type) == "pair" || library_class(type) == "tuple";
}

}  // namespace

// The number of elements in `bytes`, where that is certain to be whole.
ExprPtr Body::element_count(const Expr* bytes, QualType element) {
  const auto size = unit_.ast.getTypeSizeInChars(element).getQuantity();
  const std::function<bool(const Expr*)> is_multiple = [&](const Expr* expr) {
    Expr::EvalResult result;
    if (expr->EvaluateAsInt(result, unit_.ast)) return result.Val.getInt().getExtValue() % size == 0;
    expr = expr->IgnoreParenCasts();
    const auto* name = dyn_cast<DeclRefExpr>(expr);
    if (const auto* named = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr) {
      return named->getType().isConstQualified() && !isa<ParmVarDecl>(named) && named->hasInit() &&
             is_multiple(named->getInit());
    }
    const auto* product = dyn_cast<BinaryOperator>(expr);
    return product != nullptr && product->getOpcode() == BO_Mul &&
           (is_multiple(product->getLHS()) || is_multiple(product->getRHS()));
  };
  if (!is_multiple(bytes)) return nullptr;
  Expr::EvalResult result;
  if (bytes->EvaluateAsInt(result, unit_.ast)) return ir::integer(result.Val.getInt().getExtValue() / size);
  if (const auto* product = dyn_cast<BinaryOperator>(bytes->IgnoreParenImpCasts())) {
    for (const auto& [factor, other] :
         {std::pair(product->getLHS(), product->getRHS()), {product->getRHS(), product->getLHS()}}) {
      if (factor->EvaluateAsInt(result, unit_.ast) && result.Val.getInt() == size) return operand(other);
    }
  }
  return ir::binary(ir::size_type(), "/", operand(bytes), ir::integer(size));
}

ExprPtr Body::typed_allocation(const CastExpr* source) {
  const auto* request = dyn_cast<CallExpr>(source->getSubExpr()->IgnoreParenImpCasts());
  const FunctionDecl* callee = request != nullptr ? request->getDirectCallee() : nullptr;
  if (callee == nullptr || !is_library(callee) || !source->getType()->isPointerType()) return nullptr;
  const std::string name = without_builtin(name_of(callee)).str();
  const QualType element = source->getType()->getPointeeType();
  if ((name != "malloc" && name != "calloc") || element->isIncompleteType()) return nullptr;
  ExprPtr count = element_count(request->getArg(request->getNumArgs() - 1), element);
  if (!count) return nullptr;
  if (name == "calloc") {
    std::int64_t each = 0;
    const ExprPtr items = operand(request->getArg(0));
    count =
        ir::integer_value(count, each) && each == 1 ? items : ir::binary(ir::size_type(), "*", items, count);
  }
  const std::string size = "sizeof(" + ir::escape_pattern(unit_.spelling.type(element)) + ')';
  const std::string arguments = name == "calloc" ? ir::hole(Hole::kValue, 0) + ", " + size
                                                 : ir::hole(Hole::kTightValue, 0) + " * " + size;
  return allocate(type(source), {count},
                  "static_cast<" + ir::escape_pattern(unit_.spelling.type(source->getType())) +
                      ">(std::" + name + '(' + arguments + "))");
}

ExprPtr Body::memory_call(const CallSite& site) {
  const llvm::StringRef name = without_builtin(site.name);
  if (name == "free")
    return release(operand(without_void_cast(site.arguments[0])),
                   "std::free(" + ir::hole(Hole::kValue, 0) + ')');
  if (name != "memcpy" && name != "memmove" && name != "memset") return nullptr;
  const Expr* to = without_void_cast(site.arguments[0]);
  const QualType element = to->getType()->getPointeeType();
  if (element->isIncompleteType() || !ir::holds_reals(unit_.type(element)) ||
      unit_.type(element)->hides_reals)
    return nullptr;
  const Expr* from = without_void_cast(site.arguments[1]);
  Expr::EvalResult byte;
  const bool is_plain = name == "memset"
                            ? from->EvaluateAsInt(byte, unit_.ast) && byte.Val.getInt().isZero() &&
                                  unit_.type(element)->starts_at_zero
                            : unit_.type(from->getType()->getPointeeType()) == unit_.type(element);
  const ExprPtr count = is_plain ? element_count(site.arguments[2], element) : nullptr;
  if (!count) return nullptr;
  const ExprPtr target = operand(to);
  ExprPtr source = name == "memset" ? nullptr : operand(from);
  if (name == "memmove") {
    const ir::Variable* buffer = module_.local(
        "moved",
        module_.add(ir::Type{.kind = ir::TypeKind::kVector,
                             .spelling = "std::vector<" + source->type->element->spelling + '>',
                             .global_spelling = "std::vector<" + source->type->element->global_spelling + '>',
                             .name = "vector",
                             .wrapper = "std::vector",
                             .element = source->type->element,
                             .is_trivial = false}));
    emit(ir::declare(buffer, ir::make({.kind = ExprKind::kFill, .type = buffer->type, .operands = {count}})));
    repeat(count, [&](const ExprPtr& i) {
      copy(ir::element(ir::use(buffer), i), ir::deref(ir::offset(source, i)));
    });
    source = elements(ir::use(buffer)).first;
  }
  repeat(count, [&](const ExprPtr& i) {
    copy(ir::deref(ir::offset(target, i)),
         source ? ir::deref(ir::offset(source, i)) : ir::zero(target->type->element));
  });
  return target;
}

// Builds a pair, tuple, complex number or optional from one value for each field.
ExprPtr Body::library_record(const Expr* source, Arguments values) {
  const ir::Type* built = type(source);
  std::string list;
  const std::vector<ExprPtr> operands = in_order(values.size(), [&](std::size_t i) {
    const ir::Field* field = built->fields[i];
    list += (i > 0 ? ", " : "") + ir::hole(field->is_reference ? Hole::kPointee : Hole::kValue, i);
    if (field->is_reference) return address(values[i]);
    const ExprPtr given = load(operand(values[i]));
    return ir::is_real(field->type) ? ir::convert(field->type, given) : given;
  });
  return construct(built, operands, {built->fields.begin(), built->fields.begin() + values.size()},
                   '(' + list + ')');
}

ExprPtr Body::library_construction(const CXXConstructExpr* source) {
  if (!is_library(source->getConstructor())) return nullptr;
  const ir::Type* built = type(source);
  std::vector<const Expr*> arguments;
  for (const Expr* argument : source->arguments()) {
    if (!argument->isDefaultArgument()) arguments.push_back(argument);
  }
  if (ir::is_vector(built)) return vector_construction(built, arguments);
  if (built->is_view) return view_construction(built, arguments);
  if (ir::is_pointer(built) && arguments.size() == 1) {
    const ExprPtr given = operand(arguments[0]);
    if (!ir::is_pointer(given->type)) return ir::literal(built, "nullptr");
    return given->type->wrapper == built->wrapper ? ir::convert(built, given)
                                                  : ir::cast("static_cast", built, given);
  }
  if (!built->is_library) return nullptr;
  if (arguments.empty() || library_class(arguments[0]->getType()) == "nullopt_t") return construct(built, {});
  const auto fits = [&](const ir::Type* given, const ir::Field* field) {
    const ir::Type* wanted = field->is_reference ? field->type->element : field->type;
    const auto is_number = [](const ir::Type* t) {
      return ir::is_real(t) || t->kind == ir::TypeKind::kDiscrete;
    };
    return given == wanted || (!field->is_reference && is_number(given) && is_number(wanted));
  };
  bool fits_all = arguments.size() <= built->fields.size();
  for (std::size_t i = 0; fits_all && i < arguments.size(); ++i)
    fits_all = fits(type(arguments[i]), built->fields[i]);
  if (fits_all) return library_record(source, arguments);

  // A conversion between two pairs, tuples or complex numbers.
  const ir::Type* given = type(arguments[0]);
  if (arguments.size() != 1 || !given->is_library || given->fields.size() != built->fields.size() ||
      !given->wrapper.empty())
    return nullptr;
  for (std::size_t i = 0; i < built->fields.size(); ++i) {
    const ir::Field* part = given->fields[i];
    if (built->fields[i]->is_reference ||
        !fits(part->is_reference ? part->type->element : part->type, built->fields[i]))
      return nullptr;
  }
  const ExprPtr whole = as_place(operand(arguments[0]));
  std::vector<ExprPtr> parts;
  parts.reserve(built->fields.size());
  for (std::size_t i = 0; i < built->fields.size(); ++i)
    parts.push_back(ir::convert(built->fields[i]->type, field_of(whole, given->fields[i])));
  return construct(built, std::move(parts), built->fields);
}

// Iterators over contiguous memory, and std::unique_ptr.
ExprPtr Body::pointer_operation(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = site.arguments;
  const auto pointer = [&](std::size_t i) { return raw_pointer(operand(arguments[i])); };
  const auto count = [&](std::size_t i) { return ir::without_conversions(load(operand(arguments[i]))); };
  const auto held = [&] {
    return site.has_object ? ir::deref(object_address(arguments[0])) : operand(arguments[0]);
  };
  const bool is_binary = arguments.size() == 2;
  if (name == "operator*" && !is_binary) return ir::deref(pointer(0));
  if (name == "operator->" || name == "get" || name == "base") return pointer(0);
  if (name == "operator bool") return ir::convert(ir::bool_type(), pointer(0));
  if (name == "operator++" || name == "operator--") return increment(held(), name == "operator--", is_binary);
  if (name == "operator+=" || name == "operator-=")
    return assignment(arguments[0], [&] { return count(1); }, name.substr(8));
  if (name == "operator=" || name == "reset") {
    const ExprPtr given = is_binary && !arguments[1]->isDefaultArgument() ? operand(arguments[1]) : nullptr;
    const ExprPtr owner = held();
    const bool is_null = !given || !ir::is_pointer(given->type);
    emit(ir::assign(owner, is_null                        ? ir::literal(owner->type, "nullptr")
                           : given->type->wrapper.empty() ? ir::cast("static_cast", owner->type, given)
                                                          : ir::convert(owner->type, given)));
    return name == "reset" ? nothing() : owner;
  }
  const bool is_unary_step = (name == "next" || name == "prev") && is_binary;
  if (!is_binary || !(is_unary_step || name == "distance" || site.callee->isOverloadedOperator()))
    return nullptr;
  const ExprPtr left = pointer(0);
  if (name == "operator[]") return ir::deref(ir::offset(left, count(1)));
  if (name == "operator+" || name == "next") return ir::offset(left, count(1));
  const ExprPtr right = ir::is_pointer(type(arguments[1])) ? pointer(1) : count(1);
  if (name == "distance") return ir::binary(type(site.expr), "-", right, left);
  return ir::binary(type(site.expr), name == "prev" ? "-" : name.substr(8), left, right);
}

// Pairs, tuples, complex numbers and optionals.
ExprPtr Body::record_operation(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = site.arguments;
  const QualType object = site.has_object && arguments[0]->getType()->isPointerType()
                              ? arguments[0]->getType()->getPointeeType()
                              : arguments[0]->getType();
  const ir::Type* record = unit_.type(object);
  const auto part = [&](std::size_t i) {
    return field_of(ir::deref(object_address(arguments[0])), record->fields[i]);
  };
  if (name == "get" && is_pair_or_tuple(object)) {
    const TemplateArgument& index = site.callee->getTemplateSpecializationArgs()->get(0);
    return index.getKind() == TemplateArgument::Integral ? part(index.getAsIntegral().getZExtValue())
                                                         : nullptr;
  }
  if (name == "operator=" && is_pair_or_tuple(object) && is_pair_or_tuple(arguments[1]->getType())) {
    const ExprPtr given = operand(arguments[1]);
    const ExprPtr from = as_place(given);
    const ExprPtr to = operand(arguments[0]);
    for (std::size_t i = 0; i < record->fields.size(); ++i) {
      const ExprPtr target = field_of(to, record->fields[i]);
      if (target->type->name == "_Swallow_assign" || target->type->name == "__ignore_t") continue;
      const ExprPtr item = field_of(from, from->type->fields[i]);
      emit(ir::assign(target,
                      given->kind == ExprKind::kMove ? ir::moved(item) : ir::convert(target->type, item)));
    }
    return to;
  }
  if (library_class(object) == "complex" && (name == "real" || name == "imag")) {
    const std::size_t index = name == "real" ? 0 : 1;
    if (arguments.size() == 1) return part(index);
    const ExprPtr given = operand(arguments[1]);
    emit(ir::assign(part(index), given));
    return nothing();
  }
  if (library_class(object) != "optional") return nullptr;
  if (name == "operator*") return part(0);
  if (name == "operator->") return ir::address_of(part(0));
  if (name == "has_value" || name == "operator bool") return part(1);
  if (name == "value") {
    const ExprPtr whole = ir::deref(object_address(arguments[0]));
    emit(ir::evaluate(unknown({.name = "check", .is_constant = true, .is_ignored = true},
                              "static_cast<void>(" + ir::hole(Hole::kMember, 0) + "value())",
                              {ir::address_of(whole)})));
    return ir::member(whole, record->fields[0]);
  }
  const bool clears =
      name == "reset" || (name == "operator=" && library_class(arguments[1]->getType()) == "nullopt_t");
  const bool sets = (name == "operator=" || name == "emplace") && arguments.size() == 2 &&
                    type(arguments[1]) == record->fields[0]->type;
  if (!clears && !sets) return nullptr;
  const ExprPtr given =
      sets ? construct(record, {load(operand(arguments[1]))}, {record->fields[0]}) : construct(record, {});
  const ExprPtr whole = ir::deref(object_address(arguments[0]));
  emit(ir::assign(whole, given));
  return name == "emplace" ? ir::member(whole, record->fields[0]) : whole;
}

// An algorithm that only looks at a range gives a position, a count or a truth value, which has no
// derivative.
ExprPtr Body::search(const CallSite& site) {
  static const llvm::StringSet<> positions = {"max_element", "min_element",   "find",
                                              "find_if",     "find_if_not",   "lower_bound",
                                              "upper_bound", "adjacent_find", "partition_point"};
  static const llvm::StringSet<> questions = {"count",   "count_if", "any_of",    "all_of",
                                              "none_of", "equal",    "is_sorted", "binary_search"};
  const bool is_position = positions.contains(site.name);
  if ((!is_position && !questions.contains(site.name)) || !ir::is_pointer(type(site.arguments[0])))
    return nullptr;
  ir::Function description = *unit_.function(site.callee);
  std::vector<ExprPtr> arguments = pass(description, site.arguments, false);
  const auto is_quiet = [](const ExprPtr& argument) {
    const ir::Type* given = argument->type;
    if (!ir::is_record(given))
      return given->kind != ir::TypeKind::kOpaque && !given->spelling.starts_with("std::add_pointer_t");
    return given->is_generated ? llvm::all_of(given->call_operators, [](auto* call) { return call->is_pure; })
                               : given->spelling.starts_with("std::");
  };
  if (!llvm::all_of(arguments, is_quiet)) return direct_call(site, site.callee, std::move(arguments), false);
  std::string pattern = pattern_for(site, site.callee, description, arguments, false);
  description.is_pure = description.is_constant = true;
  description.is_cheap = false;
  description.touches_globals =
      llvm::any_of(arguments, [](const ExprPtr& argument) { return argument->type->is_generated; });
  if (!is_position) return unknown(std::move(description), pattern, std::move(arguments));
  description.result = unit_.type(unit_.ast.getPointerDiffType());
  const ExprPtr first = arguments[0];
  return ir::offset(first,
                    spill(unknown(std::move(description), pattern + " - " + ir::hole(Hole::kTightValue, 0),
                                  std::move(arguments)),
                          "position"));
}

ExprPtr Body::library_call(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = site.arguments;
  if (arguments.empty()) return nullptr;
  if (!site.has_object && arguments.size() == 1) {
    if (name == "move" || name == "take") return ir::moved(operand(arguments[0]));
    if (name == "forward")
      return site.expr->isXValue() ? ir::moved(operand(arguments[0])) : operand(arguments[0]);
    if (name == "as_const") return operand(arguments[0]);
    if (name == "addressof") return ir::address_of(as_place(operand(arguments[0])));
  }
  if (name == "__builtin_expect") return operand(arguments[0]);
  if (name == "swap" && arguments.size() == 2 && !ir::is_c_array(type(arguments[0])) &&
      type(arguments[1])->kind != ir::TypeKind::kOpaque) {
    const ExprPtr first = site.has_object ? ir::deref(object_address(arguments[0])) : operand(arguments[0]);
    emit({.kind = ir::StatementKind::kSwap, .target = first, .value = as_place(operand(arguments[1]))});
    return nothing();
  }
  if ((name == "make_pair" || name == "make_tuple" || name == "tie") && type(site.expr)->is_library) {
    const bool wraps = llvm::any_of(arguments, [](const Expr* a) {
      return library_class(a->getType()) == "reference_wrapper" || a->getType()->isArrayType();
    });
    if (!wraps) return library_record(site.expr, arguments);
  }
  if (ExprPtr result = site.has_object ? nullptr : memory_call(site)) return result;

  if (ExprPtr result = site.has_object ? nullptr : search(site)) return result;

  QualType first = arguments[0]->getType();
  if (site.has_object && first->isPointerType()) first = first->getPointeeType();
  const ir::Type* object = unit_.type(first);
  const bool is_stepped = name == "next" || name == "prev" || name == "distance";
  if (ir::is_pointer(object) && (first->isRecordType() || is_stepped)) return pointer_operation(site);
  if (ir::is_sequence(object) || object->is_view) return sequence_operation(site);
  return object->is_library ? record_operation(site) : nullptr;
}

}  // namespace adtool::frontend
