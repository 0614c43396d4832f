// adtool generate: writes the derivatives of a model.
#include "output_options.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("generate", "Write the derivatives of a model as C++", run);
const OutputOptions output_options(command, "Write MODEL.ad.h and MODEL.ad.cpp here");

cl::opt<std::string> ejected("ejected", cl::value_desc("folder"),
                             cl::desc("Check the ejected code here, and write only what its build needs"),
                             cl::sub(command), cl::cat(option_category()));

int run(const Invocation& invocation) {
  const std::optional<edit::Options> options = output_options.read(invocation);
  if (!options) return kWrongUsage;
  if (ejected.getNumOccurrences() > 0 && ejected.empty()) return wrong_usage("--ejected needs a folder");
  const std::optional<edit::Written> written = edit::write_derivatives(*options, ejected.getValue());
  return written ? kSuccess : kRefused;
}

}  // namespace
}  // namespace adtool::tool
