#include "optimize/operations.h"

#include <map>
#include <numeric>
#include <set>

#include "optimize/tensor_ir.h"

namespace adtool::optimize {

using namespace ir;

namespace {

// An expression of the kernel's language.
struct Term {
  const Type* element;
  ExprPtr expr;

  Term apply(const std::string& op, const Term& right) const {
    return {element, binary(element, op, expr, right.expr)};
  }
  Term number(const std::string& text) const { return {element, literal(double_type(), text)}; }
  Term operator+(const Term& right) const { return apply("+", right); }
  Term operator-(const Term& right) const { return apply("-", right); }
  Term operator*(const Term& right) const { return apply("*", right); }
  Term operator/(const Term& right) const { return apply("/", right); }
  Term operator-() const { return {element, unary("-", expr)}; }
};

// With a row, it is a method of that.
Term invoke(const std::string& name, const std::vector<Term>& arguments, const ExprPtr& row = nullptr) {
  std::vector<ExprPtr> operands;
  std::string list;
  for (const Term& each : arguments) {
    list += (list.empty() ? "" : ", ") + hole(Hole::kValue, operands.size());
    operands.push_back(each.expr);
  }
  const std::string object = row ? hole(Hole::kTightValue, operands.size()) + '.' : "";
  if (row) operands.push_back(row);
  const Type* element = arguments[0].element;
  return {element, runtime_call(element, object + name + '(' + list + ')', std::move(operands))};
}

struct Site {
  std::vector<Term> operands;
  Term x, y, d;  // the first operand, the result and its adjoint
  Term zero, one, two;
  std::size_t index;  // of the operand that gets the term
  ExprPtr row;
};

// Null for an operator whose derivative is the function of its name and `_backward`.
using Derivative = Term (*)(const Site&);

const std::map<std::string, Derivative>& derivatives() {
  static const std::map<std::string, Derivative> table = {
      {"+", [](const Site& s) { return s.d; }},
      {"-", [](const Site& s) { return s.index + 1 == s.operands.size() ? -s.d : s.d; }},
      {"*", [](const Site& s) { return s.d * s.operands[1 - s.index]; }},
      {"/",
       [](const Site& s) { return s.index == 0 ? s.d / s.operands[1] : -(s.d * (s.y / s.operands[1])); }},
      {"exp", [](const Site& s) { return s.d * s.y; }},
      {"expm1", [](const Site& s) { return s.d * (s.y + s.one); }},
      {"log", [](const Site& s) { return s.d / s.x; }},
      {"log1p", [](const Site& s) { return s.d / (s.x + s.one); }},
      {"sqrt", [](const Site& s) { return s.d / (s.two * s.y); }},
      {"rsqrt", [](const Site& s) { return -(s.d.number("0.5") * s.d * (s.y * s.y * s.y)); }},
      {"reciprocal", [](const Site& s) { return -(s.d * (s.y * s.y)); }},
      {"abs", [](const Site& s) { return s.d * invoke("sign", {s.x}); }},
      {"square", [](const Site& s) { return s.d * (s.two * s.x); }},
      {"sin", [](const Site& s) { return s.d * invoke("cos", {s.x}); }},
      {"cos", [](const Site& s) { return -(s.d * invoke("sin", {s.x})); }},
      {"tanh", [](const Site& s) { return s.d * (s.one - s.y * s.y); }},
      {"sigmoid", [](const Site& s) { return s.d * ((s.one - s.y) * s.y); }},
      {"relu", [](const Site& s) { return invoke("where", {s.y.apply("<=", s.zero), s.zero, s.d}); }},
      {"clamp_min",
       [](const Site& s) { return invoke("where", {s.x.apply(">=", s.operands[1]), s.d, s.zero}); }},
      {"clamp_max",
       [](const Site& s) { return invoke("where", {s.x.apply("<=", s.operands[1]), s.d, s.zero}); }},
      {"maximum",
       [](const Site& s) {
         return invoke("maximum_backward", {s.operands[s.index], s.operands[1 - s.index], s.d});
       }},
      {"minimum",
       [](const Site& s) {
         return invoke("minimum_backward", {s.operands[s.index], s.operands[1 - s.index], s.d});
       }},
      {"where",
       [](const Site& s) {
         return invoke("where", {s.x, s.index == 1 ? s.d : s.zero, s.index == 1 ? s.zero : s.d});
       }},
      {"masked_fill", [](const Site& s) { return invoke("where", {s.operands[1], s.zero, s.d}); }},
      {"to", [](const Site& s) { return s.d; }},
      {"sum", [](const Site& s) { return invoke("sum", {s.d}, s.row); }},
      {"mean", [](const Site& s) { return invoke("mean", {s.d}, s.row); }},
      {"amax", [](const Site& s) { return invoke("extreme_backward", {s.x, s.y, s.d}, s.row); }},
      {"amin", [](const Site& s) { return invoke("extreme_backward", {s.x, s.y, s.d}, s.row); }},
      {"var", nullptr},
      {"erf", nullptr},
      {"silu", nullptr},
      {"gelu", nullptr},
      {"gelu_tanh", nullptr},
      {"leaky_relu", nullptr},
      {"elu", nullptr},
      {"softplus", nullptr},
      {"clamp", nullptr},
      {"pow", nullptr}};
  return table;
}

const std::set<std::string> kConstant = {
    "==", "!=", "<", "<=", ">", ">=", "floor", "sign", "detach", "logical_and", "logical_or", "logical_not"};
const std::set<std::string> kReductions = {"sum", "mean", "amax", "amin", "var"};

bool is_last_dimension(ExprPtr dims) {
  const auto only_wraps = [&] {
    return dims->kind == ExprKind::kConstruct || dims->kind == ExprKind::kCast ||
           (is_call(dims) && dims->text.starts_with("ad::Shape"));
  };
  while (dims->operands.size() == 1 && only_wraps()) dims = dims->operands[0];
  std::int64_t dim = 0;
  return signed_value(dims, dim) && dim == -1;
}

bool is_infix(const Operation& operation) {
  return operation.name.find_first_of("+-*/<>=") != std::string::npos;
}

std::vector<Term> terms_of(const Values& values) {
  std::vector<Term> terms;
  terms.reserve(values.operands.size());
  for (const ExprPtr& operand : values.operands) terms.push_back({values.element, operand});
  return terms;
}

}  // namespace

std::optional<Operation> operation_of(const ExprPtr& call) {
  Operation operation{.name = operator_of(call), .arguments = {}};
  std::string& name = operation.name;
  if (name.starts_with("operator")) name.erase(0, std::string("operator").size());
  operation.is_constant = kConstant.contains(name);
  if ((!operation.is_constant && !derivatives().contains(name)) || !is_handle(call->type) ||
      operation.is_constant != call->callee->is_constant)
    return std::nullopt;
  std::vector<std::size_t>& arguments = operation.arguments;
  arguments.resize(call->operands.size());
  std::iota(arguments.begin(), arguments.end(), 0);
  const ExprPtr last = argument(call, arguments.back());

  if (kReductions.contains(name)) {
    if (last->kind != ExprKind::kLiteral || (last->text != "true" && last->text != "false") ||
        !is_last_dimension(argument(call, 1)))
      return std::nullopt;
    operation.is_reduction = true;
    operation.drops_dim = last->text == "false";
    arguments.pop_back();
    arguments.erase(arguments.begin() + 1);
  } else if (name == "gelu") {
    if (!is_enumerator(last, "kExact") && !is_enumerator(last, "kTanh")) return std::nullopt;
    if (is_enumerator(last, "kTanh")) name = "gelu_tanh";
    arguments.pop_back();
  } else if ((name == "pow" && is_handle(last->type)) || (name == "to" && last->type->name != "DType")) {
    return std::nullopt;
  }
  return operation;
}

bool is_differentiable(const Operation& operation, std::size_t operand) {
  return !operation.is_constant && !(operation.name == "where" && operand == 0) &&
         !(operation.name == "masked_fill" && operand == 1);
}

ExprPtr value_of(const Operation& operation, const Values& values) {
  const std::vector<Term> operands = terms_of(values);
  if (!is_infix(operation))
    return invoke(operation.name, operands, operation.is_reduction ? values.row : nullptr).expr;
  return (operands.size() == 1 ? -operands[0] : operands[0].apply(operation.name, operands[1])).expr;
}

ExprPtr term_of(const Operation& operation, const Values& values, std::size_t operand) {
  std::vector<Term> operands = terms_of(values);
  const Term d{values.element, values.adjoint};
  if (const Derivative derivative = derivatives().at(operation.name)) {
    const Site site{operands,
                    operands[0],
                    {values.element, values.result},
                    d,
                    d.number("0"),
                    d.number("1"),
                    d.number("2"),
                    operand,
                    values.row};
    return derivative(site).expr;
  }
  operands.push_back(d);
  return invoke(operation.name + "_backward", operands, operation.is_reduction ? values.row : nullptr).expr;
}

}  // namespace adtool::optimize
