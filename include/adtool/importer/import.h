// Turns an archive of torch.export into a model in C++ and its weights.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace adtool::importer {

struct Options {
  std::filesystem::path archive;
  std::filesystem::path folder;  // gets model.h and model.safetensors
  std::string name_space;
  bool overwrites = false;  // files that differ
};

// Returns its warnings. Throws std::runtime_error, and then leaves the folder as it was.
std::set<std::string> import_archive(const Options& options);

}  // namespace adtool::importer
