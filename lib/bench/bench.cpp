#include "adtool/bench/bench.h"

#include "bench/programs.h"
#include "verify/files.h"
#include "verify/program_folder.h"

namespace adtool::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProjectOpening = R"cmake(# Written by `adtool bench`. To run the benchmark:
#   cmake -S . -B build && cmake --build build --parallel 4 && build/adtool_bench
)cmake";

// The check's targets are the timer's, and the profiler has a twin of each.
constexpr const char* kProjectEnding = R"cmake(
function(add_hooks twin target)
  foreach(property SOURCES INCLUDE_DIRECTORIES COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    if(property STREQUAL LINK_LIBRARIES)
      string(REPLACE adtool_kernels adtool_profile_kernels value "${value}")
    endif()
    set_property(TARGET ${twin} PROPERTY ${property} "${value}")
  endforeach()
  target_compile_definitions(${twin} PRIVATE ADTOOL_PROFILE)
endfunction()

add_executable(adtool_profile)
add_hooks(adtool_profile adtool_check)
if(TARGET adtool_kernels)
  add_library(adtool_profile_kernels OBJECT)
  add_hooks(adtool_profile_kernels adtool_kernels)
endif()
set_property(TARGET adtool_check PROPERTY OUTPUT_NAME adtool_bench)
)cmake";

CheckPlan plan_in(const fs::path& folder, const Options& options) {
  return plan_timer(assemble(options.subject, folder, "time"), options.examples);
}

}  // namespace

std::string bench(const Options& options) {
  const TemporaryFolder folder;
  const CheckPlan plan = plan_in(folder.path(), options);
  build_timer(plan);
  build_profiler(plan);
  return run_for_report(folder.path() / kTimer, options, "the benchmark");
}

void write_program(const Options& options, const fs::path& folder) {
  fill_new_folder(folder, [&](const fs::path& draft) {
    const TemporaryFolder generated;
    write_program_folder(plan_in(generated.path(), options), draft);
    const std::string check = read_whole_file(draft / "CMakeLists.txt");
    write_whole_file(draft / "CMakeLists.txt",
                     kProjectOpening + check.substr(check.find("cmake_minimum_required")) + kProjectEnding);
  });
}

}  // namespace adtool::bench
