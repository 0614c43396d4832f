// What the driver needs to know to take a model's flags from the project's build.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adtool::frontend {

// The file that `-p place` stands for.
std::filesystem::path database_file(const std::filesystem::path& place);

// Whether the model, or a header of the user's that it includes, holds the word. True if it cannot be read.
bool mentions(const std::filesystem::path& model, const std::vector<std::string>& flags,
              const std::string& word);

}  // namespace adtool::frontend
