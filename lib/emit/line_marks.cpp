#include "emit/line_marks.h"

#include <string_view>

#include "adtool/ir/text.h"

namespace adtool::emit {
namespace {

// A mark is kStart, a location in decimal, and kEnd. The one that closes it has no location. Text that is
// copied from the model may hold any one byte, so kStart is several.
constexpr std::string_view kStart{"\0\1line\1", 7};
constexpr char kEnd = ';';

}  // namespace

std::string marked(ir::SourceLocation where, const std::string& code) {
  return where == 0 ? code : ir::concat(kStart, std::to_string(where), kEnd, code, kStart, kEnd);
}

Unmarked remove_marks(const std::string& code) {
  Unmarked result;
  std::vector<ir::SourceLocation> open = {0};
  std::size_t copied = 0;
  for (std::size_t at = code.find(kStart); at != std::string::npos; at = code.find(kStart, copied)) {
    result.code.append(code, copied, at - copied);
    const std::size_t digits = at + kStart.size();
    const std::size_t end = code.find(kEnd, digits);
    if (end == digits) {
      open.pop_back();
    } else {
      open.push_back(static_cast<ir::SourceLocation>(std::stoull(code.substr(digits, end - digits))));
    }
    result.spans.push_back({result.code.size(), open.back()});
    copied = end + 1;
  }
  result.code.append(code, copied);
  return result;
}

}  // namespace adtool::emit
