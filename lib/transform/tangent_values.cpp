#include "transform/tangent_values.h"

#include <algorithm>

#include "transform/formula.h"

namespace adtool::transform {

using namespace ir;

ExprPtr TangentValues::hold(const std::string& name, const Type* type, const ExprPtr& value, Block& out) {
  out.push_back(declare(workshop_.module.local(name, type), value));
  return use(out.back().variable);
}

ExprPtr TangentValues::hold_result(const Statement& call, const Type* type, Block& out) {
  return hold(call.variable != nullptr ? "d_" + call.variable->name : "d_new", type, zero(type), out);
}

bool TangentValues::is_direction(const ExprPtr& place) const {
  return !directions_.is_empty() && directions_.may_include(instance_, instance_.memory.places(place));
}

bool TangentValues::leads_to_direction(const ExprPtr& value) const {
  return !directions_.is_empty() && directions_.may_include(instance_, instance_.memory.beyond(value));
}

void TangentValues::refuse_direction(const std::string& reason) {
  refuse(
      "cannot write a Hessian-vector product for memory behind a pointer parameter: " + reason,
      "copy the memory into a local variable, or pass it as a reference to a vector, an array or a struct");
}

// Between the tangent of `primal`, which may be part of a direction, and the variable `own`.
void TangentValues::copy_numbers(const ExprPtr& primal, const ExprPtr& own, bool is_store, Block& out) {
  Module& module = workshop_.module;
  const Type* type = primal->type;
  if (is_real(type)) {
    const ExprPtr tangent = place(primal, out);
    out.push_back(is_store ? evaluate(Directions::write(module, tangent, primal, own))
                           : ir::assign(own, directions_.read(module, tangent, primal)));
  } else if (!holds_reals(type) && !is_store) {
    out.push_back(ir::assign(own, place(primal, out)));
  } else if (is_sequence(type) && !(is_vector(type) && is_store)) {
    if (is_vector(type)) out.push_back(resize(own, size_of(primal)));
    out.push_back(for_each_index(module, primal, [&](const ExprPtr& i) {
      Block body;
      copy_numbers(element(primal, i), element(own, i), is_store, body);
      return body;
    }));
  } else if (is_record(type) && type->wrapper.empty()) {
    for (const Field* field : type->fields) {
      if (!field->is_constant && reaches_reals(field->type))
        copy_numbers(member(primal, field), member(own, workshop_.types.of(field)), is_store, out);
    }
  } else {
    refuse_direction("a '" + spell(type) + "' in it is " + (is_store ? "assigned" : "copied"));
  }
}

ExprPtr TangentValues::load(const ExprPtr& primal, Block& out) {
  ExprPtr tangent = place(primal, out);
  if (!holds_reals(primal->type) || !is_direction(primal)) return tangent;
  const std::string name = "d_" + describe(primal) + "_read";
  if (is_real(primal->type))
    return hold(name, tangent->type, directions_.read(workshop_.module, tangent, primal), out);
  ExprPtr own = hold(name, tangent->type, zero(tangent->type), out);
  copy_numbers(primal, own, false, out);
  return own;
}

void TangentValues::store(const ExprPtr& primal, const ExprPtr& tangent, Block& out, const std::string& op) {
  if (!is_direction(primal)) {
    out.push_back(ir::assign(place(primal, out), tangent, op));
    return;
  }
  const bool adds = op != "=" && is_real(primal->type);
  const ExprPtr own = hold("d_new_" + describe(primal), workshop_.types.of(primal->type),
                           adds ? load(primal, out) : tangent, out);
  if (adds) out.push_back(ir::assign(own, tangent, op));
  copy_numbers(primal, own, true, out);
}

ExprPtr TangentValues::zero(const Type* tangent) {
  const Rewrite as_function = [&](const ExprPtr& node) -> ExprPtr {
    if (!is_call(node)) return nullptr;
    Expr known = *node;
    known.callee = workshop_.module.add(
        Function{.name = "zero", .result = node->type, .is_pure = true, .is_constant = true});
    return make(std::move(known));
  };
  return rewrite(workshop_.types.zero(tangent), as_function);
}

ExprPtr TangentValues::share_calls(const ExprPtr& value, Block& out, bool is_top) {
  if (const auto found = shared_.find(value.get()); found != shared_.end()) return found->second;
  const bool is_formula = is_call(value) && value->callee->is_formula();
  if (!is_real(value->type) || is_place(value) || value->kind == ExprKind::kSelect ||
      (is_call(value) && !is_formula))
    return value;
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : value->operands) operands.push_back(share_calls(operand, out, false));
  ExprPtr rebuilt = with_operands(value, std::move(operands));
  if (!is_formula || is_top || (value->callee->is_cheap && value->callee->name != "sqrt")) return rebuilt;
  Variable* variable = workshop_.module.temporary(describe(value), value->type);
  variable->is_const = true;
  out.push_back(declare(variable, rebuilt));
  return shared_[value.get()] = use(variable);
}

ExprPtr TangentValues::of_number(const ExprPtr& value, Block& out, const ExprPtr& result) {
  if (!instance_.is_active(value)) return nullptr;
  if (is_place(value)) return load(value, out);
  const std::vector<ExprPtr>& operands = value->operands;
  if (value->kind == ExprKind::kSelect)
    return select(operands[0], convert(value->type, of(operands[1], out)),
                  convert(value->type, of(operands[2], out)));
  const auto read = [&](const ExprPtr& needed) { return share_calls(needed, out, false); };
  const bool is_square =
      value->kind == ExprKind::kBinary && value->text == "*" && equal(operands[0], operands[1]);
  ExprPtr sum;
  for (std::size_t i = is_square ? 1 : 0; i < operands.size(); ++i) {
    const ExprPtr inner = of_number(operands[i], out);
    ExprPtr term =
        inner ? chain(value, i, convert(value->type, inner), result ? result : value, read) : nullptr;
    if (!term) continue;
    if (is_square) return binary(value->type, "*", convert(value->type, integer(2)), term);
    const bool is_negative = sum && strip_minus(term);
    sum = sum ? binary(value->type, is_negative ? "-" : "+", sum, term) : term;
  }
  return sum;
}

ExprPtr TangentValues::of(const ExprPtr& value, Block& out) {
  const Type* type = workshop_.types.of(value->type);
  if (is_pointer(type)) return shadows_.forward_pointer(value, *statement_, out);
  if (is_real(type)) {
    const ExprPtr tangent = of_number(value, out);
    return tangent ? tangent : cast("static_cast", type, integer(0));
  }
  const bool is_active = instance_.is_active(value);
  if (is_active && is_place(value)) return load(value, out);
  if (is_active && value->kind == ExprKind::kMove) return moved(load(value->operands[0], out));
  if (!is_active && !has_dynamic_shape(type)) return zero(type);
  const ExprPtr tangent = hold("d_" + describe(value), type, zero(type), out);
  build(tangent, value, out);
  return moved(tangent);
}

// Into a tangent that is zero.
void TangentValues::build(const ExprPtr& tangent, const ExprPtr& value, Block& out) {
  const std::vector<ExprPtr>& operands = value->operands;
  const Type* type = tangent->type;
  const auto length = [&](const ExprPtr& count, const ExprPtr& item) {
    std::vector<ExprPtr> parts = {count};
    if (!is_zero(item)) parts.push_back(item);
    out.push_back(
        ir::assign(tangent, make({.kind = ExprKind::kFill, .type = type, .operands = std::move(parts)})));
  };
  if (!instance_.is_active(value) && !has_dynamic_shape(value->type)) return;
  if (value->kind == ExprKind::kSelect && !is_real(type) && !is_pointer(type)) {
    Statement choice = branch(operands[0], {});
    build(tangent, operands[1], choice.body);
    build(tangent, operands[2], choice.otherwise);
    out.push_back(std::move(choice));
  } else if (value->kind == ExprKind::kFill) {
    length(operands[0], operands.size() > 1 ? of(operands[1], out) : zero(type->element));
  } else if (value->kind == ExprKind::kConstruct && type->is_view) {
    const ExprPtr count = convert(size_type(), member(value, value->type->fields[1]));
    out.push_back(ir::assign(tangent, make({.kind = ExprKind::kConstruct,
                                            .type = type,
                                            .operands = {of(operands[0], out), count},
                                            .fields = type->fields})));
  } else if (value->kind == ExprKind::kConstruct) {
    if (is_vector(type) && !operands.empty())
      length(integer(static_cast<std::int64_t>(operands.size())), zero(type->element));
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Field* field = is_record(type) ? value->fields[i] : nullptr;
      if (!reaches_reals(operands[i]->type) || (is_record(type) && (field == nullptr || field->is_constant)))
        continue;
      build(field != nullptr ? member(tangent, workshop_.types.of(field))
                             : element(tangent, integer(static_cast<std::int64_t>(i))),
            operands[i], out);
    }
  } else if (!instance_.is_active(value)) {
    shape(tangent, value->kind == ExprKind::kMove ? operands[0] : value, out);
  } else if (is_real(type) || is_pointer(type) || is_place(value) || value->kind == ExprKind::kMove) {
    assign(tangent, value, out);
  } else {
    shadows_.refuse(*statement_, "cannot differentiate this conversion to '" + spell(value->type) + "'",
                    "build the value from its parts");
  }
}

void TangentValues::assign(const ExprPtr& tangent, const ExprPtr& value, Block& out) {
  const ExprPtr computed = of(value, out);
  out.push_back(ir::assign(tangent, computed));
}

void TangentValues::clear(const ExprPtr& tangent, Block& out) {
  if (!is_c_array(tangent->type)) {
    out.push_back(ir::assign(tangent, zero(tangent->type)));
    return;
  }
  out.push_back(for_each_index(workshop_.module, tangent, [&](const ExprPtr& i) {
    Block body;
    clear(element(tangent, i), body);
    return body;
  }));
}

void TangentValues::shape(const ExprPtr& tangent, const ExprPtr& primal, Block& out) {
  const Type* type = primal->type;
  if (!has_dynamic_shape(type)) return;
  if (is_vector(type)) {
    std::vector<ExprPtr> parts = {size_of(primal), zero(tangent->type->element)};
    if (is_zero(parts[1])) parts.pop_back();
    out.push_back(ir::assign(
        tangent, make({.kind = ExprKind::kFill, .type = tangent->type, .operands = std::move(parts)})));
  }
  if (is_sequence(type) && has_dynamic_shape(type->element)) {
    out.push_back(for_each_index(workshop_.module, primal, [&](const ExprPtr& i) {
      Block body;
      shape(element(tangent, i), element(primal, i), body);
      return body;
    }));
  }
  Block parts;
  for (const Field* field : type->fields) {
    if (!field->is_constant && has_dynamic_shape(field->type))
      shape(member(tangent, workshop_.types.of(field)), member(primal, field), parts);
  }
  if (type->wrapper == "std::optional") parts = {branch(member(primal, type->fields[1]), std::move(parts))};
  append(out, std::move(parts));
}

}  // namespace adtool::transform
