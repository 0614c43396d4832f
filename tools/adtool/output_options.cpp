#include "output_options.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <array>

namespace adtool::tool {

namespace cl = llvm::cl;

OutputOptions::OutputOptions(cl::SubCommand& command, const char* folder_description)
    : model_(command),
      folder_("o", cl::Required, cl::value_desc("folder"), cl::desc(folder_description), cl::sub(command),
              cl::cat(option_category())),
      modes_("mode", cl::CommaSeparated, cl::desc("The derivatives to write"),
             cl::values(
                 clEnumValN(Mode::kReverse, "reverse", "f_grad, f_vjp, f_forward and f_backward (default)"),
                 clEnumValN(Mode::kForward, "forward", "f_jvp"), clEnumValN(Mode::kHvp, "hvp", "f_hvp"),
                 clEnumValN(Mode::kJacobian, "jacobian", "f_jacobian, with reverse and forward mode")),
             cl::sub(command), cl::cat(option_category())) {}

std::optional<edit::Options> OutputOptions::read(const Invocation& invocation) const {
  if (folder_.empty()) {
    wrong_usage("-o needs a folder");
    return std::nullopt;
  }
  constexpr std::array kNames{"reverse", "forward", "hvp", "jacobian"};
  edit::Options options{model_.read(invocation.compiler_flags), {}};
  options.model.output_directory = folder_.getValue();
  for (const Mode mode : modes_) options.modes.emplace_back(kNames.at(static_cast<std::size_t>(mode)));
  const auto other = llvm::find_if(options.modes, [](const std::string& mode) { return mode != "reverse"; });
  if (options.model.optimize && other != options.modes.end()) {
    wrong_usage("--optimize is for reverse mode only, not for --mode " + *other);
    return std::nullopt;
  }
  return options;
}

MergeOptions::MergeOptions(cl::SubCommand& command)
    : output_(command, "The folder of the ejected code"),
      implementation_("impl", cl::value_desc("file"),
                      cl::desc("Another file of yours that the ejected code needs"), cl::sub(command),
                      cl::cat(option_category())),
      device_("device", cl::value_desc("cpu|cuda"), cl::desc("Verify on this device"), cl::sub(command),
              cl::cat(option_category())),
      dtype_("dtype", cl::value_desc("type"), cl::desc("Verify in float64, float32, bfloat16 or float16"),
             cl::sub(command), cl::cat(option_category())),
      skips_verifying_("no-verify", cl::desc("Accept the merged code without verifying it"), cl::sub(command),
                       cl::cat(option_category())) {}

std::optional<edit::Options> MergeOptions::read(const Invocation& invocation) const {
  if (const std::string error = placement_error(device_, dtype_); !error.empty()) {
    wrong_usage(error);
    return std::nullopt;
  }
  std::optional<edit::Options> options = output_.read(invocation);
  if (options) options->implementation.assign(implementation_.begin(), implementation_.end());
  return options;
}

edit::Verifying MergeOptions::verifying() const {
  return {!skips_verifying_, device_, dtype_};
}

int conclude(const edit::Outcome& outcome) {
  llvm::outs() << outcome.report;
  return outcome.kind == edit::Outcome::Kind::kDone        ? kSuccess
         : outcome.kind == edit::Outcome::Kind::kUndecided ? kUndecided
                                                           : kRefused;
}

}  // namespace adtool::tool
