#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <system_error>

#include "ad/error.h"

namespace ad::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() {
  throw Error(std::generic_category().message(errno));
}

fs::path destination_of(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) return path;
  if (!fs::is_regular_file(status)) throw Error("it is not a regular file");
  fs::path target = fs::canonical(path, error);
  if (error) throw Error(error.message());
  return target;
}

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / (".partial-" + std::to_string(random()) + std::to_string(random()));
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) throw_errno();
}

Descriptor::~Descriptor() {
  close(number_);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer before the pipe could be refused.
InputFile::InputFile(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (fstat(descriptor_.number(), &status) != 0) throw_errno();
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  size_ = status.st_size;
}

void InputFile::read(std::uint64_t offset, void* data, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_.number(), static_cast<char*>(data) + done, count - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) throw Error("it became shorter while it was being read");
    if (got < 0 && errno != EINTR) throw_errno();
    if (got > 0) done += got;
  }
}

AtomicFile::AtomicFile(const fs::path& path)
    : destination_(destination_of(path)),
      temporary_(temporary_beside(destination_)),
      descriptor_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  struct stat old{};
  if (stat(destination_.c_str(), &old) == 0) fchmod(descriptor_.number(), old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!committed_) unlink(temporary_.c_str());
}

void AtomicFile::write(const void* data, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t put = ::write(descriptor_.number(), static_cast<const char*>(data) + done, count - done);
    if (put < 0 && errno != EINTR) throw_errno();
    if (put > 0) done += put;
  }
}

void AtomicFile::commit() {
  // The data must reach the disk before the name does, or a crash could leave an empty file in its place.
  if (fsync(descriptor_.number()) != 0 || rename(temporary_.c_str(), destination_.c_str()) != 0)
    throw_errno();
  committed_ = true;
}

}  // namespace ad::detail
