// Plans and builds the programs of <ad/detail/bench/programs.h>. All of these throw std::runtime_error.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adtool/bench/bench.h"
#include "verify/assembly.h"

namespace adtool::bench {

// Their names in the plan's folder. The timer looks for the profiler beside it.
inline constexpr const char* kTimer = "adtool_bench";
inline constexpr const char* kProfiler = "adtool_profile";
inline constexpr const char* kJudge = "adtool_judge";

// Turns the timer's source into the profiler's.
inline constexpr const char* kProfileMacro = "ADTOOL_PROFILE";

CheckPlan plan_timer(Assembly assembly, const std::vector<std::string>& examples);
// It is built as a check is, so that its reference sees through fusions.
CheckPlan plan_judge(Assembly assembly, const std::vector<std::string>& examples);
// It has line tables, and no hooks.
CheckPlan plan_memory_trace(Assembly assembly, const std::vector<std::string>& examples);

void build_timer(const CheckPlan& timer);
void build_profiler(CheckPlan timer);
void build_judge(const CheckPlan& judge);

// For any of them, which then writes its report to `output`.
std::vector<std::string> command_for(const std::filesystem::path& program, const Options& options,
                                     const std::filesystem::path& output);
// `what` is for errors: "the benchmark".
std::string run_for_report(const std::filesystem::path& program, const Options& options,
                           const std::string& what);

}  // namespace adtool::bench
