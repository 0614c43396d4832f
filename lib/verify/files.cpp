#include "files.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

namespace adtool {
namespace {

[[noreturn]] void fail(const char* action, const std::filesystem::path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), std::string(action) + " '" + path.string() + "'");
}

}  // namespace

std::string read_whole_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("cannot read", file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

void write_whole_file(const std::filesystem::path& file, const std::string& text) {
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) fail("cannot write", file);
}

std::filesystem::path located(const std::filesystem::path& file) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path()) / file.filename();
}

bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

void fill_new_folder(const std::filesystem::path& folder,
                     const std::function<void(const std::filesystem::path&)>& fill) {
  namespace fs = std::filesystem;
  fs::path target = fs::weakly_canonical(fs::absolute(folder));
  if (!target.has_filename()) target = target.parent_path();
  if (fs::exists(target) && (!fs::is_directory(target) || !fs::is_empty(target)))
    throw std::runtime_error("'" + folder.string() + "' exists and is not an empty folder");
  fs::path above = target.parent_path();
  while (!fs::exists(above)) above = above.parent_path();
  const TemporaryFolder staging(above);
  const fs::path draft = staging.path() / "draft";
  fs::create_directory(draft);
  fill(draft);
  fs::create_directories(target.parent_path());
  fs::rename(draft, target);
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string pattern = (std::filesystem::weakly_canonical(parent) / "adtool-verify-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot make a folder in", parent);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace adtool
