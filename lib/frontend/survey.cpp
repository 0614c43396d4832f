#include "adtool/frontend/survey.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <utility>

#include "frontend/branches.h"
#include "frontend/command_line.h"
#include "frontend/fusion_marks.h"
#include "frontend/marks.h"
#include "frontend/spelling.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// It exists only in memory. It turns the marks on, and leaves all else as the check's compiler will see it.
constexpr const char* kMarksHeader = "/adtool-survey/marks.h";
constexpr const char* kMarks = "#define __ADTOOL__\n#include <ad/annotations.h>\n#undef __ADTOOL__\n";

// Collects the diagnostics as text. Those in system headers are dropped: CUDA's are written for nvcc.
class Transcript : public DiagnosticConsumer {
 public:
  void attach(CompilerInstance& compiler) {
    printer_.emplace(stream_, for_printer(compiler.getDiagnosticOpts()));
  }
  void BeginSourceFile(const LangOptions& language, const Preprocessor* preprocessor) override {
    if (printer_) printer_->BeginSourceFile(language, preprocessor);
  }

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& info) override {
    if (level != DiagnosticsEngine::Note) {
      is_shown_ = level == DiagnosticsEngine::Fatal || !info.hasSourceManager() ||
                  info.getLocation().isInvalid() ||
                  !info.getSourceManager().isInSystemHeader(info.getLocation());
    }
    if (is_shown_ && printer_) printer_->HandleDiagnostic(level, info);
  }

  std::string take() { return std::exchange(text_, ""); }

 private:
  std::string text_;
  llvm::raw_string_ostream stream_{text_};
  std::optional<TextDiagnosticPrinter> printer_;
  bool is_shown_ = true;
};

class IncludeWatcher : public PPCallbacks {
 public:
  explicit IncludeWatcher(UserFiles& files) : files_(files) {}

  void FileChanged(SourceLocation where, FileChangeReason reason, SrcMgr::CharacteristicKind,
                   FileID) override {
    if (reason == EnterFile && files_.holds(where)) files_.file(where);
  }

  void InclusionDirective(SourceLocation hash, const Token&, llvm::StringRef, bool is_angled,
                          CharSourceRange name, OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                          const Module*, bool, SrcMgr::CharacteristicKind kind) override {
    if (!file || SrcMgr::isSystem(kind) || !files_.holds(hash)) return;
    const std::size_t begin = files_.offset(name.getBegin());
    files_.file(hash).includes.push_back({begin,
                                          name.getBegin().isFileID() ? files_.offset(name.getEnd()) : begin,
                                          files_.path(*file), !is_angled});
  }

 private:
  UserFiles& files_;
};

std::string linked_name(const NamedDecl* decl) {
  const auto* owner = dyn_cast<CXXRecordDecl>(decl->getDeclContext());
  return (owner != nullptr ? linked_name(owner) : namespace_of(decl)) + "::" + name_of(decl);
}

std::set<std::string> mentioned_functions(const Stmt* body) {
  std::set<std::string> names;
  any_child(body, [&](const Stmt* each) {
    if (const auto* unresolved = dyn_cast<OverloadExpr>(each))
      names.insert(unresolved->getName().getAsString());
    if (const auto* use = dyn_cast<DeclRefExpr>(each); use != nullptr && isa<FunctionDecl>(use->getDecl()))
      names.insert(name_of(use->getDecl()));
    return false;
  });
  return names;
}

class Surveyor : public SemaConsumer {
 public:
  Surveyor(CompilerInstance& compiler, Transcript& transcript, Survey& survey)
      : files_(compiler.getSourceManager(), compiler.getLangOpts(), survey),
        transcript_(transcript),
        survey_(survey) {
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<IncludeWatcher>(files_));
  }

  void InitializeSema(Sema& sema) override { sema_ = &sema; }

  bool shouldSkipFunctionBody(Decl* decl) override {
    const FunctionDecl* function = decl->getAsFunction();
    return !files_.holds(decl->getLocation()) || function == nullptr || function->hasAttr<CUDAGlobalAttr>() ||
           (function->hasAttr<CUDADeviceAttr>() && !function->hasAttr<CUDAHostAttr>());
  }

  void HandleTranslationUnit(ASTContext& ast) override {
    survey_.errors = transcript_.take();
    for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
      if (!decl->isInvalidDecl() && files_.holds(decl->getLocation())) visit(decl);
    });
  }

 private:
  void visit(const Decl* decl) {
    if (const auto* space = dyn_cast<NamespaceDecl>(decl); space != nullptr && space->isAnonymousNamespace())
      files_.file(space->getBeginLoc()).unnamed_namespaces.push_back(files_.offset(space->getBeginLoc()));
    if (const auto* variable = dyn_cast<VarDecl>(decl);
        variable != nullptr && variable->isExternallyVisible()) {
      const bool is_defined = variable->getDefinition() != nullptr;
      if (is_defined || variable->isReferenced())
        (is_defined ? survey_.provided : survey_.needed).insert(linked_name(variable));
    }
    const auto* function = dyn_cast<FunctionDecl>(decl);
    if (function == nullptr) return;
    if (function->isDefined() && function->isExternallyVisible())
      survey_.provided.insert(linked_name(function));
    if (!function->isDefined() &&
        (function->isReferenced() || function->isTemplated() || function->isVirtualAsWritten()))
      survey_.needed.insert(linked_name(function));
    if (has_mark(function, "ad.fusion")) visit_fusion(function);
    if (!function->doesThisDeclarationHaveABody() || function->getBody() == nullptr) return;
    find_branches(function, files_);
    if (!isa<CXXMethodDecl>(function)) add_function(function);
  }

  void visit_fusion(const FunctionDecl* function) {
    if (function != (function->isDefined() ? function->getDefinition() : function->getMostRecentDecl()))
      return;
    if (can_be_fusion(function) && (function->isDefined() || function->isReferenced())) {
      if (!function->isDefined()) {
        refuse_fusion(function, "none of the files has both its mark and its definition",
                      "give its source to --impl, and include this declaration there");
        survey_.fusions_elsewhere.emplace(name_of(function), transcript_.take());
      } else if (std::optional<Survey::Fusion> fusion = bind_fusion(*sema_, function, files_)) {
        files_.file(function->getLocation()).fusions.push_back(*std::move(fusion));
        survey_.fusions_here.insert(name_of(function));
      }
    }
    survey_.refusals += transcript_.take();
  }

  void add_function(const FunctionDecl* function) {
    const ASTContext& ast = function->getASTContext();
    PrintingPolicy policy = ast.getPrintingPolicy();
    policy.SuppressUnwrittenScope = true;
    const auto spelled = [&](QualType type) { return type.getCanonicalType().getAsString(policy); };
    std::vector<std::string> parameters;
    for (const ParmVarDecl* parameter : function->parameters())
      parameters.push_back(spelled(parameter->getType().getCanonicalType().getUnqualifiedType()));

    const SourceLocation body = function->getBody()->getBeginLoc();
    const auto extent = files_.extent(function->getSourceRange(), body);
    survey_.functions.push_back(
        {.scope = namespace_of(function),
         .name = name_of(function),
         .type = '(' + llvm::join(parameters, ", ") + ") -> " + spelled(function->getReturnType()),
         .last_parameter = function->param_empty()
                               ? ""
                               : spelled(function->parameters().back()->getType().getNonReferenceType()),
         .file = files_.path(function->getLocation()),
         .line = files_.line(function->getLocation()),
         .begin = extent ? extent->first : 0,
         .body = extent && isa<CompoundStmt>(function->getBody()) ? files_.offset(body) : 0,
         .end = extent ? extent->second : 0,
         .is_external = function->isExternallyVisible(),
         .is_differentiable = has_mark(function, "ad.differentiable"),
         .has_purpose =
             function->isReferenced() || has_mark(function, "ad.rule") || has_mark(function, "ad.fusion"),
         .mentions = mentioned_functions(function->getBody())});
  }

  UserFiles files_;
  Transcript& transcript_;
  Survey& survey_;
  Sema* sema_ = nullptr;
};

class SurveyAction : public ASTFrontendAction {
 public:
  SurveyAction(Transcript& transcript, Survey& survey) : transcript_(transcript), survey_(survey) {}

 protected:
  bool BeginInvocation(CompilerInstance& compiler) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    transcript_.attach(compiler);
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, llvm::StringRef) override {
    return std::make_unique<Surveyor>(compiler, transcript_, survey_);
  }

 private:
  Transcript& transcript_;
  Survey& survey_;
};

}  // namespace

Survey survey(const Request& request) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto overlay =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  overlay->pushOverlay(memory);
  memory->addFile(kMarksHeader, 0, llvm::MemoryBuffer::getMemBuffer(kMarks));
  Survey result;
  result.source = request.model;
  Transcript transcript;
  const auto manager = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions(), overlay);
  tooling::ToolInvocation invocation(command_line(request, request.model, {"-include", kMarksHeader}),
                                     std::make_unique<SurveyAction>(transcript, result), manager.get());
  invocation.setDiagnosticConsumer(&transcript);
  invocation.run();
  return result;
}

}  // namespace adtool::frontend
