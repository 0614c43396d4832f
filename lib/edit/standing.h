// Compares an ejected folder with what would be generated now.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "adtool/driver/generate.h"
#include "edit/ejected.h"

namespace adtool::edit {

// Of one declaration, about which there is something to say.
struct Standing {
  enum class Edit : std::uint8_t { kNone, kComments, kEdited, kAdded, kRemoved };

  std::filesystem::path file;
  unsigned line;  // in your file; 0 if it is not there
  std::string name;
  Edit edit = Edit::kNone;
  std::string stale = {};  // why, if it is
  bool in_conflict = false;

  [[nodiscard]] bool stops_a_build() const { return in_conflict || !stale.empty(); }
};

struct Comparison {
  Handover fresh;
  Checksums uses;  // for the record that goes with it
  std::vector<Standing> standings;
};

// `names_ejected` are those to hand over now.
Comparison compare(const Ejected& ejected, const Generated& generated,
                   const std::vector<std::string>& names_ejected, const std::filesystem::path& folder,
                   const Names& names);

// `file:line: `, then `prefix`, then the name and what is to be said of it.
std::string describe(const Standing& standing, const std::string& prefix = "");

// Whether they differ in more than comments, layout and includes.
bool differs_in_code(const std::string& first, const std::string& second);

}  // namespace adtool::edit
