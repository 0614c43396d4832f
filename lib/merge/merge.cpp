// Your file gives the order. What the generator adds or moves goes after the declaration that it follows
// there, and so still after all that it needs.
#include "adtool/merge/merge.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>

#include "merge/lines.h"
#include "merge/merge_statements.h"
#include "merge/writer.h"

namespace adtool::merge {
namespace {

using Kind = Declaration::Kind;

// For each declaration of the base, whether the other version has it in the base's order.
std::vector<bool> keeps_order(const Pairing& pairing) {
  Lines before;
  Lines after;
  for (std::size_t i = 0; i < pairing.of_base.size(); ++i) before.push_back(std::to_string(i));
  for (const std::optional<std::size_t>& old : pairing.of_other) {
    if (old) after.push_back(std::to_string(*old));
  }
  std::vector<bool> keeps(before.size(), true);
  for (const Hunk& hunk : differences(before, after))
    std::fill(keeps.begin() + hunk.begin, keeps.begin() + hunk.end, false);
  return keeps;
}

std::string openings(const Declaration& declaration) {
  std::string code;
  for (const Scope* scope : declaration.scopes) code += code_of(scope->opening);
  return code;
}

// What two declarations share if one file cannot hold both.
std::string head_of(const Declaration& declaration) {
  return declaration.scope_name() + ' ' + form_of(declaration.tokens.first(declaration.body));
}

class FileMerge {
 public:
  FileMerge(const Source& base, const Source& yours, const Source& generated)
      : base_(base.declarations()),
        yours_(yours.declarations()),
        generated_(generated.declarations()),
        to_yours_(pair_declarations(base, yours, false)),
        to_generated_(pair_declarations(base, generated, true)),
        in_your_order_(keeps_order(to_yours_)),
        in_generated_order_(keeps_order(to_generated_)),
        kept_(yours_.size()),
        placed_(yours_.size() + 1) {}

  std::string run() && {
    for (std::size_t i = 0; i < yours_.size(); ++i) keep(i);
    for (std::size_t i = 0; i < generated_.size(); ++i) place(i);
    FileWriter writer;
    const auto write = [&](const Item& item) {
      writer.add(item.passage, *item.scopes, item.is_in_your_scopes);
    };
    for (std::size_t i = 0; i < placed_.size(); ++i) {
      std::ranges::for_each(placed_[i], write);
      if (i < kept_.size() && kept_[i]) write(*kept_[i]);
    }
    return std::move(writer).finish();
  }

 private:
  struct Item {
    Passage passage;
    const std::vector<const Scope*>* scopes;
    bool is_in_your_scopes;
  };

  [[nodiscard]] bool is_added(std::size_t yours) const { return !to_yours_.of_other[yours]; }

  void keep(std::size_t i) {
    const Declaration& yours = yours_[i];
    Passage passage(yours.tokens);
    if (is_added(i)) {
      if (yours.is_code()) added_.emplace(head_of(yours), i);
    } else if (const std::size_t old = *to_yours_.of_other[i]; to_generated_.of_base[old]) {
      passage = merge_statements(base_[old], yours, generated_[*to_generated_.of_base[old]]);
    } else if (form_of(yours.tokens) != form_of(base_[old].tokens)) {
      passage = conflict(passage, {});
    } else {
      return;
    }
    kept_[i] = {std::move(passage), &yours.scopes, true};
  }

  void place(std::size_t i) {
    const Declaration& generated = generated_[i];
    const std::optional<std::size_t> old = to_generated_.of_other[i];
    if (!old) return add(generated);
    const std::optional<std::size_t> yours = to_yours_.of_base[*old];
    if (!yours) {
      if (code_of(generated.tokens) != code_of(base_[*old].tokens))
        put(conflict({}, Passage(generated.tokens)), generated);
    } else if (!in_generated_order_[*old] || openings(generated) != openings(base_[*old])) {
      move(*yours, generated);
    } else if (in_your_order_[*old]) {
      advance_past(*yours);
    }
  }

  void add(const Declaration& generated) {
    const auto same = added_.find(head_of(generated));
    if (same == added_.end() || !kept_[same->second]) return put(Passage(generated.tokens), generated);
    Passage& passage = kept_[same->second]->passage;
    if (code_of(yours_[same->second].tokens) != code_of(generated.tokens))
      passage = conflict(passage, Passage(generated.tokens));
    added_.erase(same);
  }

  void put(Passage passage, const Declaration& generated) {
    placed_[cursor_].push_back({std::move(passage), &generated.scopes, false});
  }

  // The comments above it come along, and so do the helpers if it would otherwise lose them.
  void move(std::size_t yours, const Declaration& generated) {
    const auto leads = [&](std::size_t i) {
      const Declaration& each = yours_[i];
      return is_added(i) && kept_[i] && each.scopes == yours_[yours].scopes &&
             (each.kind == Kind::kComment ? each.tokens[0].starts_line
                                          : each.kind != Kind::kDirective && yours >= cursor_);
    };
    std::size_t first = yours;
    while (first > 0 && leads(first - 1)) --first;
    for (std::size_t i = first; i <= yours; ++i)
      put(std::exchange(kept_[i], std::nullopt)->passage, generated);
  }

  void advance_past(std::size_t yours) {
    const auto belongs_to_previous = [&](const Declaration& each) {
      return each.is_include() || (each.kind == Kind::kComment && !each.tokens[0].starts_line) ||
             (each.kind == Kind::kDirective && each.tokens[0].is("# endif "));
    };
    cursor_ = std::max(cursor_, yours + 1);
    while (cursor_ < yours_.size() && is_added(cursor_) && belongs_to_previous(yours_[cursor_])) ++cursor_;
  }

  const std::vector<Declaration>&base_, &yours_, &generated_;
  const Pairing to_yours_, to_generated_;
  const std::vector<bool> in_your_order_, in_generated_order_;
  std::vector<std::optional<Item>> kept_;  // for each of your declarations
  std::vector<std::vector<Item>> placed_;  // before each of them, and at the end
  std::map<std::string, std::size_t> added_;
  std::size_t cursor_ = 0;
};

}  // namespace

std::string merge(const Source& base, const Source& yours, const Source& generated) {
  if (yours.text() == base.text()) return generated.text();
  if (form_of(generated.tokens()) == form_of(base.tokens())) return yours.text();
  return FileMerge(base, yours, generated).run();
}

}  // namespace adtool::merge
