#include <clang/Format/Format.h>
#include <clang/Tooling/Core/Replacement.h>

#include <stdexcept>

#include "adtool/emit/files.h"

namespace adtool::emit {
namespace {

using clang::format::FormatStyle;

constexpr unsigned kColumns = 110;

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

}  // namespace

std::string format(const std::string& code, const std::filesystem::path& path,
                   const std::filesystem::path& fallback) {
  const clang::tooling::Range whole(0, static_cast<unsigned>(code.size()));
  llvm::Expected<std::string> formatted = clang::tooling::applyAllReplacements(
      code, clang::format::reformat(style_for(path, fallback), code, {whole}, path.string()));
  if (!formatted)
    throw std::runtime_error("cannot format '" + path.string() +
                             "': " + llvm::toString(formatted.takeError()));
  return *formatted;
}

}  // namespace adtool::emit
