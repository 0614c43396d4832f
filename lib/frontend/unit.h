// What all of the front end shares about one translation unit: its types, functions and globals in the IR.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "adtool/ir/module.h"
#include "frontend/clang.h"
#include "frontend/spelling.h"

namespace adtool::frontend {

class Unit {
 public:
  Unit(clang::Sema& sema, ir::Module& module, std::vector<const clang::DeclContext*> homes);

  // types.cpp. A reference becomes a pointer.
  const ir::Type* type(clang::QualType type);
  const ir::Field* field(const clang::FieldDecl* decl);
  // A variable of the type that has no name in the source yet.
  ir::Variable* variable(std::string name, clang::QualType type, ir::Storage storage);

  // functions.cpp. Lowers the body on first use.
  const ir::Function* function(const clang::FunctionDecl* decl);
  const ir::Variable* global(const clang::VarDecl* decl);
  // The parameter that every `return` hands back, as in `return *this`; the IR function is then void.
  std::optional<std::size_t> returned_parameter(const ir::Function* function) const;
  // The functions whose address is taken somewhere, and the overriders of a method.
  std::vector<const clang::FunctionDecl*> pointer_targets(clang::QualType function_type);
  std::vector<const clang::CXXRecordDecl*> classes_derived_from(const clang::CXXRecordDecl* base);
  // Lowers what was put off to break cycles.
  void finish();

  // rules.cpp
  void collect_rules();

  clang::Sema& sema;
  clang::ASTContext& ast;
  ir::Module& module;
  Spelling spelling;

 private:
  struct RuleDeclaration {
    const clang::FunctionDecl* decl;
    std::string qualifier;
  };

  ir::Type describe_type(clang::QualType type);
  void lower_class(ir::Type& lowered, const clang::CXXRecordDecl* record);
  bool lower_library_class(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_fields(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_closure(ir::Type& lowered, const clang::CXXRecordDecl* record);

  ir::Function* declare(const clang::FunctionDecl* decl);
  void define(ir::Function& function, const clang::FunctionDecl* definition);
  const clang::FunctionDecl* definition_to_lower(const clang::FunctionDecl* decl);

  void attach_rules(ir::Function& function, const clang::FunctionDecl* decl);
  std::optional<ir::Rule> fit(const clang::FunctionDecl* rule, const clang::FunctionDecl* target);
  bool names(const RuleDeclaration& rule, const clang::FunctionDecl* target);

  std::map<const void*, ir::Type*> types_;
  std::map<const clang::FieldDecl*, const ir::Field*> fields_;
  std::map<const clang::FunctionDecl*, ir::Function*> functions_;
  std::map<const clang::VarDecl*, const ir::Variable*> globals_;
  std::map<const ir::Function*, std::size_t> returned_parameters_;
  std::multimap<std::string, RuleDeclaration> rules_;
  std::vector<std::pair<ir::Function*, const clang::FunctionDecl*>> put_off_;
  std::optional<std::vector<const clang::FunctionDecl*>> address_taken_;
};

// A function of the C or C++ library from numbers to a number.
bool is_math_function(const clang::FunctionDecl* decl);
// Whether a copy constructor or assignment does nothing but copy or move each member.
bool is_memberwise(const clang::CXXMethodDecl* method);
// The template argument `index` of a class template specialisation, as a type.
clang::QualType type_argument(clang::QualType type, unsigned index = 0);

}  // namespace adtool::frontend
