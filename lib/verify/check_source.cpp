#include "check_source.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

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

void write_parameters(std::ostream& out, const EntryPoint& entry) {
  Words types;
  Words descriptions;
  bool result_is_taken = false;
  for (const EntryPoint::Parameter& parameter : entry.parameters) {
    const std::string name = parameter.name.empty() ? "#" + std::to_string(types.size()) : parameter.name;
    result_is_taken = result_is_taken || name == "result";
    types.push_back(parameter.type);
    descriptions.push_back("{\"" + name + "\", " + (parameter.adjoint_type.empty() ? "false, " : "true, ") +
                           (parameter.written ? "true}" : "false}"));
  }
  out << "  static constexpr const char* kName = \"" << entry.name << "\";\n"
      << "  static constexpr const char* kResultName = \"" << (result_is_taken ? "return" : "result")
      << "\";\n"
      << "  static constexpr bool kHasGrad = " << (entry.has_grad ? "true" : "false") << ";\n"
      << "  static constexpr std::array<verifier::Parameter, " << types.size() << "> kParameters{{"
      << listed(descriptions) << "}};\n"
      << "  using Types = verifier::ParameterTypes<" << listed(types) << ">;\n";
}

void write_entries(std::ostream& out, const EntryPoint& entry) {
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
  const std::string forward = call("_forward", arguments + Words{"saved"});
  const std::string seeded = call("_vjp", arguments + Words{"seed"} + adjoints);

  out << "\n  static auto reference(auto& a) {\n    " << returning(entry, call("", arguments)) << "\n  }\n";
  if (entry.saved_type.empty()) {
    out << "  struct Saved {};\n";
  } else {
    out << "  using Saved = " << entry.saved_type << ";\n"
        << "  static auto forward(auto& a, auto& saved) requires requires { " << forward << "; } {\n    "
        << returning(entry, forward) << "\n  }\n";
  }
  // A result that holds no real number takes no seed.
  out << "  static auto vjp(auto& a, auto& seed, auto& d) requires requires { " << seeded << "; } {\n    "
      << returning(entry, seeded) << "\n  }\n"
      << "  static auto vjp(auto& a, auto& seed, auto& d) {\n    "
      << returning(entry, call("_vjp", arguments + adjoints)) << "\n  }\n";
  if (entry.has_grad) {
    out << "  static auto grad(auto& a, auto& d) {\n    "
        << returning(entry, call("_grad", arguments + adjoints)) << "\n  }\n";
  }
}

}  // namespace

bool uses_tensors(const std::vector<EntryPoint>& entry_points) {
  return std::ranges::any_of(entry_points, &EntryPoint::uses_tensors);
}

std::string check_source(const std::vector<EntryPoint>& entry_points,
                         const std::vector<std::string>& includes, const std::string& fields) {
  std::ostringstream out;
  out << "// Written by `adtool verify`: checks a model's derivatives on its examples.\n"
      << "#include <ad/detail/verify/check.h>\n\n"
      << "#define main main_of_the_model\n";
  for (const std::string& file : includes) {
    if (file.find_first_of("\"\n\r") != std::string::npos) {
      throw std::runtime_error("cannot #include '" + file + "': rename it without quotes and line breaks");
    }
    out << "#include \"" << file << "\"\n";
  }
  out << "#undef main\n"
      << fields << "\nnamespace adtool_check {\n\nnamespace verifier = ad::detail::verify;\n";

  Words examples;
  for (std::size_t i = 0; i < entry_points.size(); ++i) {
    const EntryPoint& entry = entry_points[i];
    if (entry.examples.empty()) {
      examples.push_back("{\"" + entry.name + "\", false, nullptr, nullptr}");
      continue;
    }
    const std::string function = "Function" + std::to_string(i);
    out << "\nstruct " << function << " {\n";
    write_parameters(out, entry);
    write_entries(out, entry);
    out << "};\n";
    for (const std::string& example : entry.examples) {
      examples.push_back(llvm::join_items("", "verifier::example<", function, ", ", global(example), ">(\"",
                                          llvm::StringRef(example).ltrim(':'), "\")"));
    }
  }

  out << "\nconst std::vector<verifier::Example> kExamples{\n";
  for (const std::string& example : examples) out << "    " << example << ",\n";
  out << "};\n\n}  // namespace adtool_check\n\n"
      << "int main(int argc, char** argv) {\n"
      << "  return ad::detail::verify::run_checks(argc, argv, adtool_check::kExamples, "
      << (uses_tensors(entry_points) ? "ad::detail::verify::tensor_support()" : "nullptr") << ");\n}\n";
  return out.str();
}

}  // namespace adtool
