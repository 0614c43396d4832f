// Files that are read at offsets, and files that appear only once they are complete. Both throw ad::Error
// with the cause alone, for the caller to add the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace ad::detail {

class Descriptor {
 public:
  explicit Descriptor(int number);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, void* data, std::size_t count) const;

 private:
  Descriptor descriptor_;
  std::uint64_t size_;
};

// Writes beside `path`, and takes its place on `commit`. A symbolic link stays, and its target is replaced.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();

  void write(const void* data, std::size_t count);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
  bool committed_ = false;
};

}  // namespace ad::detail
