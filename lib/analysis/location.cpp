#include "adtool/analysis/location.h"

namespace adtool::analysis {
namespace {

constexpr int kDeepestPointer = 4;

bool is_ancestor(const Location* outer, const Location* inner) {
  for (; inner != nullptr; inner = inner->parent) {
    if (inner == outer) return true;
  }
  return false;
}

bool repeats(const Location* parent, Step step, const ir::Type* type, const ir::Field* field) {
  for (; parent != nullptr; parent = parent->parent) {
    if (parent->step == step && parent->field == field && (field != nullptr || parent->type == type))
      return true;
  }
  return false;
}

}  // namespace

const Location* LocationTable::intern(const void* key, std::uint64_t index, Location location) {
  const Location*& known = interned_[{key, index, location.step}];
  if (known != nullptr) return known;
  location.id = locations_.size();
  Location& added = locations_.emplace_back(location);
  if (added.object == nullptr) added.object = &added;
  if (added.root == nullptr) added.root = &added;
  return known = &added;
}

const Location* LocationTable::variable(const ir::Variable* variable) {
  return intern(variable, 0,
                {.step = Step::kVariable,
                 .variable = variable,
                 .type = variable->type,
                 .is_external = variable->storage == ir::Storage::kGlobal});
}

const Location* LocationTable::root(Step step, const void* site, std::uint64_t index, const ir::Type* type) {
  return intern(site, index, {.step = step, .type = type, .is_external = step == Step::kUnknown});
}

const Location* LocationTable::child(const Location* parent, Step step, const ir::Type* type,
                                     const ir::Field* field) {
  if (parent->step == Step::kDeep || parent->step == Step::kUnknown) return parent;
  const bool is_pointee = step == Step::kPointee;
  if (is_pointee ? type == nullptr || parent->pointers >= kDeepestPointer
                 : repeats(parent, step, type, field)) {
    step = Step::kDeep;
    type = nullptr;
    field = nullptr;
  }
  return intern(parent, reinterpret_cast<std::uintptr_t>(field),
                {.step = step,
                 .parent = parent,
                 .object = is_pointee ? nullptr : parent->object,
                 .root = parent->root,
                 .variable = parent->variable,
                 .field = field,
                 .type = type,
                 .pointers = parent->pointers + (is_pointee ? 1 : 0),
                 .is_external = parent->is_external || is_pointee,
                 .is_constant = parent->is_constant || (field != nullptr && field->is_constant)});
}

Locations LocationTable::lengths_in(const Location* location, const ir::Type* type) {
  if (type != nullptr && !ir::has_dynamic_shape(type)) return {};
  if (type == nullptr || location->step == Step::kDeep) return {location};
  Locations lengths;
  if (ir::is_vector(type)) lengths.insert(child(location, Step::kSize, ir::size_type()));
  if (ir::is_sequence(type))
    lengths.merge(lengths_in(child(location, Step::kElements, type->element), type->element));
  for (const ir::Field* field : type->fields)
    lengths.merge(lengths_in(child(location, Step::kField, field->type, field), field->type));
  return lengths;
}

Locations LocationTable::lengths_around(const Location* location) {
  Locations lengths;
  for (; location != location->object; location = location->parent) {
    const ir::Type* outer = location->parent->type;
    if (outer != nullptr && ir::is_vector(outer))
      lengths.insert(child(location->parent, Step::kSize, ir::size_type()));
  }
  return lengths;
}

bool overlap(const Location* a, const Location* b) {
  const auto widened = [](const Location* location) {
    return location->step == Step::kDeep && location->object != location ? location->parent : location;
  };
  return is_ancestor(widened(a), b) || is_ancestor(widened(b), a);
}

bool may_hold_reals(const Location* location) {
  if (location->is_constant || location->step == Step::kSize) return false;
  if (location->type != nullptr) return ir::reaches_reals(location->type);
  return location->parent == nullptr || may_hold_reals(location->parent);
}

}  // namespace adtool::analysis
