#include "adtool/ir/module.h"

#include <cctype>

namespace adtool::ir {

Type* Module::add_struct(const std::string& wish) {
  const std::string name = claim_name(wish);
  return add(Type{.kind = TypeKind::kRecord,
                  .spelling = name,
                  .global_spelling = (home.empty() ? "::" : "::" + home + "::") + name,
                  .name = name,
                  .is_generated = true});
}

Field* Module::add_field(Type& owner, Field field) {
  field.owner = &owner;
  Field* added = &fields_.emplace_back(std::move(field));
  owner.fields.push_back(added);
  return added;
}

Variable* Module::local(std::string name, const Type* type) {
  return add(Variable{.name = std::move(name), .type = type});
}

Variable* Module::temporary(std::string name, const Type* type) {
  return add(Variable{.name = std::move(name), .type = type, .is_temporary = true});
}

Variable* Module::parameter(std::string name, const Type* type) {
  return add(Variable{.name = std::move(name), .type = type, .storage = Storage::kParameter});
}

Variable* Module::reference(std::string name, const Type* referent, bool is_const, Storage storage) {
  return add(Variable{.name = std::move(name),
                      .type = pointer_to(referent, is_const),
                      .storage = storage,
                      .is_reference = true});
}

std::string Module::claim_name(const std::string& wish) {
  const bool is_type = std::isupper(static_cast<unsigned char>(wish.front())) != 0;
  std::string name = wish;
  for (int n = 2; !taken_names.insert(name).second; ++n)
    name = wish + (is_type ? "" : "_") + std::to_string(n);
  return name;
}

void Module::refuse(Refusal refusal) {
  if (refused_.emplace(refusal.where, refusal.text).second) refusals_.push_back(std::move(refusal));
}

std::string camel_case(const std::string& name) {
  std::string camel;
  bool starts_word = true;
  for (const unsigned char c : name) {
    if (c != '_') camel += static_cast<char>(starts_word ? std::toupper(c) : c);
    starts_word = c == '_';
  }
  return camel.empty() || std::isdigit(static_cast<unsigned char>(camel.front())) != 0 ? "T" + camel : camel;
}

std::string snake_case(const std::string& name) {
  std::string snake;
  bool after_lower = false;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && after_lower) snake += '_';
    after_lower = std::islower(c) != 0 || std::isdigit(c) != 0;
    snake += static_cast<char>(std::tolower(c));
  }
  return snake;
}

}  // namespace adtool::ir
