// Prints the types that the output defines, and the walks over the fields of structs.
#pragma once

#include <set>
#include <string>

#include "adtool/emit/print.h"
#include "adtool/ir/output.h"

namespace adtool::emit {

class TypeDefinitions {
 public:
  TypeDefinitions(const ir::Output& output, PrivateFields& private_fields);

  // Each struct comes after those that it holds.
  [[nodiscard]] std::string structs() const { return declarations_ + definitions_; }
  // The members of closures, which call the output's functions.
  [[nodiscard]] const std::string& members() const { return members_; }
  // Whether they are complete without the classes of a model that is no header.
  [[nodiscard]] bool stand_alone() const { return stand_alone_; }

 private:
  void define(const ir::Type* type);
  void mention(const ir::Type* type);
  std::string closure_members(const ir::Type* closure);

  const ir::Output& output_;
  PrivateFields& private_fields_;
  std::set<const ir::Type*> started_, finished_, declared_;
  std::vector<const ir::Type*> mentioned_;
  std::string declarations_, definitions_, members_;
  int holders_ = 0;
  bool stand_alone_ = true;
};

// The specialisation of ad::Fields, behind a guard, since two models may share the struct.
std::string fields_of(const ir::Type* type, PrivateFields& private_fields);

// `text` with all that cannot be part of a name replaced.
std::string identifier_from(const std::string& text);

// The specialisation of ad::detail::Settings, if the type has any.
std::string settings_of(const ir::Type* type);

}  // namespace adtool::emit
