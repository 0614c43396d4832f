// Carries an adjoint down through one expression.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "transform/formula.h"
#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;

ExprPtr runtime_function(const std::string& name, const Type* result, std::vector<ExprPtr> operands) {
  std::string pattern = "ad::" + name + '(';
  for (std::size_t i = 0; i < operands.size(); ++i) {
    pattern += (i > 0 ? ", " : "") + hole(is_pointer(operands[i]->type) ? Hole::kPointee : Hole::kValue, i);
  }
  return runtime_call(result, pattern + ')', std::move(operands));
}

ExprPtr Reverser::hold(const std::string& name, const ExprPtr& value, const Type* type, Block& out) {
  out.push_back(declare(module_.local(name, type), value));
  return use(out.back().variable);
}

void Reverser::accumulate(const ExprPtr& adjoint, ExprPtr term, Block& out) {
  if (is_real(adjoint->type)) {
    const bool is_negative = strip_minus(term);
    out.push_back(assign(adjoint, term, is_negative ? "-=" : "+="));
    return;
  }
  workshop_.types.walk(adjoint->type);
  out.push_back(evaluate(runtime_function("accumulate", void_type(), {address_of(adjoint), term})));
}

void Reverser::propagate_number(const ExprPtr& value, ExprPtr seed, Point point, Block& out,
                                const ExprPtr& result) {
  const std::vector<ExprPtr>& operands = value->operands;
  const auto read = [&](const ExprPtr& needed) { return needed == result ? result : primal(needed, point); };
  if (value->kind == ExprKind::kBinary && value->text == "*" && equal(operands[0], operands[1])) {
    const bool is_negative = strip_minus(seed);
    const ExprPtr twice = binary(value->type, "*", convert(value->type, integer(2)), read(operands[0]));
    const ExprPtr term =
        is_place(seed) ? binary(value->type, "*", twice, seed) : binary(value->type, "*", seed, twice);
    return propagate(operands[0], is_negative ? unary("-", term) : term, point, out);
  }
  // `-x * x` and `c * x * x` are squares too.
  if (const ExprPtr& left = operands[0];
      value->kind == ExprKind::kBinary && value->text == "*" && left->type == operands[1]->type &&
      !is_place(left) && !left->operands.empty() && equal(left->operands.back(), operands[1])) {
    const ExprPtr square = binary(value->type, "*", operands[1], operands[1]);
    if (left->kind == ExprKind::kUnary && left->text == "-")
      return propagate(square, unary("-", seed), point, out);
    if (left->kind == ExprKind::kBinary && left->text == "*" && !instance_.is_active(left->operands[0]))
      return propagate(square, chain(left, 1, seed, left, read), point, out);
  }
  if (std::ranges::count_if(operands, [&](const ExprPtr& operand) { return instance_.is_active(operand); }) >
      1) {
    const bool is_negative = strip_minus(seed);
    if (!is_place(seed)) seed = hold("d_" + describe(value), seed, value->type, out);
    if (is_negative) seed = unary("-", seed);
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    ExprPtr term =
        instance_.is_active(operands[i]) ? chain(value, i, seed, result ? result : value, read) : nullptr;
    if (!term) continue;
    ExprPtr choice = term;
    const bool is_negative = strip_minus(choice);
    const bool is_guarded =
        choice->kind == ExprKind::kSelect && (is_zero(choice->operands[1]) || is_zero(choice->operands[2]));
    if (!is_guarded || is_place(operands[i])) {
      propagate(operands[i], term, point, out);
      continue;
    }
    // The operand that was not chosen may have an infinite or undefined derivative, which zero would not
    // cancel.
    const bool if_true = is_zero(choice->operands[2]);
    Statement guarded = branch(if_true ? choice->operands[0] : unary("!", choice->operands[0]), {});
    term = choice->operands[if_true ? 1 : 2];
    propagate(operands[i], is_negative ? unary("-", term) : term, point, guarded.body);
    out.push_back(std::move(guarded));
  }
}

void Reverser::propagate_merged(const ExprPtr& value, const ExprPtr& seed, Point point, Block& out,
                                const ExprPtr& result) {
  Block terms;
  propagate(value, seed, point, terms, result);
  std::unordered_multimap<std::size_t, Statement*> sums;
  for (Statement& each : terms) {
    if (!is_real(value->type) || each.kind != StatementKind::kAssign || each.target->variable != nullptr)
      continue;
    const auto [first, last] = sums.equal_range(each.target->hash);
    const auto earlier =
        std::find_if(first, last, [&](const auto& sum) { return equal(sum.second->target, each.target); });
    if (earlier != last) {
      Statement& merged = *earlier->second;
      each.value = binary(value->type, merged.op == each.op ? "+" : "-", std::exchange(merged.value, nullptr),
                          each.value);
      each.op = merged.op;
      sums.erase(earlier);
    }
    sums.emplace(each.target->hash, &each);
  }
  std::erase_if(terms,
                [](const Statement& each) { return each.kind == StatementKind::kAssign && !each.value; });
  append(out, std::move(terms));
}

void Reverser::propagate(const ExprPtr& value, const ExprPtr& seed, Point point, Block& out,
                         const ExprPtr& result) {
  if (is_pointer(value->type) || !instance_.is_active(value)) return;
  const std::vector<ExprPtr>& operands = value->operands;
  if (value->kind == ExprKind::kMove) {
    restore_shape(shadows_.adjoint(operands[0], point), operands[0], point, out);
    propagate(operands[0], seed, point, out);
  } else if (!holds_reals(value->type)) {
    return;
  } else if (is_place(value)) {
    accumulate(shadows_.adjoint(value, point), seed, out);
  } else if (value->kind == ExprKind::kSelect) {
    Statement choice = branch(primal(operands[0], point), {});
    propagate(operands[1], seed, point, choice.body);
    propagate(operands[2], seed, point, choice.otherwise);
    out.push_back(std::move(choice));
  } else if (value->kind == ExprKind::kConstruct) {
    for (std::size_t i = operands.size(); i-- > 0;) {
      if (!instance_.is_active(operands[i]) || (is_record(value->type) && value->fields[i] == nullptr))
        continue;
      const ExprPtr part = is_record(value->type) ? member(seed, workshop_.types.of(value->fields[i]))
                                                  : element(seed, integer(static_cast<std::int64_t>(i)));
      propagate(operands[i], part, point, out);
    }
  } else if (value->kind == ExprKind::kFill) {
    out.push_back(for_each_index(module_, seed, [&](const ExprPtr& i) {
      Block body;
      propagate(operands[1], element(seed, i), point, body);
      return body;
    }));
  } else if (is_real(value->type) && (!is_call(value) || value->callee->is_formula())) {
    propagate_number(value, seed, point, out, result);
  } else {
    shadows_.refuse(*point.statement, "cannot differentiate this conversion to '" + spell(value->type) + "'",
                    "build the value from its parts");
  }
}

}  // namespace adtool::transform
