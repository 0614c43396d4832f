#include "edit/standing.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "adtool/merge/merge.h"
#include "edit/uses.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;
using merge::code_of;
using merge::Declaration;
using merge::Source;
using Edit = Standing::Edit;

std::string label(const Declaration& declaration) {
  if (!declaration.names.empty()) return declaration.name();
  return llvm::StringRef(merge::text_of(declaration.tokens)).ltrim().split('\n').first.str();
}

// The output for a model that cannot be included repeats its declarations, between two pragmas.
std::span<const Declaration> copied_from_model(const Source& source) {
  const std::vector<Declaration>& all = source.declarations();
  const auto is_pragma = [](const char* form) {
    return [=](const Declaration& each) { return each.is_code() && each.tokens[0].is(form); };
  };
  const auto first = llvm::find_if(all, is_pragma("# pragma GCC diagnostic push "));
  const auto end = std::find_if(all.rbegin(), all.rend(), is_pragma("# pragma GCC diagnostic pop ")).base();
  return first < end ? std::span(first, end) : std::span<const Declaration>();
}

bool is_among(const Declaration& declaration, std::span<const Declaration> some) {
  return !some.empty() && &declaration >= some.data() && &declaration <= &some.back();
}

std::vector<merge::Tokens> derived_code(const Source& header, const Source& source) {
  std::vector<merge::Tokens> code;
  for (const Source* file : {&header, &source}) {
    const std::span<const Declaration> copied = copied_from_model(*file);
    for (const Declaration& each : file->declarations()) {
      if (!is_among(each, copied) && each.body < each.tokens.size()) code.push_back(each.tokens);
    }
  }
  return code;
}

// What is the same for both files.
struct Context {
  const Uses& uses;
  std::set<std::string> used;     // by any of the ejected code
  std::set<std::string> changed;  // of those, since the last sync
};

class FileComparison {
 public:
  // In a file that `follows_model`, only what was edited can be stale.
  FileComparison(const Context& context, fs::path path, const std::string& base, const std::string& yours,
                 const Source& fresh, bool follows_model)
      : context_(context),
        path_(std::move(path)),
        conflicts_(merge::find_conflicts(yours)),
        base_(base, path_.string() + ".base"),
        fresh_(fresh),
        copied_(copied_from_model(base_)),
        copied_now_(copied_from_model(fresh_)),
        follows_model_(follows_model) {}

  std::vector<Standing> run() && {
    try {
      compare_with(Source(conflicts_.your_side, path_.string()));
    } catch (const merge::Unbalanced&) {
      if (conflicts_.lines.empty()) throw;
    }
    for (const unsigned line : conflicts_.lines)
      standings_.push_back({path_, line, "", Edit::kNone, "", true});
    std::erase_if(standings_,
                  [](const Standing& each) { return each.edit == Edit::kNone && !each.stops_a_build(); });
    std::ranges::stable_sort(standings_, {}, [](const Standing& each) { return each.line - 1; });
    return std::move(standings_);
  }

 private:
  void compare_with(const Source& yours) {
    const merge::Pairing to_yours = merge::pair_declarations(base_, yours, false);
    const merge::Pairing to_fresh = merge::pair_declarations(base_, fresh_, false);
    const auto at = [](const Source& source, std::optional<std::size_t> i) {
      return i ? &source.declarations()[*i] : nullptr;
    };
    for (const auto [i, old] : llvm::enumerate(base_.declarations())) {
      if (old.is_code()) add_generated(old, at(yours, to_yours.of_base[i]), at(fresh_, to_fresh.of_base[i]));
    }
    for (const auto [i, added] : llvm::enumerate(yours.declarations())) {
      if (added.is_code() && !to_yours.of_other[i]) standings_.push_back(standing_of(added, Edit::kAdded));
    }
    for (const auto [i, added] : llvm::enumerate(fresh_.declarations())) {
      if (!follows_model_ && !to_fresh.of_other[i] && matters(added, copied_now_))
        standings_.push_back({path_, 0, label(added), Edit::kNone, "it is new"});
    }
  }

  [[nodiscard]] bool matters(const Declaration& declaration, std::span<const Declaration> copied) const {
    if (!declaration.is_code() || declaration.is_include()) return false;
    const bool only_declares = declaration.tokens.size() == 3 && !declaration.names.empty();
    if (declaration.names.empty() || !(is_among(declaration, copied) || only_declares)) return true;
    return llvm::any_of(declaration.names,
                        [&](const std::string& name) { return context_.used.contains(name); });
  }

  Standing standing_of(const Declaration& yours, Edit edit) {
    Standing standing{path_, yours.tokens.front().line, label(yours), edit};
    // A conflict over the first line starts on the line above.
    standing.in_conflict = 0 < std::erase_if(conflicts_.lines, [&](unsigned line) {
                             return line + 2 >= standing.line && line <= yours.tokens.back().line;
                           });
    return standing;
  }

  void add_generated(const Declaration& old, const Declaration* yours, const Declaration* fresh) {
    const std::string code = code_of(old.tokens);
    Standing standing{path_, 0, label(old), Edit::kRemoved};
    if (yours != nullptr) {
      const bool has_comments = merge::form_of(yours->tokens) != merge::form_of(old.tokens);
      standing = standing_of(*yours, code_of(yours->tokens) != code ? Edit::kEdited
                                     : has_comments                 ? Edit::kComments
                                                                    : Edit::kNone);
    }
    const bool is_edited = standing.edit >= Edit::kEdited;
    if ((is_edited || !follows_model_) && matters(old, copied_)) {
      if (fresh == nullptr) {
        standing.stale = "it is no longer generated";
      } else if (code_of(fresh->tokens) != code) {
        standing.stale = "the generated version has changed";
      } else if (is_edited && !context_.changed.empty()) {
        standing.stale = changed_use(old);
      }
    }
    standings_.push_back(std::move(standing));
  }

  [[nodiscard]] std::string changed_use(const Declaration& old) const {
    for (const std::string& name : context_.uses.names_used_by({old.tokens})) {
      if (context_.changed.contains(name)) return "it rests on '" + name + "', which has changed";
    }
    return "";
  }

  const Context& context_;
  const fs::path path_;
  merge::Conflicts conflicts_;  // those that no declaration has claimed yet
  const Source base_;
  const Source& fresh_;
  const std::span<const Declaration> copied_, copied_now_;
  const bool follows_model_;
  std::vector<Standing> standings_;
};

}  // namespace

Comparison compare(const Ejected& ejected, const Generated& generated,
                   const std::vector<std::string>& names_ejected, const fs::path& folder,
                   const Names& names) {
  Comparison result{hand_over(generated, names_ejected, names), {}, {}};
  keep_includes(result.fresh.header, ejected.base.header, folder, generated.inputs);
  keep_includes(result.fresh.source, ejected.base.source, folder, generated.inputs);
  if (result.fresh.rest)
    keep_includes(*result.fresh.rest, ejected.base.rest.value_or(""), folder, generated.inputs);
  const Source header(result.fresh.header, names.header);
  const Source source(result.fresh.source, names.source);
  const Uses uses(generated.inputs, result.fresh);
  Context context{uses, uses.names_used_by(derived_code(header, source)), {}};
  result.uses = uses.checksums(context.used);
  for (const auto& [name, sum] : ejected.record.uses) {
    if (const auto now = result.uses.find(name); now != result.uses.end() && now->second != sum)
      context.changed.insert(name);
  }
  result.standings = FileComparison(context, folder / names.header, ejected.base.header, ejected.header,
                                    header, !names_ejected.empty())
                         .run();
  llvm::append_range(result.standings, FileComparison(context, folder / names.source, ejected.base.source,
                                                      ejected.source, source, false)
                                           .run());
  return result;
}

std::string describe(const Standing& standing, const std::string& prefix) {
  constexpr std::array kEdits{"", "has your comments", "is edited", "is added", "is removed"};
  std::vector<std::string> facts;
  if (standing.edit != Edit::kNone) facts.emplace_back(kEdits.at(static_cast<std::size_t>(standing.edit)));
  if (standing.in_conflict) facts.emplace_back("is in conflict");
  if (!standing.stale.empty()) facts.push_back("is stale: " + standing.stale);
  return standing.file.string() + (standing.line > 0 ? ':' + std::to_string(standing.line) : "") + ": " +
         prefix + (standing.name.empty() ? "this" : '\'' + standing.name + '\'') + ' ' +
         llvm::join(facts, ", and ") + '\n';
}

bool differs_in_code(const std::string& first, const std::string& second) {
  const auto code = [](const std::string& text) {
    const std::string lines = merge::plain(text);
    std::vector<merge::Token> tokens = merge::tokenize(lines);
    std::erase_if(tokens, [](const merge::Token& token) { return token.form.starts_with("# include "); });
    return code_of(tokens);
  };
  return code(first) != code(second);
}

}  // namespace adtool::edit
