#include "scalar_tape.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "check_source.h"
#include "files.h"
#include "toolchain.h"

namespace adtool {
namespace {

// The compiler's first error. One inside a library is put at the line of the model that led to it.
std::string first_error(llvm::StringRef log) {
  constexpr std::size_t kLongest = 200;
  std::string place;
  for (llvm::StringRef line : llvm::split(log, '\n')) {
    const llvm::StringRef head = line.split(": ").first;
    if (place.empty() && head.contains(':') && !head.contains('/') && !head.contains(' '))
      place = head.count(':') > 1 ? head.rsplit(':').first : head;
    std::size_t start = line.find("undefined ");
    if (const std::size_t error = line.find("error: "); start == llvm::StringRef::npos) {
      if (error == llvm::StringRef::npos) continue;
      start = error + std::string_view("error: ").size();
    } else {
      place.clear();
    }
    line = line.substr(start);
    return (place.empty() ? "" : place + ": ") + line.take_front(kLongest).str() +
           (line.size() > kLongest ? "..." : "");
  }
  return "it does not compile";
}

}  // namespace

std::string build_scalar_tape(CheckPlan& plan, const Generated& generated) {
  const std::filesystem::path source = plan.folder / "adtool_tape.cpp";
  write_whole_file(source, tape_source(generated, plan.model.filename().string()));
  std::vector<std::string> flags = {"-iquote", plan.model.parent_path().string()};
  llvm::append_range(flags, plan.flags);
  const std::optional<std::string> taped = rewrite_for_scalar_tape(source, flags);
  if (!taped) return "Clang cannot bind its arguments";
  write_whole_file(source, *taped);
  if (const std::optional<std::string> log = build_tape_program(plan, source)) return first_error(*log);
  plan.tape_source = source;
  return "";
}

}  // namespace adtool
