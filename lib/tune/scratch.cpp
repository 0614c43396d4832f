#include "tune/scratch.h"

#include <cstdlib>
#include <optional>

#include <llvm/ADT/STLExtras.h>

#include "adtool/merge/merge.h"
#include "verify/files.h"

namespace adtool::tune {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBriefName = "adtool-brief.md";
constexpr std::uintmax_t kLargestFile = std::uintmax_t{64} << 20;

// Nothing unless it is a plain file that lies where its path says. A link could lead anywhere, and a pipe
// would never end.
std::optional<std::string> read_plain_file(const fs::path& file) {
  std::error_code error;
  if (fs::canonical(file, error) != file || !fs::is_regular_file(file, error) ||
      fs::file_size(file, error) > kLargestFile)
    return std::nullopt;
  try {
    return read_whole_file(file);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// The command is the user's own shell text. The paths go beside it as arguments, and so stay text.
int become_editor(const Options& options, const Snapshot& snapshot, const fs::path& copy, int round) {
  fs::current_path(copy);
  setenv("PWD", copy.c_str(), 1);
  setenv("ADTOOL_ROUND", std::to_string(round).c_str(), 1);
  std::vector<std::string> command{"/bin/sh", "-c", "--", options.command, "sh"};
  for (const fs::path& place : llvm::make_first_range(snapshot.installed()))
    command.push_back(("." / place).string());
  execute(std::move(command));
}

// Leaves out a file that cannot be taken.
Version take_back(const Snapshot& snapshot, const fs::path& copy, Round& round) {
  for (const auto& [place, text] : snapshot.fixed()) {
    if (read_plain_file(copy / place) != text) round.ignored.push_back(place);
  }
  Version version;
  std::string diff;
  for (const auto& [place, before] : snapshot.installed()) {
    const std::optional<std::string> after = read_plain_file(copy / place);
    if (!after) continue;
    version.emplace(place, *after);
    if (*after != before) diff += merge::unified_diff(place.string(), before, *after);
  }
  write_whole_file(round.diff_file(), diff);
  if (!diff.empty()) snapshot.lay_out(round.copy_folder(), version);
  return version;
}

}  // namespace

Version run_editor(const Options& options, const Snapshot& snapshot, const Supervisor& supervisor,
                   Round& round) {
  const TemporaryFolder copy;
  snapshot.lay_out(copy.path(), snapshot.installed());
  fs::copy_file(round.brief_file(), copy.path() / kBriefName);
  const JobEnd end = supervisor.run(
      {[&] { return become_editor(options, snapshot, copy.path(), round.number); }, round.output_file(),
       static_cast<double>(options.time_limit), copy.path() / kBriefName});
  round.command_seconds = end.seconds;
  Version version = take_back(snapshot, copy.path(), round);
  snapshot.require_unchanged();

  if (!end.exited_with(0)) {
    throw Rejection{end.kind == JobEnd::Kind::kTimedOut ? Outcome::kTimedOut : Outcome::kCommandFailed,
                    "the command " + end.text()};
  }
  for (const fs::path& place : llvm::make_first_range(snapshot.installed())) {
    if (!version.contains(place))
      throw Rejection{Outcome::kBroken,
                      "'" + place.string() + "' is no longer a plain file that can be read"};
  }
  if (version == snapshot.installed()) throw Rejection{Outcome::kUnchanged, "the command made no edit"};
  return version;
}

}  // namespace adtool::tune
