// What the programs that `adtool bench` and `adtool tune` write are made of.
#pragma once

#include <span>
#include <vector>

#include "ad/detail/verify/check.h"

namespace ad::detail::bench {

class TensorTiming;

// Defined in ad::verify_tensors, so that a program of plain C++ links no tensor runtime.
TensorTiming* tensor_timing();

// One with a hook of <ad/detail/bench/hook.h>.
struct Function {
  const char* name;
  const char* file;  // empty for generated code
  int line;
};

struct Setting {
  verify::TensorSupport* tensors = nullptr;
  TensorTiming* timing = nullptr;
  std::vector<verify::Example> examples = {};
  std::span<const Function> functions = {};  // by the numbers in their hooks
  std::span<const verify::Source> sources = {};
  std::vector<const char*> notes = {};
};

// Each reads its options and returns the exit status.

// Times the step on each example. Its report includes that of the profiler, if that lies beside it.
int run_timer(int argc, const char* const* argv, const Setting& setting);
// Finds where the time goes, in a build with the hooks.
int run_profiler(int argc, const char* const* argv, const Setting& setting);
// Notes the tensors that each step holds. Defined in ad::verify_tensors.
int run_memory_trace(int argc, const char* const* argv, const Setting& setting);
// Checks the calls that a timer has recorded. It is built without the code that was timed, which therefore
// has no say in what the reference computes.
int run_judge(int argc, const char* const* argv, const Setting& setting);

}  // namespace ad::detail::bench
