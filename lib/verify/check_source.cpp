#include "check_source.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace adtool {
namespace {

using Words = std::vector<std::string>;

std::string listed(const Words& words) {
  return llvm::join(words, ", ");
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string global(const std::string& name) {
  return name.starts_with("::") ? name : "::" + name;
}

std::string passed(const std::string& type, const char* tuple, std::size_t index) {
  return "verifier::pass<" + type + ">(std::get<" + std::to_string(index) + ">(" + tuple + "))";
}

// Every entry returns a value, so that the verifier needs no second path for void.
std::string returning(const EntryPoint& entry, const std::string& call) {
  return entry.result_type == "void" ? call + ";\n    return verifier::NoResult();" : "return " + call + ";";
}

// The tape's program has the model alone, and the check has its derivatives too.
enum class Side { kTape, kCheck, kBinding };

void write_parameters(std::ostream& out, const EntryPoint& entry, Side side) {
  Words types;
  Words adjoint_types;
  Words descriptions;
  bool result_is_taken = false;
  for (const EntryPoint::Parameter& parameter : entry.parameters) {
    const std::string name = parameter.name.empty() ? "#" + std::to_string(types.size()) : parameter.name;
    result_is_taken = result_is_taken || name == "result";
    types.push_back(parameter.type);
    adjoint_types.push_back(parameter.adjoint_type.empty() ? parameter.type : parameter.adjoint_type);
    descriptions.push_back("{\"" + name + "\", " + (parameter.adjoint_type.empty() ? "false, " : "true, ") +
                           (parameter.written ? "true}" : "false}"));
  }
  out << "  static constexpr const char* kName = \"" << entry.name << "\";\n"
      << "  static constexpr const char* kResultName = \"" << (result_is_taken ? "return" : "result")
      << "\";\n"
      << "  static constexpr bool kHasGrad = " << (entry.has_grad ? "true" : "false") << ";\n"
      << "  static constexpr std::array<verifier::Parameter, " << types.size() << "> kParameters{{"
      << listed(descriptions) << "}};\n"
      << "  using Types = verifier::ParameterTypes<" << listed(types) << ">;\n"
      << "  using AdjointTypes = verifier::ParameterTypes<"
      << listed(side != Side::kTape ? adjoint_types : types) << ">;\n";
}

// An empty pack keeps nvcc from counting the arguments of a call that is never instantiated.
const Words kNone = {"none..."};

// Whether it takes its Saved struct by value is left to the compiler.
void write_backward(std::ostream& out, const EntryPoint& entry, const Words& adjoints) {
  Words passed_on;
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    if (llvm::is_contained(entry.backward_parameters, entry.parameters[i].name))
      passed_on.push_back(passed(entry.parameters[i].type, "a", i));
  }
  const auto call = [&](const char* saved) {
    return global(entry.name) + "_backward(" +
           listed(passed_on + Words{saved} + (entry.result_type == "void" ? Words() : Words{"seed"}) +
                  adjoints + kNone) +
           ")";
  };
  const std::string moving = call("std::move(saved)");
  const std::string keeping = call("saved");
  out << "  static void backward(auto& a, auto& saved, auto& seed, auto& d, auto... none)\n    requires "
         "requires { "
      << moving << "; } || requires { " << keeping << "; } {\n    if constexpr (requires { " << moving
      << "; }) " << moving << ";\n    else " << keeping << ";\n  }\n";
}

void write_entries(std::ostream& out, const EntryPoint& entry, Side side) {
  Words arguments;
  Words adjoints;
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    const EntryPoint::Parameter& parameter = entry.parameters[i];
    arguments.push_back(passed(parameter.type, "a", i));
    if (!parameter.adjoint_type.empty()) adjoints.push_back(passed(parameter.adjoint_type, "d", i));
  }
  const auto call = [&](const char* suffix, const Words& words) {
    return global(entry.name) + suffix + "(" + listed(words) + ")";
  };
  const std::string forward = call("_forward", arguments + Words{"saved"} + kNone);
  const std::string seeded =
      call("_vjp", arguments + (entry.result_type == "void" ? Words() : Words{"seed"}) + adjoints + kNone);

  out << "\n  static auto reference(auto& a) {\n    " << returning(entry, call("", arguments)) << "\n  }\n";
  if (side == Side::kTape) {
    out << "  struct Saved {};\n  static constexpr bool kIsReferenceOnly = true;\n";
    return;
  }
  if (entry.saved_type.empty()) {
    out << "  struct Saved {};\n";
  } else {
    out << "  using Saved = " << entry.saved_type << ";\n"
        << "  static auto forward(auto& a, auto& saved, auto... none) requires requires { " << forward
        << "; } {\n    " << returning(entry, forward) << "\n  }\n";
    if (entry.has_backward && (entry.uses_tensors || side == Side::kBinding))
      write_backward(out, entry, adjoints);
  }
  if (entry.has_vjp) {
    // A result that holds no real number takes no seed.
    out << "  static auto vjp(auto& a, auto& seed, auto& d, auto... none) requires requires { " << seeded
        << "; } {\n    " << returning(entry, seeded) << "\n  }\n"
        << "  static auto vjp(auto& a, auto& seed, auto& d, auto... none) {\n    "
        << returning(entry, call("_vjp", arguments + adjoints + kNone)) << "\n  }\n";
  } else {
    out << "  static constexpr bool kLacksVjp = true;\n";
  }
  if (entry.has_grad) {
    out << "  static auto grad(auto& a, auto& d) {\n    "
        << returning(entry, call("_grad", arguments + adjoints)) << "\n  }\n";
  }
}

bool can_make_inputs(const EntryPoint& entry) {
  return entry.examples.empty() && entry.is_callable && !entry.uses_tensors;
}

// It opens the namespace `adtool_check`.
void write_includes(std::ostream& out, const Words& includes, const std::string& fields) {
  out << "\n#define main main_of_the_model\n";
  for (const std::string& file : includes) {
    if (file.find_first_of("\"\n\r") != std::string::npos) {
      throw std::runtime_error("cannot #include '" + file + "': rename it without quotes and line breaks");
    }
    out << "#include \"" << file << "\"\n";
  }
  out << "#undef main\n"
      << fields << "\nnamespace adtool_check {\n\nnamespace verifier = ad::detail::verify;\n";
}

// All that comes before `main`.
void write_examples(std::ostream& out, const std::vector<EntryPoint>& entry_points, const Words& includes,
                    const std::string& fields, Side side) {
  out << (side == Side::kCheck ? "#include <ad/detail/verify/branch.h>\n" : "")
      << "#include <ad/detail/verify/check.h>\n";
  write_includes(out, includes, fields);
  Words examples;
  for (std::size_t i = 0; i < entry_points.size(); ++i) {
    const EntryPoint& entry = entry_points[i];
    if (entry.examples.empty() && !can_make_inputs(entry)) {
      examples.push_back("{\"" + entry.name + "\", false, nullptr, nullptr}");
      continue;
    }
    const std::string function = "Function" + std::to_string(i);
    out << "\nstruct " << function << " {\n";
    write_parameters(out, entry, side);
    write_entries(out, entry, side);
    out << "};\n";
    if (entry.examples.empty()) examples.push_back("verifier::made_example<" + function + ">()");
    for (const std::string& example : entry.examples) {
      examples.push_back(llvm::join_items("", "verifier::example<", function, ", ", global(example), ">(\"",
                                          llvm::StringRef(example).ltrim(':'), "\")"));
    }
  }

  out << "\nconst std::vector<verifier::Example> kExamples{\n";
  for (const std::string& example : examples) out << "    " << example << ",\n";
  out << "};\n\n}  // namespace adtool_check\n\n";
}

}  // namespace

bool uses_tensors(const std::vector<EntryPoint>& entry_points) {
  return std::ranges::any_of(entry_points, &EntryPoint::uses_tensors);
}

bool has_scalar_tape(const std::vector<EntryPoint>& entry_points) {
  return !uses_tensors(entry_points) && std::ranges::any_of(entry_points, [](const EntryPoint& entry) {
    return !entry.examples.empty() || can_make_inputs(entry);
  });
}

std::string bound_examples(const std::vector<EntryPoint>& entry_points,
                           const Implementation& implementation) {
  std::ostringstream out;
  write_examples(out, entry_points, implementation.includes, implementation.declarations, Side::kCheck);
  return out.str();
}

std::string check_source(const Generated& generated, const CheckPlan& plan,
                         const Implementation& implementation, const std::vector<WatchedBranch>& branches,
                         const std::string& tape_obstacle) {
  std::ostringstream out;
  out << "// Written by `adtool verify`: checks a model's derivatives on its examples.\n"
      << (plan.has_ranks ? "#include <ad/mpi.h>\n\n#include <cstdio>\n" : "")
      << bound_examples(generated.entry_points, implementation);
  out << "int main(int argc, char** argv) {\n  using Kind = ad::detail::verify::Branch::Kind;\n"
      << "  ad::detail::verify::Setting setting;\n  static const ad::detail::verify::Branch kBranches[] = "
         "{\n";
  for (const WatchedBranch& branch : branches) {
    out << "      {Kind::" << branch.kind << ", " << string_literal(branch.file.string()) << ", "
        << branch.line << ", " << string_literal(branch.text) << "},\n";
  }
  out << "      {}};\n  setting.branches = {kBranches, " << branches.size() << "};\n";
  for (const Implementation::Note& note : implementation.notes)
    out << "  setting.notes.push_back({" << string_literal(note.function) << ", " << string_literal(note.text)
        << "});\n";
  out << kSourcesSetting;
  if (plan.uses_tensors) {
    out << "  setting.tensors = ad::detail::verify::tensor_support();\n";
    for (const std::filesystem::path& file : implementation.given_files) {
      if (!std::filesystem::equivalent(file, plan.model) && file.filename() != generated.header_name)
        out << "  setting.edited_files.push_back(" << string_literal(file.string()) << ");\n";
    }
    out << "  setting.generated_source = " << string_literal(generated.source) << ";\n";
  }
  if (!tape_obstacle.empty()) {
    out << "  setting.tape_obstacle = " << string_literal(tape_obstacle) << ";\n";
  } else if (!plan.tape_source.empty()) {
    out << "  setting.tape_program = \"adtool_tape\";\n";
  }
  if (plan.launches_kernels) {
    out << "  setting.launches_kernels = true;\n  int devices = 0;\n"
        << "  setting.lacks_device = cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0;\n";
  }
  if (!generated.straight_through.empty())
    out << "  setting.straight_through = " << string_literal(generated.straight_through) << ";\n";
  const char* run = "ad::detail::verify::run_checks(argc, argv, adtool_check::kExamples, setting)";
  if (!plan.has_ranks) return out.str() + "  return " + run + ";\n}\n";
  // mpirun would take a verdict's exit status for a crash, so the status goes into a file.
  out << "  const ad::distributed::Job job;\n  const bool is_first = ad::distributed::rank() == 0;\n  "
         "setting.has_ranks = true;\n"
      << "  if (!is_first && std::freopen(\"/dev/null\", \"w\", stdout) == nullptr) return 1;\n"
      << "  const int status = " << run << ";\n"
      << "  if (std::FILE* file = is_first ? std::fopen((std::string(argv[0]) + \".status\").c_str(), \"w\") "
         ": nullptr) {\n"
      << "    std::fprintf(file, \"%d\", status);\n    std::fclose(file);\n  }\n}\n";
  return out.str();
}

std::string binding_source(const Generated& generated, const Implementation& implementation, bool has_main) {
  std::ostringstream out;
  out << "// Written by adtool: gives a model's functions named tensors as arguments.\n#include "
         "<ad/detail/binding/function.h>\n";
  write_includes(out, implementation.includes, implementation.declarations + generated.settings);
  Words functions;
  for (const EntryPoint& entry : generated.entry_points) {
    const std::string name = "Function" + std::to_string(functions.size());
    out << "\nstruct " << name << " {\n";
    write_parameters(out, entry, Side::kBinding);
    out << "  static constexpr bool kIsOnDevice[] = {";
    for (const EntryPoint::Parameter& parameter : entry.parameters)
      out << (parameter.is_on_device ? "true, " : "false, ");
    out << "false};\n";
    write_entries(out, entry, Side::kBinding);
    out << "};\n";
    functions.push_back(
        llvm::join_items("", "bound<adtool_check::", name, ">(adtool_check::", name, "::Types())"));
  }
  out << "\n}  // namespace adtool_check\n\nconst std::vector<ad::detail::binding::Function>& "
         "ad::detail::binding::functions() {\n"
      << "  static const std::vector<Function> all{" << listed(functions) << "};\n  return all;\n}\n";
  if (has_main)
    out << "\nint main(int argc, char** argv) {\n  return ad::detail::binding::check_against(argc, "
           "argv);\n}\n";
  return out.str();
}

std::string tape_source(const Generated& generated, const std::string& model) {
  std::ostringstream out;
  out << "#include <ad/objects.h>\n";
  write_examples(out, generated.entry_points, {model}, generated.walks, Side::kTape);
  out << "int main(int argc, char** argv) {\n"
      << "  return ad::detail::verify::serve_tape(argc, argv, adtool_check::kExamples);\n}\n";
  return out.str();
}

}  // namespace adtool
