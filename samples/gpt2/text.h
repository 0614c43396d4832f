// Reads a text file as people save it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace gpt2 {

// The text and its tokens are held in memory.
inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 31;

// Returns valid UTF-8 with no byte order mark and with "\n" for every line ending. Throws for anything
// that is not UTF-8 text, naming the line.
std::string read_text(const std::filesystem::path& path);

}  // namespace gpt2
