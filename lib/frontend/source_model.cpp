#include "frontend/source_model.h"

#include <set>

#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// The text of the model with what only one source file may define cut down to a declaration.
class Copier {
 public:
  Copier(Sema& sema, ir::Module& module)
      : sources_(sema.getSourceManager()),
        language_(sema.getLangOpts()),
        module_(module),
        text_(sources_.getBufferData(sources_.getMainFileID())) {
    if (text_.starts_with("\xEF\xBB\xBF")) copied_to_ = 3;
  }

  void visit(const DeclContext* context) {
    for (const Decl* decl : context->decls()) {
      if (decl->isImplicit() || !sources_.isInMainFile(sources_.getExpansionLoc(decl->getLocation())))
        continue;
      if (const auto* space = dyn_cast<NamespaceDecl>(decl)) {
        module_.forward_declarations += std::string(space->isInline() ? "inline " : "") + "namespace " +
                                        name_of(space).substr(0, space->getName().size()) + " {\n";
        visit(space);
        module_.forward_declarations += "}\n";
      } else if (const auto* linkage = dyn_cast<LinkageSpecDecl>(decl)) {
        visit(linkage);
      } else if (const auto* function = dyn_cast<FunctionDecl>(decl)) {
        cut_function(function);
      } else if (const auto* variable = dyn_cast<VarDecl>(decl)) {
        cut_variable(variable);
      } else if (const auto* record = dyn_cast<CXXRecordDecl>(decl);
                 record != nullptr && record->getIdentifier() != nullptr) {
        if (!isa<ClassTemplateSpecializationDecl>(record) && !record->getQualifierLoc()) {
          module_.forward_declarations += record->getKindName().str() + ' ' + name_of(record) + ";\n";
        }
      } else if (isa<UsingDirectiveDecl, UsingDecl>(decl)) {
        module_.forward_declarations +=
            text_.slice(begin(decl->getBeginLoc()), end(decl->getEndLoc())).str() + ";\n";
      }
    }
  }

  void finish() {
    if (module_.is_header && module_.copied_declarations.empty()) return;
    replace(text_.size(), text_.size(), "");
    if (const std::size_t at = module_.copied_declarations.find("#pragma once"); at != std::string::npos) {
      module_.copied_declarations.insert(at, "// ");
    }
    std::erase(module_.copied_declarations, '\r');
    for (unsigned i = 0; i < sources_.local_sloc_entry_size(); ++i) {
      const SrcMgr::SLocEntry& entry = sources_.getLocalSLocEntry(i);
      if (!entry.isFile()) continue;
      const SourceLocation where = entry.getFile().getIncludeLoc();
      if (where.isInvalid() || !sources_.isWrittenInMainFile(where)) continue;
      const llvm::StringRef line = text_.substr(begin(where));
      module_.includes.push_back(line.take_front(line.find_first_of("\">", 1) + 1).str());
    }
  }

 private:
  std::size_t begin(SourceLocation where) const {
    return sources_.getFileOffset(sources_.getExpansionLoc(where));
  }

  std::size_t end(SourceLocation where) const {
    const SourceLocation last = sources_.getExpansionRange(where).getEnd();
    return sources_.getFileOffset(last) + Lexer::MeasureTokenLength(last, sources_, language_);
  }

  void replace(std::size_t from, std::size_t to, const std::string& with) {
    if (from < copied_to_) return;
    module_.copied_declarations += text_.slice(copied_to_, from).str() + with;
    copied_to_ = to;
  }

  void cut_function(const FunctionDecl* function) {
    if (!function->doesThisDeclarationHaveABody() || function->isInlined() ||
        !function->isExternallyVisible() || function->isTemplated())
      return;
    if (function->hasAttr<CUDADeviceAttr>()) {
      // Device code is not linked across files.
      replace(begin(function->getBeginLoc()), begin(function->getBeginLoc()), "inline ");
    } else if (function->isOutOfLine() || function->isMain()) {
      replace(begin(function->getBeginLoc()), end(function->getEndLoc()), "");
    } else {
      replace(begin(function->getBody()->getBeginLoc()), end(function->getEndLoc()), ";");
    }
  }

  void cut_variable(const VarDecl* variable) {
    if (variable->isThisDeclarationADefinition() != VarDecl::Definition || variable->isInline() ||
        !variable->isExternallyVisible())
      return;
    const std::size_t start = begin(variable->getBeginLoc());
    if (variable->hasAttr<CUDADeviceAttr>() || variable->hasAttr<CUDAConstantAttr>() ||
        variable->hasAttr<CUDASharedAttr>()) {
      if (start != made_static_) replace(start, start, "static ");
      made_static_ = start;
      return;
    }
    std::string declaration;
    if (!variable->isOutOfLine()) {
      llvm::raw_string_ostream out(declaration);
      out << (variable->getTLSKind() == VarDecl::TLS_None ? "extern " : "extern thread_local ");
      // What `auto` stands for may have a name that only Clang knows, such as `__size_t`.
      const QualType type = variable->getType();
      (type->getContainedDeducedType() != nullptr ? type.getCanonicalType() : type)
          .print(out, variable->getASTContext().getPrintingPolicy(), variable->getName());
    }
    // Later declarators of `double a, b;` start where the first one does.
    const bool follows = start < copied_to_;
    replace(follows ? copied_to_ : start, end(variable->getEndLoc()), (follows ? "; " : "") + declaration);
  }

  const SourceManager& sources_;
  const LangOptions& language_;
  ir::Module& module_;
  llvm::StringRef text_;
  std::size_t copied_to_ = 0;
  std::size_t made_static_ = llvm::StringRef::npos;  // the start of the last declaration that was
};

}  // namespace

void copy_declarations(Sema& sema, ir::Module& module) {
  Copier copier(sema, module);
  copier.visit(sema.Context.getTranslationUnitDecl());
  copier.finish();
}

}  // namespace adtool::frontend
