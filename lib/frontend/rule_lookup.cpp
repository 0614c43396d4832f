#include "frontend/rule_lookup.h"

#include <clang/Sema/Overload.h>

#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

DeclarationName declaration_name(ASTContext& ast, llvm::StringRef name) {
  for (int kind = OO_None + 1; kind < NUM_OVERLOADED_OPERATORS && name.starts_with("operator"); ++kind) {
    const auto op = static_cast<OverloadedOperatorKind>(kind);
    if (name == std::string("operator") + getOperatorSpelling(op))
      return ast.DeclarationNames.getCXXOperatorName(op);
  }
  return &ast.Idents.get(name);
}

// The template arguments of a method's class, and then the function's own.
TemplateArgumentListInfo template_arguments(Sema& sema, const FunctionDecl* function) {
  TemplateArgumentListInfo list;
  const auto add = [&](const TemplateArgumentList& arguments) {
    for (const TemplateArgument& argument : arguments.asArray()) {
      const bool is_pack = argument.getKind() == TemplateArgument::Pack;
      for (const TemplateArgument& each : is_pack ? argument.getPackAsArray() : llvm::ArrayRef(argument))
        list.addArgument(sema.getTrivialTemplateArgumentLoc(each, QualType(), function->getLocation()));
    }
  };
  if (const auto* owner = dyn_cast<ClassTemplateSpecializationDecl>(function->getDeclContext()))
    add(owner->getTemplateArgs());
  if (const TemplateArgumentList* own = function->getTemplateSpecializationArgs()) add(*own);
  return list;
}

}  // namespace

std::vector<const FunctionDecl*> find_overloads(Unit& unit, const FunctionDecl* rule,
                                                llvm::StringRef qualifier, llvm::StringRef name) {
  const DeclarationName wanted = declaration_name(unit.ast, name);
  const DeclContext* context = rule->getDeclContext();
  std::vector<const NamedDecl*> found = unit.spelling.lookup(context, qualifier, wanted);
  std::vector<const DeclContext*> spaces = {context->getEnclosingNamespaceContext()};
  if (!qualifier.empty()) {
    spaces.clear();
    for (const NamedDecl* outer : unit.spelling.lookup(context, qualifier.drop_back(2))) {
      if (const auto* pattern = dyn_cast<ClassTemplateDecl>(outer);
          pattern && pattern->getTemplatedDecl()->hasDefinition())
        llvm::append_range(found, pattern->getTemplatedDecl()->getDefinition()->lookup(wanted));
      if (const auto* space = dyn_cast<NamespaceDecl>(outer)) spaces.push_back(space);
    }
  }
  // A friend that is defined in its class is a member of the namespace that lookup does not find.
  for (const DeclContext* space : spaces) {
    for (const NamedDecl* decl : space->getPrimaryContext()->lookup(wanted)) {
      if (decl->getFriendObjectKind() != Decl::FOK_None) found.push_back(decl);
    }
  }
  std::vector<const FunctionDecl*> overloads;
  for (const NamedDecl* decl : found) {
    if (decl->getAsFunction() != nullptr) overloads.push_back(decl->getAsFunction());
  }
  return overloads;
}

bool is_or_instantiates(const FunctionDecl* function, const FunctionDecl* overload) {
  const FunctionTemplateDecl* primary = function->getPrimaryTemplate();
  return declaresSameEntity(function, overload) ||
         (primary != nullptr && declaresSameEntity(primary->getTemplatedDecl(), overload)) ||
         declaresSameEntity(function->getTemplateInstantiationPattern(false), overload);
}

RuleInstance instantiate_rule(Sema& sema, const FunctionDecl* rule, const FunctionDecl* target,
                              const std::vector<QualType>& arguments) {
  FunctionTemplateDecl* pattern = rule->getDescribedFunctionTemplate();
  if (pattern == nullptr) return {};
  const SourceLocation where = target->getLocation();
  TemplateArgumentListInfo given = template_arguments(sema, target);
  const auto deduce = [&](TemplateArgumentListInfo* written, std::size_t count) -> FunctionDecl* {
    std::vector<Expr*> variables;
    for (const QualType type : llvm::ArrayRef(arguments).take_front(count)) {
      if (type->isDependentType() || type->isVoidType()) return nullptr;
      variables.push_back(new (sema.Context) OpaqueValueExpr(where, type, VK_LValue));
    }
    OverloadCandidateSet candidates(where, OverloadCandidateSet::CSK_Normal);
    sema.AddTemplateOverloadCandidate(pattern, DeclAccessPair::make(pattern, AS_public), written, variables,
                                      candidates, false, count < arguments.size());
    OverloadCandidateSet::iterator best{};
    return candidates.BestViableFunction(sema, where, best) == OR_Success ? best->Function : nullptr;
  };

  // Its errors show when the output is compiled, if a derivative reaches the function at all.
  DiagnosticsEngine& diagnostics = sema.getDiagnostics();
  diagnostics.setSuppressAllDiagnostics(true);
  const DiagnosticErrorTrap errors(diagnostics);
  FunctionDecl* instance = deduce(nullptr, arguments.size());
  const bool needs_arguments = instance == nullptr;
  if (needs_arguments && given.size() == pattern->getTemplateParameters()->size())
    instance = deduce(&given, 0);
  if (instance != nullptr) sema.InstantiateFunctionDefinition(where, instance, true);
  diagnostics.setSuppressAllDiagnostics(false);
  if (instance == nullptr || instance->isInvalidDecl() || errors.hasErrorOccurred()) return {};
  return {instance, needs_arguments};
}

}  // namespace adtool::frontend
