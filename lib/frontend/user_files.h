// From Clang's locations to the files and offsets of a survey.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "adtool/frontend/survey.h"
#include "frontend/clang.h"

namespace adtool::frontend {

class UserFiles {
 public:
  UserFiles(const clang::SourceManager& sources, const clang::LangOptions& language, Survey& survey);

  // Not in a system header, nor in one that the command line includes.
  [[nodiscard]] bool holds(clang::SourceLocation where) const;
  // These three take a location in a macro for that of the macro's use.
  std::filesystem::path path(clang::SourceLocation where);
  Survey::File& file(clang::SourceLocation where);
  [[nodiscard]] unsigned line(clang::SourceLocation where) const;

  std::filesystem::path path(clang::FileEntryRef entry);
  [[nodiscard]] std::size_t offset(clang::SourceLocation where) const;
  // Nothing unless the file of `beside` spells all of the range.
  [[nodiscard]] std::optional<std::pair<std::size_t, std::size_t>> extent(clang::SourceRange range,
                                                                          clang::SourceLocation beside) const;

 private:
  const clang::SourceManager& sources_;
  const clang::LangOptions& language_;
  Survey& survey_;
  std::map<const clang::FileEntry*, std::filesystem::path> paths_;
};

}  // namespace adtool::frontend
