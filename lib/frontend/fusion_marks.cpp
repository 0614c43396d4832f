#include "frontend/fusion_marks.h"

#include <clang/Sema/Initialization.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/marks.h"
#include "frontend/spelling.h"

namespace adtool::frontend {

using namespace clang;

namespace {

constexpr unsigned kMostParameters = 32;  // of the hook in <ad/detail/verify/fusion.h>

void note(const Decl* where, const std::string& text) {
  DiagnosticsEngine& diagnostics = where->getASTContext().getDiagnostics();
  diagnostics.Report(where->getLocation(), diagnostics.getCustomDiagID(DiagnosticsEngine::Note, "%0"))
      << text;
}

// With its spaces, which template arguments may need, and the declaration that carries it.
std::pair<llvm::StringRef, const FunctionDecl*> written_reference(const FunctionDecl* function) {
  for (const FunctionDecl* declaration : function->redecls()) {
    for (const auto* attribute : declaration->specific_attrs<AnnotateAttr>()) {
      const auto [head, rest] = attribute->getAnnotation().split(' ');
      if (head == "ad.fusion" && !attribute->isInherited()) return {rest.trim(), declaration};
    }
  }
  return {"", function};
}

std::string global_name(const FunctionDecl* function) {
  std::string name = name_of(function);
  for (const DeclContext* context = function->getDeclContext(); context != nullptr;
       context = context->getParent()) {
    const auto* outer = dyn_cast<NamedDecl>(context);
    if (outer == nullptr || outer->getIdentifier() == nullptr) continue;
    name.insert(0, name_of(outer) + "::");
    // Inside a class template, its own name stands for the instance.
    if (context->isDependentContext()) return name;
  }
  return "::" + name;
}

// Nothing if one of its own template parameters cannot be passed on.
std::optional<std::string> own_name(const FunctionDecl* function) {
  std::vector<std::string> arguments;
  if (const FunctionTemplateDecl* pattern = function->getDescribedFunctionTemplate()) {
    // One without a name has to be deduced again, and so do those after it.
    bool is_deduced = false;
    for (const NamedDecl* parameter : *pattern->getTemplateParameters()) {
      is_deduced = is_deduced || parameter->isImplicit() || parameter->getIdentifier() == nullptr;
      if (!is_deduced) {
        arguments.push_back(name_of(parameter) + (parameter->isParameterPack() ? "..." : ""));
      } else if (!parameter->isImplicit() && parameter->getIdentifier() != nullptr) {
        return std::nullopt;
      }
    }
  } else if (const TemplateArgumentList* list = function->getTemplateSpecializationArgs()) {
    std::string text;
    llvm::raw_string_ostream out(text);
    printTemplateArgumentList(out, list->asArray(), function->getASTContext().getPrintingPolicy());
    return global_name(function) + text;
  }
  return global_name(function) + (arguments.empty() ? "" : '<' + llvm::join(arguments, ", ") + '>');
}

// A declaration may leave out a name that another gives.
std::string parameter_name(const FunctionDecl* function, unsigned index) {
  const FunctionDecl* definition = function->getDefinition();
  std::string name = name_of((definition != nullptr ? definition : function)->getParamDecl(index));
  for (const FunctionDecl* declaration : function->redecls()) {
    if (name.empty()) name = name_of(declaration->getParamDecl(index));
  }
  return name;
}

std::vector<std::string> parameter_names(const FunctionDecl* function) {
  std::vector<std::string> names;
  names.reserve(function->getNumParams());
  for (unsigned i = 0; i < function->getNumParams(); ++i) names.push_back(parameter_name(function, i));
  return names;
}

// Where a type depends on a template parameter, the compiler of the check has the last word.
bool can_pass(Sema& sema, const ParmVarDecl* given, const ParmVarDecl* taken) {
  const QualType from = given->getType();
  if (from->isDependentType() || taken->getType()->isDependentType()) return true;
  OpaqueValueExpr argument(given->getLocation(), from.getNonReferenceType(),
                           from->isLValueReferenceType() ? VK_LValue : VK_XValue);
  return sema.CanPerformCopyInitialization(
      InitializedEntity::InitializeParameter(sema.Context, taken->getType(), /*Consumed=*/false), &argument);
}

bool is_class(const ParmVarDecl* parameter, llvm::StringRef name) {
  const CXXRecordDecl* record = parameter->getType().getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && record->getQualifiedNameAsString() == name;
}

std::string type_mismatch(const ParmVarDecl* given, const ParmVarDecl* taken) {
  return "'" + name_of(given) + "' is a '" + given->getType().getAsString() +
         "', and the reference takes a '" + taken->getType().getAsString() + "'";
}

// These two return why the function does not fit, or an empty text.

std::string fit_as_same(Sema& sema, const FunctionDecl* function, const FunctionDecl* reference) {
  const unsigned count = function->getNumParams();
  if (count < reference->getMinRequiredArguments() || count > reference->getNumParams()) {
    return "the reference has " + std::to_string(reference->getNumParams()) + " parameters, and the fusion " +
           std::to_string(count);
  }
  for (unsigned i = 0; i < count; ++i) {
    if (!can_pass(sema, function->getParamDecl(i), reference->getParamDecl(i)))
      return type_mismatch(function->getParamDecl(i), reference->getParamDecl(i));
  }
  const QualType result = reference->getReturnType();
  if (!result->isDependentType() && !result->isUndeducedType() &&
      !function->getReturnType()->isDependentType() &&
      result->isVoidType() != function->getReturnType()->isVoidType())
    return "the reference returns '" + result.getAsString() + "'";
  return "";
}

std::string fit_as_derivative(Sema& sema, const FunctionDecl* function, const FunctionDecl* reference,
                              std::vector<std::string>& arguments) {
  if (!function->getReturnType()->isVoidType()) return "a derivative must return void";
  const std::vector<std::string> own = parameter_names(function);
  const std::vector<std::string> theirs = parameter_names(reference);
  for (const llvm::StringRef name : own) {
    if (name != "d_result" && name != "result" && !llvm::is_contained(theirs, name) &&
        !(name.starts_with("d_") && llvm::is_contained(theirs, name.drop_front(2))))
      return "'" + name.str() +
             "' is not a parameter of the reference, the adjoint of one, 'result' or 'd_result'";
  }
  unsigned count = reference->getNumParams();
  while (count > reference->getMinRequiredArguments() && !llvm::is_contained(own, theirs[count - 1]) &&
         !llvm::is_contained(own, "d_" + theirs[count - 1]))
    --count;
  for (unsigned i = 0; i < count; ++i) {
    const auto place = llvm::find(own, theirs[i]);
    if (theirs[i].empty())
      return "the reference's parameter " + std::to_string(i + 1) + " has no name to bind";
    if (place == own.end()) return "a derivative must take the reference's '" + theirs[i] + "' too";
    const ParmVarDecl* given = function->getParamDecl(place - own.begin());
    const bool stands_in = is_class(given, "ad::Spec") && is_class(reference->getParamDecl(i), "ad::Tensor");
    if (!stands_in && !can_pass(sema, given, reference->getParamDecl(i)))
      return type_mismatch(given, reference->getParamDecl(i));
  }
  arguments.assign(theirs.begin(), theirs.begin() + count);
  return "";
}

// A name without a scope also finds the operators, as a call with a tensor would.
std::vector<const FunctionDecl*> candidates(Sema& sema, const FunctionDecl* marked, std::string name) {
  std::erase(name, ' ');
  ir::Module unused;
  Spelling spelling(sema, unused, {});
  std::vector<const NamedDecl*> found = spelling.lookup(marked->getDeclContext(), name);
  if (name.find("::") == std::string::npos)
    llvm::append_range(found, spelling.lookup(marked->getDeclContext(), "::ad::" + name));
  std::vector<const FunctionDecl*> functions;
  for (const NamedDecl* decl : found) {
    const FunctionDecl* function = decl->getAsFunction();
    if (function != nullptr && !declaresSameEntity(function, marked) &&
        !llvm::is_contained(functions, function))
      functions.push_back(function);
  }
  return functions;
}

std::string obstacle_in_definition(const FunctionDecl* function) {
  const auto* body = dyn_cast_or_null<CompoundStmt>(function->getBody());
  if (body == nullptr || !body->getLBracLoc().isFileID())
    return "its body must be a plain block, outside any macro";
  for (const ParmVarDecl* parameter : function->parameters()) {
    if (parameter->getIdentifier() == nullptr)
      return "its parameter " + std::to_string(parameter->getFunctionScopeIndex() + 1) + " needs a name";
  }
  return own_name(function) ? "" : "its template parameters need names";
}

}  // namespace

void refuse_fusion(const FunctionDecl* function, const std::string& reason, const std::string& advice) {
  DiagnosticsEngine& diagnostics = function->getASTContext().getDiagnostics();
  diagnostics.Report(function->getLocation(), diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0"))
      << "cannot verify the fusion '" + name_of(function) + "': " + reason;
  if (!advice.empty()) note(function, advice);
}

bool can_be_fusion(const FunctionDecl* function) {
  const auto* method = dyn_cast<CXXMethodDecl>(function);
  if (function->hasAttr<CUDAGlobalAttr>() ||
      (function->hasAttr<CUDADeviceAttr>() && !function->isConstexpr())) {
    refuse_fusion(function, "it runs on the device",
                  "mark the host function that takes tensors and launches it");
  } else if ((method != nullptr && !method->isStatic()) || function->getIdentifier() == nullptr) {
    refuse_fusion(function, "it is a member function or an operator", "mark a free function that it calls");
  } else if (function->isConstexpr()) {
    refuse_fusion(function, "it is constexpr");
  } else if (function->getDeclaredReturnType()->getContainedDeducedType() != nullptr) {
    refuse_fusion(function, "its return type is deduced", "write the type out");
  } else if (function->isVariadic() || function->getNumParams() == 0 ||
             function->getNumParams() > kMostParameters ||
             llvm::any_of(function->parameters(),
                          [](const ParmVarDecl* each) { return each->isParameterPack(); })) {
    refuse_fusion(function,
                  "it needs a fixed list of 1 to " + std::to_string(kMostParameters) + " parameters");
  } else {
    return true;
  }
  return false;
}

std::optional<Survey::Fusion> bind_fusion(Sema& sema, const FunctionDecl* function, const UserFiles& files) {
  if (const std::string obstacle = obstacle_in_definition(function); !obstacle.empty()) {
    refuse_fusion(function, obstacle);
    return std::nullopt;
  }
  const auto [written, marked] = written_reference(function);
  const llvm::StringRef name = written.take_front(written.find('<'));
  std::vector<const FunctionDecl*> references = candidates(sema, marked, name.str());
  std::erase_if(references, [&](const FunctionDecl* reference) {
    return !sema.getSourceManager().isBeforeInTranslationUnit(reference->getFirstDecl()->getLocation(),
                                                              function->getLocation());
  });
  if (references.empty()) {
    refuse_fusion(function, "no other function named '" + name.str() + "' is declared before it",
                  "declare the reference first, or include its header");
    return std::nullopt;
  }

  Survey::Fusion fusion{files.line(function->getLocation()),
                        files.offset(function->getBody()->getBeginLoc()) + 1, own_name(function).value_or(""),
                        "", parameter_names(function)};
  std::vector<std::string> reasons;
  for (const FunctionDecl* reference : references) {
    fusion.is_derivative = llvm::is_contained(fusion.parameters, "d_result") &&
                           !llvm::is_contained(parameter_names(reference), "d_result");
    reasons.push_back(fusion.is_derivative ? fit_as_derivative(sema, function, reference, fusion.arguments)
                                           : fit_as_same(sema, function, reference));
    if (!reasons.back().empty()) continue;
    fusion.reference = global_name(reference) + written.drop_front(name.size()).str();
    return fusion;
  }
  refuse_fusion(function, "its parameters fit neither '" + written.str() + "' nor its derivative");
  for (std::size_t i = 0; i < references.size(); ++i) note(references[i], reasons[i]);
  return std::nullopt;
}

}  // namespace adtool::frontend
