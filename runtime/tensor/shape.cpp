#include "ad/shape.h"

#include "ad/error.h"

namespace ad {

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (int i = 0; i < shape.size(); ++i) {
    if (i > 0) text += ", ";
    text += std::to_string(shape[i]);
  }
  return text + ']';
}

void detail::throw_too_many_dimensions() {
  throw Error("shape: a tensor has at most " + std::to_string(kMaxRank) + " dimensions");
}

}  // namespace ad
