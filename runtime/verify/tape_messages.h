// What a check program asks of the program that runs the model on the scalar tape, and the answer. They are
// two programs because the model's names mean other types in each.
#pragma once

#include <cstdio>
#include <map>
#include <string>

#include "ad/detail/verify/made_inputs.h"
#include "values.h"

namespace ad::detail::verify {

using NamedValues = std::map<std::string, Values>;

struct TapeRequest {
  std::size_t example = 0;
  Recipe recipe;  // where the inputs are made
  NamedValues inputs;
  NamedValues seeds;  // by output
};

struct TapeAnswer {
  std::string failure;  // if there is one, the rest is empty
  NamedValues outputs;
  NamedValues gradients;                 // by input
  std::map<std::string, double> errors;  // by input: how far rounding moves its gradient
  double epsilon = 0;                    // of the narrowest type that was recorded
  bool has_stops = false;                // the model cut or changed a derivative on purpose
};

// Each uses the file from its start, and throws std::runtime_error.
void write_message(std::FILE* file, TapeRequest request);
void write_message(std::FILE* file, TapeAnswer answer);
TapeRequest read_request(std::FILE* file);
TapeAnswer read_answer(std::FILE* file);

}  // namespace ad::detail::verify
