// Whole-file reads and writes, paths, and a folder that removes itself. All throw std::runtime_error.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace adtool {

std::string read_whole_file(const std::filesystem::path& file);
void write_whole_file(const std::filesystem::path& file, const std::string& text);

// Absolute. Keeps the file's own name, even if it is a link, since `#include` looks beside that name.
std::filesystem::path located(const std::filesystem::path& file);
bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder);

// `folder` must be new or empty. `fill` writes into another, which then takes its place, so that it is there
// whole or not at all.
void fill_new_folder(const std::filesystem::path& folder,
                     const std::function<void(const std::filesystem::path&)>& fill);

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
