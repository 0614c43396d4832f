// adtool generate: writes the derivatives of a model.
#include "adtool/driver/depfile.h"
#include "adtool/frontend/database.h"
#include "adtool/host/installation.h"
#include "debug_options.h"
#include "output_options.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("generate", "Write the derivatives of a model as C++", run);
const OutputOptions output_options(command, "Write MODEL.ad.h and MODEL.ad.cpp here");
const DebugOptions debug_options(command);

cl::opt<std::string> ejected("ejected", cl::value_desc("folder"),
                             cl::desc("Check the ejected code here, and write only what its build needs"),
                             cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> depfile("depfile", cl::value_desc("file"),
                             cl::desc("List the files that were read here, for Make or Ninja"),
                             cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> stamp("stamp", cl::value_desc("file"),
                           cl::desc("Touch this file on success, and make it the depfile's target"),
                           cl::sub(command), cl::cat(option_category()));

void tell_build_tool(edit::Written written, const GenerateOptions& options) {
  written.inputs.push_back(host::executable());
  if (!options.build_directory.empty())
    written.inputs.push_back(frontend::database_file(std::filesystem::absolute(options.build_directory)));
  if (!stamp.empty()) written.outputs = {stamp.getValue()};
  if (!depfile.empty()) write_depfile(depfile.getValue(), written.outputs, written.inputs);
  if (!stamp.empty()) touch(stamp.getValue());
}

int run(const Invocation& invocation) {
  std::optional<edit::Options> options = output_options.read(invocation);
  if (!options) return kWrongUsage;
  debug_options.apply(options->model);
  if (ejected.getNumOccurrences() > 0 && ejected.empty()) return wrong_usage("--ejected needs a folder");
  for (const auto* file : {&depfile, &stamp}) {
    if (file->getNumOccurrences() > 0 && file->empty())
      return wrong_usage("--" + file->ArgStr.str() + " needs a file");
  }
  const std::optional<edit::Written> written = edit::write_derivatives(*options, ejected.getValue());
  if (!written) return kRefused;
  tell_build_tool(*written, options->model);
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
