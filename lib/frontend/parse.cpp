#include "adtool/frontend/parse.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/CompilationDatabase.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <exception>
#include <stdexcept>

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

struct Job {
  const Request& request;
  const std::function<void(ir::Module&)>& compile;
  std::exception_ptr failure;  // Clang's frames cannot be unwound
};

class Consumer : public SemaConsumer {
 public:
  explicit Consumer(Job& job) : job_(job) {}

  void InitializeSema(Sema& sema) override { sema_ = &sema; }

  void HandleTranslationUnit(ASTContext& ast) override {
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    ir::Module module;
    try {
      lower_entries(*sema_, job_.request, module);
      if (!module.entries.empty()) job_.compile(module);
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
  Sema* sema_ = nullptr;
};

class Action : public ASTFrontendAction {
 public:
  explicit Action(Job& job) : job_(job) {}

 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, llvm::StringRef) override {
    limit_parser(compiler.getPreprocessor());
    return std::make_unique<Consumer>(job_);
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

std::vector<std::string> command_line(const Request& request, const std::filesystem::path& file,
                                      std::vector<std::string> extra, Language language) {
  std::vector<std::string> words = {ADTOOL_CLANG_PATH,
                                    "--driver-mode=g++",
                                    "-fsyntax-only",
                                    "-std=c++20",
                                    "-w",
                                    "-ferror-limit=0",
                                    "-fbracket-depth=1024",
                                    "-resource-dir",
                                    ADTOOL_CLANG_RESOURCE_DIR};
  llvm::append_range(words, request.flags);
  llvm::append_range(words, std::move(extra));
  // Kernels are not differentiated, but a .cu file's plain functions are.
  if (language == Language::kCpp && request.model.extension() == ".cu")
    words.insert(words.end(), {"-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline"});
  words.insert(words.end(), {"-x", language == Language::kCuda ? "cuda" : "c++", "--", file.string()});
  return words;
}

bool is_header(const std::filesystem::path& model) {
  const std::string extension = model.extension().string();
  return !llvm::is_contained({".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu"}, extension);
}

bool parse(const Request& request, const std::function<void(ir::Module&)>& compile) {
  Job job{request, compile, nullptr};
  const auto files = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions());
  const std::vector<std::string> marks = {"-D__ADTOOL__", "-include", "ad/cmath_rules.h", "-include",
                                          "ad/detail/library_models.h"};
  tooling::ToolInvocation invocation(command_line(request, request.model, marks),
                                     std::make_unique<Action>(job), files.get());
  const bool succeeded = invocation.run();
  if (job.failure) std::rethrow_exception(job.failure);
  return succeeded;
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

std::vector<std::string> flags_from_database(const std::filesystem::path& build_directory,
                                             const std::filesystem::path& model) {
  std::string problem;
  const auto database = tooling::CompilationDatabase::loadFromDirectory(build_directory.string(), problem);
  if (!database)
    throw std::runtime_error("cannot read compile_commands.json in '" + build_directory.string() + "'");
  const std::vector<tooling::CompileCommand> commands =
      database->getCompileCommands(std::filesystem::absolute(model).string());
  if (commands.empty())
    throw std::runtime_error("compile_commands.json has no command for '" + model.string() + "'");

  // The command may be another compiler's, so only what changes the meaning of the source is kept.
  const std::vector<std::string>& words = commands.front().CommandLine;
  std::vector<std::string> flags;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const llvm::StringRef word = words[i];
    if (word.starts_with("-std=") && word.contains("++2")) flags.push_back(words[i]);
    for (const llvm::StringRef option : {"-isystem", "-iquote", "-idirafter", "-include", "-I", "-D", "-U"}) {
      if (!word.starts_with(option) || word.starts_with("-include-pch")) continue;
      std::string argument = word.drop_front(option.size()).ltrim('=').str();
      if (argument.empty() && i + 1 < words.size()) argument = words[++i];
      if (option != "-D" && option != "-U")
        argument = (std::filesystem::path(commands.front().Directory) / argument).string();
      flags.insert(flags.end(), {option.str(), argument});
      break;
    }
  }
  return flags;
}

}  // namespace adtool::frontend
