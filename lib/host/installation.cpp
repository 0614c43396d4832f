#include "adtool/host/installation.h"

#include <stdexcept>

namespace adtool::host {

namespace fs = std::filesystem;

const fs::path& executable() {
  static const fs::path path = fs::read_symlink("/proc/self/exe");
  return path;
}

fs::path installation_root() {
  return executable().parent_path().parent_path();
}

fs::path installed(const fs::path& name) {
  const fs::path path = installation_root() / name;
  if (!fs::exists(path)) {
    throw std::runtime_error("cannot find '" + path.string() +
                             "', which comes with adtool; move its whole folder, or link to bin/adtool");
  }
  return fs::canonical(path);
}

}  // namespace adtool::host
