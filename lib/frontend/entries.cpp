#include "frontend/entries.h"

#include <llvm/ADT/SetVector.h>

#include "frontend/marks.h"
#include "frontend/source_model.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

bool is_called(const NamedDecl* decl, llvm::StringRef name) {
  std::string qualified = "::" + decl->getQualifiedNameAsString();
  const llvm::StringRef hidden = "(anonymous namespace)::";
  if (const std::size_t at = qualified.find(hidden); at != std::string::npos)
    qualified.erase(at, hidden.size());
  return name.starts_with("::") ? qualified == name : qualified.ends_with("::" + name.str());
}

ir::SourceLocation start_of_model(const ASTContext& ast) {
  const SourceManager& sources = ast.getSourceManager();
  return encode(sources.getLocForStartOfFile(sources.getMainFileID()));
}

std::vector<const FunctionDecl*> select_functions(ASTContext& ast, const Request& request,
                                                  ir::Module& module) {
  llvm::SetVector<const FunctionDecl*> selected;
  std::set<std::string> found;
  for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    const auto* function = dyn_cast<FunctionDecl>(decl);
    if (function == nullptr || in_system_header(function)) return;
    bool is_wanted = has_mark(function, "ad.differentiable");
    for (const std::string& name : request.functions) {
      if (!is_called(function, name)) continue;
      is_wanted = true;
      found.insert(name);
    }
    if (!is_wanted) return;
    const ir::SourceLocation where = encode(function->getLocation());
    const std::string name = '\'' + name_of(function) + '\'';
    if (!function->isTemplated()) {
      selected.insert(function->getCanonicalDecl());
      return;
    }
    const FunctionTemplateDecl* pattern = function->getDescribedFunctionTemplate();
    const std::size_t before = selected.size();
    if (pattern != nullptr) {
      for (const FunctionDecl* instance : pattern->specializations()) {
        if (instance->hasBody()) selected.insert(instance->getCanonicalDecl());
      }
    }
    if (selected.size() == before && function->isFirstDecl()) {
      module.refuse({where,
                     "cannot differentiate the template " + name + ": nothing instantiates it",
                     {{where, "instantiate it explicitly, or mark a plain function that calls it"}}});
    }
  });
  for (const std::string& name : request.functions) {
    if (!found.contains(name))
      module.refuse({start_of_model(ast), "the model has no function named '" + name + "'", {}});
  }
  if (selected.empty() && module.refusals().empty() && !request.may_be_empty) {
    module.refuse(
        {start_of_model(ast),
         "nothing to differentiate",
         {{start_of_model(ast), "mark a function AD_DIFFERENTIABLE, or name one with --function"}}});
  }
  return {selected.begin(), selected.end()};
}

void collect_names(const DeclContext* home, ir::Module& module) {
  for (const DeclContext* context = home; context != nullptr; context = context->getParent()) {
    for (const DeclContextLookupResult found : context->getPrimaryContext()->lookups()) {
      for (const NamedDecl* decl : found) {
        if (decl->getIdentifier() != nullptr) module.taken_names.insert(decl->getName().str());
      }
    }
  }
}

std::vector<std::string> examples_of(Unit& unit, const FunctionDecl* function) {
  llvm::SetVector<const FunctionDecl*> examples;
  for_each_declaration(unit.ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    const auto* example = dyn_cast<FunctionDecl>(decl);
    const std::optional<std::string> target =
        example != nullptr ? mark_argument(example, "ad.example") : std::nullopt;
    if (!target) return;
    const NamedDecl* wanted = function->getPrimaryTemplate();
    for (const NamedDecl* found : unit.spelling.lookup(example->getDeclContext(), *target)) {
      if (declaresSameEntity(found, wanted != nullptr ? wanted : function))
        examples.insert(example->getCanonicalDecl());
    }
  });
  std::vector<std::string> names;
  for (const FunctionDecl* example : examples)
    names.push_back(unit.spelling.name(example, Seen::kFromGlobalScope));
  return names;
}

}  // namespace

void lower_entries(Sema& sema, const Request& request, ir::Module& module) {
  const std::vector<const FunctionDecl*> selected = select_functions(sema.Context, request, module);
  if (selected.empty()) return;
  llvm::SetVector<const DeclContext*> homes;
  for (const FunctionDecl* function : selected) {
    const DeclContext* home = function->getDeclContext()->getEnclosingNamespaceContext();
    while (isa<NamespaceDecl>(home) && cast<NamespaceDecl>(home)->isAnonymousNamespace()) {
      home = home->getParent()->getEnclosingNamespaceContext();
    }
    if (homes.insert(home)) collect_names(home, module);
  }
  // What two namespaces share has to be visible from both.
  if (homes.size() > 1) homes.insert(sema.Context.getTranslationUnitDecl());
  module.home = homes.size() == 1 ? namespace_of(selected.front()) : "";

  module.locate = [&sources = sema.getSourceManager()](ir::SourceLocation where) -> std::string {
    const PresumedLoc place = sources.getPresumedLoc(sources.getExpansionLoc(decode(where)));
    if (place.isInvalid()) return "";
    // A #line in the model may name a file that is not there.
    std::error_code missing;
    const std::filesystem::path path = std::filesystem::canonical(place.getFilename(), missing);
    return (missing ? place.getFilename() : path.string()) + ':' + std::to_string(place.getLine());
  };
  Unit unit(sema, module, {homes.begin(), homes.end()});
  unit.entries = selected;
  unit.collect_rules();
  std::set<std::string> const_names_found;
  for (const FunctionDecl* decl : selected) {
    const ir::Function* function = unit.function(decl);
    if (!function->has_body) {
      module.refuse({function->where,
                     "cannot differentiate " + function->display + ": " +
                         (function->obstacle.empty() ? "its body is not visible" : function->obstacle),
                     {{function->where, "run adtool on the file that defines it"}}});
      continue;
    }
    ir::Entry entry{function,
                    decl->getIdentifier() != nullptr ? name_of(decl) : function->name,
                    {},
                    examples_of(unit, decl)};
    entry.is_callable = decl->getIdentifier() != nullptr && !isa<CXXMethodDecl>(decl) &&
                        !decl->isTemplateInstantiation() && !function->is_generated &&
                        !decl->isInAnonymousNamespace();
    for (const ir::Variable* parameter : function->parameters) {
      const bool is_named = llvm::is_contained(request.const_parameters, parameter->name);
      if (is_named) const_names_found.insert(parameter->name);
      entry.differentiable.push_back(!is_named && !parameter->is_constant &&
                                     ir::reaches_reals(parameter->type));
    }
    (function->most_threads > 0 ? module.kernel_entries : module.entries).push_back(std::move(entry));
  }
  unit.finish();
  for (const std::string& name : request.const_parameters) {
    if (const_names_found.contains(name) || !module.refusals().empty()) continue;
    module.refuse({encode(selected.front()->getLocation()),
                   "--const names '" + name + "', but no function has such a parameter",
                   {}});
  }
  module.is_header = is_header(request.model);
  copy_declarations(sema, module);
}

}  // namespace adtool::frontend
