#include "adtool/verify/verify.h"

#include <stdexcept>

#include "check_plan.h"
#include "files.h"
#include "process.h"
#include "program_folder.h"
#include "toolchain.h"

namespace adtool {

namespace fs = std::filesystem;

Verification run_check(const fs::path& program, const VerifyOptions& options) {
  std::vector<std::string> command{program.string(), "--seed=" + std::to_string(options.seed)};
  if (!options.device.empty()) command.push_back("--device=" + options.device);
  if (!options.dtype.empty()) command.push_back("--dtype=" + options.dtype);
  if (options.json) command.emplace_back("--json");
  if (options.structural) command.emplace_back("--structural");
  if (options.large) command.emplace_back("--large");
  if (options.time_limit) command.push_back("--time-limit=" + std::to_string(*options.time_limit));
  command.emplace_back("--started-by");
  command.insert(command.end(), options.command.begin(), options.command.end());

  const fs::path output = program.parent_path() / "report";
  const Ending ending = run_program(command, output);
  std::string report = read_whole_file(output);
  if (ending.status < 0) throw std::runtime_error("the check was ended by a signal: " + ending.signal);
  // A status alone could come from the code under test. Static initialisers print before the report starts.
  const std::size_t start = options.json ? report.rfind("{\n  \"verdict\": ") : 0;
  if (options.json ? start == std::string::npos : report.find("verdict: ") == std::string::npos) {
    throw std::runtime_error("the check ended with status " + std::to_string(ending.status) +
                             " before it gave a verdict");
  }
  return {report.substr(start), ending.status};
}

Verification verify(const VerifyOptions& options) {
  const TemporaryFolder folder;
  return run_check(build_check(plan_check(options, folder.path())), options);
}

void write_check_program(const VerifyOptions& options, const fs::path& folder) {
  fill_new_folder(folder, [&](const fs::path& draft) {
    const TemporaryFolder generated;
    write_program_folder(plan_check(options, generated.path()), draft);
  });
}

}  // namespace adtool
