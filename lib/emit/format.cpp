#include <clang/Format/Format.h>
#include <clang/Tooling/Core/Replacement.h>

#include <algorithm>
#include <stdexcept>

#include "adtool/emit/files.h"
#include "emit/line_directives.h"

namespace adtool::emit {
namespace {

using clang::format::FormatStyle;

constexpr unsigned kColumns = 110;
constexpr std::ptrdiff_t kManyLines = 3000;

// With little room after the indentation, the search for the best line breaks takes exponential time.
// Brackets in comments and strings count too, which can only cost the wrapping of long lines.
bool is_too_deep_to_wrap(const std::string& code) {
  constexpr int kMostBraces = 20;
  constexpr int kMostParentheses = 14;
  int braces = 0;
  int parentheses = 0;
  for (const char c : code) {
    braces += c == '{' ? 1 : c == '}' ? -1 : 0;
    parentheses += c == '(' ? 1 : c == ')' ? -1 : c == '\n' ? -parentheses : 0;
    if (braces > kMostBraces || parentheses > kMostParentheses) return true;
  }
  return false;
}

FormatStyle default_style() {
  FormatStyle style = clang::format::getGoogleStyle(FormatStyle::LK_Cpp);
  style.ColumnLimit = kColumns;
  style.Standard = FormatStyle::LS_Latest;
  style.DerivePointerAlignment = false;
  style.AllowShortFunctionsOnASingleLine = FormatStyle::SFS_Inline;
  return style;
}

FormatStyle style_for(const std::filesystem::path& path, const std::filesystem::path& fallback) {
  for (const std::filesystem::path& file : {path, fallback}) {
    llvm::Expected<FormatStyle> style = clang::format::getStyle(
        "file", (file.parent_path() / "model.cpp").string(), "none", "", nullptr, true);
    if (!style)
      throw std::runtime_error("cannot use the .clang-format for '" + file.string() +
                               "': " + llvm::toString(style.takeError()));
    if (!style->DisableFormat) return *style;
  }
  return default_style();
}

clang::tooling::Replacements reformat(const std::string& code, const std::filesystem::path& path,
                                      const std::filesystem::path& fallback) {
  const clang::tooling::Range whole(0, static_cast<unsigned>(code.size()));
  FormatStyle style = style_for(path, fallback);
  // Each of these parses the whole text again, and the printer leaves them nothing to do.
  style.FixNamespaceComments = false;
  style.SortUsingDeclarations = FormatStyle::SUD_Never;
  // To learn whether a line is inside a class, libFormat reads all those before it in its function.
  FormatStyle::ShortFunctionStyle& short_functions = style.AllowShortFunctionsOnASingleLine;
  if ((short_functions == FormatStyle::SFS_Inline || short_functions == FormatStyle::SFS_InlineOnly) &&
      std::ranges::count(code, '\n') > kManyLines) {
    short_functions = FormatStyle::SFS_None;
  }
  if (is_too_deep_to_wrap(code)) style.ColumnLimit = 0;
  return clang::format::reformat(style, code, {whole}, path.string());
}

// A span that begins in replaced text, which is white space, then begins where the replacement does.
void shift(std::vector<Span>& spans, const clang::tooling::Replacements& changes) {
  auto change = changes.begin();
  std::size_t added = 0;
  std::size_t removed = 0;
  for (Span& span : spans) {
    for (; change != changes.end() && change->getOffset() + change->getLength() <= span.begin; ++change) {
      added += change->getReplacementText().size();
      removed += change->getLength();
    }
    if (change != changes.end()) span.begin = std::min<std::size_t>(span.begin, change->getOffset());
    span.begin = span.begin + added - removed;
  }
}

}  // namespace

std::string format(const std::string& code, const std::filesystem::path& path,
                   const std::filesystem::path& fallback, const ir::Module& module) {
  Unmarked plain = remove_marks(code);
  const clang::tooling::Replacements changes = reformat(plain.code, path, fallback);
  llvm::Expected<std::string> formatted = clang::tooling::applyAllReplacements(plain.code, changes);
  if (!formatted)
    throw std::runtime_error("cannot format '" + path.string() +
                             "': " + llvm::toString(formatted.takeError()));
  if (plain.spans.empty()) return *formatted;
  shift(plain.spans, changes);
  return with_line_directives({*formatted, plain.spans}, path, module);
}

}  // namespace adtool::emit
