#include "tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <functional>
#include <memory>
#include <queue>
#include <stdexcept>
#include <utility>

namespace gpt2 {
namespace {

// Printable Latin-1 bytes stand for themselves. The others take U+0100 and up, in order.
std::array<std::string, 256> byte_tokens() {
  std::array<std::string, 256> tokens;
  int substitute = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = printable ? byte : substitute++;
    if (code < 0x80) {
      tokens[byte] = std::string(1, static_cast<char>(code));
    } else {
      tokens[byte] =
          std::string{static_cast<char>(0xC0 | code >> 6), static_cast<char>(0x80 | (code & 0x3F))};
    }
  }
  return tokens;
}

class WordSplitter {
 public:
  WordSplitter() {
    // Unicode's White_Space. PCRE2's own \s also takes U+180E, which GPT-2 does not.
    const std::string space = R"(\t-\r\x{85}\p{Z})";
    const std::string pattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^)" + space +
                                R"(\p{L}\p{N}]+|[)" + space + "]+(?![^" + space + "])|[" + space + "]+";
    int error = 0;
    PCRE2_SIZE error_offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                              PCRE2_UTF | PCRE2_ANCHORED, &error, &error_offset, nullptr));
    if (!code_ || !match_) throw std::runtime_error("PCRE2 cannot compile the tokenizer's pattern");
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // where this fails, PCRE2 interprets
  }

  std::string_view first_word(std::string_view text) {
    const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0,
                                   PCRE2_NO_UTF_CHECK, match_.get(), nullptr);
    if (status < 0) throw std::runtime_error("cannot split the text: PCRE2 error " + std::to_string(status));
    return text.substr(0, pcre2_get_ovector_pointer(match_.get())[1]);
  }

 private:
  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code_{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match_{pcre2_match_data_create(1, nullptr),
                                                                        pcre2_match_data_free};
};

// Keeps a word as a linked list and its possible merges in a heap, so that a word of n bytes costs n log n.
class PairMerger {
 public:
  explicit PairMerger(const Vocabulary& vocabulary) {
    const auto id = [&](const std::string& token) {
      const auto found = vocabulary.ids.find(token);
      if (found == vocabulary.ids.end()) throw std::runtime_error("the vocabulary lacks '" + token + "'");
      return found->second;
    };
    const std::array<std::string, 256> bytes = byte_tokens();
    for (int byte = 0; byte < 256; ++byte) byte_ids_[byte] = id(bytes[byte]);
    std::uint32_t rank = 0;
    for (const auto& [left, right] : vocabulary.merges) {
      merges_[key(id(left), id(right))] = {rank++, id(left + right)};
    }
  }

  void append_tokens(std::string_view word, std::vector<std::int32_t>& tokens) {
    symbols_.clear();
    const auto length = static_cast<std::uint32_t>(word.size());
    for (std::uint32_t i = 0; i < length; ++i) {
      symbols_.push_back({byte_ids_[static_cast<unsigned char>(word[i])], i > 0 ? i - 1 : kNone,
                          i + 1 < length ? i + 1 : kNone});
    }
    for (std::uint32_t i = 0; i < length; ++i) propose(i);

    while (!candidates_.empty()) {
      const auto [rank, position] = candidates_.top();
      candidates_.pop();
      const Merge* merge = merge_at(position);
      if (merge == nullptr || merge->rank != rank) continue;  // an earlier merge took one of the pair

      Symbol& left = symbols_[position];
      Symbol& right = symbols_[left.next];
      left.id = merge->id;
      left.next = std::exchange(right.next, kNone);
      if (left.next != kNone) symbols_[left.next].previous = position;
      if (left.previous != kNone) propose(left.previous);
      propose(position);
    }
    for (std::uint32_t i = 0; i != kNone; i = symbols_[i].next) tokens.push_back(symbols_[i].id);
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Merge {
    std::uint32_t rank;
    std::int32_t id;
  };
  struct Symbol {
    std::int32_t id;
    std::uint32_t previous, next;
  };
  using Candidate = std::pair<std::uint32_t, std::uint32_t>;  // rank and position, so ties go to the left

  static std::uint64_t key(std::uint32_t left, std::uint32_t right) {
    return std::uint64_t{left} << 32 | right;
  }

  const Merge* merge_at(std::uint32_t position) const {
    const Symbol& left = symbols_[position];
    if (left.next == kNone) return nullptr;
    const auto found = merges_.find(key(left.id, symbols_[left.next].id));
    return found == merges_.end() ? nullptr : &found->second;
  }

  void propose(std::uint32_t position) {
    if (const Merge* merge = merge_at(position)) candidates_.emplace(merge->rank, position);
  }

  std::array<std::int32_t, 256> byte_ids_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  std::vector<Symbol> symbols_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates_;
};

}  // namespace

Vocabulary byte_vocabulary() {
  Vocabulary vocabulary;
  std::int32_t id = 0;
  for (const std::string& token : byte_tokens()) vocabulary.ids[token] = id++;
  vocabulary.ids[std::string(kEndOfText)] = id;
  return vocabulary;
}

std::vector<std::int32_t> tokenize(const Vocabulary& vocabulary, std::string_view text) {
  WordSplitter splitter;
  PairMerger merger(vocabulary);
  const auto end_of_text = vocabulary.ids.find(std::string(kEndOfText));
  const bool has_end_of_text = end_of_text != vocabulary.ids.end();

  std::vector<std::int32_t> tokens;
  while (true) {
    const std::size_t end = has_end_of_text ? text.find(kEndOfText) : std::string_view::npos;
    for (std::string_view document = text.substr(0, end); !document.empty();) {
      const std::string_view word = splitter.first_word(document);
      merger.append_tokens(word, tokens);
      document.remove_prefix(word.size());
    }
    if (end == std::string_view::npos) return tokens;
    tokens.push_back(end_of_text->second);
    text.remove_prefix(end + kEndOfText.size());
  }
}

}  // namespace gpt2
