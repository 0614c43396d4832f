// Reads the annotations of <ad/annotations.h>, and tells the user's code from libraries.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "adtool/ir/expr.h"
#include "frontend/clang.h"

namespace adtool::frontend {

// The text after `mark` in an annotation of any declaration of `decl`.
std::optional<std::string> mark_argument(const clang::Decl* decl, llvm::StringRef mark);
inline bool has_mark(const clang::Decl* decl, llvm::StringRef mark) {
  return mark_argument(decl, mark).has_value();
}
bool is_checkpoint_mark(const clang::Attr* attribute);
bool is_const_parameter(const clang::FunctionDecl* function, unsigned index);

bool in_system_header(const clang::Decl* decl);
// Whether the outermost namespace around `decl` is called `name`.
bool in_namespace(const clang::Decl* decl, llvm::StringRef name);
// The C and C++ libraries, whose bodies are not looked into.
bool is_library(const clang::Decl* decl);
// The name of a class or class template of the standard library; empty for any other type.
llvm::StringRef library_class(clang::QualType type);
std::string name_of(const clang::NamedDecl* decl);

// Visits the declarations in namespaces and classes, outside `std`. A template is visited as its pattern.
void for_each_declaration(const clang::DeclContext* context,
                          const std::function<void(const clang::Decl*)>& visit);
bool any_child(const clang::Stmt* statement, const std::function<bool(const clang::Stmt*)>& test);
// Whether a local variable keeps its value outside `except`: every use only reads it, or an element of it.
bool is_only_read(const clang::VarDecl* variable, const clang::Stmt* except = nullptr);

inline ir::SourceLocation encode(clang::SourceLocation location) {
  return location.getRawEncoding();
}
inline clang::SourceLocation decode(ir::SourceLocation location) {
  return clang::SourceLocation::getFromRawEncoding(static_cast<clang::SourceLocation::UIntTy>(location));
}

}  // namespace adtool::frontend
