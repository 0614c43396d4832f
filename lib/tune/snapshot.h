// The user's files as they were before the first round. Every scratch copy and every build is laid out from
// it, so nothing that a command writes can reach the reference.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "adtool/bench/bench.h"
#include "verify/assembly.h"

namespace adtool::tune {

// The texts of the implementation's files, by their places in a copy.
using Version = std::map<std::filesystem::path, std::string>;

// Everything throws std::runtime_error.
class Snapshot {
 public:
  // Of the model, the implementation, and all that they include but the system's headers.
  explicit Snapshot(const bench::Options& options);

  // What the implementation's files hold, as far as adtool knows.
  [[nodiscard]] const Version& installed() const { return installed_; }
  // The rest of a copy.
  [[nodiscard]] const Version& fixed() const { return fixed_; }

  // The files keep their places under the folder that they all share, so that relative includes hold.
  void lay_out(const std::filesystem::path& copy, const Version& version) const;
  // For that copy. Paths are relative if it is empty.
  [[nodiscard]] bench::Options options_for(const std::filesystem::path& copy) const;

  // Whether a build may read this file from outside its copy, since a change to it would be noticed.
  [[nodiscard]] bool watches(const std::filesystem::path& file) const;
  void require_unchanged() const;
  // Writes the user's files, and nothing if any file has changed.
  void install(const Version& version);

 private:
  [[nodiscard]] std::filesystem::path place_of(const std::filesystem::path& original) const;
  [[nodiscard]] bool holds_a_file(const std::filesystem::path& folder) const;
  void add_file(const std::filesystem::path& file);
  void add_linked_folders(const Assembly& assembly);
  void find_root();
  void separate_implementation(const Generated& generated);

  bench::Options options_;  // with absolute paths, and the flags of the compilation database
  std::filesystem::path root_;
  // By their absolute paths.
  std::map<std::filesystem::path, std::string> originals_, runtime_headers_;
  std::map<std::filesystem::path, std::filesystem::path> links_;
  Version installed_, fixed_;
};

}  // namespace adtool::tune
