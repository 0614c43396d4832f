#include "text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace gpt2 {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, const std::string& problem) {
  throw std::runtime_error("cannot read '" + path.string() + "': " + problem);
}

std::string read_bytes(const std::filesystem::path& path) {
  const std::string too_large = "it is larger than " + std::to_string(kMaxTextBytes >> 30) + " GiB";
  std::error_code no_size;
  if (std::filesystem::file_size(path, no_size) > kMaxTextBytes && !no_size) fail(path, too_large);

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail(path, std::strerror(errno));
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (bytes.size() + count > kMaxTextBytes) fail(path, too_large);  // a pipe has no size to ask for
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get())) fail(path, std::strerror(errno));
  return bytes;
}

void unify_line_endings(std::string& text) {
  std::size_t length = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[length++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(length);
}

// The tokenizer switches PCRE2's check off, so PCRE2's idea of valid is the one that has to hold.
std::size_t find_invalid_utf8(std::string_view text) {
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> anything(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(""), 0, PCRE2_UTF, &error, &error_offset, nullptr),
      pcre2_code_free);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!anything || !match) throw std::runtime_error("PCRE2 cannot check UTF-8");
  const int status = pcre2_match(anything.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                                 match.get(), nullptr);
  return status < 0 ? pcre2_get_startchar(match.get()) : std::string_view::npos;
}

std::string line_at(std::string_view text, std::size_t offset) {
  return "line " + std::to_string(1 + std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  std::string text = read_bytes(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(path, "it is UTF-16 or UTF-32; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  unify_line_endings(text);

  if (const std::size_t offset = find_invalid_utf8(text); offset != std::string::npos) {
    std::array<char, 8> byte;
    std::snprintf(byte.data(), byte.size(), "0x%02X", static_cast<unsigned char>(text[offset]));
    fail(path,
         line_at(text, offset) + " is not valid UTF-8 at the byte " + byte.data() + "; save it as UTF-8");
  }
  if (const std::size_t offset = text.find('\0'); offset != std::string::npos) {
    fail(path,
         line_at(text, offset) + " has a zero byte, so this is binary or UTF-16; save it as UTF-8 text");
  }
  return text;
}

}  // namespace gpt2
