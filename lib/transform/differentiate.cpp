#include "adtool/transform/differentiate.h"

#include <algorithm>

#include "adtool/ir/check.h"
#include "adtool/transform/simplify.h"
#include "transform/tangent.h"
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
        node->variable->is_static && !node->variable->is_const && !module_.is_header) {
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

void add_reverse(Workshop& workshop, const analysis::Activity& activity, Derivatives& derivatives,
                 Output& wanted) {
  for (const analysis::Instance* entry : activity.entries()) derivatives.of(*entry);
  for (const Derivative* derivative : derivatives.finished()) {
    if (derivative->changes_forward) wanted.functions.push_back(derivative->forward);
    if (!derivative->backward->body.empty() || derivative->backward->is_exported)
      wanted.functions.push_back(derivative->backward);
  }
  for (const analysis::Instance* entry : activity.entries()) {
    const Entry& source = *entry->entry;
    if (source.is_exported) {
      add_wrappers(workshop, *entry, derivatives.of(*entry), wanted);
    } else {
      wanted.functions.push_back(hessian_product(workshop, *entry, derivatives.of(*entry),
                                                 source.name.substr(0, source.name.rfind('_')) + "_hvp"));
    }
  }
}

// The entries whose gradients are Hessian-vector products: each `f_jvp`, with its direction held constant.
std::vector<Entry> tangent_entries(Module& module, const analysis::Activity& activity, Tangents& tangents) {
  std::vector<Entry> entries;
  for (const analysis::Instance* instance : activity.entries()) {
    const Function& function = instance->function;
    if (!is_real(function.result) && !is_handle(function.result)) continue;
    if (std::ranges::any_of(instance->memory.summary().writes,
                            [&](auto* l) { return l->pointers > 0 && instance->is_active({l}); })) {
      module.refuse(
          {function.where,
           "cannot write a Hessian-vector product for " + function.display +
               ": it writes differentiable memory of its caller's",
           {{function.where, "differentiate a function that keeps that memory in local variables"}}});
    }
    const Function* tangent = tangents.of(*instance);
    Entry entry{tangent, tangent->name, instance->entry->differentiable, {}, false};
    entry.differentiable.resize(tangent->parameters.size());
    entry.differentiable.back() = true;
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

Output differentiate(Module& module, const Modes& modes) {
  for (Function& function : module.functions()) {
    if (function.has_body && function.scope != "ad::detail::cmath_rules") simplify(module, function);
  }
  for (const Entry& entry : module.entries) {
    for (const char* suffix : {"_forward", "_backward", "_jvp", "_jvp_forward", "_jvp_backward"})
      module.taken_names.insert(entry.name + suffix);
  }
  const analysis::Activity activity(module, module.entries);
  if (!module.refusals().empty()) return {};

  Output wanted;
  Workshop adjoints{module, AdjointTypes(module, false)};
  Derivatives derivatives(adjoints, activity);
  if (modes.reverse) add_reverse(adjoints, activity, derivatives, wanted);

  Workshop tangent_workshop{module, AdjointTypes(module, true)};
  Tangents tangents(tangent_workshop, activity);
  if (modes.forward || modes.hvp) {
    for (const analysis::Instance* entry : activity.entries())
      tangents.of(*entry)->is_exported = modes.forward;
    for (const analysis::Instance* entry : activity.entries()) {
      tangents.add_prologue(*entry);
      if (modes.forward) wanted.functions.push_back(tangents.of(*entry));
    }
  }
  if (modes.hvp && module.refusals().empty()) {
    for (Function* tangent : tangents.finished()) simplify(module, *tangent);
    const std::vector<Entry> entries = tangent_entries(module, activity, tangents);
    const analysis::Activity second(module, entries);
    Derivatives second_derivatives(adjoints, second);
    if (module.refusals().empty()) add_reverse(adjoints, second, second_derivatives, wanted);
  }
  if (!module.refusals().empty()) return {};

  Output output{.interfaces = wanted.interfaces};
  Collector collector(module, output);
  for (const Function* function : wanted.functions) collector.add(function);
  for (Workshop* workshop : {&adjoints, &tangent_workshop}) {
    for (const Variable* global : workshop->globals)
      output.globals.push_back(workshop->shadow_of_global(global));
    for (const Type* type : workshop->types.walked()) {
      if (std::ranges::find(output.walked, type) == output.walked.end()) output.walked.push_back(type);
    }
  }
  return output;
}

}  // namespace adtool::transform
