#include "adtool/driver/resources.h"

namespace adtool {

std::filesystem::path runtime_include_directory() {
  return ADTOOL_RUNTIME_INCLUDE_DIR;
}

}  // namespace adtool
