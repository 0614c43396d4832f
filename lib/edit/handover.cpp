#include "edit/handover.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <set>

#include "adtool/merge/merge.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;
using merge::Declaration;
using Text = std::optional<std::string>;

bool is_called(std::string qualified, const std::string& name) {
  const std::string_view hidden = "(anonymous namespace)::";
  if (const std::size_t at = qualified.find(hidden); at != std::string::npos)
    qualified.erase(at, hidden.size());
  return ("::" + qualified).ends_with(name.starts_with("::") ? name : "::" + name) &&
         (!name.starts_with("::") || qualified.size() + 2 == name.size());
}

std::set<std::string> functions_named(const Generated& generated, const std::vector<std::string>& names) {
  std::set<std::string> found;
  for (const GeneratedFunction& function : generated.functions) {
    if (llvm::any_of(names, [&](const std::string& name) {
          return is_called(function.name, name) || is_called(function.original, name);
        }))
      found.insert(function.name);
  }
  return found;
}

bool defines_one_of(const Declaration& declaration, const std::set<std::string>& functions) {
  const std::string scope = declaration.scope_name();
  return declaration.kind == Declaration::Kind::kFunction &&
         functions.contains((scope.empty() ? "" : scope + "::") + declaration.name());
}

std::string text_of(const Declaration& declaration) {
  return std::string(merge::text_of(declaration.tokens));
}

bool is_directive(const Declaration& declaration, std::string_view start) {
  return declaration.kind == Declaration::Kind::kDirective && declaration.tokens[0].form.starts_with(start);
}

// The output for a header whose functions are not inline asks whether it is the file being compiled.
Text one_include_deeper(const Declaration& declaration) {
  std::string text = text_of(declaration);
  if (is_directive(declaration, "# if __INCLUDE_LEVEL__ == ")) ++text.back();
  return text;
}

std::string unless_built(const std::string& built, const std::string& text) {
  return "\n// A build has its own copy of this file, which follows the model without a sync.\n"
         "#if __has_include(<" +
         built + ">) && !defined(" + kIgnoreBuilt + ")\n#include <" + built + ">\n#else\n" + text +
         "\n#endif  // Add nothing below this line.\n";
}

// What an `#include "..."` names; empty for anything else.
std::string quoted_in(const Declaration& declaration) {
  if (!is_directive(declaration, "# include \"")) return "";
  return llvm::StringRef(declaration.tokens[0].form).split('"').second.split('"').first.str();
}

}  // namespace

bool has_function(const Generated& generated, const std::string& name) {
  return !functions_named(generated, {name}).empty();
}

bool has_function_in_source(const Generated& generated, const std::string& name) {
  const std::set<std::string> functions = functions_named(generated, {name});
  const merge::Source source(generated.source, generated.source_name);
  return llvm::any_of(source.declarations(),
                      [&](const Declaration& each) { return defines_one_of(each, functions); });
}

Handover hand_over(const Generated& generated, const std::vector<std::string>& ejected, const Names& names) {
  if (ejected.empty()) return {generated.header, generated.source, std::nullopt};
  const std::set<std::string> functions = functions_named(generated, ejected);
  const merge::Source source(generated.source, names.source);
  const std::string header = merge::plain(generated.header);
  const std::string opening = source.text().substr(0, source.text().find('\n') + 1);

  std::string yours = merge::rewrite(source, [&](const Declaration& each) -> Text {
    return defines_one_of(each, functions) ? Text(text_of(each)) : std::nullopt;
  });
  if (!generated.kernels.empty()) yours = "#ifndef AD_KERNELS_ONLY\n\n" + yours + "\n#endif\n";
  const std::string rest = merge::rewrite(source, [&](const Declaration& each) -> Text {
    if (&each == source.declarations().data()) return std::nullopt;
    if (!defines_one_of(each, functions)) return one_include_deeper(each);
    return std::string(merge::text_of(each.tokens.first(each.body))) + ';';
  });
  const std::string_view once = "#pragma once\n";
  const std::size_t start = header.find(once) + once.size();
  return {header.substr(0, start) + unless_built(names.built_header, header.substr(start)),
          opening + "#include \"" + names.rest + "\"  // the functions that are still generated\n\n" + yours,
          "// The derivatives that are not ejected. adtool writes this file: do not edit it.\n" +
              unless_built(names.built_rest, '\n' + rest)};
}

void keep_includes(std::string& fresh, const std::string& old, const fs::path& folder,
                   const std::vector<frontend::Input>& inputs) {
  const merge::Source before(old, folder.string());
  const merge::Source now(fresh, folder.string());
  for (const Declaration& kept : before.declarations()) {
    const std::string path = quoted_in(kept);
    const auto is_that_file = [&](const frontend::Input& input) {
      std::error_code ignored;
      return !input.is_system && fs::equivalent(input.path, folder / path, ignored);
    };
    if (path.empty() || fresh.find('"' + path + '"') != std::string::npos ||
        llvm::none_of(inputs, is_that_file))
      continue;
    const std::string whole = fs::canonical(folder / path).string();
    for (const Declaration& each : now.declarations()) {
      const std::string line = "#include \"" + quoted_in(each) + '"';
      if (const std::size_t at = fresh.find(line);
          at != std::string::npos && whole.ends_with('/' + quoted_in(each)))
        fresh.replace(at, line.size(), "#include \"" + path + '"');
    }
  }
}

std::string built_copy(const std::string& text, const fs::path& folder) {
  const merge::Source source(text, folder.string());
  return merge::rewrite(source, [&](const Declaration& each) -> Text {
    if (is_directive(each, "# if ") && each.tokens[0].form.find(kIgnoreBuilt) != std::string::npos)
      return "\n#if 0";
    const std::string name = quoted_in(each);
    if (name.empty()) return one_include_deeper(each);
    const std::string path = fs::weakly_canonical(fs::absolute(folder / name)).string();
    const bool can_name = fs::exists(path) && path.find_first_of("\"\r\n") == std::string::npos;
    return can_name ? "\n#include \"" + path + '"' : text_of(each);
  });
}

}  // namespace adtool::edit
