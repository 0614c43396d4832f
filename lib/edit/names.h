// What the files of one model are called.
#pragma once

#include <filesystem>
#include <string>

#include "adtool/driver/generate.h"

namespace adtool::edit {

struct Names {
  explicit Names(const std::filesystem::path& model)
      : stem(model.stem().string()), source(source_name_for(model)) {}

  std::string stem, source;
  std::string header = stem + ".ad.h";
  // Of optimised code, which a model with kernels of its own never has.
  std::string kernels = stem + (source.ends_with(".cu") ? ".ad.kernels.cu" : ".ad.cu");
  std::string sums = '.' + stem + ".ad.sums";  // of the generated files in a folder that is not ejected

  std::string header_base = header + ".base", source_base = source + ".base";
  std::string record = stem + ".ad.json";
  std::string rest = stem + ".ad.inc";  // the functions that are not ejected

  // A build's own header and rest, which follow the model without a sync.
  std::string built_header = stem + ".built.h", built_rest = stem + ".built.inc";
};

}  // namespace adtool::edit
