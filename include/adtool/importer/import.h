// Turns an archive of torch.export into a model in C++ and its weights.
#pragma once

#include <filesystem>
#include <string>

namespace adtool::importer {

struct Options {
  std::filesystem::path archive;
  std::filesystem::path folder;  // gets model.h and model.safetensors
  std::string name_space;
  bool overwrites = false;  // files that differ
};

// Throws std::runtime_error, and then leaves the folder as it was.
void import_archive(const Options& options);

}  // namespace adtool::importer
