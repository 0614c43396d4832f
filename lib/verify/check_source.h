// The text of a check program, which binds a model's functions to the runtime's verifier.
#pragma once

#include <string>
#include <vector>

#include "adtool/driver/generate.h"
#include "mirror.h"

namespace adtool {

bool uses_tensors(const std::vector<EntryPoint>& entry_points);

// Whether there is plain C++ to check, and nothing else.
bool has_scalar_tape(const std::vector<EntryPoint>& entry_points);

// All that comes before `main`. It defines `adtool_check::kExamples`.
std::string bound_examples(const std::vector<EntryPoint>& entry_points, const Implementation& implementation);

// Lines for `main` that set `setting.sources`, which only a written project has.
inline constexpr const char* kSourcesSetting =
    "#ifdef ADTOOL_SOURCES_HASH\n  static const ad::detail::verify::Source kSources[] = {\n"
    "#include \"adtool_sources.inc\"\n  };\n  setting.sources = kSources;\n#endif\n";

// `tape_obstacle` says why the program for the scalar tape could not be built.
std::string check_source(const Generated& generated, const CheckPlan& plan,
                         const Implementation& implementation, const std::vector<WatchedBranch>& branches,
                         const std::string& tape_obstacle);

// The code behind `adtool bind`, and with `has_main` that of `adtool verify --against`.
std::string binding_source(const Generated& generated, const Implementation& implementation, bool has_main);

// The program for the scalar tape, before it is rewritten. It binds the same examples to the model alone.
std::string tape_source(const Generated& generated, const std::string& model);

}  // namespace adtool
