// Spells ATen's operators in the runtime's.
#pragma once

#include "importer/call.h"

namespace adtool::importer {

struct Operator {
  const char* ops;   // the names that it serves, with spaces between
  const char* noun;  // for a variable that holds its result. With a `-` in front, it need not have one
  std::function<Code(Call&)> spell;
  bool gives_all = false;  // of several results, as an array; otherwise the code is for the first
};

// Null if there is none for the operator.
const Operator* find_operator(const std::string& op);

// Whether a function of the runtime that imported code calls has this name.
bool is_operator_name(const std::string& name);

// The tables, by file.
std::vector<Operator> elementwise_operators();
std::vector<Operator> layout_operators();
std::vector<Operator> layer_operators();
std::vector<Operator> image_operators();
std::vector<Operator> loss_operators();

// For a table: see Call::call and Call::formula.
std::function<Code(Call&)> calls(const char* description);
std::function<Code(Call&)> computes(const char* formula, Level level = Level::kCall);
std::function<Code(Call&)> refuses(const char* what);

}  // namespace adtool::importer
