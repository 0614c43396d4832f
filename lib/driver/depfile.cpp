#include "adtool/driver/depfile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/raw_ostream.h>

#include <cerrno>
#include <set>
#include <stdexcept>

namespace adtool {
namespace {

namespace fs = std::filesystem;

std::string escaped(const fs::path& path) {
  std::string text;
  std::size_t backslashes = 0;
  for (const char letter : path.native()) {
    if (letter == '\n' || letter == '\r')
      throw std::runtime_error("no depfile can name '" + path.string() + "': its path has a line break");
    if (letter == ' ' || letter == '\t') text.append(backslashes + 1, '\\');
    if (letter == '#' || letter == ':') text += '\\';
    if (letter == '$') text += '$';
    text += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

// Ninja and CMake drop `folder/..` without asking whether the folder is a link.
fs::path without_dots(const fs::path& file) {
  return llvm::is_contained(file, "..") ? fs::weakly_canonical(file.parent_path()) / file.filename()
                                        : file.lexically_normal();
}

[[noreturn]] void fail(const fs::path& file, const std::string& cause) {
  throw std::runtime_error("cannot write '" + file.string() + "': " + cause);
}

void make_folder_of(const fs::path& file) {
  std::error_code error;
  fs::create_directories(fs::absolute(file).parent_path(), error);
  if (error) fail(file, error.message());
}

}  // namespace

void write_depfile(const fs::path& file, const std::vector<fs::path>& targets,
                   const std::vector<fs::path>& inputs) {
  for (const fs::path& other : llvm::concat<const fs::path>(targets, inputs)) {
    if (std::error_code ignored; fs::equivalent(file, other, ignored))
      fail(file, "it is one of the run's own files");
  }
  std::set<std::string> names;
  for (const fs::path& input : inputs) names.insert(escaped(without_dots(input)));
  std::string text;
  for (const fs::path& target : targets) text += (text.empty() ? "" : " ") + escaped(target);
  text += ':';
  for (const std::string& name : names) text += " \\\n  " + name;
  text += '\n';
  // With a rule of its own, a header that is deleted does not stop Make. CMake 3.22 needs the space.
  for (const std::string& name : names) text += name + ": \n";

  make_folder_of(file);
  llvm::Error error = llvm::writeToOutput(file.string(), [&](llvm::raw_ostream& out) {
    out << text;
    return llvm::Error::success();
  });
  if (error) fail(file, llvm::errorToErrorCode(std::move(error)).message());
}

void touch(const fs::path& file) {
  make_folder_of(file);
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  const bool is_done = descriptor >= 0 && futimens(descriptor, nullptr) == 0;
  const std::error_code error(errno, std::generic_category());
  if (descriptor >= 0) close(descriptor);
  if (!is_done) fail(file, error.message());
}

}  // namespace adtool
