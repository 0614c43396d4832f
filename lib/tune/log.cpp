#include "tune/log.h"

#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>

#include "verify/files.h"

namespace adtool::tune {
namespace {

namespace fs = std::filesystem;
using llvm::json::OStream;

fs::path make_folder(const Options& options) {
  if (!options.log.empty()) {
    fill_new_folder(options.log, [](const fs::path&) {});
    return options.log;
  }
  for (int number = 1;; ++number) {
    fs::path folder = options.timed.subject.model.model.stem().string() + ".tune." + std::to_string(number);
    if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) return folder;
  }
}

std::string as_utf8(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

void write_pair(OStream& out, const Pair& pair) {
  out.attribute("seed", pair.seed);
  out.attribute("first", pair.first == Runner::kBest ? "best" : "candidate");
  out.attribute("best", llvm::json::Array(pair.best));
  out.attribute("candidate", llvm::json::Array(pair.candidate));
}

void write_round(OStream& out, const Round& round) {
  out.attribute("round", round.number);
  out.attribute("outcome", name_of(round.outcome));
  out.attribute("reason", as_utf8(round.reason));
  out.attribute("command_seconds", round.command_seconds);
  out.attributeArray("ignored", [&] {
    for (const fs::path& file : round.ignored) out.value(as_utf8(file.string()));
  });
  out.attribute("seeds", llvm::json::Array(round.seeds));
  if (!round.verdict.empty()) out.attribute("verdict", as_utf8(round.verdict));
  if (!round.race.pairs().empty()) out.attribute("ratio", round.race.ratio());
  out.attributeArray("pairs", [&] {
    for (const Pair& pair : round.race.pairs()) out.object([&] { write_pair(out, pair); });
  });
}

}  // namespace

Log::Log(const Options& options) : folder_(make_folder(options)), command_(options.command) {}

const Round& Log::best() const {
  for (const Round& round : llvm::reverse(rounds_)) {
    if (round.outcome == Outcome::kKept) return round;
  }
  return rounds_.front();
}

Round& Log::begin_round() {
  const auto number = static_cast<int>(rounds_.size());
  const fs::path folder = fs::absolute(folder_ / ("round-" + std::to_string(number)));
  fs::create_directory(folder);
  return rounds_.emplace_back(Round{number, folder});
}

void Log::save() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  OStream out(stream, 2);
  out.object([&] {
    out.attribute("command", as_utf8(command_));
    out.attribute("best", best().number);
    out.attributeArray("rounds", [&] {
      for (const Round& round : rounds_) out.object([&] { write_round(out, round); });
    });
  });
  write_whole_file(folder_ / "log.json.new", text + '\n');
  fs::rename(folder_ / "log.json.new", folder_ / "log.json");
}

}  // namespace adtool::tune
