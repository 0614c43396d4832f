// Spells names and types so that they mean the same in the output as they did in the model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "adtool/ir/module.h"
#include "frontend/clang.h"

namespace adtool::frontend {

enum class Seen : std::uint8_t { kFromHome, kFromGlobalScope };

class Spelling {
 public:
  // `homes` are the namespaces that the output puts code in.
  Spelling(clang::Sema& sema, ir::Module& module, std::vector<const clang::DeclContext*> homes);

  std::string name(const clang::NamedDecl* decl, Seen seen = Seen::kFromHome);
  std::string type(clang::QualType type, Seen seen = Seen::kFromHome);
  std::string arguments(llvm::ArrayRef<clang::TemplateArgument> arguments, Seen seen = Seen::kFromHome);
  // Whether nothing of this name is visible at home, so that only argument-dependent lookup can find it.
  bool is_unclaimed(clang::DeclarationName name);

  // What `a::b::` followed by `name` finds from `context`.
  std::vector<const clang::NamedDecl*> lookup(const clang::DeclContext* context, llvm::StringRef qualifier,
                                              clang::DeclarationName name);
  std::vector<const clang::NamedDecl*> lookup(const clang::DeclContext* context, llvm::StringRef qualified);

  // Names a closure type or a class inside a function, which the output has to define itself.
  const std::string& local_class(const clang::TagDecl* decl, const std::string& wish = "");

  // The tokens of `range` on one line, without comments.
  std::string source_line(clang::SourceRange range) const;

 private:
  std::vector<const clang::NamedDecl*> members(const clang::DeclContext* context,
                                               clang::DeclarationName name);
  bool is_visible(const clang::NamedDecl* decl, Seen seen);
  const std::string& private_type(const clang::TagDecl* decl);
  std::string unqualified(const clang::NamedDecl* decl, Seen seen);
  std::string argument(const clang::TemplateArgument& argument, Seen seen);

  clang::Sema& sema_;
  ir::Module& module_;
  std::vector<const clang::DeclContext*> homes_;
  std::map<const clang::TagDecl*, std::string> local_classes_;
  std::map<const clang::TagDecl*, std::string> private_types_;
};

// `a::b` for a declaration in that namespace.
std::string namespace_of(const clang::Decl* decl);
// An identifier for a function: `add` for `operator+`, `running_mean` for `Running::mean`.
std::string identifier_for(const clang::FunctionDecl* function);

}  // namespace adtool::frontend
