#include "adtool/driver/resources.h"

#include "adtool/host/installation.h"

namespace adtool {

std::filesystem::path runtime_include_directory() {
  return host::installed("share/adtool/runtime/include");
}

}  // namespace adtool
