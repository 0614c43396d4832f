// The program that times the whole step on each example. It has no hooks.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "command_line.h"
#include "timing_report.h"
#include "workload.h"

namespace ad::detail::bench {
namespace {

constexpr std::size_t kFewestSamples = 5;
constexpr double kShareOfWarmUp = 0.1;

// Holds one of the steps that it is offered, each with the same chance. It chooses after a step has run, so
// nothing tells the code under test which one is checked.
class Reservoir {
 public:
  void offer(Step step) {
    if (std::uniform_int_distribution<std::uint64_t>(0, offered_++)(engine_) == 0) held_ = std::move(step);
  }
  Step take() { return std::move(held_); }

 private:
  std::mt19937_64 engine_{std::random_device()()};
  std::uint64_t offered_ = 0;
  Step held_{};
};

// Returns the shortest time of a step.
double warm_up(Workload& workload, double seconds) {
  const Clock::time_point start = Clock::now();
  double shortest = HUGE_VAL;
  for (int runs = 0; runs < 2 || seconds_since(start) < seconds; ++runs) {
    std::vector<Step> steps = workload.prepare(shortest);
    shortest = std::min(shortest, workload.run(steps));
  }
  return shortest;
}

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

Timing time_example(std::size_t index, const Options& options, const Setting& setting) {
  const verify::Example& example = setting.examples[index];
  Workload workload(example, setting, options);
  const double estimate = warm_up(workload, kShareOfWarmUp * options.seconds);
  std::vector<double> samples;
  Reservoir reservoir;
  const Clock::time_point start = Clock::now();
  while (samples.size() < kFewestSamples || seconds_since(start) < options.seconds) {
    std::vector<Step> steps = workload.prepare(estimate);
    samples.push_back(workload.run(steps));
    for (Step& step : steps) reservoir.offer(std::move(step));
  }
  if (!options.records.empty()) write_timed_call(options.records, index, workload.record(reservoir.take()));

  std::ranges::sort(samples);
  const double median = quantile(samples, 0.5);
  return {.function = example.function,
          .example = example.name,
          .step = workload.trial().text(example),
          .device = workload.is_on_cuda() ? "cuda" : "cpu",
          .elements = workload.elements(),
          .seconds = median,
          .noise = (quantile(samples, 0.75) - quantile(samples, 0.25)) / (2 * median),
          .samples = samples.size()};
}

// It ends before this program touches the device, so the two never share its memory.
std::vector<Breakdown> run_profiler_beside(const Options& options) {
  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(std::tmpfile(),
                                                              [](std::FILE* open) { std::fclose(open); });
  if (!file) throw std::runtime_error("there is no room for a temporary file");
  const std::string output = "/proc/self/fd/" + std::to_string(fileno(file.get()));
  std::vector<std::string> command{
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("adtool_profile").string(),
      "--output=" + output, "--seed=" + std::to_string(options.seed),
      "--seconds=" + std::to_string(options.seconds)};
  if (!options.placement.device.empty()) command.push_back("--device=" + options.placement.device);
  if (!options.placement.dtype.empty()) command.push_back("--dtype=" + options.placement.dtype);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  pid_t child = 0;
  if (posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) != 0)
    throw std::runtime_error("cannot run '" + command[0] + "', which must stay beside this program");
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0)
    throw std::runtime_error(WIFSIGNALED(status) ? "the profiled run crashed" : "the profiled run failed");
  std::ifstream stream(output);
  return parse_breakdowns({std::istreambuf_iterator<char>(stream), {}});
}

Outcome time_examples(const Options& options, const Setting& setting) {
  const std::vector<Breakdown> breakdowns =
      options.profiles ? run_profiler_beside(options) : std::vector<Breakdown>();
  TimingReport report{options.seed, {}, {setting.notes.begin(), setting.notes.end()}};
  for (std::size_t i = 0; i < setting.examples.size(); ++i) {
    report.timings.push_back(time_example(i, options, setting));
    if (options.profiles) report.timings.back().breakdown = breakdowns.at(i);
  }
  return {options.json ? report.json() : report.text()};
}

}  // namespace

int run_timer(int argc, const char* const* argv, const Setting& setting) {
  return run_program(argc, argv, setting, time_examples);
}

}  // namespace ad::detail::bench
