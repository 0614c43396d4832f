// Joins pieces of text.
#pragma once

#include <string>

namespace adtool::ir {

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  ((text += pieces), ...);
  return text;
}

}  // namespace adtool::ir
