// The whole compiler as one call: a model file in, the text of its derivatives out.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "adtool/frontend/input.h"

namespace adtool {

namespace frontend {
struct Survey;
}

struct GenerateOptions {
  std::filesystem::path model;
  std::filesystem::path output_directory;  // decides how the output includes the model
  std::vector<std::string> functions;      // besides those marked AD_DIFFERENTIABLE
  std::vector<std::string> const_parameters;
  std::filesystem::path build_directory;  // holds compile_commands.json; may be empty
  bool explains = false;
  std::vector<std::string> compiler_flags;
  bool reverse = true, forward = false, hvp = false, jacobian = false;
  bool optimize = false;         // fuses tensor operators; only for reverse mode
  bool line_directives = false;  // #line attributes the functions to the model
  bool may_be_empty = false;     // a model with nothing to differentiate gives no text, and no error
};

// What a caller of the generated code has to know about one function. Types are spelled for global scope.
struct EntryPoint {
  struct Parameter {
    std::string name;
    std::string type;           // as declared: `const Mlp&`
    std::string adjoint_type;   // `Mlp&`; empty where the parameter has no adjoint
    bool written = false;       // the function may write the memory that it refers to
    bool is_on_device = false;  // it points to memory that kernels use
  };

  std::string name;  // qualified; append `_forward`, `_backward`, `_vjp` or `_grad`
  std::string result_type;
  std::string saved_type;
  std::vector<Parameter> parameters;
  std::vector<std::string> backward_parameters = {};  // the names of those of `f_backward`
  std::vector<std::string> examples;                  // qualified names of its AD_EXAMPLE functions
  bool is_callable = false;                           // by its name alone
  bool has_vjp = true, has_backward = true;           // only a hand-written implementation may lack these
  bool has_grad = false;
  bool uses_tensors = false;
};

struct GeneratedFunction {
  std::string name;      // qualified
  std::string original;  // the model's function that it derives from; empty for a lambda and the like
};

struct Generated {
  std::string header_name, header;    // model.ad.h
  std::string source_name, source;    // see source_name_for
  std::string kernels_name, kernels;  // model.ad.cu; empty without `optimize`
  std::string fields;       // the ad::Fields that only the source has, for a model that is no header
  std::string explanation;  // if the options ask for it
  std::string settings;     // all ad::detail::Settings, which list the integers that ad::Fields leaves out
  std::string walks;        // all ad::Fields, for use without the output
  std::vector<EntryPoint> entry_points;
  std::vector<GeneratedFunction> functions;
  std::vector<frontend::Input> inputs;
  std::string straight_through;  // a function whose rule gives it a derivative that it does not have
  std::vector<std::string> compiler_flags;  // the -I, -D and -std flags that the model was parsed with
};

// model.ad.cu for CUDA with kernels, and else model.ad.cpp. Builds have to know it before they run adtool, so
// it follows from the model's text alone.
std::string source_name_for(const std::filesystem::path& model);

// Writes no file. Returns nothing after printing diagnostics to stderr.
std::optional<Generated> generate(const GenerateOptions& options);

// The program in `file` with a recording scalar for each floating-point type. Nothing if it has errors.
std::optional<std::string> rewrite_for_scalar_tape(const std::filesystem::path& file,
                                                   const std::vector<std::string>& flags);

// What the verifier needs to know of a source or a header, in C++ or CUDA.
frontend::Survey survey_file(const std::filesystem::path& file, const std::vector<std::string>& flags);

}  // namespace adtool
