#include "adtool/frontend/parse.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <exception>

#include "adtool/frontend/survey.h"
#include "frontend/command_line.h"
#include "frontend/entries.h"
#include "frontend/marks.h"
#include "frontend/nesting.h"

namespace adtool::frontend {

using namespace clang;

namespace {

void report(DiagnosticsEngine& diagnostics, const ir::Module& module) {
  const unsigned error = diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0");
  const unsigned note = diagnostics.getCustomDiagID(DiagnosticsEngine::Note, "%0");
  for (const ir::Refusal& refusal : module.refusals()) {
    diagnostics.Report(decode(refusal.where), error) << refusal.text;
    for (const ir::Note& each : refusal.notes) diagnostics.Report(decode(each.where), note) << each.text;
  }
}

class InputCollector : public DependencyCollector {
 public:
  bool sawDependency(llvm::StringRef file, bool, bool is_system, bool, bool is_missing) override {
    if (is_missing || file.starts_with("<") || !seen_.insert(file).second) return false;
    inputs.push_back({std::filesystem::absolute(file.str()), is_system});
    return false;
  }

  // Without this, Clang does not tell of them.
  bool needSystemDependencies() override { return true; }

  std::vector<Input> inputs;

 private:
  llvm::StringSet<> seen_;
};

// Clang refuses some plain C++ under -fopenmp, so a model is read that way only if it has directives.
enum class Directives : std::uint8_t { kUnknown, kFound, kTried, kIgnored };

class DirectiveWatcher : public PPCallbacks {
 public:
  DirectiveWatcher(const SourceManager& sources, Directives& directives)
      : sources_(sources), directives_(directives) {}

  void PragmaDirective(SourceLocation where, PragmaIntroducerKind) override {
    if (directives_ != Directives::kUnknown || sources_.isInSystemHeader(sources_.getExpansionLoc(where)))
      return;
    const auto [file, offset] = sources_.getDecomposedSpellingLoc(where);
    if (sources_.getBufferData(file).substr(offset).split('\n').first.contains("omp"))
      directives_ = Directives::kFound;
  }

 private:
  const SourceManager& sources_;
  Directives& directives_;
};

struct Job {
  const Request& request;
  const std::function<void(ir::Module&)>& compile;
  std::exception_ptr failure;  // Clang's frames cannot be unwound
  Directives directives;
  bool is_repeated = false;  // this run only found out how to read the model
  InputCollector files = {};
};

class Consumer : public SemaConsumer {
 public:
  Consumer(Job& job, DiagnosticsEngine& diagnostics) : job_(job), errors_(diagnostics) {
    diagnostics.setSuppressAllDiagnostics(job.directives == Directives::kTried);
  }

  void InitializeSema(Sema& sema) override { sema_ = &sema; }

  void HandleTranslationUnit(ASTContext& ast) override {
    ast.getDiagnostics().setSuppressAllDiagnostics(false);
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    job_.is_repeated = job_.directives == Directives::kFound || errors_.hasErrorOccurred();
    if (job_.is_repeated) return;
    ir::Module module;
    try {
      lower_entries(*sema_, job_.request, module);
      if (!module.entries.empty() || !module.kernel_entries.empty()) job_.compile(module);
      report(ast.getDiagnostics(), module);
    } catch (const TooDeep& limit) {
      module.refuse(limit.refusal);
      report(ast.getDiagnostics(), module);
    } catch (...) {
      job_.failure = std::current_exception();
    }
  }

 private:
  Job& job_;
  DiagnosticErrorTrap errors_;
  Sema* sema_ = nullptr;
};

class Action : public ASTFrontendAction {
 public:
  explicit Action(Job& job) : job_(job) {}

 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, llvm::StringRef) override {
    limit_parser(compiler.getPreprocessor());
    job_.files.attachToPreprocessor(compiler.getPreprocessor());
    if (compiler.getLangOpts().OpenMP == 0) {
      compiler.getPreprocessor().addPPCallbacks(
          std::make_unique<DirectiveWatcher>(compiler.getSourceManager(), job_.directives));
    }
    return std::make_unique<Consumer>(job_, compiler.getDiagnostics());
  }

 private:
  Job& job_;
};

class FirstError : public DiagnosticConsumer {
 public:
  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& info) override {
    if (level < DiagnosticsEngine::Error || text) return;
    llvm::SmallString<200> message;
    info.FormatDiagnostic(message);
    text = message.str().str();
    if (!info.hasSourceManager() || info.getLocation().isInvalid()) return;
    const SourceManager& sources = info.getSourceManager();
    const SourceLocation where = sources.getExpansionLoc(info.getLocation());
    const llvm::StringRef line(sources.getCharacterData(where) -
                               (sources.getSpellingColumnNumber(where) - 1));
    *text += ", in `" + line.split('\n').first.trim().str() + '`';
  }

  std::optional<std::string> text;
};

// Lets `folder/../model.h` be opened before `folder` exists.
class BeforeFolderExists : public llvm::vfs::ProxyFileSystem {
 public:
  explicit BeforeFolderExists(const std::filesystem::path& folder)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), prefix_((folder / "..").string()) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    return ProxyFileSystem::status(resolve(path));
  }

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    return llvm::vfs::File::getWithPath(ProxyFileSystem::openFileForRead(resolve(path)), path);
  }

 private:
  [[nodiscard]] std::string resolve(const llvm::Twine& path) const {
    const std::string written = path.str();
    return written.starts_with(prefix_) ? std::filesystem::path(written).lexically_normal().string()
                                        : written;
  }

  std::string prefix_;
};

}  // namespace

bool is_header(const std::filesystem::path& model) {
  const std::string extension = model.extension().string();
  return !llvm::is_contained({".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu"}, extension);
}

std::optional<std::vector<Input>> parse(const Request& request,
                                        const std::function<void(ir::Module&)>& compile) {
  for (const Directives directives : {Directives::kUnknown, Directives::kTried, Directives::kIgnored}) {
    Job job{request, compile, nullptr, directives};
    const auto files = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions());
    std::vector<std::string> flags = {"-D__ADTOOL__", "-include", "ad/cmath_rules.h", "-include",
                                      "ad/detail/library_models.h"};
    if (reads_as_cuda(request)) llvm::append_values(flags, "-include", "ad/detail/cuda_rules.h");
    if (directives == Directives::kTried) llvm::append_values(flags, "-fopenmp", "-U_OPENMP");
    tooling::ToolInvocation invocation(command_line(request, request.model, flags),
                                       std::make_unique<Action>(job), files.get());
    const bool succeeded = invocation.run();
    if (job.failure) std::rethrow_exception(job.failure);
    if (job.is_repeated) continue;
    if (succeeded) return std::move(job.files.inputs);
    break;
  }
  if (is_cuda(request.model) && !reads_as_cuda(request))
    llvm::errs()
        << "note: kernels need the CUDA Toolkit's headers: put its nvcc on the path, or set CUDA_PATH\n";
  return std::nullopt;
}

std::optional<std::string> first_error(const std::vector<SourceFile>& files, const Request& request) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto overlay = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      llvm::makeIntrusiveRefCnt<BeforeFolderExists>(files.back().path.parent_path()));
  overlay->pushOverlay(memory);
  for (const SourceFile& file : files)
    memory->addFile(file.path.string(), 0, llvm::MemoryBuffer::getMemBufferCopy(file.text));
  const auto manager = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions(), overlay);
  tooling::ToolInvocation invocation(command_line(request, files.back().path, {"-fno-caret-diagnostics"}),
                                     std::make_unique<SyntaxOnlyAction>(), manager.get());
  FirstError errors;
  invocation.setDiagnosticConsumer(&errors);
  invocation.run();
  return errors.text;
}

}  // namespace adtool::frontend
