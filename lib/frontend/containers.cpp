// Lowers std::vector, std::array and std::span to the IR's sequences.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;

namespace {

const CXXStdInitializerListExpr* as_list(const Expr* argument) {
  return dyn_cast<CXXStdInitializerListExpr>(argument->IgnoreImplicit());
}

ExprPtr fill(const ir::Type* type, std::vector<ExprPtr> operands) {
  return ir::make({.kind = ExprKind::kFill, .type = type, .operands = std::move(operands)});
}

ExprPtr distance(const ExprPtr& first, const ExprPtr& last) {
  if (last->kind == ExprKind::kBinary && last->text == "+" && ir::equal(last->operands[0], first))
    return last->operands[1];
  return ir::cast("static_cast", ir::size_type(), ir::binary(ir::size_type(), "-", last, first));
}

// Whether `T()` runs no code that could bring a derivative or a pointer in.
bool is_inert(const ir::Type* type) {
  return !ir::holds_real_pointers(type) || ir::is_pointer(type) || type->starts_at_zero;
}

// Whether a range between two such iterators has items that convert to `item` without a call.
bool can_copy_from(const ir::Type* iterator, const ir::Type* item) {
  if (iterator->is_library && iterator->name == "reverse_iterator") iterator = iterator->fields[0]->type;
  if (!ir::is_pointer(iterator)) return false;
  const bool is_number = ir::is_real(iterator->element) || iterator->element->kind == ir::TypeKind::kDiscrete;
  return iterator->element == item ||
         (is_number && (ir::is_real(item) || (item->is_library && item->name == "complex")));
}

}  // namespace

std::pair<ExprPtr, ExprPtr> Body::elements(const ExprPtr& range) {
  if (range->type->is_view)
    return {ir::member(range, range->type->fields[0]), ir::member(range, range->type->fields[1])};
  return {ir::address_of(ir::element(range, ir::integer(0))), ir::size_of(range)};
}

ExprPtr Body::vector_construction(const ir::Type* type, Arguments arguments) {
  if (arguments.empty()) return construct(type, {});
  if (const CXXStdInitializerListExpr* list = as_list(arguments[0]))
    return construct(type, operand(list->getSubExpr())->operands);
  if (this->type(arguments[0])->is_view) {
    const auto [first, count] = elements(as_place(operand(arguments[0])));
    return copied_range(type, first, count);
  }
  if (arguments.size() > 2 || !is_inert(type->element)) return nullptr;
  if (this->type(arguments[0])->kind == ir::TypeKind::kDiscrete) {
    std::vector<ExprPtr> operands = {ir::without_conversions(operand(arguments[0]))};
    if (arguments.size() == 2) operands.push_back(load(operand(arguments[1])));
    return fill(type, std::move(operands));
  }
  if (arguments.size() != 2 || !can_copy_from(this->type(arguments[0]), type->element)) return nullptr;
  const ExprPtr first = operand(arguments[0]);
  const ExprPtr last = operand(arguments[1]);
  const auto base = [](const ExprPtr& it) { return ir::member(it, it->type->fields[0]); };
  return copied_range(
      type, first, ir::is_pointer(first->type) ? distance(first, last) : distance(base(last), base(first)));
}

ExprPtr Body::copied_range(const ir::Type* type, const ExprPtr& first, const ExprPtr& count) {
  const ir::Type* item = type->element;
  const auto item_at = [&](const ExprPtr& i) {
    const ExprPtr base = ir::is_pointer(first->type) ? nullptr : ir::member(first, first->type->fields[0]);
    const ExprPtr given =
        ir::deref(base ? ir::offset(ir::binary(base->type, "-", base, i), -1) : ir::offset(first, i));
    if (given->type == item || !ir::is_record(item)) return ir::convert(item, given);
    return construct(item, {ir::convert(item->fields[0]->type, given)}, {item->fields[0]});
  };
  const ExprPtr copied =
      spill(item->is_default_constructible ? fill(type, {count}) : construct(type, {}), "copied");
  repeat(count, [&](const ExprPtr& i) {
    emit(item->is_default_constructible
             ? ir::assign(ir::element(copied, i), item_at(i))
             : ir::Statement{.kind = ir::StatementKind::kAppend, .target = copied, .value = item_at(i)});
  });
  return ir::moved(copied);
}

ExprPtr Body::view_construction(const ir::Type* type, Arguments arguments) {
  if (arguments.empty()) return construct(type, {});
  const ir::Type* given = this->type(arguments[0]);
  if (arguments.size() == 1 && (ir::is_sequence(given) || given->is_view)) {
    const auto [first, count] = elements(as_place(operand(arguments[0])));
    return construct(type, {first, count}, type->fields);
  }
  if (arguments.size() != 2 || !ir::is_pointer(given)) return nullptr;
  const ExprPtr first = operand(arguments[0]);
  const ExprPtr end = operand(arguments[1]);
  return construct(type, {first, ir::is_pointer(end->type) ? distance(first, end) : end}, type->fields);
}

ExprPtr Body::vector_operation(const CallSite& site, const ExprPtr& vector) {
  const std::string& name = site.name;
  const Arguments arguments = Arguments(site.arguments).drop_front();
  const ir::Type* item = vector->type->element;
  const ExprPtr size = ir::size_of(vector);
  if (name == "push_back" || name == "emplace_back") {
    const ExprPtr given = load(operand(arguments[0]));
    emit({.kind = ir::StatementKind::kAppend, .target = vector, .value = ir::convert(item, given)});
    return name == "push_back" ? nothing() : ir::element(vector, ir::offset(size, -1));
  }
  if (name == "operator=" || name == "assign") {
    const ExprPtr contents = vector_construction(vector->type, arguments);
    emit(ir::assign(vector, contents));
    return vector;
  }
  if (name == "reserve" || name == "shrink_to_fit") {
    std::vector<ExprPtr> operands = {ir::address_of(vector)};
    if (!arguments.empty()) operands.push_back(operand(arguments[0]));
    const std::string given = arguments.empty() ? "" : ir::hole(ir::Hole::kValue, 1);
    return unknown({.name = name, .is_constant = true, .is_ignored = true},
                   ir::hole(ir::Hole::kMember, 0) + name + '(' + given + ')', std::move(operands));
  }
  if (name != "resize") {
    emit(ir::resize(vector, name == "clear" ? ir::integer(0) : ir::offset(size, -1)));
    return nothing();
  }
  const ExprPtr length = ir::without_conversions(operand(arguments[0]));
  if (arguments.size() == 1) {
    emit(ir::resize(vector, length));
    return nothing();
  }
  const ExprPtr filler = spill(load(operand(arguments[1])), "filler");
  const ExprPtr wanted = spill(ir::convert(ir::size_type(), length), "length");
  emit(ir::branch(ir::compare("<", wanted, size), capture([&] { emit(ir::resize(vector, wanted)); })));
  repeat(spill(ir::binary(ir::size_type(), "-", wanted, size), "missing"), [&](const ExprPtr&) {
    emit({.kind = ir::StatementKind::kAppend, .target = vector, .value = filler});
  });
  return nothing();
}

ExprPtr Body::sequence_operation(const CallSite& site) {
  const std::string& name = site.name;
  const Arguments arguments = Arguments(site.arguments).drop_front();
  const auto is_one_of = [&](std::initializer_list<llvm::StringRef> names) {
    return llvm::is_contained(names, name);
  };
  const auto range = [&] { return ir::deref(object_address(site.arguments[0])); };
  const auto index = [&](std::size_t i) { return ir::without_conversions(operand(arguments[i])); };

  if (arguments.empty() &&
      is_one_of({"size", "ssize", "empty", "data", "begin", "cbegin", "end", "cend", "front", "back"})) {
    const auto [first, count] = elements(range());
    if (name == "size")
      return count->kind == ExprKind::kLiteral
                 ? ir::cast("static_cast", ir::size_type(), ir::literal(ir::int_type(), count->text))
                 : count;
    if (name == "ssize") return ir::cast("static_cast", type(site.expr), count);
    if (name == "empty") return ir::compare("==", count, ir::integer(0));
    if (name == "front") return ir::deref(first);
    if (name == "back") return ir::deref(ir::offset(first, ir::offset(count, -1)));
    return name.ends_with("end") ? ir::offset(first, count) : first;
  }
  if (arguments.empty() && is_one_of({"rbegin", "crbegin", "rend", "crend"}) && type(site.expr)->is_library) {
    const auto [first, count] = elements(range());
    const ir::Type* iterator = type(site.expr);
    return construct(iterator, {name.ends_with("end") ? first : ir::offset(first, count)}, iterator->fields,
                     '(' + ir::hole(ir::Hole::kValue, 0) + ')');
  }
  if (name == "get" && arguments.empty()) {
    return ir::element(
        range(),
        ir::integer(site.callee->getTemplateSpecializationArgs()->get(0).getAsIntegral().getExtValue()));
  }
  if (!site.has_object) return nullptr;
  const ir::Type* object = unit_.type(type_of(cast<CXXMethodDecl>(site.callee)->getParent()));
  if (name == "operator[]" || name == "at") {
    const ExprPtr first = elements(range()).first;
    ir::Expr item = *ir::deref(ir::offset(first, index(0)));
    if (name == "at") item.text = "at";
    return ir::make(std::move(item));
  }
  if (object->is_view && is_one_of({"subspan", "first", "last"})) {
    const auto [first, count] = elements(range());
    const TemplateArgumentList* fixed = site.callee->getTemplateSpecializationArgs();
    const auto number = [&](unsigned i) -> ExprPtr {
      if (fixed == nullptr) return arguments[i]->isDefaultArgument() ? nullptr : index(i);
      return fixed->get(i).getAsIntegral().isAllOnes()
                 ? nullptr
                 : ir::integer(fixed->get(i).getAsIntegral().getExtValue());
    };
    const ExprPtr given = number(0);
    const ExprPtr rest = ir::binary(ir::size_type(), "-", count, given);
    const ExprPtr length = name == "subspan" ? number(1) : given;
    const ir::Type* view = type(site.expr);
    return construct(view,
                     {name == "first" ? first : ir::offset(first, name == "last" ? rest : given),
                      length ? ir::convert(ir::size_type(), length) : rest},
                     view->fields);
  }
  if (name == "fill") {
    const ExprPtr array = range();
    const ExprPtr filler = spill(load(operand(arguments[0])), "filler");
    repeat(ir::size_of(array), [&](const ExprPtr& i) { emit(ir::assign(ir::element(array, i), filler)); });
    return nothing();
  }
  if (!ir::is_vector(object)) return nullptr;
  if (name == "insert" || name == "emplace" || name == "erase") {
    // The result is at the position's index, so the stand-ins need not return a pointer.
    std::vector<ExprPtr> passed = pass(*unit_.function(site.callee), site.arguments, true);
    const ExprPtr first = elements(ir::deref(passed[0])).first;
    const ExprPtr position = spill(distance(first, passed[1]), "position");
    hoist(direct_call(site, site.callee, std::move(passed), false));
    return ir::offset(first, position);
  }
  const ir::Type* given = arguments.empty() ? nullptr : type(arguments[0]);
  const bool is_one_item =
      arguments.size() == 1 &&
      (given == object->element || (ir::is_real(object->element) && given->kind != ir::TypeKind::kRecord));
  if (name == "emplace_back" && !is_one_item) {
    std::vector<ExprPtr> passed = pass(*unit_.function(site.callee), site.arguments, true);
    const ExprPtr vector = ir::deref(passed[0]);
    hoist(direct_call(site, site.callee, std::move(passed), false));
    return ir::element(vector, ir::offset(ir::size_of(vector), -1));
  }
  const bool is_new_contents = given != nullptr && is_inert(object->element) &&
                               (as_list(arguments[0]) != nullptr || given->kind == ir::TypeKind::kDiscrete ||
                                given->is_view || can_copy_from(given, object->element));
  const bool is_known = is_one_of({"push_back", "pop_back", "clear", "reserve", "shrink_to_fit"}) ||
                        (name == "resize" && is_inert(object->element)) ||
                        (name == "emplace_back" && is_one_item) ||
                        (is_one_of({"operator=", "assign"}) && is_new_contents);
  return is_known ? vector_operation(site, range()) : nullptr;
}

}  // namespace adtool::frontend
