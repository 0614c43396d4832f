#include "transform/jacobian.h"

#include <algorithm>

#include "adtool/ir/text.h"
#include "adtool/transform/adjoint_types.h"

namespace adtool::transform {

using namespace ir;

namespace {

bool has_known_size(const Type* type) {
  if (type->is_view) return type->wrapper == "std::span" && has_known_size(type->fields[0]->type->element);
  return !holds_real_pointers(type) && !type->hides_reals;
}

// A name may stand for several overloads.
std::string callable(const std::string& name) {
  return "[](auto&... arguments) { return " + escape_pattern(name) + "(arguments...); }";
}

}  // namespace

const Function* jacobian(Module& module, const analysis::Instance& entry) {
  const Function& function = entry.function;
  const auto refuse = [&](SourceLocation where, const std::string& reason, const std::string& advice) {
    module.refuse(
        {where, "cannot write a Jacobian for " + function.display + ": " + reason, {{where, advice}}});
    return nullptr;
  };
  const auto is_output = [&](const Variable* parameter) {
    return entry.is_active(parameter) && std::ranges::any_of(entry.memory.summary().writes, [&](auto* l) {
             return l->variable == parameter;
           });
  };
  const bool has_result = holds_reals(function.result);
  const bool writes = std::ranges::any_of(function.parameters, is_output);
  Function made{.name = entry.entry->name + "_jacobian",
                .scope = function.scope,
                .where = function.where,
                .parameters = function.parameters,
                .result = function.result,
                .has_body = true,
                .is_generated = true,
                .is_exported = true};
  const std::string runtime = "ad::detail::jacobian::";
  std::string pattern =
      runtime + "compute" + (has_result ? '<' + escape_pattern(spell(function.result)) + '>' : "");
  pattern += concat('(', callable(entry.entry->name + "_jvp"), ", ", callable(entry.entry->name + "_vjp"));
  std::vector<ExprPtr> operands;
  const auto pass = [&](const Variable* variable) {
    operands.push_back(named(variable));
    return hole(Hole::kValue, operands.size() - 1);
  };
  for (const Variable* parameter : function.parameters) {
    const Type* type = named(parameter)->type;
    if (entry.is_active(parameter) && !has_known_size(type)) {
      return refuse(
          parameter->where != 0 ? parameter->where : function.where,
          "the size of '" + parameter->name + "' is not known",
          "differentiate a function that takes it as a std::span, a vector or an array, or mark it AD_CONST");
    }
    if (!entry.is_active(parameter) || is_output(parameter)) {
      pattern += concat(", ", runtime, is_output(parameter) ? "Output(" : "Constant(", pass(parameter), ')');
      continue;
    }
    const bool is_tensor = is_handle(type) && is_handle(function.result) && !writes;
    const Type* block = is_tensor ? type : vector_of(module, vector_of(module, double_type()));
    made.parameters.push_back(module.reference("by_" + parameter->name, block, false, Storage::kParameter));
    pattern += concat(", ", runtime, "Input(", pass(parameter));
    pattern += concat(", ", pass(made.parameters.back()), ')');
  }
  if (!has_result && !writes) return refuse(function.where, "it has no differentiable output", "return one");
  if (made.parameters.size() == function.parameters.size()) {
    return refuse(function.where, "it writes all its differentiable parameters, which makes them outputs",
                  "differentiate a function that takes the old value and returns the new one");
  }
  const ExprPtr computed = runtime_call(function.result, pattern + ')', std::move(operands));
  made.body = {is_void(function.result) ? evaluate(computed) : return_value(computed)};
  return module.add(std::move(made));
}

}  // namespace adtool::transform
