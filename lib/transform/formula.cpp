#include "transform/formula.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace adtool::transform {

using namespace ir;
using Role = Rule::Role;

namespace {

// The value of a literal that a float holds exactly, so that folding it rounds nothing.
std::optional<double> exact_value(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kCast && is_real(expr->type)) return exact_value(expr->operands[0]);
  if (expr->kind == ExprKind::kUnary && expr->text == "-" && !expr->type->is_unsigned) {
    const std::optional<double> inner = exact_value(expr->operands[0]);
    return inner ? std::optional(-*inner) : inner;
  }
  const std::string& text = expr->text;
  if (expr->kind != ExprKind::kLiteral || (text.size() > 1 && text[0] == '0' && text[1] != '.'))
    return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_short = std::fabs(value) < 1e4 && value * 16 == std::floor(value * 16);
  return error == std::errc{} && end == text.data() + text.size() && is_short ? std::optional(value)
                                                                              : std::nullopt;
}

ExprPtr number(const Type* type, double value) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), std::fabs(value)).ptr);
  const ExprPtr size = convert(type, literal(value == std::floor(value) ? int_type() : double_type(), text));
  return value < 0 ? unary("-", size) : size;
}

ExprPtr times(const Type* type, const std::string& op, ExprPtr a, ExprPtr b) {
  const bool is_negative = strip_minus(a) != strip_minus(b);
  const ExprPtr product = exact_value(b) == 1 ? a : binary(type, op, a, b);
  return is_negative ? unary("-", product) : product;
}

// What is left of a rule's guards and exponents once a literal is filled in.
ExprPtr fold(const ExprPtr& expr) {
  const std::vector<ExprPtr>& operands = expr->operands;
  if (expr->kind == ExprKind::kSelect && operands[0]->kind == ExprKind::kLiteral)
    return operands[operands[0]->text == "true" ? 1 : 2];
  if (is_call(expr) && expr->callee->name == "pow" && exact_value(operands[1]) == 1) return operands[0];
  if (expr->kind != ExprKind::kBinary) return expr;
  if (is_real(expr->type) && (expr->text == "*" || expr->text == "/"))
    return times(expr->type, expr->text, operands[0], operands[1]);
  const std::optional<double> a = exact_value(operands[0]);
  const std::optional<double> b = exact_value(operands[1]);
  if (a && b && expr->text == "==") return literal(bool_type(), *a == *b ? "true" : "false");
  return a && b && expr->text == "-" ? number(expr->type, *a - *b) : expr;
}

ExprPtr from_rule(const ExprPtr& call, std::size_t index, const ExprPtr& factor, const ExprPtr& result,
                  const std::function<ExprPtr(const ExprPtr&)>& read) {
  const Rule& rule =
      *std::ranges::find_if(call->callee->backward_rules, [&](const Rule& r) { return r.covers(index); });
  const auto binding = [&](const Variable* parameter) {
    const auto found = std::ranges::find(rule.formula->parameters, parameter);
    return found == rule.formula->parameters.end() ? nullptr
                                                   : &rule.bindings[found - rule.formula->parameters.begin()];
  };
  const std::function<ExprPtr(const ExprPtr&)> fill = [&](const ExprPtr& node) {
    if (const Rule::Binding* bound = node->variable != nullptr ? binding(node->variable) : nullptr) {
      if (bound->role == Role::kSeed) return factor;
      if (bound->role == Role::kResult) return read(result);
      const ExprPtr argument = read(call->operands[bound->parameter]);
      return is_real(node->type) && !is_real(argument->type) ? convert(call->type, argument) : argument;
    }
    Expr copy = *node;
    if (is_real(copy.type) && !copy.operands.empty()) copy.type = call->type;
    std::ranges::transform(node->operands, copy.operands.begin(), fill);
    return fold(make(std::move(copy)));
  };
  for (const Statement& term : rule.formula->body) {
    if (binding(term.target->operands[0]->variable)->parameter != index) continue;
    const ExprPtr filled = fill(term.value);
    if (is_zero(filled)) break;
    return term.op == "-=" ? unary("-", filled) : filled;
  }
  return nullptr;
}

}  // namespace

bool strip_minus(ExprPtr& term) {
  if (term->kind != ExprKind::kUnary || term->text != "-" || !is_real(term->type)) return false;
  term = term->operands[0];
  return true;
}

ExprPtr chain(const ExprPtr& expr, std::size_t index, const ExprPtr& factor, const ExprPtr& result,
              const std::function<ExprPtr(const ExprPtr&)>& read) {
  if (is_call(expr)) return from_rule(expr, index, factor, result, read);
  const std::string& op = expr->text;
  if (expr->kind == ExprKind::kCast || op == "+") return factor;
  if (op == "-") return index + 1 == expr->operands.size() ? unary("-", factor) : factor;
  if (op == "*") return times(expr->type, "*", factor, read(expr->operands[1 - index]));
  const ExprPtr scaled = index == 0 ? factor : unary("-", times(expr->type, "*", factor, read(result)));
  if (index == 1 && exact_value(expr->operands[0]) == 1) return times(expr->type, "*", scaled, read(result));
  return times(expr->type, "/", scaled, read(expr->operands[1]));
}

}  // namespace adtool::transform
