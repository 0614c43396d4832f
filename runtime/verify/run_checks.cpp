// The command line and the main loop of a check program.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "ad/detail/verify/check.h"
#include "against_graphs.h"
#include "check_example.h"
#include "coverage.h"
#include "find_inputs.h"
#include "last_words.h"
#include "option_values.h"
#include "stale_sources.h"

namespace ad::detail::verify {
namespace {

constexpr int kWrongUsage = 2;
constexpr const char* kUsage =
    "usage: check [--device cpu|cuda] [--dtype float64|float32|bfloat16|float16] [--seed N] [--json]\n"
    "             [--structural] [--large] [--time-limit SECONDS]\n";
constexpr int kDefaultTimeLimit = 120;
constexpr int kDefaultTimeLimitIfLarge = 1200;

struct Options {
  Placement placement;
  std::uint64_t seed = 0;
  bool json = false;
  bool help = false;
  bool structural = false;
  bool large = false;
  std::optional<int> time_limit;
  std::vector<std::string> command;  // that repeats this run
};

Options parse_options(int argc, const char* const* argv) {
  Options options;
  bool has_seed = false;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::size_t equals = word.find('=');
    const std::string option = word.substr(0, equals);
    const auto value = [&]() -> std::string {
      if (equals != std::string::npos) return word.substr(equals + 1);
      if (++i == argc) throw std::invalid_argument(option + " needs a value");
      return argv[i];
    };
    if (word == "--json") {
      options.json = true;
    } else if (word == "--structural") {
      options.structural = true;
    } else if (word == "--large") {
      options.large = true;
    } else if (word == "--started-by") {  // `adtool verify` ends the line with its own
      options.command.assign(argv + i + 1, argv + argc);
      return options;
    } else if (word == "--help") {
      options.help = true;
    } else if (option == "--device") {
      options.placement.device = one_of(option, value(), {"cpu", "cuda"});
    } else if (option == "--dtype") {
      options.placement.dtype = one_of(option, value(), {"float64", "float32", "bfloat16", "float16"});
    } else if (option == "--seed") {
      options.seed = parse_count<std::uint64_t>(option, value());
      has_seed = true;
    } else if (option == "--time-limit") {
      options.time_limit = parse_count<int>(option, value());
    } else {
      throw std::invalid_argument("unknown option '" + word + "'");
    }
  }
  options.command.assign(argv, argv + argc);
  if (!has_seed) options.command.insert(options.command.end(), {"--seed", "0"});
  return options;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return letter < 128 &&
           (std::isalnum(letter) != 0 ||
            std::string_view("_-+=.,/:@").find(static_cast<char>(letter)) != std::string_view::npos);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

// AD_EXAMPLE names all the overloads of a function, and each has to be served by only one.
bool is_for_another_overload(const Example& example, const std::vector<Example>& all) {
  if (example.name == nullptr || example.make != nullptr) return false;
  bool fits_another = false;
  bool is_served = false;
  for (const Example& other : all) {
    if (other.make == nullptr) continue;
    fits_another = fits_another || std::string_view(other.name) == example.name;
    is_served = is_served || other.overload == example.overload;
  }
  return fits_another && is_served;
}

// Several points, since one takes only some of the branches. A point where every gradient is zero does not
// count.
void check_made_inputs(Context context, const Placement& placement, std::vector<ExampleReport>& reports) {
  constexpr int kPoints = 3;
  constexpr int kMostAttempts = 12;
  int points = 0;
  std::optional<ExampleReport> empty;
  for (int attempt = 0; attempt < kMostAttempts && points < kPoints; ++attempt) {
    LastWords::stop_clock();  // the search has limits of its own
    context.recipe = find_recipe(context.example, context.seed * kMostAttempts + attempt);
    if (!context.recipe) break;
    ExampleReport& report = reports.emplace_back();
    report.is_made = true;
    report.example = "made inputs " + std::to_string(points + 1);
    Coverage::begin_example();
    check_example(context, placement, report);
    if (report.shows_nothing) {
      empty = std::move(report);
      reports.pop_back();
    } else {
      points = report.verdict() <= Verdict::kNumeric ? points + 1 : kPoints;
    }
  }
  if (points > 0) return;
  context.recipe.reset();
  if (empty) {
    reports.push_back(*std::move(empty));
  } else {
    check_example(context, placement, reports.emplace_back());
  }
}

std::string beside_this_program(const char* name) {
  std::error_code ignored;
  return *name == 0
             ? ""
             : std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name).string();
}

}  // namespace

int run_checks(int argc, const char* const* argv, const std::vector<Example>& examples,
               const Setting& setting) {
  Options options;
  try {
    options = parse_options(argc, argv);
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "error: %s\n%s", error.what(), kUsage);
    return kWrongUsage;
  }
  if (options.help) {
    std::fputs(kUsage, stdout);
    return 0;
  }

  if (const std::string stale = staleness(setting.sources); !stale.empty()) {
    std::fprintf(stderr, "error: %s\n", stale.c_str());
    if (options.json) std::fputs(error_json(stale).c_str(), stdout);
    return 1;
  }

  if (setting.launches_kernels && setting.tensors != nullptr && options.placement.device.empty())
    options.placement.device = "cuda";

  const Coverage coverage(setting.branches);
  Report report;
  report.seed = options.seed;
  report.command = shell_line(options.command);
  const int time_limit =
      options.time_limit.value_or(options.large ? kDefaultTimeLimitIfLarge : kDefaultTimeLimit);
  Report::Settled settled;
  const auto render = [&] { return options.json ? report.json(settled) : report.text(settled); };
  const auto if_stopped = [&](Verdict verdict, std::string reason) {
    ExampleReport& current = report.examples.back();
    std::swap(current.failure, verdict);
    std::swap(current.reason, reason);
    LastWords::Words words{render(), report.exit_status()};
    current.failure = verdict;
    current.reason = std::move(reason);
    return words;
  };
  LastWords last_words(time_limit);
  const auto enter = [&](const Stage& stage) {
    // Slow code may still be right.
    last_words.prepare(
        if_stopped(stage.blame, stage.what + " crashed or ended the program"),
        if_stopped(Verdict::kUndecided, stage.what + " did not end within " + std::to_string(time_limit) +
                                            " s; if it is only slow, raise --time-limit"));
  };
  for (const Example& example : examples) {
    if (is_for_another_overload(example, examples)) continue;
    const Context context{.example = example,
                          .access = LeafAccess(setting.tensors),
                          .seed = options.seed,
                          .enter = enter,
                          .example_index = static_cast<std::size_t>(&example - examples.data()),
                          .tape_program = beside_this_program(setting.tape_program),
                          .tape_obstacle = setting.tape_obstacle,
                          .straight_through = setting.straight_through,
                          .structural_only = options.structural,
                          .large = options.large,
                          .time_limit = time_limit,
                          .edited_files = setting.edited_files,
                          .generated_source = setting.generated_source,
                          .launches_kernels = setting.launches_kernels,
                          .lacks_device = setting.lacks_device,
                          .has_ranks = setting.has_ranks};
    const std::size_t first = report.examples.size();
    if (example.make_up != nullptr) {
      check_made_inputs(context, options.placement, report.examples);
    } else {
      Coverage::begin_example();
      check_example(context, options.placement, report.examples.emplace_back());
    }
    for (const Note& note : setting.notes) {
      if (*note.function == 0 ? first == 0 : std::string_view(note.function) == example.function)
        report.examples[first].notes.emplace_back(note.text);
    }
    if (setting.tensors == nullptr) continue;
    setting.tensors->check_fusions(context, report.examples);
    require_tested_fusions(std::span(report.examples).subspan(first));
    settled.resize(std::min(settled.size(), first));
  }
  coverage.add_to(report);
  settled.clear();
  if (!last_words.print(render())) {
    std::perror("error: cannot write the report");
    return 1;
  }
  return report.exit_status();
}

}  // namespace ad::detail::verify
