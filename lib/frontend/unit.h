// What all of the front end shares about one translation unit: its types, functions and globals in the IR.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/module.h"
#include "frontend/clang.h"
#include "frontend/spelling.h"
#include "frontend/text_flow.h"

namespace adtool::frontend {

class Unit {
 public:
  Unit(clang::Sema& sema, ir::Module& module, std::vector<const clang::DeclContext*> homes);

  // types.cpp. A reference becomes a pointer.
  const ir::Type* type(clang::QualType type);
  const ir::Field* field(const clang::FieldDecl* decl);
  // A variable of the type that has no name in the source yet.
  ir::Variable* variable(std::string name, clang::QualType type, ir::Storage storage);

  const ir::Type* vector_of(const ir::Type* element);

  // std_function.cpp. What a std::function may hold, in the order of its fields.
  struct Callable {
    clang::QualType type;
    const ir::Type* box = nullptr;  // the shared pointer that holds it, if it cannot be a field itself
  };
  const std::vector<Callable>& callables(clang::QualType wrapper);

  // functions.cpp. Lowers the body on first use.
  const ir::Function* function(const clang::FunctionDecl* decl);
  const ir::Variable* global(const clang::VarDecl* decl);
  // The parameter that every `return` hands back, as in `return *this`; the IR function is then void.
  std::optional<std::size_t> returned_parameter(const ir::Function* function) const;
  // The parameter that a stand-in's iterator result counts from; the IR function returns that count.
  std::optional<std::size_t> result_origin(const ir::Function* function) const;
  // The body of a constructor as a function that does not rely on the real constructor having run.
  const ir::Function* builder(const clang::CXXConstructorDecl* constructor);
  // Lowers what was put off to break cycles.
  void finish();

  // targets.cpp. The functions whose address is taken somewhere, and the classes that may override a method.
  std::vector<const clang::FunctionDecl*> pointer_targets(clang::QualType function_type);
  std::vector<const clang::CXXRecordDecl*> classes_derived_from(const clang::CXXRecordDecl* base);
  // Whether a variable or a function that another file defines can hand out a value of this type.
  bool comes_from_elsewhere(clang::QualType type);
  // Whether a value may hold a lambda behind another type, where it has to be the output's own closure.
  bool may_hide_lambda(clang::QualType type);

  // cuda_values.cpp. `threadIdx.x` and its like.
  const ir::Variable* coordinate(const std::string& name);

  // rules.cpp
  void collect_rules();

  clang::Sema& sema;
  clang::ASTContext& ast;
  ir::Module& module;
  Spelling spelling;
  TextFlow text_flow;
  std::vector<const clang::FunctionDecl*> entries;

 private:
  struct RuleDeclaration {
    const clang::FunctionDecl* decl;
    std::string qualifier;
  };

  ir::Type describe_type(clang::QualType type);
  void lower_class(ir::Type& lowered, const clang::CXXRecordDecl* record);
  bool lower_library_class(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_fields(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_redefined(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_closure(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void lower_std_function(ir::Type& lowered, const clang::CXXRecordDecl* record);
  bool lower_cuda_class(ir::Type& lowered, const clang::CXXRecordDecl* record);
  void find_address_taken();

  ir::Function* declare(const clang::FunctionDecl* decl);
  void define(ir::Function& function, const clang::FunctionDecl* definition);
  void close_if_it_walks_fields(ir::Function& function, const clang::FunctionDecl* decl);
  const clang::FunctionDecl* definition_to_lower(const clang::FunctionDecl* decl);

  void attach_rules(ir::Function& function, const clang::FunctionDecl* decl);
  std::optional<ir::Rule> fit(const clang::FunctionDecl* rule, const clang::FunctionDecl* target);
  bool names(const RuleDeclaration& rule, const clang::FunctionDecl* target);

  std::map<const void*, ir::Type*> types_;
  std::map<const clang::FieldDecl*, const ir::Field*> fields_;
  std::map<const clang::FunctionDecl*, ir::Function*> functions_;
  std::map<const clang::VarDecl*, const ir::Variable*> globals_;
  std::map<std::string, const ir::Variable*> coordinates_;
  std::map<const ir::Function*, std::size_t> returned_parameters_, result_origins_;
  std::set<const ir::Function*> field_walkers_;
  std::multimap<std::string, RuleDeclaration> rules_;
  std::vector<std::pair<ir::Function*, const clang::FunctionDecl*>> put_off_;
  std::optional<std::vector<const clang::FunctionDecl*>> address_taken_;
  bool converts_lambdas_ = false;
  std::optional<std::vector<clang::QualType>> from_elsewhere_;
  std::map<const ir::Type*, std::vector<Callable>> callables_;
  std::map<const clang::FunctionDecl*, ir::Function*> builders_;
};

// A function of the C or C++ library from numbers to a number.
bool is_math_function(const clang::FunctionDecl* decl);
// Whether `test` holds for the type, or for one that its fields, pointers or template arguments lead to.
bool leads_to(clang::QualType type, const std::function<bool(clang::QualType)>& test);
// Whether a value of the type has one of `part` inside, without a pointer between them.
bool embeds(clang::QualType type, clang::QualType part);
// The template argument `index` of a class template specialisation, as a type.
clang::QualType type_argument(clang::QualType type, unsigned index = 0);

}  // namespace adtool::frontend
