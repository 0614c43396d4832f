#include "divergence.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>
#include <set>
#include <unordered_set>

namespace ad::detail::verify::structure {
namespace {

constexpr int kNone = -1;
constexpr int kMany = -2;
constexpr int kSoon = 8;  // operations

// The tape calls a function's general rule where generated code calls that for one operand.
std::string general_name(std::string name) {
  for (const std::string_view part : {"_left", "_right", "_input"}) {
    if (const std::size_t place = name.find(part); place != std::string::npos) name.erase(place, part.size());
  }
  return name == "chunks_backward" ? "chunk_backward" : name;
}

// One side's operations, by the values that they make.
class Operations {
 public:
  Operations(const Graph& graph, const Side& side, const std::function<Signature(Id)>& signature)
      : graph_(graph), side_(side) {
    for (const Operation& operation : side.trace.operations) {
      const int index = count();
      names_.push_back(general_name(operation.name));
      std::vector<std::uint64_t>& hashes = hashes_.emplace_back();
      for (const Id result : operation.accesses.results) {
        const Signature values = signature(result);
        if (!is_copy(result)) results_.try_emplace(result, Result{index, values});
        hashes.push_back(values.unordered);
      }
      for (const Operation::View& view : operation.views) {
        if (!operation.accesses.results.empty()) break;
        hashes.push_back(signature(view.values).ordered);
        for (const std::int64_t size : view.shape) hashes.back() = mix(hashes.back(), size);
      }
      values_.insert(hashes.begin(), hashes.end());
      const std::uint64_t made = std::accumulate(hashes.begin(), hashes.end(), std::uint64_t{0});
      made_.push_back(made);
      if (const auto [place, is_new] = makers_.try_emplace(made, index); !is_new) place->second = kMany;
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(names_.size()); }
  [[nodiscard]] const Operation& operator[](int index) const { return side_.trace.operations[index]; }
  [[nodiscard]] const std::string& name(int index) const { return names_[index]; }
  // Zero for an operation that only moves handles.
  [[nodiscard]] std::uint64_t made(int index) const { return made_[index]; }
  // The one operation that makes just that, or kNone or kMany.
  [[nodiscard]] int maker_of(std::uint64_t made) const {
    const auto place = makers_.find(made);
    return place == makers_.end() ? kNone : place->second;
  }
  [[nodiscard]] int maker_of_output() const {
    for (const Id output : side_.wrong) {
      if (const auto place = results_.find(output); place != results_.end()) return place->second.operation;
    }
    return kNone;
  }

  // Walks back from the wrong outputs as far as values that the other side has too. So an edit that is right,
  // and has rejoined the reference, is not blamed. After an error, all counts that has not rejoined it.
  [[nodiscard]] int first_unlike(const Operations& other) const {
    std::vector<bool> has_rejoined(graph_.size());
    std::vector<bool> matters(graph_.size());
    // A formula that is spelled out has values that the other side has only inside a kernel.
    std::vector<bool> is_theirs(graph_.size());
    for (const auto& [id, result] : other.results_) is_theirs[id] = true;
    for (const Id output : side_.wrong) matters[output] = true;
    int first = kNone;
    for (auto id = static_cast<Id>(graph_.size()); id-- > 0;) {
      if (const auto place = results_.find(id); place != results_.end()) {
        const Result& result = place->second;
        if (is_theirs[id] || other.values_.contains(result.signature.unordered)) {
          matters[id] = false;
          if (!result.signature.is_uniform) has_rejoined[id] = true;
        } else if (side_.wrong.empty() ? !has_rejoined[id] : matters[id]) {
          first = first == kNone ? result.operation : std::min(first, result.operation);
        }
      }
      for (const Id operand : graph_[id].operands) {
        if (operand == kNoId) continue;
        if (has_rejoined[id]) has_rejoined[operand] = true;
        if (matters[id]) matters[operand] = true;
        if (is_theirs[id]) is_theirs[operand] = true;
      }
    }
    return first;
  }

  // Whether it makes something, and the other side has all of that.
  [[nodiscard]] bool agrees_with(const Operations& other, int index) const {
    return !hashes_[index].empty() && std::ranges::all_of(hashes_[index], [&](std::uint64_t hash) {
      return other.values_.contains(hash);
    });
  }

  // The first view that the other side never takes, of what an operation is the next to read. Or else that
  // operation.
  [[nodiscard]] int odd_view_behind(int reader, const Operations& other) const {
    std::vector<Id> sources = (*this)[reader].accesses.sources;
    int first = reader;
    for (int index = reader; index-- > 0;) {
      const Accesses& between = (*this)[index].accesses;
      std::erase_if(sources, [&](Id source) { return std::ranges::count(between.sources, source) > 0; });
      for (std::size_t i = 0; between.results.empty() && i < hashes_[index].size(); ++i) {
        const bool is_read = std::ranges::count(sources, (*this)[index].views[i].source) > 0;
        if (is_read && !other.values_.contains(hashes_[index][i])) first = index;
      }
    }
    return first;
  }

 private:
  struct Result {
    int operation;
    Signature signature;
  };

  [[nodiscard]] bool is_copy(Id array) const {
    return graph_[array].op == Op::kSymbol || graph_[array].op == Op::kView;
  }

  const Graph& graph_;
  const Side& side_;
  std::vector<std::string> names_;
  std::vector<std::uint64_t> made_;
  std::vector<std::vector<std::uint64_t>> hashes_;  // of each operation's results, or else of its views
  std::unordered_map<Id, Result> results_;
  std::unordered_set<std::uint64_t> values_;
  std::unordered_map<std::uint64_t, int> makers_;
};

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

std::vector<std::string> lines_of(const std::string& file) {
  std::vector<std::string> lines;
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) lines.push_back(without_spaces(line));
  return lines;
}

// Generated code has each statement of the reference as a comment, above the code that reverses it. Of
// several such comments this takes the nearest.
std::optional<SourceLine> comment_on(const SourceLine& statement, const SourceLine& near) {
  const std::vector<std::string> reference = lines_of(statement.file);
  if (statement.line > std::ssize(reference) || reference[statement.line - 1].empty()) return std::nullopt;
  const std::string& text = reference[statement.line - 1];
  std::optional<SourceLine> nearest;
  int number = 0;
  for (const std::string& line : lines_of(near.file)) {
    ++number;
    if (line.size() < 6 || !line.starts_with("//")) continue;
    const std::string comment = line.substr(2);
    if (comment.find(text) == std::string::npos && text.find(comment) == std::string::npos) continue;
    if (!nearest || std::abs(number - near.line) < std::abs(nearest->line - near.line))
      nearest = {near.file, number};
  }
  return nearest;
}

class Search {
 public:
  Search(const Graph& graph, const Side& reference, const Side& implementation,
         const std::function<Signature(Id)>& signature)
      : theirs_(graph, reference, signature),
        ours_(graph, implementation, signature),
        error_(implementation.trace.error),
        lacked_(theirs_.first_unlike(ours_)),
        odd_(ours_.first_unlike(theirs_)) {}

  [[nodiscard]] std::optional<Divergence> run() const {
    if (lacked_ == kNone ||
        (odd_ != kNone && ours_.name(odd_) == theirs_.name(lacked_) && shared_sources() > 1))
      return at_odd_value();
    // Both sides are followed from the last operation that they plainly share.
    int theirs = lacked_;
    const auto is_shared = [&](int index) {
      return theirs_.made(index) != 0 && theirs_.maker_of(theirs_.made(index)) == index &&
             ours_.maker_of(theirs_.made(index)) >= 0;
    };
    while (theirs > 0 && !is_shared(theirs - 1)) --theirs;
    int ours = theirs == 0 ? 0 : ours_.maker_of(theirs_.made(theirs - 1)) + 1;
    if (odd_ != kNone && odd_ < ours) return at_odd_value();

    for (; ours < ours_.count(); ++ours, ++theirs) {
      while (ours + 1 < ours_.count() && ours_.name(ours) == "clone" && theirs_.name(theirs) != "clone")
        ++ours;
      if (error_ && ours + 1 == ours_.count() &&
          (ours_.name(ours) == theirs_.name(theirs) || odd_ == kNone)) {
        return blame(ours, theirs);
      }
      const bool same_name = ours_.name(ours) == theirs_.name(theirs);
      if ((same_name || ours_.made(ours) != 0) && theirs < lacked_ &&
          ours_.made(ours) == theirs_.made(theirs))
        continue;
      if (is_skipped(ours, theirs)) {
        if (replaces_lacked(ours)) return at_odd_value();
        break;
      }
      return (same_name && !is_reordered(ours)) || odd_ == kNone || ours_.made(ours) == 0
                 ? blame(ours, theirs)
                 : at_odd_value();
    }
    return missing(ours, theirs);
  }

 private:
  // Of the first odd operation and the lacked one.
  [[nodiscard]] std::ptrdiff_t shared_sources() const {
    const std::vector<Id>& ours = ours_[odd_].accesses.sources;
    const std::vector<Id>& theirs = theirs_[lacked_].accesses.sources;
    return std::ranges::count_if(std::set(ours.begin(), ours.end()),
                                 [&](Id source) { return std::ranges::count(theirs, source) > 0; });
  }

  [[nodiscard]] bool replaces_lacked(int ours) const {
    return odd_ > ours && odd_ <= ours + kSoon && shared_sources() > 0;
  }

  [[nodiscard]] bool is_due(int ours, int theirs) const {
    for (int i = theirs; i != kNone && i < std::min(theirs + kSoon, theirs_.count()); ++i) {
      if (theirs_.name(i) == ours_.name(ours)) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_reordered(int ours) const {
    return theirs_.maker_of(ours_.made(ours)) != kNone && replaces_lacked(ours);
  }

  // How many names agree from here, up to a few.
  [[nodiscard]] int agreement(int ours, int theirs) const {
    constexpr int kEnough = 12;
    int length = 0;
    for (; length < kEnough; ++length) {
      if (ours + length >= ours_.count() || theirs + length >= theirs_.count()) {
        return ours + length == ours_.count() && theirs + length == theirs_.count() ? kEnough : length;
      }
      if (ours_.name(ours + length) != theirs_.name(theirs + length)) break;
    }
    return length;
  }

  // Whether the implementation has left out the reference's operation, rather than changed it or added one.
  [[nodiscard]] bool is_skipped(int ours, int theirs) const {
    constexpr int kFarthest = 64;
    if (ours_.made(ours) != 0 && theirs_.maker_of(ours_.made(ours)) > theirs) return true;
    if (ours_.name(ours) == theirs_.name(theirs)) return false;
    int if_skipped = 0;
    int if_changed = 0;
    for (int distance = 1; distance <= kFarthest; ++distance) {
      if_skipped = std::max(if_skipped, agreement(ours, theirs + distance));
      if (ours_.made(ours) == 0 && distance > 1) continue;
      if (distance > 8 && if_skipped > 0) continue;
      if_changed =
          std::max({if_changed, agreement(ours + distance, theirs), agreement(ours + distance, theirs + 1)});
    }
    return if_skipped > if_changed;
  }

  [[nodiscard]] std::optional<Divergence> at_odd_value() const {
    const int ours = odd_ != kNone ? odd_ : error_ ? ours_.count() - 1 : ours_.maker_of_output();
    if (ours == kNone) return std::nullopt;
    return blame(ours, lacked_ != kNone ? lacked_ : theirs_.maker_of_output());
  }

  [[nodiscard]] Divergence blame(int ours, int theirs) const {
    const int view = ours_.odd_view_behind(ours, theirs_);
    std::string reason = "it gives values that the reference does not have";
    if (view != ours) {
      reason = "it takes a view that the reference does not have, which " + ours_[ours].name + " then reads";
    } else if (error_ && ours + 1 == ours_.count()) {
      reason = "it fails: " + *error_;
    } else if (ours != odd_) {
      reason = "it does not do what the reference does here, or its result goes elsewhere";
    }
    Divergence divergence = divergence_at(ours_[view], std::move(reason));
    if (theirs != kNone) divergence.reference = source_lines(theirs_[theirs].stack);
    note_progress(divergence, view + 1);
    divergence.is_new_operation = view == odd_ && !is_due(view, theirs);
    return divergence;
  }

  // A line agrees if its last operation does, each time that it runs.
  void note_progress(Divergence& divergence, int count) const {
    std::vector<Stack> stacks(count);
    for (int i = 0; i < count; ++i) stacks[i] = ours_[i].stack;
    const std::vector<std::vector<SourceLine>> lines = source_lines(stacks);
    std::map<SourceLine, bool> agrees;
    bool is_right = false;
    for (int i = count; i-- > 0;) {
      // What only moves handles is judged by the next operation that makes something.
      if (ours_.made(i) != 0) is_right = ours_.agrees_with(theirs_, i);
      if (lines[i].empty() || (i + 1 < count && lines[i + 1] == lines[i])) continue;
      bool& all = agrees.try_emplace(lines[i][0], true).first->second;
      all = all && (is_right || ours_.name(i) == "clone");
    }
    for (const std::vector<SourceLine>& stack : lines) {
      for (const SourceLine& caller : stack) agrees.try_emplace(caller, false);
    }
    for (const auto& [line, does_agree] : agrees)
      (does_agree ? divergence.agreeing : divergence.also_run).push_back(line);
  }

  [[nodiscard]] Divergence missing(int ours, int theirs) const {
    Divergence divergence{.operation = theirs_[theirs].name,
                          .reason = "the reference does this here, and the implementation does not",
                          .reference = source_lines(theirs_[theirs].stack)};
    note_progress(divergence, ours);
    if (ours_.count() > 0) divergence.implementation = source_lines(ours_[std::max(ours - 1, 0)].stack);
    if (divergence.implementation.empty() || divergence.reference.empty()) return divergence;
    const bool is_rule = divergence.operation.ends_with("_backward") || divergence.operation == "accumulate";
    if (const auto comment =
            is_rule ? comment_on(divergence.reference[0], divergence.implementation[0]) : std::nullopt) {
      divergence.implementation = {*comment};
    } else {
      divergence.reason += "; its line is that of the operation before";
    }
    return divergence;
  }

  Operations theirs_, ours_;
  const std::optional<std::string>& error_;
  int lacked_;  // the reference's first operation whose values the implementation does not have
  int odd_;     // and the other way round
};

}  // namespace

Divergence divergence_at(const Operation& operation, std::string reason) {
  return {.operation = operation.name,
          .reason = std::move(reason),
          .implementation = source_lines(operation.stack)};
}

std::optional<Divergence> find_divergence(const Graph& graph, const Side& reference,
                                          const Side& implementation,
                                          const std::function<Signature(Id)>& signature) {
  return Search(graph, reference, implementation, signature).run();
}

}  // namespace ad::detail::verify::structure
