#include "transform/tangent_values.h"

#include <algorithm>

#include "transform/formula.h"

namespace adtool::transform {

using namespace ir;

ExprPtr TangentValues::hold(const std::string& name, const Type* type, const ExprPtr& value, Block& out) {
  out.push_back(declare(workshop_.module.local(name, type), value));
  return use(out.back().variable);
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
  if (is_place(value)) return place(value, out);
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
  if (is_active && is_place(value)) return place(value, out);
  if (is_active && value->kind == ExprKind::kMove) return moved(place(value->operands[0], out));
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
