#include "adtool/transform/differentiate.h"

#include <algorithm>

#include "adtool/ir/check.h"
#include "adtool/transform/simplify.h"
#include "transform/tidy.h"
#include "transform/wrappers.h"

namespace adtool::transform {

using namespace ir;

namespace {

void add_closures(const Type* type, std::set<const Type*>& seen, std::vector<const Function*>& operators) {
  if (!seen.insert(type).second) return;
  operators.insert(operators.end(), type->call_operators.begin(), type->call_operators.end());
  if (type->element != nullptr) add_closures(type->element, seen, operators);
  for (const Field* field : type->fields) add_closures(field->type, seen, operators);
}

// Lists what the exported functions need, callees first: passes of derivatives, and the functions of the
// model that generated code cannot call by name, such as lambdas and private methods.
class Collector {
 public:
  Collector(Module& module, Output& output) : module_(module), output_(output) {}

  void add(const Function* function) {
    if (!function->is_generated || !seen_.insert(function).second) return;
    // The analyses are done with the function, so it can change now.
    if (!function->name.ends_with("_backward") && !(function->is_exported && !function->is_derived))
      tidy_forward(*const_cast<Function*>(function));
    check(*function);
    for (const Statement& statement : function->body) {
      for_each_node(statement, [&](const ExprPtr& node) { visit(node); });
    }
    output_.functions.push_back(function);
  }

 private:
  void visit(const ExprPtr& node) {
    if (node->variable != nullptr && node->variable->storage == Storage::kGlobal &&
        node->variable->is_static && !node->variable->is_const && !module_.copied_declarations.empty()) {
      module_.refuse(
          {node->variable->where,
           "the generated source file would have its own '" + node->variable->name + "'",
           {{node->variable->where,
             "make the variable const or give it external linkage, or move the model into a header"}}});
    }
    const Function* callee = node->callee;
    if (callee != nullptr && callee->is_always_refused)
      module_.refuse(
          {node->where, "cannot differentiate " + callee->display, {{node->where, callee->advice}}});
    if (callee != nullptr) add(callee);
    // Code outside the output calls a closure through its operator().
    if ((callee == nullptr || callee->is_generated) &&
        !(node->kind == ExprKind::kCast && !is_pointer(node->type)))
      return;
    std::vector<const Function*> operators;
    for (const ExprPtr& operand : node->operands) add_closures(operand->type, closures_, operators);
    for (const Function* call_operator : operators) {
      add(call_operator);
      output_.call_operators.push_back(call_operator);
    }
  }

  Module& module_;
  Output& output_;
  std::set<const Function*> seen_;
  std::set<const Type*> closures_;
};

}  // namespace

Output differentiate(Module& module) {
  for (Function& function : module.functions()) {
    if (function.has_body && function.scope != "ad::detail::cmath_rules") simplify(module, function);
  }
  for (const Entry& entry : module.entries)
    module.taken_names.insert({entry.name + "_forward", entry.name + "_backward"});
  const analysis::Activity activity(module, module.entries);
  if (!module.refusals().empty()) return {};

  Workshop workshop{module, AdjointTypes(module)};
  Derivatives derivatives(workshop, activity);
  for (const analysis::Instance* entry : activity.entries()) derivatives.of(*entry);
  Output wrappers;
  for (const analysis::Instance* entry : activity.entries())
    add_wrappers(workshop, *entry, derivatives.of(*entry), wrappers);
  if (!module.refusals().empty()) return {};

  Output output{.interfaces = wrappers.interfaces};
  Collector collector(module, output);
  for (const Derivative* derivative : derivatives.finished()) {
    if (derivative->changes_forward) collector.add(derivative->forward);
    if (!derivative->backward->body.empty() || derivative->backward->is_exported)
      collector.add(derivative->backward);
  }
  for (const Function* wrapper : wrappers.functions) collector.add(wrapper);
  for (const Variable* global : workshop.globals) output.globals.push_back(workshop.shadow_of_global(global));
  output.walked = workshop.types.walked();
  return output;
}

}  // namespace adtool::transform
