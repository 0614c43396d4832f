// The two JSON files that adtool keeps beside its output. Their formats are in docs/editing.md.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace adtool::edit {

using Checksums = std::map<std::string, std::string>;

// Of C++ text. Layout, line endings and a byte order mark do not change it.
std::string checksum(std::string_view text);

// How a folder was ejected. Relative paths start at that folder.
struct Record {
  std::vector<std::string> ejected;  // none means all
  std::vector<std::string> functions, const_parameters, modes, flags, implementation;
  std::string build_directory;
  bool optimize = false;
  Checksums files;       // of the merge bases and the rest, by what follows the model's name
  Checksums uses;        // of what the ejected code uses, by name
  std::string rejected;  // stands for your files as they were when they last failed verification
};

// `file` is for errors. Both throw std::runtime_error if the text is damaged or of a later format.
Record parse_record(std::string_view text, const std::filesystem::path& file);
Checksums parse_sums(std::string_view text, const std::filesystem::path& file);

std::string print_record(const Record& record);
std::string print_sums(const Checksums& files);

}  // namespace adtool::edit
