#include "merge/statements.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <set>

#include "merge/brackets.h"
#include "merge/likeness.h"
#include "merge/lines.h"

namespace adtool::merge {
namespace {

constexpr double kLikenessOfEdited = 0.4;

// Whether a `{` after this token starts a block, and not a value.
bool leads_block(const Token& token) {
  return llvm::any_of(std::initializer_list<const char*>{")", ":", "else", "do", "try", "const", "noexcept"},
                      [&](const char* form) { return token.is(form); });
}

std::size_t size_of_statement(Tokens rest, const Token* body) {
  if (rest[0].kind == Token::Kind::kDirective || rest[0].is("{")) return 1;
  if (rest[0].is("}")) return rest.size() > 1 && rest[1].is(";") ? 2 : 1;
  int depth = 0;
  const Token* previous = rest.data();
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const Token& token = rest[i];
    if (depth == 0 && (token.is(";") || &token == body || (token.is("{") && leads_block(*previous))))
      return i + 1;
    depth += opens(token) ? 1 : closes(token) ? -1 : 0;
    if (depth < 0) return i;
    if (!token.is_comment()) previous = &token;
  }
  return rest.size();
}

// How many of the comments that start `run` spell one of `known`; 0 if none do.
std::size_t size_of_known(Tokens run, const std::set<std::string>& known) {
  std::size_t found = 0;
  for (std::size_t size = 1; size <= run.size(); ++size) {
    const std::string form = form_of(run.first(size));
    const auto next = known.lower_bound(form);
    if (run[size - 1].form.empty() && size == 1) break;
    if (next == known.end() || !next->starts_with(form)) break;
    if (*next == form && !run[size - 1].form.empty()) found = size;
  }
  return found;
}

std::size_t size_of_comment(Tokens rest, const std::set<std::string>& known) {
  if (!rest[0].starts_line) return 1;
  const auto comments_from = [&](std::size_t start) {
    constexpr std::size_t kLongestKnown = 64;
    std::size_t end = start;
    while (end < rest.size() && end < start + kLongestKnown && rest[end].is_comment()) ++end;
    return rest.subspan(start, end - start);
  };
  if (const std::size_t size = size_of_known(comments_from(0), known)) return size;
  std::size_t size = 1;
  while (size < rest.size() && rest[size].is_comment() && rest[size].line <= rest[size - 1].line + 1 &&
         size_of_known(comments_from(size), known) == 0)
    ++size;
  return size;
}

// The pairs of a hunk's statements that are most alike in sum, and keep their order.
std::vector<std::pair<std::size_t, std::size_t>> alike_in(const Hunk& hunk, const Statements& base,
                                                          const Statements& other) {
  const std::size_t rows = hunk.end - hunk.begin;
  const std::size_t columns = hunk.new_end - hunk.new_begin;
  if (rows * columns == 0 || rows * columns > kMostComparisons) return {};
  std::vector<Vocabulary> words;
  words.reserve(columns);
  for (std::size_t j = 0; j < columns; ++j) words.emplace_back(other[hunk.new_begin + j].tokens);
  std::vector best(rows + 1, std::vector<double>(columns + 1));
  for (std::size_t i = rows; i-- > 0;) {
    const Statement& old = base[hunk.begin + i];
    const Vocabulary old_words(old.tokens);
    for (std::size_t j = columns; j-- > 0;) {
      const bool are_comments = old.is_comment() && other[hunk.new_begin + j].is_comment();
      const double likeness = are_comments ? kLikenessOfEdited : old_words.likeness(words[j]);
      best[i][j] = std::max({best[i + 1][j], best[i][j + 1],
                             likeness >= kLikenessOfEdited ? likeness + best[i + 1][j + 1] : 0});
    }
  }
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0, j = 0; i < rows && j < columns;) {
    if (best[i][j] == best[i][j + 1]) {
      ++j;
    } else if (best[i][j] == best[i + 1][j]) {
      ++i;
    } else {
      pairs.emplace_back(hunk.begin + i++, hunk.new_begin + j++);
    }
  }
  return pairs;
}

}  // namespace

Statements statements_of(const Declaration& declaration, const Statements& known) {
  std::set<std::string> comments;
  for (const Statement& statement : known) {
    if (statement.is_comment()) comments.insert(statement.form);
  }
  Statements statements;
  const Token* body = declaration.tokens.data() + declaration.body;
  for (Tokens rest = declaration.tokens; !rest.empty();) {
    const std::size_t size = rest[0].is_comment() ? size_of_comment(rest, comments)
                                                  : std::max<std::size_t>(1, size_of_statement(rest, body));
    statements.push_back({rest.first(size), form_of(rest.first(size))});
    rest = rest.subspan(size);
  }
  return statements;
}

std::vector<Change> changes_between(const Statements& base, const Statements& other) {
  std::map<std::string_view, std::size_t> numbers;
  const auto lines_of = [&](const Statements& statements) {
    Lines lines;
    for (const Statement& statement : statements)
      lines.push_back(std::to_string(numbers.emplace(statement.form, numbers.size()).first->second));
    return lines;
  };
  std::vector<Change> changes;
  const Lines base_lines = lines_of(base);
  for (const Hunk& hunk : differences(base_lines, lines_of(other))) {
    std::size_t at = hunk.begin;
    std::size_t new_at = hunk.new_begin;
    const auto reach = [&](std::size_t end, std::size_t new_end) {
      if (at < end || new_at < new_end)
        changes.push_back({at, end, new_at, new_end, at == end && at > hunk.begin});
      at = end;
      new_at = new_end;
    };
    for (const auto& [old, fresh] : alike_in(hunk, base, other)) {
      reach(old, fresh);
      reach(old + 1, fresh + 1);
    }
    reach(hunk.end, hunk.new_end);
  }
  return changes;
}

}  // namespace adtool::merge
