// Lowers the functions of the C++ library that are operations of the IR in their own right.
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

bool is_pair_or_tuple(QualType type) {
  return library_class(type) == "pair" || library_class(type) == "tuple";
}

}  // namespace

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
  if (library_class(source->getType()) == "function" && arguments.size() == 1)
    return wrap_callable(source->getType(), arguments[0]);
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

// Iterators over contiguous memory, and the pointers that own it.
ExprPtr Body::pointer_operation(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = site.arguments;
  const auto pointer = [&](std::size_t i) {
    return raw_pointer(i == 0 && site.has_object && arguments[0]->getType()->isPointerType()
                           ? ir::deref(operand(arguments[0]))
                           : operand(arguments[i]));
  };
  const auto count = [&](std::size_t i) { return ir::without_conversions(load(operand(arguments[i]))); };
  const auto held = [&] {
    return site.has_object ? ir::deref(object_address(arguments[0])) : operand(arguments[0]);
  };
  const bool is_binary = arguments.size() == 2;
  if (name == "operator*" && !is_binary) return ir::deref(pointer(0));
  if (name == "operator->" || name == "get" || name == "base") return pointer(0);
  if (name == "release") {
    const ExprPtr owner = held();
    const ExprPtr memory = spill(raw_pointer(owner), "released");
    emit(ir::evaluate(unknown({.name = "release", .is_constant = true, .is_ignored = true},
                              "static_cast<void>(" + ir::hole(Hole::kMember, 0) + "release())",
                              {ir::address_of(owner)})));
    emit(ir::assign(owner, ir::literal(owner->type, "nullptr")));
    return memory;
  }
  if (name == "advance") {
    assignment(arguments[0], [&] { return count(1); }, "+=");
    return nothing();
  }
  if (name == "operator bool") return ir::convert(ir::bool_type(), pointer(0));
  if (name == "operator++" || name == "operator--") return increment(held(), name == "operator--", is_binary);
  if (name == "operator+=" || name == "operator-=")
    return assignment(arguments[0], [&] { return count(1); }, name.substr(8));
  if (name == "operator=" || name == "reset") {
    const ExprPtr given = is_binary && !arguments[1]->isDefaultArgument() ? operand(arguments[1]) : nullptr;
    const ExprPtr owner = held();
    const bool is_null = !given || !ir::is_pointer(given->type);
    emit(ir::assign(owner, is_null ? ir::literal(owner->type, "nullptr")
                           : given->type->wrapper != owner->type->wrapper
                               ? ir::cast("static_cast", owner->type, given)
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

// A reverse iterator is a struct around the pointer that is one past its element.
ExprPtr Body::reverse_iterator_operation(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = site.arguments;
  const ir::Type* iterator = type(arguments[0]);
  if (!iterator->is_library) return nullptr;
  const auto base_of = [](const ExprPtr& it) { return ir::member(it, it->type->fields[0]); };
  const auto base = [&](std::size_t i) { return base_of(operand(arguments[i])); };
  const auto back = [](const ExprPtr& pointer, const ExprPtr& steps) {
    return ir::binary(pointer->type, "-", pointer, steps);
  };
  const auto count = [&] { return ir::without_conversions(load(operand(arguments[1]))); };
  const auto at = [&](const ExprPtr& pointer) {
    return construct(iterator, {pointer}, iterator->fields, '(' + ir::hole(Hole::kValue, 0) + ')');
  };
  if (name == "base") return base(0);
  if (name == "operator*") return ir::deref(ir::offset(base(0), -1));
  if (name == "operator->") return ir::offset(base(0), -1);
  if (name == "operator[]") return ir::deref(ir::offset(back(base(0), count()), -1));
  if (name == "operator++" || name == "operator--" || name == "operator+=" || name == "operator-=") {
    const ExprPtr steps = name.back() == '=' ? count() : ir::integer(1);
    const ExprPtr place = as_place(operand(arguments[0]));
    const bool returns_old = name.back() != '=' && arguments.size() == 2 && discarded_ != site.expr;
    const ExprPtr result = returns_old ? spill(place, "old_" + ir::describe(place)) : place;
    emit(ir::assign(place,
                    at(name[8] == '+' ? back(base_of(place), steps) : ir::offset(base_of(place), steps))));
    return result;
  }
  if (arguments.size() != 2) return nullptr;
  if (type(arguments[1])->kind == ir::TypeKind::kDiscrete) {
    if (name == "operator+" || name == "next") return at(back(base(0), count()));
    return name == "operator-" || name == "prev" ? at(ir::offset(base(0), count())) : nullptr;
  }
  if (name == "distance") return ir::binary(type(site.expr), "-", base(0), base(1));
  return site.callee->isOverloadedOperator() && name != "operator="
             ? ir::binary(type(site.expr), name.substr(8), base(1), base(0))
             : nullptr;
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
  if (library_class(object) == "function") return function_operation(site, object);
  if (library_class(object) == "reverse_iterator") return reverse_iterator_operation(site);
  if (library_class(object) == "reference_wrapper" && site.has_object) {
    if (name != "operator()") return arguments.size() == 1 ? part(0) : nullptr;
    const SourceLocation where = site.expr->getExprLoc();
    const Expr* call =
        call_of(stand_for(part(0), type_argument(object), VK_LValue, where), arguments.drop_front(), where);
    return call != nullptr ? value(call) : nullptr;
  }
  if (name == "get" && is_pair_or_tuple(object)) {
    const TemplateArgument& index = site.callee->getTemplateSpecializationArgs()->get(0);
    if (index.getKind() == TemplateArgument::Integral) return part(index.getAsIntegral().getZExtValue());
    return part(llvm::find_if(record->fields,
                              [&](auto* field) { return field->type == unit_.type(index.getAsType()); }) -
                record->fields.begin());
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
                    (type(arguments[1]) == record->fields[0]->type ||
                     (arguments[1]->getType()->isArithmeticType() && ir::is_real(record->fields[0]->type)));
  if (name == "emplace" && !sets) {
    const std::vector<ExprPtr> passed = pass(*unit_.function(site.callee), arguments, true);
    hoist(direct_call(site, site.callee, passed, false));
    return ir::member(ir::deref(passed[0]), record->fields[0]);
  }
  if (!clears && !sets) return nullptr;
  const ExprPtr given =
      sets ? construct(record, {ir::convert(record->fields[0]->type, load(operand(arguments[1])))},
                       {record->fields[0]})
           : construct(record, {});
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
                               : given->spelling.starts_with("std::") && !given->hides_reals;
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
    if (name == "move") return ir::moved(operand(arguments[0]));
    if (name == "forward")
      return site.expr->isXValue() ? ir::moved(operand(arguments[0])) : operand(arguments[0]);
    if (name == "as_const") return operand(arguments[0]);
    if ((name == "ref" || name == "cref") && type(site.expr)->is_library &&
        library_class(arguments[0]->getType()) != "reference_wrapper")
      return library_record(site.expr, arguments);
    if (name == "addressof") return ir::address_of(as_place(operand(arguments[0])));
  }
  if (name == "operator()" && site.has_object) {
    if (ExprPtr result = range_algorithm(site)) return result;
  }
  if (!site.has_object && (name == "invoke" || name == "apply")) return invocation(site);
  if (name == "__builtin_expect") return operand(arguments[0]);
  if (name == "swap" && arguments.size() == 2 && !ir::is_c_array(type(arguments[0])) &&
      type(arguments[1])->kind != ir::TypeKind::kOpaque) {
    const ExprPtr first = site.has_object ? ir::deref(object_address(arguments[0])) : operand(arguments[0]);
    emit({.kind = ir::StatementKind::kSwap, .target = first, .value = as_place(operand(arguments[1]))});
    return nothing();
  }
  if ((name == "make_pair" || name == "make_tuple" || name == "tie" || name == "forward_as_tuple") &&
      type(site.expr)->is_library) {
    const bool wraps = llvm::any_of(arguments, [](const Expr* a) {
      return library_class(a->getType()) == "reference_wrapper" || a->getType()->isArrayType();
    });
    if (!wraps) return library_record(site.expr, arguments);
  }
  if (name == "tuple_cat" && type(site.expr)->is_library &&
      llvm::all_of(arguments, [](const Expr* a) { return is_pair_or_tuple(a->getType()); })) {
    std::vector<const Expr*> items;
    for (const Expr* argument : arguments) {
      const ExprPtr whole = as_place(operand(argument));
      for (const ir::Field* field : whole->type->fields)
        items.push_back(
            stand_for(field_of(whole, field), unit_.ast.IntTy, VK_LValue, argument->getExprLoc()));
    }
    return library_record(site.expr, items);
  }
  if (ExprPtr result = site.has_object ? nullptr : memory_call(site)) return result;

  if (ExprPtr result = site.has_object ? nullptr : search(site)) return result;

  QualType first = arguments[0]->getType();
  if (site.has_object && first->isPointerType()) first = first->getPointeeType();
  const ir::Type* object = unit_.type(first);
  const bool is_stepped = name == "next" || name == "prev" || name == "distance" || name == "advance";
  if (!site.has_object && !site.callee->isOverloadedOperator() &&
      library_class(first) == "reverse_iterator" && !is_stepped)
    return nullptr;
  if (ir::is_pointer(object) && (first->isRecordType() || is_stepped)) return pointer_operation(site);
  if (ir::is_sequence(object) || object->is_view) return sequence_operation(site);
  return object->is_library ? record_operation(site) : nullptr;
}

}  // namespace adtool::frontend
