#include "frontend/user_files.h"

namespace adtool::frontend {

using namespace clang;
namespace fs = std::filesystem;

UserFiles::UserFiles(const SourceManager& sources, const LangOptions& language, Survey& survey)
    : sources_(sources), language_(language), survey_(survey) {}

bool UserFiles::holds(SourceLocation where) const {
  for (where = sources_.getExpansionLoc(where); where.isValid() && !sources_.isInSystemHeader(where);) {
    const FileID file = sources_.getFileID(where);
    if (file == sources_.getMainFileID()) return true;
    where = sources_.getIncludeLoc(file);
  }
  return false;
}

// A link keeps its own name, since `#include` looks beside that.
fs::path UserFiles::path(FileEntryRef entry) {
  const auto [place, is_new] = paths_.try_emplace(&entry.getFileEntry());
  if (is_new) {
    const fs::path named = fs::absolute(entry.getName().str());
    std::error_code ignored;
    place->second = fs::weakly_canonical(named.parent_path(), ignored) / named.filename();
  }
  return place->second;
}

fs::path UserFiles::path(SourceLocation where) {
  return path(*sources_.getFileEntryRefForID(sources_.getFileID(sources_.getExpansionLoc(where))));
}

Survey::File& UserFiles::file(SourceLocation where) {
  const auto [place, is_new] = survey_.files.try_emplace(path(where));
  if (is_new)
    place->second.text = sources_.getBufferData(sources_.getFileID(sources_.getExpansionLoc(where)));
  return place->second;
}

unsigned UserFiles::line(SourceLocation where) const {
  return sources_.getExpansionLineNumber(where);
}

std::size_t UserFiles::offset(SourceLocation where) const {
  return sources_.getFileOffset(sources_.getExpansionLoc(where));
}

std::optional<std::pair<std::size_t, std::size_t>> UserFiles::extent(SourceRange range,
                                                                     SourceLocation beside) const {
  const CharSourceRange text =
      Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range), sources_, language_);
  if (text.isInvalid() || !beside.isFileID() || !sources_.isWrittenInSameFile(text.getBegin(), beside))
    return std::nullopt;
  return std::pair(offset(text.getBegin()), offset(text.getEnd()));
}

}  // namespace adtool::frontend
