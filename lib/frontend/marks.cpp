#include "frontend/marks.h"

#include <utility>
#include <vector>

namespace adtool::frontend {

using namespace clang;

std::optional<std::string> mark_argument(const Decl* decl, llvm::StringRef mark) {
  for (const Decl* declaration : decl->redecls()) {
    for (const auto* attribute : declaration->specific_attrs<AnnotateAttr>()) {
      const auto [head, rest] = attribute->getAnnotation().split(' ');
      if (head != mark) continue;
      std::string argument = rest.str();
      if (mark != "ad.name") std::erase(argument, ' ');
      return argument;
    }
  }
  return std::nullopt;
}

bool is_checkpoint_mark(const Attr* attribute) {
  const auto* mark = dyn_cast<SuppressAttr>(attribute);
  return mark != nullptr && llvm::is_contained(mark->diagnosticIdentifiers(), "ad.checkpoint");
}

bool is_const_parameter(const FunctionDecl* function, unsigned index) {
  return llvm::any_of(function->redecls(), [&](const FunctionDecl* declaration) {
    return index < declaration->getNumParams() && has_mark(declaration->getParamDecl(index), "ad.const");
  });
}

bool in_system_header(const Decl* decl) {
  const SourceManager& sources = decl->getASTContext().getSourceManager();
  return decl->getLocation().isInvalid() ||
         sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation()));
}

bool in_namespace(const Decl* decl, llvm::StringRef name) {
  const NamespaceDecl* outermost = nullptr;
  for (const DeclContext* context = decl->getDeclContext(); context != nullptr;
       context = context->getParent()) {
    if (const auto* space = dyn_cast<NamespaceDecl>(context)) outermost = space;
  }
  return outermost != nullptr && outermost->getName() == name;
}

bool is_library(const Decl* decl) {
  if (const auto* function = dyn_cast<FunctionDecl>(decl)) {
    if (function->getBuiltinID() != 0 && !function->hasBody()) return true;
  }
  return in_system_header(decl) && !in_namespace(decl, "ad");
}

llvm::StringRef library_class(QualType type) {
  const CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  if (record == nullptr || record->getIdentifier() == nullptr) return {};
  // libstdc++ keeps the methods of std::shared_ptr in its bases.
  if (record->getName() == "__shared_ptr" || record->getName() == "__shared_ptr_access") return "shared_ptr";
  return in_namespace(record, "std") || in_namespace(record, "__gnu_cxx") ? record->getName() : "";
}

std::string name_of(const NamedDecl* decl) {
  return decl->getDeclName().getAsString();
}

void for_each_declaration(const DeclContext* context, const std::function<void(const Decl*)>& visit) {
  for (const Decl* decl : context->decls()) {
    if (const auto* befriended = dyn_cast<FriendDecl>(decl)) decl = befriended->getFriendDecl();
    if (const auto* pattern = dyn_cast_or_null<TemplateDecl>(decl)) decl = pattern->getTemplatedDecl();
    if (decl == nullptr || decl->isImplicit()) continue;
    visit(decl);
    const auto* space = dyn_cast<NamespaceDecl>(decl);
    if (space != nullptr && (space->getName() == "std" || space->getName().starts_with("__"))) continue;
    if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(decl)) {
      for_each_declaration(cast<DeclContext>(decl), visit);
    }
  }
}

bool any_child(const Stmt* statement, const std::function<bool(const Stmt*)>& test) {
  std::vector<const Stmt*> pending = {statement};
  while (!pending.empty()) {
    const Stmt* next = pending.back();
    pending.pop_back();
    if (next == nullptr) continue;
    if (test(next)) return true;
    if (const auto* region = dyn_cast<CapturedStmt>(next)) pending.push_back(region->getCapturedStmt());
    for (const Stmt* child : next->children()) pending.push_back(child);
  }
  return false;
}

bool is_only_read(const VarDecl* variable, const Stmt* except) {
  const auto* owner = dyn_cast_or_null<FunctionDecl>(variable->getParentFunctionOrMethod());
  if (owner == nullptr) return false;
  const auto names_it = [&](const Expr* expr) {
    for (expr = expr->IgnoreParenImpCasts(); isa<ArraySubscriptExpr>(expr);)
      expr = cast<ArraySubscriptExpr>(expr)->getBase()->IgnoreParenImpCasts();
    return isa<DeclRefExpr>(expr) && cast<DeclRefExpr>(expr)->getDecl() == variable;
  };
  int other_uses = 0;
  const auto count = [&](const Stmt* node) {
    if (const auto* name = dyn_cast<DeclRefExpr>(node); name != nullptr && name->getDecl() == variable)
      ++other_uses;
    const auto* read = dyn_cast<ImplicitCastExpr>(node);
    if (read == nullptr || isa<ImplicitCastExpr>(read->getSubExpr()) || !names_it(read)) return false;
    const bool adds_const = read->getCastKind() == CK_NoOp && read->getType().isConstQualified();
    if (read->getCastKind() == CK_LValueToRValue || adds_const) --other_uses;
    return false;
  };
  any_child(except, count);
  const int excepted = std::exchange(other_uses, 0);
  any_child(owner->getBody(), count);
  return other_uses == excepted && !variable->getType()->isPointerType() &&
         !variable->getType()->isReferenceType();
}

}  // namespace adtool::frontend
