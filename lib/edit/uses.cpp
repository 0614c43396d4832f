#include "edit/uses.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "edit/disk.h"

namespace adtool::edit {
namespace {

using merge::Declaration;
using merge::Token;

void add_mentions(merge::Tokens tokens, std::set<std::string>& names) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind == Token::Kind::kDirective) {
      for (const llvm::StringRef word : llvm::split(tokens[i].form, ' ')) names.insert(word.str());
    }
    const bool is_member = i > 0 && (tokens[i - 1].is(".") || tokens[i - 1].is("->"));
    const bool is_called = i + 1 < tokens.size() && (tokens[i + 1].is("(") || tokens[i + 1].is("<"));
    if (tokens[i].kind == Token::Kind::kWord && (!is_member || is_called)) names.insert(tokens[i].form);
  }
}

// The directives that decide whether a place in a file is compiled.
class Conditions {
 public:
  void pass(const Declaration& declaration) {
    if (declaration.kind != Declaration::Kind::kDirective) return;
    const std::string& form = declaration.tokens[0].form;
    if (form.starts_with("# if")) starts_.push_back(directives.size());
    if (form.starts_with("# if") || form.starts_with("# el")) directives.push_back(declaration.tokens);
    if (form.starts_with("# endif") && !starts_.empty()) {
      directives.resize(starts_.back());
      starts_.pop_back();
    }
  }

  std::vector<merge::Tokens> directives;

 private:
  std::vector<std::size_t> starts_;
};

}  // namespace

Uses::Uses(const std::vector<frontend::Input>& inputs, const Handover& handover) {
  std::set<std::filesystem::path> files;
  for (const frontend::Input& input : inputs) {
    if (!input.is_system) files.insert(std::filesystem::weakly_canonical(input.path));
  }
  for (const std::filesystem::path& file : files) add_model_file(file);

  const auto add_generated = [&](const std::string& text, bool is_rest) {
    const merge::Source source(text, "the generated code");
    for (const Declaration& each : source.declarations()) {
      for (const std::string& name : each.names)
        add(name, each.tokens, is_rest && each.kind == Declaration::Kind::kFunction);
    }
  };
  add_generated(handover.header, false);
  add_generated(handover.source, false);
  if (handover.rest) add_generated(*handover.rest, true);
}

void Uses::add(const std::string& name, merge::Tokens tokens, bool is_summed) {
  Node& node = nodes_[name];
  add_mentions(tokens, node.mentions);
  if (is_summed) node.sum += llvm::xxh3_64bits(merge::code_of(tokens));
}

void Uses::add_model_file(const std::filesystem::path& file) {
  const std::string text = merge::plain(read_file(file).value_or(""));
  try {
    const merge::Source source(text, file.string());
    Conditions conditions;
    for (const Declaration& each : source.declarations()) {
      conditions.pass(each);
      for (std::string name : each.names) {
        // Code uses an operator without naming it.
        if (name == "operator") always_used_.insert(name = "the operators of " + file.filename().string());
        add(name, each.tokens, true);
        for (const merge::Tokens directive : conditions.directives) add(name, directive, true);
      }
    }
  } catch (const merge::Unbalanced&) {
    add(*always_used_.insert(file.filename().string()).first, merge::tokenize(text), true);
  }
}

std::set<std::string> Uses::names_used_by(const std::vector<merge::Tokens>& code) const {
  std::set<std::string> mentions = always_used_;
  for (const merge::Tokens tokens : code) add_mentions(tokens, mentions);
  std::set<std::string> used;
  for (std::vector<std::string> pending(mentions.begin(), mentions.end()); !pending.empty();) {
    const auto node = nodes_.find(pending.back());
    pending.pop_back();
    if (node != nodes_.end() && used.insert(node->first).second)
      pending.insert(pending.end(), node->second.mentions.begin(), node->second.mentions.end());
  }
  return used;
}

Checksums Uses::checksums(const std::set<std::string>& names) const {
  Checksums sums;
  for (const std::string& name : names) {
    if (const std::uint64_t sum = nodes_.at(name).sum)
      sums[name] = llvm::utohexstr(sum, /*LowerCase=*/true, 16);
  }
  return sums;
}

}  // namespace adtool::edit
