#include <algorithm>

#include "adtool/emit/print.h"

namespace adtool::emit {

using namespace ir;

namespace {

enum Precedence : std::uint8_t {
  kPostfix,
  kPrefix,
  kProduct,
  kSum,
  kShift,
  kOrder,
  kEquality,
  kBits,
  kAnd,
  kOr,
  kLoosest
};

int precedence_of(const std::string& op) {
  static const std::map<std::string, int> table = {
      {"*", kProduct},   {"/", kProduct}, {"%", kProduct}, {"+", kSum},    {"-", kSum},    {"<<", kShift},
      {">>", kShift},    {"<", kOrder},   {">", kOrder},   {"<=", kOrder}, {">=", kOrder}, {"==", kEquality},
      {"!=", kEquality}, {"&", kBits},    {"^", kBits},    {"|", kBits},   {"&&", kAnd},   {"||", kOr}};
  const auto found = table.find(op);
  return found == table.end() ? kLoosest : found->second;
}

bool is_implicit(const ExprPtr& expr) {
  return expr->kind == ExprKind::kCast && expr->text.empty();
}

bool is_constant(const ExprPtr& expr) {
  return !any_node(expr, [](const ExprPtr& node) { return node->variable != nullptr || is_call(node); });
}

// Whether the text of a pointer-valued expression names the pointee.
bool is_spelled_as_referent(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kVariable) return expr->variable->is_reference;
  if (expr->kind == ExprKind::kField) return expr->field->is_reference && is_pointer(expr->type);
  return is_call(expr) && expr->callee != nullptr && expr->callee->returns_reference;
}

bool is_last_index(const ExprPtr& index, const ExprPtr& sequence) {
  return is_vector(sequence->type) && equal(index, offset(size_of(sequence), -1));
}

// Patterns are calls, unless they have a space or a prefix operator outside all brackets.
int precedence_of_pattern(const std::string& pattern) {
  int depth = 0;
  for (const char c : pattern) {
    depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    if (depth == 0 && c == ' ' && pattern.find('<') > pattern.find(' ')) return kLoosest;
  }
  return std::string("+-*&!~").find(pattern.front()) != std::string::npos ? kPrefix : kPostfix;
}

}  // namespace

std::string ExprPrinter::at_most(int precedence, const Text& text) {
  return text.precedence > precedence ? '(' + text.text + ')' : text.text;
}

ExprPrinter::Text ExprPrinter::infix(const Text& left, const std::string& op, const Text& right) {
  const int own = precedence_of(op);
  // Beyond what the grammar needs, this adds the parentheses that compilers warn about.
  int loosest_left = own;
  if (own == kShift) loosest_left = left.precedence == kShift ? kShift : kProduct;
  if (own == kOrder || own == kEquality) loosest_left = left.text.starts_with('!') ? kPostfix : kShift;
  if (own == kBits) loosest_left = kProduct;
  if (own == kOr && left.precedence == kAnd) loosest_left = kBits;
  const int loosest_right = own == kShift || own == kBits ? kProduct
                            : own == kEquality            ? kShift
                            : own == kOr                  ? kBits
                                                          : own - 1;
  return {at_most(loosest_left, left) + ' ' + op + ' ' + at_most(loosest_right, right), own};
}

std::string ExprPrinter::value(const ExprPtr& expr) {
  return print(expr).text;
}

std::string ExprPrinter::pointee(const ExprPtr& pointer) {
  return print_pointee(pointer).text;
}

std::string ExprPrinter::target(const ExprPtr& place) {
  // Only a constructor's body, run again, writes a const field, and it writes the value that is there.
  const bool is_const = any_node(place, [&](const ExprPtr& node) {
    return node->field != nullptr && node->field->is_read_only && !is_pointer(node->type);
  });
  const bool is_own = place->kind != ExprKind::kDeref && address_of(place)->type->const_element;
  return is_const && is_own ? "const_cast<" + declarator(place->type, "&") + ">(" + value(place) + ')'
                            : value(place);
}

std::string ExprPrinter::member_prefix(const ExprPtr& place) {
  const Text object = print(place);
  if (place->kind == ExprKind::kDeref && object.text.starts_with('*') && object.precedence == kPrefix &&
      !is_call(place->operands[0])) {
    return at_most(kPostfix, print(place->operands[0])) + "->";
  }
  return at_most(kPostfix, object) + '.';
}

ExprPrinter::Text ExprPrinter::fill(const std::string& pattern, const std::vector<ExprPtr>& operands,
                                    bool is_braced) {
  std::string text;
  std::vector<Text> filled;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_marked = pattern[i] == '$';
    if (is_marked) ++i;
    if (!is_marked || pattern[i] == '$') {
      text += pattern[i];
      continue;
    }
    const auto kind = static_cast<Hole>(pattern[i]);
    const std::size_t end = pattern.find(';', i);
    const ExprPtr& operand = operands.at(std::stoul(pattern.substr(i + 1, end - i - 1)));
    i = end;
    if (kind == Hole::kMember) {
      text += member_prefix(deref(operand));
      continue;
    }
    const bool by_value = kind == Hole::kValue || kind == Hole::kTightValue;
    // Braces allow no narrowing.
    const bool is_narrowed = is_braced && is_implicit(operand) && !is_pointer(operand->type) &&
                             operand->type->is_trivial && !is_constant(operand);
    filled.push_back(is_narrowed ? print_cast(operand, true)
                     : by_value  ? print(operand)
                                 : print_pointee(operand));
    text += kind == Hole::kValue || kind == Hole::kPointee ? filled.back().text
                                                           : at_most(kPostfix, filled.back());
  }
  const std::size_t first_space = pattern.find(' ');
  const std::size_t last_space = pattern.rfind(' ');
  const bool is_infix = filled.size() == 2 && first_space == hole(Hole::kValue, 0).size() &&
                        pattern.front() == '$' && last_space + first_space + 1 == pattern.size();
  if (is_infix && first_space < last_space)
    return infix(filled[0], pattern.substr(first_space + 1, last_space - first_space - 1), filled[1]);
  return {text, precedence_of_pattern(pattern)};
}

std::string ExprPrinter::arguments(const ExprPtr& construction) {
  std::string pattern = construction->text;
  if (pattern.empty()) {
    for (std::size_t i = 0; i < construction->operands.size(); ++i)
      pattern += (i > 0 ? ", " : "") + hole(Hole::kValue, i);
    pattern = construction->kind == ExprKind::kFill ? '(' + pattern + ')' : '{' + pattern + '}';
  }
  return fill(pattern, construction->operands, pattern.front() == '{').text;
}

ExprPrinter::Text ExprPrinter::print_call(const ExprPtr& expr) {
  if (!expr->text.empty()) return fill(expr->text, expr->operands);
  const Function& callee = *expr->callee;
  std::string list;
  for (std::size_t i = 0; i < expr->operands.size(); ++i) {
    const Variable* parameter = callee.parameters[i];
    const ExprPtr& operand = expr->operands[i];
    list += i > 0 ? ", " : "";
    if (!parameter->is_reference) {
      list += value(operand);
    } else if (parameter->is_rvalue_reference && is_place(deref(operand))) {
      list += "std::move(" + pointee(operand) + ')';
    } else {
      list += callee.is_constructor && i == 0 ? target(deref(operand)) : pointee(operand);
    }
  }
  return {callee.name + '(' + list + ')', kPostfix};
}

ExprPrinter::Text ExprPrinter::print_pointee(const ExprPtr& pointer) {
  const std::vector<ExprPtr>& operands = pointer->operands;
  if (is_spelled_as_referent(pointer)) {
    if (pointer->kind == ExprKind::kVariable) return {names_.of(pointer->variable), kPostfix};
    return pointer->kind == ExprKind::kField ? print_field(pointer) : print_call(pointer);
  }
  if (pointer->kind == ExprKind::kAddressOf) return print(operands[0]);
  if (pointer->kind == ExprKind::kLiteral && pointer->text == "nullptr" && is_pointer(pointer->type))
    return {"ad::detail::nowhere<" + spell(pointer->type->element) + ">()", kPostfix};
  if (pointer->kind == ExprKind::kBinary && pointer->text == "+")
    return {at_most(kPostfix, print(operands[0])) + '[' + value(operands[1]) + ']', kPostfix};
  if (pointer->kind == ExprKind::kSelect) {
    return {at_most(kOr, print(operands[0])) + " ? " + pointee(operands[1]) + " : " + pointee(operands[2]),
            kLoosest};
  }
  if (pointer->kind == ExprKind::kCast && is_pointer(operands[0]->type) && pointer->text != "get" &&
      pointer->type->wrapper.empty()) {
    if (pointer->text.empty()) return print_pointee(operands[0]);
    return {pointer->text + '<' + declarator(pointer->type->element, "&", pointer->type->const_element) +
                ">(" + pointee(operands[0]) + ')',
            kPostfix};
  }
  const Text address = print(pointer);
  if (is_call(pointer) && address.text.starts_with('&'))
    return {address.text.substr(1), address.text[1] == '*' ? kPrefix : kPostfix};
  return {'*' + at_most(kPrefix, address), kPrefix};
}

ExprPrinter::Text ExprPrinter::print_address(const ExprPtr& place) {
  if (place->kind != ExprKind::kElement || !place->text.empty())
    return {'&' + at_most(kPrefix, print(place)), kPrefix};
  const ExprPtr& sequence = place->operands[0];
  const Text first =
      is_c_array(sequence->type) ? print(sequence) : Text{member_prefix(sequence) + "data()", kPostfix};
  return is_zero(place->operands[1]) ? first : infix(first, "+", print(place->operands[1]));
}

ExprPrinter::Text ExprPrinter::print_field(const ExprPtr& expr) {
  const Field& field = *expr->field;
  ExprPtr record = expr->operands[0];
  if (!field.access.empty()) return fill(field.access, {record});
  if (field.is_private)
    return {"ad::field<" + private_fields_.key(&field)->spelling + ">(" + value(record) + ')', kPostfix};
  // A derived class may hide the field of its base.
  const bool is_upcast = record->kind == ExprKind::kDeref && is_implicit(record->operands[0]);
  const Type* whole = is_upcast ? record->operands[0]->operands[0]->type->element : record->type;
  const bool is_hidden =
      !whole->bases.empty() && std::ranges::count(whole->fields, field.name, &Field::name) > 1;
  return {member_prefix(record) + (is_hidden ? field.owner->spelling + "::" : "") + field.name, kPostfix};
}

ExprPrinter::Text ExprPrinter::print_cast(const ExprPtr& expr, bool is_forced) {
  const ExprPtr& inner = expr->operands[0];
  if (expr->text == "get") return {member_prefix(inner) + "get()", kPostfix};
  if (expr->text.find('$') != std::string::npos) return fill(expr->text, expr->operands);
  if (expr->text.empty() && !is_forced) return print(inner);
  if (std::int64_t whole = 0; is_real(expr->type) && !is_narrow(expr->type) &&
                              inner->kind == ExprKind::kLiteral && integer_value(inner, whole) &&
                              expr->type->bytes <= sizeof(double)) {
    return {inner->text + (expr->type == double_type() ? ".0" : ".0F"), kPostfix};
  }
  return {
      (expr->text.empty() ? "static_cast" : expr->text) + '<' + spell(expr->type) + ">(" + value(inner) + ')',
      kPostfix};
}

ExprPrinter::Text ExprPrinter::print_unary(const ExprPtr& expr) {
  const ExprPtr& inner = expr->operands[0];
  // With no NaN to think of, a negated comparison is the opposite one.
  static const std::map<std::string, std::string> opposites = {{"<", ">="}, {">", "<="},  {"<=", ">"},
                                                               {">=", "<"}, {"==", "!="}, {"!=", "=="}};
  if (expr->text == "!" && inner->kind == ExprKind::kBinary && opposites.contains(inner->text) &&
      inner->operands[0]->type->kind == TypeKind::kDiscrete) {
    return print(compare(opposites.at(inner->text), inner->operands[0], inner->operands[1]));
  }
  // The sign of a product is that of its first factor.
  if (expr->text == "-" && is_real(expr->type) && inner->kind == ExprKind::kBinary &&
      precedence_of(inner->text) == kProduct) {
    return print(binary(inner->type, inner->text, unary("-", inner->operands[0]), inner->operands[1]));
  }
  const bool is_converted = is_real(expr->type) && is_implicit(inner) && !is_constant(inner);
  const std::string operand = at_most(kPrefix, is_converted ? print_cast(inner, true) : print(inner));
  return {expr->text + (operand.front() == '-' && expr->text == "-" ? '(' + operand + ')' : operand),
          kPrefix};
}

ExprPrinter::Text ExprPrinter::print(const ExprPtr& expr) {
  const std::vector<ExprPtr>& operands = expr->operands;
  if (is_spelled_as_referent(expr)) return {'&' + at_most(kPrefix, print_pointee(expr)), kPrefix};
  switch (expr->kind) {
    case ExprKind::kLiteral:
      return {expr->text, expr->text.starts_with('-') || expr->text.starts_with('&') ? kPrefix : kPostfix};
    case ExprKind::kVariable:
      return {names_.of(expr->variable), kPostfix};
    case ExprKind::kField:
      return print_field(expr);
    case ExprKind::kElement:
      if (!expr->text.empty())
        return {member_prefix(operands[0]) + "at(" + value(operands[1]) + ')', kPostfix};
      if (is_last_index(operands[1], operands[0])) return {member_prefix(operands[0]) + "back()", kPostfix};
      return {at_most(kPostfix, print(operands[0])) + '[' + value(operands[1]) + ']', kPostfix};
    case ExprKind::kDeref:
      return expr->text == "[]" && !is_spelled_as_referent(operands[0])
                 ? Text{at_most(kPostfix, print(operands[0])) + "[0]", kPostfix}
                 : print_pointee(operands[0]);
    case ExprKind::kSize:
      return {member_prefix(operands[0]) + "size()", kPostfix};
    case ExprKind::kAddressOf:
      return print_address(operands[0]);
    case ExprKind::kUnary:
      return print_unary(expr);
    case ExprKind::kBinary: {
      // One operand has to have the type that the operation is done in.
      const auto is_narrower = [&](const ExprPtr& operand) {
        const ExprPtr& bare =
            operand->kind == ExprKind::kUnary && is_constant(operand) ? operand->operands[0] : operand;
        return is_implicit(bare) &&
               !(is_real(bare->operands[0]->type) && bare->operands[0]->type->bytes >= bare->type->bytes);
      };
      const bool is_forced = is_real(expr->type) && std::ranges::all_of(operands, is_narrower);
      const Text left =
          is_forced ? print_cast(is_implicit(operands[0]) ? operands[0]
                                                          : cast("static_cast", expr->type, operands[0]),
                                 true)
                    : print(operands[0]);
      return infix(left, expr->text, print(operands[1]));
    }
    case ExprKind::kSelect:
      return {at_most(kOr, print(operands[0])) + " ? " + value(operands[1]) + " : " + value(operands[2]),
              kLoosest};
    case ExprKind::kCast:
      return print_cast(expr, false);
    case ExprKind::kCall:
      return print_call(expr);
    case ExprKind::kConstruct:
    case ExprKind::kFill:
      return {(is_c_array(expr->type) ? "" : spell(expr->type)) + arguments(expr), kPostfix};
    case ExprKind::kMove:
      return {"std::move(" + value(operands[0]) + ')', kPostfix};
    case ExprKind::kPrimal:
      break;
  }
  return {"primal(" + value(operands.back()) + ')', kPostfix};
}

}  // namespace adtool::emit
