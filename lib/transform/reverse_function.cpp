// Names the two passes of an instance, chooses their parameters, and runs the transform and the policy.
#include <algorithm>

#include "adtool/analysis/doubtful.h"
#include "transform/reverse.h"
#include "transform/save_or_recompute.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;
using analysis::Instance;
using analysis::Location;

namespace {

bool has_run_time_pointers(const Instance& instance, std::set<const Instance*>& seen) {
  if (!seen.insert(&instance).second) return false;
  const analysis::Availability availability(instance);
  const auto is_run_time = [&](const Location* object) {
    if (object->type == nullptr || !holds_real_pointers(object->type)) return object->type == nullptr;
    return object->step != analysis::Step::kVariable || !is_pointer(object->type) ||
           !availability.is_static(use(object->variable));
  };
  return std::ranges::any_of(instance.active, is_run_time) ||
         std::ranges::any_of(instance.callees,
                             [&](auto& call) { return has_run_time_pointers(*call.second, seen); });
}

bool is_tensor(const Variable* parameter) {
  return is_handle(parameter->is_reference ? parameter->type->element : parameter->type);
}

// Whether every caller can give the parameter to the backward pass.
bool can_pass(const Instance& instance, const Variable* parameter) {
  if (is_tensor(parameter) || !instance.timeline.is_fixed(parameter) || !is_small(parameter->type))
    return false;
  if (!is_pointer(parameter->type)) return true;
  return std::ranges::any_of(instance.memory.summary().reads, [&](const Location* read) {
    return read->variable == parameter && read->pointers == 1 && !instance.unavailable.contains(read);
  });
}

}  // namespace

const Derivative& Derivatives::of(const Instance& instance) {
  const auto [found, is_new] = derivatives_.try_emplace(&instance);
  Derivative& derivative = found->second;
  if (!is_new) return derivative;
  Module& module = workshop_.module;
  derivative.stem = claim_stem(module, activity_, instance, {"_forward", "_backward", "_vjp"});
  const std::string& scope = instance.function.scope;
  const bool is_abroad = instance.entry != nullptr && scope != module.home;
  derivative.saved = module.add_struct(
      camel_case((is_abroad ? scope.substr(scope.rfind(':') + 1) + '_' : "") + derivative.stem) + "Saved");
  const auto pass = [&](const std::string& suffix) {
    return module.add(Function{.name = derivative.stem + suffix,
                               .scope = instance.entry != nullptr ? instance.function.scope : module.home,
                               .where = instance.function.where,
                               .has_body = true,
                               .is_generated = true,
                               .is_derived = true,
                               .is_exported = instance.entry != nullptr && instance.entry->is_exported});
  };
  derivative.forward = pass("_forward");
  derivative.backward = pass("_backward");
  derivative.backward->is_tidy = true;
  if (instance.fusion.seed != nullptr) {
    derivative.fused = pass("_vjp");
    derivative.fused->is_tidy = true;
    derivative.fused->is_derived = instance.entry == nullptr;
  }
  derivative.decisions = {&instance.function,
                          derivative.stem + (derivative.fused != nullptr ? "_vjp" : "_backward")};
  Reverser(workshop_, *this, instance, derivative).run();
  derivative.is_finished = true;
  finished_.push_back(&derivative);
  return derivative;
}

Reverser::Reverser(Workshop& workshop, Derivatives& derivatives, const Instance& instance,
                   Derivative& derivative)
    : workshop_(workshop),
      module_(workshop.module),
      derivatives_(derivatives),
      instance_(instance),
      derivative_(derivative),
      availability_(instance),
      shadows_(workshop, instance),
      layout_(workshop.module, instance, derivative.stem, derivative.saved),
      log_(workshop.module, instance, derivative.decisions),
      doubtful_(analysis::find_doubtful(instance)) {}

// Without `read`, it chooses all that a recursive function might turn out to need.
void Reverser::choose_parameters(const std::set<const Variable*>* read) {
  std::set<const Instance*> seen;
  const bool may_need_shadows = read == nullptr && has_run_time_pointers(instance_, seen);
  // Callers outside get a signature that does not depend on what is saved.
  const bool takes_all = instance_.entry != nullptr && !instance_.is_called;
  const std::vector<const Variable*>& parameters = instance_.function.parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Variable* parameter = parameters[i];
    if (instance_.is_active(parameter)) derivative_.adjoints.push_back(i);
    const bool has_pointers = instance_.is_active(parameter) && holds_real_pointers(parameter->type);
    if (read != nullptr ? shadows_.is_in_forward(parameter) : may_need_shadows && has_pointers)
      derivative_.forward_shadows.push_back(i);
    const bool is_read = read != nullptr ? read->contains(parameter) : can_pass(instance_, parameter);
    if (takes_all ? !is_tensor(parameter) : is_read) derivative_.passed.push_back(i);
  }
  derivative_.saves = read == nullptr || (!is_fused() && !layout_.is_empty());
  derivative_.is_pinned = derivative_.is_pinned || read == nullptr;
  if (read == nullptr) derivative_.saved->is_trivial = false;
  write_signatures();
}

void Reverser::write_signatures() {
  const Function& function = instance_.function;
  Function& forward = *derivative_.forward;
  forward.parameters = function.parameters;
  forward.result = function.result;
  forward.returns_reference = function.returns_reference;
  forward.is_pure = function.is_pure;
  forward.is_constructor = function.is_constructor;
  for (const std::size_t i : derivative_.forward_shadows)
    forward.parameters.push_back(shadows_.variable(function.parameters[i]));
  if (result_shadow_ != nullptr) forward.parameters.push_back(result_shadow_);
  if (derivative_.saves || instance_.entry != nullptr) {
    forward.parameters.push_back(module_.reference("saved", derivative_.saved, false, Storage::kParameter));
  }

  std::vector<const Variable*>& backward = derivative_.backward->parameters;
  for (const std::size_t i : derivative_.passed) {
    const Variable* parameter = function.parameters[i];
    const bool is_large = !is_small(parameter->type);
    backward.push_back(is_large
                           ? module_.reference(parameter->name, parameter->type, true, Storage::kParameter)
                           : parameter);
  }
  if (derivative_.saves) {
    Variable* saved = derivative_.is_pinned
                          ? module_.reference("saved", derivative_.saved, false, Storage::kParameter)
                          : module_.parameter("saved", derivative_.saved);
    saved->is_rvalue_reference = derivative_.is_pinned;
    backward.push_back(saved);
  }
  if (seed_ != nullptr) backward.push_back(seed_);
  for (const std::size_t i : derivative_.adjoints)
    backward.push_back(shadows_.variable(function.parameters[i]));
}

// An empty vector in a caller's adjoint means zeros, and globals start each backward pass at zero.
Block Reverser::entry_prologue() {
  Block out;
  const Function& function = instance_.function;
  if (function.uses_device) require_distinct_inputs();
  for (const Variable* parameter : function.parameters) {
    const ExprPtr place = named(parameter);
    if (!instance_.is_active(parameter) || !has_dynamic_shape(place->type)) continue;
    const ExprPtr shadow = named(shadows_.variable(parameter));
    const auto reshapes = [&](const Location* l) {
      return l->variable == parameter && (l->type == nullptr || has_dynamic_shape(l->type));
    };
    if (parameter->is_reference && !instance_.is_called &&
        std::ranges::none_of(instance_.memory.summary().writes, reshapes)) {
      shadows_.fit(shadow, place, out, true);
      continue;
    }
    const ExprPtr shape =
        layout_.slot(nullptr, parameter->name + "_shape", shadow->type, workshop_.types.zero(shadow->type));
    const auto update = [&] {
      Block fitted;
      shadows_.fit(shape, place, fitted);
      return fitted;
    };
    append(edits_.starts[&function.body], update());
    if (parameter->is_reference) after_each_reshaping(function.body, nullptr, place, update);
    shadows_.fit(shadow, shape, out, true);
  }
  return out;
}

void Reverser::run() {
  const Function& function = instance_.function;
  if (instance_.has_active_result()) {
    const Type* type = workshop_.types.of(function.result);
    if (holds_reals(function.result)) {
      seed_ = is_real(type) ? module_.parameter("d_result", type)
                            : module_.reference("d_result", type, true, Storage::kParameter);
    }
    if (holds_real_pointers(function.result))
      result_shadow_ = module_.reference("d_result", type, false, Storage::kParameter);
  }
  derivative_.has_seed = seed_ != nullptr;
  derivative_.returns_shadow = result_shadow_ != nullptr;
  if (instance_.is_recursive) choose_parameters(nullptr);

  log_.add_plans();
  Block prologue = instance_.entry != nullptr ? entry_prologue() : Block{};
  Block backward = block(function.body);
  const std::set<const Variable*> read =
      save_or_recompute(module_, instance_, backward, layout_, edits_, log_);
  if (!instance_.is_recursive) choose_parameters(&read);
  if (is_fused()) return finish_fused(std::move(prologue), std::move(backward));
  append(prologue, std::move(backward));
  finish_passes(edits_.apply(function.body), std::move(prologue));
}

void Reverser::finish_passes(Block forward, Block backward) {
  const std::size_t position = derivative_.passed.size();
  layout_.finish(forward, backward, derivative_.saves ? derivative_.forward->parameters.back() : nullptr,
                 derivative_.saves ? derivative_.backward->parameters[position] : nullptr);

  const auto adds_code = [](auto& edit) {
    return !edit.second.before.empty() || !edit.second.after.empty() || edit.second.replacement;
  };
  derivative_.changes_forward = derivative_.saves || derivative_.returns_shadow ||
                                instance_.entry != nullptr || std::ranges::any_of(edits_.around, adds_code);
  // A caller may hand in a struct that an earlier call has filled.
  const auto must_start_fresh = [](const Field* field) {
    return field->initializer != nullptr || field->type->is_generated ||
           field->type->wrapper == "ad::Stack" || is_vector(field->type);
  };
  if (instance_.entry != nullptr && std::ranges::any_of(derivative_.saved->fields, must_start_fresh)) {
    forward.insert(forward.begin(),
                   assign(named(derivative_.forward->parameters.back()), zero(derivative_.saved)));
  }
  derivative_.forward->body = std::move(forward);
  derivative_.backward->body = std::move(backward);
  tidy_backward(*derivative_.backward);
  gather_stencils(module_, *derivative_.backward);
}

}  // namespace adtool::transform
