#include "frontend/models.h"

#include <clang/Sema/Overload.h>

#include <map>

#include "frontend/marks.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

constexpr llvm::StringRef kModelNamespace = "library_models";

DeclContext* model_namespace(ASTContext& ast) {
  DeclContext* context = ast.getTranslationUnitDecl();
  for (const llvm::StringRef name : {llvm::StringRef("ad"), llvm::StringRef("detail"), kModelNamespace}) {
    context = context->lookup(&ast.Idents.get(name)).find_first<NamespaceDecl>();
    if (context == nullptr) return nullptr;
  }
  return context;
}

// `accumulate`, `vector_insert`, `complex_multiply`, `complex_exp`.
std::string model_name(const FunctionDecl* decl) {
  // A stand-in runs in order, so it also serves for the function that may do so.
  static const std::map<std::string, std::string> same = {{"reduce", "accumulate"},
                                                          {"transform_reduce", "inner_product"},
                                                          {"inclusive_scan", "partial_sum"},
                                                          {"move_backward", "copy_backward"}};
  std::string name = identifier_for(decl);
  if (const auto found = same.find(name); found != same.end()) name = found->second;
  const bool is_complex =
      !isa<CXXMethodDecl>(decl) && !decl->isOverloadedOperator() &&
      llvm::any_of(decl->parameters(), [](auto* p) { return library_class(p->getType()) == "complex"; });
  if (llvm::any_of(decl->parameters(), [](auto* p) { return is_inserter(p->getType()); }))
    return name + "_appending";
  return is_complex ? "complex_" + name : name;
}

// A stand-in walks with indices, so it needs iterators over contiguous memory.
bool is_other_iterator(QualType type) {
  const llvm::StringRef name = library_class(type);
  if (name == "reverse_iterator") return is_other_iterator(type_argument(type));
  return name.contains_insensitive("iterator") && name != "__normal_iterator";
}

}  // namespace

bool is_inserter(QualType type) {
  return library_class(type) == "back_insert_iterator";
}

bool is_model(const Decl* decl) {
  const auto* space = dyn_cast<NamespaceDecl>(decl->getDeclContext()->getEnclosingNamespaceContext());
  return space != nullptr && space->getName() == kModelNamespace;
}

const FunctionDecl* find_model(Sema& sema, const FunctionDecl* decl) {
  ASTContext& ast = sema.Context;
  DeclContext* models = model_namespace(ast);
  if (models == nullptr || isa<CXXConstructorDecl>(decl) || decl->isVariadic()) return nullptr;
  if (!in_namespace(decl, "std") && !decl->isExternC()) return nullptr;
  const DeclContextLookupResult found = models->lookup(&ast.Idents.get(model_name(decl)));
  if (found.empty()) return nullptr;

  std::vector<QualType> types;
  if (const auto* method = dyn_cast<CXXMethodDecl>(decl); method != nullptr && method->isInstance()) {
    types.push_back(ast.getLValueReferenceType(method->getFunctionObjectParameterType()));
  }
  for (const ParmVarDecl* parameter : decl->parameters()) {
    const QualType type = parameter->getType();
    types.push_back(is_inserter(type) ? ast.getLValueReferenceType(type_argument(type)) : type);
  }
  if (llvm::any_of(types, is_other_iterator)) return nullptr;
  const SourceLocation where = decl->getLocation();
  std::vector<Expr*> arguments;
  arguments.reserve(types.size());
  for (const QualType type : types) {
    arguments.push_back(
        new (ast) OpaqueValueExpr(where, type.getNonReferenceType(), Expr::getValueKindForType(type)));
  }

  // A stand-in that does not compile for these types is no error of the user's: the call stays unknown.
  DiagnosticsEngine& diagnostics = sema.getDiagnostics();
  diagnostics.setSuppressAllDiagnostics(true);
  const DiagnosticErrorTrap errors(diagnostics);
  OverloadCandidateSet candidates(where, OverloadCandidateSet::CSK_Normal);
  for (NamedDecl* model : found) {
    if (auto* pattern = dyn_cast<FunctionTemplateDecl>(model)) {
      TemplateArgumentListInfo given;
      if (pattern->getTemplateParameters()->getParam(0)->getName() == "Result") {
        given.addArgument(
            sema.getTrivialTemplateArgumentLoc(TemplateArgument(decl->getReturnType()), QualType(), where));
      }
      sema.AddTemplateOverloadCandidate(pattern, DeclAccessPair::make(model, AS_public), &given, arguments,
                                        candidates);
    }
  }
  OverloadCandidateSet::iterator best{};
  FunctionDecl* model =
      candidates.BestViableFunction(sema, where, best) == OR_Success ? best->Function : nullptr;
  if (model != nullptr) sema.InstantiateFunctionDefinition(where, model, true);
  diagnostics.setSuppressAllDiagnostics(false);
  return model != nullptr && model->hasBody() && !model->isInvalidDecl() && !errors.hasErrorOccurred()
             ? model
             : nullptr;
}

}  // namespace adtool::frontend
