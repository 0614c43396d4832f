#include "adtool/ir/type.h"

#include <algorithm>
#include <unordered_set>

namespace adtool::ir {
namespace {

constexpr std::size_t kSmallBytes = 96;

Type builtin(TypeKind kind, const std::string& spelling, std::size_t bytes, bool is_unsigned = false) {
  return {.kind = kind,
          .spelling = spelling,
          .global_spelling = spelling,
          .name = spelling,
          .bytes = bytes,
          .is_unsigned = is_unsigned};
}

enum class Reach : std::uint8_t { kAllFields, kVariableFields, kThroughPointers };

template <class Test>
bool any_part(const Type* type, Reach reach, const Test& test, std::unordered_set<const Type*>& seen) {
  if (test(type)) return true;
  if (is_sequence(type) || (is_pointer(type) && reach == Reach::kThroughPointers)) {
    return any_part(type->element, reach, test, seen);
  }
  if (!is_record(type) || !seen.insert(type).second) return false;
  return std::ranges::any_of(type->fields, [&](const Field* field) {
    return (reach == Reach::kAllFields || !field->is_constant) && any_part(field->type, reach, test, seen);
  });
}

template <class Test>
bool any_part(const Type* type, Reach reach, const Test& test) {
  std::unordered_set<const Type*> seen;
  return any_part(type, reach, test, seen);
}

bool is_real_leaf(const Type* type) {
  return is_real(type) || is_handle(type) || type->hides_reals;
}

}  // namespace

const Type* void_type() {
  static const Type type = builtin(TypeKind::kVoid, "void", 0);
  return &type;
}

const Type* bool_type() {
  static const Type type = builtin(TypeKind::kDiscrete, "bool", sizeof(bool), true);
  return &type;
}

const Type* int_type() {
  static const Type type = builtin(TypeKind::kDiscrete, "int", sizeof(int));
  return &type;
}

const Type* size_type() {
  static const Type type = builtin(TypeKind::kDiscrete, "std::size_t", sizeof(std::size_t), true);
  return &type;
}

const Type* float_type() {
  static const Type type = [] {
    Type made = builtin(TypeKind::kReal, "float", sizeof(float));
    made.name = "value";
    return made;
  }();
  return &type;
}

const Type* double_type() {
  static const Type type = builtin(TypeKind::kReal, "double", sizeof(double));
  return &type;
}

const Type* deduced_type() {
  static const Type type = builtin(TypeKind::kOpaque, "auto", 0);
  return &type;
}

const Type* pointer_to(const Type* element, bool const_element) {
  std::shared_ptr<Type>& pointer = element->pointers.at(const_element ? 1 : 0);
  if (!pointer) {
    pointer = std::make_shared<Type>(Type{.kind = TypeKind::kPointer,
                                          .name = element->name,
                                          .element = element,
                                          .bytes = sizeof(void*),
                                          .const_element = const_element});
  }
  return pointer.get();
}

std::string declarator(const Type* type, const std::string& name, bool is_const, bool is_global) {
  const bool is_indirect = name.starts_with('*') || name.starts_with('&');
  if (is_c_array(type)) {
    const std::string inner = (is_indirect ? '(' + name + ')' : name) + '[' +
                              (type->length > 0 ? std::to_string(type->length) : "") + ']';
    return declarator(type->element, inner, is_const, is_global);
  }
  if (is_pointer(type) && type->wrapper.empty()) {
    return declarator(type->element, (is_const ? "* const " : "*") + name, type->const_element, is_global);
  }
  const std::string& spelling = is_global ? type->global_spelling : type->spelling;
  return (is_const ? "const " : "") + spelling + (name.empty() || is_indirect ? "" : " ") + name;
}

bool holds_reals(const Type* type) {
  return any_part(type, Reach::kVariableFields, is_real_leaf);
}

bool holds_any_reals(const Type* type) {
  return any_part(type, Reach::kAllFields, is_real_leaf);
}

bool reaches_reals(const Type* type) {
  return any_part(type, Reach::kThroughPointers, is_real_leaf);
}

bool holds_real_pointers(const Type* type) {
  return any_part(type, Reach::kVariableFields,
                  [](const Type* part) { return is_pointer(part) && reaches_reals(part); });
}

bool holds_pointers(const Type* type) {
  return any_part(type, Reach::kAllFields,
                  [](const Type* part) { return is_pointer(part) || part->kind == TypeKind::kOpaque; });
}

bool holds_handles(const Type* type) {
  return any_part(type, Reach::kAllFields, is_handle);
}

bool has_generated_part(const Type* type) {
  return any_part(type, Reach::kThroughPointers, [](const Type* part) { return part->is_generated; });
}

bool has_dynamic_shape(const Type* type) {
  return any_part(type, Reach::kVariableFields,
                  [](const Type* part) { return is_vector(part) && reaches_reals(part); });
}

bool is_small(const Type* type) {
  return type->is_trivial && type->bytes <= kSmallBytes && !is_c_array(type) && !type->hides_reals;
}

const Type* number_in(const Type* type) {
  if (is_real(type)) return type;
  if (type->kind == TypeKind::kArray) return number_in(type->element);
  if (!is_record(type) || !type->is_trivial || type->fields.empty() || type->hides_reals ||
      (type->is_library && type->name != "complex"))
    return nullptr;
  const Type* number = number_in(type->fields[0]->type);
  std::size_t bytes = 0;
  for (const Field* field : type->fields) {
    if (number_in(field->type) != number) return nullptr;
    bytes += field->type->bytes;
  }
  return bytes == type->bytes ? number : nullptr;
}

bool may_contain(const Type* outer, const Type* inner) {
  return any_part(outer, Reach::kAllFields, [&](const Type* part) {
    const bool is_bytes = part->kind == TypeKind::kDiscrete && part->bytes == 1 && part != bool_type();
    if (is_bytes || is_void(part) || part->hides_reals) return true;
    if (part->kind != inner->kind) return false;
    if (!is_record(part)) return is_sequence(part) || part->bytes == inner->bytes;
    return part == inner || !part->bases.empty() || !inner->bases.empty();
  });
}

}  // namespace adtool::ir
