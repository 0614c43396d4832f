// A translation unit in the IR. It owns every type, variable and function, and collects refusals.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "adtool/ir/function.h"

namespace adtool::ir {

struct Note {
  SourceLocation where = 0;
  std::string text;
};

struct Refusal {
  SourceLocation where = 0;
  std::string text;
  std::vector<Note> notes;
};

// A function whose derivatives the output exports.
struct Entry {
  const Function* function = nullptr;
  std::string name;
  std::vector<bool> differentiable;  // for each parameter
  std::vector<std::string> examples;
  bool is_exported = true;
  bool is_callable = false;  // by its name alone
};

class Module {
 public:
  Type* add(Type type) { return &types_.emplace_back(std::move(type)); }
  Variable* add(Variable variable) { return &variables_.emplace_back(std::move(variable)); }
  Function* add(Function function) { return &functions_.emplace_back(std::move(function)); }
  // A struct for the output to define, with a name like `wish`.
  Type* add_struct(const std::string& wish);
  Field* add_field(Type& owner, Field field);

  Variable* local(std::string name, const Type* type);
  Variable* temporary(std::string name, const Type* type);
  Variable* parameter(std::string name, const Type* type);
  Variable* reference(std::string name, const Type* referent, bool is_const, Storage storage);
  int new_label() { return ++labels_; }

  // `wish`, or a variation that neither the model nor the output has used for a type or a function.
  std::string claim_name(const std::string& wish);

  void refuse(Refusal refusal);

  [[nodiscard]] std::deque<Function>& functions() { return functions_; }
  [[nodiscard]] const std::vector<Refusal>& refusals() const { return refusals_; }

  std::function<std::string(SourceLocation)> locate;  // as `file:line`
  std::vector<Entry> entries;
  std::vector<Entry> kernel_entries;  // `__global__` functions, which get only a backward kernel
  const Type* spec_type = nullptr;    // ad::Spec, in CUDA that knows tensors
  std::string home;                   // the namespace of what the output does not export
  std::set<std::string> taken_names;  // visible from there
  bool is_header = true;
  bool has_file_state = false;        // it uses a variable of which each source file has its own
  std::string type_aliases;           // at global scope, for the private types that the output names
  std::vector<std::string> includes;  // the model's own #include lines
  std::string forward_declarations;   // and its classes
  std::string copied_declarations;  // and its text without the definitions that only one file may have; empty
                                    // if it can be included

 private:
  std::deque<Type> types_;
  std::deque<Field> fields_;
  std::deque<Variable> variables_;
  std::deque<Function> functions_;
  std::vector<Refusal> refusals_;
  std::set<std::pair<SourceLocation, std::string>> refused_;
  int labels_ = 0;
};

std::string camel_case(const std::string& name);
std::string snake_case(const std::string& name);

}  // namespace adtool::ir
