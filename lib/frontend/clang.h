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

}  // namespace adtool::frontend
