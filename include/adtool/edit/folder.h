// Reads and replaces the files of one model in a folder, so that they change together or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace adtool::edit {

// By name. No text means no file.
using Contents = std::map<std::string, std::optional<std::string>>;

// While it lives, other adtool processes wait for the folder. Everything throws std::runtime_error.
class Folder {
 public:
  enum class Access : std::uint8_t { kRead, kWrite };

  // With kWrite it completes a write that a crash cut short, and with kRead it refuses one.
  Folder(std::filesystem::path path, const std::string& stem, Access access);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  std::optional<std::string> read(const std::string& name);

  // Makes the folder if need be, and touches no file that is already as it should be. Writes nothing if one
  // of the others has changed since it was read.
  void write(Contents files);

 private:
  void lock();
  void stage(const Contents& files);
  void complete_pending();

  std::filesystem::path path_, draft_, pending_;
  Access access_;
  int descriptor_ = -1;
  Contents seen_;
};

}  // namespace adtool::edit
