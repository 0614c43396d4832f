#include "transform/wrappers.h"

#include <algorithm>

namespace adtool::transform {

using namespace ir;

namespace {

Function* exported(Module& module, const Derivative& derivative, const std::string& suffix) {
  return module.add(Function{.name = derivative.stem + suffix,
                             .scope = derivative.forward->scope,
                             .where = derivative.forward->where,
                             .has_body = true,
                             .is_generated = true,
                             .is_exported = true});
}

// With nothing to save, the backward pass takes no struct. Callers may still pass one.
const Function* overload_with_saved(Module& module, const Derivative& derivative) {
  Function* overload = exported(module, derivative, "_backward");
  overload->is_inline = true;
  overload->parameters = derivative.backward->parameters;
  std::vector<ExprPtr> arguments;
  std::ranges::transform(overload->parameters, std::back_inserter(arguments), use);
  overload->parameters.insert(
      overload->parameters.begin() + static_cast<std::ptrdiff_t>(derivative.passed.size()),
      module.parameter("saved", derivative.saved));
  overload->body = {evaluate(call(derivative.backward, std::move(arguments)))};
  return overload;
}

bool uses_tensors(const Function& function, std::set<const Function*>& seen) {
  bool found = std::ranges::any_of(
      function.parameters, [](const Variable* parameter) { return holds_handles(named(parameter)->type); });
  if (found || !seen.insert(&function).second) return found;
  for (const Statement& statement : function.body) {
    for_each_node(statement, [&](const ExprPtr& node) {
      found = found || holds_handles(node->type) ||
              (node->callee != nullptr && uses_tensors(*node->callee, seen));
    });
  }
  return found;
}

}  // namespace

Block clear_globals(Workshop& workshop, const analysis::Instance& instance) {
  Block out;
  Shadows shadows(workshop, instance);
  for (const Variable* global : workshop.globals) {
    if (!instance.is_active(global)) continue;
    const ExprPtr shadow = use(workshop.shadow_of_global(global));
    workshop.types.walk(shadow->type);
    shadows.fit(shadow, use(global), out);
    out.push_back(evaluate(runtime_function("clear", void_type(), {address_of(shadow)})));
  }
  return out;
}

Function* both_passes(Module& module, const analysis::Instance& instance, const Derivative& derivative,
                      bool takes_seed) {
  if (derivative.fused != nullptr && takes_seed) return derivative.fused;
  const Function& function = instance.function;
  const std::vector<const Variable*>& backward = derivative.backward->parameters;
  const std::vector<const Variable*> adjoints(
      backward.end() - static_cast<std::ptrdiff_t>(derivative.adjoints.size()), backward.end());
  const Variable* seed = derivative.has_seed ? backward[backward.size() - adjoints.size() - 1] : nullptr;
  Function* wrapper = exported(module, derivative, takes_seed ? "_vjp" : "_grad");
  wrapper->result = function.result;
  wrapper->parameters = function.parameters;
  if (takes_seed && seed != nullptr) wrapper->parameters.push_back(seed);
  wrapper->parameters.insert(wrapper->parameters.end(), adjoints.begin(), adjoints.end());

  if (derivative.fused != nullptr) {
    std::vector<ExprPtr> given;
    given.reserve(derivative.fused->parameters.size());
    for (const Variable* parameter : derivative.fused->parameters)
      given.push_back(parameter == seed ? literal(seed->type, "1") : use(parameter));
    wrapper->body = {return_value(call(derivative.fused, std::move(given)))};
    return wrapper;
  }

  const Variable* saved = module.local("saved", derivative.saved);
  const Variable* result = is_void(function.result) ? nullptr : module.local("result", function.result);
  std::vector<ExprPtr> arguments;
  for (std::size_t i = 0; i + 1 < derivative.forward->parameters.size(); ++i)
    arguments.push_back(use(derivative.forward->parameters[i]));
  arguments.push_back(address_of(use(saved)));
  const ExprPtr forward = call(derivative.forward, std::move(arguments));
  wrapper->body = {declare(saved), result != nullptr ? declare(result, forward) : evaluate(forward)};

  arguments.clear();
  for (const std::size_t i : derivative.passed) {
    const Variable* parameter = function.parameters[i];
    arguments.push_back(is_small(parameter->type) ? use(parameter) : address_of(use(parameter)));
  }
  if (derivative.saves)
    arguments.push_back(derivative.is_pinned ? address_of(use(saved)) : moved(use(saved)));
  if (seed != nullptr) {
    const ExprPtr one = is_real(function.result)
                            ? literal(function.result, "1")
                            : address_of(runtime_function("unit_seed", function.result, {use(result)}));
    arguments.push_back(takes_seed ? use(seed) : one);
  }
  std::ranges::transform(adjoints, std::back_inserter(arguments), use);
  wrapper->body.push_back(evaluate(call(derivative.backward, std::move(arguments))));
  if (result != nullptr) wrapper->body.push_back(return_value(use(result)));
  return wrapper;
}

void add_passes(const analysis::Activity& activity, Derivatives& derivatives, Output& output) {
  for (const analysis::Instance* entry : activity.entries()) derivatives.of(*entry);
  for (const Derivative* derivative : derivatives.finished()) {
    if (derivative->changes_forward) output.functions.push_back(derivative->forward);
    if (!derivative->backward->body.empty() || derivative->backward->is_exported)
      output.functions.push_back(derivative->backward);
  }
}

void add_wrappers(Workshop& workshop, const analysis::Instance& instance, const Derivative& derivative,
                  Output& output) {
  const Function& function = instance.function;
  const Block cleared = clear_globals(workshop, instance);
  if (!cleared.empty() && instance.is_called) {
    workshop.module.refuse(
        {function.where,
         "cannot differentiate " + function.display +
             ": it keeps differentiable values in a global, and is also called by differentiated code",
         {{function.where, "differentiate a function that only calls it"}}});
  }
  derivative.backward->body.insert(derivative.backward->body.begin(), cleared.begin(), cleared.end());

  std::set<const Function*> seen;
  Output::Interface interface{.entry = instance.entry,
                              .saved = derivative.saved,
                              .adjoints = {},
                              .is_written = {},
                              .has_grad = is_real(function.result) || is_handle(function.result),
                              .uses_tensors = uses_tensors(function, seen)};
  if (!derivative.saves) output.functions.push_back(overload_with_saved(workshop.module, derivative));
  output.functions.push_back(both_passes(workshop.module, instance, derivative, true));
  auto adjoint =
      output.functions.back()->parameters.end() - static_cast<std::ptrdiff_t>(derivative.adjoints.size());
  for (const Variable* parameter : function.parameters) {
    interface.is_on_device.push_back(parameter->is_on_device);
    interface.adjoints.push_back(instance.is_active(parameter) ? *adjoint++ : nullptr);
    interface.is_written.push_back(std::ranges::any_of(instance.memory.summary().writes,
                                                       [&](auto* l) { return l->variable == parameter; }));
  }
  if (interface.has_grad)
    output.functions.push_back(both_passes(workshop.module, instance, derivative, false));
  output.interfaces.push_back(std::move(interface));
}

}  // namespace adtool::transform
