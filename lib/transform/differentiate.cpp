#include "adtool/transform/differentiate.h"

#include <algorithm>

#include "adtool/ir/check.h"
#include "adtool/optimize/optimize.h"
#include "adtool/transform/simplify.h"
#include "transform/hessian.h"
#include "transform/hooks.h"
#include "transform/jacobian.h"
#include "transform/kernels/launches.h"
#include "transform/tangent.h"
#include "transform/threads/threads.h"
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
  Collector(Module& module, AdjointTypes& types, Output& output)
      : module_(module), types_(types), output_(output) {}

  void add(const Function* function) {
    if (!function->is_generated || !seen_.insert(function).second) return;
    // The analyses are done with the function, so it can change now.
    if (!function->is_tidy && !(function->is_exported && !function->is_derived))
      tidy_forward(*const_cast<Function*>(function));
    threads::share_loops(module_, types_, *const_cast<Function*>(function));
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
    const bool is_wrapped =
        node->kind == ExprKind::kConstruct && node->type->is_library && node->type->hides_reals;
    if ((callee == nullptr || callee->is_generated) && !is_wrapped &&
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
  AdjointTypes& types_;
  Output& output_;
  std::set<const Function*> seen_;
  std::set<const Type*> closures_;
};

// The runtime's headers, beyond <ad/core.h>, for the calls in a function.
void add_headers(const Function& function, std::set<std::string>& headers) {
  static const std::map<std::string, std::string> by_call = {
      {"ad::detail::check_tangent(", "ad/detail/leaves.h"},
      {"ad::detail::jacobian::", "ad/detail/jacobian.h"},
      {"ad::detail::read_tangent", "ad/detail/directions.h"},
      {"ad::detail::write_tangent(", "ad/detail/directions.h"},
      {"ad::cuda::elements<", "ad/cuda/tensors.cuh"},
      {"ad::apart(", "ad/threads.h"}};
  const auto visit = [&](const ExprPtr& node) {
    if (node->type->wrapper == "ad::ThreadSum" || node->type->wrapper == "ad::Turns")
      headers.insert("ad/threads.h");
    if (!is_call(node) || !node->text.starts_with("ad::")) return;
    for (const auto& [start, header] : by_call) {
      if (node->text.starts_with(start)) headers.insert(header);
    }
  };
  for (const Statement& statement : function.body) for_each_node(statement, visit);
  for_each_statement(function.body,
                     [&](const Statement& statement) { for_each_node(statement.pragma, visit); });
}

bool uses_device(const Module& module) {
  return !module.kernel_entries.empty() ||
         std::ranges::any_of(module.entries, [](const Entry& entry) { return entry.function->uses_device; });
}

void check_modes(Module& module, const Modes& modes) {
  if (!uses_device(module) || !(modes.forward || modes.hvp || modes.jacobian || modes.optimize)) return;
  const auto found =
      std::ranges::find_if(module.entries, [](const Entry& entry) { return entry.function->uses_device; });
  const Function& function =
      *(found != module.entries.end() ? *found : module.kernel_entries.front()).function;
  module.refuse({function.where,
                 "cannot differentiate " + function.display +
                     ": kernels are differentiated only in reverse mode, without --optimize",
                 {{function.where, "give the host function that launches them an AD_RULE"}}});
}

void add_kernel_entries(Module& module, Output& output) {
  for (const Entry& entry : module.kernel_entries) {
    kernels::Request request{.kernel = entry.function, .is_entry = true};
    for (const bool is_differentiable : entry.differentiable)
      request.parameters.push_back({.is_active = is_differentiable});
    kernels::Refusals refusals;
    output.functions.push_back(
        kernels::backward_kernel(module, request, entry.name + "_backward", refusals).function);
    for (Refusal& each : refusals) module.refuse(std::move(each));
  }
}

}  // namespace

Output differentiate(Module& module, const Modes& modes) {
  const Hooks hooks(module);
  kernels::prepare_launches(module);
  check_modes(module, modes);
  if (!module.refusals().empty()) return {};
  const std::set<const Function*> on_device = kernels::device_functions(module);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
  for (std::size_t i = 0; i < module.functions().size(); ++i) {
    if (on_device.contains(&module.functions()[i])) continue;
    narrow_scopes(module, module.functions()[i]);
    split_checkpointed_loops(module, module.functions()[i]);
  }
  for (Function& function : module.functions()) threads::prepare_loops(module, function);
  for (Function& function : module.functions()) {
    if (function.has_body && function.scope != "ad::detail::cmath_rules" && !on_device.contains(&function))
      simplify(module, function);
  }
  for (const Entry& entry : module.entries) {
    for (const char* suffix : {"_forward", "_backward", "_jvp", "_jvp_forward", "_jvp_backward"})
      module.taken_names.insert(entry.name + suffix);
  }
  for (const Entry& entry : module.kernel_entries) module.taken_names.insert(entry.name + "_backward");
  const optimize::Changes changes = modes.optimize ? optimize::fuse(module) : optimize::Changes();
  if (modes.optimize && !module.refusals().empty()) return {};
  const analysis::Activity activity(module, module.entries);
  if (!module.refusals().empty()) return {};

  Output wanted;
  Workshop adjoints{module, AdjointTypes(module, false)};
  Derivatives derivatives(adjoints, activity);
  if (modes.reverse || modes.jacobian) {
    hooks.check(activity, adjoints.types);
    if (!module.refusals().empty()) return {};
    add_passes(activity, derivatives, wanted);
    for (const analysis::Instance* entry : activity.entries())
      add_wrappers(adjoints, *entry, derivatives.of(*entry), wanted);
  }

  Workshop tangent_workshop{module, AdjointTypes(module, true)};
  const Directions none;
  Tangents tangents(tangent_workshop, activity, hooks, none);
  if (modes.forward || modes.hvp || modes.jacobian) {
    hooks.check_for_tangents(activity);
    tangents.transform_entries();
  }
  for (const analysis::Instance* entry : activity.entries()) {
    if (!modes.forward && !modes.jacobian) break;
    tangents.of(*entry)->is_exported = true;
    wanted.functions.push_back(tangents.of(*entry));
    if (modes.jacobian) wanted.functions.push_back(jacobian(module, *entry));
  }
  add_kernel_entries(module, wanted);
  if (modes.hvp && module.refusals().empty()) add_hessian_products(adjoints, activity, tangents, wanted);
  if (!module.refusals().empty()) return {};
  hooks.finish();

  Output output{.interfaces = wanted.interfaces, .is_cuda = uses_device(module)};
  if (output.is_cuda) output.headers.insert("ad/cuda/backward.cuh");
  for (const Derivative* derivative : derivatives.finished())
    output.decisions.push_back(derivative->decisions);
  if (modes.optimize) optimize::call_rewritten_copies(module, changes, wanted.functions);
  Collector collector(module, adjoints.types, output);
  for (const Function* function : wanted.functions) collector.add(function);
  if (modes.optimize) optimize::complete(changes, output);
  for (const Function* function : output.functions) add_headers(*function, output.headers);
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
