// Writing derivatives where they may be edited, and keeping the edits when the model changes.
//
// All of these throw std::runtime_error, and then have written nothing. Those that return an optional return
// nothing after printing why the model or the ejected code is refused.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "adtool/driver/generate.h"

namespace adtool::edit {

// What the command line gives. Whatever it leaves out is taken from the ejected folder's record.
struct Options {
  GenerateOptions model;  // its modes are not read
  std::vector<std::string> modes;
  std::vector<std::filesystem::path> implementation = {};  // further files of the user's, for verifying
};

struct Written {
  std::vector<std::filesystem::path> outputs, inputs;
};

// `adtool generate`. With `ejected`, checks that folder and writes only what a build of it needs.
std::optional<Written> write_derivatives(const Options& options, const std::filesystem::path& ejected = {});

struct Outcome {
  enum class Kind : std::uint8_t { kDone, kRefused, kUndecided };

  Kind kind;
  std::string report;
};

struct Verifying {
  bool is_wanted = true;
  std::string device = {}, dtype = {};
};

// The options' functions are those to eject.
Outcome eject(Options options, const Verifying& verifying);
Outcome sync(const Options& options, const Verifying& verifying);

// These two write nothing. They are refused where `sync` would leave a conflict, and where it is needed.
Outcome preview(const Options& options);
std::optional<Outcome> status(const Options& options);

// If the files of --impl have an ejected source among them, fills in what the command line leaves out from
// its record.
void add_recorded_options(GenerateOptions& model, std::vector<std::filesystem::path>& implementation);

}  // namespace adtool::edit
