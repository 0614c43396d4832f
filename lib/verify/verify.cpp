#include "adtool/verify/verify.h"

#include <stdexcept>

#include "check_plan.h"
#include "files.h"
#include "process.h"
#include "program_folder.h"
#include "toolchain.h"

namespace adtool {

namespace fs = std::filesystem;

namespace {

std::vector<std::string> check_command(const fs::path& program, const VerifyOptions& options) {
  if (!options.against.empty()) {
    return {program, options.against, options.model.model.parent_path() / "model.safetensors", options.device,
            options.json ? "json" : "text"};
  }
  std::vector<std::string> command{program.string(), "--seed=" + std::to_string(options.seed)};
  // There may be more ranks than cores. Open MPI 4 and 5 have to be told, and others ignore this.
  if (options.ranks > 0) {
    command.insert(command.begin(), {"env", "OMPI_MCA_rmaps_base_oversubscribe=1",
                                     "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                                     "OMP_NUM_THREADS=1", "mpirun", "-n", std::to_string(options.ranks)});
  }
  if (!options.device.empty()) command.push_back("--device=" + options.device);
  if (!options.dtype.empty()) command.push_back("--dtype=" + options.dtype);
  if (options.json) command.emplace_back("--json");
  if (options.structural) command.emplace_back("--structural");
  if (options.large) command.emplace_back("--large");
  if (options.time_limit) command.push_back("--time-limit=" + std::to_string(*options.time_limit));
  command.emplace_back("--started-by");
  command.insert(command.end(), options.command.begin(), options.command.end());
  return command;
}

}  // namespace

Verification run_check(const fs::path& program, const VerifyOptions& options) {
  const fs::path output = program.parent_path() / "report";
  Ending ending = run_program(check_command(program, options), output);
  if (const fs::path status = program.string() + ".status"; fs::exists(status))
    ending.status = std::stoi(read_whole_file(status));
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
  const CheckPlan plan =
      options.against.empty() ? plan_check(options, folder.path()) : plan_binding(options, folder.path());
  return run_check(build_check(plan), options);
}

void build_library(const VerifyOptions& options, const fs::path& library) {
  const TemporaryFolder folder;
  const fs::path built = build_check(plan_binding(options, folder.path()));
  // A process that has the old library open keeps it.
  const TemporaryFolder beside(located(library).parent_path());
  fs::copy_file(built, beside.path() / "library");
  fs::rename(beside.path() / "library", library);
}

void write_check_program(const VerifyOptions& options, const fs::path& folder) {
  fill_new_folder(folder, [&](const fs::path& draft) {
    const TemporaryFolder generated;
    write_program_folder(plan_check(options, generated.path()), draft);
  });
}

}  // namespace adtool
