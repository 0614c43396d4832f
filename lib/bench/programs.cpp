#include "bench/programs.h"

#include <sstream>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "bench/examples.h"
#include "verify/check_source.h"
#include "verify/files.h"
#include "verify/given_files.h"
#include "verify/mirror.h"
#include "verify/process.h"
#include "verify/toolchain.h"

namespace adtool::bench {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;

// A check has no hooks in generated code, and so may not have read it.
void survey_generated_source(Assembly& assembly) {
  const fs::path source = assembly.plan.folder / assembly.generated.source_name;
  std::vector<Survey>& units = assembly.implementation.units;
  if (fs::exists(source) && llvm::none_of(units, [&](const Survey& unit) { return unit.source == source; }))
    units.push_back(survey_for(assembly.plan, source));
}

// Returns the functions, by the numbers in their hooks. A library, included with angle brackets, gets none.
std::vector<Survey::Function> add_hooks(Assembly& assembly) {
  Implementation& implementation = assembly.implementation;
  std::vector<fs::path> roots = implementation.given_files;
  roots.push_back(assembly.plan.folder / assembly.generated.source_name);
  const std::set<fs::path> own = included_from(implementation.units, roots, /*only_quoted=*/true);
  std::set<std::pair<fs::path, std::size_t>> bodies;
  std::vector<Survey::Function> hooked;
  for (const Survey& unit : implementation.units) {
    for (const Survey::Function& function : unit.functions) {
      if (function.body == 0 || !own.contains(function.file) ||
          !bodies.emplace(function.file, function.body).second)
        continue;
      implementation.edits[function.file].push_back(
          {function.body + 1, function.body + 1,
           " AD_DETAIL_PROFILE(" + std::to_string(hooked.size()) + ") "});
      hooked.push_back(function);
    }
  }
  return hooked;
}

// `ending` is the rest of `main`.
void write_main(Assembly& assembly, const ChosenExamples& examples, const std::string& ending) {
  std::ostringstream out;
  out << "// Written by adtool: runs a model's derivatives on its examples.\n"
      << "#include <ad/detail/bench/hook.h>\n#include <ad/detail/bench/programs.h>\n"
      << bound_examples(examples.entry_points, assembly.implementation)
      << "int main(int argc, char** argv) {\n  ad::detail::bench::Setting setting;\n"
      << "  setting.examples = adtool_check::kExamples;\n"
      << kSourcesSetting;
  for (const std::string& note : examples.notes)
    out << "  setting.notes.push_back(" << string_literal(note) << ");\n";
  if (assembly.plan.uses_tensors) {
    out << "  setting.tensors = ad::detail::verify::tensor_support();\n"
        << "  setting.timing = ad::detail::bench::tensor_timing();\n";
  }
  out << ending << "}\n";
  assembly.plan.main_source = assembly.plan.folder / "adtool_check.cpp";
  write_whole_file(assembly.plan.main_source, out.str());
}

std::string timer_or_profiler(const CheckPlan& plan, const std::vector<Survey::Function>& hooked) {
  std::ostringstream out;
  out << "#ifdef " << kProfileMacro << "\n  static const ad::detail::bench::Function kFunctions[] = {\n";
  for (const Survey::Function& function : hooked) {
    const std::string file = is_within(function.file, plan.folder) ? "" : function.file.filename().string();
    out << "      {" << string_literal(function.qualified_name()) << ", " << string_literal(file) << ", "
        << function.line << "},\n";
  }
  out << "      {}};\n  setting.functions = {kFunctions, " << hooked.size() << "};\n"
      << "  return ad::detail::bench::run_profiler(argc, argv, setting);\n#else\n"
      << "  return ad::detail::bench::run_timer(argc, argv, setting);\n#endif\n";
  return out.str();
}

void build_as(const CheckPlan& plan, const char* name) {
  fs::rename(build_check(plan), plan.folder / name);
}

}  // namespace

CheckPlan plan_timer(Assembly assembly, const std::vector<std::string>& examples) {
  const ChosenExamples chosen = choose_examples(assembly, examples);
  assembly.plan.is_timed = true;
  survey_generated_source(assembly);
  const std::vector<Survey::Function> hooked = add_hooks(assembly);
  write_copies(assembly.implementation.units, assembly.implementation.edits, assembly.plan,
               [](const fs::path&, const Survey::File&) { return "#include <ad/detail/bench/hook.h>\n"; });
  write_main(assembly, chosen, timer_or_profiler(assembly.plan, hooked));
  return std::move(assembly.plan);
}

CheckPlan plan_judge(Assembly assembly, const std::vector<std::string>& examples) {
  const ChosenExamples chosen = choose_examples(assembly, examples);
  write_mirror(assembly.implementation, assembly.plan);
  write_main(assembly, chosen, "  return ad::detail::bench::run_judge(argc, argv, setting);\n");
  return std::move(assembly.plan);
}

CheckPlan plan_memory_trace(Assembly assembly, const std::vector<std::string>& examples) {
  const ChosenExamples chosen = choose_examples(assembly, examples);
  write_copies(assembly.implementation.units, assembly.implementation.edits, assembly.plan,
               [](const fs::path&, const Survey::File&) { return ""; });
  write_main(assembly, chosen, "  return ad::detail::bench::run_memory_trace(argc, argv, setting);\n");
  return std::move(assembly.plan);
}

void build_timer(const CheckPlan& timer) {
  build_as(timer, kTimer);
}

void build_profiler(CheckPlan timer) {
  timer.flags.push_back(std::string("-D") + kProfileMacro);
  build_as(timer, kProfiler);
}

void build_judge(const CheckPlan& judge) {
  build_as(judge, kJudge);
}

std::vector<std::string> command_for(const fs::path& program, const Options& options,
                                     const fs::path& output) {
  const VerifyOptions& subject = options.subject;
  std::vector<std::string> command{program.string(), "--output=" + output.string(),
                                   "--seed=" + std::to_string(subject.seed),
                                   "--seconds=" + std::to_string(options.seconds)};
  if (!subject.device.empty()) command.push_back("--device=" + subject.device);
  if (!subject.dtype.empty()) command.push_back("--dtype=" + subject.dtype);
  if (subject.json) command.emplace_back("--json");
  return command;
}

std::string run_for_report(const fs::path& program, const Options& options, const std::string& what) {
  const fs::path report = program.parent_path() / "report";
  const fs::path printed = program.parent_path() / "printed";
  const Ending ending = run_program(command_for(program, options, report), printed);
  llvm::errs() << read_whole_file(printed);  // by static initialisers
  if (ending.status < 0) throw std::runtime_error(what + " was ended by a signal: " + ending.signal);
  if (ending.status != 0 || !fs::exists(report))
    throw std::runtime_error(what + " ended with status " + std::to_string(ending.status) + " and no report");
  return read_whole_file(report);
}

}  // namespace adtool::bench
