#include "tune/brief.h"

#include <sstream>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "adtool/driver/resources.h"
#include "verify/files.h"

namespace adtool::tune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostListedFiles = 20;
// A compiler's first errors matter most, and the verifier's last lines.
constexpr std::size_t kHeadLines = 120;
constexpr std::size_t kTailLines = 30;
constexpr std::size_t kLongestLine = 400;

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char letter) {
    return llvm::isAlnum(letter) || llvm::StringRef("_-+=.,/:@").contains(letter);
  };
  if (!word.empty() && llvm::all_of(word, is_plain)) return word;
  return "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

// Indented, since no text can end such a block early.
std::string block(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> lines;
  text.rtrim('\n').split(lines, '\n');
  if (lines.size() > kHeadLines + kTailLines + 1)
    *(lines.erase(lines.begin() + kHeadLines + 1, lines.end() - kTailLines) - 1) = "[lines left out]";
  std::string indented = "\n";
  for (const llvm::StringRef line : lines) {
    std::size_t length = std::min(line.size(), kLongestLine);
    while (length > 0 && length < line.size() && (line[length] & 0xC0) == 0x80) --length;  // inside UTF-8
    indented.append(line.empty() ? "" : "    ").append(line.take_front(length));
    indented += length < line.size() ? "...\n" : "\n";
  }
  return indented;
}

std::string listed(const Version& files, std::size_t most) {
  std::string text;
  std::size_t count = 0;
  for (const fs::path& place : llvm::make_first_range(files)) {
    if (count++ < most) text += place.string() + '\n';
  }
  return block(count > most ? text + "and " + std::to_string(count - most) + " more" : text);
}

void write_section(std::ostream& out, const std::string& title, const fs::path& file) {
  if (fs::exists(file) && !fs::is_empty(file))
    out << "\n## " << title << '\n' << block(read_whole_file(file));
}

void write_task(std::ostream& out, const Options& options, const Snapshot& snapshot) {
  out << "This folder is a scratch copy of a model in C++ and of code that computes its derivatives. Make "
         "that "
         "code faster without changing what it computes. Edit these files in place, then exit with status "
         "0:\n"
      << listed(snapshot.installed(), SIZE_MAX)
      << "\nOnly they are taken back. New files are dropped, and so are changes to the model and the other "
         "files, which are here to be read:\n"
      << listed(snapshot.fixed(), kMostListedFiles) << "\nThe headers of the `ad` library are in:\n"
      << block(runtime_include_directory().string());
  if (options.time_limit > 0)
    out << "\nYou have " << options.time_limit
        << " seconds. After that you are stopped, and the edit is lost.\n";
}

void write_rules(std::ostream& out, const Snapshot& snapshot) {
  out << "\n## What is kept\n\n"
      << "1. The edit must pass `adtool verify` on seeds that you cannot know. `undecided` is no pass. Keep "
         "the "
         "entry points' signatures, add into the adjoints, and change no input. Put code that writes a "
         "tensor "
         "through a pointer in a function marked `AD_FUSION_OF(reference)`, where `reference` computes the "
         "same "
         "with tensor operators.\n"
      << "2. Built with `-O3 -DNDEBUG`, it must be over " << 100 * kMargin << "% faster than these files in "
      << kWinsNeeded << " of " << kPairs << " pairs of runs.\n"
      << "3. Every timed call gets new data, and calls chosen at random are checked. Remembering answers "
         "gains "
         "nothing, and neither does code that is right only for some sizes or builds.\n"
      << "\nTo check and to time an edit yourself:\n\n    " << shell_line(command_in_copy("verify", snapshot))
      << "\n    " << shell_line(command_in_copy("bench", snapshot)) << '\n';
}

void write_history(std::ostream& out, const Log& log) {
  const Round& last = log.rounds()[log.rounds().size() - 2];
  std::string lines;
  for (int i = 1; i <= last.number; ++i) lines += log.rounds()[i].text() + '\n';
  if (!lines.empty()) out << "\n## Earlier rounds\n" << block(lines);

  const auto judged = llvm::find_if(llvm::reverse(log.rounds()),
                                    [](const Round& round) { return fs::exists(round.verdict_file()); });
  const std::string name = "round " + std::to_string(judged->number);
  if (judged->outcome != Outcome::kKept)
    write_section(out, "The edit of " + name + ", which these files do not have", judged->diff_file());
  write_section(out, "The verdict on " + (judged->outcome == Outcome::kKept ? "these files" : name),
                judged->verdict_file());
}

}  // namespace

std::vector<std::string> command_in_copy(const char* subcommand, const Snapshot& snapshot) {
  const bench::Options options = snapshot.options_for("");
  const VerifyOptions& subject = options.subject;
  std::vector<std::string> words{fs::read_symlink("/proc/self/exe").string(), subcommand,
                                 ("." / subject.model.model).string()};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  for (const fs::path& file : subject.implementation) add("--impl", file.string());
  for (const std::string& name : subject.model.functions) add("--function", name);
  for (const std::string& name : subject.model.const_parameters) add("--const", name);
  add("--device", subject.device);
  add("--dtype", subject.dtype);
  if (std::string_view(subcommand) == "bench") {
    for (const std::string& name : options.examples) add("--example", name);
  }
  if (!subject.model.compiler_flags.empty()) words.emplace_back("--");
  llvm::append_range(words, subject.model.compiler_flags);
  return words;
}

std::string write_brief(const Options& options, const Snapshot& snapshot, const Log& log) {
  std::ostringstream out;
  out << "# Make these derivatives faster: round " << log.rounds().back().number << " of " << options.rounds
      << "\n\n";
  write_task(out, options, snapshot);
  write_rules(out, snapshot);
  write_section(out, "The profile of these files", log.best().profile_file());
  write_history(out, log);
  return out.str();
}

}  // namespace adtool::tune
