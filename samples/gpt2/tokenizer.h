// GPT-2's tokenizer: byte-pair encoding of the words that its pattern finds.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gpt2 {

// Tokens are written as in vocab.json and merges.txt, with a printable character for each byte.
struct Vocabulary {
  std::unordered_map<std::string, std::int32_t> ids;
  std::vector<std::array<std::string, 2>> merges;  // the first is applied first
};

inline constexpr std::string_view kEndOfText = "<|endoftext|>";

// The 256 bytes and the end of text, with no merges.
Vocabulary byte_vocabulary();

// `text` must be valid UTF-8, as `read_text` returns it.
std::vector<std::int32_t> tokenize(const Vocabulary& vocabulary, std::string_view text);

}  // namespace gpt2
