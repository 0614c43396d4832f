#include "edits.h"

#include <algorithm>

#include <llvm/Support/raw_ostream.h>

namespace adtool {

std::string edited(const std::string& text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, &Edit::begin);
  std::string result;
  std::size_t done = 0;
  for (const Edit& edit : edits) {
    if (edit.begin < done) continue;
    result.append(text, done, edit.begin - done).append(edit.text);
    result.append(llvm::StringRef(text).slice(edit.begin, edit.end).count('\n'), '\n');
    done = edit.end;
  }
  return result.append(text, done);
}

}  // namespace adtool
