#include "adtool/ir/expr.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <utility>

#include "adtool/ir/function.h"

namespace adtool::ir {
namespace {

bool is_address_of_element(const ExprPtr& expr) {
  return expr->kind == ExprKind::kAddressOf && expr->operands[0]->kind == ExprKind::kElement;
}

// Whether writing through the place is ruled out by its C++ type.
bool is_const_place(const ExprPtr& place) {
  switch (place->kind) {
    case ExprKind::kVariable:
      return place->variable->is_const;
    case ExprKind::kField:
      return place->field->is_read_only || is_const_place(place->operands[0]);
    case ExprKind::kElement:
      return is_const_place(place->operands[0]);
    case ExprKind::kDeref:
      return place->operands[0]->type->const_element;
    default:
      return true;
  }
}

std::string operator_noun(const std::string& op) {
  static const std::map<std::string, std::string> nouns = {
      {"+", "sum"}, {"-", "difference"}, {"*", "product"}, {"/", "ratio"}, {"%", "remainder"}};
  const auto found = nouns.find(op);
  return found == nouns.end() ? "value" : found->second;
}

std::string last_identifier(const std::string& spelling) {
  std::string name = spelling.substr(spelling.rfind(':') + 1);
  std::erase_if(name, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '_'; });
  while (name.size() > 1 && name.back() == '_') name.pop_back();
  return name;
}

std::string describe_call(const Expr& call) {
  if (call.callee == nullptr) return "value";
  const std::string& name = call.callee->name;
  static const std::map<std::string, std::string> results = {
      {"add", "sum"}, {"subtract", "difference"}, {"multiply", "product"}, {"divide", "ratio"}};
  if (const auto found = results.find(name); found != results.end()) return found->second;
  if (name.starts_with("tensor_") && !call.operands.empty())
    return describe(call.operands[0]) + name.substr(name.find('_'));
  if (call.callee->has_body) return name + "_out";
  // A shuffle's first operand is its mask.
  if (call.callee->intrinsic != Intrinsic::kNone && call.operands.size() > 2)
    return name + "_" + describe(call.operands[1]);
  for (ExprPtr operand : call.operands) {
    if (operand->kind == ExprKind::kAddressOf || operand->kind == ExprKind::kMove) {
      operand = operand->operands[0];
    }
    const Variable* root = root_variable(operand);
    if (!is_place(operand) || (root != nullptr && root->is_temporary)) break;
    const Type* type = is_pointer(operand->type) ? operand->type->element : operand->type;
    if (!is_record(type)) return name + "_" + describe(operand);
  }
  return name + "_out";
}

}  // namespace

std::string hole(Hole kind, std::size_t operand) {
  return std::string{'$', static_cast<char>(kind)} + std::to_string(operand) + ';';
}

std::string escape_pattern(const std::string& text) {
  std::string pattern;
  for (const char c : text) pattern.append(c == '$' ? 2 : 1, c);
  return pattern;
}

std::string call_pattern(const std::string& name, const Function& callee, std::size_t first,
                         std::size_t last) {
  std::string pattern = escape_pattern(name) + '(';
  for (std::size_t i = first; i < last; ++i) {
    if (i > first) pattern += ", ";
    const bool by_reference = i < callee.parameters.size() && callee.parameters[i]->is_reference;
    pattern += hole(by_reference ? Hole::kPointee : Hole::kValue, i);
  }
  return pattern + ')';
}

ExprPtr make(Expr expr) {
  std::size_t hash = std::hash<std::string>{}(expr.text) + static_cast<std::size_t>(expr.kind);
  const auto mix = [&](std::size_t value) { hash = (hash ^ value) * 0x100000001b3U + (hash >> 29U); };
  mix(std::hash<const void*>{}(expr.variable));
  mix(std::hash<const void*>{}(expr.field));
  for (const ExprPtr& operand : expr.operands) mix(operand->hash);
  expr.hash = hash;
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr literal(const Type* type, std::string text) {
  return make({.kind = ExprKind::kLiteral, .type = type, .text = std::move(text)});
}

ExprPtr integer(std::int64_t value) {
  return literal(int_type(), std::to_string(value));
}

ExprPtr zero(const Type* type) {
  if (is_real(type)) return convert(type, integer(0));
  if (type->is_enumeration) return cast("static_cast", type, integer(0));
  if (type->kind == TypeKind::kDiscrete) return literal(type, "0");
  if (is_pointer(type)) return literal(type, "nullptr");
  return make({.kind = ExprKind::kConstruct, .type = type});
}

ExprPtr use(const Variable* variable) {
  return make({.kind = ExprKind::kVariable, .type = variable->type, .variable = variable});
}

ExprPtr named(const Variable* variable) {
  return variable->is_reference ? deref(use(variable)) : use(variable);
}

ExprPtr member(ExprPtr record, const Field* field) {
  if (record->kind == ExprKind::kConstruct) {
    const auto found = std::ranges::find(record->fields, field);
    if (found != record->fields.end()) return record->operands[found - record->fields.begin()];
  }
  return make(
      {.kind = ExprKind::kField, .type = field->type, .operands = {std::move(record)}, .field = field});
}

ExprPtr element(ExprPtr sequence, ExprPtr index) {
  const Type* type = sequence->type->element;
  return make({.kind = ExprKind::kElement,
               .type = type,
               .operands = {std::move(sequence), without_conversions(std::move(index))}});
}

ExprPtr deref(ExprPtr pointer) {
  if (pointer->kind == ExprKind::kAddressOf) return pointer->operands[0];
  const Type* type = pointer->type->element;
  return make({.kind = ExprKind::kDeref, .type = type, .operands = {std::move(pointer)}});
}

ExprPtr subscript(ExprPtr pointer) {
  Expr place = *deref(std::move(pointer));
  if (place.kind == ExprKind::kDeref && place.operands[0]->kind != ExprKind::kBinary) place.text = "[]";
  return make(std::move(place));
}

ExprPtr size_of(ExprPtr sequence) {
  if (!is_vector(sequence->type)) return literal(size_type(), std::to_string(sequence->type->length));
  return make({.kind = ExprKind::kSize, .type = size_type(), .operands = {std::move(sequence)}});
}

ExprPtr address_of(ExprPtr place) {
  if (place->kind == ExprKind::kDeref) return place->operands[0];
  const Type* type = pointer_to(place->type, is_const_place(place));
  return make({.kind = ExprKind::kAddressOf, .type = type, .operands = {std::move(place)}});
}

ExprPtr unary(const std::string& op, ExprPtr operand) {
  if ((op == "-" || op == "!") && operand->kind == ExprKind::kUnary && operand->text == op &&
      operand->operands[0]->type == operand->type) {
    return operand->operands[0];
  }
  const Type* type = op == "!" ? bool_type() : operand->type;
  return make({.kind = ExprKind::kUnary, .type = type, .operands = {std::move(operand)}, .text = op});
}

ExprPtr binary(const Type* type, std::string op, ExprPtr left, ExprPtr right) {
  return make({.kind = ExprKind::kBinary,
               .type = type,
               .operands = {std::move(left), std::move(right)},
               .text = std::move(op)});
}

ExprPtr compare(std::string op, ExprPtr left, ExprPtr right) {
  return binary(bool_type(), std::move(op), std::move(left), std::move(right));
}

ExprPtr offset(ExprPtr left, ExprPtr right) {
  std::int64_t constant = 0;
  if (integer_value(right, constant)) return offset(std::move(left), constant);
  if (integer_value(left, constant) && constant == 0) return right;
  if (is_address_of_element(left) && is_zero(left->operands[0]->operands[1])) {
    return address_of(element(left->operands[0]->operands[0], std::move(right)));
  }
  const Type* type = left->type;
  return binary(type, "+", std::move(left), std::move(right));
}

ExprPtr offset(ExprPtr left, std::int64_t right) {
  if (right == 0) return left;
  if (is_address_of_element(left)) {
    const std::vector<ExprPtr>& parts = left->operands[0]->operands;
    return address_of(element(parts[0], offset(parts[1], right)));
  }
  std::int64_t constant = 0;
  if (integer_value(left, constant)) return integer(constant + right);
  if (left->kind == ExprKind::kBinary && (left->text == "+" || left->text == "-") &&
      integer_value(left->operands[1], constant)) {
    return offset(left->operands[0], right + (left->text == "+" ? constant : -constant));
  }
  const Type* type = left->type;
  return binary(type, right > 0 ? "+" : "-", std::move(left), integer(right > 0 ? right : -right));
}

ExprPtr select(ExprPtr condition, ExprPtr if_true, ExprPtr if_false) {
  const Type* type = if_false->type->const_element ? if_false->type : if_true->type;
  return make({.kind = ExprKind::kSelect,
               .type = type,
               .operands = {std::move(condition), std::move(if_true), std::move(if_false)}});
}

ExprPtr convert(const Type* type, ExprPtr operand) {
  if (operand->type == type) return operand;
  return make({.kind = ExprKind::kCast, .type = type, .operands = {std::move(operand)}});
}

ExprPtr cast(const std::string& keyword, const Type* type, ExprPtr operand) {
  return make({.kind = ExprKind::kCast, .type = type, .operands = {std::move(operand)}, .text = keyword});
}

ExprPtr call(const Function* callee, std::vector<ExprPtr> arguments) {
  return make(
      {.kind = ExprKind::kCall, .type = callee->result, .operands = std::move(arguments), .callee = callee});
}

ExprPtr runtime_call(const Type* type, std::string pattern, std::vector<ExprPtr> operands) {
  return make(
      {.kind = ExprKind::kCall, .type = type, .operands = std::move(operands), .text = std::move(pattern)});
}

ExprPtr moved(ExprPtr place) {
  if (!is_place(place) || place->type->is_trivial || is_const_place(place)) return place;
  const Type* type = place->type;
  return make({.kind = ExprKind::kMove, .type = type, .operands = {std::move(place)}});
}

ExprPtr primal(ExprPtr value, Point point) {
  if (!any_node(value, [](const ExprPtr& node) { return node->variable != nullptr || is_call(node); })) {
    return value;
  }
  const Type* type = value->type;
  return make({.kind = ExprKind::kPrimal, .type = type, .operands = {std::move(value)}, .point = point});
}

ExprPtr with_operands(const ExprPtr& expr, std::vector<ExprPtr> operands) {
  if (operands == expr->operands) return expr;
  if (expr->kind == ExprKind::kDeref) return expr->text == "[]" ? subscript(operands[0]) : deref(operands[0]);
  if (expr->kind == ExprKind::kAddressOf) return address_of(operands[0]);
  if (expr->kind == ExprKind::kField) return member(operands[0], expr->field);
  if (expr->kind == ExprKind::kMove) return moved(operands[0]);
  if (expr->kind == ExprKind::kBinary && is_pointer(expr->type) && expr->text == "+") {
    return offset(operands[0], operands[1]);
  }
  Expr copy = *expr;
  copy.operands = std::move(operands);
  return make(std::move(copy));
}

bool is_place(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kField || expr->kind == ExprKind::kElement) return is_place(expr->operands[0]);
  return expr->kind == ExprKind::kVariable || expr->kind == ExprKind::kDeref;
}

bool is_zero(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kCast) return is_zero(expr->operands[0]);
  if (expr->kind == ExprKind::kConstruct) return expr->operands.empty() && expr->type->starts_at_zero;
  return expr->kind == ExprKind::kLiteral && (expr->text == "0" || expr->text == "0.0");
}

bool is_call(const ExprPtr& expr) {
  return expr && expr->kind == ExprKind::kCall;
}

bool integer_value(const ExprPtr& expr, std::int64_t& value) {
  const ExprPtr bare = without_conversions(expr);
  if (bare->kind != ExprKind::kLiteral || bare->type->kind != TypeKind::kDiscrete) return false;
  const std::string& text = bare->text;
  if (text.size() > 1 && text[0] == '0') return false;  // octal
  std::int32_t parsed = 0;                              // small enough to add without overflow
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
  value = parsed;
  return error == std::errc{} && end == text.data() + text.size();
}

bool equal(const ExprPtr& a, const ExprPtr& b) {
  if (a == b) return true;
  if (!a || !b || a->hash != b->hash || a->kind != b->kind) return false;
  if ((a->kind == ExprKind::kCast || a->kind == ExprKind::kConstruct) && a->type != b->type) return false;
  // A call's pattern spells its callee; one without a pattern calls a function of the output.
  if (a->text.empty() && a->callee != b->callee) return false;
  return a->text == b->text && a->variable == b->variable && a->field == b->field && a->point == b->point &&
         std::ranges::equal(a->operands, b->operands, [](auto& x, auto& y) { return equal(x, y); });
}

ExprPtr without_conversions(ExprPtr expr) {
  while (expr->kind == ExprKind::kCast && expr->text.empty() && expr->type->kind == TypeKind::kDiscrete &&
         expr->operands[0]->type->kind == TypeKind::kDiscrete &&
         expr->type->bytes >= expr->operands[0]->type->bytes && expr->type != bool_type()) {
    expr = expr->operands[0];
  }
  return expr;
}

const Variable* root_variable(const ExprPtr& place) {
  if (place->kind == ExprKind::kField || place->kind == ExprKind::kElement) {
    return root_variable(place->operands[0]);
  }
  return place->kind == ExprKind::kVariable ? place->variable : nullptr;
}

std::string describe(const ExprPtr& expr) {
  switch (expr->kind) {
    case ExprKind::kVariable:
      return last_identifier(expr->variable->name);
    case ExprKind::kField:
      return last_identifier(expr->field->name);
    case ExprKind::kElement:
    case ExprKind::kDeref: {
      const ExprPtr& pointer = expr->operands[0];
      const bool is_sum = pointer->kind == ExprKind::kBinary;
      const ExprPtr& index = is_sum ? pointer->operands[1] : expr->operands.back();
      std::string base = describe(is_sum ? pointer->operands[0] : pointer);
      const Variable* counter = without_conversions(index)->variable;
      if (index == pointer || counter == nullptr || counter->name.find('.') != std::string::npos) return base;
      return base + "_" + describe(index);
    }
    case ExprKind::kSize:
      return describe(expr->operands[0]) + "_size";
    case ExprKind::kBinary:
      if (expr->type == bool_type()) return "taken";
      return is_pointer(expr->type) ? describe(expr->operands[0]) : operator_noun(expr->text);
    case ExprKind::kSelect:
      return "chosen";
    case ExprKind::kCall:
      return describe_call(*expr);
    case ExprKind::kLiteral:
    case ExprKind::kConstruct:
    case ExprKind::kFill:
      return "value";
    default:
      return describe(expr->operands[0]);
  }
}

void for_each_node(const ExprPtr& expr, const std::function<void(const ExprPtr&)>& visit) {
  if (!expr) return;
  visit(expr);
  for (const ExprPtr& operand : expr->operands) for_each_node(operand, visit);
}

bool any_node(const ExprPtr& expr, const std::function<bool(const ExprPtr&)>& test) {
  return expr && (test(expr) || std::ranges::any_of(expr->operands, [&](const ExprPtr& operand) {
                    return any_node(operand, test);
                  }));
}

bool mentions(const ExprPtr& expr, const Variable* variable) {
  return any_node(expr, [&](const ExprPtr& node) { return node->variable == variable; });
}

ExprPtr rewrite(const ExprPtr& expr, const Rewrite& replace) {
  if (!expr) return expr;
  if (ExprPtr replacement = replace(expr)) return replacement;
  std::vector<ExprPtr> operands;
  operands.reserve(expr->operands.size());
  for (const ExprPtr& operand : expr->operands) operands.push_back(rewrite(operand, replace));
  return with_operands(expr, std::move(operands));
}

}  // namespace adtool::ir
