// What the code of one function can refer to. What it lacks becomes a parameter.
#pragma once

#include <set>

#include "importer/code.h"

namespace adtool::importer {

// Thrown where a node cannot be written. `what` completes the operator's name.
struct Unsupported {
  std::string what;
};

std::string spell_real(double number);

class Scope {
 public:
  // `own` is the module's struct, if it has one.
  Scope(const ModuleTree& tree, const Entry* own, bool is_top, std::set<std::string>& helpers)
      : tree_(tree), own_(own), is_top_(is_top), helpers_(helpers) {}

  // Null unless it is a weight in the module's own struct.
  [[nodiscard]] const Entry* entry_of(const Value* value) const;
  void define(const Value* value) { at_hand_.push_back(value); }

  [[nodiscard]] std::string tensor(const Value* value, Level allowed = Level::kAny) const;
  Code size(const Size& size);
  // `{2, x.size(1)}`. With `infers`, one of them may be -1.
  std::string shape(const Sizes& sizes, bool infers = false);
  // A real type is taken from a tensor where that can be, so that the model also runs in others.
  std::string dtype(const DType* type);
  std::string device();
  std::string options(const DType* type);
  // Notes that a buffer gets a new tensor.
  void write(const Value* buffer);
  std::string seed();
  std::string helper(const std::string& name);

  std::vector<Size> wanted_sizes;
  bool wants_device = false, wants_seed = false, writes_weights = false;

 private:
  // Empty if there is none.
  [[nodiscard]] std::string tensor_of_type(const DType* type) const;
  Code formula(const Size& size);

  const ModuleTree& tree_;
  const Entry* own_;
  bool is_top_;
  std::set<std::string>& helpers_;
  std::vector<const Value*> at_hand_;
};

std::string size_parameter(std::size_t index);

}  // namespace adtool::importer
