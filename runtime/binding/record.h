// A file of Python's `adtool.record`, under the names of one function. docs/pytorch.md has the format.
#pragma once

#include <filesystem>

#include "ad/detail/binding/function.h"

namespace ad::detail::binding {

struct Recorded {
  Tensor value;
  double own_error = 0;  // the largest difference from PyTorch's run in float64
};

struct Record {
  // `weights`, if that file is there, has the constants that a module makes while it runs.
  Record(const std::filesystem::path& file, const std::filesystem::path& weights, const Function& function,
         Device device);

  StateDict arguments;
  std::vector<Recorded> outputs;
  std::map<std::size_t, Tensor> seeds;                 // by output
  std::map<std::string, Recorded> gradients, buffers;  // the second as they are after the call
  std::string state;                                   // the parameter that takes the module's own tensors
};

}  // namespace ad::detail::binding
