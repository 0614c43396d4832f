#include "adtool/tune/tune.h"

#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/WithColor.h>

#include "tune/brief.h"
#include "tune/gate.h"
#include "tune/log.h"
#include "tune/scratch.h"

namespace adtool::tune {
namespace {

constexpr int kRefused = 1;
constexpr int kUndecided = 3;
constexpr int kStatusOfSignals = 128;

void say(const std::string& line) {
  llvm::outs() << line << '\n';
  llvm::outs().flush();
}

class Tuning {
 public:
  explicit Tuning(const Options& options)
      : options_(options), snapshot_(options.timed), log_(options), gate_(snapshot_, supervisor_) {}

  int run() {
    say("log: " + log_.folder().string());
    try {
      const Round& start = play(&Tuning::start);
      if (start.outcome != Outcome::kKept) return refuse(start);
      say("start: " + start.reason);
      for (int i = 0; i < options_.rounds; ++i) {
        if (log_.rounds().back().outcome == Outcome::kKept) gate_.profile_best(log_.best());
        say(play(&Tuning::edit).text());
      }
    } catch (const Interrupted& interrupted) {
      say("interrupted; " + result());
      return kStatusOfSignals + interrupted.signal;
    } catch (const std::exception& error) {
      if (log_.rounds().empty()) throw;
      throw std::runtime_error(error.what() + (". The model and the best version are in '" +
                                               log_.best().copy_folder().string() + "'"));
    }
    say(result());
    require_working_command();
    return 0;
  }

 private:
  // Logs the round however it ends.
  const Round& play(void (Tuning::*steps)(Round&)) {
    Round& round = log_.begin_round();
    const auto conclude = [&](Outcome outcome, const std::string& reason) {
      round.outcome = outcome;
      round.reason = reason;
      log_.save();
    };
    try {
      (this->*steps)(round);
      conclude(Outcome::kKept, round.reason);
    } catch (const Rejection& rejection) {
      conclude(rejection.outcome, rejection.reason);
    } catch (const Interrupted&) {
      conclude(Outcome::kStopped, "interrupted");
      throw;
    } catch (const std::exception& error) {
      if (round.outcome != Outcome::kKept) conclude(Outcome::kStopped, error.what());
      throw;
    }
    return round;
  }

  void start(Round& round) {
    snapshot_.lay_out(round.copy_folder(), snapshot_.installed());
    gate_.open(round);
  }

  void edit(Round& round) {
    snapshot_.require_unchanged();
    write_whole_file(round.brief_file(), write_brief(options_, snapshot_, log_));
    const Version candidate = run_editor(options_, snapshot_, supervisor_, round);
    gate_.admit(candidate, round);
    snapshot_.install(candidate);
  }

  static int refuse(const Round& start) {
    llvm::errs() << read_whole_file(start.verdict_file());
    llvm::WithColor::error(llvm::errs(), "adtool")
        << "tuning starts from an implementation that passes, and this one does not: " << start.reason
        << '\n';
    return start.outcome == Outcome::kUndecided ? kUndecided : kRefused;
  }

  void require_working_command() const {
    const auto has_failed = [](const Round& round) { return round.outcome == Outcome::kCommandFailed; };
    if (llvm::all_of(llvm::drop_begin(log_.rounds()), has_failed)) {
      throw std::runtime_error(
          "the command failed in every round; it runs in a scratch folder, and its output is in '" +
          log_.rounds().back().output_file().string() + "'");
    }
  }

  [[nodiscard]] std::string result() const {
    double ratio = 1;
    for (const Round& round : llvm::drop_begin(log_.rounds())) {
      if (round.outcome == Outcome::kKept) ratio *= round.race.ratio();
    }
    if (log_.best().number == 0) return "no edit was kept";
    return llvm::formatv("your files are those of round {0}, which takes {1} of the starting time",
                         log_.best().number, ratio_text(ratio));
  }

  const Options& options_;
  const Supervisor supervisor_;
  Snapshot snapshot_;
  Log log_;
  Gate gate_;
};

}  // namespace

int tune(const Options& options) {
  return Tuning(options).run();
}

}  // namespace adtool::tune
