#include "frontend/foreign_flags.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Support/WithColor.h>

#include <array>
#include <optional>
#include <span>
#include <stdexcept>

#include "adtool/host/compiler.h"

namespace adtool::frontend {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;
using Words = std::vector<std::string>;

enum class Value : std::uint8_t {
  kIgnored,
  kMacro,
  kFolder,
  kHeader,
  kJoinedPath,
  kJoinedText,
  kStandard,
  kCompiler,
  kHostFlags,
  kOptionsFile
};

struct Option {
  StringRef spelling;
  Value value;
  StringRef meaning = "";
};

// The first that fits a word counts. An ignored one is here so that its value is not taken for an option.
constexpr auto kOptions = std::to_array<Option>({
    {"-include-pch", Value::kIgnored},
    {"-Xlinker", Value::kIgnored},
    {"-Xassembler", Value::kIgnored},
    {"-Xptxas", Value::kIgnored},
    {"-Xcudafe", Value::kIgnored},
    {"-Xnvlink", Value::kIgnored},
    {"-D", Value::kMacro, "-D"},
    {"--define-macro", Value::kMacro, "-D"},
    {"-U", Value::kMacro, "-U"},
    {"--undefine-macro", Value::kMacro, "-U"},
    {"-I", Value::kFolder, "-I"},
    {"--include-path", Value::kFolder, "-I"},
    {"--include-directory", Value::kFolder, "-I"},
    {"-isystem", Value::kFolder, "-isystem"},
    {"--system-include", Value::kFolder, "-isystem"},
    {"-iquote", Value::kFolder, "-iquote"},
    {"-idirafter", Value::kFolder, "-idirafter"},
    {"-include", Value::kHeader, "-include"},
    {"--include", Value::kHeader, "-include"},
    {"--pre-include", Value::kHeader, "-include"},
    {"-imacros", Value::kHeader, "-imacros"},
    {"--sysroot", Value::kJoinedPath, "--sysroot="},
    {"-isysroot", Value::kJoinedPath, "-isysroot"},
    {"--gcc-toolchain", Value::kJoinedPath, "--gcc-toolchain="},
    {"--gcc-install-dir", Value::kJoinedPath, "--gcc-install-dir="},
    {"--target", Value::kJoinedText, "--target="},
    {"-target", Value::kJoinedText, "--target="},
    {"-stdlib", Value::kJoinedText, "-stdlib="},
    {"-std", Value::kStandard},
    {"--std", Value::kStandard},
    {"-ccbin", Value::kCompiler},
    {"--compiler-bindir", Value::kCompiler},
    {"-Xcompiler", Value::kHostFlags},
    {"--compiler-options", Value::kHostFlags},
    {"-optf", Value::kOptionsFile},
    {"--options-file", Value::kOptionsFile},
});

constexpr std::array kSwitches{"-nostdinc",      "-nostdinc++",   "-m32",          "-m64",
                               "-mx32",          "-pthread",      "-fsigned-char", "-funsigned-char",
                               "-fshort-enums",  "-fshort-wchar", "-fchar8_t",     "-fno-char8_t",
                               "-fms-extensions"};

constexpr int kMaxFileNesting = 32;

Words shell_words(StringRef text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

// nvcc's lists. A backslash or quotation marks protect a comma.
Words split_at_commas(StringRef list) {
  Words items(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '"') is_quoted = !is_quoted;
    if (list.substr(i).starts_with("\\,")) {
      items.back() += list[++i];
    } else if (list[i] == ',' && !is_quoted) {
      items.emplace_back();
    } else {
      items.back() += list[i];
    }
  }
  std::erase(items, "");
  return items;
}

std::string text_of(const fs::path& file) {
  const auto buffer = llvm::MemoryBuffer::getFile(file.string());
  if (!buffer) {
    throw std::runtime_error("cannot read '" + file.string() +
                             "', which the compile command names: " + buffer.getError().message());
  }
  StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  return text.str();
}

// Empty if the value is the next word, and nothing if the word is another option.
std::optional<StringRef> attached_value(StringRef word, const Option& option) {
  if (!word.consume_front(option.spelling)) return std::nullopt;
  const bool may_be_joined = option.spelling.size() == 2 || option.spelling.starts_with("-i");
  return word.empty() || word.consume_front("=") || may_be_joined ? std::optional(word) : std::nullopt;
}

// A header's command may be inferred from a C file's, and a C driver does not link C++.
std::string cpp_driver(const fs::path& compiler) {
  std::string name = compiler.filename();
  for (const auto& [c, cpp] : {std::pair("gcc", "g++"), {"clang", "clang++"}, {"cc", "c++"}})
    name = llvm::Regex(std::string("(^|-)") + c + "(-[0-9.]+)?$").sub(std::string("\\1") + cpp + "\\2", name);
  return compiler.parent_path() / name;
}

class Translation {
 public:
  Translation(const ForeignCommand& command, const fs::path& model)
      : directory_(command.directory), model_(model) {
    const bool is_nvcc = fs::path(command.compiler).filename() == "nvcc";
    if (!is_nvcc) compiler_ = command.compiler;
    read(command.arguments, is_nvcc);
    if (is_nvcc) add_toolkit_headers(command.compiler);
    if (!compiler_.empty()) add_compiler();
  }

  Words flags;

 private:
  void read(Words words, bool is_nvcc) {
    std::erase_if(words,
                  [](const std::string& word) { return word == "-Xclang" || word == "-Xpreprocessor"; });
    for (std::span<const std::string> rest = words; !rest.empty();)
      rest = rest.subspan(read_first(rest, is_nvcc));
  }

  // Returns how many words the first option has.
  std::size_t read_first(std::span<const std::string> words, bool is_nvcc) {
    StringRef word = words[0];
    if (word.consume_front("@")) {
      // CMake writes a module map only during the build, and it holds none of these flags.
      if (!word.ends_with(".modmap")) read_file(word, is_nvcc);
    } else if (word.consume_front("SHELL:")) {
      read(shell_words(word), is_nvcc);
    } else if (word.consume_front("-Wp,")) {
      read(split_at_commas(word), false);
    } else if (llvm::is_contained(kSwitches, word)) {
      flags.push_back(word.str());
    } else {
      return read_option(words, is_nvcc);
    }
    return 1;
  }

  std::size_t read_option(std::span<const std::string> words, bool is_nvcc) {
    for (const Option& option : kOptions) {
      const std::optional<StringRef> attached = attached_value(words[0], option);
      if (!attached) continue;
      const bool takes_next = words[0] == option.spelling && words.size() > 1;
      const std::string value = takes_next ? words[1] : attached->str();
      for (const std::string& item : is_nvcc ? split_at_commas(value) : Words{value}) {
        if (!item.empty()) apply(option, item);
      }
      return takes_next ? 2 : 1;
    }
    return 1;
  }

  void read_file(StringRef name, bool is_nvcc) {
    if (++nesting_ > kMaxFileNesting)
      throw std::runtime_error("the response file '" + name.str() + "' includes itself");
    read(shell_words(text_of(absolute(name))), is_nvcc);
    --nesting_;
  }

  void apply(const Option& option, const std::string& value) {
    const std::string meaning = option.meaning.str();
    switch (option.value) {
      case Value::kIgnored:
        return;
      case Value::kMacro:
        return llvm::append_values(flags, meaning, value);
      case Value::kFolder:
        return llvm::append_values(flags, meaning, absolute(value));
      case Value::kHeader:
        return include(meaning, value);
      case Value::kJoinedPath:
        return flags.push_back(meaning + absolute(value));
      case Value::kJoinedText:
        return flags.push_back(meaning + value);
      case Value::kHostFlags:
        return read(shell_words(value), false);
      case Value::kOptionsFile:
        return read_file(value, true);
      case Value::kStandard:
        // The runtime's headers need C++20.
        if (StringRef(value).contains("++2")) flags.push_back("-std=" + value);
        return;
      case Value::kCompiler:
        compiler_ = fs::is_directory(absolute(value)) ? value + "/g++" : value;
        return;
    }
  }

  void include(const std::string& option, StringRef header) {
    const bool is_searched = header.starts_with("<");
    const std::string name = header.trim("<>\"").str();
    const fs::path file = absolute(name);
    if (file.filename() == "cmake_pch.hxx") return include_listed_headers(file);
    // The model would be read twice, and what follows it cannot change it.
    std::error_code ignored;
    is_past_model_ = is_past_model_ || fs::equivalent(file, model_, ignored);
    if (!is_past_model_)
      llvm::append_values(flags, option, !is_searched && fs::is_regular_file(file) ? file.string() : name);
  }

  // CMake's own file would turn the user's headers into the system's.
  void include_listed_headers(const fs::path& file) {
    const std::string text = text_of(file);
    for (StringRef line : llvm::split(text, '\n')) {
      if (line.consume_front("#include ")) include("-include", line.trim());
    }
  }

  void add_toolkit_headers(const std::string& nvcc) {
    const std::optional<fs::path> program = find_program(nvcc);
    if (!program) return;
    const fs::path headers = fs::canonical(*program).parent_path().parent_path() / "include";
    if (fs::exists(headers / "cuda_runtime.h")) llvm::append_values(flags, "-isystem", headers);
  }

  void add_compiler() {
    for (const std::string& name : {cpp_driver(compiler_), compiler_}) {
      if (const std::optional<fs::path> program = find_program(name))
        return flags.push_back(std::string(host::kCompilerFlag) + program->string());
    }
    llvm::WithColor::warning(llvm::errs(), "adtool")
        << "there is no '" << compiler_ << "' here, so the default compiler's standard library is used\n";
  }

  [[nodiscard]] std::optional<fs::path> find_program(const std::string& name) const {
    const auto found = llvm::sys::findProgramByName(StringRef(name).contains('/') ? absolute(name) : name);
    return found && fs::is_regular_file(*found) ? std::optional<fs::path>(*found) : std::nullopt;
  }

  [[nodiscard]] std::string absolute(StringRef path) const { return directory_ / path.str(); }

  fs::path directory_, model_;
  std::string compiler_;
  int nesting_ = 0;
  bool is_past_model_ = false;
};

}  // namespace

Words translate_flags(const ForeignCommand& command, const fs::path& model) {
  return Translation(command, model).flags;
}

}  // namespace adtool::frontend
