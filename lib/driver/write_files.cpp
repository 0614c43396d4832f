#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "adtool/driver/generate.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

// A file's next contents, beside it under another name until they are put in its place.
class Draft {
 public:
  Draft(const fs::path& path, const std::string& text)
      : path_(path), draft_(path.string() + '.' + std::to_string(getpid()) + ".tmp") {
    if (fs::is_directory(path)) fail(std::make_error_code(std::errc::is_a_directory));
    std::ofstream out(draft_, std::ios::binary);
    out << text;
    out.close();
    if (!out) fail({errno, std::generic_category()});
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { discard(); }

  void commit() {
    std::error_code error;
    fs::rename(draft_, path_, error);
    if (error) fail(error);
  }

 private:
  void discard() {
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  [[noreturn]] void fail(const std::error_code& error) {
    discard();
    throw std::runtime_error("cannot write '" + path_.string() + "': " + error.message());
  }

  fs::path path_, draft_;
};

}  // namespace

void write_files(const Generated& generated, const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw std::runtime_error("cannot create '" + directory.string() + "': " + error.message());
  Draft header(directory / generated.header_name, generated.header);
  Draft source(directory / generated.source_name, generated.source);
  header.commit();
  source.commit();
}

}  // namespace adtool
