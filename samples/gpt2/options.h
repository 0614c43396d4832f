// The trainer's command line.
#pragma once

#include <ad/device.h>
#include <ad/dtype.h>

#include <filesystem>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace gpt2 {

extern const char* const kUsage;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  bool help = false;
  std::filesystem::path text;
  std::filesystem::path model;  // empty for the published one
  std::filesystem::path out = "checkpoint";
  bool random = false;
  ad::Device device = ad::kCpu;
  ad::DType dtype = ad::kFloat32;
  int steps = 100;
  int batch = 4;
  int length = 64;
  int seed = 0;
  double learning_rate = 0;
};

Options parse_options(const std::vector<std::string_view>& arguments);

}  // namespace gpt2
