// Lays the output out as a header and a source file.
#pragma once

#include <filesystem>
#include <string>

#include "adtool/ir/output.h"

namespace adtool::emit {

struct FileNames {
  std::string model;    // for the opening comment
  std::string include;  // how the header includes the model; empty if it must not
  std::string header;
};

struct Files {
  std::string header, source;
  std::string private_fields;  // the ad::Fields that are in the source
  std::string settings;        // all ad::detail::Settings
  std::string walks;           // all that it takes to have ad::Fields with the model alone
  bool exports_passes = true;  // otherwise the header has only f_vjp and f_grad
};

// With `marks_lines`, the header and the source hold marks that only `format` can take out.
Files emit(ir::Module& module, const ir::Output& output, const FileNames& names, bool marks_lines);

// Follows the .clang-format that applies to `path`, or else to `fallback`. Marks become #line directives.
std::string format(const std::string& code, const std::filesystem::path& path,
                   const std::filesystem::path& fallback, const ir::Module& module);

}  // namespace adtool::emit
