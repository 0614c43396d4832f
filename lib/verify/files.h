// Whole-file reads and writes, paths, and a folder that removes itself. All throw std::runtime_error.
#pragma once

#include <filesystem>
#include <string>

namespace adtool {

std::string read_whole_file(const std::filesystem::path& file);
void write_whole_file(const std::filesystem::path& file, const std::string& text);

// Absolute. Keeps the file's own name, even if it is a link, since `#include` looks beside that name.
std::filesystem::path located(const std::filesystem::path& file);
bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder);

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
