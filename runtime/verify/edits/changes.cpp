#include "changes.h"

#include <algorithm>
#include <map>
#include <set>

namespace ad::detail::verify::edits {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kMostPairs = std::size_t{1} << 22;

Words without_moves(Words tokens) {
  std::erase_if(tokens, [](const std::string& token) {
    return token == "(" || token == ")" || token == "ad::take" || token == "take" || token == "std::move";
  });
  return tokens;
}

bool is_within(const Words& part, const Words& whole) {
  auto next = part.begin();
  for (const std::string& word : whole) {
    if (next != part.end() && *next == word) ++next;
  }
  return next == part.end();
}

// The statements of one function in one version.
struct Version {
  Version(const std::vector<Statement>& all, const std::vector<int>& places) : places(places) {
    for (const int place : places) statements.push_back(all[place]);
  }

  // In the order of their first use.
  [[nodiscard]] Words names_not_in(const Version& other) const {
    std::set<std::string> seen;
    for (const Statement& statement : other.statements)
      seen.insert(statement.tokens.begin(), statement.tokens.end());
    Words names;
    for (const Statement& statement : statements) {
      for (const std::string& name : statement.variables()) {
        if (name.find('.') == std::string::npos && seen.insert(name).second) names.push_back(name);
      }
    }
    return names;
  }

  std::vector<int> places;
  std::vector<Statement> statements;
};

void follow_renames(Version& old, const Version& edited) {
  const Words gone = old.names_not_in(edited);
  const Words added = edited.names_not_in(old);
  if (gone.size() != added.size()) return;
  for (Statement& statement : old.statements) {
    for (std::string& token : statement.tokens) {
      const auto name = std::ranges::find(gone, token);
      if (name != gone.end()) token = added[name - gone.begin()];
    }
  }
}

// From 0 to 1.
double likeness(const std::set<std::string>& a, const std::set<std::string>& b) {
  const auto shared = static_cast<double>(
      std::ranges::count_if(a, [&](const std::string& word) { return b.contains(word); }));
  return (shared + 0.1) / (static_cast<double>(a.size() + b.size()) - shared + 0.1);
}

// For each old statement the edited one that took its place, or -1. The pairs keep their order.
std::vector<int> partners(const Version& old, const Version& edited) {
  const std::size_t rows = old.statements.size();
  const std::size_t columns = edited.statements.size();
  const auto words_of = [](const Version& version) {
    std::vector<std::set<std::string>> words;
    for (const Statement& statement : version.statements) {
      const Words tokens = without_moves(statement.tokens);
      words.emplace_back(tokens.begin(), tokens.end());
    }
    return words;
  };
  const auto theirs = words_of(old);
  const auto ours = words_of(edited);
  std::vector best(rows + 1, std::vector<double>(columns + 1));
  for (std::size_t i = rows; i-- > 0;) {
    for (std::size_t j = columns; j-- > 0;) {
      best[i][j] =
          std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(theirs[i], ours[j])});
    }
  }
  std::vector<int> partner(rows, -1);
  for (std::size_t i = 0, j = 0; i < rows && j < columns;) {
    if (best[i][j] == best[i][j + 1]) {
      ++j;
    } else if (best[i][j] == best[i + 1][j]) {
      ++i;
    } else {
      partner[i++] = static_cast<int>(j++);
    }
  }
  return partner;
}

// `before` is null for a new statement. `after` holds the variables of all that stands in the old one's
// place.
Change change_of(const Statement* before, const Statement& now, const std::set<std::string>& after,
                 int place) {
  Change change{Change::Kind::kOtherUse, place, now.first_line};
  if (before == nullptr) return change;
  const Words old_names = before->variables();
  for (const std::string& name : old_names) {
    const auto field = after.lower_bound(name + '.');
    if (!after.contains(name) && (field == after.end() || !field->starts_with(name + '.')))
      change.lost.push_back(name);
  }
  if (!change.lost.empty()) {
    change.kind = Change::Kind::kOtherVariables;
  } else if (old_names == now.variables() &&
             is_within(without_moves(before->tokens), without_moves(now.tokens))) {
    change.kind = Change::Kind::kWrapped;
  }
  return change;
}

void compare(Version old, const Version& edited, std::vector<Change>& changes) {
  follow_renames(old, edited);
  const std::vector<int> partner = partners(old, edited);
  std::vector<const Statement*> before(edited.statements.size());
  int previous = 0;
  for (std::size_t i = 0; i < partner.size(); ++i) {
    if (partner[i] >= 0) {
      before[previous = partner[i]] = &old.statements[i];
    } else if (std::ranges::count(edited.statements, old.statements[i].tokens, &Statement::tokens) == 0) {
      changes.push_back({Change::Kind::kOtherVariables, edited.places[previous],
                         edited.statements[previous].last_line + 1, old.statements[i].variables()});
    }
  }
  for (std::size_t j = 0; j < before.size(); ++j) {
    const Statement& now = edited.statements[j];
    if (before[j] != nullptr && without_moves(before[j]->tokens) == without_moves(now.tokens) &&
        before[j]->tokens.size() >= now.tokens.size()) {
      continue;
    }
    // One statement may have become several.
    std::size_t first = j;
    std::size_t end = j + 1;
    while (before[j] != nullptr && first > 0 && before[first - 1] == nullptr) --first;
    while (before[j] != nullptr && end < before.size() && before[end] == nullptr) ++end;
    std::set<std::string> after;
    for (std::size_t k = first; k < end; ++k) {
      for (std::string& name : edited.statements[k].variables()) after.insert(std::move(name));
    }
    changes.push_back(change_of(before[j], now, after, edited.places[j]));
    const auto is_same = [&](const Statement& other) {
      return without_moves(other.tokens) == without_moves(now.tokens);
    };
    if (std::ranges::count_if(edited.statements, is_same) >
        std::max<std::ptrdiff_t>(1, std::ranges::count_if(old.statements, is_same))) {
      changes.back().kind = Change::Kind::kOtherVariables;
    }
  }
}

std::map<std::string, std::vector<int>> by_function(const std::vector<Statement>& statements) {
  std::map<std::string, std::vector<int>> places;
  for (std::size_t i = 0; i < statements.size(); ++i)
    places[statements[i].function].push_back(static_cast<int>(i));
  return places;
}

}  // namespace

std::vector<Change> changes_between(const std::vector<Statement>& generated,
                                    const std::vector<Statement>& edited) {
  std::vector<Change> changes;
  std::map<std::string, std::vector<int>> originals = by_function(generated);
  for (const auto& [function, places] : by_function(edited)) {
    if (places.size() * originals[function].size() > kMostPairs) continue;
    compare({generated, originals[function]}, {edited, places}, changes);
  }
  return changes;
}

}  // namespace ad::detail::verify::edits
