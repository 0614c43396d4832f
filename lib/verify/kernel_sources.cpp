#include "kernel_sources.h"

#include <llvm/ADT/STLExtras.h>

#include "files.h"
#include "given_files.h"
#include "libraries.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;

constexpr const char* kOnlyKernels = "AD_KERNELS_ONLY";

bool has_kernels(const fs::path& file) {
  return fs::exists(file) && read_whole_file(file).find(kOnlyKernels) != std::string::npos;
}

// The one that the user's build compiles, if there is one.
fs::path cuda_file_for(const fs::path& source, const CheckPlan& plan) {
  fs::path file = fs::path(source).replace_extension(".cu");
  if (has_kernels(file)) return file;
  file = plan.folder / file.filename();
  write_whole_file(
      file, std::string("#define ") + kOnlyKernels + "\n#include \"" + source.filename().string() + "\"\n");
  return file;
}

// Without --device, an example may put its own tensors on a GPU.
bool may_run_on_cuda(const VerifyOptions& options) {
  if (options.structural || !has_cuda_toolkit()) return false;
  if (!options.device.empty()) return options.device == "cuda";
  return fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg");
}

}  // namespace

void drop_kernels_macro(std::vector<std::string>& flags) {
  for (auto flag = flags.begin(); flag != flags.end();) {
    const bool is_split = *flag == "-D" && flag + 1 != flags.end();
    const auto end = flag + (is_split ? 2 : 1);
    const std::string whole = is_split ? *flag + flag[1] : *flag;
    flag =
        whole.substr(0, whole.find('=')) == std::string("-D") + kKernelsMacro ? flags.erase(flag, end) : end;
  }
}

bool compiles_kernels(const Survey& unit) {
  return unit.source.extension() == ".cu" && has_kernels(unit.source);
}

void add_kernel_sources(const VerifyOptions& options, const Implementation& implementation,
                        const fs::path& generated_source, CheckPlan& plan) {
  std::vector<fs::path> sources{generated_source};
  for (const fs::path& file : options.implementation) {
    if (is_source(file) && !frontend::is_cuda(file) && !llvm::is_contained(sources, located(file)))
      sources.push_back(located(file));
  }
  for (const fs::path& source : sources) {
    const bool is_given = llvm::any_of(implementation.units, [&](const Survey& unit) {
      return compiles_kernels(unit) && includes_file(unit, source);
    });
    if (!is_given && has_kernels(source)) plan.kernel_sources.push_back(cuda_file_for(source, plan));
  }
  if (llvm::any_of(implementation.units, compiles_kernels)) {
    plan.flags.push_back(std::string("-D") + kKernelsMacro);
    plan.builds_kernels = true;
  } else {
    plan.builds_kernels = !plan.kernel_sources.empty() && may_run_on_cuda(options);
  }
}

}  // namespace adtool
