// Decides which code stands for each derivative: the files of --impl, the generated code, or a mix of them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adtool/frontend/survey.h"
#include "check_plan.h"
#include "edits.h"

namespace adtool {

struct Implementation {
  std::vector<EntryPoint> entry_points;  // those to check, with what is defined of each
  std::vector<std::string> includes;     // the names of the files that the check's own source includes
  std::string declarations;              // what those files lack

  std::vector<frontend::Survey> units;
  std::vector<std::filesystem::path> given_files;        // the model and the files of --impl
  std::vector<frontend::Survey::Function> replacements;  // of generated functions that are otherwise kept
  Edits edits;                                           // that make room for them

  struct Note {
    std::string function;  // empty if it is about the whole run
    std::string text;
  };
  std::vector<Note> notes;
};

// Whether a name on the command line, with any number of its qualifiers, stands for `qualified`.
bool is_called(const std::string& qualified, const std::string& name);

// Writes the generated files that are needed into the plan's folder, and sets its sources and quote folders.
// Throws std::runtime_error rather than let a file of --impl go unchecked.
Implementation assemble_implementation(const VerifyOptions& options, const Generated& generated,
                                       CheckPlan& plan);

}  // namespace adtool
