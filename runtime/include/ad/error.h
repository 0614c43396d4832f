// The one exception type of the tensor runtime.
#pragma once

#include <stdexcept>

namespace ad {

// The message starts with the operator's name and gives the offending values.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ad
