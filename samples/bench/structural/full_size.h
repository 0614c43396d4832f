// GPT-2 124M at 16 x 1024, with as many layers as LAYERS in the environment says.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "../../gpt2/gpt2.h"

namespace gpt2 {

AD_EXAMPLE(loss) auto full_size_example() {
  // adtool deletes the check after one run, and the benchmark times it without the compiler.
  if (const char* copy = std::getenv("KEEP_CHECK_AS")) std::filesystem::copy_file("/proc/self/exe", copy);
  const char* layers = std::getenv("LAYERS");
  const Config config{.vocabulary = 50304,
                      .positions = 1024,
                      .width = 768,
                      .heads = 12,
                      .layers = layers != nullptr ? std::stoi(layers) : 12};
  return std::tuple{random_model(config), ad::randint(50257, {16, 1024}), ad::randint(50257, {16, 1024})};
}

}  // namespace gpt2
