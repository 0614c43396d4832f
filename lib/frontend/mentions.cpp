#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Tooling/Tooling.h>

#include "adtool/frontend/database.h"
#include "frontend/command_line.h"

namespace adtool::frontend {
namespace {

using namespace clang;

class Search : public PreprocessOnlyAction {
 public:
  Search(llvm::StringRef word, bool& is_found) : word_(word), is_found_(is_found) {}

 protected:
  void EndSourceFileAction() override {
    const SourceManager& sources = getCompilerInstance().getSourceManager();
    for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
      const SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(i);
      if (!entry.isFile() || SrcMgr::isSystem(entry.getFile().getFileCharacteristic())) continue;
      const std::optional<llvm::StringRef> text = entry.getFile().getContentCache().getBufferDataIfLoaded();
      if (text && text->contains(word_)) is_found_ = true;
    }
  }

 private:
  llvm::StringRef word_;
  bool& is_found_;
};

}  // namespace

bool mentions(const std::filesystem::path& model, const std::vector<std::string>& flags,
              const std::string& word) {
  bool is_found = false;
  const auto files = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions());
  tooling::ToolInvocation invocation(
      command_line({model, {}, {}, flags}, model, {"-D__ADTOOL__", "-fno-caret-diagnostics"}),
      std::make_unique<Search>(word, is_found), files.get());
  DiagnosticConsumer counts_errors;
  invocation.setDiagnosticConsumer(&counts_errors);
  return !invocation.run() || is_found;
}

}  // namespace adtool::frontend
