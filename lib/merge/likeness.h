// How alike two pieces of code are.
#pragma once

#include <algorithm>
#include <iterator>
#include <string_view>
#include <vector>

#include "adtool/merge/source.h"

namespace adtool::merge {

// Above this many candidate pairs, nothing is paired by likeness, so that the cost stays linear.
constexpr std::size_t kMostComparisons = 40'000;

// The names and literals in some code, sorted.
class Vocabulary {
 public:
  explicit Vocabulary(Tokens tokens) {
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::kWord || token.kind == Token::Kind::kLiteral)
        words_.emplace_back(token.form);
    }
    std::ranges::sort(words_);
  }

  // From 0 to 1: the share of their words that they have in common.
  [[nodiscard]] double likeness(const Vocabulary& other) const {
    std::vector<std::string_view> shared;
    std::ranges::set_intersection(words_, other.words_, std::back_inserter(shared));
    return shared.empty() ? 0 : 2.0 * shared.size() / (words_.size() + other.words_.size());
  }

 private:
  std::vector<std::string_view> words_;
};

}  // namespace adtool::merge
