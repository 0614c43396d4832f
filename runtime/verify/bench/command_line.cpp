#include "command_line.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "../check_example.h"
#include "../option_values.h"
#include "../stale_sources.h"

namespace ad::detail::bench {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr const char* kUsage =
    "usage: adtool_bench [--device cpu|cuda] [--dtype float64|float32|bfloat16|float16] [--seconds S]\n"
    "                    [--seed N] [--json]\n";

Options parse_options(int argc, const char* const* argv) {
  Options options;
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
    } else if (word == "--no-profile") {
      options.profiles = false;
    } else if (option == "--device") {
      options.placement.device = verify::one_of(option, value(), {"cpu", "cuda"});
    } else if (option == "--dtype") {
      options.placement.dtype =
          verify::one_of(option, value(), {"float64", "float32", "bfloat16", "float16"});
    } else if (option == "--seed") {
      options.seed = verify::parse_count<std::uint64_t>(option, value());
    } else if (option == "--seconds") {
      options.seconds = verify::parse_count<double>(option, value());
      if (!std::isfinite(options.seconds)) throw std::invalid_argument("--seconds must be finite");
    } else if (option == "--output") {
      options.output = value();
    } else if (option == "--records") {
      options.records = value();
    } else {
      throw std::invalid_argument("unknown option '" + word + "'");
    }
  }
  return options;
}

// An example may be offered to several functions, and has to fit only one.
Setting with_fitting_examples(const Setting& setting) {
  Setting fitting = setting;
  std::erase_if(fitting.examples, [](const verify::Example& example) { return example.make == nullptr; });
  for (const verify::Example& example : setting.examples) {
    const std::string name = example.name;
    if (std::ranges::none_of(fitting.examples,
                             [&](const verify::Example& each) { return each.name == name; })) {
      throw std::runtime_error(name + "() does not fit " + example.function +
                               ": it must return a copyable std::tuple with an element of the right type for "
                               "each parameter, and a std::vector for a pointer");
    }
  }
  return fitting;
}

int report_on(const Options& options, const Setting& setting,
              Outcome (*work)(const Options&, const Setting&)) {
  if (const std::string stale = verify::staleness(setting.sources); !stale.empty())
    throw std::runtime_error(stale);
  const int standard_output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const Outcome outcome = work(options, with_fitting_examples(setting));
  std::FILE* file =
      options.output.empty() ? fdopen(standard_output, "w") : std::fopen(options.output.c_str(), "w");
  const bool is_written = file != nullptr && std::fputs(outcome.report.c_str(), file) >= 0;
  if (file == nullptr || std::fclose(file) != 0 || !is_written)
    throw std::runtime_error("cannot write the report");
  return outcome.status;
}

}  // namespace

int run_program(int argc, const char* const* argv, const Setting& setting,
                Outcome (*work)(const Options&, const Setting&)) {
  if (argc == 2 && std::string_view(argv[1]) == "--help") {
    std::fputs(kUsage, stdout);
    return 0;
  }
  Options options;
  try {
    options = parse_options(argc, argv);
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "error: %s\n%s", error.what(), kUsage);
    return kWrongUsage;
  }
  try {
    return report_on(options, setting, work);
  } catch (const verify::CannotDecide& limit) {
    std::fprintf(stderr, "error: %s\n", limit.reason.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return kFailed;
}

}  // namespace ad::detail::bench
