#include "tune/gate.h"

#include <cstdlib>
#include <random>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "bench/programs.h"
#include "tune/brief.h"
#include "verify/mirror.h"
#include "verify/toolchain.h"

namespace adtool::tune {
namespace {

namespace fs = std::filesystem;

constexpr int kVerifyingSeeds = 2;
constexpr double kSecondsOfRun = 0.1;  // short, so that the two of a pair meet the same machine
constexpr double kSecondsOfProfile = 0.5;
constexpr double kPatienceFactor = 20;

// Apart from 1, which any error gives.
constexpr int kStatusOfUndecided = 3;
constexpr int kStatusOfDifferent = 4;

// Of 48 bits, which every reader of JSON keeps exact.
std::uint64_t fresh_seed() {
  std::random_device device("/dev/urandom");
  return std::uniform_int_distribution<std::uint64_t>(0, (std::uint64_t{1} << 48) - 1)(device);
}

std::string text_of(const fs::path& file) {
  return fs::exists(file) ? read_whole_file(file) : "";
}

void append(const fs::path& file, const std::string& text) {
  write_whole_file(file, text_of(file) + text);
}

// Empty if the report is not the timer's.
std::vector<double> parse_times(const std::string& report) {
  std::vector<double> times;
  const std::optional<llvm::json::Value> json = llvm::expectedToOptional(llvm::json::parse(report));
  const llvm::json::Object* object = json ? json->getAsObject() : nullptr;
  const llvm::json::Array* timings = object != nullptr ? object->getArray("timings") : nullptr;
  if (timings == nullptr) return times;
  for (const llvm::json::Value& timing : *timings) {
    const llvm::json::Object* fields = timing.getAsObject();
    times.push_back(fields != nullptr ? fields->getNumber("seconds").value_or(0) : 0);
  }
  return times;
}

// Prints the report of the first seed that fails, or else of the last.
int run_on_seeds(const fs::path& check, VerifyOptions options, const std::vector<std::uint64_t>& seeds,
                 const std::vector<std::string>& command) {
  Verification verification{"", 0};
  for (const std::uint64_t seed : seeds) {
    options.seed = seed;
    options.command = command;
    options.command.insert(llvm::find(options.command, "--"), {"--seed", std::to_string(seed)});
    verification = run_check(check, options);
    if (verification.exit_status != 0) break;
  }
  llvm::outs() << verification.report;
  const int status = verification.exit_status;
  return status == 0 || status == kStatusOfUndecided ? status : kStatusOfDifferent;
}

std::string verdict_in(llvm::StringRef report) {
  return report.rsplit("\nverdict: ").second.take_while(llvm::isAlpha).str();
}

std::string standing(const Race& race) {
  return llvm::formatv("it takes {0} of the time, and won {1} of {2} pairs", ratio_text(race.ratio()),
                       race.wins(), race.pairs().size());
}

}  // namespace

JobEnd Gate::run(const Build& build, const fs::path& report, Patience* patience,
                 const std::function<int()>& work) const {
  const fs::path output = build.folder.path() / "output";
  fs::remove(output);
  const auto tidy_work = [&] {
    setenv("TMPDIR", build.folder.path().c_str(), 1);  // a compiler that is killed leaves its files
    return work();
  };
  const JobEnd end = supervisor_.run({tidy_work, output, patience != nullptr ? patience->limit : 0});
  if (patience != nullptr && patience->limit == 0)
    patience->limit = std::max(patience->least, kPatienceFactor * end.seconds);
  const std::string prefix = (build.copy() / "").string();
  append(report, llvm::join(llvm::split(text_of(output), prefix), ""));
  return end;
}

// Any other file could change unnoticed, or be gone, by the time the user builds the edit.
void Gate::require_known_files(const Build& build, const CheckPlan& plan) const {
  for (const fs::path& each : files_of_check(plan)) {
    const fs::path file = original_of(plan, each);
    if (is_within(file, plan.folder) || is_within(file, build.copy()) || snapshot_.watches(file)) continue;
    throw std::runtime_error("the implementation includes '" + file.string() +
                             "', which is neither in the copy nor a header of the system");
  }
}

void Gate::verify(const Build& build, Round& round) {
  for (int i = 0; i < kVerifyingSeeds; ++i) round.seeds.push_back(fresh_seed());
  const JobEnd end = run(build, round.verdict_file(), &to_verify_, [&] {
    const VerifyOptions options = snapshot_.options_for(build.copy()).subject;
    const TemporaryFolder folder;
    const CheckPlan plan = plan_check(options, folder.path());
    const fs::path check = build_check(plan);
    require_known_files(build, plan);
    return run_on_seeds(check, options, round.seeds, command_in_copy("verify", snapshot_));
  });
  if (end.kind == JobEnd::Kind::kTimedOut) throw Rejection{Outcome::kUndecided, "the verifier " + end.text()};
  const bool is_undecided = end.exited_with(kStatusOfUndecided);
  if (!end.exited_with(0) && !is_undecided && !end.exited_with(kStatusOfDifferent))
    throw Rejection{Outcome::kBroken, "the verifier cannot build or run it"};
  round.verdict = verdict_in(text_of(round.verdict_file()));
  if (is_undecided) throw Rejection{Outcome::kUndecided, "the verifier cannot tell whether it is right"};
  if (!end.exited_with(0)) throw Rejection{Outcome::kDifferent, "the verifier finds it wrong"};
}

CheckPlan Gate::plan_timer(const Build& build) const {
  const bench::Options options = snapshot_.options_for(build.copy());
  fs::create_directory(build.timing());
  return bench::plan_timer(assemble(options.subject, build.timing(), "time"), options.examples);
}

std::unique_ptr<Gate::Build> Gate::verify_and_build(const Version& version, Round& round) {
  auto build = std::make_unique<Build>();
  snapshot_.lay_out(build->copy(), version);
  verify(*build, round);
  const JobEnd end = run(*build, round.verdict_file(), &to_build_, [&] {
    const CheckPlan plan = plan_timer(*build);
    bench::build_timer(plan);
    require_known_files(*build, plan);
    return 0;
  });
  if (!end.exited_with(0)) throw Rejection{Outcome::kBroken, "its optimised build " + end.text()};
  return build;
}

std::vector<double> Gate::time(const Build& build, std::uint64_t seed, const Round& round) {
  bench::Options options = snapshot_.options_for(build.copy());
  options.subject.seed = seed;
  options.subject.json = true;
  options.seconds = kSecondsOfRun;
  fs::remove_all(build.records());
  fs::create_directory(build.records());
  const fs::path report = build.records() / "times.json";
  std::vector<std::string> command = bench::command_for(build.timing() / bench::kTimer, options, report);
  command.insert(command.end(), {"--no-profile", "--records=" + build.records().string()});

  const fs::path printed = build.records() / "printed";
  const JobEnd end = run(build, printed, &to_time_, [&]() -> int { execute(command); });
  std::vector<double> times = parse_times(text_of(report));
  if (end.exited_with(0) && !times.empty()) return times;
  append(round.verdict_file(), '\n' + text_of(printed));
  const std::string whose = &build == best_.get() ? "a timed run of the best version " : "a timed run ";
  throw Rejection{end.kind == JobEnd::Kind::kTimedOut ? Outcome::kNotFaster : Outcome::kBroken,
                  whose + end.text()};
}

void Gate::judge(const Build& build, std::uint64_t seed, const Round& round) {
  bench::Options options = snapshot_.options_for(build.copy());
  options.subject.seed = seed;
  const fs::path report = build.records() / "judgement";
  std::vector<std::string> command =
      bench::command_for(judge_folder_.path() / bench::kJudge, options, report);
  command.push_back("--records=" + build.records().string());

  const fs::path printed = build.records() / "printed";
  const JobEnd end = run(build, printed, nullptr, [&]() -> int { execute(command); });
  if (end.exited_with(0) && fs::exists(report)) return;
  append(round.verdict_file(), "\nBut in the optimised build, with seed " + std::to_string(seed) + ":\n" +
                                   text_of(fs::exists(report) ? report : printed));
  if (end.exited_with(1) && fs::exists(report))
    throw Rejection{Outcome::kDifferent, "it verifies, but a timed call gave a wrong result"};
  throw Rejection{Outcome::kUndecided, "it verifies, but the result of a timed call cannot be judged"};
}

void Gate::open(Round& round) {
  std::unique_ptr<Build> build = verify_and_build(snapshot_.installed(), round);
  const JobEnd end = run(*build, round.verdict_file(), nullptr, [&] {
    const bench::Options options = snapshot_.options_for(build->copy());
    bench::build_judge(
        bench::plan_judge(assemble(options.subject, judge_folder_.path(), "tune"), options.examples));
    return 0;
  });
  if (!end.exited_with(0))
    throw Rejection{Outcome::kBroken, "building the judge of timed calls " + end.text()};
  const std::uint64_t seed = fresh_seed();
  time(*build, seed, round);
  judge(*build, seed, round);
  best_ = std::move(build);
  round.reason = "verdict " + round.verdict;
}

void Gate::admit(const Version& candidate, Round& round) {
  std::unique_ptr<Build> build = verify_and_build(candidate, round);
  int runs = 0;
  const auto run_once = [&](Runner runner, std::uint64_t seed) {
    std::vector<double> times = time(runner == Runner::kBest ? *best_ : *build, seed, round);
    // Not between the two runs of a pair, since the second would pay for it.
    if (++runs % 2 == 0) judge(*build, seed, round);
    return times;
  };
  try {
    if (!round.race.run(run_once, fresh_seed)) throw Rejection{Outcome::kNotFaster, standing(round.race)};
  } catch (const std::invalid_argument& error) {
    throw Rejection{Outcome::kBroken, error.what()};
  }
  best_ = std::move(build);
  round.reason = "verdict " + round.verdict + "; " + standing(round.race);
}

void Gate::profile_best(const Round& round) {
  const fs::path report = best_->folder.path() / "profile";
  const fs::path printed = best_->folder.path() / "printed";
  const JobEnd end = run(*best_, printed, &to_profile_, [&]() -> int {
    bench::build_profiler(plan_timer(*best_));
    bench::Options options = snapshot_.options_for(best_->copy());
    options.seconds = kSecondsOfProfile;
    execute(bench::command_for(best_->timing() / bench::kTimer, options, report));
  });
  write_whole_file(round.profile_file(), end.exited_with(0)
                                             ? text_of(report)
                                             : text_of(printed) + "profiling " + end.text() + '\n');
}

}  // namespace adtool::tune
