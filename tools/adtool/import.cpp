// adtool import: turns an exported PyTorch program into a model.
#include "adtool/importer/import.h"

#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("import", "Write an archive of torch.export as model.h and model.safetensors", run);

cl::opt<std::string> archive(cl::Positional, cl::Required, cl::desc("<model.pt2>"), cl::sub(command),
                             cl::cat(option_category()));
cl::opt<std::string> folder("o", cl::Required, cl::value_desc("folder"), cl::desc("Write the two files here"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> name_space("namespace", cl::init("model"), cl::value_desc("name"),
                                cl::desc("Of the code (default: model)"), cl::sub(command),
                                cl::cat(option_category()));
cl::opt<bool> force("force", cl::desc("Replace files that differ"), cl::sub(command),
                    cl::cat(option_category()));

int run(const Invocation& invocation) {
  if (folder.empty()) return wrong_usage("-o needs a folder");
  if (!invocation.compiler_flags.empty()) return wrong_usage("import takes no compiler flags");
  for (const std::string& warning :
       importer::import_archive({archive.getValue(), folder.getValue(), name_space, force}))
    llvm::errs() << "adtool: warning: " << warning << '\n';
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
