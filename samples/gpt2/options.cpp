#include "options.h"

#include <charconv>
#include <climits>
#include <initializer_list>
#include <sstream>
#include <string>

namespace gpt2 {

const char* const kUsage = R"(usage: train_gpt2 TEXT_FILE [option]...

Fine-tunes GPT-2 on a UTF-8 text file and saves a folder that transformers loads.

  --model FOLDER       start from this folder, not from openai-community/gpt2 on huggingface.co
  --random             start from a small model over bytes, with random weights
  --out FOLDER         where to save (checkpoint)
  --device cpu|cuda    (cuda if there is one)
  --dtype float32|bfloat16
  --steps N            (100)
  --batch N            sequences in a step (4)
  --length N           tokens in a sequence (64)
  --learning-rate X    (5e-5; with --random, 2e-3)
  --seed N             (0)

Exit status: 0 saved, 1 failed, 2 wrong usage, 3 the published model cannot be downloaded.
)";

namespace {

template <class Number>
Number parse_number(std::string_view option, std::string_view text, Number low, Number high) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number >= low && number <= high)
    return number;
  std::ostringstream message;
  message << option << " takes a number from " << low << " to " << high << ", not '" << text << "'";
  throw UsageError(message.str());
}

template <class Enum>
Enum parse_choice(std::string_view option, std::string_view text, Enum first, Enum second) {
  for (const Enum choice : {first, second}) {
    if (text == name_of(choice)) return choice;
  }
  throw UsageError(std::string(option) + " takes " + name_of(first) + " or " + name_of(second) + ", not '" +
                   std::string(text) + "'");
}

}  // namespace

Options parse_options(const std::vector<std::string_view>& arguments) {
  Options options;
  bool has_device = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    const std::size_t equals = argument.find('=');
    const std::string_view name = argument.substr(0, equals);
    const auto value = [&] {
      std::string_view text;
      if (equals != std::string_view::npos) {
        text = argument.substr(equals + 1);
      } else if (++i < arguments.size()) {
        text = arguments[i];
      }
      if (text.empty()) throw UsageError(std::string(name) + " needs a value");
      return text;
    };

    if (!argument.starts_with('-')) {
      if (!options.text.empty())
        throw UsageError("give one text file, not also '" + std::string(argument) + "'");
      options.text = argument;
    } else if (argument == "--help" || argument == "-h") {
      options.help = true;
      return options;
    } else if (argument == "--random") {
      options.random = true;
    } else if (name == "--model") {
      options.model = value();
    } else if (name == "--out") {
      options.out = value();
    } else if (name == "--device") {
      options.device = parse_choice(name, value(), ad::kCpu, ad::kCuda);
      has_device = true;
    } else if (name == "--dtype") {
      options.dtype = parse_choice(name, value(), ad::kFloat32, ad::kBFloat16);
    } else if (name == "--steps") {
      options.steps = parse_number(name, value(), 0, 1'000'000'000);
    } else if (name == "--batch") {
      options.batch = parse_number(name, value(), 1, 1 << 16);
    } else if (name == "--length") {
      options.length = parse_number(name, value(), 1, 1 << 24);
    } else if (name == "--seed") {
      options.seed = parse_number(name, value(), 0, INT_MAX);
    } else if (name == "--learning-rate") {
      options.learning_rate = parse_number(name, value(), 1e-12, 1.0);
    } else {
      throw UsageError("unknown option '" + std::string(argument) + "'");
    }
  }

  if (options.text.empty()) throw UsageError("no text file is given");
  if (options.random && !options.model.empty()) throw UsageError("give --random or --model, not both");
  if (options.learning_rate == 0) options.learning_rate = options.random ? 2e-3 : 5e-5;
  if (!has_device && ad::is_available(ad::kCuda)) options.device = ad::kCuda;
  return options;
}

}  // namespace gpt2
