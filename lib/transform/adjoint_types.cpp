#include "adtool/transform/adjoint_types.h"

#include <algorithm>

namespace adtool::transform {

using namespace ir;

namespace {

Type wrapped(const std::string& wrapper, const Type* element, const std::string& more = "") {
  return {.spelling = wrapper + '<' + spell(element) + more + '>',
          .global_spelling = wrapper + '<' + spell(element, true) + more + '>',
          .name = element->name,
          .wrapper = wrapper};
}

}  // namespace

const Type* vector_of(Module& module, const Type* element) {
  Type vector = wrapped("std::vector", element);
  vector.kind = TypeKind::kVector;
  vector.element = element;
  vector.is_trivial = false;
  return module.add(std::move(vector));
}

AdjointTypes::AdjointTypes(Module& module, bool are_tangents) : module_(module), are_tangents_(are_tangents) {
  for (const Entry& entry : module.entries) {
    const Function& function = *entry.function;
    keep(function.result);
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      if (entry.differentiable[i]) keep(function.parameters[i]->type);
    }
  }
  // So does whoever writes a rule.
  for (const Function& function : module.functions()) {
    const auto& rules = are_tangents ? function.tangent_rules : function.backward_rules;
    if (!rules.empty()) keep(function.result);
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      if (function.name != "on_backward" &&
          std::ranges::any_of(rules, [&](const Rule& rule) { return rule.covers(i); }))
        keep(function.parameters[i]->type);
    }
  }
  // Optimizers, checkpoints and the verifier walk the caller's structs.
  for (const Entry& entry : module.entries) {
    walk(entry.function->result);
    for (std::size_t i = 0; i < entry.differentiable.size(); ++i) {
      const Type* type = entry.function->parameters[i]->type;
      if (is_pointer(type)) type = type->element;
      if (entry.differentiable[i] || holds_handles(type)) walk(type);
    }
  }
}

void AdjointTypes::keep(const Type* type) {
  if (!reaches_reals(type) || (is_record(type) && !type->is_view && !kept_.insert(type).second)) return;
  if (type->element != nullptr) keep(type->element);
  for (const Type* base : type->bases) keep(base);
  for (const Field* field : type->fields) {
    if (!field->is_constant) keep(field->type);
  }
}

bool AdjointTypes::is_kept(const Type* type) const {
  return kept_.contains(type) ||
         std::ranges::any_of(type->bases, [&](const Type* base) { return !base->is_plain && is_kept(base); });
}

const Type* AdjointTypes::of(const Type* type) {
  if (is_pointer(type)) return pointer_to(of(type->element), are_tangents_ && type->const_element);
  if (!reaches_reals(type) || !(is_sequence(type) || is_record(type))) return type;
  if (const auto found = types_.find(type); found != types_.end()) return found->second;
  if (is_sequence(type)) return types_[type] = sequence(type);
  if (!type->wrapper.empty()) return types_[type] = wrapper(type);
  if ((!type->is_plain || (are_tangents_ && !type->starts_at_zero)) && !is_kept(type)) return record(type);
  for (const Type* base : type->bases) keep(base);
  return types_[type] = type;
}

const Type* AdjointTypes::sequence(const Type* type) {
  const Type* element = of(type->element);
  if (element == type->element) return type;
  if (is_vector(type)) return vector_of(module_, element);
  Type array = is_c_array(type) ? Type{.name = type->name}
                                : wrapped(type->wrapper, element, ", " + std::to_string(type->length));
  array.kind = TypeKind::kArray;
  array.element = element;
  array.length = type->length;
  array.bytes = type->bytes;
  array.is_trivial = element->is_trivial;
  array.starts_at_zero = element->starts_at_zero;
  const Type* added = module_.add(std::move(array));
  return types_[added] = added;
}

// A view or an optional.
const Type* AdjointTypes::wrapper(const Type* type) {
  const Type* held = of(type->fields[0]->type);
  Type* adjoint =
      module_.add(type->is_view ? wrapped("std::span", held->element, held->const_element ? " const" : "")
                                : wrapped("std::optional", held));
  adjoint->kind = TypeKind::kRecord;
  adjoint->bytes = type->bytes;
  adjoint->is_library = true;
  adjoint->is_view = type->is_view;
  adjoint->is_trivial = held->is_trivial;
  for (const Field* field : type->fields) {
    Field part = *field;
    if (field == type->fields[0]) part.type = held;
    if (field == type->fields[0] && !type->is_view)
      part.access = "ad::engaged(" + hole(Hole::kValue, 0) + ')';
    fields_[field] = module_.add_field(*adjoint, std::move(part));
  }
  return types_[adjoint] = adjoint;
}

const Type* AdjointTypes::record(const Type* type) {
  Type* adjoint = module_.add_struct(camel_case(type->name) + (are_tangents_ ? "Tangent" : "Adjoint"));
  adjoint->hides_reals = type->hides_reals;
  adjoint->bytes = type->bytes;
  adjoint->is_plain = !holds_real_pointers(type);  // the pointers of a tangent may be to const
  types_[type] = types_[adjoint] = adjoint;
  for (const Type* base : type->bases) {
    if (!reaches_reals(base)) continue;
    const Type* inherited = of(base);
    adjoint->bases.push_back(inherited);
    adjoint->fields.insert(adjoint->fields.end(), inherited->fields.begin(), inherited->fields.end());
    adjoint->starts_at_zero = adjoint->starts_at_zero && inherited->starts_at_zero;
  }
  for (const Field* field : type->fields) {
    if (field->owner != type || field->is_constant || !reaches_reals(field->type) ||
        field->type->kind == TypeKind::kOpaque)
      continue;
    const Type* part = of(field->type);
    fields_[field] =
        module_.add_field(*adjoint, {.name = field->name, .type = part, .initializer = zero(part)});
    adjoint->is_trivial = adjoint->is_trivial && part->is_trivial;
  }
  return adjoint;
}

const Field* AdjointTypes::of(const Field* field) {
  of(field->owner);
  const auto found = fields_.find(field);
  return found == fields_.end() ? field : found->second;
}

Variable* AdjointTypes::parameter(const Variable* parameter) {
  const std::string name = "d_" + parameter->name;
  const Type* type = of(parameter->type);
  if (are_tangents_) {
    return module_.add(Variable{.name = name,
                                .type = type,
                                .storage = Storage::kParameter,
                                .is_reference = parameter->is_reference,
                                .is_copied = parameter->is_copied});
  }
  if (parameter->is_reference) {
    return module_.reference(name, type->element, type->element->is_view && parameter->type->const_element,
                             Storage::kParameter);
  }
  Variable* adjoint = is_pointer(type) || type->is_view
                          ? module_.parameter(name, type)
                          : module_.reference(name, type, false, Storage::kParameter);
  adjoint->is_copied = parameter->is_copied;
  return adjoint;
}

ExprPtr AdjointTypes::zero(const Type* adjoint) {
  if (!is_record(adjoint) && adjoint->starts_at_zero) return ir::zero(adjoint);
  if (adjoint->starts_at_zero && adjoint->is_default_constructible) return ir::zero(adjoint);
  walk(adjoint);
  if (!is_c_array(adjoint))
    return runtime_call(adjoint, "ad::zero<" + escape_pattern(spell(adjoint)) + ">()", {});
  return make({.kind = ExprKind::kConstruct,
               .type = adjoint,
               .operands = std::vector(adjoint->length, zero(adjoint->element))});
}

void AdjointTypes::walk(const Type* adjoint) {
  if (is_sequence(adjoint)) return walk(adjoint->element);
  if (!is_record(adjoint) || std::ranges::find(walked_, adjoint) != walked_.end()) return;
  const auto has_data = [](const Field* field) { return holds_any_reals(field->type); };
  if (!adjoint->is_library &&
      ((adjoint->is_generated && adjoint->hides_reals) || std::ranges::any_of(adjoint->fields, has_data)))
    walked_.push_back(adjoint);
  for (const Field* field : adjoint->fields) walk(field->type);
}

}  // namespace adtool::transform
