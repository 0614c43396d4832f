#include "adtool/driver/generate.h"

// LLVM 19 uses std::exchange here without including its header.
#include <utility>

#include <llvm/Support/thread.h>

#include <algorithm>
#include <exception>
#include <fstream>
#include <map>
#include <stdexcept>

#include "adtool/analysis/straight_through.h"
#include "adtool/driver/resources.h"
#include "adtool/emit/explanation.h"
#include "adtool/emit/files.h"
#include "adtool/frontend/parse.h"
#include "adtool/frontend/survey.h"
#include "adtool/frontend/taped_source.h"
#include "adtool/transform/differentiate.h"
#include "driver/flags.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

// Clang and every pass recurse over the nesting of the source and along chains of calls.
constexpr unsigned kStackBytes = 2000U << 20;

// Through a folder on the include path if there is one, so that the output can be moved; otherwise from the
// output.
std::string include_of(const fs::path& file, const fs::path& output, const std::vector<std::string>& flags) {
  fs::path path = file.lexically_relative(output);
  for (std::size_t i = 0; i + 1 < flags.size() && *path.begin() == ".."; ++i) {
    const fs::path inside =
        flags[i] == "-I" || flags[i] == "-iquote" ? file.lexically_relative(flags[i + 1]) : fs::path();
    if (!inside.empty() && *inside.begin() != "..") path = inside;
  }
  if (path.string().find_first_of("\"\n\r") != std::string::npos) {
    throw std::runtime_error("no #include can name '" + file.string() +
                             "': its path has a quotation mark or a line break");
  }
  return '"' + path.string() + '"';
}

// The copy of a source file lies in another folder than the headers beside the original.
void redirect_includes(ir::Module& module, const fs::path& model, const fs::path& output,
                       const std::vector<std::string>& flags) {
  for (std::string& include : module.includes) {
    const fs::path beside = model.parent_path() / include.substr(1, include.size() - 2);
    if (!include.starts_with('"') || !fs::exists(beside)) continue;
    const std::string redirected = include_of(fs::weakly_canonical(beside), output, flags);
    if (const std::size_t at = module.copied_declarations.find(include); at != std::string::npos)
      module.copied_declarations.replace(at, include.size(), redirected);
    include = redirected;
  }
}

std::string kernels_file(const std::string& source_name) {
  return "// Compiles the kernels of the file below for CUDA. Compile that file with AD_CUDA_KERNELS to use "
         "them.\n"
         "#define AD_KERNELS_ONLY\n#include \"" +
         source_name + "\"\n";
}

std::string global_type(const ir::Variable* variable) {
  const ir::Type* type = variable->type;
  return variable->is_reference ? ir::declarator(type->element, "&", type->const_element, true)
                                : ir::spell(type, true);
}

std::string qualified(const std::string& scope, const std::string& name) {
  return scope.empty() ? name : scope + "::" + name;
}

EntryPoint describe(const ir::Output& output, const ir::Output::Interface& interface, bool exports_passes) {
  const ir::Function& function = *interface.entry->function;
  EntryPoint point{.name = qualified(function.scope, interface.entry->name),
                   .result_type = ir::spell(function.result, true),
                   .saved_type = exports_passes ? interface.saved->global_spelling : "",
                   .parameters = {},
                   .examples = interface.entry->examples,
                   .is_callable = interface.entry->is_callable,
                   .has_grad = interface.has_grad,
                   .uses_tensors = interface.uses_tensors};
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const ir::Variable* parameter = function.parameters[i];
    point.parameters.push_back({parameter->name, global_type(parameter),
                                interface.adjoints[i] != nullptr ? global_type(interface.adjoints[i]) : "",
                                interface.is_written[i], interface.is_on_device[i]});
  }
  const auto is_its_backward = [&](const ir::Function* each) {
    return each->name == interface.entry->name + "_backward" && each->is_exported &&
           each->where == function.where;
  };
  if (const auto backward = std::ranges::find_if(output.functions, is_its_backward);
      backward != output.functions.end()) {
    for (const ir::Variable* parameter : (*backward)->parameters)
      point.backward_parameters.push_back(parameter->name);
  } else {
    point.has_backward = false;
  }
  return point;
}

std::vector<GeneratedFunction> describe_functions(ir::Module& module, const ir::Output& output) {
  std::map<ir::SourceLocation, const ir::Function*> originals;
  for (const ir::Function& function : module.functions()) {
    if (function.where != 0 && function.display.starts_with('\''))
      originals.emplace(function.where, &function);
  }
  std::vector<GeneratedFunction> functions;
  for (const ir::Function* function : output.functions) {
    functions.push_back({qualified(function->scope, function->name), ""});
    const auto found = originals.find(function->where);
    if (found == originals.end()) continue;
    const std::string& display = found->second->display;
    functions.back().original = display.substr(1, display.size() - 2);
  }
  return functions;
}

const ir::Function& first_entry(const ir::Module& module) {
  return *(module.entries.empty() ? module.kernel_entries : module.entries).front().function;
}

// Returns whether the output can go into the file that the model's text promises.
bool check_language(ir::Module& module, const ir::Output& output, const GenerateOptions& options) {
  if (!output.is_cuda && !options.optimize) return true;
  const ir::Function& function = first_entry(module);
  module.refuse(
      {function.where,
       "cannot differentiate " + function.display +
           (output.is_cuda ? ": it works on the device, but the model's file shows no kernel"
                           : " with --optimize in a file with kernels"),
       {{function.where,
         output.is_cuda ? "name the file or the header with its kernels .cuh"
                        : "declare the kernels' host functions in a C++ header, and make that the model"}}});
  return false;
}

std::optional<Generated> compile(const GenerateOptions& options) {
  if (!fs::is_regular_file(options.model)) {
    throw std::runtime_error("cannot read '" + options.model.string() + "': " +
                             (fs::exists(options.model) ? "it is not a file" : "there is no such file"));
  }
  const fs::path model = fs::weakly_canonical(fs::absolute(options.model));
  const fs::path folder = fs::weakly_canonical(fs::absolute(options.output_directory));
  for (fs::path outer = folder; !fs::is_directory(outer); outer = outer.parent_path()) {
    if (fs::exists(outer))
      throw std::runtime_error("cannot create '" + options.output_directory.string() + "': '" +
                               outer.string() + "' is a file");
  }
  Generated generated;
  generated.header_name = options.model.stem().string() + ".ad.h";
  generated.source_name = source_name_for(options.model);
  if (options.optimize) {
    generated.kernels_name = options.model.stem().string() + ".ad.cu";
    generated.kernels = kernels_file(generated.source_name);
  }
  generated.compiler_flags = flags_for(options);
  frontend::Request request{options.model, options.functions, options.const_parameters,
                            generated.compiler_flags, options.may_be_empty};
  request.flags.insert(request.flags.end(), {"-isystem", runtime_include_directory().string()});
  if (options.forward || options.hvp || options.jacobian)
    request.flags.emplace_back("-DAD_DETAIL_TANGENT_RULES");
  const std::string include = include_of(model, folder, generated.compiler_flags);

  auto inputs = frontend::parse(request, [&](ir::Module& module) {
    for (const ir::Function& function : module.functions()) {
      if (analysis::has_straight_through_rule(function)) generated.straight_through = function.display;
    }
    const ir::Output output = transform::differentiate(
        module, {options.reverse, options.forward, options.hvp, options.jacobian, options.optimize});
    if (!module.refusals().empty()) return;
    if (output.is_cuda != frontend::is_cuda(generated.source_name) &&
        !check_language(module, output, options))
      return;
    redirect_includes(module, model, folder, generated.compiler_flags);
    const emit::Files files = emit::emit(
        module, output,
        {options.model.filename().string(), frontend::is_header(model) ? include : "", generated.header_name},
        options.line_directives);
    generated.header = emit::format(files.header, folder / generated.header_name, model, module);
    generated.source = emit::format(files.source, folder / generated.source_name, model, module);
    generated.fields = files.private_fields;
    if (options.explains) generated.explanation = emit::explain(module, output);
    generated.walks = files.walks;
    generated.settings = files.settings;
    generated.functions = describe_functions(module, output);
    for (const ir::Output::Interface& interface : output.interfaces)
      generated.entry_points.push_back(describe(output, interface, files.exports_passes));

    // C++ can refuse what the IR allows, such as naming a private type. The user should hear it from us.
    const std::vector<frontend::SourceFile> written = {{folder / generated.header_name, generated.header},
                                                       {folder / generated.source_name, generated.source}};
    if (const std::optional<std::string> error = frontend::first_error(written, request)) {
      const ir::Function& function = first_entry(module);
      module.refuse(
          {function.where,
           "cannot differentiate " + function.display + ": the generated code would not compile: " + *error,
           {{function.where,
             "if a private, local or non-copyable type is the cause, make it public and copyable at "
             "namespace scope, or give the function that uses it an AD_RULE"}}});
    }
  });
  if (!inputs) return std::nullopt;
  generated.inputs = std::move(*inputs);
  return generated;
}

template <class Work>
auto on_large_stack(const Work& work) {
  decltype(work()) result;
  std::exception_ptr failure;
  llvm::thread(std::optional(kStackBytes), [&] {
    try {
      result = work();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
  return result;
}

}  // namespace

std::string source_name_for(const fs::path& model) {
  // cmake/add_library.cmake has the same rule.
  bool has_kernels = model.extension() == ".cuh";
  std::ifstream file(model.extension() == ".cu" ? model : fs::path());
  for (std::string line; !has_kernels && std::getline(file, line);)
    has_kernels = std::ranges::any_of(std::array{"__global__", "<<<", ".cuh", "cudaM"},
                                      [&](const char* sign) { return line.find(sign) != std::string::npos; });
  return model.stem().string() + (has_kernels ? ".ad.cu" : ".ad.cpp");
}

std::optional<Generated> generate(const GenerateOptions& options) {
  return on_large_stack([&] { return compile(options); });
}

std::optional<std::string> rewrite_for_scalar_tape(const fs::path& file,
                                                   const std::vector<std::string>& flags) {
  frontend::Request request{file, {}, {}, flags};
  request.flags.insert(request.flags.end(), {"-isystem", runtime_include_directory().string()});
  return on_large_stack([&] { return frontend::taped_source(request); });
}

frontend::Survey survey_file(const fs::path& file, const std::vector<std::string>& flags) {
  frontend::Request request{file, {}, {}, flags};
  request.flags.insert(request.flags.end(), {"-isystem", runtime_include_directory().string()});
  return on_large_stack([&] { return frontend::survey(request); });
}

}  // namespace adtool
