// The files of a transformers model folder, apart from the weights: the configuration and the vocabulary.
#pragma once

#include <filesystem>
#include <string>

#include "gpt2.h"
#include "tokenizer.h"

namespace gpt2 {

struct Description {
  Config config;
  Vocabulary vocabulary;
  std::string other_settings = "{}";  // config.json, so that what training ignores is passed on
};

// Reads config.json, and tokenizer.json or else vocab.json and merges.txt. Throws for a setting that asks
// for another model than gpt2.h computes.
Description read_description(const std::filesystem::path& folder);

// Writes config.json, vocab.json, merges.txt and tokenizer_config.json.
void write_description(const std::filesystem::path& folder, const Description& description);

}  // namespace gpt2
