// Whole-file reads and writes, and a folder that removes itself. All throw std::runtime_error.
#pragma once

#include <filesystem>
#include <string>

namespace adtool {

std::string read_whole_file(const std::filesystem::path& file);
void write_whole_file(const std::filesystem::path& file, const std::string& text);

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace adtool
