// Arithmetic, comparisons, activations and reductions.
#include "adtool/ir/text.h"
#include "importer/operators.h"

namespace adtool::importer {
namespace {

Code operand(Call& call, const std::string& name) {
  const Argument& argument = call.get(name);
  if (argument.kind == Argument::Kind::kBool) return {argument.size.key};
  return call.spell(argument);
}

std::function<Code(Call&)> infix(const char* op) {
  return [=](Call& call) { return binary(operand(call, "self"), op, operand(call, "other")); };
}

Code arithmetic(Call& call) {
  const std::string& op = call.node.op;
  if (call.result().dtype == bool_dtype())
    return call.call(op == "mul" ? "logical_and self other" : "logical_or self other");
  Code first = operand(call, op == "rsub" ? "other" : "self");
  Code second = operand(call, op == "rsub" ? "self" : "other");
  if (op == "mul") return binary(first, "*", second);
  if (call.number("alpha", 1) != 1) second = binary(operand(call, "alpha"), "*", second);
  return binary(first, op == "add" ? "+" : "-", second);
}

Code quotient(Call& call) {
  const std::string mode = call.node.op == "floor_divide" ? "floor" : call.get("rounding_mode").text;
  if (mode.empty()) return infix("/")(call);
  if (mode != "floor" || call.result().dtype->is_real)
    throw Unsupported{" that rounds, but for integers downwards"};
  return {"to(floor(to(" + call("self") + ", ad::kFloat64) / " + call("other", Level::kUnary) + "), " +
          call.scope.dtype(call.result().dtype) + ')'};
}

std::function<Code(Call&)> logical(const char* description) {
  return [=](Call& call) {
    if (call.result().dtype != bool_dtype() || (call.has("other") && call.get("other").tensor == nullptr))
      throw Unsupported{" on other than bool tensors"};
    return call.call(description);
  };
}

Code clamp(Call& call) {
  std::string text = call("self");
  for (const std::string bound : {"min", "max"}) {
    if (!call.has(bound)) continue;
    if (call.get(bound).tensor != nullptr) throw Unsupported{" with tensors as bounds"};
    text = ir::concat("clamp_", bound, '(', text, ", ", call(bound), ')');
  }
  return call.has("min") && call.has("max") ? call.call("clamp self min max") : Code{text};
}

Code where(Call& call) {
  if (call.get("self").tensor != nullptr || call.get("other").tensor != nullptr)
    return call.call("where condition self other");
  return {"where(" +
          listed({call("condition"),
                  "full(" + listed({"{}", call("self"), call.scope.options(call.result().dtype)}) + ')',
                  call("other")}) +
          ')'};
}

Code extreme(Call& call) {
  const bool is_max = call.node.op == "max";
  if (call.has("other")) return call.call(is_max ? "maximum self other" : "minimum self other");
  return call.call(is_max ? "amax self" : "amin self");
}

Code variance(Call& call) {
  const double correction = call.number("correction", call.number("unbiased", 1));
  if (correction != static_cast<int>(correction)) throw Unsupported{" with a fractional correction"};
  const std::string text = "var(" +
                           listed({call("self"), call("dim"), std::to_string(static_cast<int>(correction)),
                                   call.either("keepdim", "false")}) +
                           ')';
  return {call.node.op == "std" ? "sqrt(" + text + ')' : text};
}

Code norm(Call& call) {
  const double order = call.number("ord", call.number("p", 2));
  const std::string rest = listed({"", call("dim"), call.either("keepdim", "false")}) + ')';
  if (order == 1) return {"sum(abs(" + call("self") + ')' + rest};
  if (order != 2) throw Unsupported{" of an order other than 1 and 2"};
  return {call.scope.helper("euclidean_norm") + '(' + call("self") + rest};
}

Code cosine_similarity(Call& call) {
  const Sizes& a = call.value("x1").sizes;
  const Sizes& b = call.value("x2").sizes;
  const int rank = call.result().rank() + 1;
  const auto from_end = static_cast<std::size_t>(rank - call.dimension("dim", 1, rank));
  if (from_end > std::min(a.size(), b.size()) || a[a.size() - from_end] != b[b.size() - from_end])
    throw Unsupported{" that broadcasts along its dimension"};
  const std::string dim = '-' + std::to_string(from_end);
  const auto unit = [&](const char* name) {
    return call.scope.helper("unit_vectors") + '(' + listed({call(name), dim, call.either("eps", "1e-8")}) +
           ')';
  };
  return {"sum(" + listed({unit("x1") + " * " + unit("x2"), dim}) + ')'};
}

// The slopes go along dimension 1.
Code learned_slope(Call& call) {
  const int rank = call.result().rank();
  Sizes shape(std::max(rank - 2, 0), 1);
  if (rank > 0) shape.insert(shape.begin(), -1);
  return call.formula("where($self > 0, $self, reshape($weight, " + call.scope.shape(shape) + ") * $self)",
                      Level::kCall);
}

// Only one of several equal extremes gets the gradient.
Code at_positions(Call& call) {
  const bool keeps = call.number("keepdim", 0) == 1;
  return call.formula(keeps ? "gather($self, $dim, $positions)"
                            : "squeeze(gather($self, $dim, unsqueeze($positions, $dim)), $dim)",
                      Level::kCall);
}

}  // namespace

std::vector<Operator> elementwise_operators() {
  return {
      {"add", "-total", arithmetic},
      {"sub rsub", "-difference", arithmetic},
      {"mul", "-product", arithmetic},
      {"div true_divide floor_divide", "-ratio", quotient},
      {"neg", "-negated", computes("-$self", Level::kUnary)},
      {"pow", "-power", calls("pow self exponent")},
      {"exp expm1 log log1p sqrt rsqrt reciprocal square abs erf floor sign", "-value", calls("= self")},
      {"sin", "-sine", calls("sin self")},
      {"cos", "-cosine", calls("cos self")},
      {"maximum minimum", "-bounded", calls("= self other")},
      {"max min", "-extreme", extreme},
      {"clamp clip clamp_min clamp_max", "-bounded", clamp},
      {"eq", "-mask", infix("==")},
      {"ne", "-mask", infix("!=")},
      {"lt", "-mask", infix("<")},
      {"le", "-mask", infix("<=")},
      {"gt", "-mask", infix(">")},
      {"ge", "-mask", infix(">=")},
      {"isnan isfinite logical_not", "-mask", calls("= self")},
      {"logical_and __and__ bitwise_and", "-mask", logical("logical_and self other")},
      {"logical_or __or__ bitwise_or", "-mask", logical("logical_or self other")},
      {"bitwise_not", "-mask", logical("logical_not self")},
      {"where", "chosen", where},
      {"masked_fill", "masked",
       [](Call& call) {
         return call.call(call.get("value").tensor != nullptr ? "where mask value self"
                                                              : "masked_fill self mask value");
       }},
      {"tril triu", "-triangle", calls("= self diagonal=0")},
      {"to", "-converted",
       [](Call& call) {
         return Code{"to(" + listed({call("self"), call.scope.dtype(call.result().dtype)}) + ')'};
       }},
      {"detach", "-constant", calls("detach self")},

      {"tanh sigmoid relu silu", "activated", calls("= self")},
      {"gelu", "activated",
       [](Call& call) {
         return call.formula(
             call.get("approximate").text == "tanh" ? "gelu($self, ad::Gelu::kTanh)" : "gelu($self)",
             Level::kCall);
       }},
      {"leaky_relu", "activated", calls("= self negative_slope=0.01")},
      {"elu", "activated", calls("= self alpha=1")},
      {"selu", "activated", computes("1.0507009873554805 * elu($self, 1.6732632423543772)", Level::kProduct)},
      {"prelu", "activated", learned_slope},
      {"glu", "gated", calls("glu self dim=-1!")},
      {"softplus", "activated", calls("= self beta=1 threshold=20")},
      {"log_sigmoid", "activated", computes("-softplus(-$self)", Level::kUnary)},
      {"mish", "activated", computes("$self * tanh(softplus($self))", Level::kProduct)},
      {"hardtanh", "activated", calls("hardtanh self min_val=-1! max_val=1!")},
      {"relu6", "activated", computes("hardtanh($self, 0, 6)")},
      {"hardsigmoid", "activated", computes("hardtanh($self + 3, 0, 6) / 6", Level::kProduct)},
      {"hardswish", "activated", computes("$self * hardtanh($self + 3, 0, 6) / 6", Level::kProduct)},
      {"softmax _softmax", "probabilities", calls("softmax self dim")},
      {"log_softmax _log_softmax", "logs", calls("log_softmax self dim")},

      {"sum mean amax amin logsumexp any all argmax argmin", "-reduced",
       calls("= self dim={} keepdim=false")},
      {"var std", "-spread", variance},
      {"linalg_vector_norm norm", "-length", norm},
      {"cosine_similarity", "similarity", cosine_similarity},
      {"at_positions", "extreme", at_positions},
  };
}

}  // namespace adtool::importer
