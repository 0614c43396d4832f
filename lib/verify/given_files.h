// Sorts and surveys the files of --impl.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "adtool/frontend/survey.h"
#include "check_plan.h"

namespace adtool {

bool is_source(const std::filesystem::path& file);

struct GivenFiles {
  std::vector<std::filesystem::path> sources, headers;
  // The `model.ad.h` that is given, or else the one beside the first source, or else the generated one.
  std::filesystem::path derivatives_header;
};

// Sets the plan's quote folders, and writes the generated header into its folder if that is the one to use.
// Throws std::runtime_error for a file that is missing, or neither a source nor a header.
GivenFiles sort_given_files(const std::vector<std::filesystem::path>& files, const Generated& generated,
                            CheckPlan& plan);

// As the check's compiler will see it.
frontend::Survey survey_for(const CheckPlan& plan, const std::filesystem::path& file);

bool includes_file(const frontend::Survey& unit, const std::filesystem::path& file);

// One for each source, and one for each header that nothing else includes, the model's last if nothing
// includes it. Throws std::runtime_error if one includes another copy of the model, or of a given header.
std::vector<frontend::Survey> survey_given_files(const GivenFiles& given, const CheckPlan& plan);

// The roots, and all that they include in the end.
std::set<std::filesystem::path> included_from(const std::vector<frontend::Survey>& units,
                                              const std::vector<std::filesystem::path>& roots,
                                              bool only_quoted);

}  // namespace adtool
