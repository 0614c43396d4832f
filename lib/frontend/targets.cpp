// Finds what an indirect call may reach.
#include <llvm/ADT/SetVector.h>

#include "frontend/marks.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// Visits the code of a declaration, and of its instances if it is a template.
void for_each_node(const Decl* decl, const std::function<bool(const Stmt*)>& visit) {
  if (const auto* variable = dyn_cast<VarDecl>(decl)) any_child(variable->getInit(), visit);
  if (const auto* field = dyn_cast<FieldDecl>(decl)) any_child(field->getInClassInitializer(), visit);
  if (const auto* constructor = dyn_cast<CXXConstructorDecl>(decl)) {
    for (const CXXCtorInitializer* initializer : constructor->inits())
      any_child(initializer->getInit(), visit);
  }
  if (const auto* function = dyn_cast<FunctionDecl>(decl)) {
    any_child(function->getBody(), visit);
    for (const ParmVarDecl* parameter : function->parameters()) for_each_node(parameter, visit);
    if (const FunctionTemplateDecl* pattern = function->getDescribedFunctionTemplate()) {
      for (const FunctionDecl* instance : pattern->specializations()) for_each_node(instance, visit);
    }
  }
  const auto* record = dyn_cast<CXXRecordDecl>(decl);
  if (record == nullptr || record->getDescribedClassTemplate() == nullptr) return;
  for (const CXXRecordDecl* instance : record->getDescribedClassTemplate()->specializations())
    for_each_declaration(instance, [&](const Decl* member) { for_each_node(member, visit); });
}

}  // namespace

void Unit::find_address_taken() {
  if (address_taken_) return;
  llvm::SetVector<const FunctionDecl*> found;
  std::set<const Stmt*> callees;
  const auto note = [&](const Stmt* node) {
    if (const auto* call = dyn_cast<CallExpr>(node)) callees.insert(call->getCallee()->IgnoreParenImpCasts());
    const auto* name = dyn_cast<DeclRefExpr>(node);
    const auto* target = name != nullptr ? dyn_cast<FunctionDecl>(name->getDecl()) : nullptr;
    if (target != nullptr && !callees.contains(node)) found.insert(target->getCanonicalDecl());
    const auto* lambda = dyn_cast<LambdaExpr>(node);
    if (lambda == nullptr || lambda->isGenericLambda() || lambda->getLambdaClass()->isDependentContext())
      return false;
    const auto is_converted = [](const CXXMethodDecl* m) {
      return isa<CXXConversionDecl>(m) && m->isReferenced();
    };
    if (llvm::any_of(lambda->getLambdaClass()->methods(), is_converted)) {
      found.insert(lambda->getCallOperator());
      converts_lambdas_ = true;
    }
    return false;
  };
  for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    if (!in_system_header(decl)) for_each_node(decl, note);
  });
  address_taken_.emplace(found.begin(), found.end());
}

std::vector<const FunctionDecl*> Unit::pointer_targets(QualType function_type) {
  find_address_taken();
  if (comes_from_elsewhere(ast.getPointerType(function_type))) return {};
  const auto* wanted = function_type->castAs<FunctionProtoType>();
  std::vector<const FunctionDecl*> targets;
  for (const FunctionDecl* target : *address_taken_) {
    const auto* offered = target->getType()->getAs<FunctionProtoType>();
    const auto* method = dyn_cast<CXXMethodDecl>(target);
    const bool is_method = method != nullptr && method->isInstance() && !method->getParent()->isLambda();
    const auto same = [&](QualType a, QualType b) { return ast.hasSameType(a, b); };
    if (offered != nullptr && !is_method && same(offered->getReturnType(), wanted->getReturnType()) &&
        std::ranges::equal(offered->getParamTypes(), wanted->getParamTypes(), same)) {
      targets.push_back(target);
    }
  }
  return targets;
}

std::vector<const CXXRecordDecl*> Unit::classes_derived_from(const CXXRecordDecl* base) {
  std::vector<const CXXRecordDecl*> classes;
  const auto consider = [&](const CXXRecordDecl* record) {
    if (!record->isThisDeclarationADefinition() || record->isDependentContext() || record->isAbstract())
      return;
    const bool derives = declaresSameEntity(record, base) || record->isDerivedFrom(base);
    if (derives && !llvm::is_contained(classes, record)) classes.push_back(record);
  };
  for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    if (!in_system_header(decl)) {
      for_each_node(decl, [&](const Stmt* node) {
        if (!isa<DeclStmt>(node)) return false;
        for (const Decl* local : cast<DeclStmt>(node)->decls()) {
          if (isa<CXXRecordDecl>(local)) consider(cast<CXXRecordDecl>(local));
        }
        return false;
      });
    }
    const auto* record = dyn_cast<CXXRecordDecl>(decl);
    if (record == nullptr) return;
    consider(record);
    if (const ClassTemplateDecl* pattern = record->getDescribedClassTemplate()) {
      for (const CXXRecordDecl* instance : pattern->specializations()) consider(instance);
    }
  });
  return classes;
}

bool Unit::comes_from_elsewhere(QualType type) {
  if (!from_elsewhere_) {
    std::vector<QualType>& types = from_elsewhere_.emplace();
    for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
      if (in_system_header(decl) || decl->isTemplated() || !decl->isReferenced()) return;
      const auto* variable = dyn_cast<VarDecl>(decl);
      if (variable != nullptr && variable->getDefinition() == nullptr &&
          variable->getAnyInitializer() == nullptr)
        types.push_back(variable->getType());
      const auto* function = dyn_cast<FunctionDecl>(decl);
      if (function != nullptr && !function->isDefined() && !function->isPureVirtual())
        types.push_back(function->getReturnType());
    });
  }
  return llvm::any_of(*from_elsewhere_, [&](QualType given) {
    return leads_to(given, [&](QualType part) { return ast.hasSameUnqualifiedType(part, type); });
  });
}

bool Unit::may_hide_lambda(QualType type) {
  return leads_to(type, [&](QualType part) {
    if (part->isReferenceType()) return false;
    if (library_class(part) == "function") return ir::is_record(this->type(part));
    if (!part->isFunctionPointerType()) return false;
    find_address_taken();
    return converts_lambdas_;
  });
}

}  // namespace adtool::frontend
