#include "importer/archive.h"

#include <zip.h>

#include <stdexcept>

namespace adtool::importer {
namespace {

// PyTorch does not compress. Someone else may have, but no graph shrinks this far.
constexpr std::uint64_t kHighestRatio = 200;

}  // namespace

void damaged(const std::string& cause) {
  throw std::runtime_error("the archive is damaged: " + cause);
}

Archive::Archive(const std::filesystem::path& file) {
  int code = 0;
  zip_t* opened = zip_open(file.c_str(), ZIP_RDONLY, &code);
  if (code == ZIP_ER_NOZIP)
    throw std::runtime_error("it is no zip archive, or its end is cut off; write it with torch.export.save");
  if (opened == nullptr) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw std::runtime_error(cause);
  }
  zip_.reset(opened, zip_discard);
  bytes_ = std::filesystem::file_size(file);
  const char* first = zip_get_name(opened, 0, ZIP_FL_ENC_RAW);
  top_ = first != nullptr ? first : "";
  top_.resize(top_.find('/') + 1);
}

bool Archive::has(const std::string& name) const {
  return zip_name_locate(zip_.get(), (top_ + name).c_str(), ZIP_FL_ENC_RAW) >= 0;
}

std::uint64_t Archive::size(const std::string& name) const {
  zip_stat_t status;
  if (zip_stat(zip_.get(), (top_ + name).c_str(), ZIP_FL_ENC_RAW, &status) != 0) damaged("it has no " + name);
  if (status.size / kHighestRatio > bytes_)
    damaged(name + " is said to be over 200 times as large as the file");
  return status.size;
}

std::string Archive::read(const std::string& name) const {
  const std::uint64_t wanted = size(name);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(zip_.get(), (top_ + name).c_str(), ZIP_FL_ENC_RAW), zip_fclose);
  if (!file) damaged(name + ": " + zip_strerror(zip_.get()));
  // The checksum is only compared by a read that finds the end.
  std::string bytes(wanted + 1, '\0');
  std::uint64_t done = 0;
  for (zip_int64_t count = 1; count > 0; done += count) {
    count = zip_fread(file.get(), bytes.data() + done, bytes.size() - done);
    if (count < 0) damaged(name + ": " + zip_file_strerror(file.get()));
  }
  if (done != wanted) damaged(name + " has the wrong length");
  bytes.pop_back();
  return bytes;
}

}  // namespace adtool::importer
