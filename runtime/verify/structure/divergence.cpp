#include "divergence.h"

#include <algorithm>
#include <fstream>
#include <unordered_set>

namespace ad::detail::verify::structure {
namespace {

constexpr int kNone = -1;
constexpr int kMany = -2;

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
  Operations(const Side& side, const std::function<Signature(Id)>& signature) : side_(side) {
    for (const Operation& operation : side.trace.operations) {
      const int index = count();
      names_.push_back(general_name(operation.name));
      std::uint64_t made = 0;
      for (const Id result : operation.accesses.results) {
        const std::uint64_t hash = signature(result).unordered;
        results_.try_emplace(result, Result{index, hash});
        values_.insert(hash);
        made += hash;
      }
      views_.emplace_back();
      for (const Operation::View& view : operation.views) {
        if (!operation.accesses.results.empty()) break;
        std::uint64_t hash = signature(view.values).ordered;
        for (const std::int64_t size : view.shape) hash = mix(hash, size);
        views_.back().push_back(hash);
        values_.insert(hash);
        made += hash;
      }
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
  // and has rejoined the reference, is not blamed.
  [[nodiscard]] int first_unlike(const Operations& other, const Graph& graph) const {
    std::vector<Id> pending = side_.wrong;
    if (pending.empty()) {
      for (const auto& [id, result] : results_) pending.push_back(id);
    }
    int first = count();
    for (std::unordered_set<Id> seen; !pending.empty();) {
      const Id array = pending.back();
      pending.pop_back();
      if (array == kNoId || !seen.insert(array).second) continue;
      if (const auto place = results_.find(array); place != results_.end()) {
        if (other.values_.contains(place->second.hash)) continue;
        first = std::min(first, place->second.operation);
      }
      pending.insert(pending.end(), graph[array].operands.begin(), graph[array].operands.end());
    }
    return first == count() ? kNone : first;
  }

  // The first view, of what an operation reads, that the other side never takes. Or else that operation.
  [[nodiscard]] int odd_view_behind(int reader, const Operations& other) const {
    const std::vector<Id>& sources = (*this)[reader].accesses.sources;
    for (int index = 0; index < reader; ++index) {
      for (std::size_t i = 0; i < views_[index].size(); ++i) {
        if (!other.values_.contains(views_[index][i]) &&
            std::ranges::count(sources, (*this)[index].views[i].source) > 0) {
          return index;
        }
      }
    }
    return reader;
  }

 private:
  struct Result {
    int operation;
    std::uint64_t hash;
  };

  const Side& side_;
  std::vector<std::string> names_;
  std::vector<std::uint64_t> made_;
  std::vector<std::vector<std::uint64_t>> views_;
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
      : theirs_(reference, signature),
        ours_(implementation, signature),
        error_(implementation.trace.error),
        lacked_(theirs_.first_unlike(ours_, graph)),
        odd_(ours_.first_unlike(theirs_, graph)) {}

  [[nodiscard]] std::optional<Divergence> run() const {
    if (lacked_ == kNone) return at_odd_value();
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
      if (error_ && ours + 1 == ours_.count() &&
          (ours_.name(ours) == theirs_.name(theirs) || odd_ == kNone)) {
        return blame(ours, theirs);
      }
      const bool same_name = ours_.name(ours) == theirs_.name(theirs);
      if (same_name && theirs < lacked_ && ours_.made(ours) == theirs_.made(theirs)) continue;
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
  // Whether the first odd operation comes soon, and works on something that the lacked one does.
  [[nodiscard]] bool replaces_lacked(int ours) const {
    constexpr int kSoon = 8;
    return odd_ > ours && odd_ <= ours + kSoon &&
           std::ranges::find_first_of(ours_[odd_].accesses.sources, theirs_[lacked_].accesses.sources) !=
               ours_[odd_].accesses.sources.end();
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
    divergence.is_new_operation =
        view == odd_ && (theirs == kNone || ours_.name(view) != theirs_.name(theirs));
    return divergence;
  }

  [[nodiscard]] Divergence missing(int ours, int theirs) const {
    Divergence divergence{.operation = theirs_[theirs].name,
                          .reason = "the reference does this here, and the implementation does not",
                          .reference = source_lines(theirs_[theirs].stack)};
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
