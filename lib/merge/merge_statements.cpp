// Git's merge works on lines, and calls changes to neighbouring lines a conflict. So it is given a line for
// each statement, which hides the layout, and around each of the base's statements some lines that neither
// side changes, which keep neighbours apart.
#include "merge/merge_statements.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <map>
#include <set>

#include "merge/lines.h"
#include "merge/statements.h"

namespace adtool::merge {
namespace {

using Run = std::vector<const Statement*>;

// What a version has at one statement of the base: additions in three places before it, and then the
// statement. The middle place is the generator's, so both sides can add between the same two statements.
enum Place : std::uint8_t { kAfterPrevious, kBetween, kBefore, kItself, kPlaces };

struct Slot {
  std::array<Run, kPlaces> runs;
  bool is_absorbed = false;  // into an earlier slot's statements, which replace several
};

// One more than the base has statements.
using Slots = std::vector<Slot>;

Slots slots_of(const Statements& base, const Statements& version, bool is_yours) {
  Slots slots(base.size() + 1);
  std::size_t at = 0;
  std::size_t new_at = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; at < end; ++at) slots[at].runs[kItself] = {&version[new_at++]};
  };
  for (const Change& change : changes_between(base, version)) {
    keep_until(change.begin);
    const bool is_one_for_one = !is_yours && change.end - change.begin == change.new_end - change.new_begin;
    if (is_one_for_one) continue;
    std::array<Run, kPlaces>& runs = slots[at].runs;
    for (; new_at < change.new_end; ++new_at) {
      const Statement& statement = version[new_at];
      const bool trails =
          statement.is_comment() && !statement.tokens[0].starts_line && new_at == change.new_begin;
      const Place addition = !is_yours ? kBetween : change.continues ? kAfterPrevious : kBefore;
      runs[is_yours && trails          ? kAfterPrevious
           : change.begin < change.end ? kItself
                                       : addition]
          .push_back(&statement);
    }
    // What the generator adds among statements that were replaced together has no place, and is a conflict.
    const bool absorbs = is_yours && !runs[kItself].empty();
    for (; at < change.end; ++at) slots[at].is_absorbed = absorbs && at > change.begin;
  }
  keep_until(base.size());
  return slots;
}

// Where both sides add the same statement, it must not be there twice: git is left to compare them.
void join_same_additions(Slot& yours, const Slot& generated) {
  std::set<std::string_view> forms;
  for (const Statement* statement : generated.runs[kBetween]) {
    if (!statement->is_comment() && !statement->tokens[0].is("}")) forms.insert(statement->form);
  }
  for (const Place place : {kAfterPrevious, kBefore}) {
    if (llvm::any_of(yours.runs[place], [&](const Statement* each) { return forms.contains(each->form); }))
      llvm::append_range(yours.runs[kBetween], std::exchange(yours.runs[place], {}));
  }
}

class Encoding {
 public:
  // For the base, then the generated version, then yours. Your layout wins where it is not the base's.
  Lines lines_of(const Slots& slots) {
    Lines lines;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      for (std::size_t place = 0; place < kPlaces && !slots[i].is_absorbed; ++place) {
        const std::string fence = std::to_string(i * kPlaces + place);
        lines.push_back(fence);
        for (const auto [position, statement] : llvm::enumerate(slots[i].runs[place])) {
          const std::size_t form = forms_.emplace(statement->form, forms_.size()).first->second;
          lines.push_back(fence + ' ' + std::to_string(position) + ' ' + std::to_string(form));
          Meaning& meaning = meanings_.emplace(lines.back(), Meaning{statement, statement}).first->second;
          if (text_of(statement->tokens) != text_of(meaning.first->tokens)) meaning.chosen = statement;
        }
      }
    }
    return lines;
  }

  [[nodiscard]] Run statements_in(const Lines& lines) const {
    Run run;
    for (const std::string& line : lines) {
      if (const auto found = meanings_.find(line); found != meanings_.end())
        run.push_back(found->second.chosen);
    }
    return run;
  }

 private:
  struct Meaning {
    const Statement *first, *chosen;
  };

  std::map<std::string_view, std::size_t> forms_;
  std::map<std::string, Meaning> meanings_;
};

Passage passage_of(const Run& run) {
  Passage passage;
  for (const Statement* statement : run) passage += Passage(statement->tokens);
  return passage;
}

Passage resolve(const std::vector<Region>& regions, const Encoding& encoding) {
  Passage merged;
  Run your_side;
  Run other_side;
  const auto add = [&](const Run& run) {
    if (!your_side.empty() || !other_side.empty())
      merged += conflict(passage_of(std::exchange(your_side, {})), passage_of(std::exchange(other_side, {})));
    merged += passage_of(run);
  };
  const auto is_comment = [](const Statement* statement) { return statement->is_comment(); };
  for (const Region& region : regions) {
    Run yours = encoding.statements_in(region.yours);
    const Run generated = encoding.statements_in(region.generated);
    if (region.is_conflict && !(llvm::all_of(yours, is_comment) && llvm::all_of(generated, is_comment))) {
      llvm::append_range(your_side, yours);
      llvm::append_range(other_side, generated);
    } else if (!yours.empty()) {
      // Comments cannot clash: both stay.
      llvm::append_range(yours, generated);
      add(yours);
    }
  }
  add({});
  return merged;
}

}  // namespace

Passage merge_statements(const Declaration& base, const Declaration& yours, const Declaration& generated) {
  if (text_of(yours.tokens) == text_of(base.tokens)) return Passage(generated.tokens);
  if (form_of(generated.tokens) == form_of(base.tokens)) return Passage(yours.tokens);

  const Statements old = statements_of(base);
  const Statements your_statements = statements_of(yours, old);
  const Statements new_statements = statements_of(generated, old);
  Slots your_slots = slots_of(old, your_statements, true);
  const Slots new_slots = slots_of(old, new_statements, false);
  for (std::size_t i = 0; i < your_slots.size(); ++i) join_same_additions(your_slots[i], new_slots[i]);

  Encoding encoding;
  const Lines old_lines = encoding.lines_of(slots_of(old, old, false));
  const Lines new_lines = encoding.lines_of(new_slots);
  const Lines your_lines = encoding.lines_of(your_slots);
  return resolve(merge_lines(old_lines, your_lines, new_lines), encoding);
}

}  // namespace adtool::merge
