#include "edit/disk.h"

#include <fcntl.h>
#include <llvm/Support/MemoryBuffer.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace adtool::edit {

namespace fs = std::filesystem;

void fail(const char* action, const fs::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(), std::string(action) + " '" + path.string() + "'");
}

std::optional<std::string> read_file(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory)
    return std::nullopt;
  if (error) fail("cannot read", file, error.value());
  if (size > kLargestFileMiB << 20) {
    throw std::runtime_error("cannot read '" + file.string() + "': it is larger than " +
                             std::to_string(kLargestFileMiB) + " MiB");
  }
  const auto buffer = llvm::MemoryBuffer::getFileAsStream(file.string());
  if (!buffer) fail("cannot read", file, buffer.getError().value());
  return (*buffer)->getBuffer().str();
}

void write_new_file(const fs::path& file, const std::string& text, const fs::path& shown) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("cannot write", shown, errno);
  int cause = 0;
  for (std::string_view rest = text; !rest.empty() && cause == 0;) {
    const ssize_t count = write(descriptor, rest.data(), rest.size());
    if (count >= 0) rest.remove_prefix(count);
    if (count < 0 && errno != EINTR) cause = errno;
  }
  if (cause == 0 && fsync(descriptor) != 0 && errno != EINVAL) cause = errno;
  if (close(descriptor) != 0 && cause == 0) cause = errno;
  if (cause != 0) fail("cannot write", shown, cause);
}

void flush_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot write", folder, errno);
  const int cause = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  close(descriptor);
  if (cause != 0) fail("cannot write", folder, cause);
}

}  // namespace adtool::edit
