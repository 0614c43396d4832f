// Clang's headers, precompiled for the front end, and the differences between its versions.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclLookups.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/SaveAndRestore.h>

namespace adtool::frontend {

inline clang::QualType type_of(const clang::TagDecl* decl) {
#if LLVM_VERSION_MAJOR >= 22
  return decl->getASTContext().getCanonicalTagType(decl);
#else
  return decl->getASTContext().getTagDeclType(decl);
#endif
}

// As a TextDiagnosticPrinter takes them.
inline decltype(auto) for_printer(clang::DiagnosticOptions& options) {
#if LLVM_VERSION_MAJOR >= 21
  return options;
#else
  return &options;
#endif
}

// For messages, which also go into the output. Only the newer versions call a closure type by this name.
inline std::string display_name(const clang::NamedDecl* decl) {
  std::string name = decl->getQualifiedNameAsString();
  const std::string_view older = "(anonymous class)";
  for (std::size_t at = 0; (at = name.find(older)) != std::string::npos;)
    name.replace(at, older.size(), "(lambda)");
  return name;
}

}  // namespace adtool::frontend
