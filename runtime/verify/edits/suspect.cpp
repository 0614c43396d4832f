#include "suspect.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <queue>
#include <set>
#include <sstream>

#include "changes.h"

namespace ad::detail::verify::edits {
namespace {

constexpr double kFar = 100;

// All the implementation's statements, joined by the names that they share.
class Code {
 public:
  void read(const std::string& file, const std::string* generated) {
    if (std::ranges::count(files_, file) > 0) return;
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    const std::vector<Statement> statements = statements_of(text.str());
    std::vector<std::string> lines;
    std::istringstream rest(text.str());
    for (std::string line; std::getline(rest, line);)
      lines.push_back(line.erase(0, line.find_first_not_of(" \t\r")));
    const int first = static_cast<int>(statements_.size());
    for (Change change : generated != nullptr ? changes_between(statements_of(*generated), statements)
                                              : std::vector<Change>()) {
      if (change.line > statements[change.statement].last_line)
        change.line = orphaned_comment(lines, change.line);
      change.statement += first;
      changes_.push_back(std::move(change));
    }
    for (Statement statement : statements) {
      if (statement.parent >= 0) statement.parent += first;
      if (runs_operations(statement)) working_lines_.insert({file, statement.first_line});
      for (const std::string& name : names_in(statement))
        users_[name].push_back(static_cast<int>(statements_.size()));
      statements_.push_back(std::move(statement));
      files_.push_back(file);
    }
  }

  [[nodiscard]] std::optional<SourceLine> likely_edit(const Divergence& divergence) const {
    const int origin = statement_at(divergence.implementation[0]);
    const std::vector<double> distances = distances_from(divergence.implementation);
    std::optional<SourceLine> best;
    double best_cost = std::numeric_limits<double>::infinity();
    for (const Change& change : changes_) {
      const Statement& statement = statements_[change.statement];
      double distance = distances[change.statement];
      for (const std::string& name : change.lost) {
        const auto users = users_.find(scoped(statement, name));
        if (users == users_.end()) continue;
        for (const int user : users->second) distance = std::min(distance, distances[user] + 0.5);
      }
      const bool is_plain = divergence.is_new_operation && change.statement == origin && !is_gone(change);
      const double cost = is_plain ? -1 : distance + doubt(change, divergence);
      if (cost >= best_cost) continue;
      best_cost = cost;
      best = {files_[change.statement], change.line};
    }
    return best;
  }

 private:
  [[nodiscard]] bool is_gone(const Change& change) const {
    return change.line > statements_[change.statement].last_line;
  }

  // How much speaks against a change being the cause, in steps from one statement to the next.
  [[nodiscard]] double doubt(const Change& change, const Divergence& divergence) const {
    if (is_gone(change)) return 0;
    const Statement& statement = statements_[change.statement];
    const auto is_among = [&](const std::vector<SourceLine>& lines) {
      return std::ranges::any_of(lines, [&](const SourceLine& line) {
        return line.line >= statement.first_line && line.line <= statement.last_line &&
               line.file == files_[change.statement];
      });
    };
    const double by_kind = std::array{0.0, 1.5, 2.5}[static_cast<std::size_t>(change.kind)];
    if (is_among(divergence.also_run)) return by_kind;
    // Right values may still go to the wrong place.
    if (is_among(divergence.agreeing))
      return std::array{1.0, 4.0, 10.0}[static_cast<std::size_t>(change.kind)];
    // It has not run yet, or has had nothing to do.
    return by_kind +
           (working_lines_.contains({files_[change.statement], statement.first_line}) && change.lost.empty()
                ? 4
                : 0);
  }

  // As far as its text tells.
  static bool runs_operations(const Statement& statement) {
    for (std::size_t i = 0; i + 1 < statement.tokens.size(); ++i) {
      const std::string& name = statement.tokens[i];
      if (statement.tokens[0] == "for" || statement.tokens[0] == "if") break;
      if (name == "+" || name == "-" || name == "*" || name == "/") return true;
      if (statement.tokens[i + 1] == "(" && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
          name.find('.') == std::string::npos && name != "ad::take" && !name.starts_with("std::")) {
        return true;
      }
    }
    return false;
  }

  // A comment with no code under it, in the gap where a statement was.
  static int orphaned_comment(const std::vector<std::string>& lines, int gap) {
    const auto text = [&](int line) { return line <= std::ssize(lines) ? lines[line - 1] : "}"; };
    for (int line = gap; text(line).empty() || text(line).starts_with("//"); ++line) {
      if (!text(line).empty() && (text(line + 1).empty() || text(line + 1).starts_with('}'))) return line;
    }
    return gap;
  }

  // A field is the same in a function's two passes.
  static std::string scoped(const Statement& statement, const std::string& name) {
    const std::string& function = statement.function;
    return (name.find('.') == std::string::npos ? function : function.substr(0, function.rfind('_'))) + ' ' +
           name;
  }

  // A function's name joins its calls, its head and its returns.
  static std::set<std::string> names_in(const Statement& statement) {
    std::set<std::string> names;
    for (const std::string& name : statement.variables()) names.insert(scoped(statement, name));
    for (std::size_t i = 0; i + 1 < statement.tokens.size(); ++i) {
      if (statement.tokens[i + 1] == "(") names.insert(statement.tokens[i]);
    }
    if (!statement.tokens.empty() && statement.tokens[0] == "return") names.insert(statement.function);
    return names;
  }

  // The one on that line, or else the next.
  [[nodiscard]] int statement_at(const SourceLine& place) const {
    int found = -1;
    for (int i = 0; i < std::ssize(statements_); ++i) {
      if (files_[i] != place.file || statements_[i].last_line < place.line) continue;
      if (found < 0 || (statements_[i].first_line <= place.line &&
                        statements_[i].tokens.size() > statements_[found].tokens.size()))
        found = i;
    }
    return found;
  }

  [[nodiscard]] std::vector<double> distances_from(const std::vector<SourceLine>& stack) const {
    std::set<std::string> functions;
    for (const Statement& statement : statements_) functions.insert(statement.function);
    std::vector<double> distances(statements_.size(), kFar);
    std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> pending;
    const auto reach = [&](int statement, double distance) {
      if (statement >= 0 && distance < distances[statement])
        pending.emplace(distances[statement] = distance, statement);
    };
    for (std::size_t i = 0; i < stack.size(); ++i)
      reach(statement_at(stack[i]), 0.5 * static_cast<double>(i));
    while (!pending.empty()) {
      const auto [distance, from] = pending.top();
      pending.pop();
      if (distance > distances[from]) continue;
      reach(statements_[from].parent, distance + 1);
      for (const std::string& name : names_in(statements_[from])) {
        if (name.find(' ') == std::string::npos && !functions.contains(name)) continue;
        for (const int to : users_.at(name)) {
          // A cause comes before its effect, but for loops.
          const bool is_later = to > from && statements_[to].function == statements_[from].function;
          reach(to, distance + (is_later ? 2.5 : 1));
        }
      }
    }
    return distances;
  }

  std::vector<Statement> statements_;
  std::vector<std::string> files_;  // of each statement
  std::set<SourceLine> working_lines_;
  std::vector<Change> changes_;
  std::map<std::string, std::vector<int>> users_;
};

}  // namespace

std::optional<SourceLine> likely_edit(const Divergence& divergence, const std::string& generated,
                                      const std::vector<std::string>& files) {
  if (divergence.implementation.empty()) return std::nullopt;
  Code code;
  for (const std::string& file : files) code.read(file, &generated);
  for (const SourceLine& line : divergence.implementation) code.read(line.file, nullptr);
  return code.likely_edit(divergence);
}

}  // namespace ad::detail::verify::edits
