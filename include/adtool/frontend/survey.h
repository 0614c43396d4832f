// What the verifier needs to know of a translation unit: its files, functions, branches and fusions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/frontend/parse.h"

namespace adtool::frontend {

// Only of the user's code, which leaves out system headers. Places are offsets into a file's text.
struct Survey {
  struct Include {
    std::size_t begin, end;  // of the name with its quotes or brackets; equal if a macro gives it
    std::filesystem::path file;
    bool is_quoted;
  };

  struct Branch {
    enum class Kind : std::uint8_t {
      kChoice,     // `begin` and `end` enclose the condition of an `if` or a `?:`
      kLoop,       // or of a `for` or a `while`
      kRangeLoop,  // they follow its `(` and its `)`
      kCase,       // `begin` starts what is switched on, and `end` follows the label
    };
    Kind kind;
    unsigned line;
    std::string text;  // the condition, the range or the label
    std::size_t begin, end;
  };

  // The definition of a function marked AD_FUSION_OF. Both names can be called from its body.
  struct Fusion {
    unsigned line;
    std::size_t body;  // after its `{`
    std::string name, reference;
    std::vector<std::string> parameters;
    bool is_derivative = false;
    std::vector<std::string> arguments = {};  // of a derivative: its parameters that go to the reference
  };

  struct File {
    std::string text;
    std::vector<Include> includes;
    std::vector<Branch> branches;  // each before those inside it
    std::vector<Fusion> fusions;
    std::vector<std::size_t> unnamed_namespaces;  // their keywords
  };

  // The definition of a function outside any class.
  struct Function {
    std::string scope, name;     // `a::b` without unnamed namespaces, and `f`
    std::string type;            // `(int, const Mlp &) -> void`
    std::string last_parameter;  // its type without a reference, spelled for global scope
    std::filesystem::path file;
    unsigned line;
    std::size_t begin, body, end;  // `body` is at the `{`. All are 0 if a macro writes the function
    bool is_external;
    bool is_differentiable;          // it has that mark
    bool has_purpose;                // it is called, or marked as a rule or a fusion
    std::set<std::string> mentions;  // the names of the functions that its body refers to

    [[nodiscard]] std::string qualified_name() const { return scope.empty() ? name : scope + "::" + name; }
  };

  std::filesystem::path source;
  std::map<std::filesystem::path, File> files;
  std::vector<Function> functions;
  // Qualified names of functions and variables, for other translation units and from them.
  std::set<std::string> provided, needed;
  std::set<std::string> fusions_here;
  std::map<std::string, std::string> fusions_elsewhere;  // the error to give if no other unit has the fusion
  // Clang's diagnostics. Another compiler may accept the source despite `errors`.
  std::string errors, refusals;
};

bool is_cuda(const std::filesystem::path& file);

// Of the request's model, which may be any source or header.
Survey survey(const Request& request);

}  // namespace adtool::frontend
