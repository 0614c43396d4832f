#include "toolchain.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>

#include "adtool/driver/resources.h"
#include "adtool/host/compiler.h"
#include "build_settings.h"
#include "files.h"
#include "kernel_sources.h"
#include "mirror.h"
#include "process.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

void append(Command& command, const Command& words) {
  command.insert(command.end(), words.begin(), words.end());
}

Command split_list(llvm::StringRef cmake_list) {
  llvm::SmallVector<llvm::StringRef> items;
  cmake_list.split(items, ';', -1, /*KeepEmpty=*/false);
  return {items.begin(), items.end()};
}

// adtool's archives decide the standard library, whichever one the project uses.
Command users_flags(const CheckPlan& plan) {
  Command flags = host::without_compiler(plan.flags);
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("-stdlib="); });
  return flags;
}

Command search_flags(const CheckPlan& plan) {
  Command flags{"-I" + runtime_include_directory().string()};
  for (const fs::path& folder : plan.quote_folders) append(flags, {"-iquote", folder.string()});
  return flags;
}

// The user's flags come after `inputs`, where a library has to be, and before the `libraries` that it may
// call.
Command compiler_command(const CheckPlan& plan, const Command& inputs, const Command& libraries) {
  Command command = host::compiler_for(plan.flags);
  command.emplace_back("-std=c++20");
  append(command, check_flags(plan));
  append(command, split_list(build_settings::kFlags));
  append(command, search_flags(plan));
  if (plan.uses_cuda) append(command, {"-isystem", (cuda_toolkit() / "include").string()});
  if (plan.builds_kernels) command.push_back(std::string("-D") + kKernelsMacro);
  append(command, inputs);
  append(command, users_flags(plan));
  append(command, libraries);
  return command;
}

// nvcc passes its arguments through a shell and splits them at commas, so the user's paths and macros go into
// files. Its host compiler does all the preprocessing.
void run_nvcc(const CheckPlan& plan, const fs::path& source, const Command& outputs) {
  Command host_flags = check_flags(plan);
  append(host_flags, search_flags(plan));
  constexpr std::array kOfThePreprocessor{"-I", "-D", "-U", "-iquote", "-isystem", "-idirafter"};
  for (std::size_t i = 0; i < plan.flags.size(); ++i) {
    const std::string& flag = plan.flags[i];
    if (llvm::none_of(kOfThePreprocessor, [&](const char* option) { return flag.starts_with(option); }))
      continue;
    host_flags.push_back(flag);
    if (llvm::is_contained(kOfThePreprocessor, flag) && i + 1 < plan.flags.size())
      host_flags.push_back(plan.flags[++i]);
  }
  std::string quoted;
  for (const std::string& flag : host_flags) {
    for (const char letter : flag) quoted.append(llvm::isAlnum(letter) ? 0 : 1, '\\') += letter;
    quoted += '\n';
  }
  const fs::path flags = plan.folder / "host_flags";
  const fs::path stub = plan.folder / "adtool_kernels.cu";
  write_whole_file(flags, quoted);
  write_whole_file(stub, "#include \"" + source.string() + "\"\n");

  Command command{cuda_toolkit() / "bin/nvcc",     "-std=c++20", "--expt-relaxed-constexpr", "-w",
                  "-Xcompiler=@" + flags.string(), stub.string()};
  append(command, split_list(build_settings::kCudaFlags));
  append(command, outputs);
  if (run_program(command, plan.folder / "compiler.log").status != 0)
    throw std::runtime_error("'" + original_of(plan, source).string() +
                             "' does not compile; nvcc's errors are above");
}

void run_compiler(const CheckPlan& plan, const Command& inputs, const char* failure,
                  const Command& libraries = {}) {
  if (run_program(compiler_command(plan, inputs, libraries), plan.folder / "compiler.log").status != 0) {
    throw std::runtime_error(failure);
  }
}

// The prerequisites in a Makefile rule, as GCC and Clang escape them.
std::set<fs::path> read_dependencies(const fs::path& file) {
  const std::string text = read_whole_file(file) + '\n';
  std::set<fs::path> files;
  std::string word;
  for (std::size_t i = text.find(':') + 1; i < text.size(); ++i) {
    const std::string_view two = std::string_view(text).substr(i, 2);
    if (two == "\\ " || two == "\\\t" || two == "\\#" || two == "$$") {
      word += text[++i];
    } else if (text[i] != ' ' && text[i] != '\n' && two != "\\\n") {
      word += text[i];
    } else if (!word.empty()) {
      files.insert(located(word));
      word.clear();
    }
  }
  return files;
}

// An edited header may point at a copy of the model, and then that copy would be the reference.
void require_model(const CheckPlan& plan, const std::set<fs::path>& files) {
  const auto is_model = [&](const fs::path& file) {
    std::error_code ignored;
    return fs::equivalent(original_of(plan, file), plan.model, ignored);
  };
  if (std::ranges::any_of(files, is_model)) return;
  std::string message = "the implementation does not include '" + plan.model.string() + "'";
  for (const fs::path& file : files) {
    if (file.filename() == plan.model.filename())
      message += " but '" + original_of(plan, file).string() + "'";
  }
  throw std::runtime_error(message);
}

constexpr const char* kDoesNotCompile = "the check does not compile; the compiler's errors are above";

}  // namespace

std::vector<std::string> check_flags(const CheckPlan& plan) {
  if (plan.is_library) return {"-O3", "-DNDEBUG", "-w", "-fPIC", "-fno-semantic-interposition"};
  if (plan.is_timed) return {"-O3", "-DNDEBUG", "-w"};
  // A fused multiply-add on one side alone would change an output's bits.
  Command flags{"-ffp-contract=off", "-w"};
  if (plan.uses_tensors) {
    // The model only calls the library. Return addresses must give its lines, even under the user's own -O.
    append(flags, {"-O0", "-g1", "-fno-inline", "-fno-optimize-sibling-calls"});
  } else {
    // Finite differences run it thousands of times. Made inputs may be too short, which has to show.
    append(flags, {"-O1", "-D_GLIBCXX_ASSERTIONS"});
  }
  return flags;
}

fs::path build_check(const CheckPlan& plan) {
  const std::string object = (plan.folder / "adtool_check.o").string();
  const fs::path dependencies = plan.folder / "adtool_check.d";
  const Command outputs{"-c", "-o", object, "-MD", "-MT", "check", "-MF", dependencies.string()};
  if (plan.launches_kernels) {
    run_nvcc(plan, plan.main_source, outputs);
  } else {
    Command inputs = outputs;
    inputs.push_back(plan.main_source.string());
    run_compiler(plan, inputs, kDoesNotCompile);
  }
  require_model(plan, read_dependencies(dependencies));

  fs::path program = plan.folder / "adtool_check";
  Command inputs{"-o", program.string(), object};
  if (plan.is_library) {
    // Nothing else may show, since other libraries in the process have their own runtime.
    const fs::path exports = plan.folder / "exports";
    write_whole_file(exports, "{ global: adtool_*; local: *; };\n");
    append(inputs, {"-shared", "-Wl,--no-undefined,-u,adtool_call", "-Xlinker",
                    "--version-script=" + exports.string()});
  }
  // With the usual linker, linking takes a third of a check's time.
  if (llvm::sys::findProgramByName("ld.gold") &&
      llvm::none_of(plan.flags, [](llvm::StringRef flag) { return flag.starts_with("-flto"); }))
    inputs.emplace_back("-fuse-ld=gold");
  std::vector<fs::path> sources = plan.other_sources;
  if (plan.builds_kernels) llvm::append_range(sources, plan.kernel_sources);
  for (const fs::path& source : sources) {
    if (frontend::is_cuda(source)) {
      inputs.push_back((plan.folder / ("adtool_kernels" + std::to_string(inputs.size()) + ".o")).string());
      run_nvcc(plan, source, {"-c", "-o", inputs.back()});
    } else {
      inputs.push_back(source.string());
    }
  }
  run_compiler(
      plan, inputs,
      "the check does not build; pass any other source that it needs with --impl, and libraries after --",
      libraries_of(plan));
  return program;
}

std::optional<std::string> build_tape_program(const CheckPlan& plan, const fs::path& source) {
  // It runs the model only five times.
  const Command inputs{"-O0", "-o", fs::path(source).replace_extension().string(), source.string()};
  const fs::path log = plan.folder / "compiler.log";
  if (run_program(compiler_command(plan, inputs, libraries_of(plan)), log, /*quiet=*/true).status == 0)
    return std::nullopt;
  return read_whole_file(log);
}

std::set<fs::path> files_of_check(const CheckPlan& plan) {
  const fs::path dependencies = plan.folder / "adtool_check.d";
  const auto files_of = [&](const fs::path& source) {
    run_compiler(plan, {"-x", "c++", source.string(), "-MM", "-MT", "check", "-MF", dependencies.string()},
                 kDoesNotCompile);
    return read_dependencies(dependencies);
  };
  std::set<fs::path> files = files_of(plan.main_source);
  require_model(plan, files);
  for (const fs::path& source : plan.other_sources) {
    if (!frontend::is_cuda(source)) files.merge(files_of(source));
  }
  files.insert(plan.cuda_files.begin(), plan.cuda_files.end());
  files.insert(plan.kernel_sources.begin(), plan.kernel_sources.end());
  if (!plan.tape_source.empty()) files.insert(plan.tape_source);
  return files;
}

}  // namespace adtool
